import * as Effect from "effect/Effect"
import { availabilityOf, listings, organizations } from "../../domain/catalog/documents.ts"
import { Refused, type StoreUnavailable } from "../../domain/errors.ts"
import { type Held, isSameOrder, type Order, planHold, sellerOf, type Terms } from "../../domain/payments/checkout.ts"
import { bookings, holds, sagas } from "../../domain/payments/documents.ts"
import { readable, undecodable } from "../../domain/store/collection.ts"
import { Conflict, Firestore } from "../../services/Firestore.ts"
import { requireListing } from "../listings/listing.ts"
import { commit, newStamp, optimistically } from "../shared/commit.ts"

const resume = Effect.fnUntraced(function* (order: Order) {
  const store = yield* Firestore
  const [saga, booking, hold] = yield* store.get(
    sagas.doc(order.sagaId),
    bookings.doc(order.sagaId),
    holds.doc(order.sagaId),
  )
  if (saga._tag !== "Found") return yield* undecodable(saga)
  if (booking._tag !== "Found") return yield* undecodable(booking)
  if (hold._tag !== "Found") return yield* undecodable(hold)
  if (!isSameOrder(booking.value, order)) return yield* new Refused({ reason: "key_reused", field: "key" })
  if (hold.value.status === "RELEASED") return yield* new Refused({ reason: "checkout_closed" })
  const [{ expiresAt }, { organizationId }] = [hold.value, booking.value]
  if (saga.value.paymentIntentId !== null || typeof saga.value.stripeAccountId === "string")
    return { saga: saga.value, expiresAt, organizationId }
  // A saga that a host wrote need not say who is paid.
  const [organization] = yield* store.get(organizations.doc(organizationId))
  return {
    saga: { ...saga.value, stripeAccountId: readable(organization).stripeAccountId ?? null },
    expiresAt,
    organizationId,
  }
})

/** Holds the order's seats, or finds the hold that an earlier call with the same key made. */
export const holdSeats: (order: Order, terms: Terms) => Effect.Effect<Held, Refused | StoreUnavailable, Firestore> =
  Effect.fn("holdSeats")(function* (order: Order, terms: Terms) {
    const store = yield* Firestore
    const [saga, stored] = yield* store.get(sagas.doc(order.sagaId), listings.doc(order.listingId))
    if (saga._tag !== "Missing") return yield* resume(order)

    const listing = yield* requireListing(stored)
    const [organization] = yield* store.get(organizations.doc(listing.value.organizationId))
    const seller = yield* Effect.fromResult(sellerOf(listing, organization))

    const dayRef = availabilityOf(order.listingId).doc(order.date)
    return yield* store.inTurn(dayRef)(
      Effect.gen(function* () {
        // The saga again: the first of a double click may have taken the last seat while this one waited.
        const [day, twin] = yield* store.get(dayRef, saga.ref)
        if (twin._tag !== "Missing") return yield* new Conflict()
        const plan = yield* Effect.fromResult(planHold(order, seller, day, yield* newStamp, terms))
        yield* commit(plan.writes)
        return plan.result
      }),
    )
  }, optimistically)
