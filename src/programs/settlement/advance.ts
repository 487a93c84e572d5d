/**
 * The one loop that moves money back. The host's requests, the webhook, reconciliation and an operator's commands all
 * enter it. Start with `sendWhatIsDue`, which is its whole path.
 */
import * as Effect from "effect/Effect"
import * as Result from "effect/Result"
import { codeOfError, codeOfFailure, damageReasons, Refused } from "../../domain/base/errors.ts"
import type { Moment } from "../../domain/base/policy.ts"
import { isByCard } from "../../domain/booking/checkout-state.ts"
import type { MoneyBack, SentReversal } from "../../domain/money/money-back.ts"
import { type Action, afterFailedRead, afterFailedReversal, afterRefund } from "../../domain/money/next-action.ts"
import { type Refund, refundKey } from "../../domain/money/refund.ts"
import type { Firestore } from "../../services/Firestore.ts"
import { type Stripe, type StripeError, useStripe } from "../../services/Stripe.ts"
import { waitingForStripe, withinAttempt } from "../../support/deadlines.ts"
import { log } from "../../support/log.ts"
import { type Followed, type Following, followStripe, type SettlementError } from "./follow-stripe.ts"
import { type Occasion, settle, type Settled } from "./settle.ts"

const record = (occasion: Occasion, change: (moneyBack: MoneyBack, moment: Moment) => MoneyBack) =>
  settle(occasion, (checkout, moment) =>
    Effect.succeed(isByCard(checkout) && checkout.moneyBack ? { moneyBack: change(checkout.moneyBack, moment) } : {}),
  )

const isStripeError = (error: SettlementError): error is StripeError =>
  error._tag !== "StoreUnavailable" && !Refused.is(...damageReasons)(error)

/** Nothing is sent without a read of Stripe first, so a read that fails is recorded as a failed attempt. */
const followAndClaim = (sagaId: string, following: Following = {}) =>
  Effect.tapError(followStripe(sagaId, { ...following, claimsNextAction: true }), (error) =>
    isStripeError(error)
      ? record(
          { sagaId, action: "refundLookup", outcome: "UNKNOWN", reason: codeOfFailure(error) },
          (moneyBack, moment) => afterFailedRead(moneyBack, error, moment),
        )
      : Effect.void,
  )

/** A success needs no record of its own, since the next read of Stripe shows it. */
const sendReversal = Effect.fn("sendReversal")(function* (sagaId: string, reversal: SentReversal) {
  yield* Effect.catch((yield* useStripe).reverse(reversal), (error) =>
    record(
      { sagaId, action: "transferReversal", outcome: "FAILED", reason: codeOfFailure(error) },
      (moneyBack, { now }) => afterFailedReversal(moneyBack, reversal, error, now),
    ),
  )
})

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

/** Whatever is left after this many actions stays due for reconciliation. */
const maxActions = 12

/** A refund takes three turns. The first reverses the transfer, the second refunds, and the third finds nothing to do. */
const sendWhatIsDue = Effect.fnUntraced(function* (sagaId: string, alreadyClaimed: Action | null) {
  for (let turn = 0; turn < maxActions; turn++) {
    // 1. One commit records what Stripe says now, and claims what `nextAction` chooses. The caller may have done that.
    const action = turn === 0 && alreadyClaimed ? alreadyClaimed : (yield* followAndClaim(sagaId)).changes.action

    // 2. With nothing due, the stored amounts are now Stripe's own.
    if (action === null) return

    // 3. Only the worker that made the claim asks Stripe, and it records the answer.
    if (action._tag === "Reverse") yield* sendReversal(sagaId, action.reversal)
    else yield* sendRefund(sagaId, action.intentId, action.refund)
  }
})

/** Whatever is owed is recorded, and is due. So work that fails, or runs short of time, is not the caller's failure. */
export const tryToAdvance = (
  sagaId: string,
  alreadyClaimed: Action | null = null,
): Effect.Effect<void, never, Firestore | Stripe> =>
  sendWhatIsDue(sagaId, alreadyClaimed).pipe(
    waitingForStripe(Infinity),
    withinAttempt,
    Effect.catch((error) => log("Warn", "left_for_reconciliation", { sagaId, code: codeOfError(error) })),
  )

/** The same for a caller that must know what Stripe said. It fails if the first read does, and returns what came of it. */
export const advance = (
  sagaId: string,
  following: Following = {},
): Effect.Effect<Settled<Followed>, SettlementError, Firestore | Stripe> =>
  Effect.tap(followAndClaim(sagaId, following), ({ changes: { action } }) =>
    action === null ? Effect.void : tryToAdvance(sagaId, action),
  )
