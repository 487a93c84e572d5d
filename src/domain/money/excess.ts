/** A refund of ours cannot be called back once it is sent. If it lands after other money has gone back, it may overpay. */
import * as Num from "effect/Number"
import { disputeWhenRefunded } from "./dispute.ts"
import type { MoneyBack } from "./money-back.ts"
import { roomOf, type Standing } from "./promises.ts"
import { isSent, madeAtOf, type Refund } from "./refund.ts"

/** How much of a refund the payment had no room for when Stripe made it, and has none for now. */
const beyondRoom = (moneyBack: MoneyBack, refund: Refund): number => {
  const shortNowMinor = -roomOf(moneyBack)
  if (shortNowMinor <= 0) return 0
  const at = madeAtOf(refund)
  const refunds = moneyBack.refunds.filter((each) => madeAtOf(each) <= at)
  const disputes = moneyBack.books.disputes.map((each) => disputeWhenRefunded(each, at))
  const shortThenMinor = -roomOf({ ...moneyBack, refunds, books: { ...moneyBack.books, disputes } })
  return Math.min(refund.amountMinor, shortThenMinor, shortNowMinor)
}

/** What a promise has been paid beyond its own amount, or beyond what was left of the payment. */
export const excessOf = (moneyBack: MoneyBack, { refunds, paidMinor, givenUpMinor, wholeMinor }: Standing): number => {
  const ours = refunds.findLast((each) => isSent(each) && typeof each.promiseId === "string")
  const excessMinor = Math.max(paidMinor + givenUpMinor - wholeMinor, ours ? beyondRoom(moneyBack, ours) : 0)
  return Num.clamp(excessMinor, { minimum: 0, maximum: paidMinor })
}
