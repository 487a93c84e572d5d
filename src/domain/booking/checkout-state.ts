/**
 * Six documents describe a checkout, and one more for each refund. Any of them may be missing or may have been damaged
 * by hand. This module reads them into one value. The decisions about a checkout then never have to look into a
 * half-decoded document.
 */
import * as Arr from "effect/Array"
import type * as Data from "effect/Data"
import type { Refused } from "../errors.ts"
import type { SeatCount } from "../inventory/ledger.ts"
import { type CancelCause, type CaptureRequest, isStuck, type Saga } from "../payment/documents.ts"
import { type Incident, isOpen, parseIncident, type PaymentIncident } from "../payment/incident.ts"
import type { MoneyBack } from "../payment/money-back.ts"
import type { RefundOwner, RefundRow } from "../payment/refund.ts"
import { type Found, isSameVersion, readable, type Snapshot, undecodable } from "../store/collection.ts"
import type { Instant } from "../time.ts"
import { type Booking, type BookingStatus, type Fee, type Hold, isSameSeats, type Seats } from "./documents.ts"
import type { TicketLine } from "./price.ts"

/** The documents that share a checkout's id, as one read found them. */
export interface CheckoutDocuments {
  readonly saga: Snapshot<Saga>
  readonly request: Snapshot<CaptureRequest>
  readonly hold: Snapshot<Hold>
  readonly booking: Snapshot<Booking>
  readonly fee: Snapshot<Fee>
  readonly incident: Snapshot<PaymentIncident>
  /** The refunds that the saga lists. */
  readonly refunds: ReadonlyArray<Snapshot<RefundRow>>
}

/** How far the card payment has come. A value that is missing, or does not decode, is null. */
export interface PaymentState {
  readonly status: Saga["status"] | null
  readonly intentId: string | null
  readonly nextCheckAt: Instant | null
  readonly cancelCause: CancelCause | null
  readonly request: {
    readonly exists: boolean
    readonly state: CaptureRequest["state"] | null
    readonly lastErrorCode: string | null
    readonly createdAt: Instant | null
    /** An operator has said to charge the card even though its departure has left. */
    readonly isApprovedLate: boolean
  }
}

/** The booking and its hold, taken together. Where one of them is damaged, the other supplies what it can. */
export interface Reservation {
  readonly seats: Seats | null
  /** How the day's counters count those seats now. */
  readonly countedAs: SeatCount
  readonly holdStatus: Hold["status"] | null
  readonly expiresAt: Instant | null
  readonly listingId: string | null
  readonly organizationId: string | null
  /** The tickets as they were sold. It is null in format 1, where every seat is one standard ticket. */
  readonly ticketLines: ReadonlyArray<TicketLine> | null
  readonly listingSlug: string | null
  readonly hasNoCard: boolean
  /** Someone has edited the hold or the booking, so that they no longer name the same seats. */
  readonly isAtOdds: boolean
}

interface Common {
  readonly sagaId: string
  /** A payment with no booking, or with one that does not decode, has the status that its other documents imply. */
  readonly bookingStatus: BookingStatus
  readonly payment: PaymentState
  readonly incident: Incident
  /** Null until any money has gone back or has been asked for, and where there is no card payment that can be read. */
  readonly moneyBack: MoneyBack | null
  /** The documents as they were read. A commit is conditional on their versions. */
  readonly stored: CheckoutDocuments
}

interface CardPayment extends Common {
  readonly saga: Found<Saga>
}

export type CheckoutState = Data.TaggedEnum<{
  /** The usual case: seats, and the card payment for them. */
  Booking: CardPayment & { readonly reservation: Reservation }
  /** A host may use capture alone, with a saga of its own making. Such a payment has no seats. */
  PaymentOnly: CardPayment & { readonly reservation: null }
  /** A booking that was free or was paid for elsewhere. It has no saga. */
  WithoutCard: Common & { readonly reservation: Reservation }
  /** Too little can be read to settle it. It can still be signalled, inspected and released. */
  Damaged: Common & { readonly problem: Refused<"record_undecodable">; readonly reservation: Reservation | null }
}>

export type SoundCheckout = Exclude<CheckoutState, { _tag: "Damaged" }>
export type CardCheckout = Exclude<SoundCheckout, { _tag: "WithoutCard" }>

export const isByCard = (checkout: CheckoutState): checkout is CardCheckout =>
  checkout._tag === "Booking" || checkout._tag === "PaymentOnly"

const hasReservation = ({ hold, booking }: CheckoutDocuments): boolean =>
  hold._tag !== "Missing" || booking._tag !== "Missing"

const impliedStatus = (stored: CheckoutDocuments): BookingStatus => {
  const { status, amountMinor, refundedMinor } = readable(stored.saga)
  if (status === "CANCELED" || readable(stored.hold).status === "RELEASED") return "CANCELED"
  if (status !== "CAPTURED" || hasReservation(stored)) return "PENDING"
  return typeof refundedMinor === "number" && refundedMinor === amountMinor ? "REFUNDED" : "CONFIRMED"
}

const parsePayment = ({ saga, request }: CheckoutDocuments): PaymentState => {
  const { status = null, paymentIntentId = null, nextCheckAt = null, cancelCause = null } = readable(saga)
  const { state = null, lastErrorCode = null, createdAt = null, lateCaptureApprovedAt = null } = readable(request)
  return {
    status,
    intentId: paymentIntentId,
    nextCheckAt,
    cancelCause,
    request: {
      exists: request._tag !== "Missing",
      state,
      lastErrorCode,
      createdAt,
      isApprovedLate: lateCaptureApprovedAt !== null,
    },
  }
}

