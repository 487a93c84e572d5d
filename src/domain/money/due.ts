/** When a payment's reversal and its refunds are due. */
import { earliest, type Instant } from "../base/time.ts"
import { doubtMs } from "./doubt.ts"
import type { MoneyBack } from "./money-back.ts"
import { sendableMinor } from "./plan.ts"
import { isUnexplained, standingsOf } from "./promises.ts"
import { type Refund, refundDueAt } from "./refund.ts"
import { type Debt, reversalDueAt } from "./reversal.ts"

/** The unsent refunds that may go when their time comes, oldest promise first. */
const sendableRefunds = (moneyBack: MoneyBack): ReadonlyArray<Refund> =>
  (isUnexplained(moneyBack) ? [] : standingsOf(moneyBack)).flatMap((standing) => {
    const { unsent } = standing
    return unsent !== null && unsent.amountMinor <= sendableMinor(moneyBack, standing) ? [unsent] : []
  })

export const dueRefunds = (moneyBack: MoneyBack, now: Instant): ReadonlyArray<Refund> =>
  sendableRefunds(moneyBack).filter((each) => (refundDueAt(each) ?? Infinity) <= now)

/** The organization's debt, if it is time to try for it. */
export const dueDebt = (moneyBack: MoneyBack, now: Instant): Debt | null =>
  (reversalDueAt(moneyBack) ?? Infinity) <= now ? moneyBack.debt : null

/** No refund goes while a debt is due. One that could not be reversed is put off, so it holds nothing up. */
export const nextRefund = (moneyBack: MoneyBack, now: Instant): Refund | null =>
  dueDebt(moneyBack, now) === null ? (dueRefunds(moneyBack, now)[0] ?? null) : null

/** When there is next something to send, or a doubt that a read of Stripe can end. It is null if there never will be. */
export const workDueAt = (moneyBack: MoneyBack): Instant | null => {
  const sent = [moneyBack.reversalInFlight, ...moneyBack.refunds].flatMap((each) => each?.sentAt ?? [])
  const doubtsEndAt = sent.map((at) => at + doubtMs)
  return earliest(reversalDueAt(moneyBack), ...sendableRefunds(moneyBack).map(refundDueAt), ...doubtsEndAt)
}
