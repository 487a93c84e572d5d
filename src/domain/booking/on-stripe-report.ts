/** What a checkout does when Stripe says where its payment stands. */
import * as Result from "effect/Result"
import * as Struct from "effect/Struct"
import { followBooks } from "../payment/follow-books.ts"
import type { Intent } from "../payment/intent.ts"
import { lostIn, noMoneyBack } from "../payment/money-back.ts"
import { examine, isAuthorized, type Verdict } from "../payment/proof.ts"
import type { Moment } from "../policy.ts"
import { hasDeparted, type Instant } from "../time.ts"
import { type CardCheckout, type CheckoutState, refundOwnerOf } from "./checkout-state.ts"
import type { Fact } from "./fact.ts"
import { refundTheRest } from "./on-departure-canceled.ts"
import { hasLostItsSeats, holdMismatch } from "./seats.ts"
import { type Decision, type Followed, stay, type Transition } from "./transition.ts"

type Report = Fact<"StripeReported">

/**
 * An authorisation that is first seen after the departure came too late. One that was seen in time is left to an
 * operator.
 */
const isTooLate = ({ payment }: CardCheckout, departsAt: Instant | null, now: Instant): boolean =>
  payment.status === "PENDING" && hasDeparted(departsAt, now)

/**
 * Whether an authorisation only blocks the customer's funds, because it will never be captured. It should be canceled.
 */
export const isUnwanted = (
  checkout: CardCheckout,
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
  checkout: CardCheckout,
  verdict: Verdict,
  { intent, departsAt }: Report,
  now: Instant,
): Transition => {
  const { status, request } = checkout.payment
  const awaitsReview = request.state === "FROZEN" && request.lastErrorCode === "under_review"
  const hasMissedDeparture = hasDeparted(departsAt, now) && !request.isApprovedLate
  if (isTooLate(checkout, departsAt, now)) return stay
  // No capture attempt will run for a request that has stopped, so it is here that its departure is noticed.
  if (hasMissedDeparture && (request.state === "STALLED" || awaitsReview))
    return { _tag: "Freeze", reason: "departed", moneyBack: null }
  if (awaitsReview && verdict._tag === "Capturable") return { _tag: "ResumeAfterReview" }
  return status === "PENDING" || status === "AUTHORIZED"
    ? { _tag: "Authorize", captureBefore: intent.captureBefore }
    : stay
}

/**
 * The payment's money back as this report leaves it. It is null if there has never been any, unless `isNeeded` is set.
 */
const follow = (checkout: CardCheckout, intent: Intent, moment: Moment, isNeeded: boolean = false): Followed | null => {
  const { books, receivedMinor, refundedMinor } = intent
  const before = checkout.moneyBack ?? noMoneyBack
  if (books === null) return isNeeded ? { ...before, receivedMinor, reported: {} } : null
  const hasAnything =
    books.refunds.length +
      books.disputes.length +
      (books.transfer?.reversedMinor ?? 0) +
      (checkout.saga.value.refundedMinor ?? 0) >
    0
  if (checkout.moneyBack === null && !hasAnything && !isNeeded) return null

  const { transfer } = books
  const reported = {
    refundedMinor,
    lostMinor: lostIn(books.disputes),
    ...(transfer && {
      transfer: Struct.pick(transfer, ["amountMinor", "reversedMinor", "feeRefundedMinor", "currency"]),
    }),
  }
  return {
    ...followBooks(before, intent, books, refundOwnerOf(checkout), moment),
    reported: hasAnything ? reported : {},
  }
}

