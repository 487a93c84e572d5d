import { withoutUndefined } from "../fields.ts"
import { emit, type OutboxRow, type Stamp } from "../journal.ts"
import { readable, type Snapshot } from "../store/collection.ts"
import type { Write } from "../store/write.ts"
import type { Listing } from "./documents.ts"
import { type CatalogEventType, type CatalogPayload, decodePayload, isCatalogEventType } from "./event-types.ts"

/** The catalogue event that a stored outbox row holds, if it holds one. */
export const catalogEventIn = (
  row: Snapshot<OutboxRow>,
): (CatalogPayload & { readonly type: CatalogEventType }) | undefined => {
  if (row._tag !== "Found" || !isCatalogEventType(row.value.type)) return undefined
  const payload = decodePayload(row.value.payload)
  return payload && { ...payload, type: row.value.type }
}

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
  const { slug } = readable(listing)
  return slug === undefined
    ? []
    : [catalogEvent("listing.refresh_requested", { listingId: listing.ref.id, slug }, stamp)]
}
