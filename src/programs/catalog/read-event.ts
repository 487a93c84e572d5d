/** The catalogue handler's first read: the outbox row, its receipt, and the documents that the row is about. */
import type * as Data from "effect/Data"
import * as Effect from "effect/Effect"
import * as Option from "effect/Option"
import * as Schema from "effect/Schema"
import { type CatalogIncident, catalogIncidents, receipts } from "../../domain/catalog/documents.ts"
import { type CatalogEventType, CatalogPayload, isCatalogEventType } from "../../domain/catalog/event-types.ts"
import type { CatalogRecords } from "../../domain/catalog/projection.ts"
import type { StoreUnavailable } from "../../domain/errors.ts"
import { prefixedId } from "../../domain/ids.ts"
import { outbox } from "../../domain/journal.ts"
import type { Snapshot } from "../../domain/store/collection.ts"
import type { Reader } from "../../services/Firestore.ts"
import { readCatalog } from "./reverify.ts"

/** An outbox row as Firebase delivered it. Only its id is trusted. */
export interface DeliveredEvent {
  readonly id: string
  readonly type: unknown
  /** A guess at which documents to fetch along with the stored row. A wrong guess costs one more round trip. */
  readonly payload?: unknown
}

export type StoredEvent = Data.TaggedEnum<{
  /** The row has a receipt. */
  AlreadyProjected: {}
  /** The row is missing, or is not a catalogue event. It names no listing, so its incident is filed under its own id. */
  Malformed: { readonly incident: Snapshot<CatalogIncident> }
  Valid: { readonly type: CatalogEventType; readonly payload: CatalogPayload; readonly records: CatalogRecords }
}>

export const decodePayload = (payload: unknown): CatalogPayload | undefined =>
  Option.getOrUndefined(Schema.decodeUnknownOption(CatalogPayload)(payload))

/** The delivered payload nearly always matches the stored one, so its listing's documents are fetched in the same round trip. */
export const readEvent = Effect.fnUntraced(function* (
  reader: Reader,
  delivered: DeliveredEvent,
): Effect.fn.Return<StoredEvent, StoreUnavailable> {
  const guess = decodePayload(delivered.payload)
  const refs = [outbox.doc(delivered.id), receipts.doc(delivered.id)] as const
  const [prefetched, row, receipt] =
    guess === undefined
      ? ([undefined, ...(yield* reader.get(...refs))] as const)
      : yield* readCatalog(reader, guess, ...refs)
  if (receipt._tag !== "Missing") return { _tag: "AlreadyProjected" }

  const payload = row._tag === "Found" ? decodePayload(row.value.payload) : undefined
  if (row._tag !== "Found" || !isCatalogEventType(row.value.type) || payload === undefined) {
    const [incident] = yield* reader.get(catalogIncidents.doc(prefixedId("outbox", delivered.id)))
    return { _tag: "Malformed", incident }
  }

  const isGoodGuess = prefetched !== undefined && guess?.listingId === payload.listingId && guess.slug === payload.slug
  const records = isGoodGuess ? prefetched : (yield* readCatalog(reader, payload))[0]
  return { _tag: "Valid", type: row.value.type, payload, records }
})
