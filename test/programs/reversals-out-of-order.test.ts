/** A reversal by hand pays what the organization owed when it was made, even if its share had only just grown. */
import { describe, expect } from "@effect/vitest"
import { Effect } from "effect"
import { TestClock } from "effect/testing"
import { acceptPayment, inspectCheckout } from "../../src/index.ts"
import { TestWorld } from "../../src/testing.ts"
import { atStripe, expectRightOrTold, refund, runByKey, twoSeats } from "../support/money.ts"
import { scenario } from "../support/scenario.ts"

/** Ends the oldest promise whose refund has failed. */
const endOldest = Effect.fnUntraced(function* (sagaId: string, amountMinor: number, as) {
  const { problems } = yield* inspectCheckout({ sagaId })
  const problem = problems.find(({ reason }) => reason === "refund_failed")
  expect(problem).toMatchObject({ amountMinor })
  yield* acceptPayment({ sagaId, problem: problem.key, as })
})

/**
 * A short organization has promised 3000, whose refund has failed, and the platform 1000. The platform has also
 * accepted a lost dispute of 1000, so the payment has room for only 2000 of the organization's promise.
 */
const withShareCutDown = Effect.fnUntraced(function* (order: ReadonlyArray<"organization" | "platform">) {
  const world = yield* TestWorld
  const booking = yield* twoSeats()
  const { sagaId, intent } = booking
  world.stripe.shortAccounts.add("acct_harbour")
  for (const borneBy of order) yield* refund(sagaId, borneBy === "platform" ? 1000 : 3000, { key: borneBy, borneBy })
  const { id } = world.stripe.intent(intent).refunds[order.indexOf("organization")]
  yield* atStripe((stripe) => stripe.failRefund(intent, id))
  yield* atStripe((stripe) => stripe.dispute(intent, { amount: 1000 }) && stripe.closeDispute(intent, "lost"))
  yield* runByKey(acceptPayment, sagaId, "dispute_lost")
  return booking
})

describe("a reversal by hand pays for what another refund's failure has added to a promise", () => {
  for (const isHeard of [true, false])
    scenario(`when the failure's webhook is ${isHeard ? "heard" : "lost"}`, function* (world) {
      const booking = yield* withShareCutDown(["organization", "platform"])
      const { sagaId, intent } = booking
      expect(world.stripe.failRefund(intent)).toBe(true)
      if (isHeard) yield* world.deliver
      else world.drop("webhooks")

      yield* TestClock.adjust("1 minute")
      world.stripe.shortAccounts.clear()
      expect(world.stripe.reverseTransfer(intent, 3000)).toBe(true)
      // A read at the very instant of the reversal would date the failure no later than it.
      yield* Effect.andThen(TestClock.adjust("2 seconds"), world.deliver)
      yield* endOldest(sagaId, 3000, "paid_elsewhere")
      yield* expectRightOrTold(booking, { reversed: 3000 })
    })
})

describe("a reversal by hand pays for what giving up an older promise has added to a younger one", () => {
  for (const gap of ["1 second", "400 millis"])
    scenario(`when it is made ${gap} after that decision`, function* (world) {
      const booking = yield* withShareCutDown(["platform", "organization"])
      const { sagaId, intent } = booking
      yield* atStripe((stripe) => stripe.failRefund(intent))
      yield* TestClock.adjust("300 millis")
      yield* endOldest(sagaId, 1000, "given_up")

      yield* TestClock.adjust(gap)
      world.stripe.shortAccounts.clear()
      expect(world.stripe.reverseTransfer(intent, 3000)).toBe(true)
      yield* world.deliver
      yield* endOldest(sagaId, 3000, "paid_elsewhere")
      yield* expectRightOrTold(booking, { reversed: 3000 })
    })
})
