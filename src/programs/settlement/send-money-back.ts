/**
 * Sends what a payment owes. The host's requests, the webhook, reconciliation and an operator's commands all do that
 * here. Start with `attempt`, which is the whole state path.
 */
import * as Clock from "effect/Clock"
import * as Effect from "effect/Effect"
import * as Result from "effect/Result"
import { codeOfError, codeOfFailure, ProviderUnavailable } from "../../domain/base/errors.ts"
import type { Moment } from "../../domain/base/policy.ts"
import { type CheckoutState, moneyBackOf, requireIntent } from "../../domain/booking/checkout-state.ts"
import { changesFrom } from "../../domain/booking/on-stripe-report.ts"
import { hasWorkDue } from "../../domain/booking/with-money.ts"
import { type Claim, claimDueRefund, claimDueReversal } from "../../domain/money/due.ts"
import { afterFailedRefund, afterFailedReversal } from "../../domain/money/failures.ts"
import { followBooks } from "../../domain/money/follow-books.ts"
import type { MoneyBack } from "../../domain/money/money-back.ts"
import { type Refund, refundKey } from "../../domain/money/refund.ts"
import { type ReversalInFlight, reversalKey } from "../../domain/money/reversal.ts"
import { hasBooks, type Intent, type IntentWithBooks, withRefund } from "../../domain/payment/intent.ts"
import type { Conflict, Firestore } from "../../services/Firestore.ts"
import { currentMoment } from "../../services/Policy.ts"
import { type Stripe, useStripe } from "../../services/Stripe.ts"
import { withinSpareTime, withinTimeForStripe } from "../../support/deadlines.ts"
import { log } from "../../support/log.ts"
import { onLatest } from "../../support/retries.ts"
import { newId } from "../shared/commit.ts"
import { type Question, readIntent } from "./ask-stripe.ts"
import { commitChanges, type Occasion, settling } from "./commit-changes.ts"
import { type Followed, followStripe, type SettlementError } from "./follow-stripe.ts"
import { readAgain } from "./read-checkout.ts"
import { recordFailedRead, recordFailure, signalIfDamaged } from "./record-trouble.ts"

/** A checkout, and whatever Stripe has said of its payment since the checkout was read. */
interface Known {
  readonly checkout: CheckoutState
  readonly intent: Intent | null
}

interface Seen extends Known {
  readonly intent: IntentWithBooks
  /** How we came to hear it, for the audit row. It is an ordinary settlement unless this is given. */
  readonly occasion?: Occasion
}

const readBooks = Effect.fnUntraced(function* (state: CheckoutState) {
  const checkout = yield* Effect.fromResult(requireIntent(state))
  const intent = yield* readIntent(checkout, "books").pipe(
    Effect.filterOrFail(hasBooks, () => new ProviderUnavailable({ code: "unsettled" })),
    Effect.tapError((failure) => recordFailedRead(checkout, failure)),
  )
  return { checkout, intent }
})

/** Stores the record of money back, with whatever Stripe's word does to the booking. It fails if the checkout has changed. */
const commitMoneyBack = Effect.fnUntraced(function* (seen: Seen, moneyBack: MoneyBack) {
  const { intent, occasion = settling } = seen
  const checkout = yield* Effect.fromResult(requireIntent(seen.checkout))
  const changes = yield* Effect.fromResult(changesFrom(checkout, { intent }, moneyBack, yield* currentMoment))
  return { checkout: (yield* commitChanges(checkout, changes, occasion)).after, intent }
})

/** The record, once it has adopted each reversal and refund that Stripe's books show. */
const adopt = ({ checkout, intent }: Seen, moment: Moment) =>
  Effect.map(Effect.fromResult(requireIntent(checkout)), (paid) => followBooks(moneyBackOf(paid), intent, moment))

/**
 * Adopts what Stripe's books show, and takes the lease on a call that is still due. One commit stores both, so only one
 * worker wins the lease. If no call is due, it commits nothing.
 */
const adoptAndClaim = Effect.fnUntraced(function* <Call>(seen: Seen, claimDue: Claim<Call>) {
  const moment = yield* currentMoment
  const claim = claimDue(yield* adopt(seen, moment), seen.intent.books, yield* newId, moment)
  if (claim === null) return { ...seen, call: null }
  return { ...(yield* commitMoneyBack(seen, claim.moneyBack)), call: claim.call }
})

const recordResult = Effect.fnUntraced(function* (seen: Seen) {
  return yield* commitMoneyBack(seen, yield* adopt(seen, yield* currentMoment))
})

