/** How the host's requests and an operator's commands settle a checkout. */
import * as Effect from "effect/Effect"
import * as Result from "effect/Result"
import type { StoreUnavailable } from "../../domain/base/errors.ts"
import type { Moment } from "../../domain/base/policy.ts"
import type { Changes } from "../../domain/booking/changes.ts"
import { type CheckoutState, isByCard } from "../../domain/booking/checkout-state.ts"
import type { Depth, Intent } from "../../domain/payment/intent.ts"
import type { Conflict, Firestore } from "../../services/Firestore.ts"
import { currentMoment } from "../../services/Policy.ts"
import type { Stripe } from "../../services/Stripe.ts"
import { onLatest } from "../../support/retries.ts"
import { followStripe, type SettlementError } from "./follow-stripe.ts"
import { readAgain } from "./read-checkout.ts"
import { commitDecision, type Occasion, type Settled, type SettleError } from "./settle.ts"

/** What Stripe said, or why it could not be read. It is null if Stripe was not asked, or has no intent. */
export type Look = Result.Result<Intent | null, SettlementError>

/**
 * Follows Stripe and then settles, so that a refund made in the Dashboard a moment ago is taken into account. It goes on
 * if Stripe cannot be read, because a promise can be recorded through an outage. With no `depth`, Stripe is not asked.
 */
export const settleAfterLook = <C extends Changes, E, R>(
  known: CheckoutState,
  occasion: Occasion,
  depth: Depth | null,
  decide: (checkout: CheckoutState, moment: Moment, look: Look) => Effect.Effect<C, E, R>,
): Effect.Effect<Settled<C>, Exclude<E | SettleError, Conflict> | StoreUnavailable, R | Firestore | Stripe> =>
  onLatest(
    known,
    readAgain(known),
    Effect.fnUntraced(function* (read) {
      const followed =
        depth !== null && isByCard(read) ? yield* Effect.result(followStripe(read, { depth })) : Result.succeed(null)
      const checkout = Result.getOrNull(followed)?.after ?? read
      const look = Result.map(followed, (settled) => settled?.changes.answer?.intent ?? null)
      return yield* commitDecision(checkout, yield* decide(checkout, yield* currentMoment, look), occasion)
    }),
  )
