/** Records why a checkout could not be settled: a call to Stripe has failed, or its documents are damaged. */
import * as Effect from "effect/Effect"
import * as Result from "effect/Result"
import { codeOfFailure, damageReasons, type Refused } from "../../domain/base/errors.ts"
import { type CheckoutState, isByCard } from "../../domain/booking/checkout-state.ts"
import { onBlocked } from "../../domain/booking/on-poll.ts"
import {
  afterFailedRead,
  afterFailedRefund,
  afterFailedReversal,
  type MoneyChange,
} from "../../domain/money/failures.ts"
import type { Refund } from "../../domain/money/refund.ts"
import type { ReversalInFlight } from "../../domain/money/reversal.ts"
import type { Firestore } from "../../services/Firestore.ts"
import type { StripeError } from "../../services/Stripe.ts"
import { type Occasion, settle, type SettleError, settling } from "./commit-changes.ts"
import { readAgain } from "./read-checkout.ts"

type Recorded<A> = Effect.Effect<A, SettleError, Firestore>

/** Records what a failed call does to the payment's money back, and gives the checkout afterwards. */
const recordFailure = (known: CheckoutState, occasion: Occasion, change: MoneyChange): Recorded<CheckoutState> =>
  settle(known, occasion, (checkout, moment) =>
    Result.succeed(isByCard(checkout) && checkout.moneyBack ? { moneyBack: change(checkout.moneyBack, moment) } : {}),
  ).pipe(Effect.map(({ after }) => after))

export const recordFailedRead = (checkout: CheckoutState, failure: StripeError): Recorded<CheckoutState> => {
  const reason = codeOfFailure(failure)
  return recordFailure(checkout, { action: "refundLookup", outcome: "UNKNOWN", reason }, afterFailedRead(reason))
}

export const recordFailedReversal = (
  checkout: CheckoutState,
  sent: ReversalInFlight,
  failure: StripeError,
): Recorded<CheckoutState> => {
  const occasion = { action: "transferReversal", outcome: "FAILED", reason: codeOfFailure(failure) }
  return recordFailure(checkout, occasion, afterFailedReversal(sent, failure))
}

export const recordFailedRefund = (
  checkout: CheckoutState,
  sent: Refund,
  failure: StripeError,
): Recorded<CheckoutState> => {
  const outcome = failure._tag === "Refused" ? "DECLINED" : "UNKNOWN"
  const occasion = { action: "refundAttempt", outcome, reason: codeOfFailure(failure) }
  return recordFailure(checkout, occasion, afterFailedRefund(sent, failure))
}

export const signalIfDamaged: (checkout: CheckoutState, refusal: Refused) => Recorded<void> = Effect.fnUntraced(
  function* (checkout, { reason }) {
    const damage = damageReasons.find((each) => each === reason)
    if (damage === undefined) return
    yield* settle(yield* readAgain(checkout), { ...settling, reason: damage }, (latest, moment) =>
      Result.succeed(onBlocked(latest, damage, moment)),
    )
  },
)
