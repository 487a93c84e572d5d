/**
 * The one loop that sends reversals and refunds. The host's requests, the webhook, reconciliation and an operator's
 * commands all enter it. Start with `sendWhatIsDue`, which is its whole path.
 */
import * as Effect from "effect/Effect"
import * as Result from "effect/Result"
import { codeOfError, codeOfFailure, damageReasons, Refused } from "../../domain/base/errors.ts"
import type { Moment } from "../../domain/base/policy.ts"
import { type CheckoutState, isByCard } from "../../domain/booking/checkout-state.ts"
import type { MoneyBack } from "../../domain/money/money-back.ts"
import { type Action, afterFailedRead, afterFailedReversal, afterRefund } from "../../domain/money/next-action.ts"
import { type Refund, refundKey } from "../../domain/money/refund.ts"
import { type ReversalInFlight, reversalKey } from "../../domain/money/reversal.ts"
import { type Intent, withRefund } from "../../domain/payment/intent.ts"
import { readable } from "../../domain/store/collection.ts"
import { type Firestore, useStore } from "../../services/Firestore.ts"
import { type Stripe, type StripeError, useStripe } from "../../services/Stripe.ts"
import { waitingForStripe, withinAttempt } from "../../support/deadlines.ts"
import { log } from "../../support/log.ts"
import {
  type Followed,
  type FollowOptions,
  followStripe,
  type SettlementError,
  settleOnReply,
} from "./follow-stripe.ts"
import { type Occasion, record, type Settled } from "./settle.ts"

const recordAttempt = (
  known: CheckoutState,
  occasion: Occasion,
  change: (moneyBack: MoneyBack, moment: Moment) => MoneyBack,
) =>
  record(known, occasion, (checkout, moment) =>
    isByCard(checkout) && checkout.moneyBack ? { moneyBack: change(checkout.moneyBack, moment) } : {},
  )

const isStripeError = (error: SettlementError): error is StripeError =>
  error._tag !== "StoreUnavailable" && !Refused.is(...damageReasons)(error)

/** Nothing is sent without a read of Stripe first, so a read that fails is recorded as a failed attempt. */
const followAndClaim = (checkout: CheckoutState, options: FollowOptions = {}) =>
  Effect.tapError(followStripe(checkout, { ...options, claims: true }), (error) =>
    isStripeError(error)
      ? recordAttempt(
          checkout,
          { action: "refundLookup", outcome: "UNKNOWN", reason: codeOfFailure(error) },
          (moneyBack, moment) => afterFailedRead(moneyBack, error, moment),
        )
      : Effect.void,
  )

/** A success needs no record of its own, since the next read of Stripe shows it. */
const sendReversal = Effect.fn("sendReversal")(function* (checkout: CheckoutState, reversal: ReversalInFlight) {
  const reply = yield* Effect.result((yield* useStripe).reverse(reversal, reversalKey(reversal)))
  if (Result.isSuccess(reply)) return checkout
  const occasion = { action: "transferReversal", outcome: "FAILED", reason: codeOfFailure(reply.failure) }
  return yield* recordAttempt(checkout, occasion, (moneyBack, moment) =>
    afterFailedReversal(moneyBack, reversal, reply.failure, moment),
  )
})

/** A success settles the checkout too, which ends a booking that is now wholly refunded. */
const sendRefund = Effect.fn("sendRefund")(function* (checkout: CheckoutState, refund: Refund, intent: Intent) {
  const reply = yield* Effect.result((yield* useStripe).refund(intent.id, refund, refundKey(refund)))
  const occasion: Occasion = Result.match(reply, {
    onSuccess: () => ({ action: "refundAttempt", outcome: "SENT" }),
    onFailure: (error) => ({
      action: "refundAttempt",
      outcome: error._tag === "Refused" ? "DECLINED" : "UNKNOWN",
      reason: codeOfFailure(error),
    }),
  })
  if (Result.isSuccess(reply)) {
    const settled = yield* settleOnReply(checkout, withRefund(intent, reply.success), occasion)
    if (settled !== null) return settled.after
  }
  return yield* recordAttempt(checkout, occasion, (moneyBack, moment) =>
    afterRefund(moneyBack, refund, Result.merge(reply), moment),
  )
})

const send = (checkout: CheckoutState, action: Action) =>
  action._tag === "Reverse"
    ? sendReversal(checkout, action.reversal)
    : sendRefund(checkout, action.refund, action.intent)

/** A payment has a next poll for as long as it has something to send, or an answer to wait for. */
const isFinished = ({ stored }: CheckoutState): boolean => (readable(stored.saga).nextCheckAt ?? null) === null

/** Whatever is left after this many actions stays due for reconciliation. */
const maxActions = 12

/**
 * Sends the action that the caller has claimed, if it has, and then whatever else is due. A refund takes two turns. The
 * first reverses the transfer, and the second refunds.
 *
 * It gives the checkout as far as that got. What is owed is recorded and due, so work that fails, or runs short of time, is
 * not the caller's failure. A dry run ends here, since it sends nothing.
 */
export const sendWhatIsDue = Effect.fnUntraced(function* (
  known: CheckoutState,
  claimed: Action | null = null,
): Effect.fn.Return<CheckoutState, never, Firestore | Stripe> {
  if ((yield* useStore).isDryRun === true) return known
  let checkout = known

  // One commit records what Stripe says now, and claims the next action if one is due.
  const claimNext = Effect.gen(function* () {
    const { after, changes } = yield* followAndClaim(checkout)
    checkout = after
    return changes.action
  })

  // Only the worker that has claimed an action sends it.
  const loop = Effect.gen(function* () {
    let action = claimed ?? (yield* claimNext)
    for (let turn = 1; action !== null; turn++) {
      checkout = yield* send(checkout, action)
      action = isFinished(checkout) || turn === maxActions ? null : yield* claimNext
    }
  })

  yield* loop.pipe(
    waitingForStripe(Infinity),
    withinAttempt,
    Effect.catch((error) => log("Warn", "left_for_reconciliation", { sagaId: known.sagaId, code: codeOfError(error) })),
  )
  return checkout
})

/** The same for a caller that must know what Stripe said. It fails if the first read does, and returns what came of it. */
export const followAndSend = Effect.fnUntraced(function* (
  checkout: CheckoutState,
  options: FollowOptions = {},
): Effect.fn.Return<Settled<Followed>, SettlementError, Firestore | Stripe> {
  const settled = yield* followAndClaim(checkout, options)
  const { action } = settled.changes
  return action === null ? settled : { ...settled, after: yield* sendWhatIsDue(settled.after, action) }
})
