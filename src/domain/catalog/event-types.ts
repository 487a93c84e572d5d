/** The outbox events that the catalogue's trigger acts on, and what can come of one. */
import * as Option from "effect/Option"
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
  /** A host may give it, and stored rows may have it. The trigger takes the organization from the listing. */
  organizationId: added(DocumentId),
})
export type CatalogPayload = typeof CatalogPayload.Type

export const decodePayload = (payload: unknown): CatalogPayload | undefined =>
  Option.getOrUndefined(Schema.decodeUnknownOption(CatalogPayload)(payload))

export const catalogOutcomes = ["PROJECTED", "WITHDRAWN", "SKIPPED_DUPLICATE", "SKIPPED_TYPE", "REFUSED"] as const
export type CatalogOutcome = (typeof catalogOutcomes)[number]
