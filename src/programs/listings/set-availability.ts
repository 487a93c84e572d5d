import * as Arr from "effect/Array"
import * as Effect from "effect/Effect"
import { Refused, type StoreUnavailable } from "../../domain/base/errors.ts"
import type { InvalidInput } from "../../domain/base/input.ts"
import { clocksGoForward, dateAfter } from "../../domain/base/time.ts"
import { SetAvailabilityInput } from "../../domain/catalog/availability-input.ts"
import { listings } from "../../domain/catalog/documents.ts"
import { catalogEvent } from "../../domain/catalog/events.ts"
import { faultInOwnPrices } from "../../domain/catalog/tickets.ts"
import { clashesIn, type Timetable, type WallTime } from "../../domain/inventory/clashes.ts"
import { availabilityOf } from "../../domain/inventory/documents.ts"
import { isWellFormed, offerSeats } from "../../domain/inventory/ledger.ts"
import type { AvailabilityChange } from "../../domain/results.ts"
import { audited, type Stamp } from "../../domain/store/journal.ts"
import { createOrUpdate, type Write } from "../../domain/store/write.ts"
import type { Reader } from "../../services/Firestore.ts"
import { transact } from "../shared/commit.ts"
import { type Program, program } from "../shared/program.ts"
import { type NoListing, requireListing } from "./listing.ts"

/** Where the input names that departure, if it does. */
const fieldOf = (days: ReadonlyArray<Timetable>, { date, startTime }: WallTime): string | undefined => {
  const day = days.findIndex((each) => each.date === date)
  const departure = days[day]?.departures.findIndex((each) => each.startTime === startTime) ?? -1
  return departure === -1 ? undefined : `days.${day}.departures.${departure}.startTime`
}

/**
 * Refuses a new departure that leaves at the same instant as another. Two that are both stored already pass, since
 * each may have seats in use, and then neither can be dropped.
 */
const checkInstants = Effect.fnUntraced(function* (
  reader: Reader,
  { listingId, days }: SetAvailabilityInput,
  timeZone: string,
): Effect.fn.Return<void, InvalidInput | StoreUnavailable> {
  const availability = availabilityOf(listingId)
  // A clash can span midnight, so the day before each given day matters too.
  const dates = new Set(days.flatMap(({ date }) => [dateAfter(date, -1), date]))
  for (const date of [...dates].filter((each) => clocksGoForward(each, timeZone))) {
    const snapshots = yield* reader.get(availability.doc(date), availability.doc(dateAfter(date, 1)))
    const before = snapshots.map((day) => ({
      date: day.ref.id,
      departures: isWellFormed(day) ? day.value.departures : [],
    }))
    const after = before.map((stored) => days.find((given) => given.date === stored.date) ?? stored)
    const added = clashesIn(after, timeZone)
      .flatMap(({ pair }) => pair)
      .find((departure) => fieldOf(before, departure) === undefined)
    if (added !== undefined) {
      return yield* new Refused({
        reason: "invalid_input",
        field: fieldOf(days, added) ?? "days",
        detail:
          "Expected an instant of its own, but the clocks go forward, so another departure leaves at the same one",
      })
    }
  }
})

/** The stored days are read a quarter at a time, since they must fit in memory beside all of the writes. */
const daysPerRead = 92

const planDays = Effect.fnUntraced(function* (reader: Reader, input: SetAvailabilityInput, stamp: Stamp) {
  const { listingId, days } = input
  const [stored] = yield* reader.get(listings.doc(listingId))
  const listing = yield* requireListing(stored)
  const { slug, status, timeZone } = listing.value
  yield* checkInstants(reader, input, timeZone)
  for (const [day, { departures }] of days.entries()) {
    for (const [index, { ticketPrices }] of departures.entries()) {
      const fault = faultInOwnPrices(ticketPrices ?? {}, listing.value, `days.${day}.departures.${index}.ticketPrices`)
      if (fault !== null) return yield* fault
    }
  }

  const availability = availabilityOf(listingId)
  const dayWrites: Array<Write> = []
  for (const page of Arr.chunksOf(days, daysPerRead)) {
    const storedDays = yield* reader.get(...page.map(({ date }) => availability.doc(date)))
    for (const [index, day] of storedDays.entries()) {
      const departures = yield* Effect.fromResult(offerSeats(day, page[index]?.departures ?? []))
      dayWrites.push(...createOrUpdate(day, { date: day.ref.id, departures }))
    }
  }
  const result = { daysChanged: dayWrites.length }
  if (dayWrites.length === 0) return { result, writes: [] }
  const refresh = status === "PUBLISHED" ? [catalogEvent("listing.refresh_requested", { listingId, slug }, stamp)] : []
  return { result, writes: [...dayWrites, ...refresh, audited(stamp, { action: "setAvailability", listingId })] }
})

/**
 * Sets the departures of up to 366 days, either all of them or none. It never changes `held` or `booked`. It refuses to
 * cut capacity below them, or to drop a departure that has any.
 *
 * @example
 * yield* setAvailability({ listingId, days: [{ date: "2027-06-12", departures: [{ startTime: "18:30", capacity: 12 }] }] })
 */
export const setAvailability: Program<
  SetAvailabilityInput,
  AvailabilityChange,
  Refused<NoListing | "seats_in_use" | "day_inconsistent">
> = program("setAvailability", SetAvailabilityInput, (offered) =>
  transact((reader, stamp) => planDays(reader, offered, stamp)),
)
