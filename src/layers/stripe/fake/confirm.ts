/** The calls that a customer's browser or a person at Stripe makes. The package never does, so they are only on HTTP. */
import type { IncomingMessage } from "node:http"
import type { StripeReply } from "../requests.ts"
import type { FakeStripe } from "./fake-stripe.ts"
import { type FakeIntent, intentJson } from "./objects.ts"

type Outcome = "declined" | NonNullable<Parameters<FakeStripe["authorize"]>[1]>

/** Stripe's test payment methods that the fake knows, and what each of them does. */
const testPaymentMethods: ReadonlyMap<string, Outcome> = new Map<string, Outcome>([
  ["pm_card_visa", {}],
  ["pm_card_visa_debit", {}],
  ["pm_card_mastercard", {}],
  ["pm_card_amex", {}],
  ["pm_card_bypassPending", {}],
  ["pm_card_chargeDeclined", "declined"],
  ["pm_card_visa_chargeDeclined", "declined"],
  ["pm_card_chargeDeclinedInsufficientFunds", "declined"],
  ["pm_card_visa_chargeDeclinedInsufficientFunds", "declined"],
  ["pm_card_riskLevelElevated", { review: true }],
  ["pm_card_createDispute", { fate: "dispute" }],
  ["pm_card_createDisputeInquiry", { fate: "inquiry" }],
  ["pm_card_refundFail", { fate: "refund_fails" }],
])

export const errorReply = (status: number, message: string, code?: string): StripeReply => ({
  status,
  body: { error: { type: status === 402 ? "card_error" : "invalid_request_error", code, message } },
  replayed: false,
})

const confirm = (fake: FakeStripe, intent: FakeIntent, method: string): StripeReply => {
  const outcome = testPaymentMethods.get(method.trim())
  if (outcome === undefined)
    return errorReply(
      400,
      `payment_method must be one of ${[...testPaymentMethods.keys()].join(", ")}`,
      "resource_missing",
    )
  const isOpen = outcome === "declined" ? fake.decline(intent.id) : fake.authorize(intent.id, outcome)
  if (!isOpen) return errorReply(400, `The intent's status is ${intent.status}`, "payment_intent_unexpected_state")
  return outcome === "declined"
    ? errorReply(402, "The card was declined", "card_declined")
    : { status: 200, body: intentJson(intent), replayed: false }
}

/** What a person does in the Dashboard, or null if the request is for nothing that the fake models. */
const actInDashboard = (fake: FakeStripe, url: string, form: URLSearchParams): boolean | null => {
  const [, approved, conceded] = /^\/v1\/(?:reviews\/prv_(\w+)\/approve|disputes\/dp_(\w+)_\d+\/close)$/.exec(url) ?? []
  if (approved !== undefined) return fake.approveReview(approved)
  if (conceded !== undefined) return fake.closeDispute(conceded, "lost")
  return url === "/v1/refunds" ? fake.refund(form.get("payment_intent") ?? "", Number(form.get("amount"))) : null
}

/** Null if the request is for none of these. A browser has no secret key, so it confirms with the client secret. */
export const answerOutsider = (
  fake: FakeStripe,
  { method, url = "" }: IncomingMessage,
  body: string,
  hasKey: boolean,
): StripeReply | null => {
  if (method !== "POST") return null
  const form = new URLSearchParams(body)
  const [, id] = /^\/v1\/payment_intents\/(\w+)\/confirm$/.exec(url) ?? []
  if (id === undefined) {
    const isDone = hasKey ? actInDashboard(fake, url, form) : null
    if (isDone === null) return null
    return isDone ? { status: 200, body: {}, replayed: false } : errorReply(400, "It does not apply in that state")
  }
  const intent = fake.intent(id)
  if (intent === undefined) return errorReply(404, "There is no such payment intent", "resource_missing")
  return hasKey || form.get("client_secret") === intentJson(intent)["client_secret"]
    ? confirm(fake, intent, form.get("payment_method") ?? "")
    : errorReply(401, "Give the secret key, or the intent's client_secret")
}
