/**
 * The one loop that moves money back. The host's requests, the webhook, reconciliation and an operator's commands all
 * enter it. It reads, follows Stripe, asks `nextAction` and acts.
 */
import * as Effect from "effect/Effect"
import * as Result from "effect/Result"
import { type CheckoutState, isByCard } from "../../domain/booking/checkout-state.ts"
import { codeOfError, damageReasons, ProviderUnavailable } from "../../domain/errors.ts"
import type { MoneyBack, SentReversal } from "../../domain/money/money-back.ts"
import {
  type Action,
  afterFailedRead,
  afterFailedReversal,
  afterRefund,
  codeOfFailure,
  nextAction,
} from "../../domain/money/next-action.ts"
import { plan } from "../../domain/money/plan.ts"
import { type Refund, refundKey } from "../../domain/money/refund.ts"
import type { Moment } from "../../domain/policy.ts"
import type { Firestore } from "../../services/Firestore.ts"
import { type Stripe, type StripeError, useStripe } from "../../services/Stripe.ts"
import { waitingForStripe, withinAttempt } from "../../support/deadlines.ts"
import { log } from "../../support/log.ts"
import { newId } from "../shared/commit.ts"
import { type Followed, type Following, followStripeAnd, type SettlementError } from "./follow-stripe.ts"
import { type Occasion, settle, type Settled } from "./settle.ts"

const record = (occasion: Occasion, change: (moneyBack: MoneyBack, moment: Moment) => MoneyBack) =>
  settle(occasion, (checkout, moment) =>
    Effect.succeed(isByCard(checkout) && checkout.moneyBack ? { moneyBack: change(checkout.moneyBack, moment) } : {}),
  )

const sendRefund = Effect.fn("sendRefund")(function* (sagaId: string, intentId: string, refund: Refund) {
  const reply = yield* Effect.result((yield* useStripe).refund(intentId, refund, refundKey(refund)))
  const entry = Result.match(reply, {
    onSuccess: () => ({ outcome: "SENT" }),
    onFailure: (error) => ({
      outcome: error._tag === "Refused" ? "DECLINED" : "UNKNOWN",
      reason: codeOfFailure(error),
    }),
  })
  yield* record({ sagaId, action: "refundAttempt", ...entry }, (moneyBack, moment) =>
    afterRefund(moneyBack, refund, Result.merge(reply), moment),
  )
})

/** A success needs no record of its own, since the next read of Stripe shows it. */
const sendReversal = Effect.fn("sendReversal")(function* (sagaId: string, reversal: SentReversal) {
  yield* Effect.catch((yield* useStripe).reverse(reversal), (error) =>
    record(
      { sagaId, action: "transferReversal", outcome: "FAILED", reason: codeOfFailure(error) },
      (moneyBack, { now }) => afterFailedReversal(moneyBack, reversal, error, now),
    ),
  )
})

const isStripeError = (error: SettlementError): error is StripeError =>
  error._tag === "ProviderUnavailable" ||
  (error._tag === "Refused" && !damageReasons.some((damage) => damage === error.reason))

const recordFailedRead = (sagaId: string) => (error: SettlementError) =>
  isStripeError(error)
    ? record(
        { sagaId, action: "refundLookup", outcome: "UNKNOWN", reason: codeOfFailure(error) },
        (moneyBack, moment) => afterFailedRead(moneyBack, error, moment),
      )
    : Effect.void

const claimFor =
  (worker: string) =>
  (followed: Followed, checkout: CheckoutState, moment: Moment): Followed & { readonly action: Action } => {
    const books = followed.answer?.intent.books
    if (books && followed.moneyBack)
      return { ...followed, ...nextAction(plan(followed.moneyBack, moment.now), books.transfer, worker, moment) }
    // Stripe does not show the payment as succeeded, so it has no books, and nothing can be sent.
    const stored = isByCard(checkout) ? checkout.moneyBack : null
    const moneyBack = stored && afterFailedRead(stored, new ProviderUnavailable({ code: "unsettled" }), moment)
    return { ...followed, moneyBack: moneyBack ?? undefined, action: { _tag: "Wait" } }
  }

/** Reads the checkout and then Stripe, and in one commit records what Stripe says and claims the next action. */
const followAndClaim = (sagaId: string, following: Following) =>
  Effect.flatMap(newId, (worker) => followStripeAnd(sagaId, following, claimFor(worker))).pipe(
    Effect.tapError(recordFailedRead(sagaId)),
  )

/** A refund is two actions. Whatever is left after this many stays due for reconciliation. */
const maxActions = 12

/** Takes one action after another. Each is followed by a read of Stripe, so the stored amounts end as Stripe's own. */
const act = Effect.fnUntraced(function* (sagaId: string, first: Followed & { readonly action: Action }) {
  let { action, answer } = first
  for (let taken = 1; action._tag !== "Wait" && answer !== null; taken++) {
    yield* action._tag === "Reverse"
      ? sendReversal(sagaId, action.reversal)
      : sendRefund(sagaId, answer.intent.id, action.refund)
    if (taken === maxActions) return
    ;({ action, answer } = (yield* followAndClaim(sagaId, {})).changes)
  }
})

/** Whatever is owed is recorded, and is due. So work that fails, or runs short of time, is not the caller's failure. */
const orLeaveToReconciliation =
  (sagaId: string) =>
  <R>(work: Effect.Effect<unknown, SettlementError, R>): Effect.Effect<void, never, R> =>
    work.pipe(
      waitingForStripe(Infinity),
      withinAttempt,
      Effect.catch((error) => log("Warn", "left_for_reconciliation", { sagaId, code: codeOfError(error) })),
      Effect.asVoid,
    )

/** Follows Stripe, and then sends whatever is due. It fails only if that first step does, and returns what came of it. */
export const advance = Effect.fnUntraced(function* (
  sagaId: string,
  following: Following = {},
): Effect.fn.Return<Settled<Followed>, SettlementError, Firestore | Stripe> {
  const first = yield* followAndClaim(sagaId, following)
  if (first.changes.action._tag !== "Wait") yield* orLeaveToReconciliation(sagaId)(act(sagaId, first.changes))
  return first
})

/** For a program that has just recorded a decision. It has succeeded by then, whatever comes of acting on it now. */
export const tryToAdvance = (sagaId: string): Effect.Effect<void, never, Firestore | Stripe> =>
  orLeaveToReconciliation(sagaId)(advance(sagaId))
