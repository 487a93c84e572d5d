import * as Effect from "effect/Effect"
import * as Schema from "effect/Schema"
import type { StoreUnavailable } from "../../domain/base/errors.ts"
import { earliestZone, type Instant, instantOf } from "../../domain/base/time.ts"
import { DocumentId, LocalDate, LocalTime, TimeZone } from "../../domain/base/values.ts"
import { isFromCheckout, type Saga } from "../../domain/payment/documents.ts"
import { collection, readable, type Snapshot } from "../../domain/store/collection.ts"
import { type Firestore, useStore } from "../../services/Firestore.ts"

// Only these few fields are needed, so capture does not have to know what a booking or a listing is.
const Place = Schema.Struct({ listingId: DocumentId, date: LocalDate, startTime: LocalTime })
const [holds, bookings] = [collection("holds", Place), collection("bookings", Place)]
const listings = collection("listings", Schema.Struct({ timeZone: TimeZone }))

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
  const store = yield* useStore
  const [hold, booking] = yield* store.get(holds.doc(saga.ref.id), bookings.doc(saga.ref.id))
  const { listingId, date, startTime } = { ...readable(booking), ...readable(hold) }
  if (listingId === undefined || date === undefined || startTime === undefined) return null
  const [listing] = yield* store.get(listings.doc(listingId))
  return instantOf(date, startTime, readable(listing).timeZone ?? earliestZone)
})
