/** How a checkout follows its payment at Stripe. Start with `followStripe`. */
import * as Clock from "effect/Clock"
import * as Effect from "effect/Effect"
import * as Result from "effect/Result"
import type { Damage, ProviderUnavailable, Refused, StoreUnavailable, StripeRefusal } from "../../domain/base/errors.ts"
import { type CheckoutState, hasIntent, isByCard, requireSound } from "../../domain/booking/checkout-state.ts"
import { onNoIntent } from "../../domain/booking/follow-intent.ts"
import { onStripeReport } from "../../domain/booking/on-stripe-report.ts"
import type { Depth, Intent } from "../../domain/payment/intent.ts"
import type { Settlement } from "../../domain/results.ts"
import { readable } from "../../domain/store/collection.ts"
import type { Firestore } from "../../services/Firestore.ts"
import { currentMoment } from "../../services/Policy.ts"
import type { Stripe } from "../../services/Stripe.ts"
import { onLatest } from "../../support/retries.ts"
import { askStripe, givesUp, type Question } from "./ask-stripe.ts"
import { commitChanges, type Settled, settling } from "./commit-changes.ts"
import { readAgain } from "./read-checkout.ts"
import { recordFailure, signalIfDamaged } from "./record-trouble.ts"

export type SettlementError = ProviderUnavailable | Refused<StripeRefusal | Damage> | StoreUnavailable

export interface Followed extends Settled {
  /** Null if the checkout has no intent to ask about. */
  readonly intent: Intent | null
  readonly isCanceledByUs?: true
}

const askAndCommit = Effect.fnUntraced(function* (state: CheckoutState, question: Question) {
  const checkout = yield* Effect.fromResult(requireSound(state))
  if (!hasIntent(checkout)) {
    const isGivenUp = isByCard(checkout) && givesUp(checkout, question, yield* Clock.currentTimeMillis)
    return { ...(yield* commitChanges(checkout, isGivenUp ? onNoIntent(checkout) : {}, settling)), intent: null }
  }
  const report = yield* askStripe(checkout, question).pipe(
    Effect.tapErrorTag(["ProviderUnavailable", "Refused"], (failure) =>
      recordFailure(checkout, { _tag: "Read" }, failure),
    ),
  )
  const changes = yield* Effect.fromResult(onStripeReport(checkout, report, yield* currentMoment))
  return { ...(yield* commitChanges(checkout, changes, settling)), ...report }
})

/**
 * Makes a checkout's documents agree with Stripe. It may be run any number of times, by any number of workers at once.
 *
 * The order matters. Stripe is read after the documents, and if those have changed by the commit, both are read again. So
 * an old answer from Stripe can never overwrite what a newer one has caused.
 */
export const followStripe = (
  known: CheckoutState,
  question: Question = {},
): Effect.Effect<Followed, SettlementError, Firestore | Stripe> =>
  onLatest(known, readAgain(known), (checkout) => askAndCommit(checkout, question)).pipe(
    Effect.tapErrorTag("Refused", (refusal) => signalIfDamaged(known, refusal)),
  )

/** What came of following Stripe, as the public programs report it. */
export const settlementOf = ({
  before,
  changes,
  after,
  isNews,
  intent,
}: Omit<Settled, "written"> & { readonly intent: Pick<Intent, "status"> | null }): Settlement => {
  const change = isNews ? (changes.name ?? "RECORDED") : "NONE"
  const isDuplicate = readable(before.stored.saga).status === "CAPTURED" && intent?.status === "succeeded"
  return {
    sagaId: before.sagaId,
    change,
    saga: isDuplicate ? "DUPLICATE" : change === "NONE" ? "UNCHANGED" : "UPDATED",
    booking: after.bookingStatus,
    intentStatus: intent?.status ?? null,
  }
}

/** A checkout that has caught up with Stripe if it could. */
export interface CaughtUp {
  readonly checkout: CheckoutState
  /** What Stripe said, or why it could not be read. It is null if Stripe was not asked, or has no intent. */
  readonly intent: Result.Result<Intent | null, SettlementError>
}

/**
 * A person's decision must take into account a refund that was made in the Dashboard a moment ago. But a promise can be
 * recorded through an outage, so this does not fail. With no `depth`, Stripe is not asked.
 */
export const tryToFollowStripe = (
  checkout: CheckoutState,
  depth: Depth | null,
): Effect.Effect<CaughtUp, never, Firestore | Stripe> =>
  depth === null || !isByCard(checkout)
    ? Effect.succeed({ checkout, intent: Result.succeed(null) })
    : Effect.match(followStripe(checkout, { depth }), {
        onSuccess: ({ after, intent }) => ({ checkout: after, intent: Result.succeed(intent) }),
        onFailure: (error) => ({ checkout, intent: Result.fail(error) }),
      })
