/**
 * A refund or a reversal that someone else made does not say what it was for. It is never matched by its amount. Where
 * its meaning would change who ends with what, an operator is asked.
 */
import * as Num from "effect/Number"
import { type Instant } from "../base/time.ts"
import { isByHand } from "../payment/intent.ts"
import { type Assigned, ofKind, type Part, totalOf } from "./decisions.ts"
import { cameWithReversal, type Dispute, type MoneyBack, type Reversal, withDecisions } from "./money-back.ts"
import { isUnexplained, leftToPromise, partsOf, type Standing, standingsOf } from "./promises.ts"
import { asItStoodAt, type Refund } from "./refund.ts"
import { balanceOver, type Cost, costsOf, rateOf, setAsideOf, waitingOf } from "./shares.ts"

const disputeAt = (dispute: Dispute, at: Instant): Dispute => {
  const { state, lostMinor } = dispute.earlier.find(({ until }) => at <= until) ?? dispute
  return { ...dispute, state, lostMinor }
}

const withDisputes = (moneyBack: MoneyBack, disputes: ReadonlyArray<Dispute>): MoneyBack => ({
  ...moneyBack,
  books: { ...moneyBack.books, disputes },
})

/**
 * The promises that a refund could pay. They are no younger than it, and would have been owed without any unexplained
 * refund when we first saw it. A dispute that was lost after it was made has no bearing on what it was for.
 */
export const payableBy = (moneyBack: MoneyBack, refund: Refund): ReadonlyArray<Standing> => {
  const seenAt = refund.seenAt ?? Infinity
  const refunds = moneyBack.refunds
    .filter((each) => each.id !== refund.id && partsOf(moneyBack, each) !== null && (each.seenAt ?? 0) <= seenAt)
    .map((each) => asItStoodAt(each, seenAt))
  const disputes = moneyBack.books.disputes.map((each) => disputeAt(each, refund.createdAt))
  return standingsOf(withDisputes({ ...moneyBack, refunds }, disputes)).filter(
    ({ promise, owedMinor }) => owedMinor > 0 && promise.at <= refund.createdAt,
  )
}

/**
 * Lets a refund pay these promises, oldest first. The rest of it is separate money, which counts as a promise that was
 * made and kept at once.
 */
export const apply = (moneyBack: MoneyBack, refund: Refund, payable: ReadonlyArray<Standing>): MoneyBack => {
  const { id, createdAt: at } = refund
  const parts: Array<Part> = []
  for (const { promise, owedMinor } of payable) {
    const amountMinor = Math.min(owedMinor, refund.amountMinor - totalOf(parts))
    if (amountMinor > 0) parts.push({ promiseId: promise.id, amountMinor })
  }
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
  // A lost dispute can be won later, so it must not be what makes a refund's meaning look certain.
  const endsWithEverything = leftToPromise(withDisputes(applied, [])) === 0
  return payable.length === 0 || endsWithEverything ? applied : moneyBack
}

/**
 * The costs as anyone could see them at an earlier time. Later refunds and disputes are left out, so that they take up no
 * room, and the others are taken as they stood then.
 */
export const costsAt = (moneyBack: MoneyBack, at: Instant): ReadonlyArray<Cost> => {
  const existed = ({ createdAt }: { readonly createdAt: Instant }): boolean => createdAt <= at
  const disputes = moneyBack.books.disputes.filter(existed).map((each) => disputeAt(each, at))
  const refunds = moneyBack.refunds.filter(existed).map((each) => asItStoodAt(each, at))
  return costsOf(withDisputes({ ...moneyBack, refunds }, disputes)).filter(existed)
}

/** A cost that is put to the organization is first paid from what reversals by hand have waiting for it. */
export const paidByHand = (moneyBack: MoneyBack, cost: Cost): ReadonlyArray<Assigned> => {
  const parts: Array<Assigned> = []
  for (const { id, createdAt: at } of moneyBack.books.transfer?.reversals ?? []) {
    const credit = ofKind(moneyBack.decisions, "Credited").find((each) => each.id === id)
    if (!credit?.forCostIds.includes(cost.id)) continue
    const amountMinor = Math.min(waitingOf(moneyBack, credit), cost.undecidedMinor - totalOf(parts))
    if (amountMinor > 0) parts.push({ _tag: "Assigned", id, costId: cost.id, amountMinor, borneBy: "organization", at })
  }
  return parts
}

/**
 * A reversal by hand pays what the organization owes, and then what is undecided. The rest of it does not count. If it
 * could be for either of two undecided costs, it is set aside, and an operator must still say who bears each.
 */
const credit = (
  moneyBack: MoneyBack,
  { id, amountMinor, createdAt }: Reversal,
  earlier: ReadonlyArray<Reversal>,
): MoneyBack => {
  const carriedOver = ofKind(moneyBack.decisions, "CarriedOver")[0]?.reversedMinor ?? 0
  if (totalOf(earlier) < carriedOver)
    return withDecisions(moneyBack, { _tag: "Credited", id, amountMinor, forUndecidedMinor: 0, forCostIds: [] })

  const costs = costsAt(moneyBack, createdAt)
  const undecided = costs.filter(({ undecidedMinor }) => undecidedMinor > 0)
  const uncoveredMinor = Num.sumAll(undecided.map((cost) => cost.undecidedMinor)) - setAsideOf(moneyBack, costs)
  const owed = Math.max(0, balanceOver(moneyBack, costs, earlier))
  const rate = rateOf(moneyBack.books)
  const payable = (owed + uncoveredMinor) / rate
  const counted = Math.min(amountMinor, Math.round(payable))

  const paysAll = counted >= Math.floor(payable)
  const forUndecidedMinor = paysAll ? uncoveredMinor : Math.max(0, Math.round(counted * rate - owed))
  const forCostIds = undecided.map((cost) => cost.id)
  const credited = withDecisions(moneyBack, {
    _tag: "Credited",
    id,
    amountMinor: counted,
    forUndecidedMinor,
    forCostIds,
  })
  const isClear = forUndecidedMinor > 0 && (paysAll || undecided.length === 1)
  return isClear
    ? undecided.reduce((soFar, cost) => withDecisions(soFar, ...paidByHand(soFar, cost)), credited)
    : credited
}

/** Decides, once for each, what the reversals by hand have paid. */
export const creditReversalsByHand = (before: MoneyBack): MoneyBack => {
  const reversals = before.books.transfer?.reversals ?? []
  const credited = ofKind(before.decisions, "Credited").map(({ id }) => id)
  return reversals.reduce(
    (moneyBack, reversal, index) =>
      isByHand(reversal) && !credited.includes(reversal.id)
        ? credit(moneyBack, reversal, reversals.slice(0, index))
        : moneyBack,
    before,
  )
}
