/** A customer has one unpaid checkout on a listing, so a new one replaces it. */
import * as Effect from "effect/Effect"
import * as Result from "effect/Result"
import { damageReasons, Refused, type StoreUnavailable } from "../../domain/base/errors.ts"
import type { CheckoutState } from "../../domain/booking/checkout-state.ts"
import { isUnpaid, mayHoldAgain, nothingUsed, type Used, usedAfter } from "../../domain/booking/holder.ts"
import type { Order, Shelf } from "../../domain/booking/order.ts"
import { changeDay, seatChangeOf } from "../../domain/booking/seats.ts"
import { organizations } from "../../domain/catalog/documents.ts"
import { availabilityOf } from "../../domain/inventory/documents.ts"
import { isWaitingForCustomer } from "../../domain/payment/intent.ts"
import { isSameVersion, readable } from "../../domain/store/collection.ts"
import { Conflict, type Firestore, useStore } from "../../services/Firestore.ts"
import { currentMoment } from "../../services/Policy.ts"
import { type Stripe, type StripeError, useStripe } from "../../services/Stripe.ts"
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
  const change = Result.getOrNull(seatChangeOf(unpaid, "RELEASED"))
  const freed = change?.date === date ? Result.getOrNull(changeDay(day, change)) : null
  return { listing, organization, day: freed ?? day }
})

/** A checkout that is too damaged to settle may yet be repaired, so its intent must not be left open for payment. */
const cancelIntentAlone = Effect.fnUntraced(function* ({ stored }: CheckoutState) {
  const { paymentIntentId = null } = readable(stored.saga)
  if (paymentIntentId === null) return
  const stripe = yield* useStripe
  if (isWaitingForCustomer((yield* stripe.retrieve(paymentIntentId)).status)) yield* stripe.cancel(paymentIntentId)
})

/** It gives the checkout afterwards. One that Stripe does not know cannot be charged, and is an operator's. */
const cancelIfUnpaid = (latest: CheckoutState) =>
  followStripe(latest, { cancels: "if_unpaid" }).pipe(
    Effect.map(({ after }) => after),
    Effect.catchIf(Refused.is(...damageReasons), () => Effect.as(cancelIntentAlone(latest), latest)),
    Effect.catchIf(Refused.is("intent_missing"), () => Effect.succeed(latest)),
  )

/**
 * Checks that the customer may hold seats again, and cancels their unpaid checkout if they have one. `check` is given
 * the shelf first, so that a refusal changes nothing. It returns what they have used of their time.
 */
export const makeWay = Effect.fnUntraced(function* <E>(
  order: Order,
  unplaced: Unplaced,
  check: (shelf: Shelf) => Result.Result<unknown, E>,
): Effect.fn.Return<
  Used,
  E | Conflict | Refused<"too_many_holds"> | StripeError | StoreUnavailable,
  Firestore | Stripe
> {
  const { sagaId } = readable(unplaced.holder)
  if (sagaId === undefined) return nothingUsed
  const latest = yield* readCheckout(sagaId)
  const { now, policy } = yield* currentMoment
  const used = usedAfter(unplaced.holder, latest, now)
  if (!mayHoldAgain(used, policy)) return yield* new Refused({ reason: "too_many_holds" })
  if (!isUnpaid(latest)) return used

  yield* Effect.fromResult(check(yield* shelfWithout(latest, order, unplaced)))
  return usedAfter(unplaced.holder, yield* cancelIfUnpaid(latest), now)
})
