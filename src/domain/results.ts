/**
 * What the programs give back, as schemas that a host can put into an `HttpApi`. The programs import only the types, so
 * a deployed function does not build these at its cold start. An instant is a number of milliseconds since the epoch.
 */
import * as Schema from "effect/Schema"
import * as SchemaGetter from "effect/SchemaGetter"
import * as Struct from "effect/Struct"
import { OpenMap } from "./base/values.ts"
import { settlementChanges } from "./booking/changes.ts"
import { type Booking as StoredBooking, BookingSchema, bookingStatuses, Ticket } from "./booking/documents.ts"
import { BookingEvent } from "./booking/events.ts"
import { listingStatuses } from "./catalog/documents.ts"
import { ListingEvent } from "./catalog/events.ts"
import { departureStatuses } from "./inventory/ledger.ts"
import { refundStates } from "./money/refund.ts"
import { findingKinds } from "./operator/findings.ts"
import { checkoutRejections } from "./operator/rejection.ts"
import { CaptureReport } from "./payment/capture.ts"
import { requestStates, sagaStatuses } from "./payment/documents.ts"
import { SignalEvent } from "./store/signals.ts"

const Text = Schema.NullOr(Schema.String)
const Millis = Schema.Int
const Status = Schema.Literals(bookingStatuses)

/** Where a listing stands after a program has run. */
export const ListingState = Schema.Struct({
  listingId: Schema.String,
  slug: Schema.String,
  status: Schema.Literals(listingStatuses),
  version: Schema.Natural,
})
export type ListingState = typeof ListingState.Type

export const AvailabilityChange = Schema.Struct({ daysChanged: Schema.Natural })
export type AvailabilityChange = typeof AvailabilityChange.Type

export const Checkout = Schema.Struct({
  /** This is also the id of the booking, the hold, the fee row and the capture request. */
  sagaId: Schema.String,
  paymentIntentId: Schema.String,
  /**
   * Give it to Stripe.js in this customer's browser. It is never stored or logged. Encoding a `Checkout` reveals it.
   */
  clientSecret: Schema.RedactedFromValue(Schema.String),
  amountMinor: Schema.Natural,
  currency: Schema.String,
  /** When the seats go back if the card has not been authorised. */
  expiresAt: Millis,
})
export type Checkout = typeof Checkout.Type

export const Quote = Schema.Struct({
  tickets: Schema.Array(Ticket),
  /** The number of seats. */
  quantity: Schema.Natural,
  amountMinor: Schema.Natural,
  currency: Schema.String,
})
export type Quote = typeof Quote.Type

/** One departure in a calendar. */
export const CalendarEntry = Schema.Struct({
  date: Schema.String,
  startTime: Schema.String,
  startsAt: Millis,
  bookableUntil: Millis,
  status: Schema.Literals(departureStatuses),
  /** The seats that nobody has, even if the departure is CLOSED. */
  remainingCapacity: Schema.Natural,
  /** The price of each of the listing's ticket types on this departure. */
  ticketPrices: Schema.Record(Schema.String, Schema.Natural),
})
export type CalendarEntry = typeof CalendarEntry.Type

/** A host may have stored a value that is not JSON, such as a Timestamp. It is sent as `JSON.stringify` writes it. */
const HostsMap = OpenMap.pipe(
  Schema.decode({
    decode: SchemaGetter.passthrough(),
    encode: SchemaGetter.transform((map) => JSON.parse(JSON.stringify(map)) as typeof map),
  }),
)

/** A booking as it is read, and not as Firestore stores it, so it encodes as JSON. */
export const Booking = Schema.Struct({
  ...Struct.map(BookingSchema.fields, Schema.toType),
  // A stored ticket carries the host's own fields along, and this leaves them out.
  tickets: Schema.optionalKey(Schema.NullOr(Schema.Array(Ticket))),
  details: Schema.optionalKey(Schema.NullOr(HostsMap)),
})
export type Booking = StoredBooking

/** One confirmed booking in a manifest. */
export const ManifestEntry = Schema.Struct({ ...Booking.fields, sagaId: Schema.String })
export type ManifestEntry = typeof ManifestEntry.Type

export const Settlement = Schema.Struct({
  sagaId: Schema.String,
  /** What this call changed. RECORDED means a refund or a signal, and NONE means that there was nothing left to do. */
  change: Schema.Literals(settlementChanges),
  /**
   * DUPLICATE means that Stripe reported money which the saga already showed as captured. The booking may still change.
   */
  saga: Schema.Literals(["DUPLICATE", "UPDATED", "UNCHANGED"]),
  /** The booking's status afterwards. */
  booking: Status,
  /** Stripe's status for the intent, or null if the checkout has none. */
  intentStatus: Text,
})
export type Settlement = typeof Settlement.Type

