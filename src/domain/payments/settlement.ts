/** Settlement's rules: from the records and Stripe's word, to one atomic change. */
import * as Result from "effect/Result"
import type { SeatMove } from "../catalog/ledger.ts"
import type { Refused } from "../errors.ts"
import { prefixedId } from "../ids.ts"
import { emit, type Stamp } from "../journal.ts"
import type { CheckedPolicy } from "../policy.ts"
import { type Found, readable, undecodable } from "../store/collection.ts"
import { create, type Patch, update, type Write } from "../store/write.ts"
import type { Instant } from "../time.ts"
import { type Booking, type CheckoutRecords, isPaymentOnly, type Saga } from "./documents.ts"
import { attention, close, isKnown, raise, raiseOnce } from "./incident.ts"
import { type Intent, keptMinor } from "./intent.ts"
import { overrule } from "./lease.ts"
import { examine, type Irregularity, type Proven, type Verdict } from "./proof.ts"

export type SettlementChange = "AUTHORIZED" | "CONFIRMED" | "CANCELED" | "REFUNDED" | "FROZEN" | "RECORDED" | "NONE"

export const endsBooking = (change: string): change is Exclude<Booking["status"], "PENDING"> =>
  change === "CONFIRMED" || change === "CANCELED" || change === "REFUNDED"

export interface SoundRecords extends CheckoutRecords {
  readonly saga: Found<Saga>
}

/** The booking's status. Without a booking that can say, it is the one that the hold or the saga implies. */
export const bookingStatusOf = (records: CheckoutRecords): Booking["status"] => {
  const { status: saga, amountMinor, refundedMinor } = readable(records.saga)
  const { status } = readable(records.booking)
  if (status !== undefined) return status
  if (saga === "CANCELED" || readable(records.hold).status === "RELEASED") return "CANCELED"
  if (saga !== "CAPTURED" || !isPaymentOnly(records)) return "PENDING"
  return typeof refundedMinor === "number" && refundedMinor === amountMinor ? "REFUNDED" : "CONFIRMED"
}

/** A PENDING booking is settled only on a hold and a booking that decode. Later, damage must not hide a refund or a dispute. */
export const soundRecords = (records: CheckoutRecords): Result.Result<SoundRecords, Refused> => {
  const { saga, hold, booking } = records
  if (saga._tag !== "Found") return Result.fail(undecodable(saga))
  const needsBoth = !isPaymentOnly(records) && bookingStatusOf(records) === "PENDING"
  const broken = needsBoth ? [hold, booking].find(({ _tag }) => _tag !== "Found") : undefined
  return broken === undefined ? Result.succeed({ ...records, saga }) : Result.fail(undecodable(broken))
}

export interface Moment {
  readonly stamp: Stamp
  readonly policy: CheckedPolicy
  /** Known only where seats move. */
  readonly departsAt: Instant | null
}

/** One row of the settlement table. Its writes are empty if it has had its effect already. */
export interface Rule {
  readonly change: SettlementChange
  readonly seatsTo?: SeatMove["to"]
  readonly writes: (moment: Moment) => ReadonlyArray<Write>
}

const bookingEvent = (
  { booking }: CheckoutRecords,
  name: "confirmed" | "canceled" | "refunded",
  at: Instant,
): ReadonlyArray<Write> => {
  const { status, listingId = null, organizationId = null } = readable(booking)
  const sagaId = booking.ref.id
  return booking._tag === "Missing" || status === name.toUpperCase()
    ? []
    : [emit(prefixedId(`booking-${name}`, sagaId), `booking.${name}`, { sagaId, listingId, organizationId }, at)]
}

const requestCaptured = ({ request, saga }: CheckoutRecords, captured: Proven<"CAPTURED">): ReadonlyArray<Write> =>
  readable(request).state === "CAPTURED"
    ? []
    : update(request, {
        state: captured,
        // Under a lease it is our worker's capture that Stripe reports, so the row ends as the worker would leave it.
        outcome: readable(saga).status === "RUNNING" ? "CAPTURED" : "ADOPTED_ALREADY_CAPTURED",
        lastErrorCode: null,
      })

