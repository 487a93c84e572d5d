/**
 * Sends what a payment owes. The host's requests, the webhook, reconciliation and an operator's commands all do that
 * here. Start with `attempt`, which is the whole state path.
 */
import * as Clock from "effect/Clock"
import * as Effect from "effect/Effect"
import * as Ref from "effect/Ref"
import * as Result from "effect/Result"
import { codeOfError, codeOfFailure } from "../../domain/base/errors.ts"
import type { CheckoutState } from "../../domain/booking/checkout-state.ts"
import { hasWorkDue } from "../../domain/booking/with-money.ts"
import { type Claim, claimDueRefund, claimDueReversal } from "../../domain/money/due.ts"
import { afterFailedRefund, afterFailedReversal } from "../../domain/money/failures.ts"
import { type Refund, refundKey } from "../../domain/money/refund.ts"
import { type ReversalInFlight, reversalKey } from "../../domain/money/reversal.ts"
import { type Intent, withRefund } from "../../domain/payment/intent.ts"
import type { Conflict, Firestore } from "../../services/Firestore.ts"
import { currentMoment } from "../../services/Policy.ts"
import { type Stripe, useStripe } from "../../services/Stripe.ts"
import { withinTimeForStripe } from "../../support/deadlines.ts"
import { log } from "../../support/log.ts"
import { onLatest } from "../../support/retries.ts"
import { newId } from "../shared/commit.ts"
import type { Question } from "./ask-stripe.ts"
import { type Occasion, settling } from "./commit-changes.ts"
import { type Followed, followStripe, type SettlementError } from "./follow-stripe.ts"
import { readAgain } from "./read-checkout.ts"
import { recordFailure, signalIfDamaged } from "./record-trouble.ts"
import { adoptBooks, commitAdopted, updateCheckout, withBooks, type WorkingCopy } from "./working-copy.ts"

/**
 * Adopts what has landed at Stripe already, and takes the lease on a call that is still due. One commit stores both, so
 * only one worker wins the lease. If no call is due, it commits nothing and gives null.
 */
const claim = Effect.fnUntraced(function* <Call>(copy: WorkingCopy, claimDue: Claim<Call>) {
  const adopted = yield* adoptBooks(copy)
  const claimed = claimDue(adopted.moneyBack, adopted.intent.books, yield* newId, yield* currentMoment)
  if (claimed === null) return null
  yield* commitAdopted(copy, { ...adopted, moneyBack: claimed.moneyBack }, settling)
  return claimed.call
})

/** Stripe's reply does not say how much of the fee went back, so even a success leaves the books to be read again. */
const sendReversal = Effect.fn("sendReversal")(function* (copy: WorkingCopy, reversal: ReversalInFlight) {
  const reply = yield* Effect.result((yield* useStripe).reverse(reversal, reversalKey(reversal)))
  if (Result.isSuccess(reply)) return yield* Ref.update(copy, (known) => ({ ...known, intent: null }))

  const occasion = { action: "transferReversal", outcome: "FAILED", reason: codeOfFailure(reply.failure) }
  const change = afterFailedReversal(reversal, reply.failure)
  yield* updateCheckout(copy, (checkout) => recordFailure(checkout, occasion, change))
})

/** Stripe may have made the refund although it answered with an error, so a failure leaves the books to be read again. */
const sendRefund = Effect.fn("sendRefund")(function* (copy: WorkingCopy, refund: Refund) {
  const { checkout, intent } = yield* withBooks(copy)
  const reply = yield* Effect.result((yield* useStripe).refund(intent.id, refund, refundKey(refund)))
  const action = "refundAttempt"
  if (Result.isSuccess(reply)) {
    yield* Ref.set(copy, { checkout, intent: withRefund(intent, reply.success) })
    return { action, outcome: "SENT" }
  }

  const outcome = reply.failure._tag === "Refused" ? "DECLINED" : "UNKNOWN"
  const occasion = { action, outcome, reason: codeOfFailure(reply.failure) }
  yield* updateCheckout(copy, (latest) => recordFailure(latest, occasion, afterFailedRefund(refund, reply.failure)))
  return settling
})

/**
 * One attempt, from what is owed to its recorded result. It starts from Stripe's books, since only those show whether an
 * earlier call has landed once its key has expired.
 */
const attempt = Effect.fnUntraced(function* (
  copy: WorkingCopy,
): Effect.fn.Return<void, Conflict | SettlementError, Firestore | Stripe> {
  // 1. If the organization still has a debt, only one worker wins the lease on its reversal.
  const reversal = yield* claim(copy, claimDueReversal)

  // 2. That worker reverses the transfer. This comes first, because refunds are paid from the platform's balance.
  if (reversal !== null) yield* sendReversal(copy, reversal)

  // 3. The reversal is adopted, which ends the debt. If a refund is still unsent, only one worker wins its lease.
  const refund = yield* claim(copy, claimDueRefund)

  // 4. That worker refunds the customer, even if the reversal has failed.
  const occasion: Occasion = refund === null ? settling : yield* sendRefund(copy, refund)

  // 5. The refund is adopted too. If everything has now gone back, that also ends the booking.
  yield* commitAdopted(copy, yield* adoptBooks(copy), occasion)
})

/** If another worker changes the checkout first, the attempt starts again, and reads both it and Stripe afresh. */
const attemptOnLatest = (copy: WorkingCopy) =>
  onLatest(copy, Effect.as(updateCheckout(copy, readAgain), copy), attempt).pipe(
    Effect.tapErrorTag("Refused", (refusal) => updateCheckout(copy, (checkout) => signalIfDamaged(checkout, refusal))),
    withinTimeForStripe,
  )

/** An attempt sends one refund. Whatever is left after this many stays due for reconciliation. */
const maxAttemptsInARow = 16

const attemptWhileDue = Effect.fnUntraced(function* (copy: WorkingCopy) {
  for (let count = 0; count < maxAttemptsInARow; count++) {
    if (!hasWorkDue((yield* Ref.get(copy)).checkout, yield* Clock.currentTimeMillis)) return
    yield* attemptOnLatest(copy)
  }
})

/**
 * Sends whatever is due, and gives the checkout as far as that got. It never fails, since what is owed has been recorded
 * and reconciliation will send it. An intent that has just been read with its books saves the first read.
 */
export const sendMoneyBack = Effect.fnUntraced(function* (
  checkout: CheckoutState,
  intent: Intent | null,
): Effect.fn.Return<CheckoutState, never, Firestore | Stripe> {
  const copy = yield* Ref.make({ checkout, intent })
  yield* Effect.catch(attemptWhileDue(copy), (error) =>
    log("Warn", "left_for_reconciliation", { sagaId: checkout.sagaId, code: codeOfError(error) }),
  )
  return (yield* Ref.get(copy)).checkout
})

/** Follows Stripe, and then sends what is due. It fails only if that first step does. */
export const followAndSend = Effect.fnUntraced(function* (
  checkout: CheckoutState,
  question: Question = {},
): Effect.fn.Return<Followed & { readonly hadWorkDue: boolean }, SettlementError, Firestore | Stripe> {
  const followed = yield* followStripe(checkout, question)
  if (!hasWorkDue(followed.after, yield* Clock.currentTimeMillis)) return { ...followed, hadWorkDue: false }
  return { ...followed, after: yield* sendMoneyBack(followed.after, followed.intent), isNews: true, hadWorkDue: true }
})
