/**
 * What to ask of Stripe next, and what its answer does to the record.
 *
 * Refunds are paid from the platform's balance, which holds little, so the organization's share is taken back first.
 * That is a call of its own. If Stripe were asked for both at once, a short balance at the organization would make it
 * refuse the customer's refund too.
 */
import * as Num from "effect/Number"
import { codeOfFailure, ProviderUnavailable, type Refused, type StripeRefusal } from "../base/errors.ts"
import { derivedId } from "../base/ids.ts"
import type { Moment } from "../base/policy.ts"
import { earliest, type Instant } from "../base/time.ts"
import type { Intent, StripeRefund, StripeTransfer } from "../payment/intent.ts"
import { type Debt, doubtMs, mapRefunds, type MoneyBack, type ReversalInFlight } from "./money-back.ts"
import { sendableMinor } from "./plan.ts"
import { isUnexplained, standingsOf } from "./promises.ts"
import { asStripeHasIt, attemptDueAt, claimed, declined, type Refund, unanswered } from "./refund.ts"
import { accountOf } from "./shares.ts"

/** The attempts that may be sent when their time comes, oldest promise first. */
const sendableRefunds = (moneyBack: MoneyBack): ReadonlyArray<Refund> =>
  standingsOf(moneyBack).flatMap((standing) =>
    standing.attempt !== null && standing.attempt.amountMinor <= sendableMinor(moneyBack, standing)
      ? [standing.attempt]
      : [],
  )

/**
 * A reversal with an unknown result is sent again as it was. If the organization has come to owe less than that, nothing is
 * sent until Stripe shows the reversal or a day has passed.
 */
const reversalDueAt = (moneyBack: MoneyBack): Instant | null => {
  const { debt, sentReversal } = moneyBack
  const isHeldUp = sentReversal !== null && sentReversal.amountMinor > accountOf(moneyBack).toReverseMinor
  return debt === null || isHeldUp ? null : Math.max(debt.nextAttemptAt, sentReversal?.leasedUntil ?? 0)
}

/** When there is next something to send, or a doubt that a read of Stripe can end. It is null if there never will be. */
export const workDueAt = (moneyBack: MoneyBack): Instant | null => {
  const sent = [moneyBack.sentReversal, ...moneyBack.refunds].map((each) => each?.sentAt ?? null)
  const doubtEndsAt = earliest(...sent.map((at) => (at === null ? null : at + doubtMs)))
  if (isUnexplained(moneyBack)) return doubtEndsAt
  return earliest(doubtEndsAt, reversalDueAt(moneyBack), ...sendableRefunds(moneyBack).map(attemptDueAt))
}

export type Action =
  | { readonly _tag: "Reverse"; readonly reversal: ReversalInFlight }
  | { readonly _tag: "SendRefund"; readonly refund: Refund; readonly intent: Intent }

/** An action, and the record that claims it. Only the worker that commits this record may take the action. */
export interface Claim {
  /** Null if nothing is due. */
  readonly action: Action | null
  readonly moneyBack: MoneyBack
}

/** The debt waits for as long as it has existed, within bounds. So each try finds it twice as old as the last did. */
const afterFailure = (debt: Debt, code: string, { now, policy }: Moment): Debt => ({
  ...debt,
  nextAttemptAt: now + Num.clamp(now - debt.since, { minimum: policy.leaseMs, maximum: policy.recheckMaxMs }),
  lastFailure: { code, at: now },
})

const claimReversal = (moneyBack: MoneyBack, transfer: StripeTransfer | null, moment: Moment): Claim => {
  const { now, policy } = moment
  const { debt, sentReversal } = moneyBack
  if (debt === null || (reversalDueAt(moneyBack) ?? Infinity) > now) return { action: null, moneyBack }
  if (transfer === null)
    return { action: null, moneyBack: { ...moneyBack, debt: afterFailure(debt, "transfer_missing", moment) } }

  const reversalCount = moneyBack.reversalCount + (sentReversal === null ? 1 : 0)
  const reversal = {
    ...(sentReversal ?? {
      id: derivedId(moneyBack.owner.sagaId, "reversal", reversalCount),
      transferId: transfer.id,
      amountMinor: accountOf(moneyBack).toReverseMinor,
      // Stripe refuses to return a fee that was never taken, or that has all been returned.
      refundsFee: transfer.feeRefundedMinor < transfer.feeMinor,
    }),
    sentAt: now,
    leasedUntil: now + policy.leaseMs,
  }
  return { action: { _tag: "Reverse", reversal }, moneyBack: { ...moneyBack, reversalCount, sentReversal: reversal } }
}

