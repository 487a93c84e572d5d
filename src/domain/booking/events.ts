import * as Schema from "effect/Schema"
import { cancelCauses } from "../cancel-causes.ts"
import { eventOf } from "../journal.ts"

const OptionalText = Schema.NullOr(Schema.String)

/** The two ids are null only if the booking's document was too damaged to say. */
const booking = { sagaId: Schema.String, listingId: OptionalText, organizationId: OptionalText }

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
  eventOf(["booking.changed"], { ...booking, date: Schema.String, startTime: Schema.String, quantity: Schema.Natural }),
])
export type BookingEvent = typeof BookingEvent.Type
