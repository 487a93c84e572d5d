/** What an operator has decided about one cost must outlast what later happens to another. */
import { describe, expect } from "@effect/vitest"
import { acceptPayment, inspectCheckout, recoverPayment, retryPayment } from "../../src/index.ts"
import { atStripe, books, expectRightOrTold, problemsOn, refund, runByKey, twoSeats } from "../support/money.ts"
import { hook, scenario, sweepAfter } from "../support/scenario.ts"

describe("an overpayment that the platform has accepted stays the platform's when a whole dispute is lost", () => {
  scenario("when the organization promised all", function* (world) {
    const booking = yield* twoSeats()
    const { sagaId, intent } = booking
    yield* refund(sagaId, 1000, { borneBy: "platform" })
    world.stripe.failNext("refund", { status: 400, stored: true })
    yield* refund(sagaId, "all", { key: "rest" })
    yield* atStripe((stripe) => stripe.failRefund(intent))
    yield* runByKey(acceptPayment, sagaId, "refund_failed", { as: "given_up" })
    const byHand = yield* hook(atStripe((stripe) => stripe.refund(intent, 1000, { reverseTransfer: false })))
    world.inject("stripe.refund", { before: byHand })
    yield* runByKey(retryPayment, sagaId, "refund_refused")
    yield* world.deliver
    yield* runByKey(acceptPayment, sagaId, "refund_unexplained", { as: "pays_what_is_owed" })
    expect(yield* problemsOn(sagaId)).toEqual([["transfer_not_reversed", 1000]])
    yield* runByKey(acceptPayment, sagaId, "transfer_not_reversed")
    expect(books(world, intent)).toMatchObject({ refunds: [1000, 3000], reversed: 3000 })

    yield* atStripe((stripe) => stripe.dispute(intent, { amount: 4000 }) && stripe.closeDispute(intent, "lost"))
    yield* runByKey(acceptPayment, sagaId, "dispute_lost")
    yield* expectRightOrTold(booking, { refunded: 4000, reversed: 3000 })
  })
})

describe("a waiver excuses the whole of a promise that is younger than the only reversal", () => {
  scenario("when it comes before the older costs are decided", function* (world) {
    const booking = yield* twoSeats()
    const { sagaId, intent } = booking
    for (const amount of [1000, 500])
      yield* atStripe((stripe) => stripe.refund(intent, amount, { reverseTransfer: false }))
    yield* atStripe((stripe) => stripe.reverseTransfer(intent, 600))
    const [first, second] = (yield* inspectCheckout({ sagaId })).problems
    world.stripe.shortAccounts.add("acct_harbour")
    yield* refund(sagaId, 1000)
    yield* sweepAfter(world, "25 hours")
    const { problems } = yield* inspectCheckout({ sagaId })
    yield* acceptPayment({ sagaId, problem: problems.find(({ key }) => key.includes(".debt")).key })
    yield* recoverPayment({ sagaId, problem: first.key })
    yield* acceptPayment({ sagaId, problem: second.key })
    world.stripe.shortAccounts.clear()
    yield* expectRightOrTold(booking, { refunded: 2500, reversed: 1000 })
  })
})
