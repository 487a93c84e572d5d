/** An overpayment that fills the payment can fail, so it must not make a refund's meaning look certain. A booking is 4000. */
import { describe, expect } from "@effect/vitest"
import { Effect } from "effect"
import { acceptPayment, retryPayment } from "../../src/index.ts"
import { TestWorld } from "../../src/testing.ts"
import {
  atStripe,
  books,
  expectRightOrTold,
  problemsOn,
  refund,
  refundByHand,
  runByKey,
  twoSeats,
  withFailedRefund,
} from "../support/money.ts"
import { hook, scenario } from "../support/scenario.ts"

/** Answers each open problem with this reason, if there are any. */
const answerAll = Effect.fnUntraced(function* (command, sagaId: string, reason: string, more = {}) {
  while ((yield* problemsOn(sagaId)).some(([each]) => each === reason)) yield* runByKey(command, sagaId, reason, more)
})

/** The operator says that the Dashboard refund was separate, if asked, and puts what is undecided to the platform. */
const separateAndThePlatforms = (sagaId: string) =>
  Effect.andThen(
    answerAll(acceptPayment, sagaId, "refund_unexplained", { as: "separate" }),
    answerAll(acceptPayment, sagaId, "transfer_not_reversed"),
  )

/** Someone refunds in the Dashboard just before Stripe makes our next refund. Its webhook comes after our reply. */
const crossNextRefund = Effect.fnUntraced(function* (intent: string, amount: number) {
  const world = yield* TestWorld
  const before = Effect.sync(() => world.stripe.refund(intent, amount, { reverseTransfer: false }))
  world.inject("stripe.refund", { before })
})

// In each pair the smaller amount is a control: it leaves 1 of the payment, so an operator is asked.
describe("our refund is owed again when it fails, although a separate refund had crossed it", () => {
  for (const separateMinor of [2999, 3000])
    scenario(`when the separate refund is ${separateMinor}`, function* (world) {
      const booking = yield* twoSeats()
      const { sagaId, intent } = booking
      yield* crossNextRefund(intent, separateMinor)
      yield* Effect.andThen(refund(sagaId, 1000), world.deliver)
      expect(books(world, intent).refunds).toEqual([separateMinor, 1000])
      yield* separateAndThePlatforms(sagaId)

      yield* atStripe((stripe) => stripe.failRefund(intent))
      yield* answerAll(retryPayment, sagaId, "refund_failed")
      yield* expectRightOrTold(booking, { refunded: separateMinor + 1000, reversed: 1000 })
    })
})

describe("a separate refund does not pay a failed promise because an older overpayment fills the payment", () => {
  for (const separateMinor of [1999, 2000])
    scenario(`when the separate refund is ${separateMinor}`, function* (world) {
      const booking = yield* withFailedRefund(1000)
      const { sagaId, intent } = booking
      world.inject("stripe.refund", { before: yield* hook(refundByHand(intent, 1000)) })
      yield* Effect.andThen(runByKey(retryPayment, sagaId, "refund_failed"), world.deliver)
      const excess = world.stripe.intent(intent).refunds.at(-1)
      yield* runByKey(acceptPayment, sagaId, "refund_unexplained", { as: "pays_what_is_owed" })
      yield* runByKey(acceptPayment, sagaId, "transfer_not_reversed")

      yield* refund(sagaId, 1000, { key: "second" })
      yield* atStripe((stripe) => stripe.failRefund(intent))
      yield* refundByHand(intent, separateMinor)
      yield* answerAll(acceptPayment, sagaId, "refund_unexplained", { as: "separate" })

      yield* atStripe((stripe) => stripe.failRefund(intent, excess.id))
      yield* separateAndThePlatforms(sagaId)
      yield* answerAll(retryPayment, sagaId, "refund_failed")
      yield* expectRightOrTold(booking, { refunded: separateMinor + 2000, reversed: 2000 })
    })
})
