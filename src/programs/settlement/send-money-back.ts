/**
 * The one loop that sends reversals and refunds. The host's requests, the webhook, reconciliation and an operator's
 * commands all enter it. Start with `takeTurn`. An ordinary refund takes three turns. The first reverses the
 * organization's transfer, the second records that and refunds the customer, and the third records the refund.
 */
import * as Clock from "effect/Clock"
import * as Data from "effect/Data"
import * as Effect from "effect/Effect"
import * as Result from "effect/Result"
import { codeOfError, codeOfFailure } from "../../domain/base/errors.ts"
import { type CheckoutState, isByCard } from "../../domain/booking/checkout-state.ts"
import { followBooking, followMoney } from "../../domain/booking/on-stripe-report.ts"
import { hasWorkDue } from "../../domain/booking/with-money.ts"
import { afterFailedRefund, afterFailedReversal } from "../../domain/money/failures.ts"
import { claimNext } from "../../domain/money/next-action.ts"
import { type Refund, refundKey } from "../../domain/money/refund.ts"
import { type ReversalInFlight, reversalKey } from "../../domain/money/reversal.ts"
import { type Intent, withRefund } from "../../domain/payment/intent.ts"
import type { Firestore } from "../../services/Firestore.ts"
import { currentMoment } from "../../services/Policy.ts"
import { type Stripe, useStripe } from "../../services/Stripe.ts"
import { withinTimeForStripe } from "../../support/deadlines.ts"
import { log } from "../../support/log.ts"
import { newId } from "../shared/commit.ts"
import { type Question, readIntent } from "./ask-stripe.ts"
import type { Occasion } from "./commit-changes.ts"
import {
  type Followed,
  followStripe,
  recordFailedRead,
  type SettlementError,
  settling,
  signalIfDamaged,
} from "./follow-stripe.ts"
import { readAgain } from "./read-checkout.ts"
import { commitDecision, recordMoney } from "./settle.ts"

/** Where the loop has got to. */
type Progress = Data.TaggedEnum<{
  /** The next turn must ask Stripe. */
  MustRead: { readonly checkout: CheckoutState }
  /** Stripe has said this since the checkout was read, so the next turn need not ask. `occasion` is for the audit row. */
  Heard: { readonly checkout: CheckoutState; readonly intent: Intent; readonly occasion: Occasion }
  Done: { readonly checkout: CheckoutState }
}>
const { MustRead, Heard, Done } = Data.taggedEnum<Progress>()

/** Stripe's reply does not say how much of the fee went back, so the payment is read whatever the reply was. */
const sendReversal = Effect.fn("sendReversal")(function* (checkout: CheckoutState, reversal: ReversalInFlight) {
  const reply = yield* Effect.result((yield* useStripe).reverse(reversal, reversalKey(reversal)))
  if (Result.isSuccess(reply)) return MustRead({ checkout })

  const occasion = { action: "transferReversal", outcome: "FAILED", reason: codeOfFailure(reply.failure) }
  return MustRead({ checkout: yield* recordMoney(checkout, occasion, afterFailedReversal(reversal, reply.failure)) })
})

/** Stripe may have made the refund although it answered with an error, so the payment is read after a failure. */
const sendRefund = Effect.fn("sendRefund")(function* (checkout: CheckoutState, refund: Refund, intent: Intent) {
  const action = "refundAttempt"
  const reply = yield* Effect.result((yield* useStripe).refund(intent.id, refund, refundKey(refund)))
  if (Result.isSuccess(reply))
    return Heard({ checkout, intent: withRefund(intent, reply.success), occasion: { action, outcome: "SENT" } })

  const outcome = reply.failure._tag === "Refused" ? "DECLINED" : "UNKNOWN"
  const occasion = { action, outcome, reason: codeOfFailure(reply.failure) }
  return MustRead({ checkout: yield* recordMoney(checkout, occasion, afterFailedRefund(refund, reply.failure)) })
})

const takeTurn = Effect.fnUntraced(function* (progress: Progress) {
  const { checkout } = progress
  const intentId = isByCard(checkout) ? checkout.saga.value.paymentIntentId : null
  if (!isByCard(checkout) || intentId === null) return Done({ checkout })

  // 1. Stripe says what it has. Only that shows whether an earlier request has landed, since its key expires after a day.
  const read = Effect.tapError(readIntent(checkout, intentId), recordFailedRead(checkout))
  const { intent, occasion } = progress._tag === "Heard" ? progress : { intent: yield* read, occasion: settling }

  // 2. The record copies that. A reversal or a refund counts as made once Stripe shows it, whoever holds its lease.
  const moment = yield* currentMoment
  const money = followMoney(checkout, intent, moment)

  // 3. Whatever is due next is claimed.
  const claim = claimNext(money.moneyBack, intent.books, yield* newId, moment)
  const claimed = claim === null ? money : { ...money, moneyBack: claim.moneyBack }

  // 4. One commit stores both, so only one worker wins the lease. It also ends the booking, if everything has gone back.
  const changes = yield* Effect.fromResult(followBooking(checkout, { intent }, claimed, moment))
  const { after } = yield* commitDecision(checkout, changes, occasion)

  // 5. That worker sends what it has claimed.
  if (claim === null) return Done({ checkout: after })
  return yield* claim._tag === "Reverse" ? sendReversal(after, claim.reversal) : sendRefund(after, claim.refund, intent)
})

/**
 * If another worker has changed the checkout, the next turn starts from a read. Any other failure ends the loop. That is
 * not the caller's failure, since what is owed has been recorded and reconciliation will send it.
 */
const tryTurn = (progress: Progress): Effect.Effect<Progress, never, Firestore | Stripe> => {
  const { checkout } = progress
  return takeTurn(progress).pipe(
    Effect.catchTag("Conflict", () => Effect.map(readAgain(checkout), (latest) => MustRead({ checkout: latest }))),
    Effect.tapErrorTag("Refused", (refusal) => signalIfDamaged(checkout, refusal)),
    withinTimeForStripe,
    Effect.catch((error) => {
      const fields = { sagaId: checkout.sagaId, code: codeOfError(error) }
      return Effect.as(log("Warn", "left_for_reconciliation", fields), Done({ checkout }))
    }),
  )
}

/** Whatever is left after this many turns stays due for reconciliation. */
const maxTurns = 16

/** Sends whatever is due, and gives the checkout as far as that got. An intent with its books saves the first read. */
export const sendMoneyBack = Effect.fnUntraced(function* (
  checkout: CheckoutState,
  intent: Intent | null,
): Effect.fn.Return<CheckoutState, never, Firestore | Stripe> {
  if (!hasWorkDue(checkout, yield* Clock.currentTimeMillis)) return checkout
  let progress: Progress = intent?.books ? Heard({ checkout, intent, occasion: settling }) : MustRead({ checkout })
  for (let turn = 0; turn < maxTurns && progress._tag !== "Done"; turn++) progress = yield* tryTurn(progress)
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
