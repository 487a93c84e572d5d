/** Which signals should exist, and what must never be in a log line or a journal row. */
import type { FakeIntent } from "../../../layers/stripe/fake/objects.ts"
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

const count = <A>(items: ReadonlyArray<A>, isCounted: (item: A) => boolean): number => items.filter(isCounted).length

/** How many times an operator may be told of a reason, given what has really happened. */
const mostSignals = (sale: ModelSale, intent: FakeIntent | undefined, reason: string, latestNow: number): number => {
  const { refunds = [], disputes = [], review = null, received = 0 } = intent ?? {}
  // A retry forgets what has been said, so that the same trouble is signalled again if the retry meets it.
  const once = 1 + count(sale.actions, (action) => action === "operatorRetry")
  const onceIf = (hasCause: boolean): number => (hasCause ? once : 0)
  switch (reason) {
    case "disputed":
      return disputes.length === 0 ? 0 : disputes.length + once - 1
    case "dispute_lost":
      return count(disputes, ({ status }) => status === "lost")
    case "refund_failed":
      return count(refunds, ({ status }) => status === "failed") * (1 + disputes.length)
    case "refund_refused":
    case "refund_stalled":
      return sale.bearers.size * (once + 2 * disputes.length + refunds.length)
    case "transfer_not_reversed":
      return count(
        refunds,
        ({ reversalId, metadata }) => reversalId === null && (!("refundId" in metadata) || once > 1),
      )
    case "overdue debt":
      return refunds.length + disputes.length
    case "captured_after_release":
      return onceIf(sale.actions.includes("operatorRelease"))
    case "amount_mismatch":
      return onceIf(received !== sale.priceMinor)
    case "part_refunded":
    case "refunded":
      return onceIf(refunds.length > 0)
    case "departed":
      return onceIf(sale.departsAt <= latestNow)
    case "under_review":
      return onceIf(review !== null)
    case "attempts_exhausted":
    case "payment_declined":
    case "booking_overdue":
      return once
    default:
      return 0
  }
}

/** `latestNow` is the time by the fastest clock that any worker can have. */
export const judgeSignal = (
  sale: ModelSale,
  intent: FakeIntent | undefined,
  reason: string,
  latestNow: number,
): void => {
  sale.signals.push(reason)
  const raised = count(sale.signals, (each) => each === reason)
  demand(
    raised <= mostSignals(sale, intent, reason, latestNow),
    "one signal for an incident",
    sale.id,
    reason,
    "number",
    raised,
  )
}

/**
 * What an operator must have been told by the end. A dispute that was won before anyone heard of it needs no signal.
 */
export const demandSignals = (sale: ModelSale, { disputes }: FakeIntent): void => {
  const least = {
    disputed: count(disputes, ({ status }) => status.endsWith("needs_response")) - Number(sale.wasAcceptedUnconfirmed),
    dispute_lost: count(disputes, ({ status }) => status === "lost"),
  }
  for (const [reason, number] of Object.entries(least)) {
    demand(count(sale.signals, (each) => each === reason) >= number, "an operator is told", sale.id, reason)
  }
}
