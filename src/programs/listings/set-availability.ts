import * as Effect from "effect/Effect"
import { availabilityOf, listings } from "../../domain/catalog/documents.ts"
import { catalogEvent } from "../../domain/catalog/events.ts"
import { offerSeats } from "../../domain/catalog/ledger.ts"
import { SetAvailabilityInput } from "../../domain/catalog/listing-input.ts"
import type { Refused, StoreUnavailable } from "../../domain/errors.ts"
import { decodeInput } from "../../domain/input.ts"
import { audited, type Stamp } from "../../domain/journal.ts"
import { createOrUpdate, type Write } from "../../domain/store/write.ts"
import type { Firestore, Reader } from "../../services/Firestore.ts"
import { withinAttempt } from "../../services/resilience.ts"
import { transact } from "../shared/commit.ts"
import { requireListing } from "./listing.ts"

export interface AvailabilityChange {
  readonly daysChanged: number
}

const planDays = Effect.fnUntraced(function* (reader: Reader, { listingId, days }: SetAvailabilityInput, stamp: Stamp) {
  const availability = availabilityOf(listingId)
  const [stored, ...storedDays] = yield* reader.get(
    listings.doc(listingId),
    ...days.map(({ date }) => availability.doc(date)),
  )
  const { slug, status } = (yield* requireListing(stored)).value

  const writes: Array<Write> = []
  for (const [index, day] of storedDays.entries()) {
    const departures = yield* Effect.fromResult(offerSeats(day, days[index]?.departures ?? []))
    writes.push(...createOrUpdate(day, { date: day.ref.id, departures }))
  }
  const result = { daysChanged: writes.length }
  if (writes.length === 0) return { result, writes }
  const refresh = status === "PUBLISHED" ? [catalogEvent("listing.refresh_requested", { listingId, slug }, stamp)] : []
  return { result, writes: [...writes, ...refresh, audited(stamp, { action: "setAvailability", listingId })] }
})

/**
 * Sets the departures of up to 366 days, all of them or none. It never changes `held` or `booked`, and refuses to
 * cut capacity below them or to drop a departure that has any.
 */
export const setAvailability: (
  input: SetAvailabilityInput,
) => Effect.Effect<AvailabilityChange, Refused | StoreUnavailable, Firestore> = Effect.fn("setAvailability")(function* (
  input,
) {
  const offered = yield* Effect.fromResult(decodeInput(SetAvailabilityInput, input))
  return yield* transact((reader, stamp) => planDays(reader, offered, stamp))
}, withinAttempt)
