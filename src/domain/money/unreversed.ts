/** Which costs an organization's debt is for. A waiver excuses one cost, so this decides what a waiver is about. */
import type { Instant } from "../base/time.ts"
import { spread, totalOf } from "./amounts.ts"
import { costsAt } from "./by-hand.ts"
import { cameWithReversal, type MoneyBack } from "./money-back.ts"
import { partsOf } from "./promises.ts"
import { type Account, type Cost, isDispute } from "./shares.ts"

/** Some of a cost, and when it became the organization's. */
export interface Share {
  readonly cost: Cost
  readonly amountMinor: number
  readonly at: Instant
}

/** How much of a cost was paid by refunds that came with a reversal of their own. */
const selfReversedMinor = (moneyBack: MoneyBack, { id }: Cost): number =>
  totalOf(
    moneyBack.refunds
      .filter((refund) => cameWithReversal(moneyBack.books, refund))
      .flatMap((refund) => partsOf(moneyBack, refund) ?? [])
      .filter(({ promiseId }) => promiseId === id),
  )

/** A dispute that is won late frees room, so a promise can grow. What it gains dates from the win. */
const growthOf = (moneyBack: MoneyBack, cost: Cost): Share => {
  const wins = moneyBack.books.disputes
    .flatMap(({ earlier }) => earlier.flatMap(({ lostMinor, until }) => (lostMinor > 0 ? until : [])))
    .filter((at) => at > cost.since)
  if (isDispute(cost.source) || wins.length === 0) return { cost, amountMinor: 0, at: cost.since }
  const before = costsAt(moneyBack, Math.min(...wins)).find(({ id }) => id === cost.id)
  const amountMinor = Math.max(0, cost.organizationMinor - (before?.organizationMinor ?? 0))
  return { cost, amountMinor, at: Math.max(...wins) }
}

const sharesIn = (moneyBack: MoneyBack, cost: Cost): ReadonlyArray<Share> => {
  const totalMinor = Math.max(0, cost.organizationMinor - selfReversedMinor(moneyBack, cost))
  const growth = spread(totalMinor, [growthOf(moneyBack, cost)])
  const decided = cost.putToOrganization.map(({ amountMinor, at }) => ({ cost, amountMinor, at }))
  return [...spread(totalMinor - totalOf(growth), decided), ...growth]
}

/**
 * A reversal pays for the refund that it came with, and any other pays the oldest shares first. So whatever is still owed
 * belongs to the newest shares.
 */
export const unreversedShares = (moneyBack: MoneyBack, { costs, balanceMinor }: Account): ReadonlyArray<Share> => {
  const shares = costs.flatMap((cost) => sharesIn(moneyBack, cost)).toSorted((a, b) => a.at - b.at)
  return spread(balanceMinor, shares.toReversed())
}
