/** A promise of which a part was given up, and whose rest is then paid twice. A booking is two seats for 4000. */
import { describe, expect } from "@effect/vitest"
import { acceptPayment, retryPayment } from "../../src/index.ts"
import {
  atStripe,
  books,
  expectRightOrTold,
  problemsOn,
  refundByHand,
  runByKey,
  withFailedRefund,
} from "../support/money.ts"
import { hook, scenario } from "../support/scenario.ts"

describe("the organization does not bear what overpays its promise, where part of that promise was given up", () => {
  for (const [promised, givenUp] of [
    [2000, 1000],
    ["all", 3000],
  ])
    scenario(`when it promised ${promised}`, function* (world) {
      const booking = yield* withFailedRefund(promised)
      const { sagaId, intent } = booking

      // The promise is kept in two parts. The first fails and is given up.
      yield* refundByHand(intent, givenUp)
      if (promised !== "all") yield* runByKey(acceptPayment, sagaId, "refund_unexplained", { as: "pays_what_is_owed" })
      yield* runByKey(retryPayment, sagaId, "refund_failed")
      const [, first, second] = world.stripe.intent(intent).refunds
      yield* atStripe((stripe) => stripe.failRefund(intent, first.id))
      yield* runByKey(acceptPayment, sagaId, "refund_failed", { as: "given_up" })
      expect(yield* problemsOn(sagaId)).toEqual([["organization_overcharged", givenUp]])

      // The second fails too, and is sent again while someone pays it in the Dashboard.
      yield* atStripe((stripe) => stripe.failRefund(intent, second.id))
      world.inject("stripe.refund", { before: yield* hook(refundByHand(intent, 1000)) })
      yield* runByKey(retryPayment, sagaId, "refund_failed")
      yield* world.deliver
      yield* runByKey(acceptPayment, sagaId, "refund_unexplained", { as: "pays_what_is_owed" })
      expect(books(world, intent).refunds).toEqual([1000, 1000])

      // Only 1000 of the promise stands, and nobody has put the other 1000 to the organization.
      const [[reason, amountMinor] = []] = yield* problemsOn(sagaId)
      const paidBackMinor = reason === "organization_overcharged" ? amountMinor : 0
      if (paidBackMinor > 0) yield* runByKey(acceptPayment, sagaId, "organization_overcharged")
      yield* expectRightOrTold(booking, { reversed: 1000 + paidBackMinor })
    })
})
