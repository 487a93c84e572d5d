/** Endings and waivers on a payment that is short of room. None may leave it wrong with no open problem. */
import { describe, expect } from "@effect/vitest"
import { Effect } from "effect"
import { TestClock } from "effect/testing"
import { acceptPayment, cancelDeparture } from "../../src/index.ts"
import { atStripe, expectRightOrTold, keyOf, problemsOn, refund, sweeps, twoSeats } from "../support/money.ts"
import { scenario, sweepAfter } from "../support/scenario.ts"

const accept = (sagaId: string, reason: string, more = {}) =>
  Effect.flatMap(keyOf(sagaId, reason), (problem) => acceptPayment({ sagaId, problem, ...more }))

describe("giving up a promise that has been cut down sends nothing more", () => {
  scenario("when a lost dispute has cut it, and is then won", function* (world) {
    const booking = yield* twoSeats()
    const { sagaId, intent } = booking
    world.stripe.failNext("refund", { status: 400, stored: true })
    yield* refund(sagaId, 3000, { borneBy: "platform" })
    yield* atStripe((stripe) => stripe.dispute(intent, { amount: 2000 }) && stripe.closeDispute(intent, "lost"))
    yield* accept(sagaId, "dispute_lost")
    expect(yield* problemsOn(sagaId)).toEqual([["refund_refused", 2000]])
    yield* accept(sagaId, "refund_refused", { as: "given_up" })
    yield* atStripe((stripe) => stripe.winLostDispute(intent))
    yield* expectRightOrTold(booking, { refunded: 0 })
  })

  scenario("when an older refund that we had not seen has cut it", function* (world) {
    const booking = yield* twoSeats()
    const { sagaId, intent } = booking
    expect(world.stripe.refund(intent, 2000)).toBe(true)
    yield* TestClock.adjust("5 seconds")
    world.stripe.failNext("retrieve", { status: 500 }, 100)
    yield* refund(sagaId, 3000, { borneBy: "platform" })
    world.stripe.heal()
    world.stripe.failNext("refund", { status: 400, stored: true })
    yield* Effect.andThen(world.deliver, sweeps(world, 1))
    expect(yield* problemsOn(sagaId)).toEqual([["refund_refused", 2000]])
    yield* accept(sagaId, "refund_refused", { as: "given_up" })
    yield* expectRightOrTold(booking, { refunded: 2000 })
  })
})

// The specification can be read either way here. This reads a waiver as being for the money that was shown with it.
scenario('the waiver of what is then given up does not excuse what "all" gains later', function* (world) {
  const booking = yield* twoSeats()
  const { sagaId, intent, tour } = booking
  yield* atStripe((stripe) => stripe.dispute(intent, { amount: 1000 }) && stripe.closeDispute(intent, "lost"))
  yield* accept(sagaId, "dispute_lost")
  world.stripe.shortAccounts.add("acct_harbour")
  yield* Effect.andThen(cancelDeparture(tour), world.deliver)
  yield* Effect.andThen(sweeps(world, 1), sweepAfter(world, "25 hours"))
  yield* accept(sagaId, "transfer_not_reversed")
  yield* accept(sagaId, "refund_refused", { as: "given_up" })
  world.stripe.shortAccounts.clear()
  yield* atStripe((stripe) => stripe.winLostDispute(intent))
  yield* expectRightOrTold(booking, { refunded: 1000, reversed: 1000 })
})