const isDue = (refund: Refund, now: Instant): boolean => (attemptDueAt(refund) ?? Infinity) <= now

/**
 * A worker, and the intent that it has just read and that the record has followed. Only such a read shows that an earlier
 * request has not landed. An idempotency key cannot show that, because it expires after a day.
 */
export interface Claimant {
  readonly worker: string
  readonly intent: Intent
}

/** Claims the reversal if it is due, or else the oldest refund that is. */
export const claimNextAction = (planned: MoneyBack, { worker, intent }: Claimant, moment: Moment): Claim => {
  const { books } = intent
  if (books === null)
    return { action: null, moneyBack: afterFailedRead(planned, new ProviderUnavailable({ code: "unsettled" }), moment) }
  if (isUnexplained(planned)) return { action: null, moneyBack: planned }

  const { action, moneyBack } = claimReversal(planned, books.transfer, moment)
  const due = sendableRefunds(moneyBack).find((refund) => isDue(refund, moment.now))
  if (action !== null || due === undefined) return { action, moneyBack }
  const refund = claimed(due, worker, moment)
  return {
    action: { _tag: "SendRefund", refund, intent },
    moneyBack: mapRefunds(moneyBack, (each) => (each === due ? refund : each)),
  }
}

type Failure = ProviderUnavailable | Refused<StripeRefusal>

/** Stripe answers 404 when the API key is for another account. That says nothing of an earlier attempt, so it is unknown. */
const isDefinite = (failure: Failure): boolean => failure._tag === "Refused" && failure.reason !== "intent_missing"

/**
 * Records Stripe's answer to a refund. The lease's owner is its fence, since every claim has a new one. A worker whose lease
 * has been ended records nothing, because a newer read may know more. If Stripe did make its refund, the next read finds it.
 */
export const afterRefund = (
  moneyBack: MoneyBack,
  sent: Refund,
  answer: StripeRefund | Failure,
  moment: Moment,
): MoneyBack =>
  mapRefunds(moneyBack, (refund) => {
    if (refund.id !== sent.id || refund.lease?.owner !== sent.lease?.owner) return refund
    if (!("_tag" in answer)) return asStripeHasIt(refund, answer, moment.now)
    const code = codeOfFailure(answer)
    return isDefinite(answer) ? declined(refund, code) : unanswered(refund, code, moment)
  })

/** Stripe would replay a no under the same key, so a reversal that it has refused is dropped, and another follows. */
export const afterFailedReversal = (
  moneyBack: MoneyBack,
  sent: ReversalInFlight,
  failure: Failure,
  moment: Moment,
): MoneyBack => {
  const { debt, sentReversal } = moneyBack
  if (sentReversal?.id !== sent.id) return moneyBack
  return {
    ...moneyBack,
    sentReversal: isDefinite(failure) ? null : { ...sentReversal, leasedUntil: null },
    debt: debt && afterFailure(debt, codeOfFailure(failure), moment),
  }
}

/** Nothing is sent without a read first. So a failed read is a failed attempt at whatever is due. */
export const afterFailedRead = (moneyBack: MoneyBack, failure: Failure, moment: Moment): MoneyBack => {
  const { now, policy } = moment
  const code = codeOfFailure(failure)
  const isDebtDue = (reversalDueAt(moneyBack) ?? Infinity) <= now
  const debt = moneyBack.debt && isDebtDue ? afterFailure(moneyBack.debt, code, moment) : moneyBack.debt
  const due = isUnexplained(moneyBack) ? [] : sendableRefunds(moneyBack).filter((refund) => isDue(refund, now))
  return mapRefunds({ ...moneyBack, debt }, (refund) => {
    const attempts = Math.min(refund.attempts + 1, policy.maxAttempts)
    return due.includes(refund) ? unanswered({ ...refund, attempts }, code, moment) : refund
  })
}
