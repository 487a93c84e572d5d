/**
 * Does whatever a payment has left to do: it sends the refunds that are owed, and then takes back what the organization
 * owes.
 */
import * as Clock from "effect/Clock"
import * as Effect from "effect/Effect"
import * as Result from "effect/Result"
import { codeOfError } from "../../domain/errors.ts"
import { type Reversal, workDueAt } from "../../domain/payment/money-back.ts"
import { dueReversal } from "../../domain/payment/recovery.ts"
import { attemptDueAt } from "../../domain/payment/refund.ts"
import type { Firestore } from "../../services/Firestore.ts"
import { Stripe } from "../../services/Stripe.ts"
import { waitingForStripe, withinAttempt } from "../../support/deadlines.ts"
import { log } from "../../support/log.ts"
import { followStripe, type Goal, type SettlementError, type StripeFact } from "../settlement/follow-stripe.ts"
import { readCheckout } from "../settlement/read-checkout.ts"
import { moneyBackAfter, settle, type Settled } from "../settlement/settle.ts"
import { sendRefund } from "./send-refund.ts"

/** Oldest first, so that a refund of "all" is sent after the ones that it left room for. */
const sendDueRefunds = Effect.fnUntraced(function* (sagaId: string) {
  const checkout = yield* readCheckout(sagaId)
  const now = yield* Clock.currentTimeMillis
  const due = (checkout.moneyBack?.refunds ?? []).filter((refund) => (attemptDueAt(refund) ?? Infinity) <= now)
  // A no, or a failure that Stripe has stored, is about one refund. It has been recorded, and must not hold up the
  // others.
  const isAboutOneRefund = (error: SettlementError): boolean =>
    error._tag === "Refused" || error.code === "stored_failure"
  for (const { id } of due) yield* Effect.catchIf(sendRefund(sagaId, id), isAboutOneRefund, () => Effect.void)
})

/**
 * A reversal needs no lease. It is stored before it is sent, so any worker that sends it sends the very same request.
 */
const sendReversal = Effect.fn("sendReversal")(function* (sagaId: string, reversal: Reversal) {
  const stripe = yield* Stripe
  const reply = yield* Effect.result(stripe.reverse(reversal))
  if (Result.isSuccess(reply)) return
  const error = reply.failure
  const failure =
    error._tag === "Refused"
      ? { code: error.detail ?? error.reason, isDefinite: error.reason !== "intent_missing" }
      : { code: error.code, isDefinite: false }
  yield* settle(sagaId, () => Effect.succeed({ _tag: "ReversalFailed", reversalId: reversal.id, ...failure } as const))
})

/**
 * A step can leave another that is due at once, as a refund leaves a reversal. Anything beyond this many waits for the
 * sweep.
 */
const maxRounds = 3

/**
 * Follows Stripe, and then sends whatever has become due. It ends on a read of Stripe, so that the stored amounts are
 * Stripe's own. It returns its first settlement, and whatever it leaves undone stays due for reconciliation.
 */
export const finishPayment = Effect.fnUntraced(function* (
  sagaId: string,
  { goal, mayOweRefunds }: { readonly goal: Goal; readonly mayOweRefunds: boolean },
): Effect.fn.Return<Settled<StripeFact>, SettlementError, Firestore | Stripe> {
  if (mayOweRefunds) yield* sendDueRefunds(sagaId)
  const first = yield* followStripe(sagaId, goal)
  for (let round = 0, settled = first; round < maxRounds; round++) {
    const now = yield* Clock.currentTimeMillis
    const moneyBack = moneyBackAfter(settled)
    if ((workDueAt(moneyBack) ?? Infinity) > now) break
    const reversal = dueReversal(moneyBack, now)
    yield* reversal === null ? sendDueRefunds(sagaId) : sendReversal(sagaId, reversal)
    settled = yield* followStripe(sagaId)
  }
  return first
})

/**
 * For a program that has just recorded a refund as owed. It has succeeded by then, whatever comes of sending it now, so
 * this never fails, and it stops early enough for the program to end within its own deadline.
 */
export const tryToFinish = (sagaId: string): Effect.Effect<void, never, Firestore | Stripe> =>
  finishPayment(sagaId, { goal: "expire", mayOweRefunds: true }).pipe(
    waitingForStripe(Infinity),
    withinAttempt,
    Effect.catch((error) => log("Warn", "left_for_reconciliation", { sagaId, code: codeOfError(error) })),
    Effect.asVoid,
  )
