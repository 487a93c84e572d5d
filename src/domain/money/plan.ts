/** Turns what is owed into work for Stripe. Start with `planWork`. */
import { derivedId } from "../base/ids.ts"
import type { Instant } from "../base/time.ts"
import { accountOf } from "./account.ts"
import { blocksRefunds } from "./dispute.ts"
import { mapRefunds, type MoneyBack } from "./money-back.ts"
import { isUnexplained, mayStillLand, type Standing, standingsOf } from "./promises.ts"
import { newRefund, withdrawn } from "./refund.ts"
import { debtOf } from "./reversal.ts"

/** How much of a promise Stripe could be asked for now. */
export const sendableMinor = ({ books }: MoneyBack, { owedMinor }: Standing): number =>
  books.disputes.some(blocksRefunds) ? 0 : owedMinor

/**
 * An unsent refund never changes its amount, since it may be at Stripe already. One that has become too large is withdrawn,
 * but only once it can no longer land. Until then, nothing else is sent for its promise.
 */
const withdrawTooLarge = (moneyBack: MoneyBack): MoneyBack => {
  const tooLarge = standingsOf(moneyBack)
    .filter((standing) => (standing.unsent?.amountMinor ?? 0) > sendableMinor(moneyBack, standing))
    .map(({ unsent }) => unsent)
  return mapRefunds(moneyBack, (refund) =>
    tooLarge.includes(refund) && !mayStillLand(moneyBack, refund) ? withdrawn(refund) : refund,
  )
}

/** A promise's first refund takes the promise's own id, which is the one that the host is told. */
const addUnsentRefunds = (moneyBack: MoneyBack, now: Instant): MoneyBack => {
  const added = standingsOf(moneyBack).flatMap((standing) => {
    const { promise, refunds, unsent, failures } = standing
    const amountMinor = sendableMinor(moneyBack, standing)
    if (amountMinor === 0 || unsent !== null || failures.length > 0) return []
    const id = refunds.length === 0 ? promise.id : derivedId(promise.id, "attempt", refunds.length)
    return [newRefund(moneyBack.owner, { id, amountMinor, promiseId: promise.id }, now)]
  })
  return { ...moneyBack, refunds: [...moneyBack.refunds, ...added] }
}

/** Each promise that is owed has one unsent refund, which is for no more than is owed. */
const planRefunds = (moneyBack: MoneyBack, now: Instant): MoneyBack =>
  addUnsentRefunds(withdrawTooLarge(moneyBack), now)

/** The organization has a debt for as long as its share is more than has been reversed, by us or by hand. */
const planReversal = (moneyBack: MoneyBack, now: Instant): MoneyBack => ({
  ...moneyBack,
  debt: debtOf(moneyBack, accountOf(moneyBack).toReverseMinor, now),
})

/**
 * Whatever changes what is owed ends with this: a promise, news from Stripe, or an operator's decision. After a promise of
 * 1000, it adds an unsent refund of 1000 and a debt of 1000. Once Stripe shows the reversal, it ends that debt.
 *
 * Nothing is planned while someone else's refund is unexplained, because the answer changes what is owed.
 */
export const planWork = (moneyBack: MoneyBack, now: Instant): MoneyBack =>
  isUnexplained(moneyBack) ? { ...moneyBack, debt: null } : planReversal(planRefunds(moneyBack, now), now)
