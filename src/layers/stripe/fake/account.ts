/** The fake Stripe's payments: what can happen to an intent, and the events that say so. */
import { dayMs, type Instant, secondMs } from "../../../domain/time.ts"

export interface FakeIntent {
  readonly id: string
  status: string
  readonly amount: number
  readonly currency: string
  readonly fee: number | null
  readonly destination: string | null
  readonly metadata: Readonly<Record<string, string>>
  received: number
  refunded: number
  disputed: boolean
  /** Radar's review of the payment, if it has had one. */
  review: "open" | "closed" | null
  /** Whether the uncaptured rest of a part capture counts in `amount_refunded`, as in older API versions. */
  showsRestAsRefund: boolean
  /** When the authorisation lapses. Null until a card has been authorised. */
  captureBefore: Instant | null
}

export interface FakeEvent {
  readonly id: string
  readonly object: "event"
  readonly type: string
  readonly livemode: boolean
  readonly data: { readonly object: Readonly<Record<string, unknown>> }
}

export type NewFakeIntent = Pick<FakeIntent, "amount" | "currency"> & Partial<FakeIntent>

const authorizationMs = 7 * dayMs
const open = ["requires_payment_method", "requires_confirmation", "requires_action"]

const chargeJson = (intent: FakeIntent, captureBefore: Instant): Record<string, unknown> => ({
  id: `ch_${intent.id}`,
  object: "charge",
  payment_intent: intent.id,
  amount: intent.amount,
  amount_captured: intent.received,
  amount_refunded: intent.refunded + (intent.showsRestAsRefund ? intent.amount - intent.received : 0),
  refunded: intent.received > 0 && intent.refunded === intent.received,
  application_fee_amount:
    intent.fee === null || intent.received === 0 ? intent.fee : Math.min(intent.fee, intent.received),
  disputed: intent.disputed,
  payment_method_details: {
    type: "card",
    card: { last4: "4242", capture_before: Math.floor(captureBefore / secondMs) },
  },
})

const reviewJson = (intent: FakeIntent): Record<string, unknown> => ({
  id: `prv_${intent.id}`,
  object: "review",
  payment_intent: intent.id,
  open: intent.review === "open",
})

/** An intent as the API shows it, with the secret and the email that must never reach a log. */
export const intentJson = (intent: FakeIntent, expand: ReadonlyArray<string> = []): Record<string, unknown> => ({
  id: intent.id,
  object: "payment_intent",
  status: intent.status,
  livemode: false,
  amount: intent.amount,
  amount_capturable: intent.status === "requires_capture" ? intent.amount : 0,
  amount_received: intent.received,
  currency: intent.currency,
  capture_method: "manual",
  application_fee_amount: intent.fee,
  transfer_data: intent.destination === null ? null : { destination: intent.destination },
  metadata: intent.metadata,
  client_secret: `${intent.id}_secret_fake`,
  receipt_email: "customer@example.com",
  latest_charge:
    intent.captureBefore === null
      ? null
      : expand.includes("latest_charge")
        ? chargeJson(intent, intent.captureBefore)
        : `ch_${intent.id}`,
  review: intent.review === null ? null : expand.includes("review") ? reviewJson(intent) : `prv_${intent.id}`,
})

/** What customers, the Dashboard and time do to payments. Each step returns false, and does nothing, where Stripe would refuse it. */
export class StripeAccount {
  /** Events that nobody has taken for delivery yet, oldest first. */
  readonly events: Array<FakeEvent> = []
  /** Every capture that moved money. The key is null for one made in the Dashboard. */
  readonly captures: Array<{ readonly intentId: string; readonly amount: number; readonly key: string | null }> = []
  protected readonly now: () => Instant
  readonly #intents = new Map<string, FakeIntent>()
  #eventCount = 0

  constructor(now: () => Instant) {
    this.now = now
  }

  /** Makes an intent without the API, as another product on the same account would. */
  addIntent(fields: NewFakeIntent): Readonly<FakeIntent> {
    const intent: FakeIntent = {
      id: `pi_fake${this.#intents.size + 1}`,
      status: "requires_payment_method",
      fee: null,
      destination: null,
      metadata: {},
      received: 0,
      refunded: 0,
      disputed: false,
      review: null,
      showsRestAsRefund: false,
      captureBefore: null,
      ...fields,
    }
    this.#intents.set(intent.id, intent)
    return intent
  }

