/** Shares that are made of several parts, none of which may leave a payment wrong with no open problem. */
import { describe, expect } from "@effect/vitest"
import { Effect } from "effect"
import { acceptPayment, inspectCheckout, recoverPayment, retryPayment } from "../../src/index.ts"
import { TestWorld } from "../../src/testing.ts"
import {
  atStripe,
  books,
  expectRightOrTold,
  expectSquare,
  problemsOn,
  refund,
  runByKey,
  twoSeats,
} from "../support/money.ts"
import { hook, scenario, sweepAfter } from "../support/scenario.ts"

/** Lets the organization's debts become overdue, and waives each by its key. */
const waiveEveryDebt = Effect.fnUntraced(function* (sagaId: string) {
  yield* sweepAfter(yield* TestWorld, "25 hours")
  const { problems } = yield* inspectCheckout({ sagaId })
  expect(problems.map(({ reason }) => reason)).toEqual(["transfer_not_reversed", "transfer_not_reversed"])
  for (const { key } of problems) yield* acceptPayment({ sagaId, problem: key })
})

describe("the waiver of a promise does not pass to a cost that a reversal by hand has paid in part", () => {
  for (const isRecoveredFirst of [true, false])
    scenario(`when the rest is recovered ${isRecoveredFirst ? "before" : "after"} the promise`, function* (world) {
      const booking = yield* twoSeats()
      const { sagaId, intent } = booking
      yield* atStripe((stripe) => stripe.refund(intent, 1000, { reverseTransfer: false }))
      const [separate] = world.stripe.intent(intent).refunds
      yield* atStripe((stripe) => stripe.reverseTransfer(intent, 500))
      world.stripe.shortAccounts.add("acct_harbour")
      const recovery = runByKey(recoverPayment, sagaId, "transfer_not_reversed")
      for (const step of isRecoveredFirst ? [recovery, refund(sagaId, 1000)] : [refund(sagaId, 1000), recovery]) {
        yield* step
        yield* sweepAfter(world, "1 minute")
      }
      yield* waiveEveryDebt(sagaId)
      world.stripe.shortAccounts.clear()

      // The organization was excused the whole promise, and has paid 500 for a refund that the customer never gets.
      yield* atStripe((stripe) => stripe.failRefund(intent, separate.id))
      yield* runByKey(acceptPayment, sagaId, "refund_failed", { as: "given_up" })
      yield* expectRightOrTold(booking, { refunded: 1000, reversed: 0 })
    })
})

describe("the organization does not bear what overpays its promise, where another was given up", () => {
  for (const amount of [3000, "all"])
    scenario(`when it promised ${amount}`, function* (world) {
      const booking = yield* twoSeats()
      const { sagaId, intent } = booking
      yield* refund(sagaId, 1000, { borneBy: "platform" })
      world.stripe.failNext("refund", { status: 400, stored: true })
      yield* refund(sagaId, amount, { key: "rest" })
      yield* atStripe((stripe) => stripe.failRefund(intent))
      yield* runByKey(acceptPayment, sagaId, "refund_failed", { as: "given_up" })
      expect(yield* problemsOn(sagaId)).toEqual([["refund_refused", 3000]])

      const byHand = yield* hook(atStripe((stripe) => stripe.refund(intent, 1000, { reverseTransfer: false })))
      world.inject("stripe.refund", { before: byHand })
      yield* runByKey(retryPayment, sagaId, "refund_refused")
      yield* world.deliver
      yield* runByKey(acceptPayment, sagaId, "refund_unexplained", { as: "pays_what_is_owed" })
      expect(books(world, intent).refunds).toEqual([1000, 3000])
      yield* expectRightOrTold(booking, { reversed: 3000 })
    })
})

describe("the waiver of a promise does not pass to a dispute that a reversal by hand has paid in part", () => {
  scenario("when the dispute is won after all", function* (world) {
    const booking = yield* twoSeats()
    const { sagaId, intent } = booking
    yield* atStripe((stripe) => stripe.dispute(intent, { amount: 2000, inquiry: true }))
    yield* atStripe((stripe) => stripe.reverseTransfer(intent, 1000))
    world.stripe.shortAccounts.add("acct_harbour")
    yield* refund(sagaId, 1000)
    yield* atStripe((stripe) => stripe.escalateInquiry(intent) && stripe.closeDispute(intent, "lost"))
    yield* runByKey(recoverPayment, sagaId, "dispute_lost")
    yield* sweepAfter(world, "25 hours")
    for (const { key } of (yield* inspectCheckout({ sagaId })).problems) yield* acceptPayment({ sagaId, problem: key })
    expect(yield* problemsOn(sagaId)).toEqual([])
    yield* atStripe((stripe) => stripe.winLostDispute(intent))
    yield* expectRightOrTold(booking, { refunded: 1000, reversed: 0 })
  })
})

