import * as Schema from "effect/Schema"
import { cancelCauses } from "../payment/documents.ts"
import { eventOf } from "../store/journal.ts"

const OptionalText = Schema.NullOr(Schema.String)

/** The two ids are null only if the booking's document was too damaged to say. */
const booking = { sagaId: Schema.String, listingId: OptionalText, organizationId: OptionalText }

const Place = Schema.Struct({ date: Schema.String, startTime: Schema.String, quantity: Schema.Natural })

/** Tells the host what has become of a booking. */
export const BookingEvent = Schema.Union([
  eventOf(["booking.confirmed", "booking.refunded"], booking),
  // A row in format 1 has no cause.
  eventOf(["booking.canceled"], { ...booking, cause: Schema.optionalKey(Schema.Literals(cancelCauses)) }),
  eventOf(["booking.refund_sent"], {
    ...booking,
    refundId: Schema.String,
    amountMinor: Schema.Natural,
    currency: Schema.String,
  }),
  // A row in format 2 does not say what the booking was changed from.
  eventOf(["booking.changed"], { ...booking, ...Place.fields, from: Schema.optionalKey(Place) }),
])
export type BookingEvent = typeof BookingEvent.Type
