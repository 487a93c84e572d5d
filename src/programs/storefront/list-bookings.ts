import * as Effect from "effect/Effect"
import type { Refused } from "../../domain/base/errors.ts"
import { type Booking, bookings } from "../../domain/booking/documents.ts"
import { ListBookingsInput } from "../../domain/inventory/input.ts"
import type { ManifestEntry } from "../../domain/results.ts"
import { type Existing, readable, undecodable } from "../../domain/store/collection.ts"
import { useStore } from "../../services/Firestore.ts"
import { allRows } from "../shared/pages.ts"
import { type Program, program } from "../shared/program.ts"

/** Oldest first. A booking that does not decode is an error, since a list that silently leaves someone out is worse than none. */
export const entriesOf = (
  rows: ReadonlyArray<Existing<Booking>>,
): Effect.Effect<ReadonlyArray<ManifestEntry>, Refused<"record_undecodable">> =>
  Effect.forEach(rows, (row) =>
    row._tag === "Found" ? Effect.succeed({ ...row.value, sagaId: row.ref.id }) : Effect.fail(undecodable(row)),
  ).pipe(Effect.map((entries) => entries.toSorted((a, b) => (a.createdAt ?? 0) - (b.createdAt ?? 0))))

/**
 * The manifest: the confirmed bookings of one day, or of one departure, by start time and then oldest first.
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
  Effect.fnUntraced(function* ({ listingId, date, startTime }) {
    const rows = yield* allRows(yield* useStore, {
      collection: bookings,
      where: [
        ["date", "==", date],
        ["listingId", "==", listingId],
        ["status", "==", "CONFIRMED"],
      ],
    })
    const wanted = rows.filter((row) => startTime === undefined || (readable(row).startTime ?? startTime) === startTime)
    return (yield* entriesOf(wanted)).toSorted((a, b) => a.startTime.localeCompare(b.startTime))
  }),
)
