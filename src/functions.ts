/**
 * The six functions, for a host that only exports them. The build bundles this entry with Effect, Stripe and
 * firebase-functions, so it starts quickly with no bundler. Its copy of Effect is its own, which is why it neither
 * takes nor gives a layer.
 */
import * as WithLayer from "./entry/firebase/functions.ts"
import type * as Options from "./entry/firebase/options.ts"

export type FunctionsOptions = Omit<Options.FunctionsOptions, "layer">

export type BookingsFunctions = Omit<WithLayer.BookingsFunctions, "layer">

/** Defines the six functions. Nothing is opened or read until one of them runs. */
export const makeFunctions: (options?: FunctionsOptions) => BookingsFunctions = WithLayer.makeFunctions
