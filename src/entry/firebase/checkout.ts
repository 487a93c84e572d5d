import * as Effect from "effect/Effect"
import * as Redacted from "effect/Redacted"
import type { CallableFunction } from "firebase-functions/https"
import type { OrderInput } from "../../domain/booking/input.ts"
import type { Checkout } from "../../domain/results.ts"
import { makeCallables } from "./callables.ts"
import type { FunctionsOptions } from "./options.ts"

export type CheckoutCallable = CallableFunction<
  OrderInput,
  Promise<Omit<Checkout, "clientSecret"> & { readonly clientSecret: string }>
>

/**
 * `startCheckout` as a callable. The customer is whoever is signed in, whatever the input says. The answer has the
 * intent's `clientSecret`, with which the browser pays.
 */
export const makeCheckout = (options: FunctionsOptions = {}): CheckoutCallable =>
  makeCallables(options).paymentCallable(
    Effect.fnUntraced(function* (order: OrderInput, { uid }) {
      // It is loaded here, so that it is no part of the other functions' cold starts.
      const { startCheckout } = yield* Effect.promise(() => import("../../programs/checkout/start-checkout.ts"))
      const checkout = yield* startCheckout({ ...order, customerId: uid })
      return { ...checkout, clientSecret: Redacted.value(checkout.clientSecret) }
    }),
  )
