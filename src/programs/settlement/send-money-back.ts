/**
 * The one loop that sends reversals and refunds. The host's requests, the webhook, reconciliation and an operator's
 * commands all enter it. Start with `takeTurn`. An ordinary refund takes three turns. The first reverses the
 * organization's transfer, the second records that and refunds the customer, and the third records the refund.
 */
import * as Effect from "effect/Effect"
import * as Result from "effect/Result"
import { codeOfError, codeOfFailure } from "../../domain/base/errors.ts"
import { type CheckoutState, isByCard } from "../../domain/booking/checkout-state.ts"
import { onStripeReport } from "../../domain/booking/on-stripe-report.ts"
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
import { type Question, readIntent } from "./ask-stripe.ts"
import {
  type Followed,
  followStripe,
  recordFailedRead,
  type SettlementError,
  signalIfDamaged,
} from "./follow-stripe.ts"
import { readAgain } from "./read-checkout.ts"
import { commitDecision, type Occasion, recordMoney } from "./settle.ts"

/** Where the loop has got to. */
interface Progress {
  readonly checkout: CheckoutState
  /** What Stripe has said since the checkout was read. It is null if the next turn must ask. */
  readonly heard: Intent | null
  /** What the next commit's audit row is to say. */
  readonly occasion?: Occasion
  readonly isDone?: true
}

/** Stripe's reply does not say how much of the fee went back, so the next turn must ask. */
const sendReversal = Effect.fn("sendReversal")(function* (checkout: CheckoutState, reversal: ReversalInFlight) {
  const reply = yield* Effect.result((yield* useStripe).reverse(reversal, reversalKey(reversal)))
  if (Result.isSuccess(reply)) return { checkout, heard: null }

  const occasion = { action: "transferReversal", outcome: "FAILED", reason: codeOfFailure(reply.failure) }
  return { checkout: yield* recordMoney(checkout, occasion, afterFailedReversal(reversal, reply.failure)), heard: null }
})

/** Stripe may have made the refund although it answered with an error, so after a failure the next turn must ask. */
const sendRefund = Effect.fn("sendRefund")(function* (checkout: CheckoutState, refund: Refund, intent: Intent) {
  const action = "refundAttempt"
  const reply = yield* Effect.result((yield* useStripe).refund(intent.id, refund, refundKey(refund)))
  if (Result.isSuccess(reply))
    return { checkout, heard: withRefund(intent, reply.success), occasion: { action, outcome: "SENT" } }

  const outcome = reply.failure._tag === "Refused" ? "DECLINED" : "UNKNOWN"
  const occasion = { action, outcome, reason: codeOfFailure(reply.failure) }
  return { checkout: yield* recordMoney(checkout, occasion, afterFailedRefund(refund, reply.failure)), heard: null }
})

const takeTurn = Effect.fnUntraced(function* ({ checkout, heard, occasion = { action: "paymentSettle" } }: Progress) {
  const intentId = isByCard(checkout) ? checkout.saga.value.paymentIntentId : null
  if (!isByCard(checkout) || intentId === null) return { checkout, heard, isDone: true } as const

  // 1. Stripe says what it has. Only that shows whether an earlier request has landed, since its key expires after a day.
  const intent = heard ?? (yield* Effect.tapError(readIntent(checkout, intentId), recordFailedRead(checkout)))

  // 2. The records follow Stripe. A reversal or a refund that it shows is finished, and loses its lease.
  const moment = yield* currentMoment
  const followed = yield* Effect.fromResult(onStripeReport(checkout, { intent, departsAt: null }, moment))

  // 3. The same commit takes a lease on whatever is due next. Only one worker wins it.
  const claim = claimNext(followed.moneyBack, intent.books, yield* newId, moment)
  const changes = { ...followed, moneyBack: claim?.moneyBack ?? followed.moneyBack }
  const { after } = yield* commitDecision(checkout, changes, occasion)

  // 4. That worker sends it.
  if (claim === null) return { checkout: after, heard: intent, isDone: true } as const
  return yield* claim._tag === "Reverse" ? sendReversal(after, claim.reversal) : sendRefund(after, claim.refund, intent)
})

/**
 * If another worker has changed the checkout, the next turn starts from a read. Any other failure ends the loop. That is
 * not the caller's failure, since what is owed has been recorded and reconciliation will send it.
 */
const tryTurn = (progress: Progress): Effect.Effect<Progress, never, Firestore | Stripe> =>
  takeTurn(progress).pipe(
    Effect.catchTag("Conflict", () =>
      Effect.map(readAgain(progress.checkout), (checkout) => ({ checkout, heard: null })),
    ),
    Effect.tapErrorTag("Refused", (refusal) => signalIfDamaged(progress.checkout, refusal)),
    withinTimeForStripe,
    Effect.catch((error) => {
      const fields = { sagaId: progress.checkout.sagaId, code: codeOfError(error) }
      return Effect.as(log("Warn", "left_for_reconciliation", fields), { ...progress, isDone: true } as const)
    }),
  )

/** Whatever is left after this many turns stays due for reconciliation. */
const maxTurns = 16

/**
 * Sends whatever is due, and gives the checkout as far as that got. A dry run sends nothing. If `heard` has Stripe's
 * books, it saves the first read.
 */
export const sendMoneyBack = Effect.fnUntraced(function* (
  checkout: CheckoutState,
  heard: Intent | null,
): Effect.fn.Return<CheckoutState, never, Firestore | Stripe> {
  const { now } = yield* currentMoment
  const isDue = isByCard(checkout) && checkout.moneyBack !== null && isWorkDue(checkout.moneyBack, now)
  if (!isDue || (yield* useStore).isDryRun === true) return checkout

  let progress: Progress = { checkout, heard: heard?.books ? heard : null }
  for (let turn = 0; turn < maxTurns && progress.isDone !== true; turn++) progress = yield* tryTurn(progress)
  return progress.checkout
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
