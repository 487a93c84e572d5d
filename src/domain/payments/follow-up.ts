/** When reconciliation next looks at a payment, and when it gives up waiting and tells an operator. */
import * as Number from "effect/Number"
import type { Stamp } from "../journal.ts"
import type { CheckedPolicy } from "../policy.ts"
import { readable } from "../store/collection.ts"
import { update, type Write } from "../store/write.ts"
import { dayMs, type Instant } from "../time.ts"
import { type CheckoutRecords, isPaymentOnly } from "./documents.ts"
import { attention, isOpen, raise } from "./incident.ts"
import { seatsOf } from "./seats.ts"
import { bookingStatusOf } from "./settlement.ts"

/** What the look that has just ended came to. */
export interface Look {
  /** Whether Stripe had its last word: the intent has succeeded or is canceled, or there never was one. */
  readonly isFinal: boolean
  /** Whether it ended in a definite no, such as a 404. */
  readonly isRefused: boolean
  readonly errorCode: string | null
}

const isPending = (records: CheckoutRecords): boolean =>
  !isPaymentOnly(records) && bookingStatusOf(records) === "PENDING"

/** A hold that cannot say when it expires is overdue now: no amount of waiting will mend it. */
const overdueAt = ({ hold }: CheckoutRecords, policy: CheckedPolicy): Instant =>
  (readable(hold).expiresAt ?? -Infinity) + policy.overdueMs

/** A 404 can be a wrong key, so it is no last word. Asking ends once the departure has gone and any authorisation has lapsed. */
const lastWorthAsking = (records: CheckoutRecords): Instant => {
  const date = seatsOf(records)?.date
  return (date === undefined ? (readable(records.request).createdAt ?? -Infinity) : Date.parse(date)) + 10 * dayMs
}

const nextCheckAt = (records: CheckoutRecords, look: Look, now: Instant, policy: CheckedPolicy): Instant | null => {
  const isAwaitingRefund = bookingStatusOf(records) === "CANCELED" && isOpen(records)
  if ((look.isFinal || (look.isRefused && now > lastWorthAsking(records))) && !isPending(records) && !isAwaitingRefund)
    return null
  // Waiting as long again as the hold has been expired doubles the wait each time, with no counter to keep.
  const waitedMs = now - (readable(records.hold).expiresAt ?? -Infinity)
  const next = now + Number.clamp(waitedMs, { minimum: policy.recheckMs, maximum: policy.recheckMaxMs })
  return overdueAt(records, policy) > now ? Math.min(next, overdueAt(records, policy)) : next
}

export const followUpWrites = (
  records: CheckoutRecords,
  look: Look,
  stamp: Stamp,
  policy: CheckedPolicy,
): ReadonlyArray<Write> => {
  const isDue = (readable(records.saga).nextCheckAt ?? stamp.at) <= stamp.at
  const isOverdue = isPending(records) && overdueAt(records, policy) <= stamp.at
  return [
    ...(isDue ? update(records.saga, { nextCheckAt: nextCheckAt(records, look, stamp.at, policy) }) : []),
    ...(isOverdue && !isOpen(records)
      ? raise(records.incident, attention("booking_overdue", stamp, look.errorCode), stamp.at)
      : []),
  ]
}
