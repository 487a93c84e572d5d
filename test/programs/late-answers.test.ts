/** Answers, waivers and endings that meet a later change, none of which may leave a payment wrong with no open problem. */
import { describe, expect } from "@effect/vitest"
import { Effect } from "effect"
import { TestClock } from "effect/testing"
import { acceptPayment, cancelDeparture, inspectCheckout, recoverPayment } from "../../src/index.ts"
import { TestWorld } from "../../src/testing.ts"
import {
  atStripe,
  books,
  expectRightOrTold,
  problemsOn,
  refund,
  runByKey,
  sent,
  sweeps,
  twoSeats,
  withFailedRefund,
} from "../support/money.ts"
import { hook, scenario, sweepAfter } from "../support/scenario.ts"

const keysOf = (sagaId: string, reason: string) =>
  Effect.map(inspectCheckout({ sagaId }), ({ problems }) =>
    problems.filter((each) => each.reason === reason).map(({ key }) => key),
  )

/** Lets the organization's debts become overdue, and waives each by its key. */
const waiveEveryDebt = Effect.fnUntraced(function* (sagaId: string) {
  yield* sweepAfter(yield* TestWorld, "25 hours")
  const keys = yield* keysOf(sagaId, "transfer_not_reversed")
  expect(keys).not.toEqual([])
  for (const problem of keys) yield* acceptPayment({ sagaId, problem })
})

describe("a reversal by hand counts for a chargeback that began as an inquiry and had closed", () => {
  for (const isHeard of [true, false])
    scenario(isHeard ? "when the chargeback is seen open" : "when it is first seen won", function* (world) {
      const booking = yield* twoSeats()
      const { intent } = booking
      yield* atStripe((stripe) => stripe.dispute(intent, { inquiry: true }))
      yield* atStripe((stripe) => stripe.closeDispute(intent, "won"))
      expect(world.stripe.escalateInquiry(intent)).toBe(true)
      if (isHeard) yield* world.deliver
      yield* TestClock.adjust("1 minute")
      expect(world.stripe.reverseTransfer(intent, 4000)).toBe(true)
      yield* atStripe((stripe) => stripe.closeDispute(intent, "won"))
      yield* expectRightOrTold(booking, { reversed: 0 })
    })
})

scenario("what was given up of a promise takes none of the room that a lost dispute leaves", function* () {
  const booking = yield* withFailedRefund(3000, { borneBy: "platform" })
  const { sagaId, intent } = booking
  yield* atStripe((stripe) => stripe.refund(intent, 2000, { reverseTransfer: false }))
  yield* runByKey(acceptPayment, sagaId, "refund_unexplained", { as: "pays_what_is_owed" })
  yield* runByKey(acceptPayment, sagaId, "refund_failed", { as: "given_up" })
  yield* atStripe((stripe) => stripe.failRefund(intent))
  expect(yield* problemsOn(sagaId)).toEqual([["refund_failed", 2000]])

  // 2000 is still unpaid, and the payment has room for 1000 of it.
  yield* atStripe((stripe) => stripe.dispute(intent, { amount: 3000 }) && stripe.closeDispute(intent, "lost"))
  yield* runByKey(acceptPayment, sagaId, "dispute_lost")
  yield* expectRightOrTold(booking, { refunded: 1000 })
})

for (const failed of ["the Dashboard's", "ours"])
  scenario(`the excess of the platform's promise is no cost once a refund fails (${failed})`, function* (world) {
    const booking = yield* withFailedRefund(2000, { borneBy: "platform" })
    const { sagaId, intent } = booking
    yield* runByKey(acceptPayment, sagaId, "refund_failed", { as: "paid_elsewhere" })
    const byHand = yield* hook(atStripe((stripe) => stripe.refund(intent, 2000, { reverseTransfer: false })))
    world.inject("stripe.refund", { before: byHand })
    yield* refund(sagaId, 2000, { key: "rest", borneBy: "platform" })
    yield* world.deliver
    yield* runByKey(recoverPayment, sagaId, "transfer_not_reversed")
    expect(books(world, intent)).toMatchObject({ refunds: [2000, 2000], reversed: 2000 })

    // What is left is exactly the two promises, and the platform bears both.
    const { id } = world.stripe.intent(intent).refunds.at(failed === "ours" ? -1 : -2)
    yield* atStripe((stripe) => stripe.failRefund(intent, id))
    yield* expectRightOrTold(booking, { reversed: 0 })
  })

describe('the waiver of a dispute does not pass to "all"', () => {
  for (const isRecoveredFirst of [false, true])
    scenario(`when it is recovered ${isRecoveredFirst ? "before" : "after"} another's late win`, function* (world) {
      const booking = yield* twoSeats()
      const { sagaId, intent, tour } = booking
      const lose = atStripe((stripe) => stripe.dispute(intent, { amount: 1000 }) && stripe.closeDispute(intent, "lost"))
      const win = atStripe((stripe) => stripe.winLostDispute(intent))
      yield* Effect.andThen(lose, runByKey(acceptPayment, sagaId, "dispute_lost"))
      yield* Effect.andThen(lose, cancelDeparture(tour))
      yield* Effect.andThen(world.deliver, sweeps(world, 1))
      expect(books(world, intent).reversed).toBe(2000)

      // Unreversed, and then waived, are 1000 of the second dispute and the 1000 by which "all" grows.
      world.stripe.shortAccounts.add("acct_harbour")
      const recovery = runByKey(recoverPayment, sagaId, "dispute_lost")
      yield* isRecoveredFirst ? Effect.andThen(recovery, win) : Effect.andThen(win, recovery)
      yield* waiveEveryDebt(sagaId)
      world.stripe.shortAccounts.clear()
      yield* win
      yield* expectRightOrTold(booking, { refunded: 4000, reversed: 3000 })
    })
})

