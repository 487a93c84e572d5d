/**
 * The checkout callable, for a host that takes its functions from `effect-bookings/functions`. The two are bundled
 * together. This is an entry of its own because a callable loads Firebase Auth, which the six functions do not need.
 */
import * as WithLayer from "./entry/firebase/checkout.ts"
import type { FunctionsOptions } from "./functions.ts"

export type { CheckoutCallable } from "./entry/firebase/checkout.ts"

/** `startCheckout` as a callable. The customer is whoever is signed in, whatever the input says. */
export const makeCheckout: (options?: FunctionsOptions) => WithLayer.CheckoutCallable = WithLayer.makeCheckout
