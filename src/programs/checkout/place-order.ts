/** Takes an order's seats once, however often it is asked for. Card checkouts and bookings with no card share this. */
import * as Effect from "effect/Effect"
import * as Result from "effect/Result"
import { type RefusalReason, Refused, type StoreUnavailable } from "../../domain/base/errors.ts"
import { checkoutId } from "../../domain/base/ids.ts"
import { type Booking, bookings, type Hold, holds } from "../../domain/booking/documents.ts"
import { type Holder, holderOf } from "../../domain/booking/holder.ts"
import { CheckoutInput } from "../../domain/booking/input.ts"
import { checkExpected, isRepeatOf, type Order, type Sale, type Shelf } from "../../domain/booking/order.ts"
import { type Listing, listings } from "../../domain/catalog/documents.ts"
import { type Saga, sagas } from "../../domain/payment/documents.ts"
import { readable, type Snapshot, undecodable } from "../../domain/store/collection.ts"
import type { Stamp } from "../../domain/store/journal.ts"
import { Conflict, type Firestore, useStore } from "../../services/Firestore.ts"
import { type NoListing, requireListing } from "../listings/listing.ts"
import type { Committed } from "../seats/day-batch.ts"
import { commitOnDay } from "../seats/day-commit.ts"

export type PlacingRefusal = NoListing | "key_reused" | "checkout_closed" | "price_changed"

/** The documents of an order that was placed by an earlier call with the same key. */
export interface Earlier {
  readonly _tag: "Earlier"
  readonly saga: Snapshot<Saga>
  readonly hold: Hold
  readonly booking: Booking
}

export const orderOf = Effect.fnUntraced(function* <Payment extends Order["payment"]>(
  { key, ...wanted }: CheckoutInput,
  payment: Payment,
): Effect.fn.Return<Order & { readonly payment: Payment }, never, Firestore> {
  const sagaId = checkoutId((yield* useStore).namespace, wanted.customerId, key)
  yield* Effect.annotateCurrentSpan({ sagaId })
  return { ...wanted, sagaId, payment }
})

/** A repeat gets what the first call got, at the price of that time, provided that it asks for the same order. */
const resume = Effect.fnUntraced(function* (order: Order) {
  const { sagaId } = order
  const [saga, booking, hold] = yield* (yield* useStore).get(sagas.doc(sagaId), bookings.doc(sagaId), holds.doc(sagaId))
  if (booking._tag !== "Found") return yield* undecodable(booking)
  if (hold._tag !== "Found") return yield* undecodable(hold)
  if (!isRepeatOf(order, hold.value)) return yield* new Refused({ reason: "key_reused", field: "key" })
  if (hold.value.status === "RELEASED") return yield* new Refused({ reason: "checkout_closed" })
  yield* Effect.fromResult(checkExpected(order, readable(saga).amountMinor ?? booking.value.amountMinor))
  return { _tag: "Earlier", saga, hold: hold.value, booking: booking.value } as const
})

/** What is stored about an order that is new. */
export interface Unplaced {
  readonly _tag: "Unplaced"
  readonly hold: Snapshot<Hold>
  readonly listing: Listing
  readonly holder: Snapshot<Holder>
}

/** Reads, in one round trip, whether the order has been placed already, and what placing it needs. */
export const findOrder = Effect.fnUntraced(function* (
  order: Order,
): Effect.fn.Return<Earlier | Unplaced, Refused<PlacingRefusal> | StoreUnavailable, Firestore> {
  const { sagaId, listingId } = order
  const [saga, hold, listing, holder] = yield* (yield* useStore).get(
    sagas.doc(sagaId),
    holds.doc(sagaId),
    listings.doc(listingId),
    holderOf(order),
  )
  if (saga._tag !== "Missing" || hold._tag !== "Missing") return yield* resume(order)
  return { _tag: "Unplaced", hold, listing: (yield* requireListing(listing)).value, holder }
})

export const placeOrder = <A, Reason extends RefusalReason>(
  { listingId, date, payment }: Order,
  { hold, holder, listing: { slug, organizationId } }: Unplaced,
  sell: (shelf: Shelf, stamp: Stamp) => Result.Result<Sale<A>, Refused<Reason>>,
): Effect.Effect<Committed<A>, Refused<Reason> | Conflict | StoreUnavailable, Firestore> =>
  commitOnDay({
    listingId,
    date,
    slug,
    organizationId,
    // The customer's other click or other tab may take the last seat while this one waits. That must not read as sold out.
    premises: payment === "card" ? [hold, holder] : [hold],
    plan: ({ listing, organization, day, stamp }): Result.Result<Sale<A>, Refused<Reason> | Conflict> =>
      listing._tag === "Found" && organization?.ref.id === listing.value.organizationId
        ? sell({ listing: listing.value, organization, day }, stamp)
        : Result.fail(new Conflict()),
  }).pipe(Effect.withSpan("placeOrder"))
