/** What a checkout does when Stripe says where its payment stands. */
import * as Result from "effect/Result"
import * as Struct from "effect/Struct"
import type { Moment } from "../base/policy.ts"
import { followBooks } from "../money/follow-books.ts"
import type { MoneyBack } from "../money/money-back.ts"
import { hasBooks, type Intent, type Report } from "../payment/intent.ts"
import type { Decided } from "./changes.ts"
import { type CardCheckout, moneyBackOf } from "./checkout-state.ts"
import { followIntent } from "./follow-intent.ts"

/** Most payments are captured as agreed and never change again. The saga says all that there is to say about those. */
export const isOrdinary = ({ moneyBack, saga: { value: saga } }: CardCheckout, intent: Intent): boolean => {
  const { refunds = [], disputes = [], transfer = null } = intent.books ?? {}
  const changedMinor = (transfer?.reversedMinor ?? 0) + (transfer?.feeRefundedMinor ?? 0) + (saga.refundedMinor ?? 0)
  const isAsAgreed =
    saga.status !== "CANCELED" && intent.receivedMinor === saga.amountMinor && intent.currency === saga.currency
  return moneyBack === null && isAsAgreed && refunds.length + disputes.length + changedMinor === 0
}

const transferFields = ["amountMinor", "reversedMinor", "feeRefundedMinor", "currency", "feeCurrency"] as const

/**
 * The changes that store this record of money back, if there is one, and make the booking follow its intent. A part refund
 * leaves the booking as it is.
 */
export const changesFrom = (
  read: CardCheckout,
  report: Report,
  moneyBack: MoneyBack | undefined,
  moment: Moment,
): Decided<"hold_mismatch"> => {
  // Damage to a checkout's own documents is over as soon as they can be read. Damage to its seats ends when they move.
  const repaired =
    read.incident.blockedBy === "record_undecodable" ? { incident: { ...read.incident, blockedBy: null } } : {}
  const checkout = { ...read, ...repaired }
  const transfer = moneyBack && report.intent.books?.transfer
  const shown = transfer ? { transfer: Struct.pick(transfer, transferFields) } : {}
  return Result.map(followIntent(checkout, report, moneyBack ?? moneyBackOf(checkout), moment), (booking) => ({
    ...repaired,
    ...booking,
    moneyBack,
    saga: { ...booking.saga, ...shown },
  }))
}

/** Stripe's books are copied once there is anything in them or anything is owed. */
export const onStripeReport = (checkout: CardCheckout, report: Report, moment: Moment): Decided<"hold_mismatch"> => {
  const { intent } = report
  const needsCopy = hasBooks(intent) && !isOrdinary(checkout, intent)
  return changesFrom(
    checkout,
    report,
    needsCopy ? followBooks(moneyBackOf(checkout), intent, moment) : undefined,
    moment,
  )
}
