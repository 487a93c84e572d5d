import * as Effect from "effect/Effect"
import type { Refused } from "../../domain/base/errors.ts"
import { UpdateDepartureInput } from "../../domain/catalog/availability-input.ts"
import { listings } from "../../domain/catalog/documents.ts"
import { refreshWrites } from "../../domain/catalog/events.ts"
import { faultInOwnPrices } from "../../domain/catalog/tickets.ts"
import { availabilityOf } from "../../domain/inventory/documents.ts"
import { reofferSeats } from "../../domain/inventory/ledger.ts"
import type { AvailabilityChange } from "../../domain/results.ts"
import { audited, type Stamp } from "../../domain/store/journal.ts"
import { guarded, update } from "../../domain/store/write.ts"
import type { Reader } from "../../services/Firestore.ts"
import { commitPlanned } from "../shared/commit.ts"
import { type Program, program } from "../shared/program.ts"
import { type NoListing, requireListing } from "./listing.ts"

const planChange = Effect.fnUntraced(function* (
  reader: Reader,
  { listingId, date, ...change }: UpdateDepartureInput,
  stamp: Stamp,
) {
  const [stored, day] = yield* reader.get(listings.doc(listingId), availabilityOf(listingId).doc(date))
  const listing = yield* requireListing(stored)
  const fault = faultInOwnPrices(change.ticketPrices ?? {}, listing.value, "ticketPrices")
  if (fault !== null) return yield* fault

  const writes = update(day, { departures: yield* Effect.fromResult(reofferSeats(day, change)) })
  if (writes.length === 0) return { result: { daysChanged: 0 }, writes }
  const row = audited(stamp, { action: "updateDeparture", listingId })
  return { result: { daysChanged: 1 }, writes: guarded([...writes, ...refreshWrites(listing, stamp), row], listing) }
})

type UpdateRefusal = NoListing | "seats_in_use" | "day_inconsistent" | "departure_not_found" | "departure_closed"

/**
 * Changes one departure's capacity, prices or whether it is closed, and leaves the rest of its day. What is not given
 * stays as it is. It needs no review, and it refuses to cut the capacity below the seats that are taken.
 *
 * @example
 * yield* updateDeparture({ listingId, date: "2027-06-12", startTime: "10:00", ticketPrices: { adult: 5500 } })
 */
export const updateDeparture: Program<UpdateDepartureInput, AvailabilityChange, Refused<UpdateRefusal>> = program(
  "updateDeparture",
  UpdateDepartureInput,
  (change) => commitPlanned((reader, stamp) => planChange(reader, change, stamp)),
)
