/** What the host's requests and an operator's commands do before they decide. */
import * as Effect from "effect/Effect"
import * as Result from "effect/Result"
import { type CheckoutState, isByCard } from "../../domain/booking/checkout-state.ts"
import type { CommandInput } from "../../domain/booking/input.ts"
import { withFreshBooks } from "../../domain/booking/with-money.ts"
import type { Intent } from "../../domain/payment/intent.ts"
import type { Moment } from "../../domain/policy.ts"
import type { Firestore } from "../../services/Firestore.ts"
import type { Depth, Stripe } from "../../services/Stripe.ts"
import { followStripe, readIntent, type SettlementError } from "./follow-stripe.ts"

export interface Look {
  /** What Stripe said, or why it could not be read. It is null if there is no intent to read. */
  readonly intent: Result.Result<Intent | null, SettlementError>
  /** The checkout to decide on. A dry run has recorded nothing, so this adds to it what Stripe said. */
  readonly view: (checkout: CheckoutState, moment: Moment) => CheckoutState
}

export const noLook: Look = { intent: Result.succeed(null), view: (checkout) => checkout }

/**
 * Follows Stripe, so that a refund made in the Dashboard a moment ago is taken into account. A failure is returned and
 * not raised, because a promise can be recorded through an outage.
 */
export const lookFirst = Effect.fnUntraced(
  function* (
    checkout: CheckoutState,
    { sagaId, dryRun }: CommandInput,
    depth: Depth,
  ): Effect.fn.Return<Look, SettlementError, Firestore | Stripe> {
    const intentId = isByCard(checkout) ? checkout.saga.value.paymentIntentId : null
    if (!isByCard(checkout) || intentId === null) return noLook
    if (dryRun !== true) {
      const { changes } = yield* followStripe(sagaId, { depth, prefetched: checkout })
      return { ...noLook, intent: Result.succeed(changes.answer?.intent ?? null) }
    }
    const intent = yield* readIntent(checkout, intentId, depth)
    return {
      intent: Result.succeed(intent),
      view: (each, moment) => (isByCard(each) ? withFreshBooks(each, intent, moment) : each),
    }
  },
  Effect.catch((error) => Effect.succeed({ ...noLook, intent: Result.fail(error) })),
)
