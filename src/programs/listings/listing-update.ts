import * as Effect from "effect/Effect"
import * as Record from "effect/Record"
import { availabilityOf, type Listing, listings, slugs } from "../../domain/catalog/documents.ts"
import { catalogEvent } from "../../domain/catalog/events.ts"
import {
  type Clash,
  clashesIn,
  daysPerPage,
  hasFutureSeats,
  isWellFormed,
  type Timetable,
} from "../../domain/catalog/ledger.ts"
import { ListingUpdateInput, spelledAsStored } from "../../domain/catalog/listing-input.ts"
import { Refused, type StoreUnavailable } from "../../domain/errors.ts"
import { decodeInput } from "../../domain/input.ts"
import { audited, type Stamp } from "../../domain/journal.ts"
import { type Found, readable } from "../../domain/store/collection.ts"
import { byId } from "../../domain/store/query.ts"
import { update } from "../../domain/store/write.ts"
import { type Instant, instantOf, localDate } from "../../domain/time.ts"
import type { Firestore, Reader } from "../../services/Firestore.ts"
import { withinAttempt } from "../../services/resilience.ts"
import { transact } from "../shared/commit.ts"
import { eachPage } from "../shared/pages.ts"
import { type ListingState, requireListing, stateOf } from "./listing.ts"

const wasEverPublished = Effect.fnUntraced(function* (reader: Reader, { ref, value }: Found<Listing>) {
  if (value.status !== "DRAFT") return true
  const [claim] = yield* reader.get(slugs.doc(value.slug))
  return readable(claim).listingId === ref.id
})

const clashRefusal = ({ pair: [first, second] }: Clash): Refused =>
  new Refused({
    reason: "invalid_input",
    field: "changes.timeZone",
    detail: `Expected a zone in which the departures of ${first.date} ${first.startTime} and ${second.date} ${second.startTime} are different instants`,
  })

/**
 * A seat is sold for a moment in time, and another zone would move that moment. Another zone also skips other times,
 * so it can make two departures one instant. Two that are one instant already do not stand in its way.
 */
const checkNewZone = Effect.fnUntraced(function* (
  reader: Reader,
  { ref, value: listing }: Found<Listing>,
  newZone: string,
  now: Instant,
): Effect.fn.Return<void, Refused | StoreUnavailable> {
  const [today, newToday] = [localDate(now, listing.timeZone), localDate(now, newZone)]
  const isNew = ({ at, pair: [first, second] }: Clash): boolean =>
    at > now &&
    instantOf(first.date, first.startTime, listing.timeZone) !==
      instantOf(second.date, second.startTime, listing.timeZone)

  let timetables: ReadonlyArray<Timetable> = []
  yield* eachPage(
    reader,
    {
      collection: availabilityOf(ref.id),
      where: [[byId, ">=", newToday < today ? newToday : today]],
      limit: daysPerPage(listing),
    },
    (days) => {
      if (days.some((day) => day.ref.id >= today && hasFutureSeats(day, listing.timeZone, now))) {
        return Effect.fail(new Refused({ reason: "time_zone_fixed", field: "timeZone" }))
      }
      // A clash can span midnight, so the last day of one page is looked at again with the next page.
      timetables = [...timetables.slice(-1), ...days.filter(isWellFormed).map(({ value }) => value)]
      const clash = clashesIn(timetables, newZone).find(isNew)
      return clash === undefined ? Effect.void : Effect.fail(clashRefusal(clash))
    },
  )
})

const planUpdate = Effect.fnUntraced(function* (
  reader: Reader,
  { listingId, version, changes }: ListingUpdateInput,
  stamp: Stamp,
) {
  const [stored] = yield* reader.get(listings.doc(listingId))
  const listing = yield* requireListing(stored, version)
  const before = listing.value
  const given = Record.filter(changes as Record<string, unknown>, (value) => value !== undefined) as Partial<Listing>
  const edits = spelledAsStored(given, before)
  if (update(listing, edits).length === 0) return { result: stateOf(listingId, before), writes: [] }

  const wasPublished = before.status === "PUBLISHED"
  const patch = { ...edits, version: before.version + 1, status: wasPublished ? ("IN_REVIEW" as const) : before.status }
  const after = { ...before, ...patch }
  if (after.slug !== before.slug && (yield* wasEverPublished(reader, listing))) {
    return yield* new Refused({ reason: "slug_fixed", field: "slug" })
  }
  if (after.timeZone !== before.timeZone) yield* checkNewZone(reader, listing, after.timeZone, stamp.at)
  return {
    result: stateOf(listingId, after),
    writes: [
      ...update(listing, patch),
      ...(wasPublished
        ? [catalogEvent("listing.review_required", { listingId, slug: after.slug, version: after.version }, stamp)]
        : []),
      audited(stamp, { action: "listingUpdate", listingId }),
    ],
  }
})

/**
 * Changes a listing's content. A PUBLISHED listing goes to IN_REVIEW and leaves the catalogue until it is published
 * again. Saving what is already there changes nothing, and so withdraws nothing.
 */
export const listingUpdate: (
  input: ListingUpdateInput,
) => Effect.Effect<ListingState, Refused | StoreUnavailable, Firestore> = Effect.fn("listingUpdate")(function* (input) {
  const edit = yield* Effect.fromResult(decodeInput(ListingUpdateInput, input))
  return yield* transact((reader, stamp) => planUpdate(reader, edit, stamp))
}, withinAttempt)
