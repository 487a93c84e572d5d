import * as Context from "effect/Context"
import type * as Effect from "effect/Effect"
import type { ProviderUnavailable, Refused, StripeRefusal } from "../domain/errors.ts"
import type { CreateOptions } from "../domain/payment/create-options.ts"
import type { Intent } from "../domain/payment/intent.ts"

/** A manual-capture destination charge. */
export interface NewIntent extends CreateOptions {
  readonly sagaId: string
  readonly amountMinor: number
  readonly currency: string
  readonly feeMinor: number
  readonly stripeAccountId: string
}

/** `Refused` is Stripe's definite no. Whatever else goes wrong is `ProviderUnavailable`, and its result is unknown. */
export type StripeError = ProviderUnavailable | Refused<StripeRefusal>

export type StripeCall<A = Intent> = Effect.Effect<A, StripeError>

/** Stripe's payment intents. Each call is sent once and has a deadline; whether to try again is the caller's choice. */
export class Stripe extends Context.Service<
  Stripe,
  {
    readonly create: (intent: NewIntent, idempotencyKey: string) => StripeCall
    /** A reply under an idempotency key may be a replay of an old one. This call always gives the intent as it is now. */
    readonly retrieve: (intentId: string) => StripeCall
    readonly capture: (intentId: string, idempotencyKey: string) => StripeCall
    readonly cancel: (intentId: string) => StripeCall
  }
>()("effect-bookings/Stripe") {}
