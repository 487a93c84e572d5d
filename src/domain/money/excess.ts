/**
 * A refund of ours cannot be called back once it is sent, so it can land after other money has gone back. Each refund is
 * judged in its turn: it overpays by whatever its promise, or the payment, had no room for when Stripe made it.
 */
import * as Num from "effect/Number"
import type { Instant } from "../base/time.ts"
import type { Part } from "./decisions.ts"
import { type Dispute, disputeWhenRefunded } from "./dispute.ts"
import { inStripesOrder, type MoneyBack, withDisputes } from "./money-back.ts"
import { isOverpaid, partsOf, roomOf, type Standing, standingsOf } from "./promises.ts"
import { isSent, madeAtOf, type Refund } from "./refund.ts"

/** What one refund has overpaid of one promise. The id names both, so a decision about it never passes to another. */
export interface Excess extends Part {
  readonly id: string
}

/** A loss that has been won back since takes up no room, and nor does one that came later. */
const lostBy = (dispute: Dispute, at: Instant): Dispute => ({
  ...dispute,
  lostMinor: Math.min(dispute.lostMinor, disputeWhenRefunded(dispute, at).lostMinor),
})

const overpaidBy = (moneyBack: MoneyBack, refund: Refund, earlier: ReadonlyArray<Refund>): ReadonlyArray<Excess> => {
  const disputes = moneyBack.books.disputes.map((each) => lostBy(each, madeAtOf(refund)))
  const before = withDisputes({ ...moneyBack, refunds: earlier }, disputes)
  const standings = standingsOf(before)
  // Someone else's refund is their own decision, whatever room there was.
  const roomMinor = typeof refund.promiseId === "string" ? roomOf(before) : Infinity
  return (partsOf(moneyBack, refund) ?? []).flatMap(({ promiseId, amountMinor }) => {
    const unpaidMinor = standings.find(({ promise }) => promise.id === promiseId)?.unpaidMinor ?? 0
    const dueMinor = Num.clamp(Math.min(unpaidMinor, roomMinor), { minimum: 0, maximum: amountMinor })
    const id = `${promiseId}.${refund.stripeRefundId}`
    return dueMinor === amountMinor ? [] : { id, promiseId, amountMinor: amountMinor - dueMinor }
  })
}

/** Ordinarily no promise is overpaid and the payment has had room, so there are none. */
export const excessesOf = (moneyBack: MoneyBack, standings: ReadonlyArray<Standing>): ReadonlyArray<Excess> => {
  if (roomOf(moneyBack) >= 0 && !standings.some(isOverpaid)) return []
  const sent = inStripesOrder(moneyBack).filter(isSent)
  return sent.flatMap((refund, index) => overpaidBy(moneyBack, refund, sent.slice(0, index)))
}
