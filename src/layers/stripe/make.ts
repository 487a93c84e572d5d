/** The part of the Stripe service that is the same on every transport: what we ask, and what an answer means. */
import * as Effect from "effect/Effect"
import * as Layer from "effect/Layer"
import * as Option from "effect/Option"
import * as Redacted from "effect/Redacted"
import * as Schema from "effect/Schema"
import { type ProviderCode, ProviderUnavailable, Refused, type StripeRefusal } from "../../domain/errors.ts"
import type { Intent } from "../../domain/payment/intent.ts"
import { secondMs } from "../../domain/time.ts"
import { Currency, StripeId } from "../../domain/values.ts"
import { InsideTransaction } from "../../services/Firestore.ts"
import { Policy } from "../../services/Policy.ts"
import { type NewIntent, Stripe, type StripeCall, type StripeError } from "../../services/Stripe.ts"
import { waitingForStripe } from "../../support/deadlines.ts"
import { log } from "../../support/log.ts"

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

export type StripeRequest =
  | { readonly operation: "create"; readonly parameters: CreateParameters; readonly idempotencyKey: string }
  | {
      readonly operation: "retrieve"
      readonly intentId: string
      readonly parameters: { readonly expand: Array<string> }
    }
  | { readonly operation: "capture"; readonly intentId: string; readonly idempotencyKey: string }
  | { readonly operation: "cancel"; readonly intentId: string }

export interface StripeReply {
  readonly status: number
  readonly body: unknown
  /** The reply is one that Stripe stored under the idempotency key. */
  readonly replayed: boolean
}

/** Sends one request once. It fails only if there was no reply at all, and may never return. */
export type StripeTransport = (request: StripeRequest) => Effect.Effect<StripeReply, ProviderUnavailable>

const nullish = <S extends Schema.Top>(schema: S): Schema.optional<Schema.NullOr<S>> =>
  Schema.optional(Schema.NullOr(schema))

const Charge = Schema.Struct({
  amount_refunded: Schema.Natural,
  refunded: Schema.optional(Schema.Boolean),
  disputed: Schema.Boolean,
  application_fee_amount: nullish(Schema.Natural),
  payment_method_details: nullish(
    Schema.Struct({ card: nullish(Schema.Struct({ capture_before: nullish(Schema.Natural) })) }),
  ),
})

const decodeIntent = Schema.decodeUnknownOption(
  Schema.Struct({
    id: StripeId,
    status: Schema.String,
    currency: Currency,
    amount: Schema.Natural,
    amount_capturable: Schema.optional(Schema.Natural),
    amount_received: Schema.Natural,
    application_fee_amount: nullish(Schema.Natural),
    client_secret: nullish(Schema.String),
    latest_charge: nullish(Schema.Union([Charge, Schema.String])),
    review: nullish(Schema.Union([Schema.Struct({ open: Schema.Boolean }), Schema.String])),
  }),
)

/**
 * How much of what was captured has been refunded. Older API versions also count the uncaptured rest of a part capture
 * in `amount_refunded`, and a capture made in the Dashboard may still do so. The rest is taken to be included when the
 * amount is exactly the rest, or when it reaches what was captured although the charge is not wholly refunded.
 */
const refundedOf = (charge: typeof Charge.Type, amount: number, received: number): number => {
  if (charge.refunded === true) return received
  const [shown, rest] = [charge.amount_refunded, amount - received]
  const includesRest = shown === rest || (shown > rest && shown >= received)
  return includesRest ? shown - rest : shown
}

const intentOf = (request: StripeRequest, body: unknown): Intent | null => {
  const intent = Option.getOrNull(decodeIntent(body))
  if (intent === null || (request.operation !== "create" && intent.id !== request.intentId)) return null
  // A read asks for the charge and the review. With only their ids, a refund or an open review would go unseen.
  const isUnexpanded = typeof intent.latest_charge === "string" || typeof intent.review === "string"
  if (request.operation === "retrieve" && isUnexpanded) return null
  const charge = typeof intent.latest_charge === "string" ? null : intent.latest_charge
  const captureBefore = charge?.payment_method_details?.card?.capture_before
  return {
    id: intent.id,
    status: intent.status,
    currency: intent.currency,
    amountMinor: intent.amount,
    capturableMinor: intent.amount_capturable ?? intent.amount,
    receivedMinor: intent.amount_received,
    refundedMinor: charge ? refundedOf(charge, intent.amount, intent.amount_received) : 0,
    // Stripe caps the fee at what was captured.
    feeMinor: Math.min(charge?.application_fee_amount ?? intent.application_fee_amount ?? 0, intent.amount_received),
    disputed: charge?.disputed ?? false,
    underReview: typeof intent.review === "object" && intent.review?.open === true,
    captureBefore: typeof captureBefore === "number" ? captureBefore * secondMs : null,
    clientSecret: typeof intent.client_secret === "string" ? Redacted.make(intent.client_secret) : null,
  }
}

