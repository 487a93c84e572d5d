import { withoutUndefined } from "../fields.ts"
import { emit, type Stamp } from "../journal.ts"
import { readable, type Snapshot } from "../store/collection.ts"
import type { Write } from "../store/write.ts"
import type { Listing } from "./documents.ts"
import type { CatalogEventType, CatalogPayload } from "./event-types.ts"

/** Adds an event for the catalogue to the outbox, under the stamp's id. */
export const catalogEvent = (
  type: CatalogEventType,
  { listingId, slug, version, organizationId }: CatalogPayload,
  stamp: Stamp,
): Write => {
  const optional = withoutUndefined({ version: version ?? undefined, organizationId: organizationId ?? undefined })
  return emit(stamp.id, { type, payload: { listingId, slug, ...optional } }, stamp.at)
}

/**
 * The event that refreshes the catalogue after a listing's seats have changed. It is written whatever the listing's
 * status, since the listing may be published again between our read and our commit.
 */
export const refreshWrites = (listing: Snapshot<Listing>, stamp: Stamp): ReadonlyArray<Write> => {
  const { slug, organizationId = null } = readable(listing)
  return slug === undefined
    ? []
    : [catalogEvent("listing.refresh_requested", { listingId: listing.ref.id, slug, organizationId }, stamp)]
}
