import { type Booking, BookingEvent, bookings, findDocument, formatMoney } from "effect-bookings"
import * as ManagedRuntime from "effect/ManagedRuntime"
import * as Option from "effect/Option"
import * as Schema from "effect/Schema"
import { getFirestore } from "firebase-admin/firestore"
import { onDocumentCreated } from "firebase-functions/v2/firestore"
import { bookingFunctions } from "./bookings.js"

const runtime = ManagedRuntime.make(bookingFunctions.layer)

/** The booking has all that a confirmation needs, as it was when the customer bought it. */
const confirmationOf = ({ reference, title, date, startTime, tickets, amountMinor, currency }: Booking): string =>
  [
    `Booking ${reference}: ${title}, ${date} at ${startTime}`,
    ...(tickets ?? []).map((ticket) => `${ticket.count} x ${ticket.title}`),
    `Total ${formatMoney(amountMinor, currency)}`,
  ].join("\n")

/** A trigger can fire more than once, so the message is stored under the event's own id. */
export const queueConfirmation = onDocumentCreated(
  { document: "outbox/{id}", region: "us-west4", retry: true },
  async ({ data }) => {
    const event = Option.getOrUndefined(Schema.decodeUnknownOption(BookingEvent)(data?.data()))
    if (data === undefined || event?.type !== "booking.confirmed") return
    const booking = await runtime.runPromise(findDocument(bookings, event.payload.sagaId))
    if (booking === null) return
    await getFirestore()
      .doc(`mailQueue/${data.id}`)
      .set({ customerId: booking.customerId, text: confirmationOf(booking) }, { merge: true })
  },
)
