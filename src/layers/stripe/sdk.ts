/** Stripe through its own SDK, which is loaded only when one of these layers is built. */
import { Buffer } from "node:buffer"
import type { IncomingMessage } from "node:http"
import { text } from "node:stream/consumers"
import * as Clock from "effect/Clock"
import type * as Config from "effect/Config"
import * as Effect from "effect/Effect"
import * as Layer from "effect/Layer"
import * as Predicate from "effect/Predicate"
import * as Redacted from "effect/Redacted"
import * as Semaphore from "effect/Semaphore"
import { ProviderUnavailable, Refused } from "../../domain/base/errors.ts"
import { seal } from "../../services/sealed.ts"
import { Stripe } from "../../services/Stripe.ts"
import { StripeWebhooks, type WebhookRequest, type Webhooks } from "../../services/StripeWebhooks.ts"
import { apiUrl, secretKey, webhookSecrets } from "../settings.ts"
import { makeStripe } from "./make.ts"
import type { StripeReply, StripeRequest, StripeTransport } from "./requests.ts"
import type Sdk from "stripe"

const loadSdk = Effect.promise(async () => (await import("stripe")).default)

type HttpClient = NonNullable<NonNullable<ConstructorParameters<typeof Sdk>[1]>["httpClient"]>

/**
 * The SDK's own HTTP client has three faults that matter for money. It cannot be aborted, so it can send a capture
 * after our deadline. It sends a request again after a reset connection, even with retries off. And it takes a 503 for
 * a success if the body has no `error`. This client closes its socket on interruption, fails with no `code` for the SDK
 * to retry on, and tells the caller which status it saw.
 */
const httpClient = (origin: URL, signal: AbortSignal, onResponse: (response: IncomingMessage) => void): HttpClient => ({
  getClientName: () => "node",
  makeRequest: async (_host, _port, path, method, headers, body) => {
    // An import of node:http would also load undici, for its WebSocket, and that slows every cold start.
    const { request } =
      origin.protocol === "https:" ? process.getBuiltinModule("node:https") : process.getBuiltinModule("node:http")
    const [response, json] = await new Promise<readonly [IncomingMessage, string]>((resolve, reject) => {
      const fail = (): void => reject(new Error("No answer"))
      request(new URL(path, origin), { method, headers, signal }, (incoming) => {
        text(incoming).then((received) => resolve([incoming, received]), fail)
      })
        .on("error", fail)
        .end(body)
    })
    onResponse(response)
    return {
      getStatusCode: () => response.statusCode ?? 0,
      getHeaders: () => response.headers as Record<string, string>,
      getRawResponse: () => response,
      toStream: () => null,
      // The SDK sets a property on whatever this gives it, outside any handler, so it must be an object.
      toJSON: () =>
        Promise.resolve(json)
          .then(JSON.parse)
          .then((parsed: unknown) => (Predicate.isObject(parsed) ? parsed : {})),
    }
  },
})

const dispatch = (
  { paymentIntents, refunds, transfers, disputes, events }: Sdk,
  request: StripeRequest,
): Promise<unknown> => {
  switch (request.operation) {
    case "create":
      return paymentIntents.create(request.parameters, { idempotencyKey: request.idempotencyKey })
    case "retrieve":
      return paymentIntents.retrieve(request.intentId, request.parameters)
    case "capture":
      return paymentIntents.capture(request.intentId, {}, { idempotencyKey: request.idempotencyKey })
    case "cancel":
      return paymentIntents.cancel(request.intentId)
    case "refund":
      return refunds.create(request.parameters, { idempotencyKey: request.idempotencyKey })
    case "reverse":
      return transfers.createReversal(request.transferId, request.parameters, {
        idempotencyKey: request.idempotencyKey,
      })
    case "listRefunds":
      return refunds.list(request.parameters)
    case "listDisputes":
      return disputes.list(request.parameters)
    case "listReversals":
      return transfers.listReversals(request.transferId, request.parameters)
    case "listEvents":
      return events.list(request.parameters)
  }
}

