import * as Effect from "effect/Effect"
import { isByCard } from "../../domain/booking/checkout-state.ts"
import type { CommandInput } from "../../domain/booking/input.ts"
import type { StoreUnavailable } from "../../domain/errors.ts"
import type { Firestore } from "../../services/Firestore.ts"
import type { Stripe } from "../../services/Stripe.ts"
import { requireAllFound } from "../operator/unconfirmed-names.ts"
import { followStripe } from "./follow-stripe.ts"
import { readCheckout } from "./read-checkout.ts"

/**
 * Follows Stripe before a request is decided, so that a refund made in the Dashboard a moment ago is taken into
 * account. If that fails, the request goes ahead on what is stored, because a refund can be recorded as owed through an
 * outage.
 */
export const followStripeFirst = Effect.fnUntraced(function* ({
  sagaId,
  dryRun,
}: CommandInput): Effect.fn.Return<void, StoreUnavailable, Firestore | Stripe> {
  if (dryRun === true) return
  const checkout = yield* readCheckout(sagaId)
  const canFollow = isByCard(checkout) && (yield* Effect.isSuccess(requireAllFound(checkout)))
  if (canFollow) yield* Effect.ignore(followStripe(sagaId, "record", checkout))
})
