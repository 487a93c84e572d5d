/** Joins a checkout to its money: what Stripe says goes in, and the totals, the problems and the next poll come out. */
import * as Struct from "effect/Struct"
import type { Moment } from "../base/policy.ts"
import { earliest } from "../base/time.ts"
import { totalOf } from "../money/amounts.ts"
import { afterFailedRead } from "../money/failures.ts"
import { followBooks } from "../money/follow-books.ts"
import { lostMinorOf } from "../money/dispute.ts"
import { type MoneyBack } from "../money/money-back.ts"
import { workDueAt } from "../money/next-action.ts"
import { owedToCustomer } from "../money/promises.ts"
import { isSent } from "../money/refund.ts"
import { signalProblems } from "../money/signals.ts"
import type { Intent } from "../payment/intent.ts"
import { withoutHostsFields } from "../store/added-field.ts"
import type { Changes } from "./changes.ts"
import { type CardCheckout, type CheckoutState, isByCard, moneyBackOf, paidMinorOf } from "./checkout-state.ts"

/** Most payments are captured as agreed and never change again. The saga says all that there is to say about those. */
export const isOrdinary = ({ moneyBack, saga: { value: saga } }: CardCheckout, intent: Intent): boolean => {
  const { refunds = [], disputes = [], transfer = null } = intent.books ?? {}
  const changedMinor = (transfer?.reversedMinor ?? 0) + (transfer?.feeRefundedMinor ?? 0) + (saga.refundedMinor ?? 0)
  const isAsAgreed =
    saga.status !== "CANCELED" && intent.receivedMinor === saga.amountMinor && intent.currency === saga.currency
  return moneyBack === null && isAsAgreed && refunds.length + disputes.length + changedMinor === 0
}

const transferFields = ["amountMinor", "reversedMinor", "feeRefundedMinor", "currency", "feeCurrency"] as const

/** Copies Stripe's books, once there is anything in them or anything is owed. */
export const followMoney = (
  checkout: CardCheckout,
  intent: Intent,
  moment: Moment,
): Pick<Changes, "moneyBack" | "saga"> => {
  if (isOrdinary(checkout, intent)) return {}
  const { books, receivedMinor } = intent
  // An intent that has not succeeded has no books, so nothing can be sent for it.
  if (books === null)
    return checkout.moneyBack ? { moneyBack: afterFailedRead("unsettled")(checkout.moneyBack, moment) } : {}
  const transfer = books.transfer && { transfer: Struct.pick(books.transfer, transferFields) }
  return {
    moneyBack: followBooks(moneyBackOf(checkout), receivedMinor, books, moment),
    saga: withoutHostsFields(checkout.saga, transfer ?? {}),
  }
}

const disputeShown = ({ books: { disputes } }: MoneyBack): "open" | "lost" | null => {
  if (disputes.some(({ state }) => state === "OPEN")) return "open"
  return disputes.some(({ state }) => state === "LOST") ? "lost" : null
}

/** Every commit goes through this, so that no decision can leave them out of date. */
export const withTotalsAndProblems = (checkout: CheckoutState, changes: Changes, { now }: Moment): Changes => {
  const moneyBack = changes.moneyBack ?? (isByCard(checkout) ? checkout.moneyBack : null)
  if (!isByCard(checkout) || moneyBack === null) return changes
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
  const moneyBack = followBooks(moneyBackOf(checkout), intent.receivedMinor, intent.books, moment)
  return { ...checkout, moneyBack, incident: signalProblems(checkout.incident, moneyBackOf(checkout), moneyBack) }
}