const countByHold: Readonly<Record<Hold["status"], SeatCount>> = {
  HELD: "held",
  AUTHORIZED: "held",
  BOOKED: "booked",
  RELEASED: "free",
}

/** How the day's counters should count the seats of a booking in each status. */
export const countByBooking: Readonly<Record<BookingStatus, SeatCount>> = {
  PENDING: "held",
  CONFIRMED: "booked",
  CANCELED: "free",
  REFUNDED: "free",
}

/** Whether the booking is still to be confirmed or canceled. */
export const isUndecided = (status: BookingStatus): boolean => countByBooking[status] === "held"

/** Whether the booking has given up its seats. */
export const hasEnded = (status: BookingStatus): boolean => countByBooking[status] === "free"

export const parseReservation = (stored: Pick<CheckoutDocuments, "hold" | "booking">): Reservation => {
  const [hold, booking] = [readable(stored.hold), readable(stored.booking)]
  const { listingId, date, startTime, quantity } = { ...booking, ...hold }
  const isComplete = listingId !== undefined && date !== undefined && startTime !== undefined && quantity !== undefined
  return {
    seats: isComplete ? { listingId, date, startTime, quantity } : null,
    countedAs: hold.status === undefined ? countByBooking[booking.status ?? "CANCELED"] : countByHold[hold.status],
    holdStatus: hold.status ?? null,
    expiresAt: hold.expiresAt ?? null,
    listingId: booking.listingId ?? null,
    organizationId: booking.organizationId ?? null,
    ticketLines: hold.ticketLines ?? null,
    listingSlug: hold.listingSlug ?? null,
    hasNoCard: (hold.noCard ?? booking.noCard ?? null) !== null,
    isAtOdds:
      stored.hold._tag === "Found" &&
      stored.booking._tag === "Found" &&
      !isSameSeats(stored.hold.value, stored.booking.value),
  }
}

/**
 * The documents that must decode, besides the saga. Confirming a booking needs both its hold and its booking. Once that
 * is past, damage to either must not keep a refund or a dispute from being recorded.
 */
const neededFor = (status: BookingStatus, { hold, booking }: CheckoutDocuments): ReadonlyArray<Snapshot<unknown>> => {
  switch (status) {
    case "PENDING":
      return [hold, booking]
    case "CONFIRMED":
    case "CANCELED":
    case "REFUNDED":
      return []
  }
}

const parseMoneyBack = ({ moneyBack }: Saga, stored: CheckoutDocuments): MoneyBack | null => {
  if (moneyBack === undefined || moneyBack === null) return null
  const { refundIds: _, ...record } = moneyBack
  return {
    ...record,
    refunds: stored.refunds.flatMap((row) => (row._tag === "Found" ? [{ ...row.value, id: row.ref.id }] : [])),
  }
}

export const parseCheckout = (stored: CheckoutDocuments): CheckoutState => {
  const { saga } = stored
  const common: Common = {
    sagaId: saga.ref.id,
    bookingStatus: readable(stored.booking).status ?? impliedStatus(stored),
    payment: parsePayment(stored),
    incident: parseIncident(stored.incident),
    moneyBack: null,
    stored,
  }
  const reservation = hasReservation(stored) ? parseReservation(stored) : null
  if (saga._tag === "Missing" && reservation?.hasNoCard === true) return { _tag: "WithoutCard", ...common, reservation }
  if (saga._tag !== "Found") return { _tag: "Damaged", ...common, reservation, problem: undecodable(saga) }
  const needed = reservation === null ? stored.refunds : [...neededFor(common.bookingStatus, stored), ...stored.refunds]
  const broken = needed.find(({ _tag }) => _tag !== "Found")
  if (broken !== undefined) return { _tag: "Damaged", ...common, reservation, problem: undecodable(broken) }
  const card = { ...common, saga, moneyBack: parseMoneyBack(saga.value, stored) }
  return reservation === null
    ? { _tag: "PaymentOnly", ...card, reservation }
    : { _tag: "Booking", ...card, reservation }
}

/** The payment that a new refund on this checkout belongs to. */
export const refundOwnerOf = ({ sagaId, saga, reservation }: CardCheckout): RefundOwner => ({
  sagaId,
  organizationId: reservation?.organizationId ?? null,
  currency: saga.value.currency,
})

/** Whether anything at all is stored under the checkout's id. */
export const isStored = ({ stored, reservation }: CheckoutState): boolean =>
  reservation !== null || [stored.saga, stored.request, stored.incident].some(({ _tag }) => _tag !== "Missing")

/** Whether the payment has stopped, and waits for an operator. */
export const needsOperator = ({ incident, payment }: CheckoutState): boolean =>
  isOpen(incident) || isStuck(payment.request.state) || payment.status === "FROZEN"

/**
 * Every change to a checkout writes its saga, its request, its hold, its incident or one of its refunds. Checking the
 * versions of those therefore detects any concurrent change.
 */
export const sentinelsOf = ({ stored }: CheckoutState): ReadonlyArray<Snapshot<unknown>> => [
  stored.saga,
  stored.request,
  stored.hold,
  stored.incident,
  ...stored.refunds,
]

export const isUnchanged = (before: CheckoutState, after: CheckoutState): boolean =>
  Arr.zipWith(sentinelsOf(before), sentinelsOf(after), isSameVersion).every(Boolean)
