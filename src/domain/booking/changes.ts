/** What each transition does to each of a checkout's documents. */
import type { BookingEvent } from "../events.ts"
import {
  acknowledge,
  attention,
  close,
  forget,
  type Incident,
  isKnown,
  raise,
  raiseOnce,
} from "../operator/incident.ts"
import { type CaptureRequest, freshRequest, isStuck, type Saga } from "../payment/documents.ts"
import { type Intent, keptMinor } from "../payment/intent.ts"
import type { NextSagaStatus } from "../payment/lease.ts"
import type { Proven } from "../store/proven.ts"
import type { Patch } from "../store/write.ts"
import type { CheckoutState } from "./checkout-state.ts"
import type { Booking, Fee, Hold } from "./documents.ts"
import type { Moment } from "./fact.ts"
import type { SeatsTarget } from "./seats.ts"
import type { Transition } from "./transition.ts"

/** A document that is not named here is left as it is. */
export interface Changes {
  readonly sagaStatus?: NextSagaStatus
  readonly saga?: Patch<Saga>
  /** Creates the capture request, which fires the capture trigger. */
  readonly requestsCapture?: boolean
  readonly request?: Patch<CaptureRequest>
  readonly hold?: Patch<Hold>
  readonly booking?: Patch<Booking>
  /** Tells the host of the booking's new status. */
  readonly event?: BookingEvent["type"]
  readonly fee?: Pick<Fee, "amountMinor" | "currency">
  readonly incident?: Incident
  readonly seats?: SeatsTarget
}

type Of<Tag extends Transition["_tag"]> = Extract<Transition, { _tag: Tag }>

const authorize = (
  { payment, reservation }: CheckoutState,
  { captureBefore }: Of<"Authorize">,
  { now, policy }: Moment,
): Changes => ({
  ...(payment.status === "PENDING"
    ? { sagaStatus: "AUTHORIZED", saga: { captureBefore, nextCheckAt: now + policy.recheckMs } }
    : {}),
  ...(reservation?.holdStatus === "HELD" ? { hold: { status: "AUTHORIZED" } } : {}),
  ...(payment.request.state === "SKIPPED" ? { request: { state: "REQUESTED" } } : {}),
  requestsCapture: !payment.request.exists,
})

const freeze = ({ payment }: CheckoutState, lastErrorCode: string): Changes => {
  const { state } = payment.request
  const isLive = state === "REQUESTED" || state === "STALLED" || payment.request.lastErrorCode === "under_review"
  return { sagaStatus: "FROZEN", ...(isLive ? { request: { state: "FROZEN", outcome: "FROZEN", lastErrorCode } } : {}) }
}

const markCaptured = ({ payment }: CheckoutState, captured: Proven<"CAPTURED">): Changes => {
  // While a worker holds the lease, the capture that Stripe reports is that worker's own, so it is not called adopted.
  const outcome = payment.status === "RUNNING" ? "CAPTURED" : "ADOPTED_ALREADY_CAPTURED"
  return {
    sagaStatus: captured,
    ...(payment.request.state === "CAPTURED" ? {} : { request: { state: captured, outcome, lastErrorCode: null } }),
  }
}

const refundedSoFar = (checkout: CheckoutState, { refundedMinor }: Intent): Patch<Saga> =>
  checkout._tag !== "Damaged" && refundedMinor > (checkout.saga.value.refundedMinor ?? 0) ? { refundedMinor } : {}

const confirm = (
  checkout: CheckoutState,
  { intent, proof, departsAt }: Of<"Confirm">,
  { now, policy }: Moment,
): Changes => {
  const finalCheckAt = (departsAt ?? now) - policy.finalCheckMs
  const isNewDispute = intent.disputed && !isKnown(checkout.incident, "disputed")
  return {
    ...markCaptured(checkout, proof.captured),
    saga: { ...refundedSoFar(checkout, intent), nextCheckAt: finalCheckAt > now ? finalCheckAt : null },
    booking: { status: proof.confirmed, amountMinor: keptMinor(intent), currency: intent.currency },
    event: "booking.confirmed",
    hold: { status: "BOOKED" },
    seats: { to: "booked" },
    fee: { amountMinor: intent.feeMinor, currency: intent.currency },
    incident: isNewDispute ? raiseOnce(checkout.incident, "disputed") : close(checkout.incident),
  }
}

const cancel = ({ payment, incident }: CheckoutState): Changes => {
  const isFinished = payment.request.state === "CAPTURED" || payment.request.state === "SKIPPED"
  return {
    sagaStatus: "CANCELED",
    saga: { nextCheckAt: null },
    ...(isFinished ? {} : { request: { state: "SKIPPED", outcome: "SKIPPED_NOT_AUTHORIZED" } }),
    booking: { status: "CANCELED" },
    event: "booking.canceled",
    hold: { status: "RELEASED" },
    seats: { to: "free" },
    incident: close(incident),
  }
}

