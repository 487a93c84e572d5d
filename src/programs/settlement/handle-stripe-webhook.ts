import * as Effect from "effect/Effect"
import * as Option from "effect/Option"
import * as Schema from "effect/Schema"
import type { ProviderUnavailable, Refused, StoreUnavailable } from "../../domain/errors.ts"
import { sagas } from "../../domain/payments/documents.ts"
import { StripeId } from "../../domain/values.ts"
import { Firestore } from "../../services/Firestore.ts"
import { log } from "../../services/log.ts"
import { withinAttempt } from "../../services/resilience.ts"
import type { Stripe } from "../../services/Stripe.ts"
import { StripeWebhooks, type WebhookRequest } from "../../services/StripeWebhooks.ts"
import { type Settlement, settlePayment } from "./settle.ts"

const intentEventTypes = [
  "payment_intent.amount_capturable_updated",
  "payment_intent.succeeded",
  "payment_intent.canceled",
  "payment_intent.payment_failed",
] as const
const chargeEventTypes = ["charge.refunded", "charge.dispute.created"] as const

/** A payload follows the endpoint's API version, so this asks only for what has never changed. */
const Event = Schema.Union([
  Schema.Struct({
    type: Schema.Literals(intentEventTypes),
    livemode: Schema.Boolean,
    data: Schema.Struct({ object: Schema.Struct({ id: StripeId }) }),
  }),
  Schema.Struct({
    type: Schema.Literals(chargeEventTypes),
    livemode: Schema.Boolean,
    data: Schema.Struct({ object: Schema.Struct({ payment_intent: StripeId }) }),
  }),
])

export type WebhookResult =
  | { readonly _tag: "Ignored"; readonly why: "event_type" | "livemode" | "not_ours" }
  | ({ readonly _tag: "Settled" } & Settlement)

type Services = Firestore | Stripe | StripeWebhooks

/** Verifies a delivery and settles the payment that it names. The event is only a hint to go and ask Stripe. */
export const handleStripeWebhook: (
  request: WebhookRequest,
) => Effect.Effect<WebhookResult, ProviderUnavailable | Refused | StoreUnavailable, Services> = Effect.fn(
  "handleStripeWebhook",
)(function* (request) {
  const webhooks = yield* StripeWebhooks
  const event = Option.getOrUndefined(Schema.decodeUnknownOption(Event)(yield* webhooks.verify(request)))
  if (event === undefined) return { _tag: "Ignored", why: "event_type" } as const
  if (event.livemode !== webhooks.livemode) return { _tag: "Ignored", why: "livemode" } as const

  const { object } = event.data
  const intentId = "id" in object ? object.id : object.payment_intent
  const store = yield* Firestore
  const [saga] = yield* store.query({ collection: sagas, where: [["paymentIntentId", "==", intentId]], limit: 1 })
  if (saga === undefined) return { _tag: "Ignored", why: "not_ours" } as const
  return { _tag: "Settled", ...(yield* settlePayment(saga.ref.id)) } as const
}, withinAttempt)

export type WebhookStatus = 200 | 400 | 500 | 503

const failed = (status: WebhookStatus, code: string): Effect.Effect<WebhookStatus> =>
  Effect.as(log(status === 400 ? "Warn" : "Error", "stripe_webhook", { status, code }), status)

/** `handleStripeWebhook` folded into the HTTP status to answer with. Anything unfinished is 5xx, so Stripe resends. */
export const answerStripeWebhook = (request: WebhookRequest): Effect.Effect<WebhookStatus, never, Services> =>
  handleStripeWebhook(request).pipe(
    Effect.flatMap(({ _tag, ...fields }) =>
      Effect.as(log("Info", "stripe_webhook", { status: 200, ...fields }), 200 as const),
    ),
    Effect.catchTags({
      Refused: ({ reason }) => failed(reason === "bad_signature" ? 400 : 500, reason),
      ProviderUnavailable: ({ code }) => failed(503, code),
      StoreUnavailable: ({ code }) => failed(503, code),
    }),
  )
