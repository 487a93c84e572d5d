/**
 * Reversals pay the organization's oldest shares first, so its debt is for the newest. That decides which promise or
 * dispute an operator's waiver is about. Stripe does not say when a share grew, as one can when a dispute is won, so the
 * record keeps their order.
 */
import { isByHand } from "../payment/intent.ts"
import type { Account } from "./account.ts"
import { spread, totalOf } from "./amounts.ts"
import { type Cost, costsOf } from "./costs.ts"
import { ofKind } from "./decisions.ts"
import { cameWithReversal, type MoneyBack, type Share } from "./money-back.ts"
import { isUnexplained, partsOf } from "./promises.ts"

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

/** The shares as they are now. Whatever one has gained since the record was stored is the newest, and goes at the end. */
const sharesInOrder = (moneyBack: MoneyBack, costs: ReadonlyArray<Cost>): ReadonlyArray<Share> => {
  const unlisted = new Map(costs.map((cost) => [cost.id, netShareOf(moneyBack, cost)]))
  const take = (costId: string, mostMinor: number): Share => {
    const restMinor = unlisted.get(costId) ?? 0
    const amountMinor = Math.min(mostMinor, restMinor)
    unlisted.set(costId, restMinor - amountMinor)
    return { costId, amountMinor }
  }
  return [
    ...moneyBack.shares.map(({ costId, amountMinor }) => take(costId, amountMinor)),
    ...costs.map(({ id }) => take(id, Infinity)),
  ].filter(({ amountMinor }) => amountMinor !== 0)
}

/** While a refund is unexplained, nobody knows what the shares are, so their last order stands. */
export const orderShares = (moneyBack: MoneyBack): MoneyBack =>
  isUnexplained(moneyBack) ? moneyBack : { ...moneyBack, shares: sharesInOrder(moneyBack, costsOf(moneyBack)) }

/** The shares that the organization's balance is for. */
export const unreversedShares = (moneyBack: MoneyBack, { costs, balanceMinor }: Account): ReadonlyArray<Share> =>
  spread(balanceMinor, sharesInOrder(moneyBack, costs).toReversed())
