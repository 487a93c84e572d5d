/**
 * A reversal by hand that covers only part of several undecided costs does not say which of them it was for. It is set
 * aside for them until an operator has decided each.
 */
import { spread, totalOf } from "./amounts.ts"
import { type Decision, ofKind } from "./decisions.ts"
import type { MoneyBack, Reversal } from "./money-back.ts"

/** Its amount is what has not been assigned to one of the costs yet. */
interface SetAside extends Reversal {
  readonly costIds: ReadonlyArray<string>
}

export const setAsideIn = ({ books, decisions }: MoneyBack): ReadonlyArray<SetAside> =>
  (books.transfer?.reversals ?? []).flatMap((reversal) => {
    const isOfIt = ({ id }: Decision): boolean => id === reversal.id
    const credit = ofKind(decisions, "Credited").find(isOfIt)
    if (credit === undefined) return []
    // A dispute that closes lets go of what was set aside for it, which may be paid back before it opens again.
    const hasClosedSince = (costId: string): boolean =>
      books.disputes.some(
        ({ id, earlier }) =>
          id === costId && earlier.some(({ state, until }) => state === "WON" && until > reversal.createdAt),
      )
    return {
      ...reversal,
      amountMinor: credit.forUndecidedMinor - totalOf(ofKind(decisions, "Assigned").filter(isOfIt)),
      costIds: credit.forCostIds.filter((id) => !hasClosedSince(id)),
    }
  })

/** How much is set aside for these costs, as far as they are still undecided. That money pays no other debt. */
export const setAsideFor = (
  moneyBack: MoneyBack,
  costs: ReadonlyArray<{ readonly id: string; readonly undecidedMinor: number }>,
): number => {
  const free = new Map(costs.map(({ id, undecidedMinor }) => [id, undecidedMinor]))
  let asideMinor = 0
  for (const { amountMinor, costIds } of setAsideIn(moneyBack)) {
    const candidates = costIds.map((id) => ({ id, amountMinor: free.get(id) ?? 0 }))
    const parts = spread(amountMinor, candidates)
    for (const part of parts) free.set(part.id, (free.get(part.id) ?? 0) - part.amountMinor)
    asideMinor += totalOf(parts)
  }
  return asideMinor
}
