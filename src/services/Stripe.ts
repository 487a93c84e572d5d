import * as Context from "effect/Context"
import type * as Effect from "effect/Effect"
import type { ProviderUnavailable, Refused } from "../domain/errors.ts"
import type { CreateOptions } from "../domain/payments/create-options.ts"
import type { Intent } from "../domain/payments/intent.ts"

/** A manual-capture destination charge. */
export interface NewIntent extends CreateOptions {
  readonly sagaId: string
  readonly amountMinor: number
  readonly currency: string
  readonly feeMinor: number
  readonly stripeAccountId: string
}

/** `Refused` is Stripe's definite no about this payment. Everything else that goes wrong is unknown. */
export type StripeCall = Effect.Effect<Intent, ProviderUnavailable | Refused>

/** Stripe's payment intents. Each call is sent once and has a deadline; whether to try again is the caller's choice. */
export class Stripe extends Context.Service<
  Stripe,
  {
    readonly create: (intent: NewIntent, idempotencyKey: string) => StripeCall
    /** The only call whose reply is never a replay, and the only one that shows refunds and disputes. */
    readonly retrieve: (intentId: string) => StripeCall
    readonly capture: (intentId: string, idempotencyKey: string) => StripeCall
    readonly cancel: (intentId: string) => StripeCall
  }
>()("effect-bookings/Stripe") {}
