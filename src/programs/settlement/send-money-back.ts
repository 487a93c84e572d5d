/**
 * The one loop that moves money back. The host's requests, the webhook, reconciliation and an operator's commands all
 * enter it. Start with `tryToAdvance`, which is its whole path.
 */
import * as Effect from "effect/Effect"
import * as Result from "effect/Result"
import { codeOfError, codeOfFailure, damageReasons, Refused } from "../../domain/base/errors.ts"
import type { Moment } from "../../domain/base/policy.ts"
import type { Changes } from "../../domain/booking/changes.ts"
import { type CheckoutState, isByCard } from "../../domain/booking/checkout-state.ts"
import type { MoneyBack, ReversalInFlight } from "../../domain/money/money-back.ts"
import {
  type Action,
  afterFailedRead,
  afterFailedReversal,
  afterRefund,
  workDueAt,
} from "../../domain/money/next-action.ts"
import { type Refund, refundKey } from "../../domain/money/refund.ts"
import { type Intent, withRefund } from "../../domain/payment/intent.ts"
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
import { type Occasion, settle, type Settled } from "./settle.ts"

const recordMoney = (
  known: CheckoutState,
  occasion: Occasion,
  change: (moneyBack: MoneyBack, moment: Moment) => MoneyBack,
) =>
  settle(known, occasion, (checkout, moment) =>
    Effect.succeed<Changes>(
      isByCard(checkout) && checkout.moneyBack ? { moneyBack: change(checkout.moneyBack, moment) } : {},
    ),
  )

const isStripeError = (error: SettlementError): error is StripeError =>
  error._tag !== "StoreUnavailable" && !Refused.is(...damageReasons)(error)

/** Nothing is sent without a read of Stripe first, so a read that fails is recorded as a failed attempt. */
const followAndClaim = (checkout: CheckoutState, options: FollowOptions = {}) =>
  Effect.tapError(followStripe(checkout, { ...options, claims: true }), (error) =>
    isStripeError(error)
      ? recordMoney(
          checkout,
          { action: "refundLookup", outcome: "UNKNOWN", reason: codeOfFailure(error) },
          (moneyBack, moment) => afterFailedRead(moneyBack, error, moment),
        )
      : Effect.void,
  )

/** A success needs no record of its own, since the next read of Stripe shows it. */
const sendReversal = Effect.fn("sendReversal")(function* (checkout: CheckoutState, reversal: ReversalInFlight) {
  const reply = yield* Effect.result((yield* useStripe).reverse(reversal))
  if (Result.isSuccess(reply)) return checkout
  const occasion = { action: "transferReversal", outcome: "FAILED", reason: codeOfFailure(reply.failure) }
  const { after } = yield* recordMoney(checkout, occasion, (moneyBack, moment) =>
    afterFailedReversal(moneyBack, reversal, reply.failure, moment),
  )
  return after
})

/**
 * If the refund was made, nobody else has written and nothing more is due, the read before it and its reply stand in for
 * a new read of Stripe. They are then given as `finalIntent`.
 */
const sendRefund = Effect.fn("sendRefund")(function* (checkout: CheckoutState, intent: Intent, refund: Refund) {
  const reply = yield* Effect.result((yield* useStripe).refund(intent.id, refund, refundKey(refund)))
  const entry = Result.match(reply, {
    onSuccess: () => ({ outcome: "SENT" }),
    onFailure: (error) => ({
      outcome: error._tag === "Refused" ? "DECLINED" : "UNKNOWN",
      reason: codeOfFailure(error),
    }),
  })
  const { before, after, changes } = yield* recordMoney(
    checkout,
    { action: "refundAttempt", ...entry },
    (moneyBack, moment) => afterRefund(moneyBack, refund, Result.merge(reply), moment),
  )
  // `settle` starts from a new read only if the checkout has changed since this one.
  const nobodyElseWrote = before === checkout
  const isFinal = nobodyElseWrote && changes.moneyBack !== undefined && workDueAt(changes.moneyBack) === null
  return { after, finalIntent: Result.isSuccess(reply) && isFinal ? withRefund(intent, reply.success) : null }
})

/** Whatever is left after this many actions stays due for reconciliation. */
const maxActions = 12

/**
 * Sends whatever is due, and gives the checkout as far as that got. A refund takes two turns. The first reverses the
 * transfer, and the second refunds. What is owed is recorded and due, so work that fails, or runs short of time, is not
 * the caller's failure. A dry run ends here, since it sends nothing.
 */
export const tryToAdvance = Effect.fnUntraced(function* (
  known: CheckoutState,
  alreadyClaimed: Action | null = null,
): Effect.fn.Return<CheckoutState, never, Firestore | Stripe> {
  if ((yield* useStore).isDryRun === true) return known
  let checkout = known
  const loop = Effect.gen(function* () {
    for (let turn = 0; turn < maxActions; turn++) {
      // 1. One commit records what Stripe says now, and claims the next action. The caller may have just done that.
      const { after, claimed } =
        turn === 0 && alreadyClaimed ? { after: known, claimed: alreadyClaimed } : yield* followAndClaim(checkout)
      checkout = after

      // 2. With nothing due, the stored amounts are now Stripe's own.
      if (claimed === null) return

      // 3. Only the worker that made the claim asks Stripe, and it records the answer.
      if (claimed._tag === "Reverse") {
        checkout = yield* sendReversal(checkout, claimed.reversal)
        continue
      }
      const sent = yield* sendRefund(checkout, claimed.intent, claimed.refund)
      checkout = sent.after

      // 4. The last refund's reply ends the work. That clears the next poll, and ends a booking that is wholly refunded.
      const finished = yield* settleOnReply(checkout, sent.finalIntent)
      if (finished === null) continue
      checkout = finished.after
      return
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
export const advance = Effect.fnUntraced(function* (
  checkout: CheckoutState,
  options: FollowOptions = {},
): Effect.fn.Return<Settled<Followed>, SettlementError, Firestore | Stripe> {
  const settled = yield* followAndClaim(checkout, options)
  return settled.claimed === null ? settled : { ...settled, after: yield* tryToAdvance(settled.after, settled.claimed) }
})
