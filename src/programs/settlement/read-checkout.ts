import * as Effect from "effect/Effect"
import {
  type CheckoutDocuments,
  type CheckoutState,
  isStored,
  parseCheckout,
} from "../../domain/booking/checkout-state.ts"
import { bookings, fees, holds } from "../../domain/booking/documents.ts"
import { Refused, type StoreUnavailable } from "../../domain/errors.ts"
import { captureRequests, sagas } from "../../domain/payment/documents.ts"
import { paymentIncidents } from "../../domain/payment/incident.ts"
import { refunds } from "../../domain/payment/refund.ts"
import { readable } from "../../domain/store/collection.ts"
import { Firestore } from "../../services/Firestore.ts"

const readUnder = Effect.fnUntraced(function* (
  id: string,
  requestId: string,
): Effect.fn.Return<CheckoutDocuments, StoreUnavailable, Firestore> {
  const store = yield* Firestore
  const [saga, request, hold, booking, fee, incident] = yield* store.get(
    sagas.doc(id),
    captureRequests.doc(requestId),
    holds.doc(id),
    bookings.doc(id),
    fees.doc(id),
    paymentIncidents.doc(id),
  )
  const refundIds = readable(saga).moneyBack?.refundIds ?? []
  return {
    saga,
    request,
    hold,
    booking,
    fee,
    incident,
    refunds: yield* store.get(...refundIds.map((each) => refunds.doc(each))),
  }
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
  return parseCheckout(sagaId !== id && stored.saga._tag === "Missing" ? yield* readUnder(sagaId, id) : stored)
})

/** For an id that a person typed, which may name nothing at all. */
export const requireStored = (checkout: CheckoutState): Effect.Effect<CheckoutState, Refused<"checkout_not_found">> =>
  isStored(checkout) ? Effect.succeed(checkout) : Effect.fail(new Refused({ reason: "checkout_not_found" }))
