/** The documents that make a payment a booking. They share their id with its saga. */
import * as Schema from "effect/Schema"
import * as Struct from "effect/Struct"
import {
  type Codec,
  Currency,
  DocumentId,
  LocalDate,
  LocalTime,
  OpenMap,
  Positive,
  Slug,
  StoredInstant,
} from "../base/values.ts"
import { cancelCauses } from "../payment/documents.ts"
import { added } from "../store/added-field.ts"
import { type Collection, collection } from "../store/collection.ts"
import type { Condition } from "../store/query.ts"
import type { Restricted } from "../store/write.ts"

const SeatsSchema = Schema.Struct({ listingId: DocumentId, date: LocalDate, startTime: LocalTime, quantity: Positive })

/** Some seats on one departure. */
export type Seats = typeof SeatsSchema.Type

export const isSameSeats = (a: Seats, b: Seats): boolean =>
  a.listingId === b.listingId && a.date === b.date && a.startTime === b.startTime && a.quantity === b.quantity

export const Ticket = Schema.Struct({
  id: Schema.String,
  title: Schema.String,
  count: Positive,
  priceMinor: Schema.Natural,
})
export type Ticket = typeof Ticket.Type

/** Firestore writes an array whole, so each entry keeps its unknown fields in order to carry the host's own along. */
const StoredTicket: Codec<Ticket> = Schema.StructWithRest(Ticket, [OpenMap])

/** Why a booking has no card payment: it was free, or it was paid for elsewhere. */
const NoCard = Schema.Literals(["free", "external"])
export type NoCard = typeof NoCard.Type

const HoldSchema = Schema.Struct({
  ...SeatsSchema.fields,
  status: Schema.Literals(["HELD", "AUTHORIZED", "BOOKED", "RELEASED"]),
  expiresAt: StoredInstant,
  /** What is still paid for its tickets, once the booking has been changed. */
  paidForMinor: added(Schema.Natural),
  /** The booking's tickets, with the seats that each took when it was sold. */
  ticketLines: added(Schema.Array(Schema.Struct({ ...Ticket.fields, seats: Schema.Natural }))),
  /** A hash of the order as it was first made, which tells a repeat of it from another order under the same key. */
  orderFingerprint: added(Schema.String),
  /** The listing's slug, so that its experience can be read in the same round trip as the day. */
  listingSlug: added(Slug),
  noCard: added(NoCard),
})

/** A checkout's claim on its seats. A day's counters are the sum of its holds. */
export type Hold = typeof HoldSchema.Type

export const holds: Collection<Hold> = collection("holds", HoldSchema, { descriptiveFields: ["paidForMinor"] })

/** The conditions for the holds or the bookings of one day, or of one departure. */
export const onDay = (listingId: string, date: string, startTime?: string): ReadonlyArray<Condition<keyof Seats>> => [
  ["date", "==", date],
  ["listingId", "==", listingId],
  ...(startTime === undefined ? [] : [["startTime", "==", startTime] as const]),
]

/**
 * No decision compares a booking's status with one value. Each uses a `switch` or a table that covers them all, so that
 * when a status is added here, the compiler lists every decision that must take it into account.
 */
export const bookingStatuses = ["PENDING", "CONFIRMED", "CANCELED", "REFUNDED"] as const
export type BookingStatus = (typeof bookingStatuses)[number]

const descriptiveFields = {
  /** This and the next six are as they were when the booking was made, apart from what `changeBooking` has changed. */
  tickets: added(Schema.Array(StoredTicket)),
  /** A short code that is safe to read aloud. It is not an id, since two bookings may rarely share one. */
  reference: added(Schema.String),
  title: added(Schema.String),
  timeZone: added(Schema.String),
  startsAt: added(StoredInstant),
  createdAt: added(StoredInstant),
  /** A booking that has moved has this: the earliest departure that it has ever been on. Base your terms on it. */
  earliestStartsAt: added(StoredInstant),
  /** The host's own small map, such as the lead traveller. It never reaches a log or the journal. */
  details: added(OpenMap),
  noCard: added(NoCard),
  /** What the card was charged. It is 0 until then, and stays 0 for a booking with no card. */
  paidMinor: added(Schema.Natural),
  /** The refunds that are pending or have succeeded, as Stripe last reported them. */
  refundedMinor: added(Schema.Natural),
  /** What has been promised to the customer, and has not gone back yet. */
  refundOwedMinor: added(Schema.Natural),
  dispute: added(Schema.Literals(["open", "lost"])),
  cancellation: added(Schema.Struct({ cause: Schema.Literals(cancelCauses), at: StoredInstant })),
}

export const BookingSchema = Schema.Struct({
  ...SeatsSchema.fields,
  status: Schema.Literals(bookingStatuses),
  customerId: Schema.NonEmptyString,
  organizationId: DocumentId,
  amountMinor: Schema.Natural,
  currency: Currency,
  ...descriptiveFields,
})

/** What the customer has bought. The customer can read this document, so it carries no bookkeeping. */
export type Booking = typeof BookingSchema.Type & Restricted<{ status: "CONFIRMED" }>

export const bookings: Collection<Booking> = collection("bookings", BookingSchema, {
  descriptiveFields: Struct.keys(descriptiveFields),
})

/** What a booking says about its money before any has moved. */
export const nothingPaid = { paidMinor: 0, refundOwedMinor: 0, dispute: null } as const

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

/**
 * Says that a refund, a cancellation or a change has had its effect. Its id is made from the saga's id and the caller's
 * key.
 */
export type Operation = typeof OperationSchema.Type

export const operations: Collection<Operation> = collection("bookingOperations", OperationSchema)
