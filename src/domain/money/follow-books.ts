/** Brings our copy of Stripe's books up to date. */
import { derivedId } from "../base/ids.ts"
import type { Moment } from "../base/policy.ts"
import type { Instant } from "../base/time.ts"
import type { StripeBooks, StripeRefund, StripeReversal } from "../payment/intent.ts"
import { addRefundByHand } from "./by-hand.ts"
import { followDispute } from "./dispute.ts"
import { isInDoubt } from "./doubt.ts"
import { withFormat2Waivers } from "./format-2-waivers.ts"
import type { MoneyBack, Reversal } from "./money-back.ts"
import { planWork } from "./plan.ts"
import { asStripeHasIt, refundDueAt, hasBounced, newRefund, type Refund, unanswered } from "./refund.ts"
import { stillInFlight } from "./reversal.ts"

/** Our refund is found by the id that we put in its metadata, so it is adopted even if we never heard Stripe's reply. */
const isSameRefund = (refund: Refund, atStripe: StripeRefund): boolean =>
  refund.stripeRefundId === null ? refund.id === atStripe.refundId : refund.stripeRefundId === atStripe.id

const followRefund = (refund: Refund, atStripe: StripeRefund, seenAt: Instant): Refund => ({
  ...asStripeHasIt(refund, atStripe, seenAt),
  ...(atStripe.state === "FAILED" && !hasBounced(refund) ? { failedAt: seenAt } : {}),
})

/** Stripe does not have this attempt. If its workers died, it may have used up its attempts with nobody to say so. */
const whenNotFound = (refund: Refund, moment: Moment): Refund => {
  const { now, policy } = moment
  const checked =
    typeof refund.sentAt === "number" && !isInDoubt(refund.sentAt, now) ? { ...refund, sentAt: null } : refund
  const isExhausted = (refundDueAt(refund) ?? Infinity) <= now && refund.attempts >= policy.maxAttempts
  return isExhausted ? unanswered(checked, refund.lastErrorCode ?? "attempts_exhausted", moment) : checked
}

/** The refunds that we know of come first, since what they have paid decides what someone else's refund could pay. */
const copyBooks = (before: MoneyBack, receivedMinor: number, books: StripeBooks, moment: Moment): MoneyBack => {
  const { transfer, awaitsTransfer } = books
  const { owner } = before
  // Our clock may be slow. So that events keep their order, this read is dated no earlier than its newest reversal, or
  // than any earlier read.
  const earlierReads = before.refunds.flatMap(({ seenAt, failedAt }) => [seenAt ?? 0, failedAt ?? 0])
  const seenAt = Math.max(moment.now, transfer?.reversals.at(-1)?.createdAt ?? 0, ...earlierReads)
  const refunds = before.refunds.map((refund) => {
    const atStripe = books.refunds.find((each) => isSameRefund(refund, each))
    return atStripe === undefined ? whenNotFound(refund, moment) : followRefund(refund, atStripe, seenAt)
  })
  const disputes = books.disputes.map((dispute) =>
    followDispute(
      before.books.disputes.find(({ id }) => id === dispute.id),
      dispute,
      seenAt,
    ),
  )
  const followReversal = (reversal: StripeReversal): Reversal =>
    before.books.transfer?.reversals.find(({ id }) => id === reversal.id) ?? { ...reversal, seenAt }
  const followed: MoneyBack = {
    ...before,
    reversalInFlight: stillInFlight(before, transfer, moment.now),
    refunds,
    books: {
      isRead: true,
      receivedMinor,
      uncapturedRestId: books.uncapturedRestId,
      refundIds: books.refunds.map(({ id }) => id),
      listsDisputes: before.books.listsDisputes || disputes.length > 0,
      disputes,
      transfer: transfer && { amountMinor: transfer.amountMinor, reversals: transfer.reversals.map(followReversal) },
      awaitsTransfer,
    },
  }
  return books.refunds
    .filter(({ id }) => !refunds.some(({ stripeRefundId }) => stripeRefundId === id))
    .map((atStripe) => {
      const terms = { id: derivedId(owner.sagaId, "stripe", atStripe.id), amountMinor: atStripe.amountMinor }
      return followRefund(newRefund(owner, terms, atStripe.createdAt), atStripe, seenAt)
    })
    .reduce(addRefundByHand, followed)
}

/** Copies Stripe's books, and plans the work that is left. */
export const followBooks = (before: MoneyBack, receivedMinor: number, books: StripeBooks, moment: Moment): MoneyBack =>
  planWork(copyBooks(withFormat2Waivers(before, books), receivedMinor, books, moment), moment.now)
