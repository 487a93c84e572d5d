/** Plain readings of Stripe's books for one payment. */
import type { FakeDispute, FakeIntent, FakeRefund, FakeReversal } from "../../../layers/stripe/fake/objects.ts"

export type Books = Readonly<FakeIntent>

export const sum = <A>(items: Iterable<A>, amountOf: (item: A) => number): number => {
  let total = 0
  for (const item of items) total += amountOf(item)
  return total
}

/** Whether the package made it, and not a person at the Dashboard. */
export const isOurs = ({ metadata }: FakeRefund | FakeReversal): boolean =>
  "refundId" in metadata || "reversalId" in metadata

export const isWaiting = ({ status }: FakeRefund): boolean => status === "pending" || status === "requires_action"

export const needsAnswer = ({ status }: FakeDispute): boolean => status.endsWith("needs_response")

export const isOpen = (dispute: FakeDispute): boolean => needsAnswer(dispute) || dispute.status.endsWith("under_review")

/** What a dispute that has ended withdrew and did not return. */
export const lossOf = (dispute: FakeDispute): number =>
  isOpen(dispute) ? 0 : sum(dispute.movements, ({ amount }) => -amount)

export const lostOn = ({ disputes }: Books): number => sum(disputes, lossOf)

/** An amount in the transfer's currency, as an amount of the payment. It is not rounded. */
export const inPayment = ({ transfer, received }: Books, amount: number): number =>
  transfer === null ? 0 : (amount * received) / transfer.amount

/** Stripe rounds each reversal by itself, so a sum of them may be this far out. */
export const roundingOf = ({ transfer, received }: Books): number =>
  transfer === null || transfer.amount === received ? 0 : transfer.reversals.length + 1

/** The books as they would be if this refund had not been made. */
export const without = (books: Books, refund: FakeRefund): Books => ({
  ...books,
  refunds: books.refunds.filter((each) => each !== refund),
  refunded: books.refunded - (refund.status === "failed" ? 0 : refund.amount),
})