scenario("the waiver of what a late win adds to a promise of an amount does not pass to a dispute", function* (world) {
  const booking = yield* twoSeats()
  const { sagaId, intent } = booking
  const lose = atStripe((stripe) => stripe.dispute(intent, { amount: 1000 }) && stripe.closeDispute(intent, "lost"))
  const win = atStripe((stripe) => stripe.winLostDispute(intent))
  world.stripe.shortAccounts.add("acct_harbour")
  world.stripe.failNext("refund", { status: 400, stored: true })
  yield* refund(sagaId, 3000)
  yield* Effect.andThen(lose, runByKey(acceptPayment, sagaId, "dispute_lost"))
  yield* lose
  world.stripe.shortAccounts.clear()
  yield* sweepAfter(world, "1 hour")
  expect(books(world, intent).reversed).toBe(2000)
  yield* runByKey(recoverPayment, sagaId, "dispute_lost")
  yield* sweepAfter(world, "1 hour")
  expect(books(world, intent).reversed).toBe(3000)

  // The second dispute has been reversed in full. All that is unreversed is the 1000 by which the promise grows.
  world.stripe.shortAccounts.add("acct_harbour")
  yield* win
  yield* sweepAfter(world, "25 hours")
  yield* runByKey(acceptPayment, sagaId, "transfer_not_reversed")
  world.stripe.shortAccounts.clear()
  yield* win
  yield* expectRightOrTold(booking, { refunded: 3000, reversed: 2000 })
})

describe("the waiver of a promise does not pass to a cost that a reversal by hand could have been for", () => {
  for (const [byHand, waived] of [
    [1000, [1000]],
    [600, [400, 1000]],
  ])
    scenario(`when ${byHand} of its 1000 was reversed`, function* (world) {
      const booking = yield* twoSeats()
      const { sagaId, intent } = booking
      for (const amount of [1000, 500])
        yield* atStripe((stripe) => stripe.refund(intent, amount, { reverseTransfer: false }))
      const [first] = world.stripe.intent(intent).refunds
      yield* atStripe((stripe) => stripe.reverseTransfer(intent, byHand))
      world.stripe.shortAccounts.add("acct_harbour")
      yield* refund(sagaId, 1000)
      yield* sweepAfter(world, "1 minute")
      yield* runByKey(recoverPayment, sagaId, "transfer_not_reversed")
      yield* runByKey(acceptPayment, sagaId, "transfer_not_reversed")
      yield* sweepAfter(world, "25 hours")
      const { problems } = yield* inspectCheckout({ sagaId })
      expect(problems.map(({ amountMinor }) => amountMinor)).toEqual(waived)
      for (const { key } of problems) yield* acceptPayment({ sagaId, problem: key })

      yield* atStripe((stripe) => stripe.failRefund(intent, first.id))
      yield* runByKey(acceptPayment, sagaId, "refund_failed", { as: "given_up" })
      expect(yield* problemsOn(sagaId)).toEqual([["organization_overcharged", byHand]])
    })
})

scenario("a debt is shown as far as the transfer covers it, and its waiver ends all of it", function* (world) {
  const booking = yield* twoSeats()
  const { sagaId, intent } = booking
  yield* refund(sagaId, 3000)
  yield* atStripe((stripe) => stripe.dispute(intent) && stripe.closeDispute(intent, "lost"))
  world.stripe.shortAccounts.add("acct_harbour")
  yield* runByKey(recoverPayment, sagaId, "dispute_lost")
  yield* sweepAfter(world, "25 hours")
  expect(yield* problemsOn(sagaId)).toEqual([["transfer_not_reversed", 1000]])

  yield* runByKey(acceptPayment, sagaId, "transfer_not_reversed")
  world.stripe.shortAccounts.clear()
  yield* expectSquare(booking, { reversed: 3000 })
  expect((yield* inspectCheckout({ sagaId })).balances.borneByPlatformMinor).toBe(4000)
})
