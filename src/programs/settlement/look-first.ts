/** How the host's requests and an operator's commands settle a checkout. */
import * as Effect from "effect/Effect"
import * as Result from "effect/Result"
import type { Refused, StoreUnavailable } from "../../domain/base/errors.ts"
import type { Moment } from "../../domain/base/policy.ts"
import type { Changes } from "../../domain/booking/changes.ts"
import { type CheckoutState, isByCard } from "../../domain/booking/checkout-state.ts"
import { withFreshBooks } from "../../domain/booking/with-money.ts"
import type { Depth, Intent } from "../../domain/payment/intent.ts"
import type { Conflict, Firestore } from "../../services/Firestore.ts"
import { currentMoment } from "../../services/Policy.ts"
import type { Stripe } from "../../services/Stripe.ts"
import { followStripe, readIntent, type SettlementError } from "./follow-stripe.ts"
import { requireCheckout } from "./read-checkout.ts"
import { type Occasion, type SeatRefusal, settle, type Settled } from "./settle.ts"

/** What a decision knows from the look at Stripe that came before it. */
export interface Look {
  /** The checkout as it was before that. */
  readonly before: CheckoutState
  /** What Stripe said, or why it could not be read. It is null if Stripe was not asked, or has no intent. */
  readonly intent: Result.Result<Intent | null, SettlementError>
}

const look = Effect.fnUntraced(function* (checkout: CheckoutState, { dryRun }: Pick<Occasion, "dryRun">, depth: Depth) {
  if (!isByCard(checkout) || checkout.saga.value.paymentIntentId === null) return null
  // A dry run records nothing, so it needs the books to learn even of a capture.
  if (dryRun === true)
    return yield* readIntent(checkout, checkout.saga.value.paymentIntentId, depth === "intent" ? "books" : depth)
  return (yield* followStripe(checkout.sagaId, { depth, prefetched: checkout })).changes.answer?.intent ?? null
})

/** The checkout with its money as Stripe has it now, or as it is recorded if Stripe cannot be read. It writes nothing. */
export const foreseeMoney = Effect.fnUntraced(function* (
  checkout: CheckoutState,
): Effect.fn.Return<CheckoutState, never, Firestore | Stripe> {
  const intent = yield* Effect.orElseSucceed(look(checkout, { dryRun: true }, "books"), () => null)
  return withFreshBooks(checkout, intent, yield* currentMoment)
})

/**
 * Follows Stripe and then settles, so that a refund made in the Dashboard a moment ago is taken into account. It goes on
 * if Stripe cannot be read, because a promise can be recorded through an outage. With no `depth`, Stripe is not asked.
 */
export const settleAfterLook = Effect.fnUntraced(function* <C extends Changes, E, R>(
  occasion: Occasion,
  depth: Depth | null,
  decide: (checkout: CheckoutState, moment: Moment, look: Look) => Effect.Effect<C, E, R>,
): Effect.fn.Return<
  Settled<C>,
  Exclude<E, Conflict> | Refused<SeatRefusal | "checkout_not_found"> | StoreUnavailable,
  R | Firestore | Stripe
> {
  const before = yield* requireCheckout(occasion.sagaId, occasion.operationId)
  const intent = depth === null ? Result.succeed(null) : yield* Effect.result(look(before, occasion, depth))
  // A dry run has not recorded what Stripe said, so that is added to the checkout in memory.
  const unrecorded = occasion.dryRun === true ? Result.getOrNull(intent) : null
  return yield* settle({ ...occasion, prefetched: depth === null ? before : undefined }, (checkout, moment) =>
    decide(withFreshBooks(checkout, unrecorded, moment), moment, { before, intent }),
  )
})
