/**
 * A refund that someone else made does not say what it was for. It is never matched by its amount. Where its meaning would
 * change who ends with what, an operator is asked. Start with `addRefundByHand`.
 */
import type { Instant } from "../base/time.ts"
import { spread, totalOf } from "./amounts.ts"
import { disputeWhenRefunded } from "./dispute.ts"
import { cameWithReversal, inStripesOrder, type MoneyBack, withDecisions, withDisputes } from "./money-back.ts"
import { isOverpaid, isUnexplained, leftToPromise, partsOf, type Standing, standingsOf } from "./promises.ts"
import { asItStoodAt, type Refund } from "./refund.ts"

/**
 * The promises that a refund could pay. They are no younger than it, and would have been owed without any unexplained
 * refund when we first saw it. A dispute that was lost after it was made has no bearing on what it was for, and nor has a
 * refund of ours that crossed it.
 */
export const payableBy = (moneyBack: MoneyBack, refund: Refund): ReadonlyArray<Standing> => {
  const seenAt = refund.seenAt ?? Infinity
  const atStripe = inStripesOrder(moneyBack)
  const later = atStripe.slice(atStripe.findIndex(({ id }) => id === refund.id))
  const refunds = moneyBack.refunds
    .filter((each) => !later.includes(each) && partsOf(moneyBack, each) !== null && (each.seenAt ?? 0) <= seenAt)
    .map((each) => asItStoodAt(each, seenAt))
  const disputes = moneyBack.books.disputes.map((each) => disputeWhenRefunded(each, refund.createdAt))
  return standingsOf(withDisputes({ ...moneyBack, refunds }, disputes)).filter(
    ({ promise, owedMinor }) => owedMinor > 0 && promise.at <= refund.createdAt,
  )
}

/**
 * Lets a refund pay these promises, oldest first. The rest of it is separate money, which counts as a promise that was
 * made and kept at once.
 */
export const apply = (
  moneyBack: MoneyBack,
  refund: Refund,
  payable: ReadonlyArray<Standing>,
  at: Instant = refund.createdAt,
): MoneyBack => {
  const { id } = refund
  const owed = payable.map(({ promise, owedMinor }) => ({ promiseId: promise.id, amountMinor: owedMinor }))
  const parts = spread(refund.amountMinor, owed)
  const amountMinor = refund.amountMinor - totalOf(parts)
  if (amountMinor === 0) return withDecisions(moneyBack, { _tag: "Applied", id, parts })

  const { transfer, awaitsTransfer } = moneyBack.books
  const hasTransfer = transfer !== null || awaitsTransfer
  const borneBy = cameWithReversal(moneyBack.books, refund) ? "organization" : hasTransfer ? null : "platform"
  return withDecisions(
    moneyBack,
    { _tag: "Promised", id, amountMinor, borneBy, at, isForChange: false },
    { _tag: "Applied", id, parts: [...parts, { promiseId: id, amountMinor }] },
  )
}

/**
 * Adds a refund that is seen for the first time. It stays unexplained unless both meanings come to the same. While an
 * earlier one is unexplained, nobody knows what is owed, so it waits too.
 */
export const addRefundByHand = (before: MoneyBack, refund: Refund): MoneyBack => {
  const moneyBack = { ...before, refunds: [...before.refunds, refund] }
  if (isUnexplained(before)) return moneyBack
  const payable = payableBy(moneyBack, refund)
  const applied = apply(moneyBack, refund, payable)
  // A lost dispute can be won later, and an overpayment that fails is not owed again. So neither must be what makes a
  // refund's meaning look certain.
  const undisputed = withDisputes(applied, [])
  const endsWithEverything = leftToPromise(undisputed) === 0 && !standingsOf(undisputed).some(isOverpaid)
  return payable.length === 0 || endsWithEverything ? applied : moneyBack
}
