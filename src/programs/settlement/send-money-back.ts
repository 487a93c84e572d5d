/**
 * The one loop that sends reversals and refunds. The host's requests, the webhook, reconciliation and an operator's
 * commands all enter it. Start with `sendClaimed`, which is the loop.
 */
import * as Effect from "effect/Effect"
import * as Result from "effect/Result"
import { codeOfError, codeOfFailure, damageReasons, Refused } from "../../domain/base/errors.ts"
import type { Moment } from "../../domain/base/policy.ts"
import { type CheckoutState, isByCard } from "../../domain/booking/checkout-state.ts"
import type { MoneyBack } from "../../domain/money/money-back.ts"
import {
  type Action,
  afterFailedRead,
  afterFailedRefund,
  afterFailedReversal,
  planAndClaim,
} from "../../domain/money/next-action.ts"
import { type Refund, refundKey } from "../../domain/money/refund.ts"
import { type ReversalInFlight, reversalKey } from "../../domain/money/reversal.ts"
import { type Intent, withRefund } from "../../domain/payment/intent.ts"
import { type Firestore, useStore } from "../../services/Firestore.ts"
import { currentMoment } from "../../services/Policy.ts"
import { type Stripe, type StripeError, useStripe } from "../../services/Stripe.ts"
import { waitingForStripe, withinAttempt } from "../../support/deadlines.ts"
import { log } from "../../support/log.ts"
import { newId } from "../shared/commit.ts"
import {
  type Followed,
  type FollowOptions,
  followStripeAnd,
  type Reply,
  type SettlementError,
} from "./follow-stripe.ts"
import { type Occasion, record, type Settled } from "./settle.ts"

const recordFailure = (
  known: CheckoutState,
  occasion: Occasion,
  change: (moneyBack: MoneyBack, moment: Moment) => MoneyBack,
) =>
  record(known, occasion, (checkout, moment) =>
    isByCard(checkout) && checkout.moneyBack ? { moneyBack: change(checkout.moneyBack, moment) } : {},
  )

const isStripeError = (error: SettlementError): error is StripeError =>
  error._tag !== "StoreUnavailable" && !Refused.is(...damageReasons)(error)

interface Claimed extends Followed {
  /** The reversal or refund that these changes claim for this worker, who must send it once they are committed. */
  readonly action: Action | null
}

const claimNothing = (_: CheckoutState, followed: Followed): Effect.Effect<Claimed> =>
  Effect.succeed({ ...followed, action: null })

const claimNext = Effect.fnUntraced(function* (
  checkout: CheckoutState,
  followed: Followed,
): Effect.fn.Return<Claimed, never, Firestore> {
  const moneyBack = followed.moneyBack ?? (isByCard(checkout) ? checkout.moneyBack : null)
  if (followed.answer === null || moneyBack === null) return { ...followed, action: null }
  const claimant = { worker: yield* newId, intent: followed.answer.intent }
  return { ...followed, ...planAndClaim(moneyBack, claimant, yield* currentMoment) }
})

/**
 * One commit records what Stripe says now, and claims the next reversal or refund. Nothing is sent without that, so a
 * read that fails is recorded as a failed attempt.
 */
const followAndClaim = (checkout: CheckoutState, options: FollowOptions, mayClaim = true) =>
  Effect.tapError(followStripeAnd(checkout, options, mayClaim ? claimNext : claimNothing), (error) =>
    isStripeError(error)
      ? recordFailure(
          checkout,
          { action: "refundLookup", outcome: "UNKNOWN", reason: codeOfFailure(error) },
          (moneyBack, moment) => afterFailedRead(moneyBack, error, moment),
        )
      : Effect.void,
  )

/** What came of one call. A failure has been recorded. A success is left to `followBooks`, like any news from Stripe. */
interface Sent {
  readonly checkout: CheckoutState
  readonly reply?: Reply
}

