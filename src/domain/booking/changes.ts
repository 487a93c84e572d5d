/** What each transition does to each of a checkout's documents. */
import { isDeepStrictEqual } from "node:util"
import { type CancelCause, type CaptureRequest, freshRequest, isStuck, type Saga } from "../payment/documents.ts"
import { acknowledge, attention, close, forget, type Incident, isKnown, raise, raiseOnce } from "../payment/incident.ts"
import { keptMinor } from "../payment/intent.ts"
import type { NextSagaStatus } from "../payment/lease.ts"
import type { MoneyBack } from "../payment/money-back.ts"
import { acceptTroubles, assignLostDisputes } from "../payment/troubles.ts"
import type { Moment } from "../policy.ts"
import { unlessTheHosts } from "../store/added-field.ts"
import { readable } from "../store/collection.ts"
import type { Proven } from "../store/proven.ts"
import type { Patch } from "../store/write.ts"
import { earliest, type Instant, instantOf } from "../time.ts"
import { type CheckoutState, hasEnded, isUndecided } from "./checkout-state.ts"
import { type Booking, type Fee, type Hold, isSameSeats } from "./documents.ts"
import type { HostRequest } from "./fact.ts"
import { withBooks, withMoneyBack } from "./money-back-changes.ts"
import { ticketsOf } from "./price.ts"
import type { SeatsTarget } from "./seats.ts"
import type { Followed, Transition } from "./transition.ts"

/** A document that is not named here is left as it is. */
export interface Changes {
  readonly sagaStatus?: NextSagaStatus
  readonly saga?: Omit<Patch<Saga>, "nextCheckAt" | "moneyBack">
  readonly nextCheckAt?: Instant | null
  /** Creates the capture request, which fires the capture trigger. */
  readonly requestsCapture?: boolean
  readonly request?: Patch<CaptureRequest>
  readonly hold?: Patch<Hold>
  /**
   * The booking's new status. The host's event and these fields are written only if it did not have that status yet.
   */
  readonly ending?: { readonly fields: Patch<Booking> } & (
    | { readonly event: "booking.confirmed" | "booking.refunded" }
    | { readonly event: "booking.canceled"; readonly cause: CancelCause }
  )
  readonly booking?: Omit<Patch<Booking>, "status">
  readonly fee?: Pick<Fee, "amountMinor" | "currency">
  readonly moneyBack?: MoneyBack
  readonly incident?: Incident
  readonly seats?: SeatsTarget
  /** The host's request that these changes carry out. It is recorded, so that a repeat of it has no effect. */
  readonly operation?: HostRequest
}

type Of<Tag extends Transition["_tag"]> = Extract<Transition, { _tag: Tag }>

