/** The catalogue handler. `projectOutboxEvent` filters by type, and `planProjection` is the rest of its state path. */
import * as Clock from "effect/Clock"
import * as Effect from "effect/Effect"
import * as Exit from "effect/Exit"
import * as Option from "effect/Option"
import * as Schema from "effect/Schema"
import { catalogIncidents, receipts } from "../../domain/catalog/documents.ts"
import { catalogEventIn, type CatalogOutcome, decodePayload, isCatalogEventType } from "../../domain/catalog/events.ts"
import { withoutLocks } from "../../domain/catalog/lock-free.ts"
import {
  clearingWrites,
  effectiveType,
  type Projection,
  type ProjectionRefusal,
  publicWrites,
  receiptWrites,
  refusal,
  refusalWrites,
} from "../../domain/catalog/projection.ts"
import { Refused, type StoreUnavailable } from "../../domain/errors.ts"
import { isDocumentId, prefixedId } from "../../domain/ids.ts"
import { outbox, type Stamp } from "../../domain/journal.ts"
import { signalTypes } from "../../domain/store/signals.ts"
import type { Plan } from "../../domain/store/write.ts"
import type { Firestore, Reader } from "../../services/Firestore.ts"
import { withinAttempt } from "../../support/deadlines.ts"
import { log } from "../../support/log.ts"
import { measured } from "../../support/metrics.ts"
import { commitPlanned, transact } from "../shared/commit.ts"
import { inTurn } from "./in-turn.ts"
import { readAhead } from "./read-ahead.ts"
import { catalogRefs, readCatalog, reverify } from "./reverify.ts"

/** An outbox row as Firebase delivered it. The handler decides from the stored row with this id. */
export interface DeliveredEvent {
  readonly id: string
  readonly type: unknown
  /** A guess at which documents to fetch along with the stored row. A wrong guess costs one more round trip. */
  readonly payload?: unknown
}

type Planned = Plan<Projection | { readonly outcome: "SKIPPED_DUPLICATE" }>

/** A refresh is committed on the versions that it read. A publication or a withdrawal is one transaction. */
const takesNoLocks = ({ type }: DeliveredEvent): boolean => type === "listing.refresh_requested"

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
const planProjection = Effect.fnUntraced(function* (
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
  const safeWrites = takesNoLocks(delivered) ? withoutLocks(writes, records, projection, stamp) : writes
  return { result: projection, writes: [...safeWrites, ...receiptWrites(cause, projection, stamp)] }
})

/** Commits the plan. If what it read has changed by then, it is made again. */
const project = (event: DeliveredEvent): Effect.Effect<Planned["result"], StoreUnavailable, Firestore> => {
  // The delivered payload nearly always matches the stored one, so the reads of steps 1 and 3 can share a round trip.
  const guess = decodePayload(event.payload)
  const likely =
    guess === undefined
      ? []
      : [outbox.doc(event.id), receipts.doc(event.id), ...catalogRefs(guess.listingId, guess.slug)]
  const plan = (store: Reader, stamp: Stamp) =>
    Effect.flatMap(readAhead(store, likely), (reader) => planProjection(reader, event, stamp))
  return inTurn(guess?.slug, takesNoLocks(event) ? commitPlanned(plan) : transact(plan))
}

type ProjectionError = Refused<ProjectionRefusal | "invalid_input"> | StoreUnavailable

/** FAILED is not one of the handler's outcomes. It means that the store gave no answer, so the outcome is unknown. */
const outcomeOfError = ({ _tag }: { readonly _tag: string }): "REFUSED" | "FAILED" =>
  _tag === "Refused" ? "REFUSED" : "FAILED"

/**
 * Logs a run's success, failure or defect. Log filters depend on the line's name, so it must not change. A signal is
 * logged when it is committed, but its process can die first, so the line for a signal's row names it again.
 */
const logged = Effect.fnUntraced(function* <A extends string, R>(
  run: Effect.Effect<A, ProjectionError, R>,
  { id: outboxId, type }: DeliveredEvent,
) {
  const startedAt = yield* Clock.currentTimeMillis
  const exit = yield* Effect.exit(run)
  const latencyMs = (yield* Clock.currentTimeMillis) - startedAt
  const signal = signalTypes.find((known) => known === type)
  const error = Option.getOrUndefined(Exit.findErrorOption(exit))
  if (Exit.isSuccess(exit))
    yield* log("Info", "traveler_trigger", { outcome: exit.value, outboxId, latencyMs, ...(signal && { signal }) })
  else if (error?._tag === "Refused")
    yield* log("Warn", "traveler_trigger", { outcome: "REFUSED", code: error.reason, outboxId, latencyMs })
  else
    yield* log("Error", "traveler_trigger", { outcome: "FAILED", code: error?.code ?? "defect", outboxId, latencyMs })
  return yield* exit
})

/** A whole outbox row may be passed, so fields besides the id are allowed here. */
const hasId: (event: unknown) => boolean = Schema.is(Schema.Struct({ id: Schema.String }))

/**
 * Brings the public catalogue in line with one outbox row, in one commit that also writes the row's receipt. Rows
 * may arrive twice, late and in any order. The row itself is never changed.
 *
 * A `Refused` has been recorded and signalled. After a `StoreUnavailable`, `sweepCatalog` tries again if there is no
 * receipt.
 *
 * @example
 * const outcome = yield* projectOutboxEvent({ id: outboxId, type: "listing.published" })
 */
export const projectOutboxEvent = Effect.fn("projectOutboxEvent")(
  function* (event: DeliveredEvent): Effect.fn.Return<Exclude<CatalogOutcome, "REFUSED">, ProjectionError, Firestore> {
    if (!hasId(event)) return yield* new Refused({ reason: "invalid_input", field: "id", detail: "Expected a string" })
    yield* Effect.annotateCurrentSpan({ outboxId: event.id })

    // The outbox has rows of other types too. They are skipped before the store is touched.
    if (!isCatalogEventType(event.type)) return "SKIPPED_TYPE"
    if (!isDocumentId(event.id)) return yield* new Refused({ reason: "invalid_input", field: "id" })

    const result = yield* withinAttempt(project(event))
    return result.outcome === "REFUSED" ? yield* new Refused({ reason: result.reason }) : result.outcome
  },
  (run, event) => (hasId(event) ? logged(run, event) : run),
  measured("projectOutboxEvent", outcomeOfError),
)

/** `projectOutboxEvent` as the trigger and the sweep run it. Every error becomes an outcome. */
export const handleOutboxEvent = (event: DeliveredEvent): Effect.Effect<CatalogOutcome | "FAILED", never, Firestore> =>
  Effect.catch(projectOutboxEvent(event), (error) => Effect.succeed(outcomeOfError(error)))
