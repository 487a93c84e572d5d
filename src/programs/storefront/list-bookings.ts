import * as Effect from "effect/Effect"
import * as Num from "effect/Number"
import * as Stream from "effect/Stream"
import { Refused } from "../../domain/base/errors.ts"
import { type Booking, bookings, onDay } from "../../domain/booking/documents.ts"
import { availabilityOf } from "../../domain/inventory/documents.ts"
import { ListBookingsInput } from "../../domain/inventory/input.ts"
import type { ManifestEntry } from "../../domain/results.ts"
import { type Existing, readable, undecodable } from "../../domain/store/collection.ts"
import type { Query } from "../../domain/store/query.ts"
import { type Reader, useStore } from "../../services/Firestore.ts"
import { pageSize, pagesOf } from "../shared/pages.ts"
import { type Program, program } from "../shared/program.ts"

/** A booking that does not decode is an error, since a list that silently leaves someone out is worse than none. */
export const entriesOf = (
  rows: ReadonlyArray<Existing<Booking>>,
): Effect.Effect<ReadonlyArray<ManifestEntry>, Refused<"record_undecodable">> =>
  Effect.forEach(rows, (row) =>
    row._tag === "Found" ? Effect.succeed({ ...row.value, sagaId: row.ref.id }) : Effect.fail(undecodable(row)),
  )

export const oldestFirst = (a: ManifestEntry, b: ManifestEntry): number => (a.createdAt ?? 0) - (b.createdAt ?? 0)

const confirmedOn = ({ listingId, date, startTime, after, limit = pageSize }: ListBookingsInput): Query<Booking> => ({
  collection: bookings,
  where: [...onDay(listingId, date, startTime), ["status", "==", "CONFIRMED"]],
  after: after === undefined ? undefined : { id: after },
  limit,
})

/** A whole manifest has at most this many characters as JSON, which is some 15,000 bookings that have no `details`. */
const maxCharacters = 8_000_000

const readWhole = Effect.fnUntraced(function* (reader: Reader, query: Query<Booking>) {
  const manifest: Array<ManifestEntry> = []
  let characters = 0
  yield* Stream.runForEach(Stream.mapEffect(pagesOf(reader, query), entriesOf), (page) => {
    manifest.push(...page)
    characters += JSON.stringify(page).length
    const detail = "Expected a limit, because the manifest is over 8 MB and must be read in pages"
    return characters > maxCharacters
      ? Effect.fail(new Refused({ reason: "invalid_input", field: "limit", detail }))
      : Effect.void
  })
  return manifest
})

/**
 * The manifest: the confirmed bookings of one day, or of one departure, by start time and then oldest first. One of over
 * 8 MB is refused, and is read in pages with `limit` and `after`.
 *
 * @example
 * const manifest = yield* listBookings({ listingId, date: "2027-06-12", startTime: "10:00" })
 */
export const listBookings: Program<
  ListBookingsInput,
  ReadonlyArray<ManifestEntry>,
  Refused<"record_undecodable">
> = program(
  "listBookings",
  ListBookingsInput,
  Effect.fnUntraced(function* (input) {
    const { listingId, date, startTime } = input
    const store = yield* useStore
    if ((input.limit ?? input.after) !== undefined) return yield* entriesOf(yield* store.query(confirmedOn(input)))

    const dayRefs = startTime === undefined ? [] : [availabilityOf(listingId).doc(date)]
    const [days, manifest] = yield* Effect.all([store.get(...dayRefs), readWhole(store, confirmedOn(input))], {
      concurrency: 2,
    })
    // A query does not find a booking whose start time is damaged. So if seats are unaccounted for, the day is searched.
    const departure = days.flatMap((day) => readable(day).departures ?? []).find((each) => each.startTime === startTime)
    if ((departure?.booked ?? 0) > Num.sumAll(manifest.map(({ quantity }) => quantity)))
      yield* Stream.runForEach(pagesOf(store, confirmedOn({ listingId, date })), (page) =>
        entriesOf(page.filter((row) => readable(row).startTime === undefined)),
      )
    return manifest.toSorted((a, b) => a.startTime.localeCompare(b.startTime) || oldestFirst(a, b))
  }),
)
