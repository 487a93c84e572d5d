/**
 * Sends what a payment owes. The host's requests, the webhook, reconciliation and an operator's commands all do that
 * here. Start with `attempt`, which is the whole state path.
 */
import * as Clock from "effect/Clock"
import * as Effect from "effect/Effect"
import * as Result from "effect/Result"
import { codeOfError, ProviderUnavailable } from "../../domain/base/errors.ts"
import {
  type CheckoutState,
  type CheckoutWithIntent,
  moneyBackOf,
  requireIntent,
} from "../../domain/booking/checkout-state.ts"
import { changesFrom } from "../../domain/booking/on-stripe-report.ts"
import { hasWorkDue } from "../../domain/booking/with-money.ts"
import { dueDebt, nextRefund } from "../../domain/money/due.ts"
import { followBooks } from "../../domain/money/follow-books.ts"
import { mapRefunds, type MoneyBack } from "../../domain/money/money-back.ts"
import { leaseRefund, refundKey } from "../../domain/money/refund.ts"
import { leaseReversal, putOffDebt, reversalKey } from "../../domain/money/reversal.ts"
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
import { recordFailure, signalIfDamaged } from "./record-trouble.ts"

/** A checkout, and whatever Stripe has said of its payment since the checkout was read. */
interface Known {
  readonly checkout: CheckoutState
  readonly intent: Intent | null
}

/** The same, once we have Stripe's books. */
interface Seen extends Known {
  readonly checkout: CheckoutWithIntent
  readonly intent: IntentWithBooks
}

/** A read that fails is recorded as a failed attempt at whatever is due. Books that are `known` already save the read. */
const readBooks = Effect.fnUntraced(function* (state: CheckoutState, known: Intent | null = null) {
  const checkout = yield* Effect.fromResult(requireIntent(state))
  if (hasBooks(known)) return { checkout, intent: known }
  const intent = yield* readIntent(checkout, "books").pipe(
    Effect.filterOrFail(hasBooks, () => new ProviderUnavailable({ code: "unsettled" })),
    Effect.tapError((failure) => recordFailure(checkout, { _tag: "Read" }, failure)),
  )
  return { checkout, intent }
})

/** What is owed now, given Stripe's books. It is stored by the next commit. */
interface Adopted extends Seen {
  readonly moneyBack: MoneyBack
}

/** Adopts each reversal and refund that the books show, and works out what that leaves to send. */
const adopt = ({ checkout, intent }: Seen): Effect.Effect<Adopted> =>
  Effect.map(currentMoment, (moment) => ({
    checkout,
    intent,
    moneyBack: followBooks(moneyBackOf(checkout), intent, moment),
  }))

/** Stores the record, with whatever Stripe's word does to the booking. It fails if the checkout has changed. */
const commitMoneyBack = Effect.fnUntraced(function* (
  { checkout, intent }: Seen,
  moneyBack: MoneyBack,
  occasion: Occasion = settling,
) {
  const changes = yield* Effect.fromResult(changesFrom(checkout, { intent }, moneyBack, yield* currentMoment))
  const { after } = yield* commitChanges(checkout, changes, occasion)
  return { checkout: yield* Effect.fromResult(requireIntent(after)), intent }
})

const reverseIfDue = Effect.fnUntraced(function* (adopted: Adopted) {
  // The organization must still have a debt. Stripe makes the transfer a moment after the capture, so it may have none yet.
  const { moneyBack } = adopted
  const { transfer } = adopted.intent.books
  const moment = yield* currentMoment
  const debt = dueDebt(moneyBack, moment.now)
  if (debt === null) return adopted
  if (transfer === null) return yield* commitMoneyBack(adopted, putOffDebt(moneyBack, "transfer_missing", moment))

  // Only one worker wins the lease, and that worker calls Stripe.
  const reversal = leaseReversal(moneyBack, { debt, transfer }, yield* newId, moment)
  const { checkout } = yield* commitMoneyBack(adopted, { ...moneyBack, reversalInFlight: reversal })
  const reply = yield* Effect.result((yield* useStripe).reverse(reversal, reversalKey(reversal)))

  // The reply does not say how much of the fee went back, so the books are read again whatever it was.
  if (Result.isSuccess(reply)) return yield* readBooks(checkout)
  return yield* readBooks(yield* recordFailure(checkout, { _tag: "Reversal", sent: reversal }, reply.failure))
})

const refundIfDue = Effect.fnUntraced(function* (adopted: Adopted) {
  // A refund must still be unsent.
  const { moneyBack } = adopted
  const moment = yield* currentMoment
  const unsent = nextRefund(moneyBack, moment.now)
  if (unsent === null) return { ...adopted, wasSent: false }

  // Only one worker wins the lease, and that worker calls Stripe. This commit also records the reversal.
  const refund = leaseRefund(unsent, yield* newId, moment)
  const claimed = mapRefunds(moneyBack, (each) => (each === unsent ? refund : each))
  const { checkout, intent } = yield* commitMoneyBack(adopted, claimed)
  const reply = yield* Effect.result((yield* useStripe).refund(intent.id, refund, refundKey(refund)))

  // A success is added to the books that we have. After an error they are read again, since it may have landed anyway.
  if (Result.isSuccess(reply)) return { checkout, intent: withRefund(intent, reply.success), wasSent: true }
  return {
    ...(yield* readBooks(yield* recordFailure(checkout, { _tag: "Refund", sent: refund }, reply.failure))),
    wasSent: false,
  }
})

/** One attempt, from what is owed to its recorded result. */
const attempt = Effect.fnUntraced(function* ({
  checkout,
  intent,
}: Known): Effect.fn.Return<Seen, Conflict | SettlementError, Firestore | Stripe> {
  // 1. Whatever has landed already is adopted. Once a call's key has expired, only Stripe's books can show that.
  const owed = yield* adopt(yield* readBooks(checkout, intent))

  // 2. The organization's debt is taken back. This comes first, because refunds are paid from the platform's balance.
  const reversed = yield* reverseIfDue(owed)

  // 3. The reversal is adopted, which ends the debt.
  const stillOwed = yield* adopt(reversed)

  // 4. The customer is refunded, even if the reversal has failed.
  const refunded = yield* refundIfDue(stillOwed)

  // 5. The refund is adopted and recorded. If everything has now gone back, that also ends the booking.
  const { moneyBack } = yield* adopt(refunded)
  const occasion = refunded.wasSent ? { action: "refundAttempt", outcome: "SENT" } : settling
  return yield* commitMoneyBack(refunded, moneyBack, occasion)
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
): Effect.fn.Return<Followed & { readonly hadWorkDue: boolean }, SettlementError, Firestore | Stripe> {
  const followed = yield* followStripe(checkout, question)
  if (!hasWorkDue(followed.after, yield* Clock.currentTimeMillis)) return { ...followed, hadWorkDue: false }
  return { ...followed, after: yield* sendMoneyBack(followed.after, followed.intent), isNews: true, hadWorkDue: true }
})
