/**
 * A refund or a reversal that someone else made does not say what it was for. It is never matched by its amount. Where
 * its meaning would change who ends with what, an operator is asked.
 */
import * as Num from "effect/Number"
import { type Instant, secondMs } from "../base/time.ts"
import { isByHand } from "../payment/intent.ts"
import { spread, totalOf } from "./amounts.ts"
import { type Cost, costsOf } from "./costs.ts"
import { type Assigned, ofKind } from "./decisions.ts"
import { type Dispute, disputeAt, disputeWhenRefunded } from "./dispute.ts"
import { cameWithReversal, inStripesOrder, type MoneyBack, rateOf, type Reversal, withDecisions } from "./money-back.ts"
import { isOverpaid, isUnexplained, leftToPromise, partsOf, type Standing, standingsOf } from "./promises.ts"
import { asItStoodAt, madeAtOf, type Refund } from "./refund.ts"
import { setAsideFor, setAsideIn } from "./set-aside.ts"
import { balanceOver } from "./shares.ts"

const withDisputes = (moneyBack: MoneyBack, disputes: ReadonlyArray<Dispute>): MoneyBack => ({
  ...moneyBack,
  books: { ...moneyBack.books, disputes },
})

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

/**
 * The record as it stood when a reversal was made. Later refunds and disputes are left out, so that they take up no room,
 * and so are later decisions, which an operator may have made without having seen it.
 *
 * Some things cannot be put in order with it, because Stripe counts whole seconds and does not date a refund's failure. So
 * there are two such records: one in which all of those came after the reversal, and one in which they came before it.
 */
const whenReversed = (
  moneyBack: MoneyBack,
  { createdAt: at, seenAt }: Reversal,
  unordered: "after" | "before",
): MoneyBack => {
  const until = unordered === "after" ? at : at + secondMs - 1
  const made = moneyBack.refunds.filter((each) => madeAtOf(each) <= at)
  const opened = moneyBack.books.disputes.filter(({ createdAt }) => createdAt <= at)
  return withDisputes(
    {
      ...moneyBack,
      decisions: moneyBack.decisions.filter((each) => !("at" in each) || each.at <= until),
      refunds: made.map((each) => asItStoodAt(each, unordered === "after" ? at : seenAt)),
    },
    opened.map((each) => disputeAt(each, unordered === "after" ? at : at + secondMs)),
  )
}

/** A cost that is put to the organization is first paid from what is set aside for it. */
export const paidByHand = (moneyBack: MoneyBack, { id: costId, undecidedMinor }: Cost): ReadonlyArray<Assigned> => {
  const available = setAsideIn(moneyBack).filter(({ costIds }) => costIds.includes(costId))
  return spread(undecidedMinor, available).map(({ id, amountMinor, createdAt: at }) => ({
    _tag: "Assigned",
    id,
    costId,
    amountMinor,
    borneBy: "organization",
    at,
  }))
}

/** What a reversal could pay: the organization's debt, and what was undecided and had nothing set aside for it. */
const payableAt = (
  moneyBack: MoneyBack,
  reversal: Reversal,
  unordered: "after" | "before",
  earlier: ReadonlyArray<Reversal>,
) => {
  const costs = costsOf(whenReversed(moneyBack, reversal, unordered)).filter(
    ({ createdAt }) => createdAt <= reversal.createdAt,
  )
  const undecided = costs.filter(({ undecidedMinor }) => undecidedMinor > 0)
  const uncoveredMinor = Num.sumAll(undecided.map((cost) => cost.undecidedMinor)) - setAsideFor(moneyBack, costs)
  return { owed: Math.max(0, balanceOver(moneyBack, costs, earlier)), uncoveredMinor, undecided }
}

/**
 * A reversal by hand pays what the organization owes, and then what is undecided. The rest of it does not count. If it
 * could be for either of two undecided costs, it is set aside, and an operator must still say who bears each.
 */
const credit = (moneyBack: MoneyBack, reversal: Reversal, earlier: ReadonlyArray<Reversal>): MoneyBack => {
  const whole = { _tag: "Credited", id: reversal.id, amountMinor: reversal.amountMinor } as const
  const carriedOver = ofKind(moneyBack.decisions, "CarriedOver")[0]?.reversedMinor ?? 0
  if (totalOf(earlier) < carriedOver)
    return withDecisions(moneyBack, { ...whole, forUndecidedMinor: 0, forCostIds: [] })

  // 1. What there was to pay when it was made. Of the two answers, the larger is taken, since the smaller could
  // take the same money from the organization twice.
  const first = payableAt(moneyBack, reversal, "after", earlier)
  const second = payableAt(moneyBack, reversal, "before", earlier)
  const isMore = second.owed + second.uncoveredMinor > first.owed + first.uncoveredMinor
  const { owed, uncoveredMinor, undecided } = isMore ? second : first

  // 2. How much of it counts. That is in the transfer's currency, so it may be a unit short and still pay everything.
  const rate = rateOf(moneyBack.books)
  const payable = (owed + uncoveredMinor) / rate
  const amountMinor = Math.min(reversal.amountMinor, Math.round(payable))
  const paysAll = amountMinor >= Math.floor(payable)
  const forUndecidedMinor = paysAll ? uncoveredMinor : Math.max(0, Math.round(amountMinor * rate - owed))
  const forCostIds = undecided.map(({ id }) => id)
  const credited = withDecisions(moneyBack, { ...whole, amountMinor, forUndecidedMinor, forCostIds })

  // 3. Where there is no doubt which costs it has paid, they become the organization's. An operator who has decided about
  // one since has the last word on that one.
  const isClear = forUndecidedMinor > 0 && (paysAll || undecided.length === 1)
  const isPaid = ({ id }: Cost): boolean => {
    const since = ofKind(moneyBack.decisions, "Assigned").find(
      ({ costId, at }) => costId === id && at > reversal.createdAt,
    )
    return since === undefined ? isClear : since.borneBy === "organization"
  }
  return undecided.filter(isPaid).reduce((soFar, cost) => withDecisions(soFar, ...paidByHand(soFar, cost)), credited)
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
