/** Brings our copy of Stripe's books up to date. Start with `followBooks`. */
import { derivedId } from "../base/ids.ts"
import type { Moment } from "../base/policy.ts"
import type { Instant } from "../base/time.ts"
import type { IntentWithBooks, StripeBooks, StripeRefund, StripeReversal } from "../payment/intent.ts"
import { followDispute } from "./dispute.ts"
import { isInDoubt } from "./doubt.ts"
import type { Books, MoneyBack, Reversal } from "./money-back.ts"
import { planWork } from "./plan.ts"
import { asStripeHasIt, refundDueAt, hasBounced, newRefund, type Refund, unanswered } from "./refund.ts"
import { addRefundByHand } from "./refund-by-hand.ts"
import { creditReversalsByHand } from "./reversal-by-hand.ts"
import { stillInFlight } from "./reversal.ts"

/** Our refund is found by the id that we put in its metadata, so it is adopted even if we never heard Stripe's reply. */
const isSameRefund = (refund: Refund, atStripe: StripeRefund): boolean =>
  refund.stripeRefundId === null ? refund.id === atStripe.refundId : refund.stripeRefundId === atStripe.id

const followRefund = (refund: Refund, atStripe: StripeRefund, seenAt: Instant): Refund => ({
  ...asStripeHasIt(refund, atStripe, seenAt),
  ...(atStripe.state === "FAILED" && !hasBounced(refund) ? { failedAt: seenAt } : {}),
})

/** Stripe does not have this refund. If its workers died, it may have used up its attempts with nobody to say so. */
const whenNotFound = (refund: Refund, moment: Moment): Refund => {
  const { now, policy } = moment
  const checked =
    typeof refund.sentAt === "number" && !isInDoubt(refund.sentAt, now) ? { ...refund, sentAt: null } : refund
  const isExhausted = (refundDueAt(refund) ?? Infinity) <= now && refund.attempts >= policy.maxAttempts
  return isExhausted ? unanswered(checked, refund.lastErrorCode ?? "attempts_exhausted", moment) : checked
}

const adoptRefund = (refund: Refund, books: StripeBooks, seenAt: Instant, moment: Moment): Refund => {
  const atStripe = books.refunds.find((each) => isSameRefund(refund, each))
  return atStripe === undefined ? whenNotFound(refund, moment) : followRefund(refund, atStripe, seenAt)
}

/** The refunds at Stripe that we have no record of. Someone else has made them. */
const unknownRefunds = ({ owner, refunds }: MoneyBack, books: StripeBooks, seenAt: Instant): ReadonlyArray<Refund> =>
  books.refunds
    .filter(({ id }) => !refunds.some(({ stripeRefundId }) => stripeRefundId === id))
    .map((atStripe) => {
      const terms = { id: derivedId(owner.sagaId, "stripe", atStripe.id), amountMinor: atStripe.amountMinor }
      return followRefund(newRefund(owner, terms, atStripe.createdAt), atStripe, seenAt)
    })

const copyOf = ({ receivedMinor, books }: IntentWithBooks, before: Books, seenAt: Instant): Books => {
  const { transfer, uncapturedRestId, awaitsTransfer } = books
  const knownDispute = (id: string) => before.disputes.find((each) => each.id === id)
  const followReversal = (reversal: StripeReversal): Reversal =>
    before.transfer?.reversals.find(({ id }) => id === reversal.id) ?? { ...reversal, seenAt }
  return {
    isRead: true,
    receivedMinor,
    uncapturedRestId,
    refundIds: books.refunds.map(({ id }) => id),
    listsDisputes: before.listsDisputes || books.disputes.length > 0,
    disputes: books.disputes.map((dispute) => followDispute(knownDispute(dispute.id), dispute, seenAt)),
    transfer: transfer && { amountMinor: transfer.amountMinor, reversals: transfer.reversals.map(followReversal) },
    awaitsTransfer,
  }
}

/** Our clock may be slow. So that events keep their order, a read is dated no earlier than anything that it follows. */
const dateOfRead = ({ refunds }: MoneyBack, { transfer }: StripeBooks, now: Instant): Instant => {
  const earlierReads = refunds.flatMap(({ seenAt, failedAt }) => [seenAt ?? 0, failedAt ?? 0])
  return Math.max(now, transfer?.reversals.at(-1)?.createdAt ?? 0, ...earlierReads)
}

export const followBooks = (before: MoneyBack, intent: IntentWithBooks, moment: Moment): MoneyBack => {
  const { books } = intent
  const seenAt = dateOfRead(before, books, moment.now)

  // 1. Each reversal and refund of ours that Stripe has is adopted, whoever holds its lease, so it is not sent again.
  const adopted: MoneyBack = {
    ...before,
    books: copyOf(intent, before.books, seenAt),
    reversalInFlight: stillInFlight(before, books.transfer, moment.now),
    refunds: before.refunds.map((refund) => adoptRefund(refund, books, seenAt, moment)),
  }

  // 2. Any refunds and reversals by hand come next, since what ours have paid decides what they could pay.
  const followed = creditReversalsByHand(unknownRefunds(adopted, books, seenAt).reduce(addRefundByHand, adopted))

  // 3. What is still to be sent is worked out afresh.
  return planWork(followed, moment.now)
}
