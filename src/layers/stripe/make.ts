/** Builds the `Stripe` service on a transport. The real and the fake Stripe share everything from here up. */
import * as Effect from "effect/Effect"
import * as Layer from "effect/Layer"
import * as Schema from "effect/Schema"
import * as Semaphore from "effect/Semaphore"
import { withoutUndefined } from "../../domain/base/fields.ts"
import { type Instant, secondMs } from "../../domain/base/time.ts"
import { OpenMap, StripeId } from "../../domain/base/values.ts"
import { hintOf, moneyBackEventTypes } from "../../domain/payment/stripe-events.ts"
import { seal } from "../../services/sealed.ts"
import { Stripe, type StripeCall, type StripeCalls } from "../../services/Stripe.ts"
import { IntentJson, intentOf, listOf, RefundJson, refundOf, ReversalJson } from "./replies.ts"
import { createParameters, type StripeRequest, type StripeTransport } from "./requests.ts"
import { intentWithId, retrieveIntent, undecodableReply } from "./retrieve.ts"
import { sendOn } from "./send.ts"

const EventList = listOf(Schema.StructWithRest(Schema.Struct({ id: StripeId }), [OpenMap]))

const inSeconds = (at: Instant): number => Math.floor(at / secondMs)

export const makeStripe = (
  transport: StripeTransport,
  pace: Semaphore.Semaphore = Semaphore.makeUnsafe(1),
): Stripe["Service"] => {
  const send = sendOn(transport)
  const change = (request: Extract<StripeRequest, { operation: "capture" | "cancel" }>): StripeCall =>
    Effect.flatMap(send(request, IntentJson), (intent) => Effect.map(intentWithId(intent, request.intentId), intentOf))
  return seal<StripeCalls>({
    pace,
    create: (intent, idempotencyKey) =>
      Effect.map(
        send({ operation: "create", parameters: createParameters(intent), idempotencyKey }, IntentJson),
        intentOf,
      ),
    retrieve: (intentId, depth = "intent", restId) => retrieveIntent(send, intentId, depth, restId),
    capture: (intentId, idempotencyKey) => change({ operation: "capture", intentId, idempotencyKey }),
    cancel: (intentId) => change({ operation: "cancel", intentId }),
    refund: (intentId, { id, promiseId, amountMinor }, idempotencyKey) => {
      const metadata = { refundId: id, ...withoutUndefined({ promiseId: promiseId ?? undefined }) }
      const parameters = { payment_intent: intentId, amount: amountMinor, metadata }
      return send({ operation: "refund", parameters, idempotencyKey }, RefundJson).pipe(
        Effect.map(refundOf),
        Effect.filterOrFail(({ refundId }) => refundId === id, undecodableReply),
      )
    },
    reverse: ({ id, transferId, amountMinor, refundsFee }, idempotencyKey) => {
      const parameters = { amount: amountMinor, refund_application_fee: refundsFee, metadata: { reversalId: id } }
      return Effect.asVoid(send({ operation: "reverse", transferId, parameters, idempotencyKey }, ReversalJson))
    },
    listEvents: (from, until, afterId) => {
      const created = { gte: inSeconds(from), lt: inSeconds(until) }
      const parameters = {
        types: [...moneyBackEventTypes],
        created,
        limit: 100,
        ...(afterId === null ? {} : { starting_after: afterId }),
      }
      return Effect.map(send({ operation: "listEvents", parameters }, EventList), ({ data, has_more }) => ({
        hints: data.flatMap((event) => hintOf(event) ?? []),
        afterId: has_more ? (data.at(-1)?.id ?? null) : null,
        isEmpty: data.length === 0,
      }))
    },
  })
}

/** Provides `Stripe` on a transport of your own. Its replies are decoded, classified and timed like the SDK's. */
export const stripeLayerFrom = (transport: StripeTransport): Layer.Layer<Stripe> =>
  Layer.succeed(Stripe, makeStripe(transport))