/** Everything that ends a checkout unpaid, but for its seats and its incident. */
export const cancelWrites = (records: CheckoutRecords, at: Instant, sagaFields: Patch<Saga>): ReadonlyArray<Write> => {
  const { saga, request, hold, booking } = records
  const { state } = readable(request)
  return [
    ...overrule(saga, "CANCELED", at, sagaFields),
    ...update(booking, { status: "CANCELED" }),
    ...update(hold, { status: "RELEASED" }),
    ...(state === "CAPTURED" || state === "SKIPPED"
      ? []
      : update(request, { state: "SKIPPED", outcome: "SKIPPED_NOT_AUTHORIZED" })),
    ...bookingEvent(records, "canceled", at),
  ]
}

/** Stripe has canceled the intent, or none was ever recorded: nobody can pay, so the seats go back. */
export const canceled = (records: CheckoutRecords): Rule => ({
  change: "CANCELED",
  seatsTo: "free",
  writes: ({ stamp }) => [...cancelWrites(records, stamp.at, { nextCheckAt: null }), ...close(records.incident)],
})

const capturedAfterRelease = ({ saga, incident }: SoundRecords, isRefunded: boolean): Rule => ({
  change: "RECORDED",
  writes: ({ stamp }) => {
    const reason = "captured_after_release"
    if (!isKnown(incident, reason)) return raise(incident, attention(reason, stamp), stamp.at, !isRefunded)
    return isRefunded ? [...update(saga, { nextCheckAt: null }), ...close(incident)] : []
  },
})

const refunded = (records: SoundRecords, intent: Intent, captured: Proven<"CAPTURED">): Rule => ({
  change: "REFUNDED",
  seatsTo: "free",
  writes: ({ stamp }) => [
    ...overrule(records.saga, captured, stamp.at, { refundedMinor: intent.refundedMinor, nextCheckAt: null }),
    ...requestCaptured(records, captured),
    ...update(records.booking, { status: "REFUNDED" }),
    ...update(records.hold, { status: "RELEASED" }),
    ...bookingEvent(records, "refunded", stamp.at),
    ...close(records.incident),
  ],
})

const refundField = (saga: Saga, { refundedMinor }: Intent): Patch<Saga> =>
  refundedMinor > (saga.refundedMinor ?? 0) ? { refundedMinor } : {}

const afterConfirmation = ({ saga, incident }: SoundRecords, intent: Intent): Rule => ({
  change: "RECORDED",
  writes: ({ stamp }) => [
    ...update(saga, refundField(saga.value, intent)),
    ...(intent.disputed ? raiseOnce(incident, "disputed", stamp) : []),
  ],
})

const irregular = ({ saga, request, incident }: SoundRecords, reason: Irregularity | "departed"): Rule => ({
  change: "FROZEN",
  writes: ({ stamp }) => {
    const { state } = readable(request)
    const isOpen = state === "REQUESTED" || state === "STALLED"
    return [
      ...overrule(saga, "FROZEN", stamp.at),
      ...(isOpen ? update(request, { state: "FROZEN", outcome: "FROZEN", lastErrorCode: reason }) : []),
      ...raiseOnce(incident, reason, stamp),
    ]
  },
})

const feeRow = ({ booking, fee }: SoundRecords, intent: Intent, at: Instant): ReadonlyArray<Write> =>
  booking._tag === "Found" && fee._tag === "Missing"
    ? [
        create(fee.ref, {
          organizationId: booking.value.organizationId,
          amountMinor: intent.feeMinor,
          currency: intent.currency,
          createdAt: at,
        }),
      ]
    : []

/** The only code that writes CONFIRMED. */
const confirmed = (records: SoundRecords, intent: Intent, paid: Extract<Verdict, { _tag: "Paid" }>): Rule => ({
  change: "CONFIRMED",
  seatsTo: "booked",
  writes: ({ stamp, policy, departsAt }) => {
    const { saga, booking, hold, incident } = records
    const finalCheckAt = (departsAt ?? stamp.at) - policy.finalCheckMs
    const nextCheckAt = finalCheckAt > stamp.at ? finalCheckAt : null
    const isNewDispute = intent.disputed && !isKnown(incident, "disputed")
    return [
      ...overrule(saga, paid.captured, stamp.at, { ...refundField(saga.value, intent), nextCheckAt }),
      ...requestCaptured(records, paid.captured),
      ...update(booking, { status: paid.confirmed, amountMinor: keptMinor(intent), currency: intent.currency }),
      ...update(hold, { status: "BOOKED" }),
      ...feeRow(records, intent, stamp.at),
      ...bookingEvent(records, "confirmed", stamp.at),
      ...(isNewDispute ? raiseOnce(incident, "disputed", stamp) : close(incident)),
    ]
  },
})

