/**
 * The live layers and the factories for the six functions and for callables. Importing this has no side effects, and
 * does not load Stripe.
 */
export { type Callable, type Callables, type Caller, makeCallables } from "./entry/firebase/callables.ts"
export { type CheckoutCallable, makeCheckout } from "./entry/firebase/checkout.ts"
export { type BookingsFunctions, makeFunctions } from "./entry/firebase/functions.ts"
export { type CatalogEvent, writeCaptureRequest, writeCatalogEvent } from "./entry/firebase/host-writes.ts"
export { bookingsLayer, type BookingsOptions } from "./entry/firebase/layer.ts"
export type { FunctionsOptions } from "./entry/firebase/options.ts"
export { firestoreLayer, type StoreOptions } from "./layers/firestore/admin.ts"
export { stripeLayer, stripeWebhooksLayer } from "./layers/stripe/sdk.ts"
