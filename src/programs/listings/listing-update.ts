import * as Effect from "effect/Effect"
import * as Stream from "effect/Stream"
import { type Listing, slugs } from "../../domain/catalog/documents.ts"
import { catalogEvent } from "../../domain/catalog/events.ts"
import { checkPartyLimits, ListingUpdateInput, spelledAsStored } from "../../domain/catalog/listing-input.ts"
import { Refused, type StoreUnavailable } from "../../domain/errors.ts"
import { withoutUndefined } from "../../domain/fields.ts"
import { type InvalidInput, parseInput } from "../../domain/input.ts"
import { availabilityOf, ownPricesOf } from "../../domain/inventory/documents.ts"
import { daysPerPage } from "../../domain/inventory/ledger.ts"
import { audited, type Stamp } from "../../domain/journal.ts"
import type { ListingState } from "../../domain/results.ts"
import { type Found, readable } from "../../domain/store/collection.ts"
import { byId } from "../../domain/store/query.ts"
import { update } from "../../domain/store/write.ts"
import { type Instant, localDate } from "../../domain/time.ts"
import type { Firestore, Reader } from "../../services/Firestore.ts"
import { withinAttempt } from "../../support/deadlines.ts"
import { measured } from "../../support/metrics.ts"
import { transact } from "../shared/commit.ts"
import { pagesOf } from "../shared/pages.ts"
import { type NoListing, readListingToEdit, stateOf } from "./listing.ts"
import { checkNewZone } from "./new-time-zone.ts"

const wasEverPublished = Effect.fnUntraced(function* (reader: Reader, { ref, value }: Found<Listing>) {
  if (value.status !== "DRAFT") return true
  const [claim] = yield* reader.get(slugs.doc(value.slug))
  return readable(claim).listingId === ref.id
})

/** A departure's own prices are in the listing's currency, and need no review. In another currency they would be wrong. */
const checkNoOwnPrices = (
  reader: Reader,
  { ref, value }: Found<Listing>,
  now: Instant,
): Effect.Effect<void, InvalidInput | StoreUnavailable> =>
  pagesOf(reader, {
    collection: availabilityOf(ref.id),
    where: [[byId, ">=", localDate(now, value.timeZone)]],
    limit: daysPerPage(value),
  }).pipe(
    Stream.flattenIterable,
    Stream.runForEach((day) => {
      const hasOwnPrices = (readable(day).departures ?? []).some(
        (departure) => Object.keys(ownPricesOf(departure)).length > 0,
      )
      const detail = `Expected no departure with ticketPrices of its own, but ${day.ref.id} has one. Clear them first`
      return hasOwnPrices
        ? Effect.fail(new Refused({ reason: "invalid_input", field: "changes.currency", detail }))
        : Effect.void
    }),
  )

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
  const patch = { ...edits, version: before.version + 1, status: wasPublished ? ("IN_REVIEW" as const) : before.status }
  const after = { ...before, ...patch }
  yield* Effect.fromResult(checkPartyLimits(after))
  if (after.currency !== before.currency) yield* checkNoOwnPrices(reader, listing, stamp.at)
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
 * Changes a listing's content. A PUBLISHED or PAUSED listing goes to IN_REVIEW and leaves the catalogue until it is published
 * again. Saving what is already there changes nothing, and so withdraws nothing.
 *
 * @example
 * const { status } = yield* listingUpdate({ listingId, changes: { priceMinor: 2500 } })
 */
export const listingUpdate = Effect.fn("listingUpdate")(
  function* (
    input: ListingUpdateInput,
  ): Effect.fn.Return<
    ListingState,
    Refused<NoListing | "invalid_input" | "version_changed" | "slug_fixed" | "time_zone_fixed"> | StoreUnavailable,
    Firestore
  > {
    const edit = yield* parseInput(ListingUpdateInput, input)
    return yield* transact((reader, stamp) => planUpdate(reader, edit, stamp))
  },
  withinAttempt,
  measured("listingUpdate"),
)
