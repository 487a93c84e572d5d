/** Every request that the package makes of Stripe, with its parameters spelled as Stripe's API has them. */
import type * as Effect from "effect/Effect"
import type { ProviderUnavailable } from "../../domain/base/errors.ts"
import type { NewIntent } from "../../services/Stripe.ts"

export interface CreateParameters {
  readonly amount: number
  readonly currency: string
  readonly capture_method: "manual"
  readonly application_fee_amount?: number
  readonly transfer_data: { readonly destination: string }
  readonly on_behalf_of?: string
  readonly description?: string
  readonly allowed_payment_method_types?: Array<string>
  readonly metadata: Readonly<Record<string, string>>
}

export interface PageParameters {
  readonly limit: number
  readonly starting_after?: string
}

interface Requests {
  create: { readonly parameters: CreateParameters; readonly idempotencyKey: string }
  retrieve: { readonly intentId: string; readonly parameters: { readonly expand: Array<string> } }
  capture: { readonly intentId: string; readonly idempotencyKey: string }
  cancel: { readonly intentId: string }
  refund: {
    readonly parameters: {
      readonly payment_intent: string
      readonly amount: number
      readonly metadata: Readonly<Record<string, string>>
    }
    readonly idempotencyKey: string
  }
  reverse: {
    readonly transferId: string
    readonly parameters: {
      readonly amount: number
      readonly refund_application_fee: boolean
      readonly metadata: Readonly<Record<string, string>>
    }
    readonly idempotencyKey: string
  }
  listRefunds: { readonly parameters: PageParameters & { readonly payment_intent: string } }
  listDisputes: { readonly parameters: PageParameters & { readonly payment_intent: string } }
  listReversals: { readonly transferId: string; readonly parameters: PageParameters }
  listEvents: {
    readonly parameters: PageParameters & {
      readonly types: Array<string>
      readonly created: { readonly gte: number; readonly lt: number }
    }
  }
}

export type StripeOperation = keyof Requests

export type StripeRequest = {
  [Operation in StripeOperation]: { readonly operation: Operation } & Requests[Operation]
}[StripeOperation]

export interface StripeReply {
  readonly status: number
  readonly body: unknown
  /** The reply is one that Stripe stored under the idempotency key. */
  readonly replayed: boolean
}

/** Sends one request once. It fails only if there was no reply at all, and may never return. */
export type StripeTransport = (request: StripeRequest) => Effect.Effect<StripeReply, ProviderUnavailable>

export const createParameters = ({
  sagaId,
  amountMinor,
  currency,
  feeMinor,
  stripeAccountId,
  onBehalfOf,
  description,
  allowedPaymentMethodTypes,
  metadata,
}: NewIntent): CreateParameters => ({
  amount: amountMinor,
  currency,
  capture_method: "manual",
  ...(feeMinor > 0 ? { application_fee_amount: feeMinor } : {}),
  transfer_data: { destination: stripeAccountId },
  ...(onBehalfOf === true ? { on_behalf_of: stripeAccountId } : {}),
  ...(description ? { description } : {}),
  ...(allowedPaymentMethodTypes ? { allowed_payment_method_types: [...allowedPaymentMethodTypes] } : {}),
  metadata: { ...metadata, sagaId },
})
