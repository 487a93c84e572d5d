/** Money that is set aside decides nothing. Only an operator, or a reversal that pays a cost, says who bears it. */
import { describe, expect } from "@effect/vitest"
import { Effect } from "effect"
import { acceptPayment } from "../../src/index.ts"
import { TestWorld } from "../../src/testing.ts"
import {
  atStripe,
  books,
  expectRightOrTold,
  problemsOn,
  refund,
  refundByHand,
  runByKey,
  sweeps,
  twoSeats,
} from "../support/money.ts"
import { scenario } from "../support/scenario.ts"

/** The organization is short when 1000 is promised, and someone then reverses that 1000 by hand. */
const promiseAndReverseByHand = Effect.fnUntraced(function* ({ sagaId, intent }) {
  const { shortAccounts } = (yield* TestWorld).stripe
  shortAccounts.add("acct_harbour")
  yield* refund(sagaId, 1000)
  shortAccounts.clear()
  yield* atStripe((stripe) => stripe.reverseTransfer(intent, 1000))
})

const expectStillUndecided = Effect.fnUntraced(function* ({ sagaId, intent }) {
  const world = yield* TestWorld
  yield* sweeps(world, 3, "13 hours")
  expect(books(world, intent).reversed).toBe(1500)
  expect(yield* problemsOn(sagaId)).toEqual([["transfer_not_reversed", 500]])
})

describe("a reversal by hand that pays only a debt leaves a refund of 500 undecided", () => {
  scenario("after the other refund was accepted", function* () {
    const booking = yield* twoSeats()
    const { sagaId, intent } = booking
    yield* refundByHand(intent, 1000)
    yield* refundByHand(intent, 500)
    yield* atStripe((stripe) => stripe.reverseTransfer(intent, 500))
    yield* runByKey(acceptPayment, sagaId, "transfer_not_reversed")
    expect(yield* problemsOn(sagaId)).toEqual([["transfer_not_reversed", 500]])
    yield* promiseAndReverseByHand(booking)
    yield* expectStillUndecided(booking)
  })

  scenario("after a dispute was won", function* () {
    const booking = yield* twoSeats()
    const { sagaId, intent } = booking
    yield* refundByHand(intent, 500)
    yield* atStripe((stripe) => stripe.dispute(intent, { amount: 500 }))
    yield* atStripe((stripe) => stripe.reverseTransfer(intent, 500))
    yield* atStripe((stripe) => stripe.closeDispute(intent, "won"))
    expect(yield* problemsOn(sagaId)).toEqual([["transfer_not_reversed", 500]])
    yield* promiseAndReverseByHand(booking)
    yield* expectStillUndecided(booking)
  })
})

scenario("what was set aside and paid back is not taken again when a closed inquiry is reopened", function* (world) {
  const booking = yield* twoSeats()
  const { sagaId, intent } = booking
  yield* refundByHand(intent, 500)
  yield* atStripe((stripe) => stripe.dispute(intent, { inquiry: true }))
  yield* atStripe((stripe) => stripe.reverseTransfer(intent, 500))
  yield* atStripe((stripe) => stripe.closeDispute(intent, "won"))
  yield* runByKey(acceptPayment, sagaId, "transfer_not_reversed")
  yield* runByKey(acceptPayment, sagaId, "organization_overcharged")
  expect(books(world, intent).reversed).toBe(500)
  yield* atStripe((stripe) => stripe.escalateInquiry(intent))
  yield* runByKey(acceptPayment, sagaId, "disputed")
  yield* expectRightOrTold(booking, { refunded: 500, reversed: 500 })
})
