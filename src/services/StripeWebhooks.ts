import * as Context from "effect/Context"
import type * as Effect from "effect/Effect"
import type { Refused } from "../domain/errors.ts"
import { type Sealed, unseal } from "./sealed.ts"

export interface WebhookRequest {
  /** The bytes as they arrived. A body that was parsed and written out again does not verify. */
  readonly rawBody: Uint8Array | string
  /** The `Stripe-Signature` header. */
  readonly signature: string | undefined
}

export interface Webhooks {
  /** Whether this deployment takes real money. */
  readonly livemode: boolean
  /** The parsed event, if Stripe signed these bytes within the last five minutes. */
  readonly verify: (request: WebhookRequest) => Effect.Effect<unknown, Refused<"bad_signature">>
}

/** This is a separate service from `Stripe`, so that only the webhook's function needs the signing secret. */
export class StripeWebhooks extends Context.Service<StripeWebhooks, Sealed<Webhooks>>()(
  "effect-bookings/StripeWebhooks",
) {}

export const useWebhooks: Effect.Effect<Webhooks, never, StripeWebhooks> = StripeWebhooks.useSync(unseal)
