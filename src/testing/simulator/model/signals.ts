/** Which signals should exist, and what must never be in a log line or a journal row. */
import { type Books, isOurs } from "./books.ts"
import { demand } from "./rule.ts"
import type { ModelSale } from "./sale.ts"

/** The workload puts this in every title, summary and `details`, and starts every customer's id with `buyer-`. */
export const privateMark: string = "Quayside"
const sensitive = new RegExp(`_secret_|whsec_|sk_test|@example|provider's message|buyer-|${privateMark}`, "i")

export const demandNothingSensitive = (value: unknown, where: string): void => {
  if (typeof value === "string") demand(!sensitive.test(value), "nothing sensitive leaks", where)
  else if (typeof value === "object" && value !== null)
    for (const each of Object.values(value)) demandNothingSensitive(each, where)
}

export const checkLogLine = (message: string, fields: Readonly<Record<string, unknown>>): void => {
  demand(message !== "defect", "no defects", fields)
  demandNothingSensitive(fields, message)
}

/** Whether anything has happened that could give rise to a signal with this reason. */
const hasCause = (sale: ModelSale, books: Books | undefined, reason: string, latestNow: number): boolean => {
  const { refunds = [], disputes = [], transfer = null, review = null, received = 0 } = books ?? {}
  const isPromised = sale.payment.isUnclear || sale.payment.ledger.promises.length > 0
  const causes: Readonly<Record<string, boolean>> = {
    disputed: disputes.length > 0,
    dispute_lost: disputes.some(({ movements }) => movements.length > 0),
    refund_failed: refunds.some(({ status }) => status === "failed"),
    refund_delayed: refunds.length > 0,
    refund_unexplained: refunds.some((refund) => !isOurs(refund)),
    refund_refused: isPromised,
    refund_stalled: isPromised,
    transfer_not_reversed: isPromised || disputes.length > 0,
    organization_overcharged: (transfer?.reversed ?? 0) > 0,
    captured_after_release: sale.actions.includes("operatorRelease"),
    amount_mismatch: received !== sale.priceMinor,
    part_refunded: refunds.length > 0,
    refunded: refunds.length > 0,
    departed: sale.departsAt <= latestNow,
    under_review: review !== null,
    attempts_exhausted: true,
    payment_declined: true,
    booking_overdue: true,
  }
  return causes[reason] === true
}

/**
 * A problem can close and come back, but only if somebody has done something. `since` is when the worker that signals
 * began, and `latestNow` is the time by the fastest clock that any worker can have.
 */
export const judgeSignal = (
  sale: ModelSale,
  books: Books | undefined,
  { reason, key, since }: { readonly reason: string; readonly key: unknown; readonly since: number },
  latestNow: number,
): void => {
  demand(hasCause(sale, books, reason, latestNow), "a signal has a cause", sale.id, reason)
  demand(sale.payment.touchedAt >= (sale.signalled.get(key) ?? 0), "one signal for a problem", sale.id, key)
  sale.signals.push(reason)
  sale.signalled.set(key, since)
}