const sdkTransport =
  <Request>(
    Client: typeof Sdk,
    key: Redacted.Redacted,
    origin: URL,
    send: (client: Sdk, request: Request) => Promise<unknown>,
  ) =>
  (request: Request): ReturnType<StripeTransport> =>
    Effect.promise(async (signal): Promise<StripeReply | undefined> => {
      let response: IncomingMessage | undefined
      const client = new Client(Redacted.value(key), {
        httpClient: httpClient(origin, signal, (seen) => (response = seen)),
        maxNetworkRetries: 0,
        telemetry: false,
      })
      // An SDK error embeds the intent, with its client secret. Its type and code are all that leaves here.
      const body = await send(client, request).catch((error: unknown) =>
        error instanceof Client.errors.StripeError ? { error: { type: error.rawType, code: error.code } } : null,
      )
      return (
        response && {
          status: response.statusCode ?? 0,
          body,
          replayed: response.headers["idempotent-replayed"] === "true",
        }
      )
    }).pipe(Effect.filterOrFail(Predicate.isNotUndefined, () => new ProviderUnavailable({ code: "no_answer" })))

/** Stripe's limit is the account's, so a process has one pace, however often it builds the layer. */
const pace = Semaphore.makeUnsafe(1)

/** Reads `STRIPE_SECRET_KEY`, and `STRIPE_API_URL` if it is set. */
export const stripeLayer: Layer.Layer<Stripe, Config.ConfigError> = Layer.effect(
  Stripe,
  Effect.gen(function* () {
    const [key, origin] = [yield* secretKey, yield* apiUrl]
    return makeStripe(sdkTransport(yield* loadSdk, key, origin, dispatch), pace)
  }),
)

/** Sends a GET for any path, on the same settings. It is for `doctor`, which reads things that no program does. */
export const stripeGets: Effect.Effect<(path: string) => ReturnType<StripeTransport>, Config.ConfigError> = Effect.gen(
  function* () {
    const [key, origin] = [yield* secretKey, yield* apiUrl]
    return sdkTransport(yield* loadSdk, key, origin, (client, path: string) => client.rawRequest("GET", path))
  },
)

export const isLiveKey = (key: Redacted.Redacted): boolean => /^[a-z]+_(org_)?live_/.test(Redacted.value(key))

const toleranceSeconds = 300

/** Reads `STRIPE_WEBHOOK_SECRET`, and `STRIPE_SECRET_KEY` to tell live mode from a sandbox. */
export const stripeWebhooksLayer: Layer.Layer<StripeWebhooks, Config.ConfigError> = Layer.effect(
  StripeWebhooks,
  Effect.gen(function* () {
    const [key, secrets] = [yield* secretKey, yield* webhookSecrets]
    const { webhooks } = yield* loadSdk
    // `constructEvent` is not used, because it throws for a thin event just as it does for a bad signature.
    const parseIfSigned = ({ rawBody, signature = "" }: WebhookRequest, secret: string, now: number): unknown => {
      const body = Buffer.from(rawBody)
      if (webhooks.signature?.verifyHeader(body, signature, secret, toleranceSeconds, undefined, now) !== true)
        throw new Error("Not verified")
      return JSON.parse(body.toString())
    }
    return seal<Webhooks>({
      livemode: isLiveKey(key),
      verify: (request) =>
        Effect.flatMap(Clock.currentTimeMillis, (now) =>
          Effect.firstSuccessOf(
            secrets.map((secret) =>
              Effect.try({
                try: () => parseIfSigned(request, Redacted.value(secret), now),
                // The SDK's error quotes the payload and part of the secret, so it is dropped.
                catch: () => new Refused({ reason: "bad_signature" }),
              }),
            ),
          ),
        ),
    })
  }),
)
