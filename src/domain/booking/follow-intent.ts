/** How a booking follows its intent: it is confirmed, canceled, refunded or frozen. */
import * as Result from "effect/Result"
import type { Moment } from "../base/policy.ts"
import { hasDeparted, type Instant } from "../base/time.ts"
import { lostMinorOf } from "../money/dispute.ts"
import { type MoneyBack } from "../money/money-back.ts"
import { isUnexplained, standingsOf } from "../money/promises.ts"
import { isSent } from "../money/refund.ts"
import { freshRequest } from "../payment/documents.ts"
import { close, raiseOnce } from "../payment/incident.ts"
import { type Intent, keptMinor, type Report } from "../payment/intent.ts"
import { examine, isAuthorized, type Verdict } from "../payment/proof.ts"
import { readable } from "../store/collection.ts"
import type { Proven } from "../store/proven.ts"
import { cancel, type Changes, type Decided, freeze } from "./changes.ts"
import { type CardCheckout } from "./checkout-state.ts"
import { hasLostItsSeats, holdMismatch } from "./seats.ts"

/** An authorisation that is first seen after the departure came too late. One seen in time is left to an operator. */
const isTooLate = ({ saga }: CardCheckout, departsAt: Instant | null, now: Instant): boolean =>
  saga.value.status === "PENDING" && hasDeparted(departsAt, now)

