import { intentOptionsLayer } from "effect-bookings"
import { type BookingsFunctions, makeFunctions } from "effect-bookings/firebase"
import { initializeApp } from "firebase-admin/app"

initializeApp()

/** The options are written once. The callables run on `bookingFunctions.layer`, so they get the same fee and names. */
export const bookingFunctions: BookingsFunctions = makeFunctions({
  policy: { feeBps: 1000 },
  layer: intentOptionsLayer(({ title, date, startTime }) => ({ description: `${date} ${startTime}: ${title}` })),
})
