/** The fake Stripe's payments: what can happen to an intent, and the events that say so. */
import { dayMs, type Instant, secondMs } from "../../../domain/base/time.ts"
import { type NewFakeIntent, withDefaults } from "./defaults.ts"
import { type Exchange, type FakeEvent, type FakeIntent, type FakeTransfer, intentJson, reviewJson } from "./objects.ts"

const authorizationMs = 7 * dayMs
const open = ["requires_payment_method", "requires_confirmation", "requires_action"]

/**
 * What customers, the Dashboard and time do to payments. Each step returns false, and does nothing, where Stripe would
 * refuse it.
 */
export class StripeAccount {
  /** Events that nobody has taken for delivery yet, oldest first. */
  readonly events: Array<FakeEvent> = []
  /** Every capture that moved money. The key is null for one made in the Dashboard. */
  readonly captures: Array<{ readonly intentId: string; readonly amount: number; readonly key: string | null }> = []
  /**
   * Connected accounts that are paid in another currency than the charge's, with the rate of exchange. With
   * `includesFee`, the application fee is in that currency too.
   */
  readonly accountCurrencies: Map<string, Exchange & { readonly includesFee?: boolean }> = new Map()
  /** Every event, as Stripe's list of events has them. */
  protected readonly eventLog: Array<FakeEvent> = []
  protected readonly now: () => Instant
  readonly #intents = new Map<string, FakeIntent>()

  readonly #idPrefix: string

  /** Each intent's id is `idPrefix` and a count. Give another prefix if the store has outlived an earlier fake. */
  constructor(now: () => Instant = Date.now, idPrefix: string = "pi_fake") {
    this.now = now
    this.#idPrefix = idPrefix
  }

  /** Makes an intent without the API, as another product on the same account would. */
  addIntent(fields: NewFakeIntent): Readonly<FakeIntent> {
    const paidIn = this.accountCurrencies.get(fields.destination ?? "")
    const isCaptured = (fields.received ?? 0) > 0
    const intent = withDefaults({
      id: `${this.#idPrefix}${this.#intents.size + 1}`,
      feeExchange: paidIn?.includesFee === true ? paidIn : null,
      // An intent that is given as captured was captured when its card was authorised, unless that is still to come.
      captured: isCaptured
        ? Math.floor(Math.min(this.now(), (fields.captureBefore ?? Infinity) - authorizationMs) / secondMs)
        : 0,
      ...fields,
    })
    this.#intents.set(intent.id, intent)
    intent.transfer ??= this.#transferFor(intent)
    return intent
  }

  /** The intent as it is now. An authorisation lapses after seven days. */
  intent(id: string): Readonly<FakeIntent> | undefined {
    const intent = this.#intents.get(id)
    if (intent?.status === "requires_capture" && (intent.captureBefore ?? Infinity) <= this.now()) {
      intent.status = "canceled"
      this.emit("payment_intent.canceled", intentJson(intent))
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
  authorize(
    id: string,
    { review = false, fate = null }: { readonly review?: boolean; readonly fate?: FakeIntent["fate"] } = {},
  ): boolean {
    return this.#step(id, open, "payment_intent.amount_capturable_updated", {
      status: "requires_capture",
      captureBefore: this.now() + authorizationMs,
      review: review ? "open" : null,
      fate,
    })
  }

  /** Someone approves the payment in Radar's review queue. */
  approveReview(id: string): boolean {
    const intent = this.#intents.get(id)
    if (intent?.review !== "open") return false
    intent.review = "closed"
    this.emit("review.closed", reviewJson(intent))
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

  protected captureUnder(key: string | null, id: string, part?: number, showsRestAsRefund: boolean = false): boolean {
    const whole = this.intent(id)?.amount ?? 0
    const amount = part ?? whole
    const captured =
      amount > 0 &&
      amount <= whole &&
      this.#step(id, ["requires_capture"], "payment_intent.succeeded", {
        status: "succeeded",
        received: amount,
        captured: this.seconds(),
        showsRestAsRefund,
      })
    const intent = this.#intents.get(id)
    if (!captured || intent === undefined) return false
    this.captures.push({ intentId: id, amount, key })
    intent.transfer = this.#transferFor(intent)
    return true
  }

  /** On a destination charge, all that is captured is sent on, and the fee then comes back to the platform. */
  #transferFor({ id, destination, received, currency, captured }: FakeIntent): FakeTransfer | null {
    if (destination === null || received === 0) return null
    const paidIn = this.accountCurrencies.get(destination) ?? { currency, rate: 1 }
    return {
      id: `tr_${id}`,
      amount: Math.round(received * paidIn.rate),
      currency: paidIn.currency,
      created: captured,
      reversed: 0,
      reversals: [],
    }
  }

  #step(id: string, from: ReadonlyArray<string>, event: string, change: Partial<FakeIntent>): boolean {
    const intent = this.intent(id)
    if (intent === undefined || !from.includes(intent.status)) return false
    this.emit(event, intentJson(Object.assign(intent, change)))
    return true
  }

  /** The time as Stripe gives it. */
  protected seconds(): number {
    return Math.floor(this.now() / secondMs)
  }

  protected emit(type: string, object: Record<string, unknown>): void {
    const id = `evt_fake${this.eventLog.length + 1}`
    const event: FakeEvent = {
      id,
      object: "event",
      type,
      livemode: false,
      created: this.seconds(),
      data: { object },
    }
    this.events.push(event)
    this.eventLog.push(event)
  }
}
