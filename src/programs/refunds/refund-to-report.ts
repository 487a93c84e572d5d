import { type CheckoutState, isByCard, moneyBackOf } from "../../domain/booking/checkout-state.ts"
import { ofKind } from "../../domain/money/decisions.ts"
import type { MoneyBack } from "../../domain/money/money-back.ts"
import { type Standing, standingsOf } from "../../domain/money/promises.ts"
import { hasBounced, isSent, type Refund } from "../../domain/money/refund.ts"
import type { BookingUpdate } from "../../domain/results.ts"

/** The promise that a request made. If it asked for "all" and nothing was left, it is the failed one that it sends again. */
const promiseOf = (moneyBack: MoneyBack, requestId: string): Standing | undefined => {
  const resent = ofKind(moneyBack.decisions, "Resent").filter(({ id }) => id === requestId)
  const ids = [requestId, ...resent.map(({ promiseId }) => promiseId)]
  return standingsOf(moneyBack).findLast(({ promise, sizeMinor }) => sizeMinor > 0 && ids.includes(promise.id))
}

/** Ordinarily a promise has one refund. Of several, this is the last at Stripe, or the one that holds up what is owed. */
const latestRefund = ({ owedMinor, refunds, unsent, failures }: Standing): Refund | undefined =>
  owedMinor === 0 ? (refunds.findLast(isSent) ?? refunds.findLast(hasBounced)) : (unsent ?? failures.at(-1))

export const refundToReport = (checkout: CheckoutState, requestId: string): BookingUpdate["refund"] => {
  if (!isByCard(checkout)) return null
  const standing = promiseOf(moneyBackOf(checkout), requestId)
  if (standing === undefined) return null
  const refund = latestRefund(standing)
  return {
    refundId: refund?.id ?? standing.promise.id,
    amountMinor: standing.sizeMinor,
    currency: checkout.saga.value.currency,
    state: refund?.state ?? (standing.owedMinor > 0 ? "REQUESTED" : "FAILED"),
    sent: refund !== undefined && isSent(refund),
  }
}
