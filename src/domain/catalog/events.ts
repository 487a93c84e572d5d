import { emit, type Stamp } from "../journal.ts"
import type { Write } from "../store/write.ts"
import type { CatalogEventType, CatalogPayload } from "./event-types.ts"

/** Adds an event for the catalogue to the outbox, under the stamp's id. */
export const catalogEvent = (
  type: CatalogEventType,
  { listingId, slug, version }: CatalogPayload,
  stamp: Stamp,
): Write =>
  emit(stamp.id, { type, payload: { listingId, slug, ...(typeof version === "number" ? { version } : {}) } }, stamp.at)
