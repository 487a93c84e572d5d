/** The two sums that the rest of this folder is made of. */

interface HasAmount {
  readonly amountMinor: number
}

export const totalOf = (items: ReadonlyArray<HasAmount>): number =>
  items.reduce((sum, { amountMinor }) => sum + amountMinor, 0)

/** Spreads an amount over these items in order, each up to its own amount. Those that get nothing are left out. */
export const spread = <A extends HasAmount>(totalMinor: number, items: ReadonlyArray<A>): ReadonlyArray<A> => {
  let restMinor = totalMinor
  return items.flatMap((item) => {
    const amountMinor = Math.min(restMinor, item.amountMinor)
    if (amountMinor <= 0) return []
    restMinor -= amountMinor
    return { ...item, amountMinor }
  })
}
