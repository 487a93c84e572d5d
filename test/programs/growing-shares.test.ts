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
import { hook, scenario, sweepAfter } from "../support/scenario.ts"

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

/** Does something at Stripe whose webhooks are lost. */
const unheard = Effect.fnUntraced(function* (step: (stripe) => boolean) {
  const world = yield* TestWorld
  yield* TestClock.adjust("1 second")
  expect(step(world.stripe)).toBe(true)
  world.drop("webhooks")
  yield* TestClock.adjust("1 second")
})

describe("the waiver of what a late win adds to a promise does not pass to a dispute that was reversed before it", () => {
  for (const how of ["by hand, and heard", "by hand, and unheard", "by us, just before the win"])
    scenario(`when it was reversed ${how}`, function* (world) {
      const booking = yield* twoSeats()
      const { sagaId, intent } = booking
      const lose = atStripe((stripe) => stripe.dispute(intent, { amount: 1000 }) && stripe.closeDispute(intent, "lost"))
      const win = atStripe((stripe) => stripe.winLostDispute(intent))
      const short = world.stripe.shortAccounts

      // Two lost disputes cut a promise of 3000 to 2000, which is reversed. The platform bears the first dispute.
      short.add("acct_harbour")
      world.stripe.failNext("refund", { status: 400, stored: true })
      yield* refund(sagaId, 3000)
      yield* Effect.andThen(lose, runByKey(acceptPayment, sagaId, "dispute_lost"))
      yield* lose
      short.clear()
      yield* sweepAfter(world, "1 hour")
      expect(books(world, intent).reversed).toBe(2000)

      // The second is put to the organization and reversed in full. Only then is the first won.
      const recovery = runByKey(recoverPayment, sagaId, "dispute_lost")
      if (how.startsWith("by us")) {
        const wins = unheard((stripe) => Boolean(short.add("acct_harbour")) && stripe.winLostDispute(intent))
        world.inject("stripe.reverse", { after: yield* hook(wins) })
        yield* recovery
      } else {
        short.add("acct_harbour")
        yield* recovery
        short.clear()
        yield* (how.endsWith("unheard") ? unheard : atStripe)((stripe) => stripe.reverseTransfer(intent, 1000))
        short.add("acct_harbour")
        yield* win
      }
      yield* sweepAfter(world, "25 hours")
      expect(books(world, intent).reversed).toBe(3000)

      // All that is unreversed is the 1000 by which the promise has grown, and that is waived.
      yield* runByKey(acceptPayment, sagaId, "transfer_not_reversed")
      short.clear()
      yield* win
      yield* expectRightOrTold(booking, { refunded: 3000, reversed: 2000 })
      expect(yield* problemsOn(sagaId)).toEqual([["organization_overcharged", 1000]])
    })
})

scenario("a waiver still holds when what a late win has added to its promise is given up", function* (world) {
  const booking = yield* twoSeats()
  const { sagaId, intent, tour } = booking
  yield* atStripe((stripe) => stripe.dispute(intent, { amount: 1000 }) && stripe.closeDispute(intent, "lost"))
  yield* runByKey(acceptPayment, sagaId, "dispute_lost")
  world.stripe.shortAccounts.add("acct_harbour")
  yield* cancelDeparture(tour)
  yield* runByKey(acceptPayment, sagaId, "refund_refused", { as: "paid_elsewhere" })
  yield* waiveDebt(sagaId, 3000)
  yield* atStripe((stripe) => stripe.winLostDispute(intent))
  expect(books(world, intent)).toMatchObject({ refunds: [1000], reversed: 1000 })
  yield* failAndGiveUp(booking, 0)
  expect(yield* problemsOn(sagaId)).toEqual([["organization_overcharged", 1000]])
})
