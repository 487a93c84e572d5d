/** Payments that end with more paid than was promised, and that must not do so with no open problem. */
import { describe, expect } from "@effect/vitest"
import { Effect } from "effect"
import { TestClock } from "effect/testing"
import { acceptPayment, recoverPayment, retryPayment } from "../../src/index.ts"
import {
  atStripe,
  books,
  expectRightOrTold,
  keepRefundable,
  problemsOn,
  refund,
  refundByHand,
  runByKey,
  sent,
  sweeps,
  twoSeats,
} from "../support/money.ts"
import { hook, scenario } from "../support/scenario.ts"

describe("our refund dates from when Stripe made it, and not from when it was planned", () => {
  scenario("so a reversal by hand does not pay for an excess that is younger than it", function* (world) {
    const booking = yield* twoSeats()
    const { sagaId, intent } = booking
    world.stripe.failNext("refund", { status: 500 })
    yield* refund(sagaId, 1000)
    const [late] = sent(world, "refund")
    yield* refundByHand(intent, 1000)
    // The organization has paid its share already, and nothing else exists for this to pay.
    yield* atStripe((stripe) => stripe.reverseTransfer(intent, 1000))
    yield* TestClock.adjust("1 hour")
    world.stripe.handle(late)
    yield* world.deliver
    yield* runByKey(acceptPayment, sagaId, "refund_unexplained", { as: "pays_what_is_owed" })
    expect(books(world, intent).refunds).toEqual([1000, 1000])
    yield* expectRightOrTold(booking, { refunded: 1000, reversed: 1000 })
  })

  scenario('so the organization does not bear what overpays "all" after a dispute has cut it', function* (world) {
    const booking = yield* twoSeats()
    const { sagaId, intent } = booking
    yield* atStripe((stripe) => stripe.dispute(intent, { amount: 1000, inquiry: true }))
    keepRefundable(world, intent)
    world.stripe.failNext("refund", { status: 500 })
    yield* refund(sagaId, "all")
    const [late] = sent(world, "refund")
    yield* atStripe((stripe) => stripe.preventDispute(intent))
    yield* runByKey(acceptPayment, sagaId, "dispute_lost")
    expect(yield* problemsOn(sagaId)).toEqual([["organization_overcharged", 1000]])
    yield* TestClock.adjust("1 hour")
    world.stripe.handle(late)
    yield* expectRightOrTold(booking, { refunded: 3000, reversed: 3000 })
  })
})

scenario("the decision about an excess that has failed does not pass to a later excess", function* (world) {
  const booking = yield* twoSeats()
  const { sagaId, intent } = booking
  const crossedByHand = Effect.fnUntraced(function* (send) {
    world.inject("stripe.refund", { before: yield* hook(refundByHand(intent, 1000)) })
    yield* Effect.andThen(send, world.deliver)
    yield* runByKey(acceptPayment, sagaId, "refund_unexplained", { as: "pays_what_is_owed" })
  })
  yield* crossedByHand(refund(sagaId, 1000))
  yield* runByKey(recoverPayment, sagaId, "transfer_not_reversed")
  yield* atStripe((stripe) => stripe.failRefund(intent) && stripe.failRefund(intent))
  yield* runByKey(acceptPayment, sagaId, "organization_overcharged")
  expect(books(world, intent)).toMatchObject({ refunds: [], reversed: 2000 })

  // Of the 2000 that were reversed, 1000 have been paid back. Nobody has said who bears this second excess.
  yield* crossedByHand(runByKey(retryPayment, sagaId, "refund_failed"))
  yield* expectRightOrTold(booking, { refunded: 1000, reversed: 2000 })
})

scenario("a Dashboard refund in the same second as a late win may be for what that win frees", function* (world) {
  const booking = yield* twoSeats()
  const { sagaId, intent } = booking
  world.stripe.failNext("refund", { status: 429 })
  yield* refund(sagaId, 1000)
  yield* atStripe((stripe) => stripe.dispute(intent))
  yield* atStripe((stripe) => stripe.closeDispute(intent, "lost"))
  yield* sweeps(world)
  expect(world.stripe.winLostDispute(intent)).toBe(true)
  yield* TestClock.adjust("300 millis")
  expect(world.stripe.refund(intent, 1000)).toBe(true)
  yield* expectRightOrTold(booking, { refunded: 1000, reversed: 1000 })
})