/** An error's body embeds the intent, with its client secret and an email. Only the type and the code are read. */
const decodeError = Schema.decodeUnknownOption(
  Schema.Struct({
    error: Schema.Struct({
      type: Schema.Literals(["api_error", "card_error", "idempotency_error", "invalid_request_error"]),
      code: nullish(Schema.String),
    }),
  }),
)

const transientCodes = new Map<unknown, ProviderCode>([
  ["rate_limit", "rate_limited"],
  ["lock_timeout", "rate_limited"],
  ["idempotency_key_in_use", "conflict"],
  [401, "key_rejected"],
  [403, "key_rejected"],
  [409, "conflict"],
  [424, "server_error"],
  [429, "rate_limited"],
])

const refusalOf = (status: number, code: string): StripeRefusal | null => {
  if (status === 402) return "payment_declined"
  if (status === 404) return code === "resource_missing" ? "intent_missing" : null
  if (status === 400) return code === "payment_intent_unexpected_state" ? "unexpected_state" : "request_rejected"
  return null
}

/** A refusal takes a definite no, in Stripe's own shape. Whatever else comes back is unknown. */
const failureOf = ({ status, body, replayed }: StripeReply): StripeError => {
  if (status >= 500) return new ProviderUnavailable({ code: replayed ? "stored_failure" : "server_error" })
  const error = Option.getOrUndefined(decodeError(body))?.error
  const transient = transientCodes.get(error?.code) ?? transientCodes.get(status)
  if (transient !== undefined || error === undefined)
    return new ProviderUnavailable({ code: transient ?? "undecodable_reply" })
  const detail = /^[a-z][a-z_]{0,79}$/.exec(error.code ?? "")?.[0] ?? error.type
  const reason = refusalOf(status, detail)
  return reason === null ? new ProviderUnavailable({ code: "undecodable_reply" }) : new Refused({ reason, detail })
}

const createParameters = ({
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

export const makeStripe = (transport: StripeTransport): Stripe["Service"] => {
  const send = Effect.fnUntraced(function* (request: StripeRequest) {
    // A transaction's body can run many times, and its locks would be held for as long as Stripe takes.
    if (yield* InsideTransaction) return yield* Effect.die(new Error("Stripe was called inside a transaction"))
    const { stripeCallMs } = yield* Policy
    const reply = yield* waitingForStripe(stripeCallMs)(transport(request))
    const intent = reply.status === 200 ? intentOf(request, reply.body) : null
    if (intent !== null) return intent
    const failure = failureOf(reply)
    if (failure._tag === "ProviderUnavailable" && failure.code === "key_rejected") {
      yield* log("Error", "stripe_key_rejected", { status: reply.status, operation: request.operation })
    }
    return yield* failure
  })
  const call = (request: StripeRequest): StripeCall =>
    Effect.withSpan(send(request), `Stripe.${request.operation}`, { kind: "client", captureStackTrace: false })
  return Stripe.of({
    create: (intent, idempotencyKey) =>
      call({ operation: "create", parameters: createParameters(intent), idempotencyKey }),
    retrieve: (intentId) =>
      call({ operation: "retrieve", intentId, parameters: { expand: ["latest_charge", "review"] } }),
    capture: (intentId, idempotencyKey) => call({ operation: "capture", intentId, idempotencyKey }),
    cancel: (intentId) => call({ operation: "cancel", intentId }),
  })
}

/** Provides `Stripe` on a transport of your own. Its replies are decoded, classified and timed like the SDK's. */
export const stripeLayerFrom = (transport: StripeTransport): Layer.Layer<Stripe> =>
  Layer.succeed(Stripe, makeStripe(transport))
