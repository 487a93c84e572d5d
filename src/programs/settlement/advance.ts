/**
 * The one loop that moves money back. The host's requests, the webhook, reconciliation and an operator's commands all
 * enter it. Start with `tryToAdvance`, which is its whole path.
 */
import * as Effect from "effect/Effect"
import * as Result from "effect/Result"
import { codeOfError, codeOfFailure, damageReasons, Refused } from "../../domain/base/errors.ts"
import type { Moment } from "../../domain/base/policy.ts"
import { type CheckoutState, isByCard } from "../../domain/booking/checkout-state.ts"
import type { MoneyBack, SentReversal } from "../../domain/money/money-back.ts"
import { type Action, afterFailedRead, afterFailedReversal, afterRefund } from "../../domain/money/next-action.ts"
import { type Refund, refundKey } from "../../domain/money/refund.ts"
import type { Firestore } from "../../services/Firestore.ts"
import { type Stripe, type StripeError, useStripe } from "../../services/Stripe.ts"
import { waitingForStripe, withinAttempt } from "../../support/deadlines.ts"
import { log } from "../../support/log.ts"
import { type Followed, type Following, followStripe, type SettlementError } from "./follow-stripe.ts"
import { type Occasion, record, type Settled } from "./settle.ts"

const recordMoney = (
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

/** A success needs no record of its own, since the next read of Stripe shows it. */
const sendReversal = Effect.fn("sendReversal")(function* (checkout: CheckoutState, reversal: SentReversal) {
  return yield* Effect.catch(Effect.as((yield* useStripe).reverse(reversal), checkout), (error) =>
    recordMoney(
      checkout,
      { action: "transferReversal", outcome: "FAILED", reason: codeOfFailure(error) },
      (moneyBack, { now }) => afterFailedReversal(moneyBack, reversal, error, now),
    ),
  )
})

const sendRefund = Effect.fn("sendRefund")(function* (checkout: CheckoutState, intentId: string, refund: Refund) {
  const reply = yield* Effect.result((yield* useStripe).refund(intentId, refund, refundKey(refund)))
  const entry = Result.match(reply, {
    onSuccess: () => ({ outcome: "SENT" }),
    onFailure: (error) => ({
      outcome: error._tag === "Refused" ? "DECLINED" : "UNKNOWN",
      reason: codeOfFailure(error),
    }),
  })
  return yield* recordMoney(checkout, { action: "refundAttempt", ...entry }, (moneyBack, moment) =>
    afterRefund(moneyBack, refund, Result.merge(reply), moment),
  )
})

/** Whatever is left after this many turns stays due for reconciliation. */
const maxTurns = 10

/**
 * Takes the actions that the caller has claimed, if any, and then whatever else is due. It gives the checkout as far as
 * that got. What is owed is recorded and due, so work that fails, or runs short of time, is not the caller's failure.
 */
export const tryToAdvance = Effect.fnUntraced(function* (
  known: CheckoutState,
  claimed: ReadonlyArray<Action> = [],
): Effect.fn.Return<CheckoutState, never, Firestore | Stripe> {
  let [checkout, actions] = [known, claimed]
  const loop = Effect.gen(function* () {
    for (let turn = 0; turn < maxTurns; turn++) {
      // 1. One commit records what Stripe says now, and claims what is due. The caller may have just made that commit.
      if (actions.length === 0) ({ after: checkout, actions } = yield* followAndClaim(checkout))

      // 2. With nothing due, the stored amounts are now Stripe's own.
      if (actions.length === 0) return

      // 3. Only the worker that made the claim asks Stripe, and it records the answer.
      for (const action of actions)
        checkout = yield* action._tag === "Reverse"
          ? sendReversal(checkout, action.reversal)
          : sendRefund(checkout, action.intentId, action.refund)
      actions = []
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
  following: Following = {},
): Effect.fn.Return<Settled<Followed>, SettlementError, Firestore | Stripe> {
  const settled = yield* followAndClaim(checkout, following)
  const { actions } = settled
  return actions.length === 0 ? settled : { ...settled, after: yield* tryToAdvance(settled.after, actions) }
})
