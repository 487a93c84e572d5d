/** Reconciliation's work for one payment. */
import * as Effect from "effect/Effect"
import { codeOfError } from "../../domain/base/errors.ts"
import type { SettlementChange } from "../../domain/booking/changes.ts"
import { type CheckoutState, isByCard, isUndecided } from "../../domain/booking/checkout-state.ts"
import { onPoll, type Poll } from "../../domain/booking/on-poll.ts"
import { workDueAt } from "../../domain/money/next-action.ts"
import type { Firestore } from "../../services/Firestore.ts"
import type { Stripe } from "../../services/Stripe.ts"
import { withinAttempt } from "../../support/deadlines.ts"
import { log, logDefect } from "../../support/log.ts"
import { advance } from "./advance.ts"
import { type SettlementError, settlementOf } from "./follow-stripe.ts"
import { readAgain, readCheckout } from "./read-checkout.ts"
import { record } from "./settle.ts"

interface Polled extends Poll {
  readonly outcome: SettlementChange | "FAILED"
  /** Stripe has had its last word and the booking has followed it, so settlement has ended the polling itself. */
  readonly isOver: boolean
}

const pollStripe = Effect.fnUntraced(function* (
  checkout: CheckoutState,
): Effect.fn.Return<Polled, SettlementError, Firestore | Stripe> {
  const settled = yield* advance(checkout, { cancels: "if_expired" })
  const { sagaId, change, booking, intentStatus } = settlementOf(settled, settled.changes.answer?.intent)
  // A payment that owes money is due for our own work on that, so a change to it is expected.
  const moneyBack = isByCard(settled.before) ? settled.before.moneyBack : null
  const isExpected = (moneyBack && workDueAt(moneyBack)) !== null || settled.changes.answer?.isOurDoing !== false
  if (change !== "NONE" && !isExpected) yield* log("Warn", "webhook_missed", { sagaId, change })
  const isFinal =
    intentStatus === null ? !isUndecided(booking) : intentStatus === "succeeded" || intentStatus === "canceled"
  const isOver = isFinal && intentStatus !== null && !isUndecided(booking)
  return { outcome: change, isOver, isFinal, isRefused: false, errorCode: null }
})

const failedPoll = (sagaId: string, errorCode: string, isRefused: boolean = false): Effect.Effect<Polled> =>
  Effect.as(log("Warn", "reconcile_failed", { sagaId, code: errorCode }), {
    outcome: "FAILED",
    isOver: false,
    isFinal: false,
    isRefused,
    errorCode,
  })

/**
 * Polls one payment, and sends what it owes. Whatever comes of that, its next poll is put off, so that it cannot crowd
 * out the others.
 */
export const reconcilePayment: (sagaId: string) => Effect.Effect<string, never, Firestore | Stripe> = Effect.fn(
  "reconcilePayment",
)(
  function* (sagaId: string) {
    const checkout = yield* readCheckout(sagaId)
    const { outcome, isOver, ...poll } = yield* pollStripe(checkout).pipe(
      Effect.catchTags({
        Refused: ({ reason }) => failedPoll(sagaId, reason, true),
        ProviderUnavailable: ({ code }) => failedPoll(sagaId, code),
        StoreUnavailable: ({ code }) => failedPoll(sagaId, code),
      }),
      Effect.catchDefect((defect) => Effect.andThen(logDefect(defect), failedPoll(sagaId, "defect"))),
    )
    const occasion = { action: "paymentOverdue", outcome: null, reason: poll.errorCode }
    if (!isOver) yield* record(yield* readAgain(checkout), occasion, (latest, moment) => onPoll(latest, poll, moment))
    return outcome
  },
  withinAttempt,
  // The next poll could not be recorded, so the payment is still due, and the next sweep will take it.
  (reconciling, sagaId) =>
    Effect.catch(reconciling, (error) => Effect.map(failedPoll(sagaId, codeOfError(error)), ({ outcome }) => outcome)),
)
