/** The fake Stripe's API: requests, errors and idempotency keys, over the payments of `StripeBooks`. */
import { createHmac } from "node:crypto"
import * as Result from "effect/Result"
import { dayMs, type Instant, secondMs } from "../../../domain/base/time.ts"
import type { CreateParameters, StripeReply, StripeRequest } from "../requests.ts"
import { type Denial, StripeBooks } from "./money-back.ts"
import { disputeJson, intentJson, listedRefunds, listJson, refundJson, reversalJson } from "./objects.ts"
import { FakePlatform } from "./platform.ts"
import { liveRateLimits, RateLimiter, type RateLimits } from "./rate-limits.ts"

/** An answer that Stripe gives in place of the usual one. */
export interface StripeFailure {
  readonly status: number
  readonly code?: string
  /** Sent in place of an error in Stripe's shape. Over HTTP a string goes out as it is. */
  readonly body?: unknown
  /** The request has its effect all the same. */
  readonly applied?: boolean
  /** The answer is kept under the idempotency key and replayed for a day, as Stripe does once it has begun the work. */
  readonly stored?: boolean
}

interface Answer {
  readonly status: number
  readonly body: unknown
  readonly stored: boolean
}

const errorTypes: Readonly<Record<number, string>> = { 402: "card_error", 409: "idempotency_error" }

const errorBody = (status: number, code: string | undefined, extra: object = {}): unknown => ({
  error: {
    type: status >= 500 ? "api_error" : (errorTypes[status] ?? "invalid_request_error"),
    code,
    message: "A provider's message, which may quote customer@example.com",
    ...extra,
  },
})

const rejection = (status: number, code: string): Answer => ({ status, body: errorBody(status, code), stored: false })

const ok = (body: unknown): Answer => ({ status: 200, body, stored: true })

/** Stripe has begun the work by the time that it says no, so the no is kept under the key. */
const made = <A>(result: Result.Result<A, Denial>, show: (created: A) => unknown): Answer =>
  Result.match(result, {
    onSuccess: (created) => ok(show(created)),
    onFailure: ({ code }) => ({ status: 400, body: errorBody(400, code), stored: true }),
  })

const page = (list: unknown): Answer => (list === null ? rejection(400, "resource_missing") : ok(list))

const fitsMetadata = (metadata: CreateParameters["metadata"]): boolean =>
  Object.keys(metadata).length <= 50 &&
  Object.entries(metadata).every(([key, value]) => Array.from(key).length <= 40 && Array.from(value).length <= 500)

/** The code that Stripe would refuse these parameters with, if any. */
const invalidity = (parameters: CreateParameters, accountsAbroad: ReadonlySet<string>): string | null => {
  const { amount, currency, application_fee_amount: fee = 0, transfer_data, on_behalf_of, metadata } = parameters
  if (!Number.isInteger(amount) || fee > amount) return "parameter_invalid_integer"
  if (amount < 50) return "amount_too_small"
  if (amount > 99_999_999) return "amount_too_large"
  if (!Intl.supportedValuesOf("currency").includes(currency.toUpperCase())) return "currency_not_supported"
  if (["isk", "ugx"].includes(currency) && amount % 100 !== 0) return "invalid_charge_amount"
  if (!fitsMetadata(metadata)) return "parameter_invalid_string"
  if (!transfer_data.destination.startsWith("acct_")) return "resource_missing"
  const needsOnBehalfOf = accountsAbroad.has(transfer_data.destination) && on_behalf_of !== transfer_data.destination
  return needsOnBehalfOf ? "transfers_not_allowed" : null
}

/** Stripe takes a key of up to 255 characters, and it must be text that an HTTP header can carry. */
const isUsableKey = (key: string): boolean => /^[\t\x20-\x7e\x80-\xff]{0,255}$/.test(key)

export const signatureOf = (secret: string, seconds: number, payload: string | Uint8Array): string =>
  createHmac("sha256", secret).update(`${seconds}.`).update(payload).digest("hex")

/** The intent that a request is about. The fake makes a transfer's id from its intent's. */
export const intentIdOf = (request: Exclude<StripeRequest, { operation: "create" | "listEvents" }>): string => {
  if ("intentId" in request) return request.intentId
  return "transferId" in request ? request.transferId.replace(/^tr_/, "") : request.parameters.payment_intent
}

/** One stateful model of Stripe, which the in-memory layer calls directly and `serveFakeStripe` puts on a socket. */
export class FakeStripe extends StripeBooks {
  /** The key that the HTTP server accepts. Change it to rotate the key. */
  secretKey: string = "sk_test_fake"
  readonly webhookSecret: string = "whsec_fake"
  /** The balance, webhook endpoints and connected accounts that `doctor` reads. */
  readonly platform: FakePlatform = new FakePlatform(this.now)
  /** Connected accounts in another region than the platform. A charge for one of them needs `on_behalf_of`. */
  readonly accountsAbroad: Set<string> = new Set()
  /** Every request that arrived, in order. */
  readonly requests: Array<StripeRequest> = []
  /**
   * With `true`, a call beyond 25 a second on one endpoint, or 100 in all, is answered 429 and does nothing, as on a
   * live account. It also takes limits of your own.
   */
  rateLimits: boolean | RateLimits = false
  readonly #limiter = new RateLimiter()
  readonly #keys = new Map<string, { readonly request: string; readonly answer: Answer; readonly at: Instant }>()
  #failures: Array<{ readonly operation: StripeRequest["operation"]; readonly failure: StripeFailure; times: number }> =
    []

