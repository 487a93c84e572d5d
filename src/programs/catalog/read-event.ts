/** The catalogue handler's first read: the outbox row, its receipt, and the documents that the row is about. */
import type * as Data from "effect/Data"
import * as Effect from "effect/Effect"
import * as Option from "effect/Option"
import * as Schema from "effect/Schema"
import {
  type CatalogIncident,
  catalogIncidents,
  type Organization,
  organizations,
  receipts,
  type RefreshMark,
  refreshMarks,
} from "../../domain/catalog/documents.ts"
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

type StoredEvent = Data.TaggedEnum<{
  /** The row has a receipt. */
  AlreadyProjected: {}
  /**
   * The row is missing, or is not a catalogue event. It names no listing, so its incident is filed under its own id.
   */
  Malformed: { readonly incident: Snapshot<CatalogIncident> }
  Valid: {
    readonly type: CatalogEventType
    readonly payload: CatalogPayload
    readonly records: CatalogRecords
    /** These two are read only for a refresh that takes no locks, and the second only if the payload names it. */
    readonly mark: Snapshot<RefreshMark> | undefined
    readonly organization: Snapshot<Organization> | undefined
  }
}>

export const decodePayload = (payload: unknown): CatalogPayload | undefined =>
  Option.getOrUndefined(Schema.decodeUnknownOption(CatalogPayload)(payload))

const readAbout = Effect.fnUntraced(function* (
  reader: Reader,
  outboxId: string,
  payload: CatalogPayload,
  takesNoLocks: boolean,
) {
  const refs = [outbox.doc(outboxId), receipts.doc(outboxId)] as const
  if (!takesNoLocks) {
    const [records, row, receipt] = yield* readCatalog(reader, payload, ...refs)
    return { row, receipt, about: { records, mark: undefined, organization: undefined } }
  }
  const owner = typeof payload.organizationId === "string" ? [organizations.doc(payload.organizationId)] : []
  const [records, row, receipt, mark, organization] = yield* readCatalog(
    reader,
    payload,
    ...refs,
    refreshMarks.doc(payload.slug),
    ...owner,
  )
  return { row, receipt, about: { records, mark, organization } }
})

/**
 * The delivered payload nearly always matches the stored one, so its listing's documents are fetched in the same round
 * trip.
 */
export const readEvent = Effect.fnUntraced(function* (
  reader: Reader,
  delivered: DeliveredEvent,
  takesNoLocks: boolean,
): Effect.fn.Return<StoredEvent, StoreUnavailable> {
  const { id } = delivered
  const guess = decodePayload(delivered.payload)
  const prefetched = guess && (yield* readAbout(reader, id, guess, takesNoLocks))
  const [row, receipt] = prefetched
    ? [prefetched.row, prefetched.receipt]
    : yield* reader.get(outbox.doc(id), receipts.doc(id))
  if (receipt._tag !== "Missing") return { _tag: "AlreadyProjected" }

  const payload = row._tag === "Found" ? decodePayload(row.value.payload) : undefined
  if (row._tag !== "Found" || !isCatalogEventType(row.value.type) || payload === undefined) {
    const [incident] = yield* reader.get(catalogIncidents.doc(prefixedId("outbox", id)))
    return { _tag: "Malformed", incident }
  }

  const isGoodGuess = prefetched !== undefined && guess?.listingId === payload.listingId && guess.slug === payload.slug
  const { about } = isGoodGuess ? prefetched : yield* readAbout(reader, id, payload, takesNoLocks)
  return { _tag: "Valid", type: row.value.type, payload, ...about }
})
