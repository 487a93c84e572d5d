import * as Arr from "effect/Array"
import * as Clock from "effect/Clock"
import * as Effect from "effect/Effect"
import * as Option from "effect/Option"
import { Refused } from "../../domain/base/errors.ts"
import { dateAfter, type Instant } from "../../domain/base/time.ts"
import { checkOnSale, type NotOnSale } from "../../domain/booking/order.ts"
import { maxDeparturesPerDay } from "../../domain/catalog/availability-input.ts"
import { type Listing, listings, organizations } from "../../domain/catalog/documents.ts"
import { saleRulesOf, ticketTypesOf, ticketTypesOn } from "../../domain/catalog/offer.ts"
import { availabilityOf, type Day } from "../../domain/inventory/documents.ts"
import { GetAvailabilityInput } from "../../domain/inventory/input.ts"
import { saleStatesOn } from "../../domain/inventory/ledger.ts"
import type { CalendarEntry } from "../../domain/results.ts"
import type { Snapshot } from "../../domain/store/collection.ts"
import { useStore } from "../../services/Firestore.ts"
import { type NoListing, requireListing } from "../listings/listing.ts"
import { type Program, program } from "../shared/program.ts"

const entriesOf = (day: Snapshot<Day>, listing: Listing, now: Instant): ReadonlyArray<CalendarEntry> =>
  saleStatesOn(day, saleRulesOf(listing), now).map(({ departure, ...state }) => ({
    date: day.ref.id,
    startTime: departure.startTime,
    ...state,
    ticketPrices: Object.fromEntries(ticketTypesOn(listing, departure).map(({ id, priceMinor }) => [id, priceMinor])),
  }))

/** Memory grows with the departures and their prices, so this is the most that is read at once, or returned. */
const maxDeparturesOf = (listing: Listing): number => Math.floor(90_000 / Math.max(10, ticketTypesOf(listing).length))

/**
 * The departures on up to 92 local dates, in order, for a calendar. A departure is AVAILABLE or LIMITED exactly when
 * the ledger would give a checkout one of its seats. A month usually takes two round trips.
 *
 * @example
 * const june = yield* getAvailability({ listingId, from: "2027-06-01", to: "2027-06-30" })
 */
export const getAvailability: Program<
  GetAvailabilityInput,
  ReadonlyArray<CalendarEntry>,
  Refused<NoListing | NotOnSale>
> = program(
  "getAvailability",
  GetAvailabilityInput,
  Effect.fnUntraced(function* ({ listingId, from, to }) {
    const store = yield* useStore
    const [stored] = yield* store.get(listings.doc(listingId))
    const listing = (yield* requireListing(stored)).value
    const dates = Arr.unfold(from, (date) =>
      date > to ? Option.none() : Option.some([date, dateAfter(date, 1)] as const),
    )

    const now = yield* Clock.currentTimeMillis
    const calendar: Array<CalendarEntry> = []
    const maxDepartures = maxDeparturesOf(listing)
    for (const some of Arr.chunksOf(dates, Math.floor(maxDepartures / maxDeparturesPerDay))) {
      const dayRefs = some.map((date) => availabilityOf(listingId).doc(date))
      const [organization, ...days] = yield* store.get(organizations.doc(listing.organizationId), ...dayRefs)
      yield* Effect.fromResult(checkOnSale(listing, organization))
      for (const day of days) {
        calendar.push(...entriesOf(day, listing, now))
        const detail = `Expected a date before ${day.ref.id}, so that there are at most ${maxDepartures} departures`
        if (calendar.length > maxDepartures) return yield* new Refused({ reason: "invalid_input", field: "to", detail })
      }
    }
    return calendar
  }),
)
