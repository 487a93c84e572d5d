import * as Effect from "effect/Effect"
import type { Refused } from "../../domain/errors.ts"
import { parseInput, SagaIdInput } from "../../domain/input.ts"
import type { Settlement } from "../../domain/results.ts"
import type { Firestore } from "../../services/Firestore.ts"
import type { Stripe } from "../../services/Stripe.ts"
import { withinAttempt } from "../../support/deadlines.ts"
import { measured } from "../../support/metrics.ts"
import { followStripe, type SettlementError, settlementOf } from "../settlement/follow-stripe.ts"
import { requireCheckout } from "../settlement/read-checkout.ts"

/**
 * Gives up a checkout that has not been paid. The seats go back only once Stripe has canceled the intent, so look at
 * `booking` in the result: if the money was taken first, it is CONFIRMED.
 *
 * @example
 * const { booking } = yield* cancelCheckout({ sagaId })
 */
export const cancelCheckout = Effect.fn("cancelCheckout")(
  function* (
    input: SagaIdInput,
  ): Effect.fn.Return<
    Settlement,
    SettlementError | Refused<"invalid_input" | "checkout_not_found">,
    Firestore | Stripe
  > {
    const { sagaId } = yield* parseInput(SagaIdInput, input)
    const prefetched = yield* requireCheckout(sagaId)
    return settlementOf(yield* followStripe(sagaId, { cancels: "always", prefetched }))
  },
  withinAttempt,
  measured("cancelCheckout"),
)
