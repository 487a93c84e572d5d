import { type CheckoutState, isByCard, moneyBackOf } from "../../domain/booking/checkout-state.ts"
import { ofKind } from "../../domain/money/decisions.ts"
import { standingsOf } from "../../domain/money/promises.ts"
import { hasBounced, isSent } from "../../domain/money/refund.ts"
import type { BookingUpdate } from "../../domain/results.ts"

/**
 * How a request's promise stands. If it asked for "all" and nothing was left, the refund to report is the failed one
 * that it sends again.
 */
export const refundToReport = (checkout: CheckoutState, id: string): BookingUpdate["refund"] => {
  if (!isByCard(checkout)) return null
  const moneyBack = moneyBackOf(checkout)
  const resent = ofKind(moneyBack.decisions, "Resent").flatMap((each) => (each.id === id ? each.promiseId : []))
  const standing = standingsOf(moneyBack).findLast(
    ({ promise, sizeMinor }) => sizeMinor > 0 && (promise.id === id || resent.includes(promise.id)),
  )
  if (standing === undefined) return null
  const { promise, sizeMinor, owedMinor, unsent, failures, refunds } = standing
  const holdingItUp = unsent ?? failures.at(-1)
  const lastAtStripe = refunds.findLast(isSent) ?? refunds.findLast(hasBounced)
  const latest = owedMinor > 0 ? holdingItUp : lastAtStripe
  return {
    refundId: latest?.id ?? promise.id,
    amountMinor: sizeMinor,
    currency: moneyBack.owner.currency,
    state: latest?.state ?? (owedMinor > 0 ? "REQUESTED" : "FAILED"),
    sent: latest !== undefined && isSent(latest),
  }
}
