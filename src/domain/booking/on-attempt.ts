/** What a checkout does after an attempt to send one of its refunds, or to reverse its transfer. */
import * as Result from "effect/Result"
import { mapRefunds, noMoneyBack } from "../payment/money-back.ts"
import { afterFailedReversal } from "../payment/recovery.ts"
import { afterAttempt } from "../payment/refund.ts"
import type { Moment } from "../policy.ts"
import type { CheckoutState } from "./checkout-state.ts"
import type { Fact } from "./fact.ts"
import { type Decision, stay } from "./transition.ts"

export const onRefundAttempt = (
  checkout: CheckoutState,
  { refundId, fence, attempt }: Fact<"RefundAttempted">,
  moment: Moment,
): Decision<"record_undecodable"> => {
  if (checkout._tag === "Damaged") return Result.fail(checkout.problem)
  const row = checkout.stored.refunds.find(({ ref }) => ref.id === refundId)
  // A worker that has been fenced out writes nothing. If Stripe did make its refund, the next read of the books finds
  // it.
  if (checkout.moneyBack === null || row?._tag !== "Found" || !fence.admits(row)) return Result.succeed(stay)
  const moneyBack = mapRefunds(checkout.moneyBack, (refund) =>
    refund.id === refundId ? afterAttempt(refund, attempt, moment) : refund,
  )
  return Result.succeed({
    _tag: "UpdateMoneyBack",
    moneyBack,
    readsBackAt: moment.now + moment.policy.triggerGraceMs,
    request: null,
  })
}

export const onReversalFailure = (
  checkout: CheckoutState,
  failure: Fact<"ReversalFailed">,
  moment: Moment,
): Decision<"record_undecodable"> => {
  if (checkout._tag === "Damaged") return Result.fail(checkout.problem)
  const moneyBack = afterFailedReversal(checkout.moneyBack ?? noMoneyBack, failure, moment)
  return Result.succeed({ _tag: "UpdateMoneyBack", moneyBack, readsBackAt: null, request: null })
}
