/** When a payment's reversal and its refunds are due, and the claim that a worker makes before it sends one. */
import type { Moment } from "../base/policy.ts"
import { earliest, type Instant } from "../base/time.ts"
import type { StripeBooks } from "../payment/intent.ts"
import { doubtMs } from "./doubt.ts"
import { mapRefunds, type MoneyBack } from "./money-back.ts"
import { sendableMinor } from "./plan.ts"
import { isUnexplained, standingsOf } from "./promises.ts"
import { leaseRefund, type Refund, refundDueAt } from "./refund.ts"
import { leaseReversal, putOff, reversalDueAt, type ReversalInFlight } from "./reversal.ts"

/** The unsent refunds that may go when their time comes, oldest promise first. */
const sendableRefunds = (moneyBack: MoneyBack): ReadonlyArray<Refund> =>
  (isUnexplained(moneyBack) ? [] : standingsOf(moneyBack)).flatMap((standing) => {
    const { unsent } = standing
    return unsent !== null && unsent.amountMinor <= sendableMinor(moneyBack, standing) ? [unsent] : []
  })

export const dueRefunds = (moneyBack: MoneyBack, now: Instant): ReadonlyArray<Refund> =>
  sendableRefunds(moneyBack).filter((each) => (refundDueAt(each) ?? Infinity) <= now)

export const isReversalDue = (moneyBack: MoneyBack, now: Instant): boolean =>
  (reversalDueAt(moneyBack) ?? Infinity) <= now

/** When there is next something to send, or a doubt that a read of Stripe can end. It is null if there never will be. */
export const workDueAt = (moneyBack: MoneyBack): Instant | null => {
  const sent = [moneyBack.reversalInFlight, ...moneyBack.refunds].flatMap((each) => each?.sentAt ?? [])
  const doubtsEndAt = sent.map((at) => at + doubtMs)
  return earliest(reversalDueAt(moneyBack), ...sendableRefunds(moneyBack).map(refundDueAt), ...doubtsEndAt)
}

/**
 * Takes a lease for `worker` on a call, or gives null if none is due. Only the worker that commits that record may make
 * the call.
 */
export type Claim<Call> = (
  moneyBack: MoneyBack,
  books: StripeBooks,
  worker: string,
  moment: Moment,
) => { readonly moneyBack: MoneyBack; readonly call: Call | null } | null

/** Stripe makes the transfer a moment after the capture. Until it has, the reversal is put off. */
export const claimDueReversal: Claim<ReversalInFlight> = (moneyBack, { transfer }, worker, moment) => {
  const { debt, owner } = moneyBack
  if (debt === null || !isReversalDue(moneyBack, moment.now)) return null
  if (transfer === null)
    return { moneyBack: { ...moneyBack, debt: putOff(moneyBack, "transfer_missing", moment) }, call: null }
  const claimed = leaseReversal(moneyBack, { sagaId: owner.sagaId, transfer, debt }, worker, moment)
  return { moneyBack: { ...moneyBack, ...claimed }, call: claimed.reversalInFlight }
}

/** No refund goes while a reversal is due. One that has failed is put off, so it holds nothing up. */
export const claimDueRefund: Claim<Refund> = (moneyBack, _books, worker, moment) => {
  const [oldest] = dueRefunds(moneyBack, moment.now)
  if (oldest === undefined || isReversalDue(moneyBack, moment.now)) return null
  const claimed = leaseRefund(oldest, worker, moment)
  return { moneyBack: mapRefunds(moneyBack, (each) => (each === oldest ? claimed : each)), call: claimed }
}
