/**
 * The live layers and the factory for the six functions. Importing this has no side effects, and does not load Stripe.
 */
export { type BookingsFunctions, type FunctionsOptions, makeFunctions } from "./entry/firebase/functions.ts"
export { type CatalogEvent, writeCaptureRequest, writeCatalogEvent } from "./entry/firebase/host-writes.ts"
export { bookingsLayer, type BookingsOptions } from "./entry/firebase/layer.ts"
export { firestoreLayer, type StoreOptions } from "./layers/firestore/admin.ts"
export { stripeLayer, stripeWebhooksLayer } from "./layers/stripe/sdk.ts"