describe("the waiver of a promise does not pass to a refund that a reversal by hand has paid", () => {
  for (const isHeard of [true, false])
    scenario(isHeard ? "when its webhook comes first" : "when the request is what reads it", function* (world) {
      const booking = yield* twoSeats()
      const { sagaId, intent } = booking
      yield* atStripe((stripe) => stripe.refund(intent, 500, { reverseTransfer: false }))
      const [separate] = world.stripe.intent(intent).refunds
      expect(world.stripe.reverseTransfer(intent, 500)).toBe(true)
      if (isHeard) yield* world.deliver
      yield* TestClock.adjust("60500 millis")
      world.stripe.shortAccounts.add("acct_harbour")
      yield* refund(sagaId, 1000)
      yield* Effect.andThen(world.deliver, waiveEveryDebt(sagaId))

      // The organization was excused the 1000, and has paid 500 for a refund that the customer never gets.
      yield* atStripe((stripe) => stripe.failRefund(intent, separate.id))
      yield* runByKey(acceptPayment, sagaId, "refund_failed", { as: "given_up" })
      yield* expectRightOrTold(booking, { refunded: 1000, reversed: 0 })
    })
})

for (const as of ["given_up", "paid_elsewhere"])
  scenario(`an attempt that was too large for a while does not pay what was ${as}`, function* (world) {
    const booking = yield* twoSeats()
    const { sagaId, intent } = booking
    world.stripe.failNext("refund", { status: 500 })
    yield* refund(sagaId, "all")
    const [late] = sent(world, "refund")
    world.stripe.failNext("refund", { status: 400, stored: true })
    yield* atStripe((stripe) => stripe.refund(intent, 1000, { reverseTransfer: false }))
    expect(yield* problemsOn(sagaId)).toEqual([["refund_refused", 3000]])
    const isEnded = yield* Effect.isSuccess(runByKey(acceptPayment, sagaId, "refund_refused", { as }))
    yield* atStripe((stripe) => stripe.failRefund(intent))
    world.stripe.handle(late)
    yield* expectRightOrTold(booking, { refunded: isEnded ? 1000 : 4000 })
  })

for (const borneBy of ["organization", "platform"])
  scenario(
    `a Dashboard refund that crosses ours and pays what is owed is not separate (${borneBy})`,
    function* (world) {
      const booking = yield* twoSeats()
      const { sagaId, intent } = booking
      world.inject("stripe.refund", { before: yield* hook(atStripe((stripe) => stripe.refund(intent, 1000))) })
      yield* refund(sagaId, 1000, { borneBy })
      yield* world.deliver
      expect(yield* problemsOn(sagaId)).toEqual([["refund_unexplained", 1000]])
      yield* runByKey(acceptPayment, sagaId, "refund_unexplained", { as: "pays_what_is_owed" })
      yield* expectRightOrTold(booking, { reversed: borneBy === "organization" ? 1000 : 0 })
    },
  )

describe("giving up a promise that has been cut down sends nothing more", () => {
  scenario("when a lost dispute has cut it, and is then won", function* (world) {
    const booking = yield* twoSeats()
    const { sagaId, intent } = booking
    world.stripe.failNext("refund", { status: 400, stored: true })
    yield* refund(sagaId, 3000, { borneBy: "platform" })
    yield* atStripe((stripe) => stripe.dispute(intent, { amount: 2000 }) && stripe.closeDispute(intent, "lost"))
    yield* runByKey(acceptPayment, sagaId, "dispute_lost")
    expect(yield* problemsOn(sagaId)).toEqual([["refund_refused", 2000]])
    yield* runByKey(acceptPayment, sagaId, "refund_refused", { as: "given_up" })
    yield* atStripe((stripe) => stripe.winLostDispute(intent))
    yield* expectRightOrTold(booking, { refunded: 0 })
  })

  scenario("when an older refund that we had not seen has cut it", function* (world) {
    const booking = yield* twoSeats()
    const { sagaId, intent } = booking
    expect(world.stripe.refund(intent, 2000)).toBe(true)
    yield* TestClock.adjust("5 seconds")
    world.stripe.failNext("retrieve", { status: 500 }, 100)
    yield* refund(sagaId, 3000, { borneBy: "platform" })
    world.stripe.heal()
    world.stripe.failNext("refund", { status: 400, stored: true })
    yield* Effect.andThen(world.deliver, sweeps(world, 1))
    expect(yield* problemsOn(sagaId)).toEqual([["refund_refused", 2000]])
    yield* runByKey(acceptPayment, sagaId, "refund_refused", { as: "given_up" })
    yield* expectRightOrTold(booking, { refunded: 2000 })
  })
})
