import * as Effect from "effect/Effect"
import { Policy } from "../../services/Policy.ts"
import { type Stripe, useStripe } from "../../services/Stripe.ts"

/**
 * Work on many payments waits for this before each one. Stripe's tightest limit is on reading intents, so a payment's
 * turn lasts for as many gaps as it makes reads. That is one, or two if it sends money back.
 */
export const awaitTurn = Effect.fnUntraced(function* (reads: 1 | 2): Effect.fn.Return<void, never, Stripe> {
  const { sweepSpacingMs } = yield* Policy
  if (sweepSpacingMs > 0) yield* (yield* useStripe).pace.withPermit(Effect.sleep(reads * sweepSpacingMs))
})
