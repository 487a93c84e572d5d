/** Decisions that outlive the money that they were about. None may leave a payment wrong with no open problem. */
import { describe, expect } from "@effect/vitest"
import { Effect } from "effect"
import { acceptPayment, cancelDeparture, recoverPayment, retryPayment } from "../../src/index.ts"
import { TestWorld } from "../../src/testing.ts"
import {
  atStripe,
  books,
  expectRightOrTold,
  expectSquare,
  keepRefundable,
  problemsOn,
  refund,
  refundByHand,
  runByKey,
  sweeps,
  twoSeats,
  withFailedRefund,
} from "../support/money.ts"
import { hook, scenario, sweepAfter } from "../support/scenario.ts"

const refusal = { status: 400, stored: true }

const loseDispute = (intent: string, amount: number) =>
  atStripe((stripe) => stripe.dispute(intent, { amount }) && stripe.closeDispute(intent, "lost"))

/** A failed refund of 1000 is retried just as someone repeats it in the Dashboard, so it is overpaid by 1000. */
const overpay = Effect.fnUntraced(function* ({ sagaId, intent }) {
  const world = yield* TestWorld
  world.inject("stripe.refund", { before: yield* hook(refundByHand(intent, 1000)) })
  yield* runByKey(retryPayment, sagaId, "refund_failed")
  yield* world.deliver
  yield* runByKey(acceptPayment, sagaId, "refund_unexplained", { as: "pays_what_is_owed" })
  expect(books(world, intent).refunds).toEqual([1000, 1000])
  expect(yield* problemsOn(sagaId)).toEqual([["transfer_not_reversed", 1000]])
})

scenario("a recovered excess that fails does not pass to a separate refund that the platform bears", function* (world) {
  const booking = yield* twoSeats()
  const { sagaId, intent } = booking
  yield* refundByHand(intent, 1000)
  yield* runByKey(acceptPayment, sagaId, "transfer_not_reversed")
  yield* atStripe((stripe) => stripe.failRefund(intent))
  yield* overpay(booking)
  yield* runByKey(recoverPayment, sagaId, "transfer_not_reversed")
  expect(books(world, intent).reversed).toBe(1000)

  yield* atStripe((stripe) => stripe.failRefund(intent))
  yield* expectRightOrTold(booking, { refunded: 1000, reversed: 0 })
})

scenario("the waiver of an excess that fails does not excuse the promise, which was reversed", function* (world) {
  const booking = yield* withFailedRefund(1000)
  const { sagaId, intent } = booking
  yield* overpay(booking)
  world.stripe.shortAccounts.add("acct_harbour")
  yield* runByKey(recoverPayment, sagaId, "transfer_not_reversed")
  yield* sweepAfter(world, "25 hours")
  yield* runByKey(acceptPayment, sagaId, "transfer_not_reversed")
  yield* expectSquare(booking, { refunds: [1000, 1000], reversed: 1000 })

  yield* atStripe((stripe) => stripe.failRefund(intent))
  yield* expectSquare(booking, { refunds: [1000], reversed: 1000 })
})

scenario("the waiver of what is then given up does not excuse what a late win adds", function* (world) {
  const booking = yield* twoSeats()
  const { sagaId, intent, tour } = booking
  yield* loseDispute(intent, 3000)
  yield* runByKey(acceptPayment, sagaId, "dispute_lost")
  world.stripe.shortAccounts.add("acct_harbour")
  yield* cancelDeparture(tour)
  yield* sweepAfter(world, "25 hours")
  expect(yield* problemsOn(sagaId)).toEqual([
    ["refund_refused", 1000],
    ["transfer_not_reversed", 1000],
  ])
  yield* runByKey(acceptPayment, sagaId, "transfer_not_reversed")
  yield* runByKey(acceptPayment, sagaId, "refund_refused", { as: "given_up" })
  world.stripe.shortAccounts.clear()

  yield* atStripe((stripe) => stripe.winLostDispute(intent))
  yield* expectRightOrTold(booking, { refunded: 3000, reversed: 3000 })
})

describe('"all" loses no more than the operator gave up', () => {
  scenario("when an older overpayment then fails", function* (world) {
    const booking = yield* withFailedRefund(1000)
    const { sagaId, intent, tour } = booking
    yield* overpay(booking)
    const excess = world.stripe.intent(intent).refunds.at(-1)
    yield* runByKey(acceptPayment, sagaId, "transfer_not_reversed")
    yield* Effect.andThen(cancelDeparture(tour), sweeps(world))
    yield* atStripe((stripe) => stripe.failRefund(intent))
    expect(yield* problemsOn(sagaId)).toEqual([["refund_failed", 2000]])
    yield* runByKey(acceptPayment, sagaId, "refund_failed", { as: "given_up" })
    yield* runByKey(acceptPayment, sagaId, "organization_overcharged")

    yield* atStripe((stripe) => stripe.failRefund(intent, excess.id))
    yield* expectRightOrTold(booking, { refunded: 2000 })
  })

  scenario('when an older "all" was partly given up, and a lost dispute is then won', function* (world) {
    const booking = yield* twoSeats()
    const { sagaId, intent, tour } = booking
    world.stripe.failNext("refund", refusal, 2)
    yield* refund(sagaId, "all", { borneBy: "platform" })
    yield* refundByHand(intent, 2000)
    expect(yield* problemsOn(sagaId)).toEqual([["refund_refused", 2000]])
    yield* runByKey(acceptPayment, sagaId, "refund_refused", { as: "given_up" })
    yield* loseDispute(intent, 1000)
    yield* runByKey(acceptPayment, sagaId, "dispute_lost")

    yield* Effect.andThen(cancelDeparture(tour), sweeps(world))
    expect(yield* problemsOn(sagaId)).toEqual([["refund_refused", 1000]])
    yield* runByKey(acceptPayment, sagaId, "refund_refused", { as: "given_up" })
    yield* runByKey(acceptPayment, sagaId, "organization_overcharged")

    yield* atStripe((stripe) => stripe.winLostDispute(intent))
    yield* expectRightOrTold(booking, { refunded: 3000 })
  })
})

scenario('the organization does not bear what overpays "all" after a younger dispute has cut it', function* (world) {
  const booking = yield* withFailedRefund("all")
  const { sagaId, intent } = booking
  yield* atStripe((stripe) => stripe.dispute(intent, { amount: 1000, inquiry: true }) && stripe.preventDispute(intent))
  const inDashboard = keepRefundable(world, intent)
  yield* runByKey(acceptPayment, sagaId, "dispute_lost")
  expect(yield* problemsOn(sagaId)).toEqual([
    ["refund_failed", 3000],
    ["organization_overcharged", 1000],
  ])

  world.inject("stripe.refund", { before: yield* hook(inDashboard(1000)) })
  yield* runByKey(retryPayment, sagaId, "refund_failed")
  yield* world.deliver
  expect(books(world, intent).refunds).toEqual([1000, 3000])
  yield* expectRightOrTold(booking, { refunded: 3000, reversed: 3000 })
})
