import * as Effect from "effect/Effect"
import * as Schema from "effect/Schema"
import { Refused } from "../../domain/base/errors.ts"
import type { CheckoutState } from "../../domain/booking/checkout-state.ts"
import { isRecorded } from "../../domain/booking/known-events.ts"
import { sagas } from "../../domain/payment/documents.ts"
import { type Hint, hintOf } from "../../domain/payment/stripe-events.ts"
import type { WebhookResult } from "../../domain/results.ts"
import { readable } from "../../domain/store/collection.ts"
import { type Firestore, useStore } from "../../services/Firestore.ts"
import type { Stripe } from "../../services/Stripe.ts"
import { type StripeWebhooks, useWebhooks, type WebhookRequest } from "../../services/StripeWebhooks.ts"
import { withinAttempt } from "../../support/deadlines.ts"
import { log } from "../../support/log.ts"
import { measured } from "../../support/metrics.ts"
import { handleCaptureRequest } from "../capture/handle-capture-request.ts"
import { followAndSend } from "./send-money-back.ts"
import { type SettlementError, settlementOf } from "./follow-stripe.ts"
import { readCheckout, readCheckoutOf } from "./read-checkout.ts"

const hasBody: (request: unknown) => boolean = Schema.is(
  Schema.Struct({ rawBody: Schema.Union([Schema.String, Schema.Uint8Array]) }),
)

/** Stripe's newer kind of event, which carries no payment. An endpoint sends only one kind. */
const isThinEvent = Schema.is(Schema.Struct({ object: Schema.Literal("v2.core.event") }))

/**
 * The payment whose saga has recorded this intent. The intent's metadata nearly always names that saga, which saves a
 * query. The metadata alone proves nothing, since another product on the same Stripe account could set it.
 */
const findPayment = Effect.fnUntraced(function* ({ intentId, sagaId }: Hint) {
  const named = sagaId === null ? null : yield* readCheckout(sagaId)
  if (named !== null && readable(named.stored.saga).paymentIntentId === intentId) return named
  const [saga] = yield* (yield* useStore).query({
    collection: sagas,
    where: [["paymentIntentId", "==", intentId]],
    limit: 1,
  })
  return saga === undefined ? null : yield* readCheckoutOf(saga)
})

/** Stripe is read unless our own records hold its answer already. */
const settleOn = Effect.fnUntraced(function* (checkout: CheckoutState, hint: Hint) {
  if (isRecorded(checkout, hint)) {
    const status = hint.type === "payment_intent.canceled" ? "canceled" : "succeeded"
    return settlementOf({ before: checkout, changes: {}, after: checkout, isNews: false, intent: { status } })
  }
  const settled = yield* followAndSend(checkout, {
    depth: hint.depth,
    trustsOurCapture: hint.type === "payment_intent.succeeded",
  })
  // Only a new request fires the capture trigger. One that a closed review has reopened is captured from here.
  const wasFrozen = readable(settled.before.stored.request).state === "FROZEN"
  if (wasFrozen && settled.changes.request?.state === "REQUESTED") yield* handleCaptureRequest(checkout.sagaId)
  return settlementOf(settled)
})

/**
 * Verifies a delivery from Stripe and settles the payment that it names. The event is only a hint: events repeat and
 * arrive in any order, so nothing that an event claims is ever recorded.
 *
 * @example
 * const result = yield* handleStripeWebhook({ rawBody: request.rawBody, signature: request.get("stripe-signature") })
 */
export const handleStripeWebhook = Effect.fn("handleStripeWebhook")(
  function* (
    request: WebhookRequest,
  ): Effect.fn.Return<
    WebhookResult,
    SettlementError | Refused<"bad_signature" | "thin_event">,
    Firestore | Stripe | StripeWebhooks
  > {
    if (!hasBody(request)) {
      return yield* new Refused({
        reason: "bad_signature",
        field: "rawBody",
        detail: "Expected the bytes as they arrived",
      })
    }
    const webhooks = yield* useWebhooks
    const body = yield* webhooks.verify(request)
    if (isThinEvent(body)) return yield* new Refused({ reason: "thin_event" })
    const hint = hintOf(body)
    if (hint === null) return { _tag: "Ignored", why: "event_type" }
    if (hint.livemode !== webhooks.livemode) return { _tag: "Ignored", why: "livemode" }

    const checkout = yield* findPayment(hint)
    if (checkout === null) return { _tag: "Ignored", why: "not_ours" }
    return { _tag: "Settled", ...(yield* settleOn(checkout, hint)) }
  },
  withinAttempt,
  measured("handleStripeWebhook"),
)

export type WebhookStatus = 200 | 400 | 500 | 503

const failed = (status: WebhookStatus, code: string): Effect.Effect<WebhookStatus> =>
  Effect.as(log(status === 400 ? "Warn" : "Error", "stripe_webhook", { status, code }), status)

/**
 * Runs `handleStripeWebhook` and gives the HTTP status to answer with. Anything that is unfinished gets a 5xx, so that
 * Stripe sends the event again.
 *
 * @example
 * const status = yield* answerStripeWebhook({ rawBody: request.rawBody, signature: request.get("stripe-signature") })
 */
export const answerStripeWebhook = (
  request: WebhookRequest,
): Effect.Effect<WebhookStatus, never, Firestore | Stripe | StripeWebhooks> =>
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
