import * as Effect from "effect/Effect"
import {
  type CheckoutDocuments,
  type CheckoutState,
  isStored,
  parseCheckout,
} from "../../domain/booking/checkout-state.ts"
import { bookings, fees, holds } from "../../domain/booking/documents.ts"
import { Refused, type StoreUnavailable } from "../../domain/errors.ts"
import { paymentIncidents } from "../../domain/operator/incident.ts"
import { captureRequests, sagas } from "../../domain/payment/documents.ts"
import { readable } from "../../domain/store/collection.ts"
import { Firestore } from "../../services/Firestore.ts"

const readUnder = (id: string, requestId: string): Effect.Effect<CheckoutDocuments, StoreUnavailable, Firestore> =>
  Effect.map(
    Firestore.use((store) =>
      store.get(
        sagas.doc(id),
        captureRequests.doc(requestId),
        holds.doc(id),
        bookings.doc(id),
        fees.doc(id),
        paymentIncidents.doc(id),
      ),
    ),
    ([saga, request, hold, booking, fee, incident]) => ({ saga, request, hold, booking, fee, incident }),
  )

/** Reads a checkout in one round trip. The id may also be that of a host's own capture request, which names its saga. */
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