/** What has come of `refundBooking`, `cancelBooking` or `changeBooking`. */
export const BookingUpdate = Schema.Struct({
  sagaId: Schema.String,
  /** The booking's status afterwards. */
  booking: Status,
  /** Null if nothing was to be refunded. */
  refund: Schema.NullOr(
    Schema.Struct({
      refundId: Schema.String,
      amountMinor: Schema.Natural,
      currency: Schema.String,
      state: Schema.Literals(refundStates),
      /**
       * Whether Stripe has it. If not, reconciliation sends a REQUESTED refund, and any other waits for an operator.
       */
      sent: Schema.Boolean,
    }),
  ),
  /** The same request had had its effect already. The cancellation of an unpaid checkout keeps no record of that. */
  repeated: Schema.Boolean,
  dryRun: Schema.Boolean,
})
export type BookingUpdate = typeof BookingUpdate.Type

export const CancelDepartureResult = Schema.Struct({
  /** How many checkouts the cancellation has ended, or would end, in this call and in earlier ones. */
  checkouts: Schema.Natural,
  /** What Stripe has refunded to them in all, or would have, counting any refunds from before the cancellation. */
  refundedMinor: Schema.Natural,
  /** Null if none of them has a card payment, or if they are in several currencies. */
  currency: Text,
  /**
   * How many of them are still charged or have other work left. Reconciliation finishes them, except any that `status`
   * shows.
   */
  unfinished: Schema.Natural,
  dryRun: Schema.Boolean,
})
export type CancelDepartureResult = typeof CancelDepartureResult.Type

export const WebhookResult = Schema.Union([
  Schema.TaggedStruct("Ignored", { why: Schema.Literals(["event_type", "livemode", "not_ours"]) }),
  Schema.TaggedStruct("Settled", Settlement.fields),
])
export type WebhookResult = typeof WebhookResult.Type

/** Where a checkout stands. The status of a document that is missing, or does not decode, is null. */
const Statuses = Schema.Struct({
  sagaId: Schema.String,
  booking: Schema.NullOr(Status),
  saga: Schema.NullOr(Schema.Literals(sagaStatuses)),
  request: Schema.NullOr(Schema.Literals(requestStates)),
  incidentOpen: Schema.Boolean,
  /** What is still to be sent to the customer, and what the organization owes, which is negative if it has been overcharged. */
  owedToCustomerMinor: Schema.Natural,
  owedByOrganizationMinor: Schema.Int,
})
export type Statuses = typeof Statuses.Type

export const CommandResult = Schema.Struct({
  ...Statuses.fields,
  dryRun: Schema.Boolean,
  /** The documents that the command itself changed, or would change, before any capture or settlement. */
  changes: Schema.Array(Schema.String),
  /** What came of the capture, if the command ran one. */
  capture: Schema.NullOr(CaptureReport),
})
export type CommandResult = typeof CommandResult.Type

export const RetryAllResult = Schema.Struct({
  retried: Schema.Array(CommandResult),
  /** These were left alone, because a card should not be charged unseen for a departure that has left. */
  departed: Schema.Array(Schema.String),
  failed: Schema.Array(Schema.Struct({ sagaId: Schema.String, message: Schema.String })),
})
export type RetryAllResult = typeof RetryAllResult.Type

const PaymentIncidentSummary = Schema.Struct({
  ...Statuses.fields,
  /** The reason of the problem to deal with first. */
  reason: Text,
  lastErrorCode: Text,
  hasStuckRefund: Schema.Boolean,
  amountMinor: Schema.NullOr(Schema.Natural),
  currency: Text,
  departsAt: Schema.NullOr(Millis),
  /** The nearest deadline among its problems, or else the departure. */
  deadline: Schema.NullOr(Millis),
})
export type PaymentIncidentSummary = typeof PaymentIncidentSummary.Type

export const Incidents = Schema.Struct({
  payments: Schema.Array(PaymentIncidentSummary),
  /** For an outbox row that names no listing, `listingId` is `outbox-` and the row's id. */
  catalog: Schema.Array(Schema.Struct({ listingId: Schema.String, reasons: Schema.Array(Schema.String), date: Text })),
  /** Listings whose checkouts Stripe has refused within the last day. */
  rejections: Schema.Array(Schema.toType(checkoutRejections.schema)),
})
export type Incidents = typeof Incidents.Type

export const CheckReport = Schema.Struct({
  listings: Schema.Natural,
  bookings: Schema.Natural,
  /** How many findings there are, whether or not they are listed. */
  total: Schema.Natural,
  /** The first thousand. */
  findings: Schema.Array(
    Schema.Struct({ kind: Schema.Literals(findingKinds), path: Schema.String, detail: Schema.String }),
  ),
})
export type CheckReport = typeof CheckReport.Type

/** Every kind of row that the package adds to the outbox. */
export const OutboxEvent = Schema.Union([ListingEvent, BookingEvent, SignalEvent])
export type OutboxEvent = typeof OutboxEvent.Type
