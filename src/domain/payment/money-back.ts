/** A payment's refunds, its disputes and what its organization owes for them, as one value. */
import * as Schema from "effect/Schema"
import { earliest, type Instant } from "../time.ts"
import { DocumentId, Positive, StoredInstant, StripeId } from "../values.ts"
import type { Saga } from "./documents.ts"
import { attemptDueAt, bearers, isOwed, isSent, isUnresolvedFailure, type Refund, resolved, totalOf } from "./refund.ts"

const DisputeRecord = Schema.Struct({
  id: StripeId,
  amountMinor: Schema.Natural,
  state: Schema.Literals(["OPEN", "WON", "LOST"]),
  isChargeRefundable: Schema.Boolean,
  /** Null until the dispute is lost and an operator has said who bears it. */
  borneBy: Schema.NullOr(Schema.Literals(bearers)),
})
export type Dispute = typeof DisputeRecord.Type

const ReversalRecord = Schema.Struct({
  id: Schema.String,
  transferId: StripeId,
  /** In the transfer's currency. */
  amountMinor: Positive,
  refundsFee: Schema.Boolean,
  /** When it was found to be no longer owed. It is not sent after that. */
  abandonedAt: Schema.NullOr(StoredInstant),
})

/** A reversal is stored before it is sent, so that every worker sends the same one, under the same idempotency key. */
export type Reversal = typeof ReversalRecord.Type

const RecoveryRecord = Schema.Struct({
  /** What the organization still owes, in the payment's currency. */
  owedMinor: Schema.Natural,
  owedSince: StoredInstant,
  nextAttemptAt: StoredInstant,
  lastErrorCode: Schema.NullOr(Schema.String),
  reversal: Schema.NullOr(ReversalRecord),
})

/** The work of taking money back from the organization. It exists only while there is some to do. */
export type Recovery = typeof RecoveryRecord.Type

export const MoneyBackRecord = Schema.Struct({
  /** What Stripe captured, once Stripe has been read. */
  receivedMinor: Schema.NullOr(Schema.Natural),
  /** The saga lists its refunds, so a commit that is conditional on the saga cannot overlook a new one. */
  refundIds: Schema.Array(DocumentId),
  disputes: Schema.Array(DisputeRecord),
  recovery: Schema.NullOr(RecoveryRecord),
  /** How many reversals have been planned. It gives each its own id. */
  reversalCount: Schema.Natural,
  /** What the organization owed, and an operator has let the platform bear. */
  waivedMinor: Schema.Natural,
})
export type MoneyBackRecord = typeof MoneyBackRecord.Type

export interface MoneyBack extends Omit<MoneyBackRecord, "refundIds"> {
  /** Oldest first. */
  readonly refunds: ReadonlyArray<Refund>
}

export const noMoneyBack: MoneyBack = {
  receivedMinor: null,
  refunds: [],
  disputes: [],
  recovery: null,
  reversalCount: 0,
  waivedMinor: 0,
}

export const lostIn = (disputes: ReadonlyArray<Pick<Dispute, "state" | "amountMinor">>): number =>
  totalOf(disputes.filter(({ state }) => state === "LOST"))

/**
 * Stripe refuses to refund a charge while a dispute is open on it, or after one is lost. An inquiry does not stop it.
 */
export const isBlockedByDispute = ({ disputes }: Pick<MoneyBack, "disputes">): boolean =>
  disputes.some(({ state, isChargeRefundable }) => state !== "WON" && !isChargeRefundable)

/** Whether such a dispute is still open, so that a refund may yet become possible. */
export const waitsForDispute = ({ disputes }: Pick<MoneyBack, "disputes">): boolean =>
  disputes.some(({ state, isChargeRefundable }) => state === "OPEN" && !isChargeRefundable)

/**
 * What the customer paid. Until Stripe's books have been read, it is the most that this can have been. An amount that
 * an operator accepted is net of the refunds that had been made by then.
 */
export const paidOf = (
  { status, amountMinor, acceptedMinor, refundedMinor }: Saga,
  { receivedMinor }: Pick<MoneyBack, "receivedMinor">,
): number =>
  receivedMinor ??
  (status === "CAPTURED" ? Math.min(amountMinor, (acceptedMinor ?? amountMinor) + (refundedMinor ?? 0)) : 0)

/**
 * How much more may be promised. Refunds that are sent or owed, and disputes that are lost, never add up to more than
 * was paid. A saga in format 1 knows its refunds only as a total, which is why the larger of the two figures is taken.
 */
export const leftToRefund = (saga: Saga, moneyBack: MoneyBack): number => {
  const { refunds, disputes, receivedMinor } = moneyBack
  const sentMinor = Math.max(totalOf(refunds.filter(isSent)), receivedMinor === null ? (saga.refundedMinor ?? 0) : 0)
  return Math.max(0, paidOf(saga, moneyBack) - sentMinor - totalOf(refunds.filter(isOwed)) - lostIn(disputes))
}

/**
 * Adds a refund. If it is for exactly the amount of one that it may stand in for, it makes that one up. Any other guess
 * could pay the customer twice or leave them short, so the failures only note its amount, for an operator.
 */
export const withRefund = (
  moneyBack: MoneyBack,
  added: Refund,
  mayStandInFor: (refund: Refund) => boolean,
): MoneyBack => {
  const repeated = moneyBack.refunds.find((refund) => mayStandInFor(refund) && refund.amountMinor === added.amountMinor)
  const afterIt = (refund: Refund): Refund => {
    if (repeated !== undefined) return refund === repeated ? resolved(refund, "made_up") : refund
    return isUnresolvedFailure(refund)
      ? { ...refund, refundedSinceMinor: refund.refundedSinceMinor + added.amountMinor }
      : refund
  }
  return { ...moneyBack, refunds: [...moneyBack.refunds.map(afterIt), added] }
}

export const mapRefunds = (moneyBack: MoneyBack, change: (refund: Refund) => Refund): MoneyBack => ({
  ...moneyBack,
  refunds: moneyBack.refunds.map(change),
})

/** When a refund or a reversal is next due to be attempted, or null if none is waiting. */
export const workDueAt = ({ refunds, recovery }: MoneyBack): Instant | null =>
  earliest(...refunds.map(attemptDueAt), recovery?.nextAttemptAt ?? null)
