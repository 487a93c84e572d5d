import * as Effect from "effect/Effect"
import { listings } from "../../domain/catalog/documents.ts"
import type { StoreUnavailable } from "../../domain/errors.ts"
import { holds, isFromCheckout, type Saga } from "../../domain/payments/documents.ts"
import { departsAt } from "../../domain/payments/seats.ts"
import { readable, type Snapshot } from "../../domain/store/collection.ts"
import type { Instant } from "../../domain/time.ts"
import { Firestore } from "../../services/Firestore.ts"

/**
 * When a payment's departure leaves, or null for a host's own saga, which has none. A saga in format 1 does not record
 * it, so there it is worked out from the hold and the listing's time zone.
 */
export const readDeparture: (saga: Snapshot<Saga>) => Effect.Effect<Instant | null, StoreUnavailable, Firestore> =
  Effect.fnUntraced(function* (saga) {
    const { seatsDepartAt = null } = readable(saga)
    if (seatsDepartAt !== null || !isFromCheckout(readable(saga))) return seatsDepartAt
    const store = yield* Firestore
    const [hold] = yield* store.get(holds.doc(saga.ref.id))
    if (hold._tag !== "Found") return null
    const [listing] = yield* store.get(listings.doc(hold.value.listingId))
    return departsAt(hold.value, listing)
  })
