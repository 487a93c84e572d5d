/**
 * Format 2 kept one total of what was waived, and did not say of which costs. A waiver there excused all that was owed, so
 * each reversal paid for the newest costs before it, and the waivers were for what that leaves.
 */
import { spread, totalOf } from "./amounts.ts"
import type { CarriedOver, Decision } from "./decisions.ts"
import { type Books, type MoneyBack, rateOf } from "./money-back.ts"

/** The waivers that make up the total. It goes first to the shares that no reversal had paid, and then to the rest. */
const waiversIn = (total: CarriedOver, books: Books): ReadonlyArray<Decision> => {
  const shares = total.shares
    .map((share) => ({
      ...share,
      createdAt: books.disputes.find(({ id }) => id === share.id)?.createdAt ?? share.createdAt,
    }))
    .toSorted((a, b) => b.createdAt - a.createdAt)
  const paid: Array<(typeof shares)[number]> = []
  const unpaidOf = (share: (typeof shares)[number]) => ({
    ...share,
    amountMinor: share.amountMinor - totalOf(paid.filter(({ id }) => id === share.id)),
  })
  for (const { amountMinor, createdAt } of spread(total.reversedMinor, books.transfer?.reversals ?? [])) {
    const older = shares.filter((share) => share.createdAt <= createdAt)
    paid.push(...spread(Math.round(amountMinor * rateOf(books)), older.map(unpaidOf)))
  }
  const waived = spread(total.waivedMinor, [...shares.map(unpaidOf), ...paid])
  return shares.flatMap(({ id, amountMinor: shareMinor }): ReadonlyArray<Decision> => {
    const amountMinor = totalOf(waived.filter((part) => part.id === id))
    const reversedMinor = shareMinor - amountMinor
    return amountMinor === 0 ? [] : [{ _tag: "Waived", id, costId: id, amountMinor, reversedMinor, at: 0 }]
  })
}

/** The record's decisions, with the total that format 2 had waived replaced by a waiver for each cost. */
export const decisionsOf = ({ decisions, books }: MoneyBack): ReadonlyArray<Decision> =>
  decisions.flatMap((each) => (each._tag === "CarriedOver" && each.waivedMinor > 0 ? waiversIn(each, books) : each))
