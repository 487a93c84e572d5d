/**
 * A reversal takes the organization's debt back from its transfer. It is a call of its own, because a refund that also
 * reversed the transfer would be refused whenever the organization's balance was short.
 */
import * as Num from "effect/Number"
import * as Schema from "effect/Schema"
import { derivedId } from "../base/ids.ts"
import type { Moment } from "../base/policy.ts"
import type { Instant } from "../base/time.ts"
import { Positive, StripeId } from "../base/values.ts"
import { leasedTo } from "../payment/fence.ts"
import type { StripeTransfer } from "../payment/intent.ts"
import { isInDoubt } from "./doubt.ts"

/** What the organization owes, and when to try for it. */
const Debt = Schema.Struct({
  /** In the transfer's currency. `planWork` sums it afresh each time. */
  amountMinor: Positive,
  since: Schema.Finite,
  nextAttemptAt: Schema.Finite,
  lastFailure: Schema.NullOr(Schema.Struct({ code: Schema.String, at: Schema.Finite })),
})
export type Debt = typeof Debt.Type

/** A reversal is stored before it is sent, and until Stripe shows it, so that a repeat is the very same request. */
const ReversalInFlight = Schema.Struct({
  id: Schema.String,
  transferId: StripeId,
  amountMinor: Positive,
  refundsFee: Schema.Boolean,
  sentAt: Schema.Finite,
  lease: Schema.NullOr(Schema.Struct({ owner: Schema.String, expiresAt: Schema.Finite })),
  fencingToken: Schema.Natural,
})
export type ReversalInFlight = typeof ReversalInFlight.Type

export const ReversalWork = Schema.Struct({
  debt: Schema.NullOr(Debt),
  reversalInFlight: Schema.NullOr(ReversalInFlight),
})
type ReversalWork = typeof ReversalWork.Type

export const reversalKey = ({ id }: ReversalInFlight): string => `${id}:REVERSE`

export const debtOf = ({ debt }: ReversalWork, amountMinor: number, now: Instant): Debt | null =>
  amountMinor > 0 ? { since: now, nextAttemptAt: now, lastFailure: null, ...debt, amountMinor } : null

/**
 * A reversal with an unknown result is sent again as it was. If the organization has come to owe less than that, nothing is
 * sent until Stripe shows the reversal or a day has passed.
 */
export const reversalDueAt = ({ debt, reversalInFlight }: ReversalWork): Instant | null =>
  debt === null || (reversalInFlight?.amountMinor ?? 0) > debt.amountMinor
    ? null
    : Math.max(debt.nextAttemptAt, reversalInFlight?.lease?.expiresAt ?? 0)

/** Takes the lease on the reversal that is in flight, or else on a new one. It is in doubt from now. */
export const leaseReversal = (
  { reversalInFlight }: ReversalWork,
  { debt, transfer }: { readonly debt: Debt; readonly transfer: StripeTransfer },
  worker: string,
  { now, policy }: Moment,
): ReversalInFlight => {
  const request = reversalInFlight ?? {
    id: derivedId(transfer.id, worker),
    transferId: transfer.id,
    amountMinor: debt.amountMinor,
    // Stripe refuses to return a fee that was never taken, or that has all been returned.
    refundsFee: transfer.feeRefundedMinor < transfer.feeMinor,
  }
  return { ...request, ...leasedTo(reversalInFlight ?? {}, worker, now + policy.leaseMs), sentAt: now }
}

/** The debt waits for as long as it has existed, within bounds. So each try finds it twice as old as the last did. */
export const putOffDebt = <Work extends ReversalWork>(work: Work, code: string, { now, policy }: Moment): Work => {
  const { debt } = work
  if (debt === null) return work
  const waitMs = Num.clamp(now - debt.since, { minimum: policy.leaseMs, maximum: policy.recheckMaxMs })
  return { ...work, debt: { ...debt, nextAttemptAt: now + waitMs, lastFailure: { code, at: now } } }
}

/** A reversal is in flight until Stripe shows it, or until it is too old to land. */
export const stillInFlight = (
  { reversalInFlight }: ReversalWork,
  transfer: StripeTransfer | null,
  now: Instant,
): ReversalInFlight | null => {
  const hasLanded = transfer?.reversals.some(({ reversalId }) => reversalId === reversalInFlight?.id) === true
  return !hasLanded && isInDoubt(reversalInFlight?.sentAt, now) ? reversalInFlight : null
}
