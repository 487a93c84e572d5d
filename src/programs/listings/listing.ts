/** What the programs that edit a listing have in common. */
import * as Effect from "effect/Effect"
import * as Stream from "effect/Stream"
import { type Listing, listings } from "../../domain/catalog/documents.ts"
import type { ListingPublishInput } from "../../domain/catalog/listing-input.ts"
import { Refused, type StoreUnavailable } from "../../domain/errors.ts"
import { availabilityOf, type Day } from "../../domain/inventory/documents.ts"
import { daysInFirstPage, daysInPageAfter } from "../../domain/inventory/paging.ts"
import type { ListingState } from "../../domain/results.ts"
import { type Found, type Snapshot, undecodable } from "../../domain/store/collection.ts"
import { byId } from "../../domain/store/query.ts"
import type { Reader } from "../../services/Firestore.ts"
import { type Page, pagesOf } from "../shared/pages.ts"

export const stateOf = (listingId: string, { slug, status, version }: Listing): ListingState => ({
  listingId,
  slug,
  status,
  version,
})

export type NoListing = "listing_not_found" | "record_undecodable"

export const requireListing = (listing: Snapshot<Listing>): Effect.Effect<Found<Listing>, Refused<NoListing>> => {
  if (listing._tag === "Missing") return Effect.fail(new Refused({ reason: "listing_not_found" }))
  return listing._tag === "Undecodable" ? Effect.fail(undecodable(listing)) : Effect.succeed(listing)
}

/** Why a listing cannot be edited at all. */
export type NoEdit = NoListing | "version_changed"

/**
 * Reads the listing that a caller wants to change. If the caller named the version that they saw, it must still have
 * it.
 */
export const readListingToEdit = Effect.fnUntraced(function* (
  reader: Reader,
  { listingId, version }: ListingPublishInput,
  doneStatus?: Listing["status"],
): Effect.fn.Return<Found<Listing>, Refused<NoEdit> | StoreUnavailable> {
  const [stored] = yield* reader.get(listings.doc(listingId))
  const listing = yield* requireListing(stored)
  // A repeat finds the listing one version on, in the status that the first call gave it.
  const isRepeat = listing.value.status === doneStatus && listing.value.version - 1 === version
  return version === undefined || version === listing.value.version || isRepeat
    ? listing
    : yield* new Refused({ reason: "version_changed" })
})

/** A listing's stored days in order, from the given date or else from the first. */
export const dayPagesOf = (
  reader: Reader,
  listingId: string,
  from?: string,
): Stream.Stream<Page<Day>, StoreUnavailable> =>
  pagesOf(
    reader,
    {
      collection: availabilityOf(listingId),
      where: from === undefined ? [] : [[byId, ">=", from]],
      limit: daysInFirstPage,
    },
    daysInPageAfter,
  )
