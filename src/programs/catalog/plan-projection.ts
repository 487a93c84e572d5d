/** The catalogue handler's state path, from an outbox row to its receipt. Start with `planProjection`. */
import type * as Arr from "effect/Array"
import * as Effect from "effect/Effect"
import * as Predicate from "effect/Predicate"
import type { StoreUnavailable } from "../../domain/base/errors.ts"
import { prefixedId } from "../../domain/base/ids.ts"
import { catalogIncidents, receipts } from "../../domain/catalog/documents.ts"
import { catalogEventIn, decodePayload } from "../../domain/catalog/events.ts"
import { withoutLocks } from "../../domain/catalog/lock-free.ts"
import {
  type CatalogRecords,
  clearingWrites,
  effectiveType,
  type Projection,
  publicWrites,
  receiptWrites,
  refusal,
  refusalWrites,
} from "../../domain/catalog/projection.ts"
import { documentPath, type Ref } from "../../domain/store/collection.ts"
import { outbox, type Stamp } from "../../domain/store/journal.ts"
import type { Plan } from "../../domain/store/write.ts"
import type { Reader, Snapshots } from "../../services/Firestore.ts"
import { catalogRefs, readCatalog, reverify } from "./reverify.ts"

/** An outbox row as Firebase delivered it. The handler decides from the stored row with this id. */
export interface DeliveredEvent {
  readonly id: string
  readonly type: unknown
  /** A guess at which documents to fetch along with the stored row. A wrong guess costs one more round trip. */
  readonly payload?: unknown
}

export const isRefresh = ({ type }: Pick<DeliveredEvent, "type">): boolean => type === "listing.refresh_requested"

export type Projected = Projection | { readonly outcome: "SKIPPED_DUPLICATE" }

interface Planned extends Plan<Projected> {
  /** What was read about the listing, if the stored row is a refresh. */
  readonly refreshed?: CatalogRecords | undefined
}

/** A row that is missing, or is not a catalogue event, names no listing. Its incident is filed under its own id. */
const refuseRow = Effect.fnUntraced(function* (
  reader: Reader,
  outboxId: string,
  stamp: Stamp,
): Effect.fn.Return<Planned, StoreUnavailable> {
  const [incident] = yield* reader.get(catalogIncidents.doc(prefixedId("outbox", outboxId)))
  // It is refused as a publication would be, because those are signalled every time, and refreshes only once.
  const cause = { type: "listing.published", listingId: null, outboxId } as const
  const refused = refusal("record_undecodable")
  return {
    result: refused,
    writes: [...refusalWrites(cause, incident, refused, stamp), ...receiptWrites(cause, refused, stamp)],
  }
})

/** One run, from the outbox row to its receipt. It only reads, and returns the writes that are to be committed. */
export const planProjection = Effect.fnUntraced(function* (
  reader: Reader,
  delivered: DeliveredEvent,
  stamp: Stamp,
): Effect.fn.Return<Planned, StoreUnavailable> {
  const outboxId = delivered.id

  // 1. A row that has a receipt has been projected already.
  const [row, receipt] = yield* reader.get(outbox.doc(outboxId), receipts.doc(outboxId))
  if (receipt._tag !== "Missing") return { result: { outcome: "SKIPPED_DUPLICATE" }, writes: [] }

  // 2. The stored row says what the event is. What was delivered is not trusted.
  const event = catalogEventIn(row)
  if (event === undefined) return yield* refuseRow(reader, outboxId, stamp)

  // 3. The event is checked against the listing, its organization and its days, as they are stored now.
  const { listingId, slug, version = null } = event
  const records = yield* readCatalog(reader, listingId, slug)
  const type = effectiveType(event.type, version, records.listing)
  const projection = yield* reverify(reader, type, records, { now: stamp.at, checkEveryDay: false })

  // 4. The public documents are written or withdrawn. If the check failed, an operator is signalled instead.
  const cause = { type, listingId, outboxId }
  const writes =
    projection.outcome === "REFUSED"
      ? refusalWrites(cause, records.incident, projection, stamp)
      : [...publicWrites(type, records, projection, stamp.at), ...clearingWrites(records, projection)]

  // 5. The receipt is committed with them. Without a transaction's locks, the writes need conditions of their own.
  const safeWrites = isRefresh(delivered) ? withoutLocks(writes, records, projection, stamp) : writes
  const refreshed = isRefresh(event) ? records : undefined
  return { result: projection, writes: [...safeWrites, ...receiptWrites(cause, projection, stamp)], refreshed }
})

/**
 * The delivered payload nearly always matches the stored one, so the reads of steps 1 and 3 can share a round trip. This
 * makes it, and gives a reader that answers from it. A wrong guess costs only a round trip, since the reader goes to the
 * store for anything else.
 */
export const readAhead = Effect.fnUntraced(function* (
  reader: Reader,
  events: Arr.NonEmptyReadonlyArray<DeliveredEvent>,
): Effect.fn.Return<Reader, StoreUnavailable> {
  const guess = decodePayload(events[0].payload)
  const snapshots = yield* reader.get(
    ...events.flatMap(({ id }) => [outbox.doc(id), receipts.doc(id)]),
    ...(guess === undefined ? [] : catalogRefs(guess.listingId, guess.slug)),
  )
  const byPath = new Map(snapshots.map((snapshot) => [documentPath(snapshot.ref), snapshot]))
  return {
    query: reader.query,
    get: <const Refs extends ReadonlyArray<Ref<unknown>>>(...refs: Refs) => {
      const known = refs.map((ref) => byPath.get(documentPath(ref)))
      return known.every(Predicate.isNotUndefined) ? Effect.succeed(known as Snapshots<Refs>) : reader.get(...refs)
    },
  }
})
