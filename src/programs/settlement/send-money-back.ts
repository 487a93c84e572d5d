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
import { claimNext, isWorkDue } from "../../domain/money/next-action.ts"
import { type Refund, refundKey } from "../../domain/money/refund.ts"
import { type ReversalInFlight, reversalKey } from "../../domain/money/reversal.ts"
import { type Intent, withRefund } from "../../domain/payment/intent.ts"
import { type Firestore, useStore } from "../../services/Firestore.ts"
import { currentMoment } from "../../services/Policy.ts"
import { type Stripe, useStripe } from "../../services/Stripe.ts"
import { withinTimeForStripe } from "../../support/deadlines.ts"
import { log } from "../../support/log.ts"
import { newId } from "../shared/commit.ts"
import type { Question } from "./ask-stripe.ts"
import { type Followed, followReply, followStripe, type SettlementError } from "./follow-stripe.ts"
import { readAgain } from "./read-checkout.ts"
import { commitDecision, recordMoney } from "./settle.ts"

/** A checkout, and the intent that its records have just followed, if they have. */
type Progress = Pick<Followed, "after" | "intent">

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

/** One reversal or one refund, from its claim to its recorded result. It gives null if none is due. */
const takeTurn = Effect.fnUntraced(
  function* ({ after: checkout, intent }: Progress) {
    const moment = yield* currentMoment
    const moneyBack = isByCard(checkout) ? checkout.moneyBack : null
    if (moneyBack === null || !isWorkDue(moneyBack, moment.now)) return null

    // 1. Only Stripe's books show that an earlier request has not landed, since an idempotency key expires after a day.
    if (!intent?.books) return yield* followStripe(checkout)

    // 2. The reversal is claimed if it is due, or else the refund. Only one worker wins that lease.
    const claim = claimNext(moneyBack, intent.books.transfer, yield* newId, moment)
    if (claim === null) return null
    const { after: claimed } = yield* commitDecision(checkout, { moneyBack: claim.moneyBack }, { action: "leaseClaim" })

    // 3. That worker sends it, and the records follow what Stripe then says.
    return yield* claim._tag === "Reverse"
      ? sendReversal(claimed, claim.reversal)
      : sendRefund(claimed, claim.refund, intent)
  },
  // If another worker has changed the checkout first, this one starts again from a read.
  (turn, { after }) => Effect.catchTag(turn, "Conflict", () => Effect.flatMap(readAgain(after), followStripe)),
)

/** Whatever is left after this many turns stays due for reconciliation. */
const maxTurns = 12

/**
 * Takes turns until nothing is due, and gives the checkout as far as that got. What is owed has been recorded, so a turn
 * that fails or runs out of time is not the caller's failure: reconciliation does the rest. A dry run sends nothing.
 *
 * `intent` is what the checkout has just followed. If it is null, Stripe is read first.
 */
export const sendMoneyBack = Effect.fnUntraced(function* (
  checkout: CheckoutState,
  intent: Intent | null,
): Effect.fn.Return<CheckoutState, never, Firestore | Stripe> {
  if ((yield* useStore).isDryRun === true) return checkout
  const leaveForReconciliation = (error: SettlementError) =>
    Effect.as(log("Warn", "left_for_reconciliation", { sagaId: checkout.sagaId, code: codeOfError(error) }), null)

  let progress: Progress = { after: checkout, intent }
  for (let turn = 0; turn < maxTurns; turn++) {
    const next = yield* Effect.catch(withinTimeForStripe(takeTurn(progress)), leaveForReconciliation)
    if (next === null) break
    progress = next
  }
  return progress.after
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
