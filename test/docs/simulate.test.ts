import { expect, it } from "@effect/vitest"
import { Effect } from "effect"
import { cancelBooking, changeBooking, recordExternalBooking } from "effect-bookings"
import { type Invariants, type Market, simulate } from "effect-bookings/testing"

const book = ({ departures, tickets }: Market, index: number) =>
  recordExternalBooking({ ...departures.at(index)!, tickets, customerId: "mover", key: `try${index}` })

/** The bug: the customer gives up one seat before they have the other. */
const cancelThenRebook = Effect.fnUntraced(function* (market: Market) {
  const { sagaId } = yield* book(market, -1)
  yield* cancelBooking({ sagaId, cause: "customer", refundMinor: 0 })
  yield* book(market, -2)
})

const move = Effect.fnUntraced(function* (market: Market) {
  const { sagaId } = yield* book(market, -1)
  const { date, startTime } = market.departures.at(-2)!
  yield* changeBooking({ sagaId, key: "move", date, startTime })
})

const invariants: Invariants = {
  "a customer who moves always has a seat": ({ list }) => {
    const theirs = Object.values(list("bookings")).filter((booking) => booking["customerId"] === "mover")
    const isCalledOff = Object.keys(list("departureCancellations")).length > 0
    return isCalledOff || theirs.length === 0 || theirs.some((booking) => booking["status"] === "CONFIRMED")
  },
}

it.effect("cancel-then-rebook loses the seat, and a move does not", () =>
  Effect.gen(function* () {
    const { violations } = yield* simulate({ seed: 1, runs: 40, workload: cancelThenRebook, invariants })
    expect(violations[0]).toMatchObject({ rule: "a customer who moves always has a seat" })
    expect((yield* simulate({ seed: 1, runs: 40, workload: move, invariants })).violations).toEqual([])
  }),
)
