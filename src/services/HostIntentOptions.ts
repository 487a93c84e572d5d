import * as Context from "effect/Context"
import * as Layer from "effect/Layer"
import type { PricedOrder } from "../domain/booking/card-sale.ts"
import type { IntentOptions } from "../domain/payment/create-options.ts"

type OptionsFor = (order: PricedOrder) => IntentOptions

/** A service rather than part of checkout's input, because most of that input comes from a browser. */
export const HostIntentOptions: Context.Reference<OptionsFor> = Context.Reference<OptionsFor>(
  "effect-bookings/HostIntentOptions",
  { defaultValue: () => () => ({}) },
)

/** Adds your own description, metadata or allowed payment methods to each intent that `startCheckout` creates. */
export const intentOptionsLayer = (optionsFor: OptionsFor): Layer.Layer<never> =>
  Layer.succeed(HostIntentOptions, optionsFor)
