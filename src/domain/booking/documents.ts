/** The documents that make a payment a booking. They share their id with its saga. */
import * as Schema from "effect/Schema"
import { cancelCauses } from "../payment/documents.ts"
import { added } from "../store/added-field.ts"
import { type Collection, collection } from "../store/collection.ts"
import type { Restricted } from "../store/write.ts"
import { Currency, DocumentId, LocalDate, LocalTime, Positive, StoredInstant } from "../values.ts"

const SeatsSchema = Schema.Struct({ listingId: DocumentId, date: LocalDate, startTime: LocalTime, quantity: Positive })

/** Some seats on one departure. */
export type Seats = typeof SeatsSchema.Type

export const isSameSeats = (a: Seats, b: Seats): boolean =>
  a.listingId === b.listingId && a.date === b.date && a.startTime === b.startTime && a.quantity === b.quantity

const HoldSchema = Schema.Struct({
  ...SeatsSchema.fields,
  status: Schema.Literals(["HELD", "AUTHORIZED", "BOOKED", "RELEASED"]),
  expiresAt: StoredInstant,
})

/** A checkout's claim on its seats. A day's counters are the sum of its holds. */
export type Hold = typeof HoldSchema.Type

export const holds: Collection<Hold> = collection("holds", HoldSchema)

/**
 * Code never compares a booking's status with one value. It uses a `switch` or a table that covers them all, so that when
 * a status is added here, the compiler lists every decision that must take it into account.
 */
export const bookingStatuses = ["PENDING", "CONFIRMED", "CANCELED", "REFUNDED"] as const
export type BookingStatus = (typeof bookingStatuses)[number]

const BookingSchema = Schema.Struct({
  ...SeatsSchema.fields,
  status: Schema.Literals(bookingStatuses),
  customerId: Schema.NonEmptyString,
  organizationId: DocumentId,
  amountMinor: Positive,
  currency: Currency,
  /** The refunds that are pending or have succeeded, as Stripe last reported them. */
  refundedMinor: added(Schema.Natural),
  cancellation: added(Schema.Struct({ cause: Schema.Literals(cancelCauses), at: StoredInstant })),
})

/** What the customer has bought. The customer can read this document, so it carries no bookkeeping. */
export type Booking = typeof BookingSchema.Type & Restricted<{ status: "CONFIRMED" }>

export const bookings: Collection<Booking> = collection("bookings", BookingSchema)

const FeeSchema = Schema.Struct({
  organizationId: DocumentId,
  amountMinor: Schema.Natural,
  currency: Currency,
  createdAt: StoredInstant,
})

/** What Stripe took for the platform when a booking was confirmed. It is written once and never edited. */
export type Fee = typeof FeeSchema.Type

export const fees: Collection<Fee> = collection("fees", FeeSchema)

const OperationSchema = Schema.Struct({
  sagaId: DocumentId,
  /** A hash of the arguments, which tells a repeat of the request from another request under the same key. */
  fingerprint: Schema.String,
  createdAt: StoredInstant,
})

/** Says that a refund, a cancellation or a change has had its effect. Its id is made from the saga's id and the caller's key. */
export type Operation = typeof OperationSchema.Type

export const operations: Collection<Operation> = collection("bookingOperations", OperationSchema)
