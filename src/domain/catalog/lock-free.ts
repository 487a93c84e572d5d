/**
 * A transaction's read locks the day, and every sale must write that day. A refresh follows most sales, so it takes no
 * locks. The writes that are added here make that safe.
 */
import type { Stamp } from "../store/journal.ts"
import { createOrUpdate, guard, type Write } from "../store/write.ts"
import type { CatalogRecords, Projection } from "./projection.ts"
import { followUpWrites } from "./staleness.ts"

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
