/** Late wins, late failures and late answers, none of which may leave a payment wrong with no open problem. */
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
  problemsOn,
  refund,
  runByKey,
  sweeps,
  twoSeats,
  withFailedRefund,
} from "../support/money.ts"
import { hook, scenario, sweepAfter } from "../support/scenario.ts"

describe('a promise of "all" is not overpaid in silence', () => {
  for (const amount of [2000, "all"])
    scenario(`when a Dashboard refund crosses ours, and half was paid elsewhere (${amount})`, function* (world) {
      const booking = yield* withFailedRefund(2000)
      const { sagaId, intent } = booking
      yield* runByKey(acceptPayment, sagaId, "refund_failed", { as: "paid_elsewhere" })
      const byHand = yield* hook(atStripe((stripe) => stripe.refund(intent, 2000, { reverseTransfer: false })))
      world.inject("stripe.refund", { before: byHand })
      yield* refund(sagaId, amount, { key: "rest" })
      yield* expectRightOrTold(booking, { refunded: 2000 })
    })
})

describe("a reversal by hand counts for a pending refund that then fails beside a lost dispute", () => {
  for (const isHeard of [true, false])
    scenario(isHeard ? "when its webhook comes first" : "when both are read at once", function* (world) {
      const booking = yield* twoSeats()
      const { sagaId, intent } = booking
      world.stripe.shortAccounts.add("acct_harbour")
      world.stripe.isPlatformShort = true
      yield* refund(sagaId, 1000)
      yield* atStripe((stripe) => stripe.dispute(intent) && stripe.closeDispute(intent, "lost"))
      yield* runByKey(acceptPayment, sagaId, "dispute_lost")
      world.stripe.shortAccounts.clear()
      expect(world.stripe.reverseTransfer(intent, 1000)).toBe(true)
      if (isHeard) yield* world.deliver
      yield* atStripe((stripe) => stripe.failRefund(intent))
      yield* expectRightOrTold(booking, { reversed: 0 })
    })
})

describe("a late win does not reopen a dispute for a reversal by hand that was made after it was seen to end", () => {
  for (const isHeard of [true, false])
    scenario(isHeard ? "when its webhook comes first" : "when both are read at once", function* (world) {
      const { sagaId, intent } = yield* twoSeats()
      yield* atStripe((stripe) => stripe.dispute(intent) && stripe.closeDispute(intent, "lost", { returned: 3000 }))
      yield* recoverPayment({ sagaId, problem: yield* keyOf(sagaId, "dispute_lost") })
      yield* Effect.andThen(world.deliver, sweeps(world))
      expect(world.stripe.reverseTransfer(intent, 700)).toBe(true)
      if (isHeard) yield* world.deliver
      yield* atStripe((stripe) => stripe.winLostDispute(intent))
      expect(yield* problemsOn(sagaId)).toEqual([["organization_overcharged", 1000]])
    })
})

describe("what a late win of one of two lost disputes frees is still owed after paid_elsewhere", () => {
  for (const isRepeated of [false, true])
    scenario(`when that accept is run ${isRepeated ? "again with its key" : "once"}`, function* (world) {
      const { sagaId, intent, tour } = yield* twoSeats()
      for (const amount of [1000, 2000]) {
        yield* atStripe((stripe) => stripe.dispute(intent, { amount }) && stripe.closeDispute(intent, "lost"))
        yield* runByKey(acceptPayment, sagaId, "dispute_lost")
      }
      yield* cancelDeparture(tour)
      expect(yield* problemsOn(sagaId)).toEqual([["refund_refused", 1000]])
      const command = acceptPayment({ sagaId, problem: yield* keyOf(sagaId, "refund_refused"), as: "paid_elsewhere" })
      yield* command
      expect(world.stripe.winLostDispute(intent)).toBe(true)
      if (isRepeated) yield* Effect.ignore(command)
      yield* Effect.andThen(world.deliver, sweeps(world))
      const told = [...(yield* problemsOn(sagaId)), ...(yield* findings)]
      expect(told).toContainEqual(["refund_refused", 1000])
    })
})

scenario(
  "a waiver stays with the promise that was unreversed, and not with a dispute that was paid",
  function* (world) {
    const booking = yield* twoSeats()
    const { sagaId, intent, tour } = booking
    const lose = atStripe((stripe) => stripe.dispute(intent, { amount: 1000 }) && stripe.closeDispute(intent, "lost"))
    yield* Effect.andThen(lose, runByKey(acceptPayment, sagaId, "dispute_lost"))
    yield* Effect.andThen(lose, cancelDeparture(tour))
    yield* TestClock.adjust("1 minute")
    yield* recoverPayment({ sagaId, problem: yield* keyOf(sagaId, "dispute_lost") })
    expect(books(world, intent).reversed).toBe(3000)

    // The first win makes "all" grow by 1000, which the organization cannot pay and is excused.
    world.stripe.shortAccounts.add("acct_harbour")
    yield* atStripe((stripe) => stripe.winLostDispute(intent))
    yield* sweepAfter(world, "25 hours")
    expect(yield* problemsOn(sagaId)).toContainEqual(["transfer_not_reversed", 1000])
    yield* runByKey(acceptPayment, sagaId, "transfer_not_reversed")
    world.stripe.shortAccounts.clear()
    yield* atStripe((stripe) => stripe.winLostDispute(intent))
    yield* expectRightOrTold(booking, { refunded: 4000, reversed: 3000 })
  },
)

describe("the excess of a Dashboard refund does not pay for a refund that fails after it", () => {
  for (const isAnswered of [true, false])
    scenario(`when the failure comes just ${isAnswered ? "after" : "before"} the answer`, function* (world) {
      const booking = yield* twoSeats()
      const { sagaId, intent } = booking
      yield* refund(sagaId, 1000, { borneBy: "platform" })
      yield* atStripe((stripe) => stripe.failRefund(intent))
      yield* refund(sagaId, 500, { key: "second", borneBy: "platform" })
      const second = world.stripe.intent(intent).refunds.at(-1).id

      // Staff send the 1000 that is owed, with 500 more as an apology.
      yield* atStripe((stripe) => stripe.refund(intent, 1500, { reverseTransfer: false }))
      const problem = yield* keyOf(sagaId, "refund_unexplained")
      const answer = Effect.ignore(acceptPayment({ sagaId, problem, as: "pays_what_is_owed" }))
      if (isAnswered) yield* Effect.andThen(answer, runByKey(acceptPayment, sagaId, "transfer_not_reversed"))
      expect(world.stripe.failRefund(intent, second)).toBe(true)
      if (!isAnswered) yield* answer
      yield* expectRightOrTold(booking, { refunded: 2000 })
    })
})

scenario("`check` finds a loss that neither the charge nor Stripe's events show any more", function* (world) {
  const { sagaId, intent } = yield* twoSeats()
  world.stripe.inquiriesMarkCharge = false
  world.stripe.dispute(intent, { amount: 1000, inquiry: true })
  expect(world.stripe.preventDispute(intent)).toBe(true)
  world.drop("webhooks")
  yield* sweepAfter(world, "31 days")

  expect(yield* findings).toMatchObject([{ kind: "stripe_mismatch", detail: expect.stringContaining("run retry") }])
  yield* retryPayment({ sagaId })
  expect(yield* problemsOn(sagaId)).toEqual([["dispute_lost", 1000]])
})
