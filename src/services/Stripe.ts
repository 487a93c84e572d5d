import * as Context from "effect/Context"
import type * as Effect from "effect/Effect"
import type * as Semaphore from "effect/Semaphore"
import type { ProviderUnavailable, Refused, StripeRefusal } from "../domain/base/errors.ts"
import type { Instant } from "../domain/base/time.ts"
import type { CreateOptions } from "../domain/payment/create-options.ts"
import type { Depth, Intent, UncapturedRestId, StripeRefund } from "../domain/payment/intent.ts"
import type { Hint } from "../domain/payment/stripe-events.ts"
import { type Sealed, unseal } from "./sealed.ts"

/** A manual-capture destination charge. */
export interface NewIntent extends CreateOptions {
  readonly sagaId: string
  readonly amountMinor: number
  readonly currency: string
  readonly feeMinor: number
  readonly stripeAccountId: string
}

export interface NewRefund {
  /** Both ids go into the refund's metadata. An attempt that was begun in format 2 has no promise's id. */
  readonly id: string
  readonly promiseId?: string | null
  readonly amountMinor: number
}

export interface NewReversal {
  /** It goes into the reversal's metadata. */
  readonly id: string
  readonly transferId: string
  readonly amountMinor: number
  readonly refundsFee: boolean
}

/** One page of Stripe's events about money going back, newest first. */
interface EventPage {
  readonly hints: ReadonlyArray<Hint>
  /** The event after which the next page starts, or null if this page is the last. */
  readonly afterId: string | null
  readonly isEmpty: boolean
}

/** `Refused` is Stripe's definite no. Whatever else goes wrong is `ProviderUnavailable`, and its result is unknown. */
export type StripeError = ProviderUnavailable | Refused<StripeRefusal>

export type StripeCall<A = Intent> = Effect.Effect<A, StripeError>

/** Each request has a deadline. One with an unknown result is not sent again, unless the caller chooses to. */
export interface StripeCalls {
  /** Work that nobody is waiting for takes turns with this, so that together it stays within Stripe's rate limit. */
  readonly pace: Semaphore.Semaphore
  readonly create: (intent: NewIntent, idempotencyKey: string) => StripeCall
  /** A reply under an idempotency key may be a replay of an old one. This call always gives the intent as it is now. */
  readonly retrieve: (intentId: string, depth?: Depth, restId?: UncapturedRestId) => StripeCall
  readonly capture: (intentId: string, idempotencyKey: string) => StripeCall
  readonly cancel: (intentId: string) => StripeCall
  /** Refunds the customer from the platform's balance, and leaves the organization's transfer alone. */
  readonly refund: (intentId: string, refund: NewRefund, idempotencyKey: string) => StripeCall<StripeRefund>
  readonly reverse: (reversal: NewReversal, idempotencyKey: string) => StripeCall<void>
  /** The events that were created from `from` up to, but not including, `until`. Stripe keeps them for 30 days. */
  readonly listEvents: (from: Instant, until: Instant, afterId: string | null) => StripeCall<EventPage>
}

/** The payment provider. */
export class Stripe extends Context.Service<Stripe, Sealed<StripeCalls>>()("effect-bookings/Stripe") {}

export const useStripe: Effect.Effect<StripeCalls, never, Stripe> = Stripe.useSync(unseal)
