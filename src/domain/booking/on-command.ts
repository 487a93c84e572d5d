/** Whether each of an operator's commands applies to a checkout, and what it then does. */
import * as Result from "effect/Result"
import { Refused } from "../errors.ts"
import { isStuck } from "../payment/documents.ts"
import { isBlocked, isKnown, isOpen } from "../payment/incident.ts"
import { keptMinor } from "../payment/intent.ts"
import { noMoneyBack } from "../payment/money-back.ts"
import { irregularityOf } from "../payment/proof.ts"
import { isUnresolvedFailure } from "../payment/refund.ts"
import { acceptLosses, isRepeatable, recoverLosses, retryRefunds, troublesOf } from "../payment/troubles.ts"
import type { Moment } from "../policy.ts"
import { hasDeparted } from "../time.ts"
import { type CheckoutState, isByCard, isUndecided, needsOperator } from "./checkout-state.ts"
import type { Fact } from "./fact.ts"
import { hasLostItsSeats, holdMismatch } from "./seats.ts"
import { type Decision, stay } from "./transition.ts"

export const notApplicable = (detail: string): Decision<"not_applicable"> =>
  Result.fail(new Refused({ reason: "not_applicable", detail }))

export const wrongStatus = ({ bookingStatus }: CheckoutState): Decision<"not_applicable"> =>
  notApplicable(`the booking is ${bookingStatus}`)

export const onRetry = (
  checkout: CheckoutState,
  { isNamed, departsAt }: Fact<"RetryCommand">,
  { now }: Moment,
): Decision<"not_applicable" | "hold_mismatch"> => {
  const { state } = checkout.payment.request
  const before = checkout.moneyBack
  const hasRefundToRetry =
    before?.refunds.some((refund) => isStuck(refund.state) || (isNamed && isRepeatable(refund))) === true
  const moneyBack =
    isByCard(checkout) && before !== null && hasRefundToRetry
      ? retryRefunds(checkout.saga.value, before, isNamed, now)
      : null

  const isPending = isUndecided(checkout.bookingStatus)
  const needsPoll = isPending || isKnown(checkout.incident, "settlement_blocked")
  if (!isStuck(state) && !needsPoll) {
    if (moneyBack !== null)
      return Result.succeed({ _tag: "UpdateMoneyBack", moneyBack, readsBackAt: null, request: null })
    return before?.refunds.some(isUnresolvedFailure) === true
      ? notApplicable("a later refund may have made up for the one that failed; see inspect")
      : wrongStatus(checkout)
  }
  if (!needsOperator(checkout) && state !== "REQUESTED") return notApplicable("nothing is stalled, frozen or overdue")
  if (isPending && hasLostItsSeats(checkout)) return Result.fail(holdMismatch(checkout))
  return Result.succeed({ _tag: "Reopen", chargesLate: isNamed && hasDeparted(departsAt, now), needsPoll, moneyBack })
}

export const onRecover = (
  checkout: CheckoutState,
  _: Fact<"RecoverCommand">,
  { now }: Moment,
): Decision<"not_applicable" | "record_undecodable"> => {
  if (checkout._tag === "Damaged") return Result.fail(checkout.problem)
  const before = checkout.moneyBack ?? noMoneyBack
  const isUnassigned = troublesOf(before, now).some(
    ({ reason }) => reason === "transfer_not_reversed" || reason === "dispute_lost",
  )
  return isUnassigned || (before.recovery?.owedMinor ?? 0) > 0
    ? Result.succeed({
        _tag: "UpdateMoneyBack",
        moneyBack: recoverLosses(before, now),
        readsBackAt: now,
        request: null,
      })
    : notApplicable("the organization owes nothing")
}

/** The command itself changes nothing. It goes on to cancel the intent, and the checkout then follows Stripe's word. */
export const onCancel = (checkout: CheckoutState): Decision<"not_applicable" | "record_undecodable"> => {
  switch (checkout.bookingStatus) {
    case "PENDING":
    case "CANCELED":
      return checkout._tag === "Damaged" ? Result.fail(checkout.problem) : Result.succeed(stay)
    case "CONFIRMED":
    case "REFUNDED":
      return notApplicable(`the booking is ${checkout.bookingStatus}; use cancel-booking or refund`)
  }
}

export const onAccept = (
  checkout: CheckoutState,
  { intent }: Fact<"AcceptCommand">,
  { now }: Moment,
): Decision<"not_applicable" | "record_undecodable"> => {
  if (checkout._tag === "Damaged") return Result.fail(checkout.problem)
  if (isBlocked(checkout.incident)) return notApplicable("settlement is blocked; repair what inspect names, then retry")
  switch (checkout.bookingStatus) {
    case "PENDING": {
      const reason =
        intent === null || checkout._tag === "WithoutCard" ? null : irregularityOf(intent, checkout.saga.value)
      return intent === null || reason === null
        ? notApplicable("the payment has not succeeded irregularly")
        : Result.succeed({ _tag: "AcceptAmount", keptMinor: keptMinor(intent), reason })
    }
    case "CONFIRMED":
    case "CANCELED":
    case "REFUNDED":
      return isOpen(checkout.incident)
        ? Result.succeed({
            _tag: "AcceptLosses",
            moneyBack: checkout.moneyBack && acceptLosses(checkout.moneyBack, now),
          })
        : wrongStatus(checkout)
  }
}

/** Release is the last resort, so it also works on a checkout that is damaged. */
export const onRelease = (checkout: CheckoutState): Decision<"not_applicable"> => {
  switch (checkout.bookingStatus) {
    case "PENDING":
      return Result.succeed({ _tag: "Release" })
    case "CONFIRMED":
      return checkout.reservation === null && !needsOperator(checkout)
        ? notApplicable("the payment is captured, and holds no seats")
        : Result.succeed({ _tag: "Release" })
    case "CANCELED":
    case "REFUNDED":
      return wrongStatus(checkout)
  }
}
