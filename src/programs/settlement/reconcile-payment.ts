/** Reconciliation's work for one payment. */
import * as Effect from "effect/Effect"
import { codeOfError } from "../../domain/base/errors.ts"
import { type CheckoutState, isByCard, isUndecided } from "../../domain/booking/checkout-state.ts"
import { onPoll, type Poll } from "../../domain/booking/on-poll.ts"
import { workDueAt } from "../../domain/money/due.ts"
import type { Firestore } from "../../services/Firestore.ts"
import { currentMoment } from "../../services/Policy.ts"
import type { Stripe } from "../../services/Stripe.ts"
import { withinAttempt } from "../../support/deadlines.ts"
import { log, logDefect } from "../../support/log.ts"
import { commitChanges } from "./commit-changes.ts"
import { settlementOf } from "./follow-stripe.ts"
import { readCheckout } from "./read-checkout.ts"
import { followAndSend } from "./send-money-back.ts"

/**
 * `checkout` is as it stood when Stripe answered. If it has changed since, its next poll is left as it is, because
 * whoever changed it may have asked for one.
 */
const putOff = Effect.fnUntraced(function* (checkout: CheckoutState, poll: Poll) {
  const occasion = { action: "paymentOverdue", outcome: null, reason: poll.errorCode }
  const committed = commitChanges(checkout, onPoll(checkout, poll, yield* currentMoment), occasion)
  yield* Effect.catchTag(committed, "Conflict", () => Effect.void)
})

const pollStripe = Effect.fnUntraced(function* (checkout: CheckoutState) {
  const settled = yield* followAndSend(checkout, { cancels: "if_expired" })
  const { sagaId, change, booking, intentStatus } = settlementOf(settled)
  // A payment that owes money is due for our own work on that, so a change to it is expected.
  const moneyBack = isByCard(checkout) ? checkout.moneyBack : null
  const isExpected =
    (moneyBack && workDueAt(moneyBack)) !== null || settled.intent === null || settled.isCanceledByUs === true
  if (change !== "NONE" && !isExpected) yield* log("Warn", "webhook_missed", { sagaId, change })

  // An attempt to send money back has set the next time itself.
  if (settled.hasAttempted) return change
  const isFinal =
    intentStatus === null ? !isUndecided(booking) : intentStatus === "succeeded" || intentStatus === "canceled"
  yield* putOff(settled.after, { isFinal, isRefused: false, errorCode: null })
  return change
})

const logFailure = (sagaId: string, code: string): Effect.Effect<"FAILED"> =>
  Effect.as(log("Warn", "reconcile_failed", { sagaId, code }), "FAILED")

const failedPoll = (checkout: CheckoutState, errorCode: string, isRefused: boolean) =>
  Effect.tap(logFailure(checkout.sagaId, errorCode), putOff(checkout, { isFinal: false, isRefused, errorCode }))

/**
 * Polls one payment, and sends what it owes. Whatever comes of that, its next poll is put off, so that it cannot crowd
 * out the others. If even that cannot be recorded, the payment is still due, and the next sweep will take it.
 */
export const reconcilePayment: (sagaId: string) => Effect.Effect<string, never, Firestore | Stripe> = Effect.fn(
  "reconcilePayment",
)(
  function* (sagaId: string) {
    const known = yield* readCheckout(sagaId)
    return yield* pollStripe(known).pipe(
      Effect.catch((error) => failedPoll(known, codeOfError(error), error._tag === "Refused")),
      Effect.catchDefect((defect) => Effect.andThen(logDefect(defect), failedPoll(known, "defect", false))),
    )
  },
  withinAttempt,
  (reconciling, sagaId) => Effect.catch(reconciling, (error) => logFailure(sagaId, codeOfError(error))),
)
