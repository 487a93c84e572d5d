/** An organization's share can grow after it has been paid. What is then owed, or waived, is for the part that grew. */
import { describe, expect } from "@effect/vitest"
import { Effect } from "effect"
import { TestClock } from "effect/testing"
import { acceptPayment, cancelDeparture, recoverPayment, retryPayment } from "../../src/index.ts"
import { TestWorld } from "../../src/testing.ts"
import {
  atStripe,
  books,
  expectRightOrTold,
  expectSquare,
  problemsOn,
  refund,
  refundByHand,
  runByKey,
  sweeps,
  twoSeats,
} from "../support/money.ts"
import { scenario, sweepAfter } from "../support/scenario.ts"

/** Lets the organization's only debt become overdue, and waives it. The organization then has money again. */
const waiveDebt = Effect.fnUntraced(function* (sagaId: string, amountMinor: number) {
  const world = yield* TestWorld
  yield* sweepAfter(world, "25 hours")
  expect(yield* problemsOn(sagaId)).toEqual([["transfer_not_reversed", amountMinor]])
  yield* runByKey(acceptPayment, sagaId, "transfer_not_reversed")
  world.stripe.shortAccounts.clear()
})

const failAndGiveUp = Effect.fnUntraced(function* ({ sagaId, intent }, index: number) {
  yield* atStripe((stripe) => stripe.failRefund(intent, stripe.intent(intent).refunds[index].id))
  yield* runByKey(acceptPayment, sagaId, "refund_failed", { as: "given_up" })
})

describe("a reversal by hand pays for what a late win adds to a promise", () => {
  for (const gap of ["300 millis", "1 second"])
    scenario(`when it is made ${gap} after the win`, function* (world) {
      const booking = yield* twoSeats()
      const { sagaId, intent } = booking
      yield* refund(sagaId, 1000, { borneBy: "platform" })
      yield* atStripe((stripe) => stripe.dispute(intent, { amount: 3000 }))
      yield* atStripe((stripe) => stripe.closeDispute(intent, "lost", { returned: 2000 }))
      yield* runByKey(acceptPayment, sagaId, "dispute_lost")
      yield* cancelDeparture(booking.tour)
      yield* sweeps(world)
      expect(books(world, intent).reversed).toBe(2000)

      expect(world.stripe.winLostDispute(intent)).toBe(true)
      yield* TestClock.adjust(gap)
      expect(world.stripe.reverseTransfer(intent, 1000)).toBe(true)
      yield* world.deliver
      yield* Effect.ignore(retryPayment({ sagaId }))
      yield* expectRightOrTold(booking, { refunded: 4000, reversed: 3000 })
    })
})

describe("a waiver does not pass to a cost that was reversed in full", () => {
  scenario("when the debt is what a promise gains from a refund that is given up", function* (world) {
    const booking = yield* twoSeats()
    const { sagaId, intent } = booking
    yield* refundByHand(intent, 1000)
    yield* runByKey(acceptPayment, sagaId, "transfer_not_reversed")

    // In an outage, 3000 is promised without knowledge of a second Dashboard refund, which leaves room for 2000.
    world.stripe.refund(intent, 1000, { reverseTransfer: false })
    yield* TestClock.adjust("1 minute")
    world.stripe.failNext("retrieve", { status: 503 }, Infinity)
    yield* refund(sagaId, 3000)
    world.heal()
    yield* Effect.andThen(world.deliver, sweeps(world))
    yield* runByKey(recoverPayment, sagaId, "transfer_not_reversed")
    yield* expectSquare(booking, { refunds: [1000, 1000, 2000], reversed: 3000 })

    world.stripe.shortAccounts.add("acct_harbour")
    yield* failAndGiveUp(booking, 0)
    yield* waiveDebt(sagaId, 1000)
    yield* failAndGiveUp(booking, 1)
    yield* sweeps(world, 3, "13 hours")
    expect(yield* problemsOn(sagaId)).toEqual([["organization_overcharged", 1000]])
  })

  scenario("when the debt is for a closed inquiry that was paid back and has become a chargeback", function* (world) {
    const booking = yield* twoSeats()
    const { sagaId, intent } = booking
    yield* atStripe((stripe) => stripe.dispute(intent, { amount: 1000, inquiry: true }))
    yield* atStripe((stripe) => stripe.reverseTransfer(intent, 1000))
    yield* atStripe((stripe) => stripe.closeDispute(intent, "won"))
    yield* runByKey(acceptPayment, sagaId, "organization_overcharged")
    yield* refund(sagaId, 1000)
    yield* expectSquare(booking, { refunds: [1000], reversed: 2000 })

    world.stripe.shortAccounts.add("acct_harbour")
    yield* atStripe((stripe) => stripe.escalateInquiry(intent))
    yield* atStripe((stripe) => stripe.closeDispute(intent, "lost"))
    yield* waiveDebt(sagaId, 1000)

    // The organization was excused the dispute, and has paid 1000 for a refund that the customer never gets.
    yield* failAndGiveUp(booking, 0)
    yield* sweeps(world, 3, "13 hours")
    expect(yield* problemsOn(sagaId)).toEqual([["organization_overcharged", 1000]])
  })

  scenario("when the debt is for a refund whose own reversal was paid back before a late win", function* (world) {
    const booking = yield* twoSeats()
    const { sagaId, intent } = booking
    yield* refund(sagaId, 1000)
    yield* atStripe((stripe) => stripe.refund(intent, 1000))
    yield* atStripe((stripe) => stripe.failRefund(intent))
    yield* atStripe((stripe) => stripe.dispute(intent, { amount: 3000 }))
    yield* atStripe((stripe) => stripe.closeDispute(intent, "lost"))
    yield* runByKey(acceptPayment, sagaId, "dispute_lost")
    yield* runByKey(acceptPayment, sagaId, "organization_overcharged")
    yield* expectSquare(booking, { refunds: [1000], reversed: 2000 })

    world.stripe.shortAccounts.add("acct_harbour")
    yield* atStripe((stripe) => stripe.winLostDispute(intent))
    yield* runByKey(retryPayment, sagaId, "refund_failed")
    yield* waiveDebt(sagaId, 1000)

    // The organization was excused the second refund, and has paid 1000 for the first, which the customer never gets.
    yield* failAndGiveUp(booking, 0)
    yield* sweeps(world, 3, "13 hours")
    expect(yield* problemsOn(sagaId)).toEqual([["organization_overcharged", 1000]])
  })
})

scenario("a debt for a refund whose own reversal was paid back becomes a problem after a day", function* (world) {
  const { sagaId, intent } = yield* twoSeats()
  yield* atStripe((stripe) => stripe.refund(intent, 1000))
  yield* atStripe((stripe) => stripe.failRefund(intent))
  yield* atStripe((stripe) => stripe.dispute(intent))
  yield* atStripe((stripe) => stripe.closeDispute(intent, "lost"))
  yield* runByKey(acceptPayment, sagaId, "dispute_lost")
  yield* runByKey(acceptPayment, sagaId, "organization_overcharged")

  world.stripe.shortAccounts.add("acct_harbour")
  yield* atStripe((stripe) => stripe.winLostDispute(intent))
  yield* runByKey(retryPayment, sagaId, "refund_failed")
  yield* sweeps(world, 5, "2 days")
  expect(yield* problemsOn(sagaId)).toEqual([["transfer_not_reversed", 1000]])
})
