import * as Clock from "effect/Clock"
import * as Effect from "effect/Effect"
import { Refused, type StoreUnavailable } from "../../domain/base/errors.ts"
import {
  type CheckoutDocuments,
  type CheckoutState,
  isStored,
  parseCheckout,
} from "../../domain/booking/checkout-state.ts"
import { bookings, fees, holds, operations } from "../../domain/booking/documents.ts"
import { refunds } from "../../domain/money/refund.ts"
import { rowIdsOn } from "../../domain/money/stored.ts"
import { captureRequests, sagas } from "../../domain/payment/documents.ts"
import { paymentIncidents } from "../../domain/payment/incident.ts"
import { readable } from "../../domain/store/collection.ts"
import { type Firestore, useStore } from "../../services/Firestore.ts"

const readUnder = Effect.fnUntraced(function* (
  id: string,
  requestId: string,
  operationId: string | undefined,
): Effect.fn.Return<CheckoutDocuments, StoreUnavailable, Firestore> {
  const store = yield* useStore
  const [saga, request, hold, booking, fee, incident, operation] = yield* store.get(
    sagas.doc(id),
    captureRequests.doc(requestId),
    holds.doc(id),
    bookings.doc(id),
    fees.doc(id),
    paymentIncidents.doc(id),
    ...(operationId === undefined ? [] : [operations.doc(operationId)]),
  )
  const rows = yield* store.get(...rowIdsOn(readable(saga)).map((each) => refunds.doc(each)))
  return { saga, request, hold, booking, fee, incident, operation, refunds: rows }
})

/**
 * Reads a checkout in one round trip, or in two if it has refunds. The id may also be that of a host's own capture
 * request, which names its saga.
 */
export const readCheckout = Effect.fnUntraced(function* (
  id: string,
  operationId?: string,
): Effect.fn.Return<CheckoutState, StoreUnavailable, Firestore> {
  const stored = yield* readUnder(id, id, operationId)
  const { sagaId = id } = readable(stored.request)
  const found = sagaId !== id && stored.saga._tag === "Missing" ? yield* readUnder(sagaId, id, operationId) : stored
  return parseCheckout(found, yield* Clock.currentTimeMillis)
})

/** For an id that a person typed, which may name nothing at all. */
export const requireCheckout = (
  id: string,
  operationId?: string,
): Effect.Effect<CheckoutState, Refused<"checkout_not_found"> | StoreUnavailable, Firestore> =>
  Effect.filterOrFail(readCheckout(id, operationId), isStored, () => new Refused({ reason: "checkout_not_found" }))