  /** The intent as it is now. An authorisation lapses after seven days. */
  intent(id: string): Readonly<FakeIntent> | undefined {
    const intent = this.#intents.get(id)
    if (intent?.status === "requires_capture" && (intent.captureBefore ?? Infinity) <= this.now()) {
      intent.status = "canceled"
      this.#emit("payment_intent.canceled", intentJson(intent))
    }
    return intent
  }

  intents(): ReadonlyArray<Readonly<FakeIntent>> {
    return [...this.#intents.keys()].flatMap((id) => this.intent(id) ?? [])
  }

  /** The customer's card is declined. The same intent can still take another. */
  decline(id: string): boolean {
    return this.#step(id, open, "payment_intent.payment_failed", { status: "requires_payment_method" })
  }

  /** The customer's card is authorised. With `review`, Radar also opens a review of the payment. */
  authorize(id: string, { review = false }: { readonly review?: boolean } = {}): boolean {
    return this.#step(id, open, "payment_intent.amount_capturable_updated", {
      status: "requires_capture",
      captureBefore: this.now() + authorizationMs,
      review: review ? "open" : null,
    })
  }

  /** Someone approves the payment in Radar's review queue. */
  approveReview(id: string): boolean {
    const intent = this.#intents.get(id)
    if (intent?.review !== "open") return false
    intent.review = "closed"
    this.#emit("review.closed", reviewJson(intent))
    return true
  }

  /** Captures in the Dashboard: all of the amount, unless a part is given. */
  capture(
    id: string,
    amount?: number,
    { showsRestAsRefund = false }: { readonly showsRestAsRefund?: boolean } = {},
  ): boolean {
    return this.captureUnder(null, id, amount, showsRestAsRefund)
  }

  cancel(id: string): boolean {
    return this.#step(id, [...open, "requires_capture"], "payment_intent.canceled", { status: "canceled" })
  }

  /** Lets the authorisation lapse now, without waiting the week. */
  expire(id: string): boolean {
    return this.#step(id, ["requires_capture"], "payment_intent.canceled", { status: "canceled" })
  }

  /** Refunds all that is left, unless a part is given. A disputed charge cannot be refunded. */
  refund(id: string, amount?: number): boolean {
    const intent = this.#intents.get(id)
    if (intent?.status !== "succeeded" || intent.disputed) return false
    const refunded = amount === undefined ? intent.received : intent.refunded + amount
    if (refunded <= intent.refunded || refunded > intent.received) return false
    intent.refunded = refunded
    this.#emit("charge.refunded", chargeJson(intent, intent.captureBefore ?? 0))
    return true
  }

  dispute(id: string): boolean {
    const intent = this.#intents.get(id)
    if (intent?.status !== "succeeded" || intent.disputed) return false
    intent.disputed = true
    this.#emit("charge.dispute.created", { id: `dp_${id}`, object: "dispute", charge: `ch_${id}`, payment_intent: id })
    return true
  }

  protected captureUnder(key: string | null, id: string, part?: number, showsRestAsRefund: boolean = false): boolean {
    const whole = this.intent(id)?.amount ?? 0
    const amount = part ?? whole
    const captured =
      amount > 0 &&
      amount <= whole &&
      this.#step(id, ["requires_capture"], "payment_intent.succeeded", {
        status: "succeeded",
        received: amount,
        showsRestAsRefund,
      })
    if (captured) this.captures.push({ intentId: id, amount, key })
    return captured
  }

  #step(id: string, from: ReadonlyArray<string>, event: string, change: Partial<FakeIntent>): boolean {
    const intent = this.intent(id)
    if (intent === undefined || !from.includes(intent.status)) return false
    this.#emit(event, intentJson(Object.assign(intent, change)))
    return true
  }

  #emit(type: string, object: Record<string, unknown>): void {
    this.#eventCount += 1
    this.events.push({ id: `evt_fake${this.#eventCount}`, object: "event", type, livemode: false, data: { object } })
  }
}