/** Stripe's reply does not say how much of the fee went back, so it cannot stand in for a read. */
const sendReversal = Effect.fn("sendReversal")(function* (checkout: CheckoutState, reversal: ReversalInFlight) {
  const result = yield* Effect.result((yield* useStripe).reverse(reversal, reversalKey(reversal)))
  if (Result.isSuccess(result)) return { checkout }
  const occasion = { action: "transferReversal", outcome: "FAILED", reason: codeOfFailure(result.failure) }
  return {
    checkout: yield* recordFailure(checkout, occasion, (moneyBack, moment) =>
      afterFailedReversal(moneyBack, reversal, result.failure, moment),
    ),
  }
})

const sendRefund = Effect.fn("sendRefund")(function* (checkout: CheckoutState, refund: Refund, intent: Intent) {
  const action = "refundAttempt"
  const result = yield* Effect.result((yield* useStripe).refund(intent.id, refund, refundKey(refund)))
  if (Result.isSuccess(result))
    return { checkout, reply: { intent: withRefund(intent, result.success), occasion: { action, outcome: "SENT" } } }
  const { failure } = result
  const occasion = {
    action,
    outcome: failure._tag === "Refused" ? "DECLINED" : "UNKNOWN",
    reason: codeOfFailure(failure),
  }
  return {
    checkout: yield* recordFailure(checkout, occasion, (moneyBack, moment) =>
      afterFailedRefund(moneyBack, refund, failure, moment),
    ),
  }
})

/** What is owed is recorded and due, so work that fails, or runs short of time, is not the caller's failure. */
const orLeaveForReconciliation = <A, R>({ sagaId }: CheckoutState, work: Effect.Effect<A, SettlementError, R>) =>
  work.pipe(
    waitingForStripe(Infinity),
    withinAttempt,
    Effect.catch((error) =>
      Effect.as(log("Warn", "left_for_reconciliation", { sagaId, code: codeOfError(error) }), null),
    ),
  )

/** Whatever is left after this many actions stays due for reconciliation. */
const maxActions = 12

/**
 * Sends what this worker has claimed, until there is nothing left to claim, and gives the checkout as far as that got. A
 * refund takes two turns. The first reverses the transfer, and the second refunds. A dry run sends nothing.
 */
const sendClaimed = Effect.fnUntraced(function* (first: Settled<Claimed>) {
  let [checkout, action] = [first.after, first.changes.action]
  if (action === null || (yield* useStore).isDryRun === true) return checkout
  const loop = Effect.gen(function* () {
    for (let turn = 1; action !== null; turn++) {
      // 1. Only the worker that has claimed an action sends it.
      const sent: Sent = yield* action._tag === "Reverse"
        ? sendReversal(checkout, action.reversal)
        : sendRefund(checkout, action.refund, action.intent)
      checkout = sent.checkout

      // 2. One commit records where that has left the payment, and claims the next action.
      const next = yield* followAndClaim(checkout, { reply: sent.reply }, turn < maxActions)
      checkout = next.after
      action = next.changes.action
    }
  })
  yield* orLeaveForReconciliation(checkout, loop)
  return checkout
})

/** Claims and sends whatever is due. It never fails, so it is for a caller whose own work has been committed. */
export const tryToSendWhatIsDue = Effect.fnUntraced(function* (
  checkout: CheckoutState,
  reply?: Reply,
): Effect.fn.Return<CheckoutState, never, Firestore | Stripe> {
  if ((yield* useStore).isDryRun === true) return checkout
  const claimed = yield* orLeaveForReconciliation(checkout, followAndClaim(checkout, { reply }))
  return claimed === null ? checkout : yield* sendClaimed(claimed)
})

/** The same for a caller that must know what Stripe said. It fails if the first read does, and returns what came of it. */
export const followAndSend = Effect.fnUntraced(function* (
  checkout: CheckoutState,
  options: FollowOptions = {},
): Effect.fn.Return<Settled<Followed>, SettlementError, Firestore | Stripe> {
  const claimed = yield* followAndClaim(checkout, options)
  return { ...claimed, after: yield* sendClaimed(claimed) }
})