  /** Answers the next `times` requests of this kind with `failure`. A replay under a used key is not one of them. */
  failNext(operation: StripeRequest["operation"], failure: StripeFailure, times: number = 1): void {
    this.#failures.push({ operation, failure, times })
  }

  /** Forgets the failures still to come. Those already stored under a key are replayed until the key expires. */
  heal(): void {
    this.#failures = []
  }

  /** An event as Stripe would deliver it now. */
  sign(event: object): { readonly rawBody: string; readonly signature: string } {
    const rawBody = JSON.stringify(event)
    const seconds = this.seconds()
    return { rawBody, signature: `t=${seconds},v1=${signatureOf(this.webhookSecret, seconds, rawBody)}` }
  }

  handle(request: StripeRequest): StripeReply {
    this.requests.push(request)
    // The limits come before the key is looked at, so even a replay can be turned away.
    if (!this.#admits(request)) return { status: 429, body: errorBody(429, "rate_limit"), replayed: false }
    const key = "idempotencyKey" in request ? request.idempotencyKey : ""
    if (!isUsableKey(key)) return { status: 400, body: errorBody(400, undefined), replayed: false }
    const earlier = this.#keys.get(key)
    if (earlier !== undefined && this.now() < earlier.at + dayMs) {
      return earlier.request === JSON.stringify(request)
        ? { ...earlier.answer, replayed: true }
        : { status: 400, body: errorBody(400, undefined, { type: "idempotency_error" }), replayed: false }
    }
    const answer = this.#scripted(request) ?? this.#execute(request)
    if (key !== "" && answer.stored) this.#keys.set(key, { request: JSON.stringify(request), answer, at: this.now() })
    return { ...answer, replayed: false }
  }

  #admits({ operation }: StripeRequest): boolean {
    const limits = this.rateLimits === true ? liveRateLimits : this.rateLimits
    return limits === false || this.#limiter.admits(operation, this.now(), limits)
  }

  #scripted(request: StripeRequest): Answer | undefined {
    const entry = this.#failures.find(({ operation, times }) => operation === request.operation && times > 0)
    if (entry === undefined) return undefined
    entry.times -= 1
    const { status, code, body = errorBody(status, code), applied = false, stored = false } = entry.failure
    if (applied) this.#execute(request)
    return { status, body, stored }
  }

  #execute(request: StripeRequest): Answer {
    if (request.operation === "create") return this.#create(request.parameters)
    if (request.operation === "listEvents") return this.#listEvents(request.parameters)
    const intent = this.intent(intentIdOf(request))
    if (intent === undefined) return rejection(404, "resource_missing")
    const changed = (isDone: boolean): Answer =>
      isDone
        ? ok(intentJson(intent))
        : {
            status: 400,
            body: errorBody(400, "payment_intent_unexpected_state", { payment_intent: intentJson(intent) }),
            stored: true,
          }

    switch (request.operation) {
      case "retrieve":
        return ok(intentJson(intent, request.parameters.expand))
      case "capture":
        return changed(this.captureUnder(request.idempotencyKey, intent.id))
      case "cancel":
        return changed(this.cancel(intent.id))
      case "refund":
        return made(
          this.createRefund(intent, request.parameters.amount, request.parameters.metadata, false),
          (refund) => refundJson(intent, refund),
        )
      case "reverse": {
        const { amount, metadata, refund_application_fee } = request.parameters
        return made(this.createReversal(intent, amount, metadata, refund_application_fee), reversalJson)
      }
      case "listRefunds":
        return page(listJson(listedRefunds(intent), request.parameters, (refund) => refundJson(intent, refund)))
      case "listDisputes":
        return page(listJson(intent.disputes, request.parameters, (dispute) => disputeJson(intent, dispute)))
      case "listReversals":
        return page(listJson(intent.transfer?.reversals ?? [], request.parameters, reversalJson))
    }
  }

  #listEvents({
    types,
    created,
    ...position
  }: Extract<StripeRequest, { operation: "listEvents" }>["parameters"]): Answer {
    const from = Math.max(created.gte, (this.now() - 30 * dayMs) / secondMs)
    const matching = this.eventLog.filter(
      (event) => types.includes(event.type) && event.created >= from && event.created < created.lt,
    )
    return page(listJson(matching, position, (event) => event))
  }

  #create(parameters: CreateParameters): Answer {
    const code = invalidity(parameters, this.accountsAbroad)
    if (code !== null) return rejection(400, code)
    const { amount, currency, application_fee_amount: fee = null, transfer_data, metadata } = parameters
    const intent = this.addIntent({ amount, currency, fee, destination: transfer_data.destination, metadata })
    return ok(intentJson(intent))
  }
}
