/** What the events for the host must say. */
import type { Evidence, RawDocuments } from "./evidence.ts"
import { demand } from "./rule.ts"
import type { ModelSale } from "./sale.ts"

export const judgePayload = (
  evidence: Evidence,
  sale: ModelSale,
  { type, payload }: Omit<RawDocuments["outbox"], "createdAt">,
): void => {
  if (!type.startsWith("booking.")) return
  const stripeId = evidence.read("paymentRefunds", String(payload["refundId"]))?.stripeRefundId
  const refund = evidence.intentOf(sale.id)?.refunds.find(({ id }) => id === stripeId)
  const byType: Readonly<Record<string, object>> = {
    "booking.canceled": { cause: evidence.read("bookings", sale.id)?.cancellation?.cause },
    "booking.changed": { ...sale.place, quantity: sale.seats },
    "booking.refund_sent": { amountMinor: refund?.amount, currency: sale.currency },
  }
  const expected = { listingId: sale.place.listingId, organizationId: sale.organizationId, ...byType[type] }
  const isRight = Object.entries(expected).every(([field, value]) => payload[field] === value)
  demand(isRight, "the host is told the truth", type, "should say", expected)
}
