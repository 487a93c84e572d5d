/**
 * What a worker knows of a payment while it sends money: the checkout as it was last read or committed, and what Stripe has
 * said since. It is kept in a `Ref`, so that an attempt which fails half way still leaves behind what it had recorded.
 */
import * as Effect from "effect/Effect"
import * as Ref from "effect/Ref"
import { ProviderUnavailable } from "../../domain/base/errors.ts"
import {
  type CheckoutState,
  type CheckoutWithIntent,
  moneyBackOf,
  requireIntent,
} from "../../domain/booking/checkout-state.ts"
import { changesFrom } from "../../domain/booking/on-stripe-report.ts"
import { followBooks } from "../../domain/money/follow-books.ts"
import type { MoneyBack } from "../../domain/money/money-back.ts"
import { hasBooks, type Intent, type IntentWithBooks } from "../../domain/payment/intent.ts"
import type { Conflict, Firestore } from "../../services/Firestore.ts"
import { currentMoment } from "../../services/Policy.ts"
import type { Stripe } from "../../services/Stripe.ts"
import { readIntent } from "./ask-stripe.ts"
import { commitChanges, type Occasion, type SettleError } from "./commit-changes.ts"
import type { SettlementError } from "./follow-stripe.ts"
import { recordFailedRead } from "./record-trouble.ts"

export type WorkingCopy = Ref.Ref<{ readonly checkout: CheckoutState; readonly intent: Intent | null }>

/** Reads or changes the checkout without a word from Stripe. Its last answer is then out of date, and is dropped. */
export const updateCheckout = Effect.fnUntraced(function* <E, R>(
  copy: WorkingCopy,
  update: (checkout: CheckoutState) => Effect.Effect<CheckoutState, E, R>,
): Effect.fn.Return<void, E, R> {
  const { checkout } = yield* Ref.get(copy)
  yield* Ref.set(copy, { checkout: yield* update(checkout), intent: null })
})

interface WithBooks {
  readonly checkout: CheckoutWithIntent
  readonly intent: IntentWithBooks
}

/** Stripe is read only if the copy does not have its books. */
export const withBooks = Effect.fnUntraced(function* (
  copy: WorkingCopy,
): Effect.fn.Return<WithBooks, SettlementError, Firestore | Stripe> {
  const known = yield* Ref.get(copy)
  const checkout = yield* Effect.fromResult(requireIntent(known.checkout))
  if (hasBooks(known.intent)) return { checkout, intent: known.intent }
  const intent = yield* readIntent(checkout, "books").pipe(
    Effect.filterOrFail(hasBooks, () => new ProviderUnavailable({ code: "unsettled" })),
    Effect.tapError((failure) => updateCheckout(copy, (latest) => recordFailedRead(latest, failure))),
  )
  yield* Ref.set(copy, { checkout, intent })
  return { checkout, intent }
})

interface Adopted extends WithBooks {
  readonly moneyBack: MoneyBack
}

/** The payment's record, once it has adopted each reversal and refund that Stripe's books show. Nothing is stored yet. */
export const adoptBooks = Effect.fnUntraced(function* (
  copy: WorkingCopy,
): Effect.fn.Return<Adopted, SettlementError, Firestore | Stripe> {
  const { checkout, intent } = yield* withBooks(copy)
  return { checkout, intent, moneyBack: followBooks(moneyBackOf(checkout), intent, yield* currentMoment) }
})

/** Stores the record, with whatever Stripe's word does to the booking. It fails if the checkout has changed. */
export const commitAdopted = Effect.fnUntraced(function* (
  copy: WorkingCopy,
  { checkout, intent, moneyBack }: Adopted,
  occasion: Occasion,
): Effect.fn.Return<void, Conflict | SettleError, Firestore> {
  const changes = yield* Effect.fromResult(changesFrom(checkout, { intent }, moneyBack, yield* currentMoment))
  const { after } = yield* commitChanges(checkout, changes, occasion)
  yield* Ref.set(copy, { checkout: after, intent })
})
