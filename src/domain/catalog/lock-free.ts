/**
 * A transaction's read locks the day, and every sale must write that day. A refresh follows most sales, so it takes no
 * locks. The writes that are added here make that safe.
 */
import type { Stamp } from "../journal.ts"
import { createOrUpdate, guard, type Write } from "../store/write.ts"
import { refreshWrites } from "./events.ts"
import { type CatalogRecords, isLiveAt, type Projection } from "./projection.ts"

/**
 * A sale on a later departure sends no refresh. If this refresh moves the catalogue on to another departure, such a
 * sale may have been made since the days were read. So it asks for one more refresh, which sees every sale that was
 * made before it.
 */
const followUpWrites = (
  { listing, experience }: CatalogRecords,
  projection: Projection,
  stamp: Stamp,
): ReadonlyArray<Write> => {
  const movesOn =
    projection.outcome === "PROJECTED" &&
    experience._tag === "Found" &&
    isLiveAt(experience, projection.listing.version) &&
    experience.value.startsAt !== projection.next.startsAt
  return movesOn ? refreshWrites(listing, stamp) : []
}

/**
 * Makes a refresh's writes conditional. It rewrites the slug's mark even if it has nothing else to write, because it
 * must still stop a slower refresh, with older counts, from landing after it.
 */
export const withoutLocks = (
  writes: ReadonlyArray<Write>,
  records: CatalogRecords,
  projection: Projection,
  stamp: Stamp,
): ReadonlyArray<Write> => {
  // A publication or a withdrawal may have been committed since the reads, and must not be undone.
  const guards =
    writes.length === 0 ? [] : [records.listing, records.experience, records.search, records.incident].map(guard)
  return [
    ...guards,
    ...writes,
    ...followUpWrites(records, projection, stamp),
    ...createOrUpdate(records.mark, { stampId: stamp.id }),
  ]
}
