/** Reconciliation's work for one payment. */
import * as Effect from "effect/Effect"
import * as Result from "effect/Result"
import { codeOfError } from "../../domain/base/errors.ts"
import { type CheckoutState, isByCard, isUndecided } from "../../domain/booking/checkout-state.ts"
import { onPoll, type Poll } from "../../domain/booking/on-poll.ts"
import { workDueAt } from "../../domain/money/due.ts"
import type { Firestore } from "../../services/Firestore.ts"
import type { Stripe } from "../../services/Stripe.ts"
import { withinAttempt } from "../../support/deadlines.ts"
import { log, logDefect } from "../../support/log.ts"
import { settle } from "./commit-changes.ts"
import { settlementOf } from "./follow-stripe.ts"
import { readCheckout } from "./read-checkout.ts"
import { followAndSend } from "./send-money-back.ts"

const putOff = (known: CheckoutState, poll: Poll) =>
  settle(known, { action: "paymentOverdue", outcome: null, reason: poll.errorCode }, (latest, moment) =>
    Result.succeed(onPoll(latest, latest === known ? poll : { ...poll, isOvertaken: true }, moment)),
  )

const pollStripe = Effect.fnUntraced(function* (checkout: CheckoutState) {
  const settled = yield* followAndSend(checkout, { cancels: "if_expired" })
  const { sagaId, change, booking, intentStatus } = settlementOf(settled)
  // A payment that owes money is due for our own work on that, so a change to it is expected.
  const moneyBack = isByCard(checkout) ? checkout.moneyBack : null
  const isExpected =
    (moneyBack && workDueAt(moneyBack)) !== null || settled.intent === null || settled.isCanceledByUs === true
  if (change !== "NONE" && !isExpected) yield* log("Warn", "webhook_missed", { sagaId, change })

  const isFinal =
    intentStatus === null ? !isUndecided(booking) : intentStatus === "succeeded" || intentStatus === "canceled"
  yield* putOff(settled.after, { isFinal, isRefused: false, errorCode: null, isOvertaken: settled.hasAttempted })
  return change
})

const logFailure = (sagaId: string, code: string): Effect.Effect<"FAILED"> =>
  Effect.as(log("Warn", "reconcile_failed", { sagaId, code }), "FAILED")

const failedPoll = (checkout: CheckoutState, errorCode: string, isRefused: boolean) =>
  Effect.tap(
    logFailure(checkout.sagaId, errorCode),
    putOff(checkout, { isFinal: false, isRefused, errorCode, isOvertaken: false }),
  )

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
