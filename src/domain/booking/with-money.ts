/** What a checkout's other documents show of its money: the totals, the problems, and who bears each refund. */
import type { Moment } from "../base/policy.ts"
import type { Instant } from "../base/time.ts"
import { totalOf } from "../money/amounts.ts"
import { showBearers } from "../money/costs.ts"
import { lostMinorOf } from "../money/dispute.ts"
import { workDueAt } from "../money/due.ts"
import { followBooks } from "../money/follow-books.ts"
import type { MoneyBack } from "../money/money-back.ts"
import { owedToCustomer } from "../money/promises.ts"
import { isSent } from "../money/refund.ts"
import { signalProblems } from "../money/signals.ts"
import { orderShares } from "../money/unreversed.ts"
import { hasBooks, type Intent } from "../payment/intent.ts"
import type { Changes } from "./changes.ts"
import { type CheckoutState, isByCard, moneyBackOf, paidMinorOf } from "./checkout-state.ts"

export const hasWorkDue = (checkout: CheckoutState, now: Instant): boolean =>
  isByCard(checkout) && checkout.moneyBack !== null && (workDueAt(checkout.moneyBack) ?? Infinity) <= now

const disputeShown = ({ books: { disputes } }: MoneyBack): "open" | "lost" | null => {
  if (disputes.some(({ state }) => state === "OPEN")) return "open"
  return disputes.some(({ state }) => state === "LOST") ? "lost" : null
}

/** Every commit goes through this, so that no decision can leave the totals or the problems out of date. */
export const withTotalsAndProblems = (checkout: CheckoutState, changes: Changes): Changes => {
  const moneyBack = changes.moneyBack ?? (isByCard(checkout) ? checkout.moneyBack : null)
  if (!isByCard(checkout) || moneyBack === null) return changes
  const { books, refunds } = moneyBack
  const refunded = books.isRead ? { refundedMinor: totalOf(refunds.filter(isSent)) } : {}
  const lost = books.isRead ? { lostMinor: lostMinorOf(books) } : {}
  return {
    ...changes,
    // The bearers are for the host to read, and the order of the shares is for an operator's waiver.
    moneyBack: orderShares(showBearers(moneyBack)),
    incident: signalProblems(changes.incident ?? checkout.incident, moneyBackOf(checkout), moneyBack),
    saga: { ...changes.saga, ...refunded, ...lost },
    booking: {
      ...changes.booking,
      ...refunded,
      paidMinor: paidMinorOf(checkout, moneyBack),
      refundOwedMinor: owedToCustomer(moneyBack),
      dispute: disputeShown(moneyBack),
    },
  }
}

/** The checkout's money as it would stand after following this intent, which is what `inspect` shows. */
export const withFreshBooks = (checkout: CheckoutState, intent: Intent | null, moment: Moment): CheckoutState => {
  if (!isByCard(checkout) || !hasBooks(intent)) return checkout
  const moneyBack = followBooks(moneyBackOf(checkout), intent, moment)
  return { ...checkout, moneyBack, incident: signalProblems(checkout.incident, moneyBackOf(checkout), moneyBack) }
}
