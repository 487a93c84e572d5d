import * as Clock from "effect/Clock"
import * as Effect from "effect/Effect"
import {
  type CheckoutDocuments,
  type CheckoutState,
  isStored,
  parseCheckout,
} from "../../domain/booking/checkout-state.ts"
import { bookings, fees, holds } from "../../domain/booking/documents.ts"
import { Refused, type StoreUnavailable } from "../../domain/errors.ts"
import { refunds } from "../../domain/money/refund.ts"
import { rowIdsOn } from "../../domain/money/stored.ts"
import { captureRequests, sagas } from "../../domain/payment/documents.ts"
import { paymentIncidents } from "../../domain/payment/incident.ts"
import { readable } from "../../domain/store/collection.ts"
import { type Firestore, useStore } from "../../services/Firestore.ts"

const readUnder = Effect.fnUntraced(function* (
  id: string,
  requestId: string,
): Effect.fn.Return<CheckoutDocuments, StoreUnavailable, Firestore> {
  const store = yield* useStore
  const [saga, request, hold, booking, fee, incident] = yield* store.get(
    sagas.doc(id),
    captureRequests.doc(requestId),
    holds.doc(id),
    bookings.doc(id),
    fees.doc(id),
    paymentIncidents.doc(id),
  )
  const rows = yield* store.get(...rowIdsOn(readable(saga)).map((each) => refunds.doc(each)))
  return { saga, request, hold, booking, fee, incident, refunds: rows }
})

/**
 * Reads a checkout in one round trip, or in two if it has refunds. The id may also be that of a host's own capture
 * request, which names its saga.
 */
export const readCheckout = Effect.fnUntraced(function* (
  id: string,
): Effect.fn.Return<CheckoutState, StoreUnavailable, Firestore> {
  const stored = yield* readUnder(id, id)
  const { sagaId = id } = readable(stored.request)
  const found = sagaId !== id && stored.saga._tag === "Missing" ? yield* readUnder(sagaId, id) : stored
  return parseCheckout(found, yield* Clock.currentTimeMillis)
})

/** For an id that a person typed, which may name nothing at all. */
export const requireStored = (checkout: CheckoutState): Effect.Effect<CheckoutState, Refused<"checkout_not_found">> =>
  isStored(checkout) ? Effect.succeed(checkout) : Effect.fail(new Refused({ reason: "checkout_not_found" }))

export const requireCheckout = (
  id: string,
): Effect.Effect<CheckoutState, Refused<"checkout_not_found"> | StoreUnavailable, Firestore> =>
  Effect.flatMap(readCheckout(id), requireStored)
