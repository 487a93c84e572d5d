/**
 * Which promises and disputes an organization's debt is for. An operator may waive the debt for one of them, and that must
 * never pass to another. Stripe's books cannot say, since one transfer is reversed for them all. So each commit notes how
 * much of each share has been paid, and a debt belongs to the shares that have grown beyond that.
 */
import { isByHand } from "../payment/intent.ts"
import { type Account, accountOf } from "./account.ts"
import { spread, totalOf } from "./amounts.ts"
import type { Cost } from "./costs.ts"
import { ofKind } from "./decisions.ts"
import { cameWithReversal, type MoneyBack } from "./money-back.ts"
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

type Shares = MoneyBack["shares"]

/**
 * What is unreversed stands in a queue, which whatever has grown since the last commit joins at the end. Any other
 * reversal pays from the front, so what is still owed is the end of the queue.
 */
export const sharesOf = (moneyBack: MoneyBack, { costs, balanceMinor }: Account): Shares => {
  const { paid, unreversed: before } = moneyBack.shares
  const unqueued = new Map(costs.map((cost) => [cost.id, netShareOf(moneyBack, cost) - (paid[cost.id] ?? 0)]))
  const enqueue = (costId: string, mostMinor: number): Shares["unreversed"][number] => {
    const restMinor = unqueued.get(costId) ?? 0
    const amountMinor = Math.min(mostMinor, restMinor)
    unqueued.set(costId, restMinor - amountMinor)
    return { costId, amountMinor }
  }
  const queue = [
    ...before.map(({ costId, amountMinor }) => enqueue(costId, amountMinor)),
    ...costs.map(({ id }) => enqueue(id, Infinity)),
  ]
  const unreversed = spread(balanceMinor, queue.toReversed()).toReversed()
  const paidOf = (cost: Cost): number => netShareOf(moneyBack, cost) - unreversedOf({ unreversed }, cost)
  return { paid: Object.fromEntries(costs.map((cost) => [cost.id, paidOf(cost)])), unreversed }
}

/** While a refund is unexplained, nobody knows what the shares are, so the last note stands. */
export const noteUnreversed = (moneyBack: MoneyBack): MoneyBack =>
  isUnexplained(moneyBack) ? moneyBack : { ...moneyBack, shares: sharesOf(moneyBack, accountOf(moneyBack)) }

export const unreversedOf = ({ unreversed }: Pick<Shares, "unreversed">, { id }: Cost): number =>
  totalOf(unreversed.filter(({ costId }) => costId === id))
