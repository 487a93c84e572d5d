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

const count = <A>(items: ReadonlyArray<A>, isCounted: (item: A) => boolean): number => items.filter(isCounted).length

/** How many times an operator may be told of one problem, given what has really happened. */
const mostSignals = (sale: ModelSale, books: Books | undefined, reason: string, latestNow: number): number => {
  const { refunds = [], disputes = [], transfer = null, review = null, received = 0 } = books ?? {}
  // A retry forgets what has been said, so that the same trouble is signalled again if the retry meets it.
  const once = 1 + count(sale.actions, (action) => action === "operatorRetry")
  const onceIf = (hasCause: boolean): number => (hasCause ? once : 0)
  const isPromised = sale.payment.isUntold || sale.payment.ledger.promises.length > 0
  switch (reason) {
    case "disputed":
    case "dispute_lost":
      return Number(disputes.length > 0)
    case "refund_failed":
      return Number(refunds.some(({ status }) => status === "failed"))
    case "refund_delayed":
      return Number(refunds.length > 0)
    case "refund_unexplained":
      return Number(refunds.some((refund) => !isOurs(refund)))
    case "refund_refused":
    case "refund_stalled":
      return onceIf(isPromised)
    case "transfer_not_reversed":
      return Number(isPromised || disputes.length > 0)
    case "organization_overcharged":
      return Number((transfer?.reversed ?? 0) > 0)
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
  books: Books | undefined,
  { reason, key }: { readonly reason: string; readonly key: unknown },
  latestNow: number,
): void => {
  sale.signals.push(reason)
  sale.signalledKeys.push(key)
  const raised = count(sale.signalledKeys, (each) => each === key)
  const isDue = raised <= mostSignals(sale, books, reason, latestNow)
  demand(isDue, "one signal for a problem", sale.id, reason, key, "number", raised)
}
