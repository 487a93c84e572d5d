/** Decodes the parts of Stripe's objects that the package reads, and nothing about the customer. */
import * as Redacted from "effect/Redacted"
import * as Schema from "effect/Schema"
import type { Books, Intent, StripeDispute, StripeRefund } from "../../domain/payment/intent.ts"
import { isSent, totalOf } from "../../domain/payment/refund.ts"
import { secondMs } from "../../domain/time.ts"
import { type Codec, Currency, OpenMap, Positive, StripeId } from "../../domain/values.ts"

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
})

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
  failureCode: safeCode(refund.failure_reason),
  createdAt: refund.created * secondMs,
})

export const DisputeJson = Schema.Struct({
  id: StripeId,
  amount: Schema.Natural,
  status: Schema.String,
  is_charge_refundable: Schema.Boolean,
})

/** In these statuses a dispute has ended, and the money is still the platform's. */
const endedWell = new Set(["won", "warning_closed", "prevented"])

export const disputeOf = ({ id, amount, status, is_charge_refundable }: typeof DisputeJson.Type): StripeDispute => ({
  id,
  amountMinor: amount,
  state: status === "lost" ? "LOST" : endedWell.has(status) ? "WON" : "OPEN",
  isChargeRefundable: is_charge_refundable,
})

export const ReversalJson = Schema.Struct({ id: StripeId, metadata: Metadata })

export const reversalIdsOf = (reversals: ReadonlyArray<typeof ReversalJson.Type>): ReadonlyArray<string> =>
  reversals.flatMap(({ metadata }) => textIn(metadata, "reversalId") ?? [])

const ChargeJson = Schema.Struct({
  amount_refunded: Schema.Natural,
  disputed: Schema.Boolean,
  application_fee_amount: orNull(Schema.Natural),
  payment_method_details: orNull(
    Schema.Struct({ card: orNull(Schema.Struct({ capture_before: orNull(Schema.Natural) })) }),
  ),
  refunds: orNull(listOf(RefundJson)),
  transfer: expandable(
    Schema.Struct({
      id: StripeId,
      amount: Schema.Natural,
      amount_reversed: Schema.Natural,
      currency: Currency,
      reversals: listOf(ReversalJson),
    }),
  ),
  application_fee: expandable(Schema.Struct({ amount: Schema.Natural, amount_refunded: Schema.Natural })),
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

export const intentOf = (intent: IntentJson, books: Books | null = null): Intent => {
  const charge = chargeOf(intent)
  const captureBefore = charge?.payment_method_details?.card?.capture_before
  return {
    id: intent.id,
    status: intent.status,
    currency: intent.currency,
    amountMinor: intent.amount,
    capturableMinor: intent.amount_capturable ?? intent.amount,
    receivedMinor: intent.amount_received,
    refundedMinor: totalOf(books?.refunds.filter(isSent) ?? []),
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

/**
 * In older API versions, the uncaptured rest of a part capture is listed as the charge's first refund, and a capture in
 * the Dashboard may still do that. It is no refund, so it is left out. A real first refund of exactly that amount, made
 * in the Dashboard with the transfer left alone, looks the same and is left out too.
 */
export const withoutUncapturedRest = (
  intent: IntentJson,
  refunds: ReadonlyArray<StripeRefund>,
): ReadonlyArray<StripeRefund> => {
  const [first, ...later] = refunds
  const isRest =
    first?.amountMinor === intent.amount - intent.amount_received && first.refundId === null && !first.reversedTransfer
  return isRest ? later : refunds
}