const authorized = ({ saga, request, hold }: SoundRecords, { captureBefore }: Intent): Rule => ({
  change: "AUTHORIZED",
  writes: ({ stamp, policy }) => [
    ...(saga.value.status === "PENDING"
      ? overrule(saga, "AUTHORIZED", stamp.at, { captureBefore, nextCheckAt: stamp.at + policy.recheckMs })
      : []),
    ...(readable(hold).status === "HELD" ? update(hold, { status: "AUTHORIZED" }) : []),
    ...(request._tag === "Missing" ? [newCaptureRequest(request.ref, stamp.at)] : []),
    ...(readable(request).state === "SKIPPED" ? update(request, { state: "REQUESTED" }) : []),
  ],
})

export const newCaptureRequest = (ref: CheckoutRecords["request"]["ref"], at: Instant): Write =>
  create(ref, { sagaId: ref.id, state: "REQUESTED", attempts: 0, outcome: null, lastErrorCode: null, createdAt: at })

const nothing: Rule = { change: "NONE", writes: () => [] }

/** Radar has closed the review that froze the capture. The incident stays open until the booking is confirmed. */
const approved = ({ saga, request }: SoundRecords): Rule => ({
  change: "AUTHORIZED",
  writes: ({ stamp, policy }) => [
    ...overrule(saga, "AUTHORIZED", stamp.at, { nextCheckAt: stamp.at + policy.recheckMs }),
    ...update(request, { state: "REQUESTED", attempts: 0, outcome: null, lastErrorCode: null }),
  ],
})

const isAuthorized = ({ _tag }: Verdict): boolean =>
  _tag === "Capturable" || _tag === "UnderReview" || _tag === "WronglyAuthorized"

/** An authorisation for a booking that has ended, or first seen after its departure, only blocks the customer's funds. */
export const isUnwanted = (records: SoundRecords, intent: Intent, hasDeparted: boolean): boolean => {
  const booking = bookingStatusOf(records)
  const isLate = booking === "PENDING" && records.saga.value.status === "PENDING" && hasDeparted
  return (
    isAuthorized(examine(intent, records.saga.value)) && (isLate || booking === "CANCELED" || booking === "REFUNDED")
  )
}

/** Whether the customer has paid for a PENDING booking whose hold was released or altered by hand. */
export const isPaidWithoutSeats = ({ saga, hold, booking }: SoundRecords, intent: Intent): boolean => {
  if (hold._tag !== "Found" || booking._tag !== "Found" || booking.value.status !== "PENDING") return false
  const verdict = examine(intent, saga.value)
  const isPaid = isAuthorized(verdict) || verdict._tag === "Paid" || verdict._tag === "Irregular"
  const fields = ["listingId", "date", "startTime", "quantity"] as const
  return isPaid && (hold.value.status === "RELEASED" || fields.some((each) => hold.value[each] !== booking.value[each]))
}

/** The settlement table. The first row that fits is the one. */
export const ruleFor = (records: SoundRecords, intent: Intent, hasDeparted: boolean): Rule => {
  const saga = records.saga.value
  const { state, lastErrorCode, lateCaptureApprovedAt = null } = readable(records.request)
  const booking = bookingStatusOf(records)
  const verdict = examine(intent, saga)
  switch (verdict._tag) {
    case "Paid":
    case "Refunded":
    case "Irregular":
      if (booking === "CANCELED") return capturedAfterRelease(records, verdict._tag === "Refunded")
      if (verdict._tag === "Refunded") return refunded(records, intent, verdict.captured)
      if (booking !== "PENDING") return afterConfirmation(records, intent)
      return verdict._tag === "Irregular" ? irregular(records, verdict.reason) : confirmed(records, intent, verdict)
    case "Canceled":
      return booking === "PENDING" || booking === "CANCELED" ? canceled(records) : nothing
    case "Capturable":
    case "UnderReview":
    case "WronglyAuthorized":
      if (isUnwanted(records, intent, hasDeparted)) return nothing
      if (state === "STALLED" && hasDeparted && lateCaptureApprovedAt === null) return irregular(records, "departed")
      if (state === "FROZEN" && lastErrorCode === "under_review" && verdict._tag === "Capturable")
        return approved(records)
      return saga.status === "PENDING" || saga.status === "AUTHORIZED" ? authorized(records, intent) : nothing
    case "Waiting":
    case "Unknown":
      return nothing
  }
}
