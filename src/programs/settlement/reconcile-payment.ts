/** Reconciliation's work for one payment. */
import * as Effect from "effect/Effect"
import { codeOfError } from "../../domain/base/errors.ts"
import type { SettlementChange } from "../../domain/booking/changes.ts"
import { type CheckoutState, isByCard, isUndecided } from "../../domain/booking/checkout-state.ts"
import { onPoll, type Poll } from "../../domain/booking/on-poll.ts"
import { workDueAt } from "../../domain/money/due.ts"
import type { Firestore } from "../../services/Firestore.ts"
import { currentMoment } from "../../services/Policy.ts"
import type { Stripe } from "../../services/Stripe.ts"
import { withinAttempt } from "../../support/deadlines.ts"
import { log, logDefect } from "../../support/log.ts"
import { commitChanges } from "./commit-changes.ts"
import { type SettlementError, settlementOf } from "./follow-stripe.ts"
import { readAgain, readCheckout } from "./read-checkout.ts"
import { followAndSend } from "./send-money-back.ts"

interface Polled extends Poll {
  readonly outcome: SettlementChange | "FAILED"
  readonly after: CheckoutState
}

const pollStripe = Effect.fnUntraced(function* (
  checkout: CheckoutState,
): Effect.fn.Return<Polled, SettlementError, Firestore | Stripe> {
  const settled = yield* followAndSend(checkout, { cancels: "if_expired" })
  const { sagaId, change, booking, intentStatus } = settlementOf(settled)
  // A payment that owes money is due for our own work on that, so a change to it is expected.
  const moneyBack = isByCard(checkout) ? checkout.moneyBack : null
  const isExpected =
    (moneyBack && workDueAt(moneyBack)) !== null || settled.intent === null || settled.isCanceledByUs === true
  if (change !== "NONE" && !isExpected) yield* log("Warn", "webhook_missed", { sagaId, change })
  const isFinal =
    intentStatus === null ? !isUndecided(booking) : intentStatus === "succeeded" || intentStatus === "canceled"
  return { outcome: change, after: settled.after, isFinal, isRefused: false, errorCode: null }
})

const logFailure = (sagaId: string, code: string): Effect.Effect<"FAILED"> =>
  Effect.as(log("Warn", "reconcile_failed", { sagaId, code }), "FAILED")

/** The failure may have been recorded on the checkout, so that is read again. */
const failedPoll = Effect.fnUntraced(function* (known: CheckoutState, errorCode: string, isRefused: boolean) {
  const outcome = yield* logFailure(known.sagaId, errorCode)
  return { outcome, after: yield* readAgain(known), isFinal: false, isRefused, errorCode }
})

/**
 * Polls one payment, and sends what it owes. Whatever comes of that, its next poll is put off, so that it cannot crowd
 * out the others. If that cannot be recorded, or someone has changed the checkout since, it is left for the next sweep.
 */
export const reconcilePayment: (sagaId: string) => Effect.Effect<string, never, Firestore | Stripe> = Effect.fn(
  "reconcilePayment",
)(
  function* (sagaId: string) {
    const known = yield* readCheckout(sagaId)
    const { outcome, after, ...poll } = yield* pollStripe(known).pipe(
      Effect.catch((error) => failedPoll(known, codeOfError(error), error._tag === "Refused")),
      Effect.catchDefect((defect) => Effect.andThen(logDefect(defect), failedPoll(known, "defect", false))),
    )
    const occasion = { action: "paymentOverdue", outcome: null, reason: poll.errorCode }
    const putOff = commitChanges(after, onPoll(after, poll, yield* currentMoment), occasion)
    yield* Effect.catchTag(putOff, "Conflict", () => Effect.void)
    return outcome
  },
  withinAttempt,
  (reconciling, sagaId) => Effect.catch(reconciling, (error) => logFailure(sagaId, codeOfError(error))),
)