const refund = (checkout: CheckoutState, { intent, captured }: Of<"Refund">): Changes => ({
  ...markCaptured(checkout, captured),
  saga: { refundedMinor: intent.refundedMinor, nextCheckAt: null },
  booking: { status: "REFUNDED" },
  event: "booking.refunded",
  hold: { status: "RELEASED" },
  seats: { to: "free" },
  incident: close(checkout.incident),
})

const noteChargeAfterRelease = ({ incident }: CheckoutState, { isRefunded }: Of<"NoteChargeAfterRelease">): Changes => {
  const told = raiseOnce(incident, "captured_after_release")
  return isRefunded ? { saga: { nextCheckAt: null }, incident: close(told) } : { incident: told }
}

/**
 * The incident is closed before the retry has done its work, so a poll is scheduled with it. If the command then fails,
 * reconciliation either finishes the work or signals again. A request that is still open keeps its attempts.
 */
const reopen = (
  checkout: CheckoutState,
  { chargesLate, isUnsettled }: Of<"Reopen">,
  { now, policy }: Moment,
): Changes => {
  const { sagaId, payment, incident } = checkout
  // The id and the date are written too, which repairs a request that froze because they did not decode.
  const reopened = isStuck(payment.request.state)
    ? { ...freshRequest, sagaId, createdAt: payment.request.createdAt ?? now }
    : {}
  return {
    ...(payment.status === "FROZEN" ? { sagaStatus: "AUTHORIZED" } : {}),
    saga: isUnsettled ? { nextCheckAt: now + policy.recheckMs } : {},
    request: { ...reopened, ...(chargesLate ? { lateCaptureApprovedAt: now } : {}) },
    incident: forget(incident),
  }
}

/**
 * Nobody has asked Stripe, so reconciliation goes on polling the intent, and signals any money that turns out to have
 * moved. That is left out if the operator was told of a dispute, since the lost money is then their reason for releasing.
 */
const release = (checkout: CheckoutState, { now, policy }: Moment): Changes => {
  const { payment, reservation } = checkout
  const closed = close(checkout.incident)
  const released: Changes = { ...cancel(checkout), seats: { to: "free", evenIfUncounted: true } }
  if (isKnown(closed, "disputed")) return { ...released, incident: acknowledge(closed, "captured_after_release") }
  const isCharged = payment.status === "CAPTURED" && reservation !== null
  return {
    ...released,
    saga: { nextCheckAt: payment.intentId === null ? null : now + policy.recheckMs },
    incident: isCharged ? raiseOnce(checkout.incident, "captured_after_release") : closed,
  }
}

export const changesOf = (checkout: CheckoutState, transition: Transition, moment: Moment): Changes => {
  const { incident } = checkout
  switch (transition._tag) {
    case "Stay":
      return {}
    case "Authorize":
      return authorize(checkout, transition, moment)
    case "ResumeAfterReview":
      // The incident stays open until the booking is confirmed.
      return {
        sagaStatus: "AUTHORIZED",
        saga: { nextCheckAt: moment.now + moment.policy.recheckMs },
        request: freshRequest,
      }
    case "Freeze":
      return { ...freeze(checkout, transition.reason), incident: raiseOnce(incident, transition.reason) }
    case "Confirm":
      return confirm(checkout, transition, moment)
    case "Cancel":
      return cancel(checkout)
    case "Refund":
      return refund(checkout, transition)
    case "NoteMoneyBack":
      return {
        saga: refundedSoFar(checkout, transition.intent),
        incident: transition.intent.disputed ? raiseOnce(incident, "disputed") : incident,
      }
    case "NoteChargeAfterRelease":
      return noteChargeAfterRelease(checkout, transition)
    case "SignalDamage":
      return {
        ...(transition.stopsCapture ? freeze(checkout, transition.damage) : {}),
        incident: raiseOnce(incident, "settlement_blocked", transition.damage),
      }
    case "Reschedule":
      return { saga: { nextCheckAt: transition.nextCheckAt } }
    case "SignalOverdue":
      return {
        saga: { nextCheckAt: transition.nextCheckAt },
        incident: raise(incident, attention("booking_overdue", transition.errorCode)),
      }
    case "Reopen":
      return reopen(checkout, transition, moment)
    case "AcceptAmount":
      return {
        saga: { acceptedMinor: transition.keptMinor },
        incident: { ...acknowledge(incident, transition.reason), open: true },
      }
    case "CloseIncident":
      return { incident: close(incident) }
    case "Release":
      return release(checkout, moment)
  }
}