const authorize = (
  { payment, reservation }: CheckoutState,
  { captureBefore }: Of<"Authorize">,
  { now, policy }: Moment,
): Changes => ({
  ...(payment.status === "PENDING"
    ? { sagaStatus: "AUTHORIZED", saga: { captureBefore }, nextCheckAt: now + policy.recheckMs }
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

const confirm = (checkout: CheckoutState, { intent, proof }: Of<"Confirm">): Changes => ({
  ...markCaptured(checkout, proof.captured),
  nextCheckAt: null,
  ending: {
    event: "booking.confirmed",
    fields: { status: proof.confirmed, amountMinor: keptMinor(intent), currency: intent.currency },
  },
  hold: { status: "BOOKED" },
  seats: { to: "booked" },
  fee: { amountMinor: intent.feeMinor, currency: intent.currency },
  incident: close(checkout.incident),
})

const cancel = ({ payment, incident, bookingStatus }: CheckoutState, cause: CancelCause): Changes => {
  const isFinished = payment.request.state === "CAPTURED" || payment.request.state === "SKIPPED"
  return {
    sagaStatus: "CANCELED",
    // A booking that has ended already keeps the cause that it has.
    saga: hasEnded(bookingStatus) ? {} : { cancelCause: cause },
    ...(isFinished ? {} : { request: { state: "SKIPPED", outcome: "SKIPPED_NOT_AUTHORIZED" } }),
    ending: { event: "booking.canceled", cause, fields: { status: "CANCELED" } },
    hold: { status: "RELEASED" },
    seats: { to: "free" },
    incident: close(incident),
  }
}

const refund = (checkout: CheckoutState, { captured }: Of<"Refund">): Changes => ({
  ...markCaptured(checkout, captured),
  nextCheckAt: null,
  ending: { event: "booking.refunded", fields: { status: "REFUNDED" } },
  hold: { status: "RELEASED" },
  seats: { to: "free" },
  incident: close(checkout.incident),
})

const noteChargeAfterRelease = (
  { incident }: CheckoutState,
  { isRefunded, isStillCharged }: Of<"NoteChargeAfterRelease">,
): Changes => {
  const told = isRefunded || isStillCharged ? raiseOnce(incident, "captured_after_release") : incident
  return { nextCheckAt: null, incident: isRefunded ? close(told) : told }
}

const changeSeats = (
  { reservation, stored }: CheckoutState,
  { seats, ticketLines, timeZone }: Of<"ChangeSeats">,
): Changes => {
  // A request for the seats that the booking has already is still put to the day, which refuses it if it is canceled.
  const target = { to: "booked", seats } as const
  if (
    reservation?.seats &&
    isSameSeats(reservation.seats, seats) &&
    isDeepStrictEqual(reservation.ticketLines, ticketLines)
  )
    return { seats: target }
  const departsAt = timeZone === null ? null : instantOf(seats.date, seats.startTime, timeZone)
  // Each ticket that is kept also keeps any fields that the host has added to it.
  const asStored = (id: string) => readable(stored.booking).tickets?.find((ticket) => ticket.id === id)
  const described = ticketLines && {
    tickets: ticketsOf(ticketLines).map((ticket) => ({ ...asStored(ticket.id), ...ticket })),
    ...(departsAt === null ? {} : { startsAt: departsAt, timeZone }),
  }
  return {
    saga: departsAt === null ? {} : { seatsDepartAt: departsAt },
    hold: { ...seats, ...(ticketLines && { ticketLines }) },
    booking: { ...seats, ...unlessTheHosts(stored.booking, described ?? {}) },
    seats: target,
  }
}

/**
 * The incident is closed before the retry has done its work, so a poll is scheduled with it. If the command then fails,
 * reconciliation either finishes the work or signals again. A request that is still open keeps its attempts.
 */
const reopen = (
  checkout: CheckoutState,
  { chargesLate, needsPoll }: Of<"Reopen">,
  { now, policy }: Moment,
): Changes => {
  const { sagaId, payment, incident } = checkout
  // The id and the date are written too, which repairs a request that froze because they did not decode.
  const reopened = isStuck(payment.request.state)
    ? { ...freshRequest, sagaId, createdAt: payment.request.createdAt ?? now }
    : {}
  return {
    ...(payment.status === "FROZEN" ? { sagaStatus: "AUTHORIZED" } : {}),
    ...(needsPoll ? { nextCheckAt: now + policy.recheckMs } : {}),
    request: { ...reopened, ...(chargesLate ? { lateCaptureApprovedAt: now } : {}) },
    incident: forget(incident),
  }
}

/**
 * Nobody has asked Stripe, so reconciliation polls the intent, and signals any money that turns out to have moved. An
 * operator who releases a disputed booking knows about the dispute, so that is taken as accepted.
 */
const release = (checkout: CheckoutState, { now, policy }: Moment): Changes => {
  const { payment, reservation, incident } = checkout
  const moneyBack = checkout.moneyBack
  const isDisputed =
    moneyBack === null ? isKnown(incident, "disputed") : moneyBack.disputes.some(({ state }) => state !== "WON")
  const isCharged = payment.status === "CAPTURED" && reservation !== null && !isDisputed
  const released: Changes = {
    ...cancel(checkout, "released"),
    seats: { to: "free", evenIfUncounted: true },
    nextCheckAt: payment.intentId === null ? null : now + policy.recheckMs,
    incident: acceptTroubles(isCharged ? raiseOnce(incident, "captured_after_release") : close(incident), ["disputed"]),
  }
  return withMoneyBack(released, checkout, moneyBack && assignLostDisputes(moneyBack, "platform"), now)
}

/** Damage that comes after an earlier incident has closed is signalled again. */
const signalDamage = (checkout: CheckoutState, { damage, stopsCapture }: Of<"SignalDamage">): Changes => {
  const { incident } = checkout
  const isTold = incident.paymentOpen && isKnown(incident, "settlement_blocked")
  return {
    ...(stopsCapture ? freeze(checkout, damage) : {}),
    incident: isTold ? incident : raise(incident, attention("settlement_blocked", damage)),
  }
}

const withRequest = (changes: Changes, request: HostRequest | null): Changes =>
  request === null ? changes : { ...changes, operation: request }

export const changesOf = (checkout: CheckoutState, transition: Transition, moment: Moment): Changes => {
  const { incident, payment } = checkout
  const { now, policy } = moment
  const andMoneyBack = (moneyBack: MoneyBack | null, changes: Changes): Changes =>
    withMoneyBack(changes, checkout, moneyBack, now)
  const andBooks = (followed: Followed | null, changes: Changes): Changes => withBooks(changes, checkout, followed, now)
  switch (transition._tag) {
    case "Stay":
      return {}
    case "Authorize":
      return authorize(checkout, transition, moment)
    case "ResumeAfterReview":
      // The incident stays open until the booking is confirmed.
      return { sagaStatus: "AUTHORIZED", nextCheckAt: now + policy.recheckMs, request: freshRequest }
    case "Freeze": {
      // Each dispute is signalled as a trouble of its own.
      const told = transition.reason === "disputed" ? incident : raiseOnce(incident, transition.reason)
      return andBooks(transition.moneyBack, { ...freeze(checkout, transition.reason), incident: told })
    }
    case "Confirm":
      return andBooks(transition.moneyBack, confirm(checkout, transition))
    case "Cancel":
      return { ...cancel(checkout, transition.cause), nextCheckAt: null }
    case "Refund":
      return andBooks(transition.moneyBack, refund(checkout, transition))
    case "UndoRefund":
      return andBooks(transition.moneyBack, {
        ...cancel(checkout, "refund_failed"),
        saga: { cancelCause: "refund_failed" },
        nextCheckAt: null,
      })
    case "FollowBooks":
      return andBooks(transition.moneyBack, { nextCheckAt: null })
    case "NoteChargeAfterRelease":
      return andBooks(transition.moneyBack, noteChargeAfterRelease(checkout, transition))
    case "UpdateMoneyBack":
      return andMoneyBack(
        transition.moneyBack,
        withRequest({ nextCheckAt: earliest(payment.nextCheckAt, transition.readsBackAt) }, transition.request),
      )
    case "NoteCancelCause":
      return { saga: { cancelCause: transition.cause } }
    case "CancelBooking": {
      // If the booking was not confirmed yet, its intent must still be canceled, or its capture must be found.
      const poll = isUndecided(checkout.bookingStatus) ? { nextCheckAt: now } : {}
      return andMoneyBack(
        transition.moneyBack,
        withRequest({ ...cancel(checkout, transition.cause), ...poll }, transition.request),
      )
    }
    case "ChangeSeats":
      return andMoneyBack(transition.moneyBack, withRequest(changeSeats(checkout, transition), transition.request))
    case "SignalDamage":
      return signalDamage(checkout, transition)
    case "Reschedule":
      // A debt can become overdue while Stripe cannot be read, so the troubles are worked out here too.
      return {
        ...andMoneyBack(checkout.moneyBack, {}),
        nextCheckAt: transition.nextCheckAt,
      }
    case "ReadBooksNow":
      return { moneyBack: transition.moneyBack, nextCheckAt: moment.now }
    case "SignalOverdue":
      return {
        nextCheckAt: transition.nextCheckAt,
        incident: raise(incident, attention("booking_overdue", transition.errorCode)),
      }
    case "Reopen":
      return andMoneyBack(transition.moneyBack, reopen(checkout, transition, moment))
    case "AcceptAmount":
      return {
        saga: { acceptedMinor: transition.keptMinor },
        incident: { ...acceptTroubles(acknowledge(incident, transition.reason), ["disputed"]), paymentOpen: true },
      }
    case "AcceptLosses":
      return andMoneyBack(transition.moneyBack, {
        incident: acceptTroubles(close(incident), ["disputed", "refund_refused", "refund_failed"]),
      })
    case "Release":
      return release(checkout, moment)
  }
}
