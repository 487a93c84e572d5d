/** Turns what is owed into work for Stripe. Start with `planWork`. */
import { derivedId } from "../base/ids.ts"
import type { Instant } from "../base/time.ts"
import { creditReversalsByHand } from "./by-hand.ts"
import { type Cost, isDispute } from "./costs.ts"
import type { Bearer } from "./decisions.ts"
import { blocksRefunds } from "./dispute.ts"
import { mapRefunds, type MoneyBack } from "./money-back.ts"
import { isUnexplained, mayStillLand, partsOf, type Standing, standingsOf } from "./promises.ts"
import { isSent, isUnsent, newRefund, withdrawn } from "./refund.ts"
import { debtOf } from "./reversal.ts"
import { accountOf } from "./shares.ts"
import { sharesOf } from "./unreversed.ts"

/** How much of a promise Stripe could be asked for now. */
export const sendableMinor = ({ books }: MoneyBack, { owedMinor }: Standing): number =>
  books.disputes.some(blocksRefunds) ? 0 : owedMinor

/**
 * An attempt never changes its amount, since it may be at Stripe already. One that has become too large is withdrawn,
 * but only once it can no longer land. Until then, nothing else is sent for its promise.
 */
const withdrawTooLarge = (moneyBack: MoneyBack): MoneyBack => {
  const tooLarge = standingsOf(moneyBack)
    .filter((standing) => (standing.attempt?.amountMinor ?? 0) > sendableMinor(moneyBack, standing))
    .map(({ attempt }) => attempt)
  return mapRefunds(moneyBack, (refund) =>
    tooLarge.includes(refund) && !mayStillLand(moneyBack, refund) ? withdrawn(refund) : refund,
  )
}

/** A promise's first attempt takes the promise's own id, which is the one that the host is told. */
const addUnsentRefunds = (moneyBack: MoneyBack, now: Instant): MoneyBack => {
  const added = standingsOf(moneyBack).flatMap((standing) => {
    const { promise, refunds, attempt, failures } = standing
    const amountMinor = sendableMinor(moneyBack, standing)
    if (amountMinor === 0 || attempt !== null || failures.length > 0) return []
    const id = refunds.length === 0 ? promise.id : derivedId(promise.id, "attempt", refunds.length)
    return [newRefund(moneyBack.owner, { id, amountMinor, promiseId: promise.id }, now)]
  })
  return { ...moneyBack, refunds: [...moneyBack.refunds, ...added] }
}

const bearerOf = ({ source, undecidedMinor, organizationMinor }: Cost): Bearer | null => {
  const named = isDispute(source) ? null : source.promise.borneBy
  return named ?? (undecidedMinor > 0 ? null : organizationMinor > 0 ? "organization" : "platform")
}

/** A refund's document tells the host who bears it, once that is known. */
const showBearers = (moneyBack: MoneyBack, costs: ReadonlyArray<Cost>): MoneyBack =>
  mapRefunds(moneyBack, (refund) => {
    const cost = costs.find(({ id }) => id === partsOf(moneyBack, refund)?.[0]?.promiseId)
    const needsBearer = refund.borneBy === null && (isSent(refund) || isUnsent(refund))
    return needsBearer && cost !== undefined ? { ...refund, borneBy: bearerOf(cost) } : refund
  })

/**
 * Whatever changes what is owed ends with this: a promise, news from Stripe, or an operator's decision. After a promise of
 * 1000, it adds an unsent refund of 1000 and the organization's debt. Once Stripe shows the reversal, it ends that debt.
 */
export const planWork = (before: MoneyBack, now: Instant): MoneyBack => {
  // Nothing is sent or decided while a refund is unexplained, because the answer changes what is owed.
  if (isUnexplained(before)) return { ...before, debt: null }

  // 1. Each promise that is owed has one unsent refund, which is for no more than is owed. Ordinarily none is withdrawn.
  const withRefunds = addUnsentRefunds(withdrawTooLarge(before), now)

  // 2. The organization has a debt for as long as its share is more than has been reversed, by us or by hand.
  const moneyBack = creditReversalsByHand(withRefunds)
  const account = accountOf(moneyBack)
  const debt = debtOf(moneyBack, account.toReverseMinor, now)

  // 3. Nothing that is sent depends on the rest: who bears each refund, and which costs an operator could waive.
  return showBearers({ ...moneyBack, debt, shares: sharesOf(moneyBack, account) }, account.costs)
}
