import * as Effect from "effect/Effect"
import * as Option from "effect/Option"
import * as Schema from "effect/Schema"
import { type ProviderUnavailable, Refused, type StoreUnavailable } from "../../domain/errors.ts"
import { sagas } from "../../domain/payments/documents.ts"
import { StripeId } from "../../domain/values.ts"
import { Firestore } from "../../services/Firestore.ts"
import { log } from "../../services/log.ts"
import { withinAttempt } from "../../services/resilience.ts"
import type { Stripe } from "../../services/Stripe.ts"
import { StripeWebhooks, type WebhookRequest } from "../../services/StripeWebhooks.ts"
import { handleCaptureRequest } from "../capture/outcome.ts"
import { type Settlement, settlePayment } from "./settle.ts"

const intentEventTypes = [
  "payment_intent.amount_capturable_updated",
  "payment_intent.succeeded",
  "payment_intent.canceled",
  "payment_intent.payment_failed",
] as const
const chargeEventTypes = ["charge.refunded", "charge.dispute.created", "review.closed"] as const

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

const hasBody: (request: unknown) => boolean = Schema.is(
  Schema.Struct({ rawBody: Schema.Union([Schema.String, Schema.Uint8Array]) }),
)

/** Stripe's newer kind of event, which carries no payment. An endpoint sends either that kind or the kind above. */
const isThinEvent = Schema.is(Schema.Struct({ object: Schema.Literal("v2.core.event") }))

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
  if (!hasBody(request)) {
    return yield* new Refused({
      reason: "bad_signature",
      field: "rawBody",
      detail: "Expected the bytes as they arrived",
    })
  }
  const body = yield* webhooks.verify(request)
  if (isThinEvent(body)) return yield* new Refused({ reason: "thin_event" })
  const event = Option.getOrUndefined(Schema.decodeUnknownOption(Event)(body))
  if (event === undefined) return { _tag: "Ignored", why: "event_type" } as const
  if (event.livemode !== webhooks.livemode) return { _tag: "Ignored", why: "livemode" } as const

  const { object } = event.data
  const intentId = "id" in object ? object.id : object.payment_intent
  const store = yield* Firestore
  const [saga] = yield* store.query({ collection: sagas, where: [["paymentIntentId", "==", intentId]], limit: 1 })
  if (saga === undefined) return { _tag: "Ignored", why: "not_ours" } as const
  const settlement = yield* settlePayment(saga.ref.id)
  // An approval reopens the frozen request, and only a new request fires the capture trigger.
  if (event.type === "review.closed" && settlement.change === "AUTHORIZED") yield* handleCaptureRequest(saga.ref.id)
  return { _tag: "Settled", ...settlement } as const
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
      Refused: ({ reason, message }) =>
        reason === "thin_event"
          ? Effect.andThen(log("Error", "configuration_invalid", { detail: message }), failed(400, reason))
          : failed(reason === "bad_signature" ? 400 : 500, reason),
      ProviderUnavailable: ({ code }) => failed(503, code),
      StoreUnavailable: ({ code }) => failed(503, code),
    }),
  )
