/** The one place that turns a checkout's changes into writes. */
import * as Struct from "effect/Struct"
import { withoutUndefined } from "../base/fields.ts"
import { prefixedId } from "../base/ids.ts"
import { earliest, type Instant } from "../base/time.ts"
import { workDueAt } from "../money/due.ts"
import { isSent, type Refund, refunds, rewriteRefund } from "../money/refund.ts"
import { recordOf } from "../money/stored.ts"
import { newCaptureRequest } from "../payment/documents.ts"
import { incidentWrites } from "../payment/incident.ts"
import { overrule } from "../payment/lease.ts"
import { readable } from "../store/collection.ts"
import { emit, type Stamp } from "../store/journal.ts"
import { create, type Patch, update, type Write } from "../store/write.ts"
import type { Changes } from "./changes.ts"
import { type CheckoutState, isByCard, paidMinorOf } from "./checkout-state.ts"
import { type Booking, nothingPaid, operations, type Seats } from "./documents.ts"
import type { BookingEvent } from "./events.ts"

const subjectOf = ({ sagaId, stored }: CheckoutState) => {
  const { listingId = null, organizationId = null } = readable(stored.booking)
  return { sagaId, listingId, organizationId }
}

/** Whenever a booking is written, it also says how its money stands. That is how an older booking gains those fields. */
const updateBooking = (checkout: CheckoutState, patch: Patch<Booking>): ReadonlyArray<Write> => {
  const { booking } = checkout.stored
  const writes = update(booking, patch)
  if (writes.length === 0 || checkout._tag === "Damaged") return writes
  const paidMinor = isByCard(checkout) ? paidMinorOf(checkout, checkout.moneyBack) : 0
  return update(booking, { ...nothingPaid, paidMinor, ...patch })
}

/** A booking passes through each status once, so the event's id can be its type and the saga's id. */
const bookingWrites = (
  checkout: CheckoutState,
  { ending, booking = {} }: Changes,
  at: Instant,
): ReadonlyArray<Write> => {
  const stored = checkout.stored.booking
  if (ending === undefined || update(stored, Struct.pick(ending.fields, ["status"])).length === 0)
    return updateBooking(checkout, booking)
  const id = prefixedId(ending.event.replace(".", "-"), checkout.sagaId)
  const subject = subjectOf(checkout)
  const fields = { ...booking, ...ending.fields }
  if (ending.event !== "booking.canceled")
    return [...updateBooking(checkout, fields), emit<BookingEvent>(id, { type: ending.event, payload: subject }, at)]
  const { cause } = ending
  return [
    ...updateBooking(checkout, { ...fields, cancellation: { cause, at } }),
    emit<BookingEvent>(id, { type: ending.event, payload: { ...subject, cause } }, at),
  ]
}

/** The host is told of each refund once, in the commit that first shows that Stripe has it. */
const refundWrites = (checkout: CheckoutState, { id, ...row }: Refund, at: Instant): ReadonlyArray<Write> => {
  const stored = checkout.stored.refunds.find(({ ref }) => ref.id === id)
  const isNewAtStripe = isSent(row) && (stored?._tag !== "Found" || stored.value.stripeRefundId === null)
  const payload = { ...subjectOf(checkout), refundId: id, amountMinor: row.amountMinor, currency: row.currency }
  return [
    ...(stored?._tag === "Found" ? rewriteRefund(stored, row) : [create(refunds.doc(id), row)]),
    ...(isNewAtStripe && checkout.reservation !== null
      ? [emit<BookingEvent>(`booking-refund-sent-${id}`, { type: "booking.refund_sent", payload }, at)]
      : []),
  ]
}

const operationWrites = (checkout: CheckoutState, { operation, move }: Changes, at: Instant): ReadonlyArray<Write> => {
  if (operation === undefined) return []
  const { id, fingerprint } = operation
  const record = create(operations.doc(id), { sagaId: checkout.sagaId, fingerprint, createdAt: at })
  if (move === undefined) return [record]
  const placeOf = ({ date, startTime, quantity }: Seats) => ({ date, startTime, quantity })
  const payload = { ...subjectOf(checkout), ...placeOf(move.after), from: placeOf(move.before) }
  return [record, emit<BookingEvent>(`booking-changed-${id}`, { type: "booking.changed", payload }, at)]
}

/**
 * Reconciliation next takes a payment for its poll, or sooner if it has something to send. Work that is overdue counts
 * from now, so that the payments take turns.
 */
const nextCheckAt = ({ stored }: CheckoutState, changes: Changes, now: Instant): Instant | null | undefined => {
  if (changes.moneyBack === undefined) return changes.pollAt
  const { pollAt = readable(stored.saga).nextCheckAt ?? null } = changes
  const dueAt = workDueAt(changes.moneyBack)
  return earliest(pollAt, dueAt === null ? null : Math.max(dueAt, now))
}

const sagaWrites = (checkout: CheckoutState, changes: Changes, at: Instant): ReadonlyArray<Write> => {
  const { sagaStatus, saga, moneyBack } = changes
  const stored = checkout.stored.saga
  const derived = { nextCheckAt: nextCheckAt(checkout, changes, at), moneyBack: moneyBack && recordOf(moneyBack) }
  const fields = { ...saga, ...withoutUndefined(derived) }
  return sagaStatus === undefined ? update(stored, fields) : overrule(stored, sagaStatus, at, fields)
}

const feeWrites = (checkout: CheckoutState, { fee }: Changes, at: Instant): ReadonlyArray<Write> => {
  const { organizationId } = subjectOf(checkout)
  return fee === undefined || organizationId === null || checkout.stored.fee._tag !== "Missing"
    ? []
    : [create(checkout.stored.fee.ref, { ...fee, organizationId, createdAt: at })]
}

/** The writes to the checkout's own documents. There are none for changes that have been made already. */
export const writesOf = (checkout: CheckoutState, changes: Changes, stamp: Stamp): ReadonlyArray<Write> => {
  const { stored, sagaId } = checkout
  const { request = {}, hold = {}, moneyBack, incident } = changes
  const { at } = stamp
  return [
    ...sagaWrites(checkout, changes, at),
    ...(changes.requestsCapture === true ? [newCaptureRequest(sagaId, at)] : update(stored.request, request)),
    ...update(stored.hold, hold),
    ...bookingWrites(checkout, changes, at),
    ...feeWrites(checkout, changes, at),
    ...(moneyBack?.refunds ?? []).flatMap((refund) => refundWrites(checkout, refund, at)),
    ...operationWrites(checkout, changes, at),
    ...(incident === undefined ? [] : incidentWrites(stored.incident, incident, stamp)),
  ]
}

/** Whether the writes do more than set the time of the next poll. */
export const isNews = (writes: ReadonlyArray<Write>): boolean =>
  writes.some((write) => write._tag !== "Update" || Object.keys(write.data).some((field) => field !== "nextCheckAt"))
