/** What a checkout does when Stripe says where its payment stands. */
import * as Result from "effect/Result"
import * as Struct from "effect/Struct"
import type { Moment } from "../base/policy.ts"
import { afterFailedRead } from "../money/failures.ts"
import { followBooks } from "../money/follow-books.ts"
import { whenReadable } from "../payment/incident.ts"
import type { Intent, Report } from "../payment/intent.ts"
import { withoutHostsFields } from "../store/added-field.ts"
import type { Changes, Decided } from "./changes.ts"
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

type MoneyChanges = Pick<Changes, "moneyBack" | "saga">

const transferFields = ["amountMinor", "reversedMinor", "feeRefundedMinor", "currency", "feeCurrency"] as const

/** Copies Stripe's books, once there is anything in them or anything is owed. */
const followMoney = (checkout: CardCheckout, intent: Intent, moment: Moment): MoneyChanges => {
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

/** The money follows Stripe's books, and then the booking follows the intent. A part refund leaves the booking as it is. */
export const onStripeReport = (read: CardCheckout, report: Report, moment: Moment): Decided<"hold_mismatch"> => {
  const checkout = { ...read, incident: whenReadable(read.incident) }
  const money = followMoney(checkout, report.intent, moment)
  return Result.map(followIntent(checkout, report, money.moneyBack ?? moneyBackOf(checkout), moment), (booking) => ({
    ...(checkout.incident.problems.length < read.incident.problems.length ? { incident: checkout.incident } : {}),
    ...booking,
    ...money,
    saga: { ...booking.saga, ...money.saga },
  }))
}
