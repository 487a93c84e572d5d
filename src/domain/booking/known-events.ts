/**
 * Most events are echoes of our own calls, whose answers we have recorded. Those need no read of Stripe. Whatever else
 * has happened to the payment meanwhile has an event of its own, which reconciliation finds even if its webhook is lost.
 */
import { totalOf } from "../money/amounts.ts"
import { isSent } from "../money/refund.ts"
import type { Intent } from "../payment/intent.ts"
import type { Hint } from "../payment/stripe-events.ts"
import { type CheckoutState, isByCard, needsOperator, paidMinorOf } from "./checkout-state.ts"

/** Whether the event shows only what the checkout has recorded already. */
export const isRecorded = (checkout: CheckoutState, { type, object }: Hint): boolean => {
  if (!isByCard(checkout) || checkout.incident.blockedBy !== null) return false
  const { saga, moneyBack } = checkout
  const { refunds = [], books } = moneyBack ?? {}
  switch (type) {
    case "payment_intent.canceled": {
      // A canceled saga is polled until Stripe has had its last word.
      const isOver = saga.value.status === "CANCELED" && (saga.value.nextCheckAt ?? null) === null
      return isOver && paidMinorOf(checkout, moneyBack) === 0 && !needsOperator(checkout)
    }
    case "refund.created":
    case "refund.updated":
    case "charge.refund.updated":
      return (
        object["status"] === "succeeded" &&
        refunds.some(({ stripeRefundId, state }) => stripeRefundId === object["id"] && state === "SUCCEEDED")
      )
    case "charge.refunded":
      return books?.isRead === true && object["amount_refunded"] === totalOf(refunds.filter(isSent))
    case "transfer.reversed":
      // A reversal is never undone, so a smaller total is an older one.
      return Number(object["amount_reversed"] ?? Infinity) <= totalOf(books?.transfer?.reversals ?? [])
    default:
      return false
  }
}

/** The intent as Stripe gave it in answer to our own capture, if that is the last that we have heard of the payment. */
export const intentAsCaptured = (checkout: CheckoutState): Intent | null => {
  if (!isByCard(checkout) || checkout.moneyBack !== null || needsOperator(checkout)) return null
  const { status, paymentIntentId: id, amountMinor, currency, feeTakenMinor = null } = checkout.saga.value
  if (status !== "CAPTURED" || id === null || feeTakenMinor === null) return null
  return {
    id,
    status: "succeeded",
    currency,
    amountMinor,
    capturableMinor: 0,
    receivedMinor: amountMinor,
    refundedMinor: 0,
    feeMinor: feeTakenMinor,
    disputed: false,
    books: null,
    underReview: false,
    captureBefore: null,
    clientSecret: null,
  }
}
