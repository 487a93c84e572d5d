import * as Effect from "effect/Effect"
import * as Stream from "effect/Stream"
import type { Listing } from "../../domain/catalog/documents.ts"
import { Refused, type StoreUnavailable } from "../../domain/errors.ts"
import type { InvalidInput } from "../../domain/input.ts"
import { type Clash, clashesIn, type Timetable } from "../../domain/inventory/clashes.ts"
import { hasFutureSeats, isWellFormed } from "../../domain/inventory/ledger.ts"
import type { Found } from "../../domain/store/collection.ts"
import { type Instant, instantOf, localDate } from "../../domain/time.ts"
import type { Reader } from "../../services/Firestore.ts"
import { dayPagesOf } from "./listing.ts"

const clashRefusal = ({ pair: [first, second] }: Clash): InvalidInput =>
  new Refused({
    reason: "invalid_input",
    field: "changes.timeZone",
    detail: `Expected a zone in which the departures of ${first.date} ${first.startTime} and ${second.date} ${second.startTime} are different instants`,
  })

/**
 * Checks that a listing may move to another time zone. A seat is sold for a moment in time, which another zone would
 * move, so no future seat may be taken. Another zone also skips other local times, so it must not make two departures
 * one instant.
 */
export const checkNewZone = Effect.fnUntraced(function* (
  reader: Reader,
  { ref, value: listing }: Found<Listing>,
  newZone: string,
  now: Instant,
): Effect.fn.Return<void, Refused<"time_zone_fixed" | "invalid_input"> | StoreUnavailable> {
  const [today, newToday] = [localDate(now, listing.timeZone), localDate(now, newZone)]
  const isNew = ({ at, pair: [first, second] }: Clash): boolean =>
    at > now &&
    instantOf(first.date, first.startTime, listing.timeZone) !==
      instantOf(second.date, second.startTime, listing.timeZone)

  const pages = dayPagesOf(reader, ref.id, newToday < today ? newToday : today)
  // A clash can span midnight, so the last day of each page is carried over and looked at again with the next page.
  yield* Stream.runFoldEffect(
    pages,
    (): ReadonlyArray<Timetable> => [],
    Effect.fnUntraced(function* (carried, days) {
      if (days.some((day) => day.ref.id >= today && hasFutureSeats(day, listing.timeZone, now))) {
        return yield* new Refused({ reason: "time_zone_fixed", field: "timeZone" })
      }
      const timetables = [...carried, ...days.filter(isWellFormed).map(({ value }) => value)]
      const clash = clashesIn(timetables, newZone).find(isNew)
      return clash === undefined ? timetables.slice(-1) : yield* clashRefusal(clash)
    }),
  )
})
