/**
 * Which costs an organization's debt is for. A waiver excuses one cost, so this decides what a waiver is about. Each commit
 * notes how much of each share has been paid, and a debt belongs to the shares that have grown beyond that.
 */
import { isByHand } from "../payment/intent.ts"
import { spread, totalOf } from "./amounts.ts"
import { ofKind } from "./decisions.ts"
import { cameWithReversal, type MoneyBack } from "./money-back.ts"
import { partsOf } from "./promises.ts"
import type { Account, Cost } from "./shares.ts"

/** The organization's part of a cost, less the reversals that came with its refunds or were made for it by hand. */
const netShareOf = (moneyBack: MoneyBack, { id, organizationMinor }: Cost): number => {
  const { books, refunds, decisions } = moneyBack
  const byHandIds = (books.transfer?.reversals ?? []).filter(isByHand).map((each) => each.id)
  const byHand = ofKind(decisions, "Assigned").filter((each) => each.costId === id && byHandIds.includes(each.id))
  const withRefunds = refunds
    .filter((refund) => cameWithReversal(books, refund))
    .flatMap((refund) => partsOf(moneyBack, refund) ?? [])
    .filter(({ promiseId }) => promiseId === id)
  return organizationMinor - totalOf(byHand) - totalOf(withRefunds)
}

interface Unreversed {
  readonly cost: Cost
  readonly amountMinor: number
}

/** Any other reversal pays the oldest shares first, so whatever is still owed belongs to the newest. */
export const unreversedShares = (moneyBack: MoneyBack, { costs, balanceMinor }: Account): ReadonlyArray<Unreversed> => {
  const growthOf = (cost: Cost): Unreversed => ({
    cost,
    amountMinor: netShareOf(moneyBack, cost) - (moneyBack.paidShares[cost.id] ?? 0),
  })
  return spread(balanceMinor, costs.toReversed().map(growthOf))
}

export const paidSharesOf = (moneyBack: MoneyBack, account: Account): MoneyBack["paidShares"] => {
  const unreversed = unreversedShares(moneyBack, account)
  const paidOf = (cost: Cost): number =>
    netShareOf(moneyBack, cost) - totalOf(unreversed.filter((share) => share.cost === cost))
  return Object.fromEntries(account.costs.map((cost) => [cost.id, paidOf(cost)]))
}
