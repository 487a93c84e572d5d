/**
 * Six documents describe a checkout, and one more for each refund. Any of them may be missing or may have been damaged
 * by hand. This module reads them into one value, which is either sound or `Damaged`.
 */
import type * as Data from "effect/Data"
import * as Result from "effect/Result"
import type { Refused } from "../base/errors.ts"
import type { Instant } from "../base/time.ts"
import type { SeatCount } from "../inventory/ledger.ts"
import { upgradeIncident } from "../money/format-2.ts"
import { type MoneyBack, noMoneyBack } from "../money/money-back.ts"
import type { RefundOwner, RefundRow } from "../money/refund.ts"
import { parseMoneyBack, recordOn } from "../money/stored.ts"
import { capturedMinorOf, type CaptureRequest, isStuck, type Saga } from "../payment/documents.ts"
import { type Incident, isOpen, parseIncident, type PaymentIncident } from "../payment/incident.ts"
import { type Found, readable, type Snapshot, undecodable } from "../store/collection.ts"
import {
  type Booking,
  type BookingStatus,
  type Fee,
  type Hold,
  isSameSeats,
  type Operation,
  type Seats,
} from "./documents.ts"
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
  /** The record of the host's request that is being carried out, if one is. It exists if the request is a repeat. */
  readonly operation: Snapshot<Operation> | undefined
}

/** The seats that a checkout's hold and booking name. */
export interface Reservation {
  readonly seats: Seats
  /** How the day's counters count those seats now. */
  readonly countedAs: SeatCount
  /** The tickets as they were sold. It is null in format 1, where every seat is one standard ticket. */
  readonly ticketLines: ReadonlyArray<TicketLine> | null
  /** Someone has edited the hold or the booking, so that they no longer name the same seats. */
  readonly isAtOdds: boolean
}

interface Common {
  readonly sagaId: string
  /** A payment with no booking, or with one that does not decode, has the status that its other documents imply. */
  readonly bookingStatus: BookingStatus
  readonly incident: Incident
  /** The documents as they were read. A commit is conditional on their versions. */
  readonly stored: CheckoutDocuments
}

export type CheckoutState = Data.TaggedEnum<{
  /** The usual case: a card payment, and the seats that it is for. */
  ByCard: Common & {
    readonly saga: Found<Saga>
    /** Null until any money has gone back or has been asked for. */
    readonly moneyBack: MoneyBack | null
    /** A host may use capture alone, with a saga of its own making. Such a payment has no seats. */
    readonly reservation: Reservation | null
  }
  /** A booking that was free or was paid for elsewhere. It has no saga. */
  WithoutCard: Common & { readonly reservation: Reservation }
  /** Too little can be read to settle it. It can still be signalled and inspected, and any seats can be released. */
  Damaged: Common & { readonly damage: Refused<"record_undecodable">; readonly reservation: Reservation | null }
}>

export type SoundCheckout = Exclude<CheckoutState, { _tag: "Damaged" }>
export type CardCheckout = Extract<CheckoutState, { _tag: "ByCard" }>

export const isByCard = (checkout: CheckoutState): checkout is CardCheckout => checkout._tag === "ByCard"

export const requireSound = (checkout: CheckoutState): Result.Result<SoundCheckout, Refused<"record_undecodable">> =>
  checkout._tag === "Damaged" ? Result.fail(checkout.damage) : Result.succeed(checkout)

export type CheckoutWithIntent = CardCheckout & {
  readonly saga: { readonly value: { readonly paymentIntentId: string } }
}

export const hasIntent = (checkout: CheckoutState): checkout is CheckoutWithIntent =>
  isByCard(checkout) && checkout.saga.value.paymentIntentId !== null

/** For a checkout that owes money. It has been paid, so if it has no intent, its saga has been damaged. */
export const requireIntent = (
  checkout: CheckoutState,
): Result.Result<CheckoutWithIntent, Refused<"record_undecodable">> =>
  Result.filterOrFail(requireSound(checkout), hasIntent, () => undecodable(checkout.stored.saga))

export const hasReservation = ({ hold, booking }: CheckoutDocuments): boolean =>
  hold._tag !== "Missing" || booking._tag !== "Missing"

const impliedStatus = (stored: CheckoutDocuments): BookingStatus => {
  const { status } = readable(stored.saga)
  if (status === "CANCELED" || readable(stored.hold).status === "RELEASED") return "CANCELED"
  return status === "CAPTURED" && !hasReservation(stored) ? "CONFIRMED" : "PENDING"
}

