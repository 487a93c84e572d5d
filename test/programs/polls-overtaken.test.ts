/** Stripe's answer to a poll must not end or put off a poll that has been asked for since. */
import { describe, expect } from "@effect/vitest"
import { Clock, Effect } from "effect"
import { TestClock } from "effect/testing"
import { catchUpOnEvents } from "../../src/programs/settlement/catch-up.ts"
import { reconcilePayment } from "../../src/programs/settlement/reconcile-payment.ts"
import { problemsOn, refund, twoSeats } from "../support/money.ts"
import { hook, patch, scenario, sweepAfter, waiting } from "../support/scenario.ts"

/** The list of events is read up to `recheckMs` ago, so that must be shorter than a poll may take. */
const quickly = { recheckMs: 2000 }

const isDue = (world, sagaId: string) =>
  Effect.map(
    Clock.currentTimeMillis,
    (now) => (world.read(`paymentSagas/${sagaId}`).nextCheckAt?.getTime() ?? Infinity) <= now,
  )

/** Something happens at Stripe, and another sweep finds it in the list of events. No webhook is delivered. */
const listed = (step: () => boolean) =>
  hook(
    Effect.gen(function* () {
      step()
      yield* TestClock.adjust("4 seconds")
      yield* catchUpOnEvents(Effect.succeed(true))
    }),
  )

/** A booking that is frozen, since only 1500 of its 2000 was captured. It is polled for as long as it holds its seat. */
const partCaptured = Effect.fnUntraced(function* (world) {
  const { id: sagaId, intent } = yield* waiting()
  world.stripe.authorize(intent)
  world.stripe.capture(intent, 1500)
  yield* world.deliver
  yield* sweepAfter(world, "1 hour")
  return { sagaId, intent }
})

describe.each([
  ["before its answer is recorded", "stripe.retrieve"],
  ["after its answer is recorded", "firestore.commit"],
])("a poll that the list of events overtakes %s", (_, call) => {
  scenario(
    "does not hide a refund's failure",
    function* (world) {
      const { sagaId, intent } = yield* twoSeats()
      yield* refund(sagaId, 1000)
      yield* Effect.andThen(world.deliver, sweepAfter(world, "1 hour"))
      patch(world, `paymentSagas/${sagaId}`, { nextCheckAt: new Date(yield* Clock.currentTimeMillis) })

      world.inject(call, { after: yield* listed(() => world.stripe.failRefund(intent)) })
      yield* reconcilePayment(sagaId)
      // The cursor has passed the event, so only the payment's own poll can find the failure now.
      yield* sweepAfter(world, "1 second")
      expect(world.read(`paymentSagas/${sagaId}`).refundedMinor).toBe(0)
      expect(yield* problemsOn(sagaId)).toEqual([["refund_failed", 1000]])
    },
    quickly,
  )
})

scenario(
  "a frozen payment stays due if the list of events names it just before its next poll is scheduled",
  function* (world) {
    const { sagaId, intent } = yield* partCaptured(world)
    yield* TestClock.adjust("1 day")
    // The first refund gives the poll something to record, and the second is made as soon as it has.
    world.stripe.refund(intent, 100)
    world.inject("firestore.commit", { after: yield* listed(() => world.stripe.refund(intent, 200)) })
    yield* reconcilePayment(sagaId)
    expect(world.read(`paymentSagas/${sagaId}`).refundedMinor).toBe(100)
    expect(yield* isDue(world, sagaId)).toBe(true)

    yield* sweepAfter(world, "1 second")
    expect(world.read(`paymentSagas/${sagaId}`).refundedMinor).toBe(300)
    expect(yield* isDue(world, sagaId)).toBe(false)
  },
  quickly,
)
