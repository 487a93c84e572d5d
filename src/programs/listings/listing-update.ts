import * as Arr from "effect/Array"
import * as Effect from "effect/Effect"
import * as Stream from "effect/Stream"
import { Refused, type StoreUnavailable } from "../../domain/base/errors.ts"
import { withoutUndefined } from "../../domain/base/fields.ts"
import type { InvalidInput } from "../../domain/base/input.ts"
import { type Instant, localDate } from "../../domain/base/time.ts"
import { type Listing, slugs } from "../../domain/catalog/documents.ts"
import { catalogEvent } from "../../domain/catalog/events.ts"
import { checkListing, ListingUpdateInput, spelledAsStored } from "../../domain/catalog/listing-input.ts"
import { ticketTypesOf } from "../../domain/catalog/offer.ts"
import { ticketFields } from "../../domain/catalog/tickets.ts"
import { ownPriceOf } from "../../domain/inventory/documents.ts"
import type { ListingState } from "../../domain/results.ts"
import { type Found, readable } from "../../domain/store/collection.ts"
import { audited, type Stamp } from "../../domain/store/journal.ts"
import { update } from "../../domain/store/write.ts"
import type { Reader } from "../../services/Firestore.ts"
import { transact } from "../shared/commit.ts"
import { type Program, program } from "../shared/program.ts"
import { dayPagesOf, type NoEdit, readListingToEdit, stateOf } from "./listing.ts"
import { checkNewZone } from "./new-time-zone.ts"

const wasEverPublished = Effect.fnUntraced(function* (reader: Reader, { ref, value }: Found<Listing>) {
  if (value.status !== "DRAFT") return true
  const [claim] = yield* reader.get(slugs.doc(value.slug))
  return readable(claim).listingId === ref.id
})

/**
 * A departure's own prices need no review, so an edit must not give them a new meaning. It would if it changed the
 * currency, or brought back a ticket type for which an old price is still stored.
 */
const checkOwnPrices = (
  reader: Reader,
  { ref, value: before }: Found<Listing>,
  after: Listing,
  now: Instant,
): Effect.Effect<void, InvalidInput | StoreUnavailable> => {
  const idsOf = (listing: Listing): ReadonlyArray<string> => ticketTypesOf(listing).map(({ id }) => id)
  const [field, affected] =
    after.currency === before.currency
      ? ["changes.ticketTypes", Arr.difference(idsOf(after), idsOf(before))]
      : ["changes.currency", idsOf(after)]
  if (affected.length === 0) return Effect.void
  return dayPagesOf(reader, ref.id, localDate(now, before.timeZone)).pipe(
    Stream.flattenIterable,
    Stream.runForEach((day) => {
      const id = affected.find((each) =>
        readable(day).departures?.some((departure) => ownPriceOf(departure, each) !== null),
      )
      const detail = `Expected no departure with a price of its own for ${id}, but ${day.ref.id} has one. Clear its ticketPrices first`
      return id === undefined ? Effect.void : Effect.fail(new Refused({ reason: "invalid_input", field, detail }))
    }),
  )
}

const planUpdate = Effect.fnUntraced(function* (
  reader: Reader,
  { changes, ...target }: ListingUpdateInput,
  stamp: Stamp,
) {
  const { listingId } = target
  const listing = yield* readListingToEdit(reader, target)
  const before = listing.value
  const edits = spelledAsStored(withoutUndefined(changes), before)
  if (update(listing, edits).length === 0) return { result: stateOf(listingId, before), writes: [] }

  const wasPublished = before.status === "PUBLISHED" || before.status === "PAUSED"
  const patch = {
    ...edits,
    ...ticketFields(edits.ticketTypes),
    version: before.version + 1,
    status: wasPublished ? ("IN_REVIEW" as const) : before.status,
  }
  const after = { ...before, ...patch }
  yield* Effect.fromResult(checkListing(after))
  yield* checkOwnPrices(reader, listing, after, stamp.at)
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
 * Changes a listing's content. A PUBLISHED or PAUSED listing goes to IN_REVIEW and leaves the catalogue until it is
 * published again. Saving what is already there changes nothing, and so withdraws nothing.
 *
 * @example
 * const { status } = yield* listingUpdate({ listingId, changes: { priceMinor: 2500 } })
 */
export const listingUpdate: Program<
  ListingUpdateInput,
  ListingState,
  Refused<NoEdit | "slug_fixed" | "time_zone_fixed">
> = program("listingUpdate", ListingUpdateInput, (edit) => transact((reader, stamp) => planUpdate(reader, edit, stamp)))
