/** What the fake Stripe knows about a payment, and how its API shows that. */
import { type Instant, secondMs } from "../../../domain/base/time.ts"
import type { PageParameters } from "../requests.ts"

/** Another currency than the charge's, and how many of its units one of the charge's is worth. */
export interface Exchange {
  readonly currency: string
  readonly rate: number
}

export interface FakeRefund {
  readonly id: string
  readonly amount: number
  /** In seconds. */
  readonly created: number
  /** The fake leaves a refund pending only for lack of funds. */
  status: "pending" | "requires_action" | "succeeded" | "failed"
  readonly metadata: Readonly<Record<string, string>>
  /** The reversal that was made as part of it, if one was. */
  readonly reversalId: string | null
}

/** Money that a dispute has taken from the platform's balance, or has given back to it. */
export interface FakeMovement {
  /** In the charge's currency. It is negative for money that is taken. */
  readonly amount: number
  /** In seconds. */
  readonly created: number
}

export interface FakeDispute {
  readonly id: string
  readonly amount: number
  status:
    | "needs_response"
    | "under_review"
    | "won"
    | "lost"
    | "prevented"
    | "warning_needs_response"
    | "warning_under_review"
    | "warning_closed"
  /** In seconds. */
  readonly created: number
  /** When the evidence is due, in seconds. */
  dueBy: number
  readonly movements: Array<FakeMovement>
  /** The currency of the platform's balance, if it is not the charge's. */
  readonly exchange: Exchange | null
}

export interface FakeReversal {
  readonly id: string
  readonly amount: number
  /** In seconds. */
  readonly created: number
  readonly metadata: Readonly<Record<string, string>>
  /** The refund that it was made as part of, if there is one. */
  readonly sourceRefund: string | null
}

export interface FakeTransfer {
  readonly id: string
  readonly amount: number
  readonly currency: string
  /** In seconds. */
  readonly created: number
  reversed: number
  readonly reversals: Array<FakeReversal>
}

export interface FakeIntent {
  readonly id: string
  status: string
  readonly amount: number
  readonly currency: string
  readonly fee: number | null
  readonly destination: string | null
  readonly metadata: Readonly<Record<string, string>>
  received: number
  /** The refunds that are pending or have succeeded. */
  refunded: number
  /** As at Stripe, it stays true after a win. */
  disputed: boolean
  /** How much of the application fee has been returned, in the fee's own currency. */
  feeRefunded: number
  /** The currency of the application fee, if it is not the charge's. */
  readonly feeExchange: Exchange | null
  /** When it was captured, in seconds. It is 0 until then. */
  captured: number
  readonly refunds: Array<FakeRefund>
  readonly disputes: Array<FakeDispute>
  /** What was sent on to the destination at the capture. */
  transfer: FakeTransfer | null
  /** Radar's review of the payment, if it has had one. */
  review: "open" | "closed" | null
  /** What some of Stripe's test cards make happen later: a dispute after the capture, or the failure of each refund. */
  fate: "dispute" | "inquiry" | "refund_fails" | null
  /** Whether the uncaptured rest of a part capture is shown as a refund, as in older API versions. */
  showsRestAsRefund: boolean
  /** When the authorisation lapses. Null until a card has been authorised. */
  captureBefore: Instant | null
}

export interface FakeEvent {
  readonly id: string
  readonly object: "event"
  readonly type: string
  readonly livemode: boolean
  /** In seconds. */
  readonly created: number
  readonly data: { readonly object: Readonly<Record<string, unknown>> }
}

type Json = Record<string, unknown>

/**
 * A page of a list as Stripe gives it, newest first. `items` are oldest first. It is null if the cursor is not among
 * them.
 */
export const listJson = <A extends { readonly id: string }>(
  items: ReadonlyArray<A>,
  { limit, starting_after }: PageParameters,
  show: (item: A) => unknown,
): Json | null => {
  const end = starting_after === undefined ? items.length : items.findIndex(({ id }) => id === starting_after)
  const start = Math.max(0, end - limit)
  return end < 0 ? null : { object: "list", data: items.slice(start, end).toReversed().map(show), has_more: start > 0 }
}

const embedded: PageParameters = { limit: 10 }

export const refundJson = (
  intent: FakeIntent,
  { id, amount, created, status, metadata, reversalId }: FakeRefund,
): Json => ({
  id,
  object: "refund",
  amount,
  created,
  currency: intent.currency,
  status,
  metadata,
  charge: `ch_${intent.id}`,
  payment_intent: intent.id,
  transfer_reversal: reversalId,
  ...(status === "pending" ? { pending_reason: "insufficient_funds" } : {}),
  ...(status === "requires_action" ? { next_action: { type: "display_details" } } : {}),
  ...(status === "failed" ? { failure_reason: "expired_or_canceled_card" } : {}),
})

const uncapturedRest = (intent: FakeIntent): number => (intent.showsRestAsRefund ? intent.amount - intent.received : 0)

