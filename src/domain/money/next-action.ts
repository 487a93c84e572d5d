/**
 * What to ask of Stripe next.
 *
 * Refunds are paid from the platform's balance, which holds little, so the organization's share is taken back first.
 * That is a call of its own. If Stripe were asked for both at once, a short balance at the organization would make it
 * refuse the customer's refund too.
 */
import type { Moment } from "../base/policy.ts"
import { earliest, type Instant } from "../base/time.ts"
import type { StripeBooks } from "../payment/intent.ts"
import { doubtMs } from "./doubt.ts"
import { mapRefunds, type MoneyBack } from "./money-back.ts"
import { sendableMinor } from "./plan.ts"
import { isUnexplained, standingsOf } from "./promises.ts"
import { attemptDueAt, claimRefund, type Refund } from "./refund.ts"
import { claimReversal, reversalDueAt, type ReversalInFlight } from "./reversal.ts"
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

export const isReversalDue = (moneyBack: MoneyBack, now: Instant): boolean =>
  (nextReversalAt(moneyBack) ?? Infinity) <= now

export const dueRefunds = (moneyBack: MoneyBack, now: Instant): ReadonlyArray<Refund> =>
  isUnexplained(moneyBack) ? [] : sendableRefunds(moneyBack).filter((each) => (attemptDueAt(each) ?? Infinity) <= now)

/** When there is next something to send, or a doubt that a read of Stripe can end. It is null if there never will be. */
export const workDueAt = (moneyBack: MoneyBack): Instant | null => {
  const sent = [moneyBack.reversalInFlight, ...moneyBack.refunds].map((each) => each?.sentAt ?? null)
  const doubtEndsAt = earliest(...sent.map((at) => (at === null ? null : at + doubtMs)))
  if (isUnexplained(moneyBack)) return doubtEndsAt
  return earliest(doubtEndsAt, nextReversalAt(moneyBack), ...sendableRefunds(moneyBack).map(attemptDueAt))
}

/** What to send, and the record that holds its lease. Only the worker that commits this record may send it. */
export type Claim = { readonly moneyBack: MoneyBack } & (
  | { readonly _tag: "Reverse"; readonly reversal: ReversalInFlight }
  | { readonly _tag: "SendRefund"; readonly refund: Refund }
)

/** Claims the reversal if that is due, or else the oldest refund that is. The record has just followed these books. */
export const claimNext = (
  moneyBack: MoneyBack | undefined,
  books: StripeBooks | null,
  worker: string,
  moment: Moment,
): Claim | null => {
  if (moneyBack === undefined || books === null) return null
  const { transfer } = books
  if (transfer !== null && isReversalDue(moneyBack, moment.now)) {
    const { toReverseMinor } = accountOf(moneyBack)
    const terms = { sagaId: moneyBack.owner.sagaId, transfer, toReverseMinor }
    const claimed = claimReversal(moneyBack, terms, moment)
    return { _tag: "Reverse", reversal: claimed.reversalInFlight, moneyBack: { ...moneyBack, ...claimed } }
  }
  const [due] = dueRefunds(moneyBack, moment.now)
  if (due === undefined) return null
  const refund = claimRefund(due, worker, moment)
  return { _tag: "SendRefund", refund, moneyBack: mapRefunds(moneyBack, (each) => (each === due ? refund : each)) }
}
