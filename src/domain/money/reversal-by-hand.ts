/**
 * A reversal that someone else made does not say what it was for. It pays what there was to pay when it was made. Start
 * with `creditReversalsByHand`.
 */
import * as Num from "effect/Number"
import { secondMs } from "../base/time.ts"
import { isByHand } from "../payment/intent.ts"
import { balanceOver } from "./account.ts"
import { spread, totalOf } from "./amounts.ts"
import { type Cost, costsOf } from "./costs.ts"
import { type Assigned, ofKind } from "./decisions.ts"
import { disputeAt } from "./dispute.ts"
import { type MoneyBack, rateOf, type Reversal, withDecisions, withDisputes } from "./money-back.ts"
import { isUnexplained } from "./promises.ts"
import { asItStoodAt, madeAtOf } from "./refund.ts"
import { setAsideFor, setAsideIn } from "./set-aside.ts"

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

/** Decides, once for each, what the reversals by hand have paid. That waits until every refund has been explained. */
export const creditReversalsByHand = (before: MoneyBack): MoneyBack => {
  if (isUnexplained(before)) return before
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
