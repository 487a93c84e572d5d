/** Reconciliation's work for one payment. */
import * as Effect from "effect/Effect"
import * as Result from "effect/Result"
import { codeOfError } from "../../domain/base/errors.ts"
import { type CheckoutState, isByCard, isUndecided } from "../../domain/booking/checkout-state.ts"
import { onPoll } from "../../domain/booking/on-poll.ts"
import { workDueAt } from "../../domain/money/due.ts"
import type { Firestore } from "../../services/Firestore.ts"
import { currentMoment } from "../../services/Policy.ts"
import type { Stripe } from "../../services/Stripe.ts"
import { withinAttempt } from "../../support/deadlines.ts"
import { log, logDefect } from "../../support/log.ts"
import { commitChanges, type Occasion, settle } from "./commit-changes.ts"
import { type Followed, settlementOf } from "./follow-stripe.ts"
import { readCheckout } from "./read-checkout.ts"
import { followAndSend } from "./send-money-back.ts"

const polled = (reason: string | null): Occasion => ({ action: "paymentOverdue", outcome: null, reason })

/**
 * Stripe's answer decides when it is next asked. If the checkout has changed since then, that answer is out of date, so
 * the payment is left due.
 */
const scheduleNextPoll = Effect.fnUntraced(function* ({ after, intent }: Followed) {
  const isFinal =
    intent === null ? !isUndecided(after.bookingStatus) : intent.status === "succeeded" || intent.status === "canceled"
  const changes = onPoll(after, { isFinal, isRefused: false, errorCode: null }, yield* currentMoment)
  yield* Effect.catchTag(commitChanges(after, changes, polled(null)), "Conflict", () => Effect.void)
})

const pollStripe = Effect.fnUntraced(function* (checkout: CheckoutState) {
  const settled = yield* followAndSend(checkout, { cancels: "if_expired" })
  const { sagaId, change } = settlementOf(settled)
  // A payment that owes money is due for our own work on that, so a change to it is expected.
  const moneyBack = isByCard(checkout) ? checkout.moneyBack : null
  const isExpected =
    (moneyBack && workDueAt(moneyBack)) !== null || settled.intent === null || settled.isCanceledByUs === true
  if (change !== "NONE" && !isExpected) yield* log("Warn", "webhook_missed", { sagaId, change })

  // Sending money makes Stripe's answer out of date. If the payment still needs polling, it stays due for the next sweep.
  if (!settled.hadWorkDue) yield* scheduleNextPoll(settled)
  return change
})

const logFailure = (sagaId: string, code: string): Effect.Effect<"FAILED"> =>
  Effect.as(log("Warn", "reconcile_failed", { sagaId, code }), "FAILED")

const failedPoll = (checkout: CheckoutState, errorCode: string, isRefused: boolean) =>
  Effect.tap(
    logFailure(checkout.sagaId, errorCode),
    settle(checkout, polled(errorCode), (latest, moment) =>
      Result.succeed(onPoll(latest, { isFinal: false, isRefused, errorCode }, moment)),
    ),
  )

/**
 * Polls one payment, and sends what it owes. A poll that fails or finds nothing to send is put off, so that it cannot crowd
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
