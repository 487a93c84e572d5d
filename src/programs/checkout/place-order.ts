/** Takes an order's seats once, however often it is asked for. Card checkouts and bookings with no card share this. */
import * as Effect from "effect/Effect"
import * as Result from "effect/Result"
import { type Booking, bookings, type Hold, holds } from "../../domain/booking/documents.ts"
import { CheckoutInput } from "../../domain/booking/input.ts"
import { checkExpected, isRepeatOf, type Order, type Sale, type Shelf } from "../../domain/booking/order.ts"
import { listings } from "../../domain/catalog/documents.ts"
import { type RefusalReason, Refused, type StoreUnavailable } from "../../domain/errors.ts"
import { checkoutId } from "../../domain/ids.ts"
import type { Stamp } from "../../domain/journal.ts"
import { type Saga, sagas } from "../../domain/payment/documents.ts"
import { readable, type Snapshot, undecodable } from "../../domain/store/collection.ts"
import { Conflict, type Firestore, useStore } from "../../services/Firestore.ts"
import { retryOnConflict } from "../../support/retries.ts"
import { type NoListing, requireListing } from "../listings/listing.ts"
import type { Committed } from "../seats/day-batch.ts"
import { commitOnDay } from "../seats/day-commit.ts"

export type PlacingRefusal = NoListing | "key_reused" | "checkout_closed" | "price_changed"

/** The documents of an order that was placed by an earlier call with the same key. */
interface Earlier {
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

export const placeOrder = Effect.fn("placeOrder")(function* <A, Reason extends RefusalReason>(
  order: Order,
  sell: (shelf: Shelf, stamp: Stamp) => Result.Result<Sale<A>, Refused<Reason>>,
): Effect.fn.Return<
  Earlier | ({ readonly _tag: "New" } & Committed<A>),
  Refused<Reason> | Refused<PlacingRefusal> | StoreUnavailable,
  Firestore
> {
  const { sagaId, listingId, date } = order
  const store = yield* useStore
  const attempt = Effect.gen(function* () {
    const [saga, hold, stored] = yield* store.get(sagas.doc(sagaId), holds.doc(sagaId), listings.doc(listingId))
    if (saga._tag !== "Missing" || hold._tag !== "Missing") return yield* resume(order)

    const { slug, organizationId } = (yield* requireListing(stored)).value
    const committed = yield* commitOnDay({
      listingId,
      date,
      sagaId,
      slug,
      organizationId,
      // After a double click, the first call may take the last seat while this one waits. That must not read as sold
      // out.
      premises: [hold],
      plan: ({ listing, organization, day, stamp }): Result.Result<Sale<A>, Refused<Reason> | Conflict> =>
        listing._tag === "Found" && organization?.ref.id === listing.value.organizationId
          ? sell({ listing: listing.value, organization, day }, stamp)
          : Result.fail(new Conflict()),
    })
    return { _tag: "New", ...committed } as const
  })
  return yield* retryOnConflict(attempt)
})
