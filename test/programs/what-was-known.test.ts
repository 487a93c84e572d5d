/** A decision covers only what its maker could see, and news is dated by when it happened. A booking is 4000. */
import { describe, expect } from "@effect/vitest"
import { Effect } from "effect"
import { TestClock } from "effect/testing"
import { acceptPayment, cancelDeparture, recoverPayment, retryPayment } from "../../src/index.ts"
import {
  atStripe,
  books,
  expectRightOrTold,
  findings,
  keyOf,
  keepRefundable,
  problemsOn,
  refund,
  refundByHand,
  runByKey,
  sent,
  sweeps,
  twoSeats,
  withFailedRefund,
} from "../support/money.ts"
import { hook, scenario } from "../support/scenario.ts"

/** Accepts an overcharge if one is open, and gives what the operator then pays back. */
const payBackAnyOvercharge = Effect.fnUntraced(function* (sagaId: string) {
  const [, amountMinor = 0] =
    (yield* problemsOn(sagaId)).find(([reason]) => reason === "organization_overcharged") ?? []
  if (amountMinor > 0) yield* runByKey(acceptPayment, sagaId, "organization_overcharged")
  return amountMinor
})

scenario("a canceled departure returns all but the 500 that was given up, once a lost dispute is won", function* () {
  const booking = yield* withFailedRefund(3000)
  const { sagaId, intent, tour } = booking
  yield* atStripe((stripe) => stripe.dispute(intent, { amount: 3500 }) && stripe.closeDispute(intent, "lost"))
  yield* runByKey(recoverPayment, sagaId, "dispute_lost")
  yield* cancelDeparture({ listingId: tour.listingId, date: tour.date, startTime: tour.startTime })
  expect(yield* problemsOn(sagaId)).toEqual([["refund_refused", 500]])
  yield* runByKey(acceptPayment, sagaId, "refund_refused", { as: "given_up" })

  yield* atStripe((stripe) => stripe.winLostDispute(intent))
  yield* payBackAnyOvercharge(sagaId)
  yield* expectRightOrTold(booking, { refunded: 3500 })
})

describe("where a part capture has no transfer, and its webhook is lost", () => {
  for (const [what, showsRestAsRefund, refundedMinor] of [
    ["a later refund of the size of the rest is a refund", false, 500],
    ["the rest that Stripe lists as a refund is none", true, 200],
  ])
    scenario(what, function* (world) {
      const { id: intent } = world.stripe.addIntent({ amount: 2000, currency: "usd" })
      const sagaId = "own"
      world.stripe.authorize(intent)
      yield* world.deliver
      const saga = { status: "AUTHORIZED", paymentIntentId: intent, amountMinor: 2000, currency: "usd" }
      world.write(`paymentSagas/${sagaId}`, saga)
      world.stripe.capture(intent, 1500, { showsRestAsRefund })
      world.drop("webhooks")
      yield* TestClock.adjust("1 hour")
      yield* refundByHand(intent, refundedMinor)
      yield* acceptPayment({ sagaId, problem: "amount_mismatch" })
      yield* sweeps(world)
      expect([...(yield* problemsOn(sagaId)), ...(yield* findings)]).toEqual([])
      expect(world.read(`paymentSagas/${sagaId}`).refundedMinor).toBe(refundedMinor)
    })
})

describe("beside a dispute that was prevented by paying 1000, and that leaves the charge refundable", () => {
  scenario('the organization does not bear what overpays "all" when our attempt lands late', function* (world) {
    const booking = yield* twoSeats()
    const { sagaId, intent } = booking
    yield* atStripe((stripe) => stripe.dispute(intent, { amount: 1000 }) && stripe.preventDispute(intent))
    yield* runByKey(acceptPayment, sagaId, "dispute_lost")
    const inDashboard = keepRefundable(world, intent)
    world.stripe.failNext("refund", { status: 500 })
    yield* refund(sagaId, "all")
    const [late] = sent(world, "refund")
    expect(late.parameters.amount).toBe(3000)
    yield* inDashboard(1000)
    world.stripe.handle(late)
    yield* expectRightOrTold(booking, { refunded: 3000, reversed: 3000 })
  })

  scenario("the excess of a Dashboard refund is separate money when the dispute's webhook is lost", function* (world) {
    const booking = yield* withFailedRefund("all")
    const { sagaId, intent } = booking
    yield* atStripe((stripe) => stripe.dispute(intent, { amount: 1000, inquiry: true }))
    const inDashboard = keepRefundable(world, intent)
    world.stripe.preventDispute(intent)
    world.drop("webhooks")
    yield* TestClock.adjust("1 minute")
    yield* inDashboard(4000)

    // The operator lets the platform bear whatever is undecided, so the organization's share is the 3000 that was owed.
    yield* runByKey(acceptPayment, sagaId, "dispute_lost")
    yield* Effect.ignore(runByKey(acceptPayment, sagaId, "transfer_not_reversed"))
    const paidBackMinor = yield* payBackAnyOvercharge(sagaId)
    yield* expectRightOrTold(booking, { reversed: 3000 + paidBackMinor })
  })
})

describe("a reversal by hand counts for a refund that an operator gives up a moment later", () => {
  scenario("when it is made just after accept reads Stripe", function* (world) {
    world.stripe.shortAccounts.add("acct_harbour")
    const booking = yield* withFailedRefund(1000)
    const { sagaId, intent } = booking
    const problem = yield* keyOf(sagaId, "refund_failed")
    const byHand = Effect.suspend(() => {
      world.stripe.shortAccounts.clear()
      expect(world.stripe.reverseTransfer(intent, 1000)).toBe(true)
      return TestClock.adjust("1 second")
    })
    world.inject("stripe.retrieve", { after: byHand })
    yield* acceptPayment({ sagaId, problem, as: "given_up" })
    yield* expectRightOrTold(booking, { refunded: 0, reversed: 0 })
  })
})

scenario("the organization does not bear what overpays a recovered refund that was partly given up", function* (world) {
  const booking = yield* twoSeats()
  const { sagaId, intent } = booking
  yield* refundByHand(intent, 2000)
  yield* runByKey(recoverPayment, sagaId, "transfer_not_reversed")
  yield* atStripe((stripe) => stripe.failRefund(intent))

  // It is paid again in two parts. The first fails and is given up.
  yield* refundByHand(intent, 1000)
  yield* runByKey(acceptPayment, sagaId, "refund_unexplained", { as: "pays_what_is_owed" })
  yield* runByKey(retryPayment, sagaId, "refund_failed")
  const [, first, second] = world.stripe.intent(intent).refunds
  yield* atStripe((stripe) => stripe.failRefund(intent, first.id))
  yield* runByKey(acceptPayment, sagaId, "refund_failed", { as: "given_up" })

  // The second fails too, and is sent again while someone pays it in the Dashboard.
  yield* atStripe((stripe) => stripe.failRefund(intent, second.id))
  world.inject("stripe.refund", { before: yield* hook(refundByHand(intent, 1000)) })
  yield* runByKey(retryPayment, sagaId, "refund_failed")
  yield* world.deliver
  yield* runByKey(acceptPayment, sagaId, "refund_unexplained", { as: "pays_what_is_owed" })
  expect(books(world, intent).refunds).toEqual([1000, 1000])
  yield* expectRightOrTold(booking, { refunded: 1000, reversed: 1000 })
})
