import * as Effect from "effect/Effect"
import { decodeInput, SagaIdInput } from "../../domain/input.ts"
import { withinAttempt } from "../../services/resilience.ts"
import { requireCheckout } from "../settlement/records.ts"
import { cancelAndSettle, type Settling } from "../settlement/settle.ts"

/**
 * Gives up a checkout. The seats go back only once Stripe has canceled the intent, so look at `booking` in the
 * result: if the money was taken first, it is CONFIRMED.
 */
export const cancelCheckout: (input: { readonly sagaId: string }) => Settling = Effect.fn("cancelCheckout")(function* (
  input,
) {
  const { sagaId } = yield* Effect.fromResult(decodeInput(SagaIdInput, input))
  yield* requireCheckout(sagaId)
  return yield* cancelAndSettle(sagaId)
}, withinAttempt)
