/**
 * Taking money back from the organization, by reversing part of its transfer.
 *
 * This is a step of its own, after the refund. If Stripe were asked to do both at once, a short balance at the
 * organization would make it refuse the customer's refund too.
 *
 * Nothing here counts reversals one by one. It works out the share of the transfer that should have come back in all,
 * and compares that with what Stripe says has. So a refund that fails and is made again is not charged twice.
 */
import * as Num from "effect/Number"
import { derivedId } from "../ids.ts"
import type { Moment } from "../policy.ts"
import type { Instant } from "../time.ts"
import type { Books, StripeTransfer } from "./intent.ts"
import { lostIn, mapRefunds, type MoneyBack, type Recovery, type Reversal } from "./money-back.ts"
import { type Bearer, isOwed, isSent, isUnresolvedFailure, totalOf } from "./refund.ts"

/** `amount * part / whole`, rounded down. It uses BigInt, since the product can be too large for a double. */
export const shareOf = (amount: number, part: number, whole: number): number =>
  Number((BigInt(amount) * BigInt(part)) / BigInt(whole))

/**
 * The sent refunds whose bearer is among `whose`, plus the lost disputes that the organization bears, less what an
 * operator has waived. It is in the payment's currency.
 */
const borneBy = (
  { refunds, disputes, waivedMinor, receivedMinor }: MoneyBack,
  whose: ReadonlyArray<Bearer | null>,
): number => {
  const refunded = totalOf(refunds.filter((refund) => isSent(refund) && whose.includes(refund.borneBy)))
  const lost = lostIn(disputes.filter((dispute) => dispute.borneBy === "organization"))
  return Num.clamp(refunded + lost - waivedMinor, { minimum: 0, maximum: receivedMinor ?? 0 })
}

/**
 * How much of the transfer must still be reversed for the organization to have borne `totalMinor`, in the transfer's
 * currency.
 */
const shortfall = (
  totalMinor: number,
  { receivedMinor }: MoneyBack,
  books: Books,
  transfer: StripeTransfer,
): number => {
  const missing = shareOf(transfer.amountMinor, totalMinor, receivedMinor || 1) - transfer.reversedMinor
  // Stripe does not say how it rounds the reversal that comes with a Dashboard refund, so each may be a unit short.
  return missing > books.refunds.filter(({ reversedTransfer }) => reversedTransfer).length ? missing : 0
}

/**
 * The most that the transfer may have been reversed for already, in refunds that have failed and are being made again
 * or may yet be. A row does not say which failure it repeats. So this counts all of the organization's refunds that are
 * owed or unresolved, but no more than has ever failed.
 */
const outstandingMinor = ({ refunds }: MoneyBack): number => {
  const own = refunds.filter((refund) => refund.borneBy === "organization")
  const sentBack = own.filter(({ state, stripeRefundId }) => state === "FAILED" && stripeRefundId !== null)
  return Math.min(totalOf(sentBack), totalOf(own.filter((refund) => isUnresolvedFailure(refund) || isOwed(refund))))
}

/**
 * Someone may have reversed the transfer by hand after their Dashboard refund. The organization has then borne it. What
 * was reversed for a refund that failed does not count, since that refund may be made again.
 */
const creditManualReversals = (moneyBack: MoneyBack, books: Books): MoneyBack => {
  const totalMinor = borneBy(moneyBack, ["organization", null]) + outstandingMinor(moneyBack)
  if (books.transfer === null || shortfall(totalMinor, moneyBack, books, books.transfer) > 0) return moneyBack
  return mapRefunds(moneyBack, (refund) =>
    isSent(refund) && refund.borneBy === null ? { ...refund, borneBy: "organization" } : refund,
  )
}

/** A waiver ends with the refund that it was for. Otherwise it would excuse the organization from a later one. */
export const withoutSpentWaiver = (moneyBack: MoneyBack): MoneyBack => {
  const mostMinor = borneBy({ ...moneyBack, waivedMinor: 0 }, ["organization"]) + outstandingMinor(moneyBack)
  return { ...moneyBack, waivedMinor: Math.min(moneyBack.waivedMinor, mostMinor) }
}

/**
 * What becomes of a reversal that was planned earlier. Until Stripe shows it, a request for it may still be on its way,
 * and a second reversal could then take the money twice. So one that is no longer owed is kept, unsent, for
 * `recheckMaxMs`.
 */