/** The refunds as the API lists them, which may begin with the uncaptured rest. */
export const listedRefunds = (intent: FakeIntent): ReadonlyArray<FakeRefund> =>
  uncapturedRest(intent) === 0
    ? intent.refunds
    : [
        {
          id: `re_rest_${intent.id}`,
          amount: uncapturedRest(intent),
          created: intent.captured,
          status: "succeeded",
          metadata: {},
          reversalId: null,
        },
        ...intent.refunds,
      ]

/** What a dispute has taken from the platform and not given back, in the charge's currency. */
export const withheldBy = ({ movements }: FakeDispute): number =>
  movements.reduce((total, { amount }) => total - amount, 0)

export const blocksRefunds = (dispute: FakeDispute): boolean => withheldBy(dispute) > 0

const movementJson = (
  intent: FakeIntent,
  dispute: FakeDispute,
  { amount, created }: FakeMovement,
  index: number,
): Json => {
  const { currency, rate } = dispute.exchange ?? { currency: intent.currency, rate: 1 }
  return {
    id: `txn_${dispute.id}_${index + 1}`,
    object: "balance_transaction",
    amount: Math.sign(amount) * Math.round(Math.abs(amount) * rate),
    created,
    currency,
    reporting_category: amount < 0 ? "dispute" : "dispute_reversal",
    source: dispute.id,
    type: "adjustment",
  }
}

export const disputeJson = (intent: FakeIntent, dispute: FakeDispute): Json => ({
  id: dispute.id,
  object: "dispute",
  amount: dispute.amount,
  status: dispute.status,
  created: dispute.created,
  currency: intent.currency,
  charge: `ch_${intent.id}`,
  payment_intent: intent.id,
  balance_transactions: dispute.movements.map((each, index) => movementJson(intent, dispute, each, index)),
  evidence_details: { due_by: dispute.dueBy },
  is_charge_refundable: !blocksRefunds(dispute),
})

export const reversalJson = ({ id, amount, created, metadata, sourceRefund }: FakeReversal): Json => ({
  id,
  object: "transfer_reversal",
  amount,
  created,
  metadata,
  source_refund: sourceRefund,
})

export const transferJson = (
  intent: FakeIntent,
  { id, amount, currency, created, reversed, reversals }: FakeTransfer,
): Json => ({
  id,
  object: "transfer",
  amount,
  amount_reversed: reversed,
  created,
  currency,
  destination: intent.destination,
  transfer_group: `group_${intent.id}`,
  reversals: listJson(reversals, embedded, reversalJson),
})

/** Stripe caps the fee at what was captured. */
const feeCharged = ({ fee, received }: FakeIntent): number => Math.min(fee ?? 0, received)

/** The fee that was really taken, in its own currency. */
export const feeTaken = (intent: FakeIntent): number => Math.round(feeCharged(intent) * (intent.feeExchange?.rate ?? 1))

export const feeJson = (intent: FakeIntent): Json => ({
  id: `fee_${intent.id}`,
  object: "application_fee",
  amount: feeTaken(intent),
  amount_refunded: intent.feeRefunded,
  currency: intent.feeExchange?.currency ?? intent.currency,
  originating_transaction: `ch_${intent.id}`,
})

export const chargeJson = (intent: FakeIntent, expand: ReadonlyArray<string> = []): Json => {
  const { id, transfer } = intent
  const fee = expand.includes("latest_charge.application_fee") ? feeJson(intent) : `fee_${id}`
  return {
    id: `ch_${id}`,
    object: "charge",
    payment_intent: id,
    amount: intent.amount,
    amount_captured: intent.received,
    amount_refunded: intent.refunded + uncapturedRest(intent),
    refunded: intent.received > 0 && intent.refunded === intent.received,
    application_fee_amount: intent.fee === null || intent.received === 0 ? intent.fee : feeCharged(intent),
    application_fee: feeTaken(intent) === 0 ? null : fee,
    disputed: intent.disputed,
    payment_method_details: {
      type: "card",
      card: { last4: "4242", capture_before: Math.floor((intent.captureBefore ?? 0) / secondMs) },
    },
    ...(transfer === null
      ? {}
      : { transfer: expand.includes("latest_charge.transfer") ? transferJson(intent, transfer) : transfer.id }),
    ...(expand.includes("latest_charge.balance_transaction") && intent.received > 0
      ? { balance_transaction: { id: `txn_${id}`, object: "balance_transaction", created: intent.captured } }
      : {}),
    ...(expand.includes("latest_charge.refunds")
      ? { refunds: listJson(listedRefunds(intent), embedded, (each) => refundJson(intent, each)) }
      : {}),
  }
}

export const reviewJson = (intent: FakeIntent): Json => ({
  id: `prv_${intent.id}`,
  object: "review",
  payment_intent: intent.id,
  open: intent.review === "open",
})

/** An intent as the API shows it, with the secret and the email that must never reach a log. */
export const intentJson = (intent: FakeIntent, expand: ReadonlyArray<string> = []): Json => ({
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
    intent.captureBefore === null && intent.received === 0
      ? null
      : expand.some((path) => path.startsWith("latest_charge"))
        ? chargeJson(intent, expand)
        : `ch_${intent.id}`,
  review: intent.review === null ? null : expand.includes("review") ? reviewJson(intent) : `prv_${intent.id}`,
})
