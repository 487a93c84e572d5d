/** Reconciliation's work for one payment. */
import * as Effect from "effect/Effect"
import { isUndecided } from "../../domain/booking/checkout-state.ts"
import type { Poll } from "../../domain/booking/fact.ts"
import type { SettlementChange } from "../../domain/booking/history.ts"
import type { Firestore } from "../../services/Firestore.ts"
import type { Stripe } from "../../services/Stripe.ts"
import { withinAttempt } from "../../support/deadlines.ts"
import { log, logDefect } from "../../support/log.ts"
import { finishPayment } from "../refunds/finish-payment.ts"
import { type SettlementError, settlementOf } from "./follow-stripe.ts"
import { settle } from "./settle.ts"

interface Polled extends Poll {
  readonly outcome: SettlementChange | "FAILED"
  /** The settlement has set the time of the next poll itself, as it does whenever Stripe has had its last word. */
  readonly isScheduled: boolean
}

const pollStripe = Effect.fnUntraced(function* (
  sagaId: string,
  mayOweRefunds: boolean,
): Effect.fn.Return<Polled, SettlementError, Firestore | Stripe> {
  const settled = yield* finishPayment(sagaId, { goal: "expire", mayOweRefunds })
  const { change, booking, intentStatus } = settlementOf(settled)
  // After a refund of our own, the read that follows it is expected to find news.
  const isMissed =
    change !== "NONE" && !mayOweRefunds && settled.fact._tag === "StripeReported" && !settled.fact.isOurDoing
  if (isMissed) yield* log("Warn", "webhook_missed", { sagaId, change })
  const isFinal =
    intentStatus === null ? !isUndecided(booking) : intentStatus === "succeeded" || intentStatus === "canceled"
  const isScheduled = !isUndecided(booking) && settled.changes.nextCheckAt !== undefined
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
export const reconcilePayment: (
  sagaId: string,
  mayOweRefunds: boolean,
) => Effect.Effect<string, never, Firestore | Stripe> = Effect.fn("reconcilePayment")(
  function* (sagaId: string, mayOweRefunds: boolean) {
    const { outcome, isScheduled, ...poll } = yield* pollStripe(sagaId, mayOweRefunds).pipe(
      Effect.catchTags({
        Refused: ({ reason }) => failedPoll(sagaId, reason, true),
        ProviderUnavailable: ({ code }) => failedPoll(sagaId, code),
        StoreUnavailable: ({ code }) => failedPoll(sagaId, code),
      }),
      Effect.catchDefect((defect) => Effect.andThen(logDefect(defect), failedPoll(sagaId, "defect"))),
    )
    if (!isScheduled) yield* settle(sagaId, () => Effect.succeed({ _tag: "Polled", ...poll } as const))
    return outcome
  },
  withinAttempt,
  // The next poll could not be recorded, so the payment is still due, and the next sweep will take it.
  Effect.orElseSucceed(() => "FAILED"),
)
