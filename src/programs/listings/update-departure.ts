import * as Effect from "effect/Effect"
import { UpdateDepartureInput } from "../../domain/catalog/availability-input.ts"
import { listings } from "../../domain/catalog/documents.ts"
import { refreshWrites } from "../../domain/catalog/events.ts"
import { ticketTypesOf, unknownTicketIn } from "../../domain/catalog/tickets.ts"
import type { Refused, StoreUnavailable } from "../../domain/errors.ts"
import { parseInput } from "../../domain/input.ts"
import { availabilityOf } from "../../domain/inventory/documents.ts"
import { reofferSeats } from "../../domain/inventory/ledger.ts"
import { audited } from "../../domain/journal.ts"
import type { AvailabilityChange } from "../../domain/results.ts"
import { guarded, update } from "../../domain/store/write.ts"
import { Firestore } from "../../services/Firestore.ts"
import { withinAttempt } from "../../support/deadlines.ts"
import { measured } from "../../support/metrics.ts"
import { retryOnConflict } from "../../support/retries.ts"
import { commit, newStamp } from "../shared/commit.ts"
import { type NoListing, requireListing } from "./listing.ts"

/**
 * Changes one departure's capacity, prices or whether it is closed, and leaves the rest of its day. What is not given
 * stays as it is. It needs no review, and it refuses to cut the capacity below the seats that are taken.
 *
 * @example
 * yield* updateDeparture({ listingId, date: "2027-06-12", startTime: "10:00", ticketPrices: { adult: 5500 } })
 */
export const updateDeparture = Effect.fn("updateDeparture")(
  function* (
    input: UpdateDepartureInput,
  ): Effect.fn.Return<
    AvailabilityChange,
    | Refused<
        NoListing | "invalid_input" | "seats_in_use" | "day_inconsistent" | "departure_not_found" | "departure_closed"
      >
    | StoreUnavailable,
    Firestore
  > {
    const { listingId, date, ...change } = yield* parseInput(UpdateDepartureInput, input)
    const store = yield* Firestore
    const attempt = Effect.gen(function* () {
      const [stored, day] = yield* store.get(listings.doc(listingId), availabilityOf(listingId).doc(date))
      const listing = yield* requireListing(stored)
      const unknown = unknownTicketIn(change.ticketPrices ?? {}, ticketTypesOf(listing.value), "ticketPrices")
      if (unknown !== null) return yield* unknown

      const writes = update(day, { departures: yield* Effect.fromResult(reofferSeats(day, change)) })
      if (writes.length === 0) return { daysChanged: 0 }
      const stamp = yield* newStamp
      const row = audited(stamp, { action: "updateDeparture", listingId })
      yield* commit(guarded([...writes, ...refreshWrites(listing, stamp), row], listing))
      return { daysChanged: 1 }
    })
    return yield* retryOnConflict(attempt)
  },
  withinAttempt,
  measured("updateDeparture"),
)