const stillInPlay = (
  planned: Reversal | null,
  owedMinor: number,
  books: Books,
  { now, policy }: Moment,
): Reversal | null => {
  if (planned === null || books.transfer?.reversalIds.includes(planned.id) === true) return null
  if (planned.abandonedAt !== null) return now < planned.abandonedAt + policy.recheckMaxMs ? planned : null
  return planned.amountMinor <= owedMinor ? planned : { ...planned, abandonedAt: now }
}

/** Each wait is as long as the money has been owed, within the policy's bounds, so the waits double. */
const putOff = ({ owedSince }: Pick<Recovery, "owedSince">, { now, policy }: Moment): Instant =>
  now + Num.clamp(now - owedSince, { minimum: policy.triggerGraceMs, maximum: policy.recheckMaxMs })

/** Works out what the organization owes, and plans a reversal for it if none is under way. */
export const planRecovery = (followed: MoneyBack, books: Books, sagaId: string, moment: Moment): MoneyBack => {
  const moneyBack = creditManualReversals(withoutSpentWaiver(followed), books)
  const { now, policy } = moment
  const { transfer } = books
  const totalMinor = borneBy(moneyBack, ["organization"])
  const toReverseMinor = transfer === null ? 0 : shortfall(totalMinor, moneyBack, books, transfer)
  const reversal = stillInPlay(moneyBack.recovery?.reversal ?? null, toReverseMinor, books, moment)
  const isOwing = toReverseMinor > 0 || (books.awaitsTransfer && totalMinor > 0)
  if (!isOwing && reversal === null) return { ...moneyBack, recovery: null }

  const coveredMinor =
    transfer === null ? 0 : shareOf(moneyBack.receivedMinor ?? 0, transfer.reversedMinor, transfer.amountMinor || 1)
  const recovery: Recovery = {
    ...(moneyBack.recovery ?? { owedSince: now, nextAttemptAt: now, lastErrorCode: null }),
    // A record that is kept only for an abandoned reversal has no debt, so a new debt must not take over its age.
    ...(isOwing && moneyBack.recovery?.owedMinor === 0 && { owedSince: now }),
    owedMinor: isOwing ? Math.max(0, totalMinor - coveredMinor) : 0,
    reversal,
  }
  if (reversal !== null) {
    const nextAttemptAt =
      reversal.abandonedAt === null ? recovery.nextAttemptAt : reversal.abandonedAt + policy.recheckMaxMs
    return { ...moneyBack, recovery: { ...recovery, nextAttemptAt } }
  }
  if (recovery.nextAttemptAt > now) return { ...moneyBack, recovery }
  if (transfer === null) {
    return {
      ...moneyBack,
      recovery: { ...recovery, nextAttemptAt: putOff(recovery, moment), lastErrorCode: "transfer_missing" },
    }
  }
  const reversalCount = moneyBack.reversalCount + 1
  const planned: Reversal = {
    id: derivedId(sagaId, "reversal", reversalCount),
    transferId: transfer.id,
    amountMinor: toReverseMinor,
    // Stripe refuses to return a fee that was never taken, or that has all been returned.
    refundsFee: transfer.feeRefundedMinor < transfer.feeMinor,
    abandonedAt: null,
  }
  return { ...moneyBack, reversalCount, recovery: { ...recovery, reversal: planned } }
}

/** The reversal that is to be sent now, if there is one. */
export const dueReversal = ({ recovery }: MoneyBack, now: Instant): Reversal | null =>
  recovery?.reversal?.abandonedAt === null && recovery.nextAttemptAt <= now ? recovery.reversal : null

export interface ReversalFailure {
  readonly reversalId: string
  readonly code: string
  /**
   * Stripe said no, as it does when the balance is short. It would replay that under the same key, so a new one is
   * planned.
   */
  readonly isDefinite: boolean
}

export const afterFailedReversal = (moneyBack: MoneyBack, failure: ReversalFailure, moment: Moment): MoneyBack => {
  const { recovery } = moneyBack
  if (recovery === null || recovery.reversal?.id !== failure.reversalId) return moneyBack
  const reversal = failure.isDefinite ? null : recovery.reversal
  return {
    ...moneyBack,
    recovery: { ...recovery, reversal, lastErrorCode: failure.code, nextAttemptAt: putOff(recovery, moment) },
  }
}
