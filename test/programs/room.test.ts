/** What happens to waivers and late refunds when other money takes up the room in a payment of 4000. */
import { describe, expect } from "@effect/vitest"
import { Effect, Result } from "effect"
import { TestClock } from "effect/testing"
import { acceptPayment, recoverPayment } from "../../src/index.ts"
import {
  atStripe,
  balancesOn,
  books,
  expectRightOrTold,
  keepRefundable,
  problemsOn,
  refund,
  refundByHand,
  runByKey,
  sent,
  twoSeats,
  withFailedRefund,
} from "../support/money.ts"
import { scenario, sweepAfter } from "../support/scenario.ts"

describe("a waiver does not move to the part of its promise that was reversed, when a lost dispute cuts the rest", () => {
  /** Of 4000, a Dashboard refund pays 1000 with its own reversal. The other 3000 are waived, and their refund fails. */
  const withWaivedFailure = Effect.fnUntraced(function* (world, amountMinor: number | "all") {
    const booking = yield* twoSeats()
    const { sagaId, intent } = booking
    world.stripe.failNext("reverse", { status: 400, code: "balance_insufficient" }, Infinity)
    world.stripe.failNext("refund", { status: 429 })
    yield* refund(sagaId, amountMinor)
    yield* atStripe((stripe) => stripe.refund(intent, 1000))
    yield* sweepAfter(world, "25 hours")
    expect(yield* problemsOn(sagaId)).toEqual([["transfer_not_reversed", 3000]])
    yield* runByKey(acceptPayment, sagaId, "transfer_not_reversed")
    world.heal()
    yield* atStripe((stripe) => stripe.failRefund(intent))
    expect(books(world, intent)).toMatchObject({ refunds: [1000], reversed: 1000 })
    return booking
  })

  scenario("so a recovered dispute is reversed in full", function* (world) {
    const booking = yield* withWaivedFailure(world, "all")
    const { sagaId, intent } = booking
    yield* atStripe((stripe) => stripe.dispute(intent, { amount: 3000 }) && stripe.closeDispute(intent, "lost"))
    yield* runByKey(recoverPayment, sagaId, "dispute_lost")
    yield* expectRightOrTold(booking, { refunded: 1000, reversed: 4000 })
  })

  scenario("nor when what is left is given up, and the part with no room lapses", function* (world) {
    const booking = yield* withWaivedFailure(world, 4000)
    const { sagaId, intent } = booking
    yield* atStripe((stripe) => stripe.dispute(intent, { amount: 2000 }) && stripe.closeDispute(intent, "lost"))
    yield* runByKey(acceptPayment, sagaId, "refund_failed", { as: "given_up" })
    yield* runByKey(recoverPayment, sagaId, "dispute_lost")
    yield* expectRightOrTold(booking, { refunded: 1000, reversed: 3000 })
  })
})

describe("an attempt for an amount that lands late does not return more than was paid", () => {
  /** A refund of 1000 has failed, and one of 2000 has had no answer. */
  const withAttemptInDoubt = Effect.fnUntraced(function* (world) {
    const booking = yield* withFailedRefund(1000)
    world.stripe.failNext("refund", { status: 500 })
    yield* refund(booking.sagaId, 2000, { key: "second" })
    return { booking, late: sent(world, "refund").at(-1) }
  })

  for (const isElsewhereFirst of [false, true]) {
    const order = isElsewhereFirst ? "before" : "after"
    scenario(`when another promise is paid elsewhere ${order} a separate refund`, function* (world) {
      const { booking, late } = yield* withAttemptInDoubt(world)
      const { sagaId, intent } = booking
      const payElsewhere = runByKey(acceptPayment, sagaId, "refund_failed", { as: "paid_elsewhere" })
      const refundSeparately = Effect.gen(function* () {
        yield* refundByHand(intent, 2000)
        yield* runByKey(acceptPayment, sagaId, "refund_unexplained", { as: "separate" })
        yield* runByKey(acceptPayment, sagaId, "transfer_not_reversed")
      })
      if (!isElsewhereFirst) yield* refundSeparately
      // A refusal is right too, since nothing is then paid elsewhere.
      if (Result.isFailure(yield* Effect.result(payElsewhere))) return
      if (isElsewhereFirst) yield* refundSeparately
      expect(yield* balancesOn(sagaId)).toMatchObject({ owedToCustomerMinor: 1000 })

      yield* TestClock.adjust("1 minute")
      world.stripe.handle(late)
      // With 1000 paid elsewhere, the payment of 4000 has room for refunds of 3000.
      yield* expectRightOrTold(booking, { refunded: 3000, reversed: 2000 })
    })
  }

  scenario("when a prevented dispute has paid the customer meanwhile", function* (world) {
    const booking = yield* twoSeats()
    const { sagaId, intent } = booking
    yield* atStripe((stripe) => stripe.dispute(intent, { amount: 1000, inquiry: true }))
    keepRefundable(world, intent)
    world.stripe.failNext("refund", { status: 500 })
    yield* refund(sagaId, 4000)
    const [late] = sent(world, "refund")
    yield* atStripe((stripe) => stripe.preventDispute(intent))
    yield* runByKey(acceptPayment, sagaId, "dispute_lost")
    expect(yield* balancesOn(sagaId)).toMatchObject({ owedToCustomerMinor: 3000 })
    yield* TestClock.adjust("1 hour")
    world.stripe.handle(late)
    yield* expectRightOrTold(booking, { refunded: 3000, reversed: 3000 })
  })
})
