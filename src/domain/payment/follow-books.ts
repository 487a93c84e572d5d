/** Makes a payment's refunds and disputes agree with Stripe's books. The records follow Stripe down as well as up. */
import { derivedId } from "../ids.ts"
import type { Moment } from "../policy.ts"
import { type Instant, secondMs } from "../time.ts"
import { isStuck } from "./documents.ts"
import { type Books, type Intent, keptMinor, type StripeRefund } from "./intent.ts"
import { isBlockedByDispute, lostIn, mapRefunds, type MoneyBack, withRefund } from "./money-back.ts"
import { planRecovery } from "./recovery.ts"
import {
  asStripeHasIt,
  isOwed,
  isSent,
  isUnresolvedFailure,
  newRefund,
  type Refund,
  type RefundOwner,
  requestedAgain,
  resolved,
  totalOf,
} from "./refund.ts"

/**
 * Our refund is found by the id that we put in its metadata, so it is adopted even if we never heard Stripe's reply.
 */
const isSameRefund = (refund: Refund, atStripe: StripeRefund): boolean =>
  refund.stripeRefundId === null ? refund.id === atStripe.refundId : refund.stripeRefundId === atStripe.id

/**
 * The host may have learned of a failure before we did, and asked for the refund again. So whatever is owed when the
 * failure is first seen is noted on it, which leaves it to an operator.
 */
const followKnown = (known: Refund, atStripe: StripeRefund, { refunds }: MoneyBack): Refund => {
  const followed = asStripeHasIt(known, atStripe)
  if (!isSent(known) || followed.state !== "FAILED") return followed
  return { ...followed, refundedSinceMinor: totalOf(refunds.filter(isOwed)) }
}

const followRefunds = (before: MoneyBack, books: Books, owner: RefundOwner): MoneyBack => {
  const hasTransfer = books.transfer !== null || books.awaitsTransfer
  // Someone else's refund can stand in only for one of which an operator had been told: a failure, or one that is
  // stuck. It must also be the later of the two, since an older one that we had missed was made for another reason.
  // Stripe gives its time in whole seconds, so one that was made in the same second counts as later.
  const failedAmounts = before.refunds.filter(isUnresolvedFailure).map(({ amountMinor }) => amountMinor)
  const isKnownFailure = (refund: Refund): boolean =>
    isUnresolvedFailure(refund) && failedAmounts.includes(refund.amountMinor)
  const mayStandIn = ({ createdAt }: StripeRefund, refund: Refund): boolean =>
    createdAt + secondMs > refund.createdAt && (isStuck(refund.state) || isKnownFailure(refund))
  let moneyBack = before
  for (const atStripe of books.refunds) {
    const known = moneyBack.refunds.find((refund) => isSameRefund(refund, atStripe))
    if (known !== undefined) {
      const followed = followKnown(known, atStripe, moneyBack)
      moneyBack = mapRefunds(moneyBack, (each) => (each === known ? followed : each))
      continue
    }
    const id = derivedId(owner.sagaId, "stripe", atStripe.id)
    const borneBy = atStripe.reversedTransfer ? "organization" : hasTransfer ? null : "platform"
    const added = newRefund(
      owner,
      { id, amountMinor: atStripe.amountMinor, borneBy, isAllThatIsLeft: false },
      atStripe.createdAt,
    )
    moneyBack = withRefund(moneyBack, asStripeHasIt(added, atStripe), (refund) => mayStandIn(atStripe, refund))
  }
  return moneyBack
}

/** What becomes of a refund that Stripe does not have, now that Stripe has `leftMinor` of the payment left. */
const fitToWhatIsLeft = (refund: Refund, leftMinor: number, isUnblocked: boolean, now: Instant): Refund => {
  // The customer has had everything back in other ways, so nothing is owed and no failure matters.
  if (leftMinor <= 0 && isOwed(refund)) return { ...resolved(refund, "made_up"), lastErrorCode: "nothing_left" }
  if (leftMinor <= 0 && isUnresolvedFailure(refund)) return resolved(refund, "made_up")
  // A request for the old amount can no longer succeed, so it is safe to send the new amount under a new key.
  if (isOwed(refund) && refund.isAllThatIsLeft && refund.amountMinor > leftMinor) {
    return { ...requestedAgain(refund, now), amountMinor: leftMinor, keyVersion: refund.keyVersion + 1 }
  }
  const waitedForDispute = refund.state === "FROZEN" && refund.lastErrorCode === "charge_disputed"
  return waitedForDispute && isUnblocked ? requestedAgain(refund, now) : refund
}

export const followBooks = (
  before: MoneyBack,
  intent: Intent,
  books: Books,
  owner: RefundOwner,
  moment: Moment,
): MoneyBack => {
  const disputes = books.disputes.map((dispute) => ({
    ...dispute,
    borneBy: before.disputes.find(({ id }) => id === dispute.id)?.borneBy ?? null,
  }))
  const leftMinor = keptMinor(intent) - lostIn(disputes)
  const isUnblocked = isBlockedByDispute(before) && !isBlockedByDispute({ disputes })
  const followed = mapRefunds(followRefunds(before, books, owner), (refund) =>
    fitToWhatIsLeft(refund, leftMinor, isUnblocked, moment.now),
  )
  return planRecovery({ ...followed, disputes, receivedMinor: intent.receivedMinor }, books, owner.sagaId, moment)
}
