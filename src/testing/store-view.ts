import type { DocumentData } from "../domain/store/collection.ts"
import type { MemoryDatabase } from "../layers/firestore/memory-database.ts"

/** How a test looks at the stored documents. */
export interface StoreView {
  /** A stored document, such as `bookings/ID`. Instants are Dates. */
  readonly read: (path: string) => DocumentData | undefined
  /** A collection's documents by id, in the order of their creation. */
  readonly list: (collection: string) => Readonly<Record<string, DocumentData>>
}

export const viewOf = (database: MemoryDatabase): StoreView => ({
  read: (path) => database.get(path)?.data,
  list: (collection) => Object.fromEntries(database.list(collection).map(({ id, data }) => [id, data])),
})
