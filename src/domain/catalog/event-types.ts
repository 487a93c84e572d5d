/** The outbox events that the catalogue's trigger acts on. */
import * as Schema from "effect/Schema"
import { added } from "../store/added-field.ts"
import { DocumentId, maybe, Slug } from "../values.ts"

export const catalogEventTypes = ["listing.published", "listing.review_required", "listing.refresh_requested"] as const
export type CatalogEventType = (typeof catalogEventTypes)[number]

export const isCatalogEventType = (type: unknown): type is CatalogEventType =>
  catalogEventTypes.some((known) => known === type)

export const CatalogPayload = Schema.Struct({
  listingId: DocumentId,
  slug: Slug,
  /** The listing's version as of the event. It lets the trigger recognise an event that a later edit has overtaken. */
  version: maybe(Schema.Natural),
  /** On a refresh, this lets the trigger read the organization in its first round trip. */
  organizationId: added(DocumentId),
})
export type CatalogPayload = typeof CatalogPayload.Type
