/** A reversal by hand that is made while an inquiry is known to be closed. A booking is two seats for 4000. */
import { describe, expect } from "@effect/vitest"
import { Effect } from "effect"
import { TestClock } from "effect/testing"
import { acceptPayment } from "../../src/index.ts"
import { atStripe, books, expectRightOrTold, problemsOn, refund, runByKey, sweeps, twoSeats } from "../support/money.ts"
import { scenario } from "../support/scenario.ts"

const closedInquiry = Effect.fnUntraced(function* ({ sagaId, intent }) {
  yield* atStripe((stripe) => stripe.dispute(intent, { amount: 1000, inquiry: true }))
  yield* atStripe((stripe) => stripe.closeDispute(intent, "won"))
  expect(yield* problemsOn(sagaId)).toEqual([])
})

describe("a reversal by hand does not pay for a closed inquiry that later becomes a chargeback", () => {
  scenario("when both are read at once", function* (world) {
    const booking = yield* twoSeats()
    const { sagaId, intent } = booking
    yield* closedInquiry(booking)
    expect(world.stripe.reverseTransfer(intent, 1000)).toBe(true)
    world.drop("webhooks")
    yield* TestClock.adjust("2 minutes")
    yield* atStripe((stripe) => stripe.escalateInquiry(intent))
    yield* atStripe((stripe) => stripe.closeDispute(intent, "won"))
    yield* refund(sagaId, 1000)
    yield* expectRightOrTold(booking, { refunded: 1000, reversed: 2000 })
  })

  scenario("when every webhook is heard, but a refund is unexplained meanwhile", function* (world) {
    const booking = yield* twoSeats()
    const { sagaId, intent } = booking
    yield* closedInquiry(booking)
    yield* refund(sagaId, 500)
    yield* atStripe((stripe) => stripe.failRefund(intent))
    yield* atStripe((stripe) => stripe.refund(intent, 500, { reverseTransfer: false }))
    yield* atStripe((stripe) => stripe.reverseTransfer(intent, 1000))
    yield* TestClock.adjust("1 day")
    yield* atStripe((stripe) => stripe.escalateInquiry(intent))
    yield* runByKey(acceptPayment, sagaId, "refund_unexplained", { as: "pays_what_is_owed" })
    yield* atStripe((stripe) => stripe.closeDispute(intent, "lost"))
    yield* sweeps(world, 3, "13 hours")
    expect(books(world, intent)).toMatchObject({ refunds: [500], reversed: 1500 })
    expect(yield* problemsOn(sagaId)).toEqual([["dispute_lost", 1000]])
  })
})
