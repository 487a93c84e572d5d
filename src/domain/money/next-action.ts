/**
 * What to ask of Stripe next, and what a failure does to the record.
 *
 * Refunds are paid from the platform's balance, which holds little, so the organization's share is taken back first.
 * That is a call of its own. If Stripe were asked for both at once, a short balance at the organization would make it
 * refuse the customer's refund too.
 */
import { codeOfFailure, ProviderUnavailable, type Refused, type StripeRefusal } from "../base/errors.ts"
import type { Moment } from "../base/policy.ts"
import { earliest, type Instant } from "../base/time.ts"
import type { Intent } from "../payment/intent.ts"
import { doubtMs } from "./doubt.ts"
import { mapRefunds, type MoneyBack } from "./money-back.ts"
import { planWork, sendableMinor } from "./plan.ts"
import { isUnexplained, standingsOf } from "./promises.ts"
import { attemptDueAt, claimRefund, declined, type Refund, unanswered } from "./refund.ts"
import { claimReversal, putOff, reversalDueAt, type ReversalInFlight } from "./reversal.ts"
import { accountOf } from "./shares.ts"

/** The attempts that may be sent when their time comes, oldest promise first. */
const sendableRefunds = (moneyBack: MoneyBack): ReadonlyArray<Refund> =>
  standingsOf(moneyBack).flatMap((standing) =>
    standing.attempt !== null && standing.attempt.amountMinor <= sendableMinor(moneyBack, standing)
      ? [standing.attempt]
      : [],
  )

const nextReversalAt = (moneyBack: MoneyBack): Instant | null =>
  moneyBack.debt && reversalDueAt(moneyBack, accountOf(moneyBack).toReverseMinor)

const isReversalDue = (moneyBack: MoneyBack, now: Instant): boolean => (nextReversalAt(moneyBack) ?? Infinity) <= now

const dueRefunds = (moneyBack: MoneyBack, now: Instant): ReadonlyArray<Refund> =>
  isUnexplained(moneyBack) ? [] : sendableRefunds(moneyBack).filter((each) => (attemptDueAt(each) ?? Infinity) <= now)

/** When there is next something to send, or a doubt that a read of Stripe can end. It is null if there never will be. */
export const workDueAt = (moneyBack: MoneyBack): Instant | null => {
  const sent = [moneyBack.reversalInFlight, ...moneyBack.refunds].map((each) => each?.sentAt ?? null)
  const doubtEndsAt = earliest(...sent.map((at) => (at === null ? null : at + doubtMs)))
  if (isUnexplained(moneyBack)) return doubtEndsAt
  return earliest(doubtEndsAt, nextReversalAt(moneyBack), ...sendableRefunds(moneyBack).map(attemptDueAt))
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

/**
 * A worker, and the intent that it has just read and that the record has followed. Only such a read shows that an earlier
 * request has not landed. An idempotency key cannot show that, because it expires after a day.
 */
export interface Claimant {
  readonly worker: string
  readonly intent: Intent
}

const claimOldestRefund = (moneyBack: MoneyBack, { worker, intent }: Claimant, moment: Moment): Claim => {
  const [due] = dueRefunds(moneyBack, moment.now)
  if (due === undefined) return { action: null, moneyBack }
  const refund = claimRefund(due, worker, moment)
  return {
    action: { _tag: "SendRefund", refund, intent },
    moneyBack: mapRefunds(moneyBack, (each) => (each === due ? refund : each)),
  }
}

/** Plans the work, and claims the reversal if that is due, or else the oldest refund that is. */
export const planAndClaim = (decided: MoneyBack, claimant: Claimant, moment: Moment): Claim => {
  const planned = planWork(decided, moment.now)
  const { books } = claimant.intent
  if (books === null)
    return { action: null, moneyBack: afterFailedRead(planned, new ProviderUnavailable({ code: "unsettled" }), moment) }
  if (!isReversalDue(planned, moment.now)) return claimOldestRefund(planned, claimant, moment)

  const { transfer } = books
  if (transfer === null)
    return claimOldestRefund({ ...planned, debt: putOff(planned, "transfer_missing", moment) }, claimant, moment)
  const terms = { sagaId: planned.owner.sagaId, transfer, toReverseMinor: accountOf(planned).toReverseMinor }
  const claimed = claimReversal(planned, terms, moment)
  return { action: { _tag: "Reverse", reversal: claimed.reversalInFlight }, moneyBack: { ...planned, ...claimed } }
}

type Failure = ProviderUnavailable | Refused<StripeRefusal>

/** Stripe answers 404 when the API key is for another account. That says nothing of an earlier attempt, so it is unknown. */
const isDefinite = (failure: Failure): boolean => failure._tag === "Refused" && failure.reason !== "intent_missing"

/**
 * The lease's owner is a refund's fence, since every claim has a new one. A worker whose lease has been ended records
 * nothing, because a newer read may know more.
 */
export const afterFailedRefund = (moneyBack: MoneyBack, sent: Refund, failure: Failure, moment: Moment): MoneyBack =>
  mapRefunds(moneyBack, (refund) => {
    if (refund.id !== sent.id || refund.lease?.owner !== sent.lease?.owner) return refund
    const code = codeOfFailure(failure)
    return isDefinite(failure) ? declined(refund, code) : unanswered(refund, code, moment)
  })

/** Stripe would replay a no under the same key, so a reversal that it has refused is dropped, and another follows. */
export const afterFailedReversal = (
  moneyBack: MoneyBack,
  sent: ReversalInFlight,
  failure: Failure,
  moment: Moment,
): MoneyBack => {
  const { reversalInFlight } = moneyBack
  if (reversalInFlight?.id !== sent.id) return moneyBack
  return {
    ...moneyBack,
    reversalInFlight: isDefinite(failure) ? null : { ...reversalInFlight, leasedUntil: null },
    debt: putOff(moneyBack, codeOfFailure(failure), moment),
  }
}

/** Nothing is sent without a read first. So a failed read is a failed attempt at whatever is due. */
export const afterFailedRead = (moneyBack: MoneyBack, failure: Failure, moment: Moment): MoneyBack => {
  const { now, policy } = moment
  const code = codeOfFailure(failure)
  const debt = isReversalDue(moneyBack, now) ? putOff(moneyBack, code, moment) : moneyBack.debt
  const due = dueRefunds(moneyBack, now)
  return mapRefunds({ ...moneyBack, debt }, (refund) => {
    const attempts = Math.min(refund.attempts + 1, policy.maxAttempts)
    return due.includes(refund) ? unanswered({ ...refund, attempts }, code, moment) : refund
  })
}
