/** Every kind of row that the package adds to the outbox. A host decodes a row with one of these schemas. */
import * as Schema from "effect/Schema"
import { cancelCauses } from "./cancel-causes.ts"
import { catalogEventTypes, CatalogPayload } from "./catalog/event-types.ts"

const event = <const Type extends ReadonlyArray<string>, const Payload extends Schema.Struct.Fields>(
  types: Type,
  payload: Payload,
) => Schema.Struct({ type: Schema.Literals(types), payload: Schema.Struct(payload) })

const OptionalText = Schema.NullOr(Schema.String)

/** Asks for a listing's place in the public catalogue to be brought up to date. */
export const ListingEvent = event(catalogEventTypes, CatalogPayload.fields)
export type ListingEvent = typeof ListingEvent.Type

/** The two ids are null only if the booking's document was too damaged to say. */
const booking = { sagaId: Schema.String, listingId: OptionalText, organizationId: OptionalText }

/** Tells the host what has become of a booking. */
export const BookingEvent = Schema.Union([
  event(["booking.confirmed", "booking.refunded"], booking),
  // A row in format 1 has no cause.
  event(["booking.canceled"], { ...booking, cause: Schema.optionalKey(Schema.Literals(cancelCauses)) }),
  event(["booking.refund_sent"], {
    ...booking,
    refundId: Schema.String,
    amountMinor: Schema.Natural,
    currency: Schema.String,
  }),
  event(["booking.changed"], { ...booking, date: Schema.String, startTime: Schema.String, quantity: Schema.Natural }),
])
export type BookingEvent = typeof BookingEvent.Type

/** Asks for an operator. */
export const SignalEvent = Schema.Union([
  event(["payments.capture_request_frozen", "payments.capture_request_stalled", "payments.attention_required"], {
    sagaId: Schema.String,
    reason: Schema.String,
    code: OptionalText,
    /** The problem's key, for `--problem`. */
    problem: Schema.optionalKey(Schema.String),
  }),
  event(["payments.checkout_rejected"], {
    listingId: Schema.String,
    organizationId: Schema.String,
    code: Schema.String,
  }),
  event(["catalog.projection_refused"], {
    listingId: OptionalText,
    outboxId: OptionalText,
    reason: Schema.String,
    date: OptionalText,
  }),
])
export type SignalEvent = typeof SignalEvent.Type

export const OutboxEvent = Schema.Union([ListingEvent, BookingEvent, SignalEvent])
export type OutboxEvent = typeof OutboxEvent.Type