const whilePending = (
  checkout: CardCheckout,
  verdict: Verdict,
  report: Report,
  moment: Moment,
): Decision<"hold_mismatch"> => {
  const { intent } = report
  const ifSeatsAreHeld = (next: Transition): Decision<"hold_mismatch"> =>
    hasLostItsSeats(checkout) ? Result.fail(holdMismatch(checkout)) : Result.succeed(next)
  switch (verdict._tag) {
    case "Capturable":
    case "UnderReview":
    case "WronglyAuthorized":
      return ifSeatsAreHeld(whenAuthorized(checkout, verdict, report, moment.now))
    case "Paid":
      return ifSeatsAreHeld({ _tag: "Confirm", intent, proof: verdict, moneyBack: follow(checkout, intent, moment) })
    case "Irregular":
      // What Stripe received is recorded, since a refund of this payment cannot go by its price.
      return ifSeatsAreHeld({
        _tag: "Freeze",
        reason: verdict.reason,
        moneyBack: follow(checkout, intent, moment, true),
      })
    case "Refunded":
      return Result.succeed({ _tag: "Refund", captured: verdict.captured, moneyBack: follow(checkout, intent, moment) })
    case "Canceled":
      return Result.succeed(unpaid(checkout))
    case "Waiting":
    case "Unknown":
      return Result.succeed(stay)
  }
}

const unpaid = ({ payment }: CardCheckout): Transition => ({
  _tag: "Cancel",
  cause: payment.cancelCause ?? "abandoned",
})

const afterPayment = (
  checkout: CardCheckout,
  verdict: Verdict,
  intent: Intent,
  moment: Moment,
  ifKept: "FollowBooks" | "UndoRefund",
): Transition => {
  if (intent.status !== "succeeded") return stay
  const moneyBack = follow(checkout, intent, moment)
  return verdict._tag === "Refunded"
    ? { _tag: "Refund", captured: verdict.captured, moneyBack }
    : { _tag: ifKept, moneyBack }
}

const afterCancellation = (checkout: CardCheckout, verdict: Verdict, intent: Intent, moment: Moment): Transition => {
  if (verdict._tag === "Canceled") return unpaid(checkout)
  if (intent.status !== "succeeded") return stay
  // A saga that was canceled before its capture does not say that anything was paid, so what Stripe received is
  // recorded.
  const moneyBack = follow(checkout, intent, moment, checkout.payment.status !== "CAPTURED")
  switch (checkout.payment.cancelCause) {
    case "customer":
    case "organization":
    case "platform":
    case "refund_failed":
      return { _tag: "FollowBooks", moneyBack }
    case "departure_canceled":
      // This finds what the cancellation itself could not: a capture that was under way, or a charge that was disputed.
      return { _tag: "FollowBooks", moneyBack: moneyBack && refundTheRest(checkout, moneyBack, moment.now) }
    case "abandoned":
    case "released":
    case null: {
      // A dispute has a signal of its own. If it is won, the customer is charged again, and that is signalled then.
      const isRefunded = verdict._tag === "Refunded"
      return { _tag: "NoteChargeAfterRelease", isRefunded, isStillCharged: !isRefunded && !intent.disputed, moneyBack }
    }
  }
}

export const onStripeReport = (
  checkout: CheckoutState,
  report: Report,
  moment: Moment,
): Decision<"record_undecodable" | "hold_mismatch"> => {
  if (checkout._tag === "Damaged") return Result.fail(checkout.problem)
  if (checkout._tag === "WithoutCard") return Result.succeed(stay)
  const { intent } = report
  const verdict = examine(intent, checkout.saga)
  switch (checkout.bookingStatus) {
    case "PENDING":
      return whilePending(checkout, verdict, report, moment)
    case "CONFIRMED":
      return Result.succeed(afterPayment(checkout, verdict, intent, moment, "FollowBooks"))
    case "REFUNDED":
      return Result.succeed(afterPayment(checkout, verdict, intent, moment, "UndoRefund"))
    case "CANCELED":
      return Result.succeed(afterCancellation(checkout, verdict, intent, moment))
  }
}

/** A customer is given only an intent that the saga has recorded. With none recorded, nobody can have paid. */
export const onNoIntent = (checkout: CheckoutState, { givesUp }: Fact<"NoIntent">): Decision<"record_undecodable"> => {
  if (checkout._tag === "Damaged") return Result.fail(checkout.problem)
  if (checkout._tag === "WithoutCard") return Result.succeed(stay)
  const { intentId, status } = checkout.payment
  return Result.succeed(givesUp && intentId === null && status !== "CAPTURED" ? unpaid(checkout) : stay)
}
