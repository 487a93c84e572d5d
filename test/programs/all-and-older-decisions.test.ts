/** "all" grows and shrinks, and must leave other decisions as they were made. A booking is two seats for 4000. */
import { describe, expect } from "@effect/vitest"
import { Effect } from "effect"
import { TestClock } from "effect/testing"
import { acceptPayment, cancelDeparture, retryPayment } from "../../src/index.ts"
import {
  atStripe,
  books,
  expectSquare,
  problemsOn,
  runByKey,
  sweeps,
  twoSeats,
  withFailedRefund,
} from "../support/money.ts"
import { scenario, sweepAfter } from "../support/scenario.ts"

describe('the waiver of "all" holds for the part that a lost dispute took and a late win gives back', () => {
  for (const as of ["paid_elsewhere", "given_up"])
    scenario(`when the rest was ${as} meanwhile`, function* (world) {
      const booking = yield* twoSeats()
      const { sagaId, intent, tour } = booking
      world.stripe.shortAccounts.add("acct_harbour")
      yield* Effect.andThen(cancelDeparture(tour), sweeps(world))
      yield* sweepAfter(world, "25 hours")
      expect(yield* problemsOn(sagaId)).toEqual([["transfer_not_reversed", 4000]])
      yield* runByKey(acceptPayment, sagaId, "transfer_not_reversed")
      world.stripe.shortAccounts.clear()

      yield* atStripe((stripe) => stripe.failRefund(intent))
      yield* atStripe((stripe) => stripe.dispute(intent, { amount: 1000 }))
      yield* atStripe((stripe) => stripe.closeDispute(intent, "lost"))
      yield* runByKey(acceptPayment, sagaId, "dispute_lost")
      expect(yield* problemsOn(sagaId)).toEqual([["refund_failed", 3000]])
      yield* runByKey(acceptPayment, sagaId, "refund_failed", { as })

      yield* atStripe((stripe) => stripe.winLostDispute(intent))
      expect(yield* problemsOn(sagaId)).toEqual([["refund_failed", 1000]])
      yield* runByKey(retryPayment, sagaId, "refund_failed")
      yield* expectSquare(booking, { refunds: [1000], reversed: 0 })
    })
})

describe('a separate refund that fails does not pass to an "all" that was promised after we had seen it', () => {
  for (const gap of ["2 seconds", "300 millis"] as const)
    scenario(`when "all" came ${gap} later`, function* (world) {
      const booking = yield* withFailedRefund(1000)
      const { sagaId, intent, tour } = booking
      expect(world.stripe.refund(intent, 500, { reverseTransfer: false })).toBe(true)
      const separate = world.stripe.intent(intent).refunds.at(-1)
      yield* world.deliver
      expect(yield* problemsOn(sagaId)).toContainEqual(["refund_unexplained", 500])
      yield* TestClock.adjust(gap)
      yield* Effect.andThen(cancelDeparture(tour), sweeps(world))
      yield* runByKey(acceptPayment, sagaId, "refund_unexplained", { as: "separate" })
      yield* runByKey(acceptPayment, sagaId, "transfer_not_reversed")
      yield* sweeps(world)
      expect(books(world, intent)).toMatchObject({ refunds: [500, 1000, 2500], reversed: 3500 })

      yield* atStripe((stripe) => stripe.failRefund(intent, separate.id))
      yield* runByKey(retryPayment, sagaId, "refund_failed")
      yield* expectSquare(booking, { refunds: [1000, 2500, 500], reversed: 3500 })
    })
})
