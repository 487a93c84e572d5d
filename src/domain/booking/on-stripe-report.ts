/** What a checkout does when Stripe says where its payment stands. */
import * as Result from "effect/Result"
import type { Intent } from "../payment/intent.ts"
import { examine, isAuthorized, type Verdict } from "../payment/proof.ts"
import { hasDeparted, type Instant } from "../time.ts"
import type { CheckoutState, SoundCheckout } from "./checkout-state.ts"
import type { Fact, Moment } from "./fact.ts"
import { hasLostItsSeats, holdMismatch } from "./seats.ts"
import { type Decision, stay, type Transition } from "./transition.ts"

type Report = Fact<"StripeReported">

/** An authorisation that is first seen after the departure came too late. One that was seen in time is left to an operator. */
const isTooLate = ({ payment }: SoundCheckout, departsAt: Instant | null, now: Instant): boolean =>
  payment.status === "PENDING" && hasDeparted(departsAt, now)

/** Whether an authorisation only blocks the customer's funds, because it will never be captured. It should be canceled. */
export const isUnwanted = (
  checkout: SoundCheckout,
  intent: Intent,
  departsAt: Instant | null,
  now: Instant,
): boolean => {
  if (!isAuthorized(examine(intent, checkout.saga))) return false
  switch (checkout.bookingStatus) {
    case "PENDING":
      return isTooLate(checkout, departsAt, now)
    case "CONFIRMED":
      return false
    case "CANCELED":
    case "REFUNDED":
      return true
  }
}

const whenAuthorized = (
  checkout: SoundCheckout,
  verdict: Verdict,
  { intent, departsAt }: Report,
  now: Instant,
): Transition => {
  const { status, request } = checkout.payment
  const awaitsReview = request.state === "FROZEN" && request.lastErrorCode === "under_review"
  const hasMissedDeparture = hasDeparted(departsAt, now) && !request.isApprovedLate
  if (isTooLate(checkout, departsAt, now)) return stay
  // No capture attempt will run for a request that has stopped, so it is here that its departure is noticed.
  if (hasMissedDeparture && (request.state === "STALLED" || awaitsReview)) return { _tag: "Freeze", reason: "departed" }
  if (awaitsReview && verdict._tag === "Capturable") return { _tag: "ResumeAfterReview" }
  return status === "PENDING" || status === "AUTHORIZED"
    ? { _tag: "Authorize", captureBefore: intent.captureBefore }
    : stay
}

const whilePending = (
  checkout: SoundCheckout,
  verdict: Verdict,
  report: Report,
  now: Instant,
): Decision<"hold_mismatch"> => {
  const { intent, departsAt } = report
  const ifSeatsAreHeld = (next: Transition): Decision<"hold_mismatch"> =>
    hasLostItsSeats(checkout) ? Result.fail(holdMismatch(checkout)) : Result.succeed(next)
  switch (verdict._tag) {
    case "Capturable":
    case "UnderReview":
    case "WronglyAuthorized":
      return ifSeatsAreHeld(whenAuthorized(checkout, verdict, report, now))
    case "Paid":
      return ifSeatsAreHeld({ _tag: "Confirm", intent, proof: verdict, departsAt })
    case "Irregular":
      return ifSeatsAreHeld({ _tag: "Freeze", reason: verdict.reason })
    case "Refunded":
      return Result.succeed({ _tag: "Refund", intent, captured: verdict.captured })
    case "Canceled":
      return Result.succeed({ _tag: "Cancel" })
    case "Waiting":
    case "Unknown":
      return Result.succeed(stay)
  }
}

const afterPayment = (verdict: Verdict, { intent }: Report): Transition => {
  if (verdict._tag === "Refunded") return { _tag: "Refund", intent, captured: verdict.captured }
  return verdict._tag === "Paid" || verdict._tag === "Irregular" ? { _tag: "NoteMoneyBack", intent } : stay
}

const afterCancellation = ({ _tag }: Verdict): Transition => {
  if (_tag === "Canceled") return { _tag: "Cancel" }
  const wasCharged = _tag === "Paid" || _tag === "Irregular" || _tag === "Refunded"
  return wasCharged ? { _tag: "NoteChargeAfterRelease", isRefunded: _tag === "Refunded" } : stay
}

export const onStripeReport = (
  checkout: CheckoutState,
  report: Report,
  { now }: Moment,
): Decision<"record_undecodable" | "hold_mismatch"> => {
  if (checkout._tag === "Damaged") return Result.fail(checkout.problem)
  const verdict = examine(report.intent, checkout.saga)
  switch (checkout.bookingStatus) {
    case "PENDING":
      return whilePending(checkout, verdict, report, now)
    case "CONFIRMED":
    case "REFUNDED":
      return Result.succeed(afterPayment(verdict, report))
    case "CANCELED":
      return Result.succeed(afterCancellation(verdict))
  }
}

/** A customer is given only an intent that the saga has recorded. With none recorded, nobody can have paid. */
export const onNoIntent = (checkout: CheckoutState, { givesUp }: Fact<"NoIntent">): Decision<"record_undecodable"> => {
  if (checkout._tag === "Damaged") return Result.fail(checkout.problem)
  const { intentId, status } = checkout.payment
  return Result.succeed(givesUp && intentId === null && status !== "CAPTURED" ? { _tag: "Cancel" } : stay)
}
