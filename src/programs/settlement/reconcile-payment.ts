/** Reconciliation's work for one payment. */
import * as Effect from "effect/Effect"
import type { SettlementChange } from "../../domain/booking/changes.ts"
import { isByCard, isUndecided } from "../../domain/booking/checkout-state.ts"
import { onPoll, type Poll } from "../../domain/booking/on-poll.ts"
import { workDueAt } from "../../domain/money/next-action.ts"
import type { Firestore } from "../../services/Firestore.ts"
import type { Stripe } from "../../services/Stripe.ts"
import { withinAttempt } from "../../support/deadlines.ts"
import { log, logDefect } from "../../support/log.ts"
import { advance } from "./advance.ts"
import { type SettlementError, settlementOf } from "./follow-stripe.ts"
import { settle } from "./settle.ts"

interface Polled extends Poll {
  readonly outcome: SettlementChange | "FAILED"
  /** The settlement has set the time of the next poll itself, as it does whenever Stripe has had its last word. */
  readonly isScheduled: boolean
}

const pollStripe = Effect.fnUntraced(function* (
  sagaId: string,
): Effect.fn.Return<Polled, SettlementError, Firestore | Stripe> {
  const settled = yield* advance(sagaId, { cancels: "if_expired" })
  const { change, booking, intentStatus } = settlementOf(settled)
  // A payment that owes money is due for our own work on that, so a change to it is expected.
  const moneyBack = isByCard(settled.checkout) ? settled.checkout.moneyBack : null
  const isExpected = (moneyBack && workDueAt(moneyBack)) !== null || settled.changes.answer?.isOurDoing !== false
  if (change !== "NONE" && !isExpected) yield* log("Warn", "webhook_missed", { sagaId, change })
  const isFinal =
    intentStatus === null ? !isUndecided(booking) : intentStatus === "succeeded" || intentStatus === "canceled"
  const isScheduled = isFinal && intentStatus !== null && !isUndecided(booking)
  return { outcome: change, isScheduled, isFinal, isRefused: false, errorCode: null }
})

const failedPoll = (sagaId: string, errorCode: string, isRefused: boolean = false): Effect.Effect<Polled> =>
  Effect.as(log("Warn", "reconcile_failed", { sagaId, code: errorCode }), {
    outcome: "FAILED",
    isScheduled: false,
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
    const { outcome, isScheduled, ...poll } = yield* pollStripe(sagaId).pipe(
      Effect.catchTags({
        Refused: ({ reason }) => failedPoll(sagaId, reason, true),
        ProviderUnavailable: ({ code }) => failedPoll(sagaId, code),
        StoreUnavailable: ({ code }) => failedPoll(sagaId, code),
      }),
      Effect.catchDefect((defect) => Effect.andThen(logDefect(defect), failedPoll(sagaId, "defect"))),
    )
    const occasion = { sagaId, action: "paymentOverdue", outcome: null, reason: poll.errorCode }
    if (!isScheduled) yield* settle(occasion, (checkout, moment) => Effect.succeed(onPoll(checkout, poll, moment)))
    return outcome
  },
  withinAttempt,
  // The next poll could not be recorded, so the payment is still due, and the next sweep will take it.
  Effect.orElseSucceed(() => "FAILED"),
)
