/**
 * Format 2 kept one total of what was waived, and one of what was reversed. A waiver there excused all that was owed, so
 * each reversal paid for the newest costs before it, and the waivers were for what that leaves.
 */
import type { StripeBooks, StripeReversal } from "../payment/intent.ts"
import { spread, totalOf } from "./amounts.ts"
import { costsOf } from "./costs.ts"
import { type Decision, ofKind } from "./decisions.ts"
import { type MoneyBack, withDecisions } from "./money-back.ts"
import { rateOf } from "./shares.ts"

/** The id of the one reversal that stands for all of those in format 2, until Stripe is next read. */
export const undatedId = "format-2"

/** Puts the total to the costs that these reversals have not paid, and any rest of it to those that they have. */
export const waiversFor = (
  moneyBack: MoneyBack,
  waivedMinor: number,
  reversals: ReadonlyArray<StripeReversal>,
): ReadonlyArray<Decision> => {
  const costs = costsOf(moneyBack).toSorted((a, b) => b.createdAt - a.createdAt)
  const paid: Array<{ readonly id: string; readonly amountMinor: number }> = []
  const unpaidOf = ({ id, organizationMinor }: (typeof costs)[number]) => ({
    id,
    amountMinor: organizationMinor - totalOf(paid.filter((part) => part.id === id)),
  })
  for (const { amountMinor, createdAt } of reversals) {
    const older = costs.filter((cost) => cost.createdAt <= createdAt)
    paid.push(...spread(Math.round(amountMinor * rateOf(moneyBack.books)), older.map(unpaidOf)))
  }
  const waived = spread(waivedMinor, [...costs.map(unpaidOf), ...paid])
  return costs.flatMap(({ id, organizationMinor }): ReadonlyArray<Decision> => {
    const amountMinor = totalOf(waived.filter((part) => part.id === id))
    const reversedMinor = organizationMinor - amountMinor
    return amountMinor === 0 ? [] : [{ _tag: "Waived", id, costId: id, amountMinor, reversedMinor, at: 0 }]
  })
}

/**
 * The first read of Stripe dates the reversals and the disputes, so the waivers are then placed again, for good. Any other
 * record is left as it is.
 */
export const withFormat2Waivers = (moneyBack: MoneyBack, { transfer, disputes: dated }: StripeBooks): MoneyBack => {
  const { books, decisions } = moneyBack
  const total = books.transfer?.reversals.find(({ id }) => id === undatedId)
  if (total === undefined || transfer === null) return moneyBack

  const disputes = books.disputes.map((each) => ({
    ...each,
    createdAt: dated.find(({ id }) => id === each.id)?.createdAt ?? 0,
  }))
  const upgradedAt = decisions.findIndex(({ _tag }) => _tag === "CarriedOver")
  const [old, since] = [decisions.slice(0, upgradedAt), decisions.slice(upgradedAt)]
  const unwaived = {
    ...moneyBack,
    books: { ...books, disputes },
    decisions: old.filter(({ _tag }) => _tag !== "Waived"),
  }
  // A refund that waits to be explained is no cost for now, and keeps its waiver.
  const costIds = costsOf(unwaived).map(({ id }) => id)
  const placed = ofKind(old, "Waived").filter(({ costId }) => costIds.includes(costId))
  const kept = { ...moneyBack, decisions: old.filter((each) => !placed.some((waiver) => waiver === each)) }
  const reversals = spread(total.amountMinor, transfer.reversals)
  return withDecisions(kept, ...waiversFor(unwaived, totalOf(placed), reversals), ...since)
}