/** Whether an authorisation only blocks the customer's funds, because it will never be captured. */
export const isUnwanted = (checkout: CardCheckout, { intent, departsAt = null }: Report, now: Instant): boolean => {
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

/** The card is authorised, so its capture is requested. */
const whenAuthorized = (
  checkout: CardCheckout,
  verdict: Verdict,
  { intent, departsAt = null }: Report,
  { now, policy }: Moment,
): Changes => {
  if (isTooLate(checkout, departsAt, now)) return {}
  const { stored, saga, incident } = checkout
  const { state, lastErrorCode, lateCaptureApprovedAt = null } = readable(stored.request)
  const awaitsReview = state === "FROZEN" && lastErrorCode === "under_review"
  const authorized = { name: "AUTHORIZED", sagaStatus: "AUTHORIZED", pollAt: now + policy.recheckMs } as const

  // No capture attempt will run for a request that has stopped, so it is here that its departure is noticed.
  if (hasDeparted(departsAt, now) && lateCaptureApprovedAt === null && (state === "STALLED" || awaitsReview))
    return { ...freeze(checkout, "departed"), incident: raiseOnce(incident, "departed") }
  // Radar has closed the review that froze the capture. The incident stays open until the booking is confirmed.
  if (awaitsReview && verdict._tag === "Capturable") return { ...authorized, request: freshRequest }
  if (saga.value.status !== "PENDING" && saga.value.status !== "AUTHORIZED") return {}
  return {
    name: "AUTHORIZED",
    ...(saga.value.status === "PENDING" ? { ...authorized, saga: { captureBefore: intent.captureBefore } } : {}),
    ...(readable(stored.hold).status === "HELD" ? { hold: { status: "AUTHORIZED" } } : {}),
    ...(state === "SKIPPED" ? { request: { state: "REQUESTED" } } : {}),
    requestsCapture: stored.request._tag === "Missing",
  }
}

const markCaptured = ({ saga, stored, incident }: CardCheckout, captured: Proven<"CAPTURED">): Changes => {
  // While a worker holds the lease, the capture that Stripe reports is that worker's own, so it is not called adopted.
  const outcome = saga.value.status === "RUNNING" ? "CAPTURED" : "ADOPTED_ALREADY_CAPTURED"
  const isRecorded = readable(stored.request).state === "CAPTURED"
  return {
    sagaStatus: captured,
    ...(isRecorded ? {} : { request: { state: captured, outcome, lastErrorCode: null } }),
    pollAt: null,
    incident: close(incident),
  }
}

/** The money is taken, so the seats are booked. */
const confirm = (checkout: CardCheckout, intent: Intent, proof: Extract<Verdict, { _tag: "Paid" }>): Changes => ({
  ...markCaptured(checkout, proof.captured),
  name: "CONFIRMED",
  ending: {
    event: "booking.confirmed",
    fields: {
      status: proof.confirmed,
      amountMinor: keptMinor(intent),
      currency: intent.currency,
      paidMinor: intent.receivedMinor,
    },
  },
  hold: { status: "BOOKED" },
  fee: { amountMinor: intent.feeMinor, currency: intent.currency },
})

/** All of the money has gone back, so the seats go back too. */
const refunded = (checkout: CardCheckout, captured: Proven<"CAPTURED">): Changes => ({
  ...markCaptured(checkout, captured),
  name: "REFUNDED",
  ending: { event: "booking.refunded", fields: { status: "REFUNDED" } },
  hold: { status: "RELEASED" },
})

/** Nobody can pay any more, so the seats go back. */
const unpaid = (checkout: CardCheckout): Changes => ({
  ...cancel(checkout, checkout.saga.value.cancelCause ?? "abandoned"),
  pollAt: null,
})

const whilePending = (
  checkout: CardCheckout,
  verdict: Verdict,
  report: Report,
  moment: Moment,
): Decided<"hold_mismatch"> => {
  const ifSeatsAreHeld = (changes: Changes): Decided<"hold_mismatch"> =>
    hasLostItsSeats(checkout) ? Result.fail(holdMismatch(checkout)) : Result.succeed(changes)
  switch (verdict._tag) {
    case "Capturable":
    case "UnderReview":
    case "WronglyAuthorized":
      return ifSeatsAreHeld(whenAuthorized(checkout, verdict, report, moment))
    case "Paid":
      return ifSeatsAreHeld(confirm(checkout, report.intent, verdict))
    case "Irregular": {
      // Each dispute is signalled as a problem of its own.
      const { reason } = verdict
      const incident = reason === "disputed" ? checkout.incident : raiseOnce(checkout.incident, reason)
      return ifSeatsAreHeld({ ...freeze(checkout, reason), incident })
    }
    case "Refunded":
      return Result.succeed(refunded(checkout, verdict.captured))
    case "Canceled":
      return Result.succeed(unpaid(checkout))
    case "Waiting":
    case "Unknown":
      return Result.succeed({})
  }
}

/**
 * A change never ends a booking, even when its refund is the one that completes the whole. That goes by the order of the
 * promises, since an outage can change the order in which their refunds reach Stripe. A refund that is unexplained may
 * yet turn out to be a change's.
 */
const isCompletedByChange = (moneyBack: MoneyBack): boolean => {
  const standings = standingsOf(moneyBack)
  const last = isUnexplained(moneyBack) ? standings : standings.filter(({ refunds }) => refunds.some(isSent)).slice(-1)
  return last.some(({ promise }) => promise.isForChange === true)
}

/** A booking that was canceled on purpose may keep money. One that was only let go should never have been charged. */
const afterCancellation = ({ saga, incident }: CardCheckout, verdict: Verdict, intent: Intent): Changes => {
  const cause = saga.value.cancelCause ?? "abandoned"
  if (cause !== "abandoned" && cause !== "released") return {}
  const told = raiseOnce(incident, "captured_after_release")
  if (verdict._tag === "Refunded") return { incident: close(told) }
  // An open dispute has a signal of its own. What the customer is still charged is known only when it has ended.
  const disputes = intent.books?.disputes ?? []
  return disputes.some(({ state }) => state === "OPEN") || lostMinorOf({ disputes }) >= keptMinor(intent)
    ? {}
    : { incident: told }
}

export const followIntent = (
  checkout: CardCheckout,
  report: Report,
  moneyBack: MoneyBack,
  moment: Moment,
): Decided<"hold_mismatch"> => {
  const { intent } = report
  const verdict = examine(intent, checkout.saga)
  const ifCharged = (changes: Changes): Decided =>
    Result.succeed(intent.status === "succeeded" ? { pollAt: null, ...changes } : {})
  switch (checkout.bookingStatus) {
    case "PENDING":
      return whilePending(checkout, verdict, report, moment)
    case "CONFIRMED": {
      const hasEnded = verdict._tag === "Refunded" && !isCompletedByChange(moneyBack)
      return ifCharged(hasEnded ? refunded(checkout, verdict.captured) : {})
    }
    case "REFUNDED":
      if (verdict._tag === "Refunded") return ifCharged(refunded(checkout, verdict.captured))
      // A refund has failed after the seats went back. They may have been sold again, so the booking ends as canceled.
      return ifCharged({ ...cancel(checkout, "refund_failed"), saga: { cancelCause: "refund_failed" } })
    case "CANCELED":
      return verdict._tag === "Canceled"
        ? Result.succeed(unpaid(checkout))
        : ifCharged(afterCancellation(checkout, verdict, intent))
  }
}

/** There is not going to be an intent. A customer is given only one that the saga has recorded, so nobody has paid. */
export const onNoIntent = (checkout: CardCheckout): Changes => {
  const { paymentIntentId, status } = checkout.saga.value
  return paymentIntentId === null && status !== "CAPTURED" ? unpaid(checkout) : {}
}
