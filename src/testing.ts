/** The in-memory layers, the fake Stripe, fault injection and a fixture. */
export { publishedTour, type TourOptions } from "./entry/testing/fixtures.ts"
export { testLayer, TestWorld } from "./entry/testing/world.ts"
export { FakeStripe, type StripeFailure } from "./layers/memory/fake-stripe.ts"
export type { Call, Fault } from "./layers/memory/network.ts"
export { serveFakeStripe } from "./layers/memory/stripe-server.ts"
