import * as Effect from "effect/Effect"
import { bookings, holds } from "../../domain/booking/documents.ts"
import {
  type Held,
  isSameOrder,
  type NotOnSale,
  type Order,
  planHold,
  sellerOf,
  type Terms,
} from "../../domain/booking/order.ts"
import { listings, organizations } from "../../domain/catalog/documents.ts"
import { Refused, type StoreUnavailable } from "../../domain/errors.ts"
import { availabilityOf } from "../../domain/inventory/documents.ts"
import type { NoSeats } from "../../domain/inventory/ledger.ts"
import { sagas } from "../../domain/payment/documents.ts"
import { readable, undecodable } from "../../domain/store/collection.ts"
import { Conflict, Firestore } from "../../services/Firestore.ts"
import { retryOnConflict } from "../../support/retries.ts"
import { requireListing } from "../listings/listing.ts"
import { commit, newStamp } from "../shared/commit.ts"

/** The checkout exists already, so this call is a repeat. It gets the same hold, provided that it asks for the same order. */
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

/** Why an order's seats cannot be held. */
export type HoldRefusal =
  | NotOnSale
  | NoSeats
  | "listing_not_found"
  | "key_reused"
  | "checkout_closed"
  | "invalid_input"
  | "day_inconsistent"
  | "record_undecodable"

/** Holds the order's seats, or finds the hold that an earlier call with the same key made. */
export const holdOrder = Effect.fn("holdOrder")(function* (
  order: Order,
  terms: Terms,
): Effect.fn.Return<Held, Refused<HoldRefusal> | Conflict | StoreUnavailable, Firestore> {
  const store = yield* Firestore
  const [saga, stored] = yield* store.get(sagas.doc(order.sagaId), listings.doc(order.listingId))
  if (saga._tag !== "Missing") return yield* resume(order)

  const listing = yield* requireListing(stored)
  const [organization] = yield* store.get(organizations.doc(listing.value.organizationId))
  const seller = yield* Effect.fromResult(sellerOf(listing, organization))

  const dayRef = availabilityOf(order.listingId).doc(order.date)
  return yield* store.oneAtATime(dayRef)(
    Effect.gen(function* () {
      // The saga is read again. After a double click, the first call may have taken the last seat while this one waited.
      const [day, twin] = yield* store.get(dayRef, saga.ref)
      if (twin._tag !== "Missing") return yield* new Conflict()
      const plan = yield* Effect.fromResult(planHold(order, seller, day, yield* newStamp, terms))
      yield* commit(plan.writes)
      return plan.result
    }),
  )
}, retryOnConflict)
