/**
 * The one loop that sends reversals and refunds. The host's requests, the webhook, reconciliation and an operator's
 * commands all enter it. Start with `takeTurn`. An ordinary refund takes two turns: one reverses the organization's
 * transfer, and the next refunds the customer.
 */
import * as Effect from "effect/Effect"
import * as Result from "effect/Result"
import { codeOfError, codeOfFailure } from "../../domain/base/errors.ts"
import { type CheckoutState, isByCard } from "../../domain/booking/checkout-state.ts"
import { afterFailedRefund, afterFailedReversal } from "../../domain/money/failures.ts"
import { claimNext } from "../../domain/money/next-action.ts"
import { type Refund, refundKey } from "../../domain/money/refund.ts"
import { type ReversalInFlight, reversalKey } from "../../domain/money/reversal.ts"
import { type Intent, withRefund } from "../../domain/payment/intent.ts"
import { type Firestore, useStore } from "../../services/Firestore.ts"
import { currentMoment } from "../../services/Policy.ts"
import { type Stripe, useStripe } from "../../services/Stripe.ts"
import { timeForStripe, waitingForStripe, withinAttempt } from "../../support/deadlines.ts"
import { log } from "../../support/log.ts"
import { newId } from "../shared/commit.ts"
import type { Question } from "./ask-stripe.ts"
import { type Followed, followReply, followStripe, type SettlementError } from "./follow-stripe.ts"
import { readAgain } from "./read-checkout.ts"
import { commitDecision, recordMoney } from "./settle.ts"

/** Stripe's reply does not say how much of the fee went back, so the payment is read whatever the reply was. */
const sendReversal = Effect.fn("sendReversal")(function* (checkout: CheckoutState, reversal: ReversalInFlight) {
  const reply = yield* Effect.result((yield* useStripe).reverse(reversal, reversalKey(reversal)))
  if (Result.isSuccess(reply)) return yield* followStripe(checkout)

  const occasion = { action: "transferReversal", outcome: "FAILED", reason: codeOfFailure(reply.failure) }
  return yield* followStripe(yield* recordMoney(checkout, occasion, afterFailedReversal(reversal, reply.failure)))
})

/** Stripe may have made the refund although it answered with an error, so the payment is read after a failure. */
const sendRefund = Effect.fn("sendRefund")(function* (checkout: CheckoutState, refund: Refund, intent: Intent) {
  const action = "refundAttempt"
  const reply = yield* Effect.result((yield* useStripe).refund(intent.id, refund, refundKey(refund)))
  if (Result.isSuccess(reply))
    return yield* followReply(checkout, withRefund(intent, reply.success), { action, outcome: "SENT" })

  const outcome = reply.failure._tag === "Refused" ? "DECLINED" : "UNKNOWN"
  const occasion = { action, outcome, reason: codeOfFailure(reply.failure) }
  return yield* followStripe(yield* recordMoney(checkout, occasion, afterFailedRefund(refund, reply.failure)))
})

/**
 * A checkout, and the word from Stripe that its records have just followed. Nothing is sent without that, since only a
 * read shows that an earlier request has not landed. An idempotency key cannot show it, because it expires after a day.
 */
export type InStep = Pick<Followed, "after" | "intent">

/** One reversal or one refund, from its claim to its recorded result. It gives null if none is due. */
const takeTurn = Effect.fnUntraced(
  function* ({ after: checkout, intent }: InStep) {
    if (!isByCard(checkout) || checkout.moneyBack === null || intent === null) return null

    // 1. The records say what is due. The reversal comes before the refund.
    const claim = claimNext(checkout.moneyBack, { worker: yield* newId, intent }, yield* currentMoment)
    if (claim === null) return null

    // 2. Only one worker wins the lease on it.
    const { after: claimed } = yield* commitDecision(checkout, { moneyBack: claim.moneyBack }, { action: "leaseClaim" })

    // 3. That worker sends it, and the records follow what Stripe then says.
    return yield* claim._tag === "Reverse"
      ? sendReversal(claimed, claim.reversal)
      : sendRefund(claimed, claim.refund, intent)
  },
  // If another worker has changed the checkout first, this one catches up, and the next turn decides again.
  (turn, { after }) => Effect.catchTag(turn, "Conflict", () => Effect.flatMap(readAgain(after), followStripe)),
)

/** What is owed is recorded and due, so work that fails, or runs short of time, is not the caller's failure. */
const orLeaveForReconciliation = <A, R>({ sagaId }: CheckoutState, work: Effect.Effect<A, SettlementError, R>) =>
  work.pipe(
    waitingForStripe(Infinity),
    withinAttempt,
    Effect.catch((error) =>
      Effect.as(log("Warn", "left_for_reconciliation", { sagaId, code: codeOfError(error) }), null),
    ),
  )

/** Whatever is left after this many turns stays due for reconciliation. */
const maxTurns = 12

/** Takes turns until nothing is due, and gives the checkout as far as that got. A dry run sends nothing. */
export const sendMoneyBack = Effect.fnUntraced(function* (
  start: InStep,
): Effect.fn.Return<CheckoutState, never, Firestore | Stripe> {
  if ((yield* useStore).isDryRun === true) return start.after
  let latest = start
  for (let turn = 0; turn < maxTurns; turn++) {
    const next = yield* orLeaveForReconciliation(latest.after, takeTurn(latest))
    if (next === null) break
    latest = next
    if ((yield* timeForStripe) <= 0) break
  }
  return latest.after
})

/** Follows Stripe, and then sends what is due. It fails only if that first step does. */
export const followAndSend = Effect.fnUntraced(function* (
  checkout: CheckoutState,
  question: Question = {},
): Effect.fn.Return<Followed, SettlementError, Firestore | Stripe> {
  const followed = yield* followStripe(checkout, question)
  const after = yield* sendMoneyBack(followed)
  return { ...followed, after, isNews: followed.isNews || after !== followed.after }
})

/** The same for a caller whose own work has been committed, and who must therefore not fail. */
export const tryToFollowAndSend = (checkout: CheckoutState): Effect.Effect<CheckoutState, never, Firestore | Stripe> =>
  Effect.flatMap(orLeaveForReconciliation(checkout, followStripe(checkout)), (followed) =>
    followed === null ? Effect.succeed(checkout) : sendMoneyBack(followed),
  )
