/** An operator can excuse the organization from what it has not paid of one cost. */
import type { Decision } from "./decisions.ts"

/**
 * What the organization bears of its share of a cost, after its waivers. A waiver must not carry over to other money. So
 * it never excuses what had been reversed when it was made. When some of a promise is given up, the waiver falls to what is
 * left, but by no more than was given up.
 */
export const afterWaivers = (decisions: ReadonlyArray<Decision>, costId: string, shareMinor: number): number => {
  let [waivedMinor, reversedMinor] = [0, 0]
  for (const each of decisions) {
    if (each._tag === "Waived" && each.costId === costId) {
      waivedMinor += each.amountMinor
      reversedMinor = each.reversedMinor
    }
    if (each._tag === "Ended" && each.promiseId === costId && each.as === "given_up")
      waivedMinor = Math.min(waivedMinor, Math.max(0, each.leftMinor - reversedMinor, waivedMinor - each.amountMinor))
  }
  return Math.max(shareMinor - waivedMinor, Math.min(shareMinor, reversedMinor))
}