export const countByHold: Readonly<Record<Hold["status"], SeatCount>> = {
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

/** The hold and the booking both name the seats, so where one is damaged, the other can still say. */
const parseReservation = (stored: CheckoutDocuments): Reservation | null => {
  const [hold, booking] = [readable(stored.hold), readable(stored.booking)]
  const { listingId, date, startTime, quantity } = { ...booking, ...hold }
  if (listingId === undefined || date === undefined || startTime === undefined || quantity === undefined) return null
  return {
    seats: { listingId, date, startTime, quantity },
    countedAs: hold.status === undefined ? countByBooking[booking.status ?? "CANCELED"] : countByHold[hold.status],
    ticketLines: hold.ticketLines ?? null,
    isAtOdds:
      stored.hold._tag === "Found" &&
      stored.booking._tag === "Found" &&
      !isSameSeats(stored.hold.value, stored.booking.value),
  }
}

/**
 * The documents that must decode, besides the saga. Confirming a booking needs both its hold and its booking. Once that
 * is past, damage to one of them must not keep a refund or a dispute from being recorded.
 */
const neededFor = (stored: CheckoutDocuments, status: BookingStatus, hasSeats: boolean) =>
  hasReservation(stored) && (isUndecided(status) || !hasSeats)
    ? [stored.hold, stored.booking, ...stored.refunds]
    : stored.refunds

const ownerOf = ({ ref, value }: Found<Saga>, { booking }: CheckoutDocuments): RefundOwner => ({
  sagaId: ref.id,
  organizationId: readable(booking).organizationId ?? null,
  currency: value.currency,
})

/** `now` dates what a record in an older format leaves unsaid. */
export const parseCheckout = (stored: CheckoutDocuments, now: Instant): CheckoutState => {
  const { saga } = stored
  const bookingStatus = readable(stored.booking).status ?? impliedStatus(stored)
  const common: Common = { sagaId: saga.ref.id, bookingStatus, incident: parseIncident(stored.incident), stored }
  const reservation = parseReservation(stored)
  const damaged = (document: Snapshot<unknown>): CheckoutState => ({
    _tag: "Damaged",
    ...common,
    reservation,
    damage: undecodable(document),
  })

  const noCard = readable(stored.hold).noCard ?? readable(stored.booking).noCard ?? null
  if (saga._tag === "Missing" && noCard !== null && reservation !== null)
    return { _tag: "WithoutCard", ...common, reservation }
  if (saga._tag !== "Found") return damaged(saga)
  const broken = neededFor(stored, bookingStatus, reservation !== null).find(({ _tag }) => _tag !== "Found")
  if (broken !== undefined) return damaged(broken)

  const record = recordOn(saga.value)
  if (record === "damaged") return damaged(saga)
  const refunds = stored.refunds.flatMap((row) => (row._tag === "Found" ? [{ ...row.value, id: row.ref.id }] : []))
  const moneyBack = record && parseMoneyBack(saga.value, ownerOf(saga, stored), record, refunds, now)
  if (moneyBack === "damaged") return damaged(saga)
  const incident = moneyBack && record?.format !== 3 ? upgradeIncident(common.incident, moneyBack) : common.incident
  const checkout: CardCheckout = { _tag: "ByCard", ...common, incident, saga, moneyBack, reservation }
  if (reservation !== null) return checkout
  const isAllBack = saga.value.status === "CAPTURED" && saga.value.refundedMinor === paidMinorOf(checkout, moneyBack)
  return isAllBack ? { ...checkout, bookingStatus: "REFUNDED" } : checkout
}

/** The payment's money back, which is empty if it has had none. */
export const moneyBackOf = ({ moneyBack, saga, stored }: CardCheckout): MoneyBack =>
  moneyBack ?? noMoneyBack(saga.value, ownerOf(saga, stored))

/** What the card has been charged. Stripe's books say, once they have been read. */
export const paidMinorOf = ({ saga }: CardCheckout, moneyBack: MoneyBack | null): number =>
  moneyBack?.books.isRead === true ? moneyBack.books.receivedMinor : capturedMinorOf(saga.value)

/** Whether anything at all is stored under the checkout's id. */
export const isStored = ({ stored }: CheckoutState): boolean =>
  hasReservation(stored) || [stored.saga, stored.request, stored.incident].some(({ _tag }) => _tag !== "Missing")

/** Whether the payment itself has stopped, whatever else may be wrong with its money. */
export const hasStopped = ({ incident, stored }: CheckoutState): boolean =>
  incident.paymentOpen || isStuck(readable(stored.request).state) || readable(stored.saga).status === "FROZEN"

export const needsOperator = (checkout: CheckoutState): boolean => isOpen(checkout.incident) || hasStopped(checkout)

/**
 * Every change to a checkout writes its saga, its request, its hold, its incident or a refund that Stripe does not have
 * yet. Once Stripe has a refund, its failure changes the saga's total. So checking these detects any concurrent change.
 */
export const documentsToGuard = ({ stored }: CheckoutState): ReadonlyArray<Snapshot<unknown>> => [
  stored.saga,
  stored.request,
  stored.hold,
  stored.incident,
  ...stored.refunds.filter((row) => (readable(row).stripeRefundId ?? null) === null),
]
