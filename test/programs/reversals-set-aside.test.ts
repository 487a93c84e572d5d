/** What a reversal by hand has set aside for undecided costs pays those costs once, and pays nothing else. */
import { describe, expect } from "@effect/vitest"
import { Effect } from "effect"
import { acceptPayment, inspectCheckout, recoverPayment } from "../../src/index.ts"
import { TestWorld } from "../../src/testing.ts"
import {
  atStripe,
  books,
  expectRightOrTold,
  findings,
  problemsOn,
  refund,
  runByKey,
  sweeps,
  twoSeats,
} from "../support/money.ts"
import { scenario, sweepAfter } from "../support/scenario.ts"

/** Dashboard refunds of 1000 and 500, and a reversal that could be for either. It gives the keys of their problems. */
const setAside = Effect.fnUntraced(function* ({ sagaId, intent }, reversedMinor: number) {
  for (const amount of [1000, 500])
    yield* atStripe((stripe) => stripe.refund(intent, amount, { reverseTransfer: false }))
  yield* atStripe((stripe) => stripe.reverseTransfer(intent, reversedMinor))
  return (yield* inspectCheckout({ sagaId })).problems.map(({ key }) => key)
})

/** The organization is short when 1000 is promised, and someone then reverses that 1000 by hand. */
const promiseAndReverseByHand = Effect.fnUntraced(function* ({ sagaId, intent }) {
  const { shortAccounts } = (yield* TestWorld).stripe
  shortAccounts.add("acct_harbour")
  yield* refund(sagaId, 1000)
  yield* atStripe((stripe) => {
    shortAccounts.clear()
    const isReversed = stripe.reverseTransfer(intent, 1000)
    shortAccounts.add("acct_harbour")
    return isReversed
  })
})

/** What the organization has lost once any overcharge has been paid back, and nothing is left for an operator. */
const borneInTheEnd = Effect.fnUntraced(function* ({ sagaId, intent }) {
  const world = yield* TestWorld
  yield* sweeps(world, 3, "13 hours")
  const overcharge = (yield* problemsOn(sagaId)).find(([reason]) => reason === "organization_overcharged")
  if (overcharge) yield* runByKey(acceptPayment, sagaId, "organization_overcharged")
  yield* sweeps(world)
  expect([...(yield* problemsOn(sagaId)), ...(yield* findings)]).toEqual([])
  return books(world, intent).reversed - Number(overcharge?.[1] ?? 0)
})

describe("a reversal by hand pays the whole of a debt while an earlier one is set aside", () => {
  scenario("so the organization bears none of the refunds that the platform accepts", function* (world) {
    const booking = yield* twoSeats()
    const { sagaId } = booking
    const [, second] = yield* setAside(booking, 600)
    yield* acceptPayment({ sagaId, problem: second })
    yield* promiseAndReverseByHand(booking)
    world.stripe.shortAccounts.clear()
    yield* sweeps(world)
    yield* runByKey(acceptPayment, sagaId, "transfer_not_reversed")
    expect(yield* borneInTheEnd(booking)).toBe(1000)
  })

  scenario("so nothing of that debt is left to waive", function* (world) {
    const booking = yield* twoSeats()
    const { sagaId } = booking
    const undecided = yield* setAside(booking, 600)
    yield* promiseAndReverseByHand(booking)
    yield* sweepAfter(world, "25 hours")
    const debt = (yield* inspectCheckout({ sagaId })).problems.find(({ key }) => key.includes(".debt"))
    if (debt) yield* acceptPayment({ sagaId, problem: debt.key })
    world.stripe.shortAccounts.clear()
    for (const problem of undecided) yield* recoverPayment({ sagaId, problem })
    yield* expectRightOrTold(booking, { refunded: 2500, reversed: 2500 })
  })
})

scenario("what was set aside for an accepted refund does not pay for a younger one", function* () {
  const booking = yield* twoSeats()
  const { sagaId, intent } = booking
  const [first] = yield* setAside(booking, 1200)
  yield* acceptPayment({ sagaId, problem: first })
  yield* atStripe((stripe) => stripe.refund(intent, 1000, { reverseTransfer: false }))
  yield* atStripe((stripe) => stripe.reverseTransfer(intent, 1000))
  expect(yield* borneInTheEnd(booking)).toBe(1500)
})

scenario(
  "what was set aside and then used is not taken again when a closed inquiry becomes a chargeback",
  function* () {
    const booking = yield* twoSeats()
    const { sagaId, intent } = booking
    yield* atStripe((stripe) => stripe.dispute(intent, { inquiry: true }))
    yield* atStripe((stripe) => stripe.closeDispute(intent, "won"))
    yield* setAside(booking, 600)
    yield* atStripe((stripe) => stripe.reverseTransfer(intent, 900))
    expect(yield* problemsOn(sagaId)).toEqual([])
    yield* atStripe((stripe) => stripe.escalateInquiry(intent))
    yield* runByKey(acceptPayment, sagaId, "disputed")
    yield* expectRightOrTold(booking, { refunded: 1500, reversed: 1500 })
  },
)
