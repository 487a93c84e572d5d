/** The one place that turns a checkout's changes into writes. */
import type { BookingEvent } from "../events.ts"
import { prefixedId } from "../ids.ts"
import { emit, type Stamp } from "../journal.ts"
import { incidentWrites } from "../operator/incident.ts"
import { newCaptureRequest } from "../payment/documents.ts"
import { overrule } from "../payment/lease.ts"
import { create, update, type Write } from "../store/write.ts"
import type { Instant } from "../time.ts"
import type { Changes } from "./changes.ts"
import type { CheckoutState } from "./checkout-state.ts"

/** A booking passes through each status once, so an event can take its id from the two. */
const eventWrite = ({ sagaId, reservation }: CheckoutState, type: BookingEvent["type"], at: Instant): Write => {
  const payload = {
    sagaId,
    listingId: reservation?.listingId ?? null,
    organizationId: reservation?.organizationId ?? null,
  }
  return emit(prefixedId(type.replace(".", "-"), sagaId), { type, payload }, at)
}

const feeWrites = ({ stored, reservation }: CheckoutState, { fee }: Changes, at: Instant): ReadonlyArray<Write> => {
  const organizationId = reservation?.organizationId ?? null
  return fee === undefined || organizationId === null || stored.fee._tag !== "Missing"
    ? []
    : [create(stored.fee.ref, { ...fee, organizationId, createdAt: at })]
}

/** The writes to the checkout's own documents. There are none for changes that have been made already. */
export const writesOf = (checkout: CheckoutState, changes: Changes, stamp: Stamp): ReadonlyArray<Write> => {
  const { stored, sagaId } = checkout
  const { sagaStatus, saga = {}, request = {}, hold = {}, booking = {}, event, incident } = changes
  const bookingWrites = update(stored.booking, booking)
  return [
    ...(sagaStatus === undefined ? update(stored.saga, saga) : overrule(stored.saga, sagaStatus, stamp.at, saga)),
    ...(changes.requestsCapture === true ? [newCaptureRequest(sagaId, stamp.at)] : update(stored.request, request)),
    ...update(stored.hold, hold),
    ...bookingWrites,
    ...(event === undefined || bookingWrites.length === 0 ? [] : [eventWrite(checkout, event, stamp.at)]),
    ...feeWrites(checkout, changes, stamp.at),
    ...(incident === undefined ? [] : incidentWrites(stored.incident, incident, stamp)),
  ]
}
