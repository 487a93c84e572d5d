/** Records why a checkout could not be settled: a call to Stripe has failed, or its documents are damaged. */
import * as Effect from "effect/Effect"
import * as Result from "effect/Result"
import { codeOfFailure, damageReasons, type Refused } from "../../domain/base/errors.ts"
import { type CheckoutState, isByCard } from "../../domain/booking/checkout-state.ts"
import { onBlocked } from "../../domain/booking/on-poll.ts"
import { afterFailure, type Call, isDefinite } from "../../domain/money/failures.ts"
import type { Firestore } from "../../services/Firestore.ts"
import type { StripeError } from "../../services/Stripe.ts"
import { type Occasion, settle, type SettleError, settling } from "./commit-changes.ts"
import { readAgain } from "./read-checkout.ts"

type Recorded<A> = Effect.Effect<A, SettleError, Firestore>

const auditedAs = (call: Call, failure: StripeError): Occasion => {
  switch (call._tag) {
    case "Read":
      return { action: "refundLookup", outcome: "UNKNOWN" }
    case "Reversal":
      return { action: "transferReversal", outcome: "FAILED" }
    case "Refund":
      return { action: "refundAttempt", outcome: isDefinite(failure) ? "DECLINED" : "UNKNOWN" }
  }
}

/** Records what a failed call does to the payment's money back, and gives the checkout afterwards. */
export const recordFailure = (known: CheckoutState, call: Call, failure: StripeError): Recorded<CheckoutState> =>
  settle(known, { ...auditedAs(call, failure), reason: codeOfFailure(failure) }, (checkout, moment) =>
    Result.succeed(
      isByCard(checkout) && checkout.moneyBack
        ? { moneyBack: afterFailure(checkout.moneyBack, call, failure, moment) }
        : {},
    ),
  ).pipe(Effect.map(({ after }) => after))

export const signalIfDamaged: (checkout: CheckoutState, refusal: Refused) => Recorded<void> = Effect.fnUntraced(
  function* (checkout, { reason }) {
    const damage = damageReasons.find((each) => each === reason)
    if (damage === undefined) return
    yield* settle(yield* readAgain(checkout), { ...settling, reason: damage }, (latest, moment) =>
      Result.succeed(onBlocked(latest, damage, moment)),
    )
  },
)
