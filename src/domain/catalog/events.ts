import * as Schema from "effect/Schema"
import { emit, type Stamp } from "../journal.ts"
import type { Write } from "../store/write.ts"
import { type Codec, DocumentId, maybe, Slug } from "../values.ts"

export const catalogEventTypes = ["listing.published", "listing.review_required", "listing.refresh_requested"] as const
export type CatalogEventType = (typeof catalogEventTypes)[number]

export const isCatalogEventType = (type: unknown): type is CatalogEventType =>
  catalogEventTypes.some((known) => known === type)

export interface CatalogPayload {
  readonly listingId: string
  readonly slug: string
  /** The listing's version as of the event. With it, an event that has been overtaken becomes a refresh. */
  readonly version?: number | null
}

export const CatalogPayload: Codec<CatalogPayload> = Schema.Struct({
  listingId: DocumentId,
  slug: Slug,
  version: maybe(Schema.Natural),
})

export const catalogEvent = (
  type: CatalogEventType,
  { listingId, slug, version }: CatalogPayload,
  stamp: Stamp,
): Write => emit(stamp.id, type, { listingId, slug, ...(typeof version === "number" ? { version } : {}) }, stamp.at)
