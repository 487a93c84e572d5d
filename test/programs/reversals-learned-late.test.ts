/** `recover` can be recorded while Stripe is down, before an older reversal by hand has been read. */
import { describe, expect } from "@effect/vitest"
import { Effect } from "effect"
import { TestClock } from "effect/testing"
import { acceptPayment, recoverPayment } from "../../src/index.ts"
import { TestWorld } from "../../src/testing.ts"
import {
  atStripe,
  books,
  expectRightOrTold,
  keyOf,
  problemsOn,
  refund,
  refundByHand,
  runByKey,
  twoSeats,
} from "../support/money.ts"
import { scenario, sweepAfter } from "../support/scenario.ts"

/** Someone reverses 1000 by hand. Unless that is heard, its webhook is lost and Stripe then stops answering reads. */
const reverseByHand = Effect.fnUntraced(function* (intent: string, isHeard: boolean) {
  const world = yield* TestWorld
  expect(world.stripe.reverseTransfer(intent, 1000)).toBe(true)
  if (isHeard) yield* world.deliver
  else {
    world.drop("webhooks")
    world.stripe.failNext("retrieve", { status: 503 }, Infinity)
  }
  yield* TestClock.adjust("1 minute")
})

const when = (isHeard: boolean) => (isHeard ? "when its webhook comes first" : "when it is read only after recover")

describe("recover uses a reversal by hand that is set aside before it reverses more", () => {
  for (const isHeard of [true, false])
    scenario(when(isHeard), function* (world) {
      const booking = yield* twoSeats()
      const { sagaId, intent } = booking
      yield* refundByHand(intent, 1000)
      yield* atStripe((stripe) => stripe.dispute(intent, { amount: 2000 }))
      yield* runByKey(acceptPayment, sagaId, "disputed")
      const problem = yield* keyOf(sagaId, "transfer_not_reversed")
      yield* reverseByHand(intent, isHeard)
      yield* Effect.ignore(recoverPayment({ sagaId, problem }))
      world.heal()
      yield* expectRightOrTold(booking, { refunded: 1000, reversed: 1000 })
    })
})

describe("a reversal by hand for a separate refund does not pay a younger promise", () => {
  for (const isHeard of [true, false])
    scenario(when(isHeard), function* (world) {
      const booking = yield* twoSeats()
      const { sagaId, intent } = booking
      yield* refundByHand(intent, 1000)
      const [separate] = world.stripe.intent(intent).refunds
      const problem = yield* keyOf(sagaId, "transfer_not_reversed")
      yield* reverseByHand(intent, isHeard)
      world.stripe.shortAccounts.add("acct_harbour")
      yield* refund(sagaId, 1000)
      yield* TestClock.adjust("1 minute")
      yield* Effect.ignore(recoverPayment({ sagaId, problem }))
      world.heal()
      yield* sweepAfter(world, "1 hour")

      // The separate refund has been reversed in full, so the only debt that can be waived is the promise's.
      yield* sweepAfter(world, "25 hours")
      expect(yield* problemsOn(sagaId)).toEqual([["transfer_not_reversed", 1000]])
      yield* runByKey(acceptPayment, sagaId, "transfer_not_reversed")
      world.stripe.shortAccounts.clear()
      expect(books(world, intent)).toMatchObject({ refunds: [1000, 1000], reversed: 1000 })

      // The organization has now paid 1000 for a refund that the customer never gets.
      yield* atStripe((stripe) => stripe.failRefund(intent, separate.id))
      yield* runByKey(acceptPayment, sagaId, "refund_failed", { as: "given_up" })
      yield* expectRightOrTold(booking, { refunded: 1000, reversed: 0 })
    })
})
