/**
 * Joins the booking to its money. A decision says only what has been decided, or what Stripe has said. This works out
 * what follows from that: the work to do, the problems to signal, and the totals that the documents show.
 */
import type { Moment } from "../base/policy.ts"
import { earliest } from "../base/time.ts"
import { totalOf } from "../money/amounts.ts"
import { followBooks } from "../money/follow-books.ts"
import { lostMinorOf } from "../money/dispute.ts"
import { type MoneyBack } from "../money/money-back.ts"
import { workDueAt } from "../money/next-action.ts"
import { planWork } from "../money/plan.ts"
import { owedToCustomer } from "../money/promises.ts"
import { isSent } from "../money/refund.ts"
import { signalProblems } from "../money/signals.ts"
import type { Intent } from "../payment/intent.ts"
import { withoutHostsFields } from "../store/added-field.ts"
import type { Changes } from "./changes.ts"
import { type CheckoutState, isByCard, moneyBackOf, paidMinorOf } from "./checkout-state.ts"

const disputeShown = ({ books: { disputes } }: MoneyBack): "open" | "lost" | null => {
  if (disputes.some(({ state }) => state === "OPEN")) return "open"
  return disputes.some(({ state }) => state === "LOST") ? "lost" : null
}

/** Every commit goes through this, so that no decision can leave the work, the problems or the totals out of date. */
export const withMoney = (checkout: CheckoutState, changes: Changes, { now }: Moment): Changes => {
  const decided = changes.moneyBack ?? (isByCard(checkout) ? checkout.moneyBack : null)
  if (!isByCard(checkout) || decided === null) return changes
  const moneyBack = planWork(decided, now)
  const { books, refunds } = moneyBack
  const { nextCheckAt = checkout.saga.value.nextCheckAt ?? null, incident = checkout.incident } = changes
  const dueAt = workDueAt(moneyBack)
  const refunded = books.isRead ? { refundedMinor: totalOf(refunds.filter(isSent)) } : {}
  const lost = books.isRead ? { lostMinor: lostMinorOf(books) } : {}
  return {
    ...changes,
    moneyBack,
    incident: signalProblems(incident, moneyBackOf(checkout), moneyBack),
    // Work that is overdue is dated now, so that a payment that cannot be finished does not stay first in the queue.
    nextCheckAt: earliest(nextCheckAt, dueAt === null ? null : Math.max(dueAt, now)),
    saga: { ...changes.saga, ...withoutHostsFields(checkout.saga, { ...refunded, ...lost }) },
    booking: {
      ...changes.booking,
      ...withoutHostsFields(checkout.stored.booking, {
        ...refunded,
        paidMinor: paidMinorOf(checkout, moneyBack),
        refundOwedMinor: owedToCustomer(moneyBack),
        dispute: disputeShown(moneyBack),
      }),
    },
  }
}

/** The checkout's money as it would stand after following this intent, which is what `inspect` shows. */
export const withFreshBooks = (checkout: CheckoutState, intent: Intent | null, moment: Moment): CheckoutState => {
  if (!isByCard(checkout) || !intent?.books) return checkout
  const { receivedMinor, books } = intent
  const followed = followBooks(moneyBackOf(checkout), receivedMinor, books, moment)
  const { moneyBack = followed, incident = checkout.incident } = withMoney(checkout, { moneyBack: followed }, moment)
  return { ...checkout, moneyBack, incident }
}
