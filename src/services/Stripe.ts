import * as Context from "effect/Context"
import type * as Effect from "effect/Effect"
import type { ProviderUnavailable, Refused, StripeRefusal } from "../domain/errors.ts"
import type { CreateOptions } from "../domain/payment/create-options.ts"
import type { Intent, StripeRefund } from "../domain/payment/intent.ts"
import type { Reversal } from "../domain/payment/money-back.ts"
import type { Refund } from "../domain/payment/refund.ts"
import type { Instant } from "../domain/time.ts"

/** A manual-capture destination charge. */
export interface NewIntent extends CreateOptions {
  readonly sagaId: string
  readonly amountMinor: number
  readonly currency: string
  readonly feeMinor: number
  readonly stripeAccountId: string
}

/** One page of Stripe's events about money going back, newest first. */
interface EventPage {
  readonly intentIds: ReadonlyArray<string>
  /** The event after which the next page starts, or null if this page is the last. */
  readonly afterId: string | null
  readonly isEmpty: boolean
}

/** `Refused` is Stripe's definite no. Whatever else goes wrong is `ProviderUnavailable`, and its result is unknown. */
export type StripeError = ProviderUnavailable | Refused<StripeRefusal>

export type StripeCall<A = Intent> = Effect.Effect<A, StripeError>

/** Each request is sent once and has a deadline. Whether to try again is the caller's choice. */
export class Stripe extends Context.Service<
  Stripe,
  {
    readonly create: (intent: NewIntent, idempotencyKey: string) => StripeCall
    /**
     * A reply under an idempotency key may be a replay of an old one. This call always gives the intent as it is now.
     * Its books are read too if they are asked for, or if the charge shows a refund or a dispute.
     */
    readonly retrieve: (intentId: string, options?: { readonly withBooks: boolean }) => StripeCall
    readonly capture: (intentId: string, idempotencyKey: string) => StripeCall
    readonly cancel: (intentId: string) => StripeCall
    /** Refunds the customer from the platform's balance, and leaves the organization's transfer alone. */
    readonly refund: (intentId: string, refund: Refund) => StripeCall<StripeRefund>
    readonly reverse: (reversal: Reversal) => StripeCall<void>
    /** The events that were created from `from` up to, but not including, `until`. Stripe keeps them for 30 days. */
    readonly listEvents: (from: Instant, until: Instant, afterId: string | null) => StripeCall<EventPage>
  }
>()("effect-bookings/Stripe") {}
