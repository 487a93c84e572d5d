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
import type { MoneyBack, SentReversal } from "../../domain/money/money-back.ts"
import {
  type Action,
  afterFailedRead,
  afterFailedReversal,
  afterRefund,
  workDueAt,
} from "../../domain/money/next-action.ts"
import { type Refund, refundKey } from "../../domain/money/refund.ts"
import { type Intent, withRefund } from "../../domain/payment/intent.ts"
import type { Firestore } from "../../services/Firestore.ts"
import { type Stripe, type StripeError, useStripe } from "../../services/Stripe.ts"
import { waitingForStripe, withinAttempt } from "../../support/deadlines.ts"
import { log } from "../../support/log.ts"
import { type Followed, type Following, followStripe, type SettlementError } from "./follow-stripe.ts"
import { type Occasion, settle, type Settled, type SettleError } from "./settle.ts"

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
const followAndClaim = (checkout: CheckoutState, following: Following = {}) =>
  Effect.tapError(followStripe(checkout, { ...following, claims: true }), (error) =>
    isStripeError(error)
      ? recordMoney(
          checkout,
          { action: "refundLookup", outcome: "UNKNOWN", reason: codeOfFailure(error) },
          (moneyBack, moment) => afterFailedRead(moneyBack, error, moment),
        )
      : Effect.void,
  )

/** The checkout after an action, and how to follow Stripe from there. */
interface Sent extends Pick<Following, "known"> {
  readonly after: CheckoutState
}

/** A success needs no record of its own, since the next read of Stripe shows it. */
const sendReversal = Effect.fn("sendReversal")(function* (
  checkout: CheckoutState,
  reversal: SentReversal,
): Effect.fn.Return<Sent, SettleError, Firestore | Stripe> {
  return yield* Effect.catch(Effect.as((yield* useStripe).reverse(reversal), { after: checkout }), (error) =>
    recordMoney(
      checkout,
      { action: "transferReversal", outcome: "FAILED", reason: codeOfFailure(error) },
      (moneyBack, { now }) => afterFailedReversal(moneyBack, reversal, error, now),
    ),
  )
})

const sendRefund = Effect.fn("sendRefund")(function* (
  checkout: CheckoutState,
  intent: Intent,
  refund: Refund,
): Effect.fn.Return<Sent, SettleError, Firestore | Stripe> {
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
  // The read before the refund and its reply are the whole story, unless someone else has since recorded something.
  // Anything more that is to be sent needs a read of its own.
  const isLast = changes.moneyBack !== undefined && workDueAt(changes.moneyBack) === null
  return Result.isSuccess(reply) && before === checkout && isLast
    ? { after, known: (latest) => (latest === after ? withRefund(intent, reply.success) : null) }
    : { after }
})

/** Whatever is left after this many actions stays due for reconciliation. */
const maxActions = 12

/**
 * Sends whatever is due, and gives the checkout as far as that got. A refund takes three turns. The first reverses the
 * transfer, the second refunds, and the third finds nothing to do. What is owed is recorded and due, so work that fails,
 * or runs short of time, is not the caller's failure.
 */
export const tryToAdvance = Effect.fnUntraced(function* (
  checkout: CheckoutState,
  alreadyClaimed: Action | null = null,
): Effect.fn.Return<CheckoutState, never, Firestore | Stripe> {
  let latest: Sent = { after: checkout }
  const loop = Effect.gen(function* () {
    for (let turn = 0; turn < maxActions; turn++) {
      // 1. One commit records what Stripe says now, and claims the next action. The caller may have just done that.
      const { after, action } =
        turn === 0 && alreadyClaimed !== null
          ? { after: checkout, action: alreadyClaimed }
          : yield* followAndClaim(latest.after, latest)
      latest = { after }

      // 2. With nothing due, the stored amounts are now Stripe's own.
      if (action === null) return

      // 3. Only the worker that made the claim asks Stripe, and it records the answer.
      latest = yield* action._tag === "Reverse"
        ? sendReversal(after, action.reversal)
        : sendRefund(after, action.intent, action.refund)
    }
  })
  yield* loop.pipe(
    waitingForStripe(Infinity),
    withinAttempt,
    Effect.catch((error) =>
      log("Warn", "left_for_reconciliation", { sagaId: checkout.sagaId, code: codeOfError(error) }),
    ),
  )
  return latest.after
})

/** The same for a caller that must know what Stripe said. It fails if the first read does, and returns what came of it. */
export const advance = Effect.fnUntraced(function* (
  checkout: CheckoutState,
  following: Following = {},
): Effect.fn.Return<Settled<Followed>, SettlementError, Firestore | Stripe> {
  const settled = yield* followAndClaim(checkout, following)
  return settled.action === null ? settled : { ...settled, after: yield* tryToAdvance(settled.after, settled.action) }
})
