/** Decodes the parts of Stripe's objects that the package reads, and nothing about the customer. */
import * as Num from "effect/Number"
import * as Redacted from "effect/Redacted"
import * as Schema from "effect/Schema"
import { type Instant, secondMs } from "../../domain/base/time.ts"
import { type Codec, Currency, OpenMap, Positive, StripeId } from "../../domain/base/values.ts"
import type { Intent, StripeBooks, StripeDispute, StripeRefund, StripeReversal } from "../../domain/payment/intent.ts"

export const orNull = <S extends Schema.Top>(schema: S): Schema.optional<Schema.NullOr<S>> =>
  Schema.optional(Schema.NullOr(schema))

/** A field that is only an id unless the request asked Stripe to expand it. */
const expandable = <S extends Schema.Top>(schema: S) => orNull(Schema.Union([schema, Schema.String]))

export interface List<A> {
  readonly data: ReadonlyArray<A>
  readonly has_more: boolean
}

export const listOf = <A>(item: Codec<A>): Codec<List<A>> =>
  Schema.Struct({ data: Schema.Array(item), has_more: Schema.Boolean })

const Metadata = orNull(OpenMap)
const textIn = (metadata: typeof Metadata.Type, key: string): string | null =>
  typeof metadata?.[key] === "string" ? metadata[key] : null

/** Stripe's own error codes are safe to store and log. Anything else in their place is dropped. */
export const safeCode = (code: string | null | undefined): string | null =>
  /^[a-z][a-z_]{0,79}$/.exec(code ?? "")?.[0] ?? null

export const RefundJson = Schema.Struct({
  id: StripeId,
  amount: Positive,
  created: Schema.Natural,
  status: orNull(Schema.String),
  metadata: Metadata,
  transfer_reversal: orNull(Schema.Unknown),
  failure_reason: orNull(Schema.String),
  pending_reason: orNull(Schema.String),
})

/** A refund that is pending for any other reason is only on its way. */
const delayOf = ({ status, pending_reason }: typeof RefundJson.Type): string | null => {
  if (status === "requires_action") return status
  return status === "pending" && pending_reason === "insufficient_funds" ? pending_reason : null
}

export const refundOf = (refund: typeof RefundJson.Type): StripeRefund => ({
  id: refund.id,
  amountMinor: refund.amount,
  state:
    refund.status === "succeeded"
      ? "SUCCEEDED"
      : refund.status === "failed" || refund.status === "canceled"
        ? "FAILED"
        : "PENDING",
  refundId: textIn(refund.metadata, "refundId"),
  reversedTransfer: (refund.transfer_reversal ?? null) !== null,
  code: safeCode(refund.failure_reason) ?? delayOf(refund),
  createdAt: refund.created * secondMs,
})

export const DisputeJson = Schema.Struct({
  id: StripeId,
  amount: Schema.Natural,
  status: Schema.String,
  created: Schema.Natural,
  is_charge_refundable: Schema.Boolean,
  evidence_details: orNull(Schema.Struct({ due_by: orNull(Schema.Natural) })),
  /** A withdrawal is negative, and a return is positive. They are in the platform's own currency. */
  balance_transactions: Schema.Array(Schema.Struct({ amount: Schema.Int, created: Schema.Natural })),
})

/** A dispute that is partly won ends as `lost`, and one that was `prevented` may have been paid. So the money decides. */
const lossOf = ({ status, amount, balance_transactions }: typeof DisputeJson.Type): number => {
  if (status !== "lost" && status !== "prevented") return 0
  const moves = balance_transactions.map((each) => each.amount)
  const withdrawn = -Math.min(0, ...moves)
  if (withdrawn === 0) return status === "lost" ? amount : 0
  return Math.round(amount * Num.clamp(-Num.sumAll(moves) / withdrawn, { minimum: 0, maximum: 1 }))
}

const endedStatuses = new Set(["won", "lost", "warning_closed", "prevented"])

