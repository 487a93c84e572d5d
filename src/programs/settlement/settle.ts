/**
 * Settlement is how a checkout changes once it has its seats and its intent. Only capture writes in another way. Start with
 * `commitDecision`, which is one try at a commit. `settle` and its two short forms repeat that after a conflict.
 */
import * as Effect from "effect/Effect"
import type { Refused, StoreUnavailable } from "../../domain/base/errors.ts"
import type { Moment } from "../../domain/base/policy.ts"
import type { Changes } from "../../domain/booking/changes.ts"
import { type CheckoutState, isByCard, type SoundCheckout } from "../../domain/booking/checkout-state.ts"
import { withTotalsAndProblems } from "../../domain/booking/with-money.ts"
import type { MoneyChange } from "../../domain/money/failures.ts"
import type { Conflict, Firestore } from "../../services/Firestore.ts"
import { currentMoment } from "../../services/Policy.ts"
import { onLatest } from "../../support/retries.ts"
import { commitChanges, type Occasion, type SettleError, type Written } from "./commit-changes.ts"
import { checkoutAfter, readAgain } from "./read-checkout.ts"

export interface Settled extends Written {
  readonly before: CheckoutState
  readonly changes: Changes
  readonly after: CheckoutState
}

export const requireSound = (checkout: CheckoutState): Effect.Effect<SoundCheckout, Refused<"record_undecodable">> =>
  checkout._tag === "Damaged" ? Effect.fail(checkout.damage) : Effect.succeed(checkout)

/** Commits a decision and all that follows from it, provided that the checkout is still as it was decided on. */
export const commitDecision = Effect.fn("commitDecision")(function* (
  before: CheckoutState,
  decided: Changes,
  occasion: Occasion,
): Effect.fn.Return<Settled, Conflict | SettleError, Firestore> {
  yield* Effect.annotateCurrentSpan({ sagaId: before.sagaId })
  const changes = withTotalsAndProblems(before, decided, yield* currentMoment)
  const { result, ...landed } = yield* commitChanges(before, changes, occasion)
  return { ...result, before, changes, after: yield* checkoutAfter(before, landed) }
})

/**
 * Decides on a checkout's changes, and commits them. If the checkout has changed since it was read, it is read again and
 * decided on again.
 *
 * The order matters. Whatever `decide` reads from Stripe, it reads after the documents, and the commit fails if those
 * have changed since. So an old answer from Stripe can never overwrite what a newer one has caused.
 */
export const settle = <E, R>(
  known: CheckoutState,
  occasion: Occasion,
  decide: (checkout: CheckoutState, moment: Moment) => Effect.Effect<Changes, E, R>,
): Effect.Effect<Settled, Exclude<E | SettleError, Conflict> | StoreUnavailable, R | Firestore> =>
  onLatest(
    known,
    readAgain(known),
    Effect.fnUntraced(function* (checkout) {
      return yield* commitDecision(checkout, yield* decide(checkout, yield* currentMoment), occasion)
    }),
  )

/** `settle` for a decision that asks nothing and cannot be refused. It gives the checkout afterwards. */
export const record = (
  known: CheckoutState,
  occasion: Occasion,
  decide: (checkout: CheckoutState, moment: Moment) => Changes,
): Effect.Effect<CheckoutState, SettleError, Firestore> =>
  settle(known, occasion, (checkout, moment) => Effect.succeed(decide(checkout, moment))).pipe(
    Effect.map(({ after }) => after),
  )

/** `record` for a change to the payment's money back alone, if it has any. */
export const recordMoney = (
  known: CheckoutState,
  occasion: Occasion,
  change: MoneyChange,
): Effect.Effect<CheckoutState, SettleError, Firestore> =>
  record(known, occasion, (checkout, moment) =>
    isByCard(checkout) && checkout.moneyBack ? { moneyBack: change(checkout.moneyBack, moment) } : {},
  )
