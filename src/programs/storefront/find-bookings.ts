import * as Effect from "effect/Effect"
import type { Refused } from "../../domain/base/errors.ts"
import { bookings } from "../../domain/booking/documents.ts"
import { FindBookingsInput } from "../../domain/booking/input.ts"
import type { ManifestEntry } from "../../domain/results.ts"
import { useStore } from "../../services/Firestore.ts"
import { allRows } from "../shared/pages.ts"
import { type Program, program } from "../shared/program.ts"
import { entriesOf, oldestFirst } from "./list-bookings.ts"

/**
 * The bookings that have this reference, in any status, oldest first. There is nearly always one or none. The reference
 * may be in either case, with or without its hyphen.
 *
 * @example
 * const [booking] = yield* findBookings({ reference: "k7qm 29xf" })
 */
export const findBookings: Program<
  FindBookingsInput,
  ReadonlyArray<ManifestEntry>,
  Refused<"record_undecodable">
> = program(
  "findBookings",
  FindBookingsInput,
  Effect.fnUntraced(function* ({ reference }) {
    const rows = yield* allRows(yield* useStore, { collection: bookings, where: [["reference", "==", reference]] })
    return (yield* entriesOf(rows)).toSorted(oldestFirst)
  }),
)
