/** A refund of ours cannot be called back once it is sent. If it lands after other money has gone back, it may overpay. */
import * as Num from "effect/Number"
import { spread, totalOf } from "./amounts.ts"
import { disputeWhenRefunded } from "./dispute.ts"
import type { MoneyBack } from "./money-back.ts"
import { roomOf, type Standing } from "./promises.ts"
import { isSent, madeAtOf, type Refund } from "./refund.ts"

/** How much of a refund the payment had no room for when Stripe made it. */
const beyondRoom = (moneyBack: MoneyBack, refund: Refund): number => {
  const at = madeAtOf(refund)
  const refunds = moneyBack.refunds.filter((each) => madeAtOf(each) <= at)
  const disputes = moneyBack.books.disputes.map((each) => disputeWhenRefunded(each, at))
  const roomMinor = roomOf({ ...moneyBack, refunds, books: { ...moneyBack.books, disputes } })
  return Num.clamp(-roomMinor, { minimum: 0, maximum: refund.amountMinor })
}

/**
 * By each promise's id, what it has been paid beyond its own amount, or beyond what was left of the payment. The same
 * money must not count twice, so the second kind is only what the first leaves of the payment's shortfall, newest first.
 */
export const excessesOf = (moneyBack: MoneyBack, standings: ReadonlyArray<Standing>): ReadonlyMap<string, number> => {
  const shortMinor = -roomOf(moneyBack) - Num.sumAll(standings.map(({ overpaidMinor }) => overpaidMinor))
  const late = (shortMinor > 0 ? standings : []).map(({ promise: { id }, refunds, overpaidMinor }) => {
    const ours = refunds.filter((each) => isSent(each) && typeof each.promiseId === "string")
    return { id, amountMinor: Num.sumAll(ours.map((each) => beyondRoom(moneyBack, each))) - overpaidMinor }
  })
  const parts = spread(shortMinor, late.toReversed())
  return new Map(
    standings.map(({ promise: { id }, overpaidMinor }) => [
      id,
      overpaidMinor + totalOf(parts.filter((part) => part.id === id)),
    ]),
  )
}
