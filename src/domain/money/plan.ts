/** Keeps the work in hand in line with what is owed. It runs after every change, and running it again changes nothing. */
import { derivedId } from "../base/ids.ts"
import type { Instant } from "../base/time.ts"
import { creditReversalsByHand } from "./by-hand.ts"
import type { Bearer } from "./decisions.ts"
import { blocksRefunds } from "./dispute.ts"
import { mapRefunds, type MoneyBack } from "./money-back.ts"
import { isUnexplained, mayStillLand, partsOf, type Standing, standingsOf } from "./promises.ts"
import { isSent, isUnsent, newRefund, withdrawn } from "./refund.ts"
import { debtOf } from "./reversal.ts"
import { accountOf, type Cost, isDispute } from "./shares.ts"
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

/**
 * Gives each promise that is owed its unsent refund, and the organization its debt. Nothing is sent or decided while a
 * refund is unexplained, because the answer changes what is owed.
 */
export const planWork = (before: MoneyBack, now: Instant): MoneyBack => {
  if (isUnexplained(before)) return { ...before, debt: null }
  const moneyBack = addUnsentRefunds(withdrawTooLarge(creditReversalsByHand(before)), now)
  const account = accountOf(moneyBack)
  const { costs, toReverseMinor } = account
  const shares = sharesOf(moneyBack, account)
  return mapRefunds({ ...moneyBack, shares, debt: debtOf(moneyBack, toReverseMinor, now) }, (refund) => {
    const cost = costs.find(({ id }) => id === partsOf(moneyBack, refund)?.[0]?.promiseId)
    const needsBearer = refund.borneBy === null && (isSent(refund) || isUnsent(refund))
    return needsBearer && cost !== undefined ? { ...refund, borneBy: bearerOf(cost) } : refund
  })
}
