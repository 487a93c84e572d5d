import * as Effect from "effect/Effect"
import type { Refused } from "../../domain/errors.ts"
import { SagaIdInput } from "../../domain/input.ts"
import type { Settlement } from "../../domain/results.ts"
import type { Stripe } from "../../services/Stripe.ts"
import { followStripe, type SettlementError, settlementOf } from "../settlement/follow-stripe.ts"
import { requireCheckout } from "../settlement/read-checkout.ts"
import { program, type Program } from "../shared/program.ts"

/**
 * Gives up a checkout that has not been paid. The seats go back only once Stripe has canceled the intent, so look at
 * `booking` in the result: if the money was taken first, it is CONFIRMED.
 *
 * @example
 * const { booking } = yield* cancelCheckout({ sagaId })
 */
export const cancelCheckout: Program<SagaIdInput, Settlement, SettlementError | Refused<"checkout_not_found">, Stripe> =
  program(
    "cancelCheckout",
    SagaIdInput,
    Effect.fnUntraced(function* ({ sagaId }) {
      const prefetched = yield* requireCheckout(sagaId)
      return settlementOf(yield* followStripe(sagaId, { cancels: "always", prefetched }))
    }),
  )
