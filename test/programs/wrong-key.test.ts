/** Stripe answers 404 to a key for another account, so a 404 never shows that a card was not charged. */
import { describe, expect } from "@effect/vitest"
import { Effect } from "effect"
import { TestClock } from "effect/testing"
import { cancelDeparture, releaseBooking, retryPayment } from "../../src/index.ts"
import { TestWorld } from "../../src/testing.ts"
import { expectSquare, findings, problemsOn, sweeps } from "../support/money.ts"
import { hook, queued, scenario } from "../support/scenario.ts"

/** The checkout is ended just as its capture lands, and the key is then wrong until long after the departure. */
const endedUnderWrongKey = Effect.fnUntraced(function* (end) {
  const world = yield* TestWorld
  const { tour, id: sagaId, intent } = yield* queued()
  const useWrongKey = Effect.sync(() =>
    world.stripe.failNext("retrieve", { status: 404, code: "resource_missing" }, Infinity),
  )
  world.inject("stripe.capture", { after: yield* hook(Effect.andThen(useWrongKey, end(tour, sagaId))) })
  yield* sweeps(world, 1, "5 minutes")
  expect(world.stripe.intent(intent).received).toBe(2000)
  yield* TestClock.setTime(Date.parse(tour.date))
  yield* sweeps(world, 12, "1 day")
  // Stripe gives up on a webhook after three days.
  world.drop("webhooks")
  world.heal()
  return { sagaId, intent }
})

describe("a charge that a wrong key has hidden", () => {
  scenario("is refunded once the key is right, if its departure was canceled", function* (world) {
    const booking = yield* endedUnderWrongKey((tour) => cancelDeparture(tour))
    yield* expectSquare(booking, { reversed: 2000 })
    expect(world.stripe.intent(booking.intent).refunded).toBe(2000)
  })

  scenario("is put before an operator, if its booking was released", function* () {
    const { sagaId } = yield* endedUnderWrongKey((_, id) => releaseBooking({ sagaId: id }))
    expect(yield* findings).toMatchObject([{ kind: "stripe_mismatch" }])
    yield* retryPayment({ sagaId })
    expect(yield* problemsOn(sagaId)).toMatchObject([["captured_after_release", expect.anything()]])
  })
})