export const disputeOf = (dispute: typeof DisputeJson.Type): StripeDispute => {
  const { id, amount, status, created, is_charge_refundable, evidence_details } = dispute
  const lostMinor = lossOf(dispute)
  const lastMove = (sign: number): Instant | null => {
    const moves = dispute.balance_transactions.filter((each) => Math.sign(each.amount) === sign)
    return moves.length === 0 ? null : Math.max(...moves.map((each) => each.created)) * secondMs
  }
  return {
    id,
    amountMinor: amount,
    state: lostMinor > 0 ? "LOST" : endedStatuses.has(status) ? "WON" : "OPEN",
    lostMinor,
    isInquiry: status.startsWith("warning_"),
    needsAnswer: status.endsWith("needs_response"),
    // Stripe gives 0 where the bank allows no answer.
    evidenceDueAt: (evidence_details?.due_by ?? 0) * secondMs || null,
    isChargeRefundable: is_charge_refundable,
    createdAt: created * secondMs,
    withdrawnAt: lastMove(-1),
    returnedAt: lastMove(1),
  }
}

export const ReversalJson = Schema.Struct({
  id: StripeId,
  amount: Schema.Natural,
  created: Schema.Natural,
  metadata: Metadata,
  source_refund: orNull(StripeId),
})

export const reversalOf = (reversal: typeof ReversalJson.Type): StripeReversal => ({
  id: reversal.id,
  amountMinor: reversal.amount,
  reversalId: textIn(reversal.metadata, "reversalId"),
  sourceRefundId: reversal.source_refund ?? null,
  createdAt: reversal.created * secondMs,
})

const TransferJson = Schema.Struct({
  id: StripeId,
  amount: Schema.Natural,
  amount_reversed: Schema.Natural,
  created: Schema.Natural,
  currency: Currency,
  reversals: listOf(ReversalJson),
})
export type TransferJson = typeof TransferJson.Type

/** The balance transaction is null for a moment after the capture. */
export const CaptureJson = Schema.Struct({
  latest_charge: Schema.Struct({ balance_transaction: orNull(Schema.Struct({ created: Schema.Natural })) }),
})

const ChargeJson = Schema.Struct({
  amount_refunded: Schema.Natural,
  disputed: Schema.Boolean,
  application_fee_amount: orNull(Schema.Natural),
  payment_method_details: orNull(
    Schema.Struct({ card: orNull(Schema.Struct({ capture_before: orNull(Schema.Natural) })) }),
  ),
  refunds: orNull(listOf(RefundJson)),
  transfer: expandable(TransferJson),
  application_fee: expandable(
    Schema.Struct({ amount: Schema.Natural, amount_refunded: Schema.Natural, currency: Currency }),
  ),
})
export type ChargeJson = typeof ChargeJson.Type

export const IntentJson = Schema.Struct({
  id: StripeId,
  status: Schema.String,
  currency: Currency,
  amount: Schema.Natural,
  amount_capturable: Schema.optional(Schema.Natural),
  amount_received: Schema.Natural,
  application_fee_amount: orNull(Schema.Natural),
  transfer_data: orNull(Schema.Unknown),
  client_secret: orNull(Schema.String),
  latest_charge: expandable(ChargeJson),
  review: expandable(Schema.Struct({ open: Schema.Boolean })),
})
export type IntentJson = typeof IntentJson.Type

export const chargeOf = ({ latest_charge }: IntentJson): ChargeJson | null =>
  typeof latest_charge === "string" ? null : (latest_charge ?? null)

export const intentOf = (intent: IntentJson, books: StripeBooks | null = null): Intent => {
  const charge = chargeOf(intent)
  const captureBefore = charge?.payment_method_details?.card?.capture_before
  return {
    id: intent.id,
    status: intent.status,
    currency: intent.currency,
    amountMinor: intent.amount,
    capturableMinor: intent.amount_capturable ?? intent.amount,
    receivedMinor: intent.amount_received,
    refundedMinor: Num.sumAll(
      books?.refunds.map(({ state, amountMinor }) => (state === "FAILED" ? 0 : amountMinor)) ?? [],
    ),
    // Stripe caps the fee at what was captured.
    feeMinor: Math.min(charge?.application_fee_amount ?? intent.application_fee_amount ?? 0, intent.amount_received),
    // The charge's own `disputed` stays true after a win, so this goes by the disputes themselves.
    disputed: books?.disputes.some(({ state }) => state !== "WON") ?? false,
    books,
    underReview: typeof intent.review === "object" && intent.review?.open === true,
    captureBefore: typeof captureBefore === "number" ? captureBefore * secondMs : null,
    clientSecret: typeof intent.client_secret === "string" ? Redacted.make(intent.client_secret) : null,
  }
}
