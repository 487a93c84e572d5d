/**
 * Sends what a payment owes. The host's requests, the webhook, reconciliation and an operator's commands all do that
 * here. Start with `attempt`, which is the whole state path.
 */
import * as Clock from "effect/Clock"
import * as Effect from "effect/Effect"
import * as Result from "effect/Result"
import { codeOfError, codeOfFailure } from "../../domain/base/errors.ts"
import type { CheckoutState } from "../../domain/booking/checkout-state.ts"
import { hasWorkDue } from "../../domain/booking/with-money.ts"
import { claimDueRefund, claimDueReversal } from "../../domain/money/due.ts"
import { afterFailedRefund, afterFailedReversal } from "../../domain/money/failures.ts"
import { type Refund, refundKey } from "../../domain/money/refund.ts"
import { type ReversalInFlight, reversalKey } from "../../domain/money/reversal.ts"
import { type Intent, withRefund } from "../../domain/payment/intent.ts"
import type { Firestore } from "../../services/Firestore.ts"
import { type Stripe, useStripe } from "../../services/Stripe.ts"
import { withinTimeForStripe } from "../../support/deadlines.ts"
import { log } from "../../support/log.ts"
import type { Question } from "./ask-stripe.ts"
import {
  type Claimed,
  followAndClaim,
  type Followed,
  followStripe,
  recordFailure,
  type SettlementError,
} from "./follow-stripe.ts"

/** A checkout, and what Stripe has said of its payment since it was read. With no answer, Stripe must be asked. */
interface Known {
  readonly checkout: CheckoutState
  readonly answer: Intent | null
}

/** Stripe's reply does not say how much of the fee went back, so the payment must be read whatever the reply was. */
const sendReversal = Effect.fnUntraced(function* ({ after: checkout, intent, call }: Claimed<ReversalInFlight>) {
  if (call === null) return { checkout, answer: intent }
  const reply = yield* Effect.result((yield* useStripe).reverse(call, reversalKey(call)))
  if (Result.isSuccess(reply)) return { checkout, answer: null }

  const occasion = { action: "transferReversal", outcome: "FAILED", reason: codeOfFailure(reply.failure) }
  return { checkout: yield* recordFailure(checkout, occasion, afterFailedReversal(call, reply.failure)), answer: null }
})

/** Stripe may have made the refund although it answered with an error, so the payment must be read after a failure. */
const sendRefund = Effect.fnUntraced(function* ({ after: checkout, intent, call }: Claimed<Refund>) {
  if (call === null || intent === null) return { checkout, answer: intent }
  const reply = yield* Effect.result((yield* useStripe).refund(intent.id, call, refundKey(call)))
  if (Result.isSuccess(reply)) return { checkout, answer: withRefund(intent, reply.success) }

  const outcome = reply.failure._tag === "Refused" ? "DECLINED" : "UNKNOWN"
  const occasion = { action: "refundAttempt", outcome, reason: codeOfFailure(reply.failure) }
  return { checkout: yield* recordFailure(checkout, occasion, afterFailedRefund(call, reply.failure)), answer: null }
})

/**
 * One attempt, from what is owed to its recorded result. A call counts as made once Stripe's books show it, so each
 * commit copies those books. A worker that has been fenced out does not record that its call has failed.
 */
const attempt = Effect.fn("sendMoneyBack")(function* ({ checkout, answer }: Known) {
  // 1. The books show whether an earlier attempt has landed. If a reversal is still due, only one worker wins its lease.
  const reversing = yield* followAndClaim(checkout, { answer }, claimDueReversal)

  // 2. That worker takes the organization's share back first, because refunds are paid from the platform's balance.
  const reversed = yield* sendReversal(reversing)

  // 3. The books now show the reversal, which ends the debt. Only one worker wins the lease on the refund.
  const refunding = yield* followAndClaim(reversed.checkout, { answer: reversed.answer }, claimDueRefund)

  // 4. That worker refunds the customer, even if the reversal has failed.
  const refunded = yield* sendRefund(refunding)

  // 5. The books now show the refund. If everything has gone back, that ends the booking too.
  return yield* followStripe(refunded.checkout, { answer: refunded.answer })
}, withinTimeForStripe)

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
  let known: Known = { checkout, answer: intent?.books ? intent : null }
  for (let count = 0; count < maxAttemptsInARow; count++) {
    if (!hasWorkDue(known.checkout, yield* Clock.currentTimeMillis)) break
    const result = yield* Effect.result(attempt(known))
    if (Result.isFailure(result)) {
      yield* log("Warn", "left_for_reconciliation", { sagaId: checkout.sagaId, code: codeOfError(result.failure) })
      break
    }
    known = { checkout: result.success.after, answer: result.success.intent }
  }
  return known.checkout
})

/** Follows Stripe, and then sends what is due. It fails only if that first step does. */
export const followAndSend = Effect.fnUntraced(function* (
  checkout: CheckoutState,
  question: Question = {},
): Effect.fn.Return<Followed, SettlementError, Firestore | Stripe> {
  const followed = yield* followStripe(checkout, question)
  const after = yield* sendMoneyBack(followed.after, followed.intent)
  return { ...followed, after, isNews: followed.isNews || after !== followed.after }
})
