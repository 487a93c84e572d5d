import * as Effect from "effect/Effect"
import { parseReservation } from "../../domain/booking/checkout-state.ts"
import { bookings, holds } from "../../domain/booking/documents.ts"
import { listings } from "../../domain/catalog/documents.ts"
import type { StoreUnavailable } from "../../domain/errors.ts"
import { isFromCheckout, type Saga } from "../../domain/payment/documents.ts"
import { readable, type Snapshot } from "../../domain/store/collection.ts"
import { type Instant, instantOf } from "../../domain/time.ts"
import { Firestore } from "../../services/Firestore.ts"

/** No place's clocks are further ahead, so no departure with a given local time leaves earlier than it would here. */
const earliestZone = "Pacific/Kiritimati"

/**
 * When a payment's departure leaves, or null for a host's own saga, which has none. A saga in format 1 does not record
 * it, so it is then worked out from the hold or the booking, and from the listing's time zone. If the listing is gone,
 * the earliest possible instant is taken, since a card that is charged too late is the worse mistake.
 */
export const readDeparture = Effect.fnUntraced(function* (
  saga: Snapshot<Saga>,
): Effect.fn.Return<Instant | null, StoreUnavailable, Firestore> {
  const { seatsDepartAt = null } = readable(saga)
  if (seatsDepartAt !== null || !isFromCheckout(readable(saga))) return seatsDepartAt
  const store = yield* Firestore
  const [hold, booking] = yield* store.get(holds.doc(saga.ref.id), bookings.doc(saga.ref.id))
  const { seats } = parseReservation({ hold, booking })
  if (seats === null) return null
  const [listing] = yield* store.get(listings.doc(seats.listingId))
  return instantOf(seats.date, seats.startTime, readable(listing).timeZone ?? earliestZone)
})
