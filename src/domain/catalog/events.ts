/** The outbox events that the catalogue's trigger acts on, and what can come of one. */
import * as Option from "effect/Option"
import * as Schema from "effect/Schema"
import { withoutUndefined } from "../fields.ts"
import { emit, eventOf, type OutboxRow, type Stamp } from "../journal.ts"
import { added } from "../store/added-field.ts"
import { readable, type Snapshot } from "../store/collection.ts"
import type { Write } from "../store/write.ts"
import { DocumentId, maybe, Slug } from "../values.ts"
import type { Listing } from "./documents.ts"

export const catalogEventTypes = ["listing.published", "listing.review_required", "listing.refresh_requested"] as const
export type CatalogEventType = (typeof catalogEventTypes)[number]

export const isCatalogEventType = (type: unknown): type is CatalogEventType =>
  catalogEventTypes.some((known) => known === type)

export const CatalogPayload = Schema.Struct({
  listingId: DocumentId,
  slug: Slug,
  /** The listing's version as of the event. It lets the trigger recognise an event that a later edit has overtaken. */
  version: maybe(Schema.Natural),
  /** A host may give it, and stored rows may have it. The trigger takes the organization from the listing. */
  organizationId: added(DocumentId),
})
export type CatalogPayload = typeof CatalogPayload.Type

/** Asks for a listing's place in the public catalogue to be brought up to date. */
export const ListingEvent = eventOf(catalogEventTypes, CatalogPayload.fields)
export type ListingEvent = typeof ListingEvent.Type

export const decodePayload = (payload: unknown): CatalogPayload | undefined =>
  Option.getOrUndefined(Schema.decodeUnknownOption(CatalogPayload)(payload))

export const CatalogOutcome = Schema.Literals([
  "PROJECTED",
  "WITHDRAWN",
  "SKIPPED_DUPLICATE",
  "SKIPPED_TYPE",
  "REFUSED",
])
export type CatalogOutcome = typeof CatalogOutcome.Type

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
  return emit<ListingEvent>(stamp.id, { type, payload: { listingId, slug, ...optional } }, stamp.at)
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
