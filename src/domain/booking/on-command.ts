/** Whether each of an operator's commands applies to a checkout, and what it then does. */
import * as Result from "effect/Result"
import { Refused } from "../errors.ts"
import { isBlocked, isKnown } from "../operator/incident.ts"
import { isStuck } from "../payment/documents.ts"
import { keptMinor } from "../payment/intent.ts"
import { irregularityOf } from "../payment/proof.ts"
import { type CheckoutState, countByBooking, needsOperator } from "./checkout-state.ts"
import type { BookingStatus } from "./documents.ts"
import type { Fact } from "./fact.ts"
import { hasLostItsSeats, holdMismatch } from "./seats.ts"
import { type Decision, stay } from "./transition.ts"

export const notApplicable = (detail: string): Decision<"not_applicable"> =>
  Result.fail(new Refused({ reason: "not_applicable", detail }))

const wrongStatus = ({ bookingStatus }: CheckoutState): Decision<"not_applicable"> =>
  notApplicable(`the booking is ${bookingStatus}`)

/** Whether the booking is still to be confirmed or canceled. */
export const isUndecided = (status: BookingStatus): boolean => countByBooking[status] === "held"

export const onRetry = (
  checkout: CheckoutState,
  { chargesLate }: Fact<"RetryCommand">,
): Decision<"not_applicable" | "hold_mismatch"> => {
  const { state } = checkout.payment.request
  const isPending = isUndecided(checkout.bookingStatus)
  const isUnsettled = isPending || isKnown(checkout.incident, "settlement_blocked")
  if (!isStuck(state) && !isUnsettled) return wrongStatus(checkout)
  if (!needsOperator(checkout) && state !== "REQUESTED") return notApplicable("nothing is stalled, frozen or overdue")
  if (isPending && hasLostItsSeats(checkout)) return Result.fail(holdMismatch(checkout))
  return Result.succeed({ _tag: "Reopen", chargesLate, isUnsettled })
}

/** The command itself changes nothing. It goes on to cancel the intent, and the checkout then follows Stripe's word. */
export const onCancel = (checkout: CheckoutState): Decision<"not_applicable" | "record_undecodable"> => {
  switch (checkout.bookingStatus) {
    case "PENDING":
    case "CANCELED":
      return checkout._tag === "Damaged" ? Result.fail(checkout.problem) : Result.succeed(stay)
    case "CONFIRMED":
    case "REFUNDED":
      return notApplicable(`the booking is ${checkout.bookingStatus}; refunds are made in the Stripe Dashboard`)
  }
}

export const onAccept = (
  checkout: CheckoutState,
  { intent }: Fact<"AcceptCommand">,
): Decision<"not_applicable" | "record_undecodable"> => {
  if (checkout._tag === "Damaged") return Result.fail(checkout.problem)
  if (isBlocked(checkout.incident)) return notApplicable("settlement is blocked; repair what inspect names, then retry")
  switch (checkout.bookingStatus) {
    case "PENDING": {
      const reason = intent === null ? null : irregularityOf(intent, checkout.saga.value)
      return intent === null || reason === null
        ? notApplicable("the payment has not succeeded irregularly")
        : Result.succeed({ _tag: "AcceptAmount", keptMinor: keptMinor(intent), reason })
    }
    case "CONFIRMED":
    case "CANCELED":
    case "REFUNDED":
      return checkout.incident.open ? Result.succeed({ _tag: "CloseIncident" }) : wrongStatus(checkout)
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
