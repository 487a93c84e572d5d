/** A customer has one unpaid checkout on a listing, so a new one replaces it. */
import * as Effect from "effect/Effect"
import * as Result from "effect/Result"
import { damageReasons, Refused, type StoreUnavailable } from "../../domain/base/errors.ts"
import type { CheckoutState } from "../../domain/booking/checkout-state.ts"
import { checkUsage, isUnpaid, type Usage } from "../../domain/booking/holder.ts"
import type { Order, Shelf } from "../../domain/booking/order.ts"
import { changeDay, seatChangeOf } from "../../domain/booking/seats.ts"
import { organizations } from "../../domain/catalog/documents.ts"
import { availabilityOf } from "../../domain/inventory/documents.ts"
import { isSameVersion, readable } from "../../domain/store/collection.ts"
import { Conflict, type Firestore, useStore } from "../../services/Firestore.ts"
import { currentMoment } from "../../services/Policy.ts"
import type { Stripe, StripeError } from "../../services/Stripe.ts"
import { followStripe } from "../settlement/follow-stripe.ts"
import { readCheckout } from "../settlement/read-checkout.ts"
import type { Unplaced } from "./place-order.ts"

/** What the order would be placed on, if the seats of the customer's unpaid checkout were free. */
const shelfWithout = Effect.fnUntraced(function* (
  unpaid: CheckoutState,
  { listingId, date }: Order,
  { listing, holder }: Unplaced,
) {
  const [organization, day, current] = yield* (yield* useStore).get(
    organizations.doc(listing.organizationId),
    availabilityOf(listingId).doc(date),
    holder.ref,
  )
  // After a double click, the seats on this day may already be those of this very order.
  if (!isSameVersion(holder, current)) return yield* new Conflict()
  const change = Result.getOrNull(seatChangeOf(unpaid, { to: "free" }))
  const freed = change?.date === date ? Result.getOrNull(changeDay(day, change)) : null
  return { listing, organization, day: freed ?? day }
})

/**
 * Checks that the customer may hold seats again, and cancels their unpaid checkout if they have one. `check` is given
 * the shelf first, so that a refusal changes nothing. It returns what they have used of their time.
 */
export const makeWay = Effect.fnUntraced(function* <E>(
  order: Order,
  unplaced: Unplaced,
  check: (shelf: Shelf) => Result.Result<unknown, E>,
): Effect.fn.Return<
  Usage,
  E | Conflict | Refused<"too_many_holds"> | StripeError | StoreUnavailable,
  Firestore | Stripe
> {
  const { sagaId } = readable(unplaced.holder)
  if (sagaId === undefined) return []
  const latest = yield* readCheckout(sagaId)
  const usage = yield* Effect.fromResult(checkUsage(unplaced.holder, latest, yield* currentMoment))
  if (!isUnpaid(latest)) return usage

  yield* Effect.fromResult(check(yield* shelfWithout(latest, order, unplaced)))
  // A checkout that Stripe does not know, or that is too damaged to settle, cannot be charged, and is an operator's.
  yield* Effect.catchIf(
    followStripe(sagaId, { cancels: "if_unpaid", prefetched: latest }),
    Refused.is("intent_missing", ...damageReasons),
    () => Effect.void,
  )
  return usage
})
