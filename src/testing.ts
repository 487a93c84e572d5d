/** The in-memory layers, the fake Stripe, fault injection and a fixture. */
export { publishedTour, type TourOptions } from "./testing/fixtures.ts"
export { testLayer, TestWorld } from "./testing/world.ts"
export { FakeStripe, type StripeFailure } from "./layers/stripe/fake/fake-stripe.ts"
export type { Call, Fault } from "./layers/network.ts"
export { serveFakeStripe } from "./layers/stripe/fake/server.ts"
export { memoryFirestoreLayer } from "./layers/firestore/memory.ts"
export { MemoryDatabase } from "./layers/firestore/memory-database.ts"
export { fakeStripeLayer } from "./layers/stripe/fake/layer.ts"
