/** Creating a checkout's intent at Stripe, and recording it on the saga. */
import * as Effect from "effect/Effect"
import * as Result from "effect/Result"
import { Refused, type StoreUnavailable } from "../../domain/base/errors.ts"
import type { Held } from "../../domain/booking/card-sale.ts"
import { isByCard } from "../../domain/booking/checkout-state.ts"
import { onNoIntent } from "../../domain/booking/follow-intent.ts"
import type { Order } from "../../domain/booking/order.ts"
import type { Saga } from "../../domain/payment/documents.ts"
import type { Intent } from "../../domain/payment/intent.ts"
import { type Snapshot, undecodable } from "../../domain/store/collection.ts"
import { update } from "../../domain/store/write.ts"
import { type Firestore, useStore } from "../../services/Firestore.ts"
import { type Stripe, type StripeError, useStripe } from "../../services/Stripe.ts"
import { onLatest, retryWhileUnknown } from "../../support/retries.ts"
import { settle, settling } from "../settlement/commit-changes.ts"
import { readCheckout } from "../settlement/read-checkout.ts"
import { commit } from "../shared/commit.ts"
import { reportRejection } from "./report-rejection.ts"

/** Records the intent if the saga is still PENDING and has none. It returns the intent that the saga has afterwards. */
const recordIntent = Effect.fnUntraced(function* (known: Snapshot<Saga>, paymentIntentId: string) {
  const store = yield* useStore
  const readAgain = Effect.map(store.get(known.ref), ([saga]) => saga)
  return yield* onLatest(
    known,
    readAgain,
    Effect.fnUntraced(function* (saga) {
      if (saga._tag !== "Found") return yield* undecodable(saga)
      if (saga.value.paymentIntentId !== null || saga.value.status !== "PENDING") return saga.value.paymentIntentId
      yield* commit(update(saga, { paymentIntentId }))
      return paymentIntentId
    }),
  )
})

/**
 * Stripe may have created the intent even though the call failed. But its client secret has reached nobody, so it
 * cannot be paid, and the seats can go back. If that fails too, the hold expires in the usual way.
 */
const giveSeatsBack = (sagaId: string): Effect.Effect<void, never, Firestore> =>
  readCheckout(sagaId).pipe(
    Effect.flatMap((known) =>
      settle(known, settling, (checkout) => Result.succeed(isByCard(checkout) ? onNoIntent(checkout) : {})),
    ),
    Effect.ignore,
  )

/**
 * A 409 means that the first call of a double click is still at Stripe, and it may yet succeed. A 429 has done nothing.
 * After either, the checkout keeps its seats and its key.
 */
const isWorthRepeating = (error: StripeError): boolean =>
  error._tag === "ProviderUnavailable" && (error.code === "conflict" || error.code === "rate_limited")

export const createIntent = Effect.fn("createIntent")(function* (
  { sagaId, listingId }: Order,
  { saga, organizationId, stored }: Held & { readonly stored: Snapshot<Saga> },
): Effect.fn.Return<
  Intent,
  StripeError | Refused<"organization_unconnected" | "checkout_closed" | "record_undecodable"> | StoreUnavailable,
  Firestore | Stripe
> {
  const { amountMinor, currency, feeMinor, stripeAccountId, createOptions } = saga
  if (typeof stripeAccountId !== "string") return yield* new Refused({ reason: "organization_unconnected" })
  const stripe = yield* useStripe
  const parameters = { ...createOptions, sagaId, amountMinor, currency, feeMinor: feeMinor ?? 0, stripeAccountId }
  const intent = yield* retryWhileUnknown(stripe.create(parameters, `${sagaId}:CREATE`)).pipe(
    Effect.tapError((error) => (isWorthRepeating(error) ? Effect.void : giveSeatsBack(sagaId))),
    Effect.tapErrorTag("Refused", ({ reason, detail = reason }) =>
      reportRejection(sagaId, { listingId, organizationId, code: detail }),
    ),
  )
  const recordedId = yield* recordIntent(stored, intent.id)
  if (recordedId === intent.id) return intent

  // The checkout was released meanwhile, or it has another intent. Only the recorded one may ever be paid.
  yield* Effect.ignore(stripe.cancel(intent.id))
  return recordedId === null
    ? yield* new Refused({ reason: "checkout_closed" })
    : yield* retryWhileUnknown(stripe.retrieve(recordedId))
})