/** Stripe's reply does not say how much of the fee went back, so the books are read whatever the reply was. */
const sendReversal = Effect.fn("sendReversal")(function* ({ checkout }: Seen, reversal: ReversalInFlight) {
  const reply = yield* Effect.result((yield* useStripe).reverse(reversal, reversalKey(reversal)))
  if (Result.isSuccess(reply)) return yield* readBooks(checkout)

  const occasion = { action: "transferReversal", outcome: "FAILED", reason: codeOfFailure(reply.failure) }
  return yield* readBooks(yield* recordFailure(checkout, occasion, afterFailedReversal(reversal, reply.failure)))
})

/** Stripe may have made the refund although it answered with an error, so the books are read after a failure. */
const sendRefund = Effect.fn("sendRefund")(function* ({ checkout, intent }: Seen, refund: Refund) {
  const reply = yield* Effect.result((yield* useStripe).refund(intent.id, refund, refundKey(refund)))
  const action = "refundAttempt"
  if (Result.isSuccess(reply))
    return { checkout, intent: withRefund(intent, reply.success), occasion: { action, outcome: "SENT" } }

  const outcome = reply.failure._tag === "Refused" ? "DECLINED" : "UNKNOWN"
  const occasion = { action, outcome, reason: codeOfFailure(reply.failure) }
  return yield* readBooks(yield* recordFailure(checkout, occasion, afterFailedRefund(refund, reply.failure)))
})

/**
 * One attempt, from what is owed to its recorded result. It starts from Stripe's books, since only those show whether an
 * earlier call has landed once its key has expired.
 */
const attempt = Effect.fnUntraced(function* ({
  checkout,
  intent,
}: Known): Effect.fn.Return<Seen, Conflict | SettlementError, Firestore | Stripe> {
  const seen = hasBooks(intent) ? { checkout, intent } : yield* readBooks(checkout)

  // 1. Anything that has landed already is adopted. If the organization still has a debt, its reversal is claimed.
  const forReversal = yield* adoptAndClaim(seen, claimDueReversal)

  // 2. The transfer is reversed. This comes first, because refunds are paid from the platform's balance.
  const reversed = forReversal.call === null ? forReversal : yield* sendReversal(forReversal, forReversal.call)

  // 3. The reversal is adopted, which ends the debt. If a refund is unsent, it is claimed.
  const forRefund = yield* adoptAndClaim(reversed, claimDueRefund)

  // 4. The customer is refunded, even if the reversal has failed.
  const refunded = forRefund.call === null ? forRefund : yield* sendRefund(forRefund, forRefund.call)

  // 5. The refund is recorded. If everything has now gone back, that also ends the booking.
  return yield* recordResult(refunded)
})

/** If another worker changes the checkout first, the attempt starts again, and reads both it and Stripe afresh. */
const attemptOnLatest = (known: Known) => {
  const latest = Effect.map(readAgain(known.checkout), (checkout): Known => ({ checkout, intent: null }))
  return onLatest(known, latest, attempt).pipe(
    Effect.tapErrorTag("Refused", (refusal) => signalIfDamaged(known.checkout, refusal)),
    withinTimeForStripe,
  )
}

/** An attempt sends one refund. Whatever is left after this many stays due for reconciliation. */
const maxAttemptsInARow = 16

/**
 * Sends whatever is due, and gives the checkout as far as that got. It never fails, since what is owed has been recorded
 * and reconciliation will send it. An intent that has just been read with its books saves the first read.
 */
export const sendMoneyBack = Effect.fnUntraced(function* (
  checkout: CheckoutState,
  intent: Intent | null,
): Effect.fn.Return<CheckoutState, never, Firestore | Stripe> {
  let known: Known = { checkout, intent }
  for (let count = 0; count < maxAttemptsInARow; count++) {
    if (!hasWorkDue(known.checkout, yield* Clock.currentTimeMillis)) break
    const result = yield* Effect.result(attemptOnLatest(known))
    if (Result.isFailure(result)) {
      yield* log("Warn", "left_for_reconciliation", { sagaId: checkout.sagaId, code: codeOfError(result.failure) })
      // The attempt may have recorded something before it failed.
      return yield* Effect.orElseSucceed(withinSpareTime(readAgain(known.checkout)), () => known.checkout)
    }
    known = result.success
  }
  return known.checkout
})

/** Follows Stripe, and then sends what is due. It fails only if that first step does. */
export const followAndSend = Effect.fnUntraced(function* (
  checkout: CheckoutState,
  question: Question = {},
): Effect.fn.Return<Followed & { readonly hasAttempted: boolean }, SettlementError, Firestore | Stripe> {
  const followed = yield* followStripe(checkout, question)
  const after = yield* sendMoneyBack(followed.after, followed.intent)
  const hasAttempted = after !== followed.after
  return { ...followed, after, hasAttempted, isNews: followed.isNews || hasAttempted }
})
