import { intentOptionsLayer } from "effect-bookings"
import { type BookingsFunctions, type Callables, makeCallables, makeFunctions } from "effect-bookings/firebase"
import { initializeApp } from "firebase-admin/app"

initializeApp()

/** The options are written once, so the functions and the callables have the same fee, names and region. */
const options = {
  policy: { feeBps: 1000 },
  layer: intentOptionsLayer(({ title, date, startTime }) => ({ description: `${date} ${startTime}: ${title}` })),
}

export const bookingFunctions: BookingsFunctions = makeFunctions(options)

/** The programs check their own input but no identity, so every way in goes through one of these. */
export const callables: Callables = makeCallables(options)
