import * as Effect from "effect/Effect"
import type { Listing } from "../../domain/catalog/documents.ts"
import { Refused } from "../../domain/errors.ts"
import { type Found, type Snapshot, undecodable } from "../../domain/store/collection.ts"

/** Where a listing stands after a program has run. */
export interface ListingState extends Pick<Listing, "slug" | "status" | "version"> {
  readonly listingId: string
}

export const stateOf = (listingId: string, { slug, status, version }: Listing): ListingState => ({
  listingId,
  slug,
  status,
  version,
})

/** The listing, if it exists, decodes, and is at `version` where the caller named one. */
export const requireListing = (
  listing: Snapshot<Listing>,
  version?: number,
): Effect.Effect<Found<Listing>, Refused> => {
  if (listing._tag === "Missing") return Effect.fail(new Refused({ reason: "listing_not_found" }))
  if (listing._tag === "Undecodable") return Effect.fail(undecodable(listing))
  return (version ?? listing.value.version) === listing.value.version
    ? Effect.succeed(listing)
    : Effect.fail(new Refused({ reason: "version_changed" }))
}
