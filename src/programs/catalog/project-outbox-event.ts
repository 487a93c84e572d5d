/** The catalogue handler. `projectOutboxEvent` filters by type, and `planProjection` is the rest of its state path. */
import * as Clock from "effect/Clock"
import * as Effect from "effect/Effect"
import * as Exit from "effect/Exit"
import * as Option from "effect/Option"
import * as Schema from "effect/Schema"
import { receipts } from "../../domain/catalog/documents.ts"
import { isCatalogEventType } from "../../domain/catalog/event-types.ts"
import { withoutLocks } from "../../domain/catalog/lock-free.ts"
import {
  clearingWrites,
  effectiveType,
  type Projection,
  type ProjectionRefusal,
  publicWrites,
  refusal,
  refusalWrites,
} from "../../domain/catalog/projection.ts"
import { Refused, type StoreUnavailable } from "../../domain/errors.ts"
import { isDocumentId } from "../../domain/ids.ts"
import { audited, signalTypes, type Stamp } from "../../domain/journal.ts"
import type { CatalogOutcome } from "../../domain/results.ts"
import { create, type Plan, type Write } from "../../domain/store/write.ts"
import type { Firestore, Reader } from "../../services/Firestore.ts"
import { withinAttempt } from "../../support/deadlines.ts"
import { log } from "../../support/log.ts"
import { measured } from "../../support/metrics.ts"
import { commitPlanned, transact } from "../shared/commit.ts"
import { inTurn } from "./in-turn.ts"
import { decodePayload, type DeliveredEvent, readEvent } from "./read-event.ts"
import { reverify } from "./reverify.ts"

type Planned = Plan<Projection | { readonly outcome: "SKIPPED_DUPLICATE" }>

/**
 * PROJECTED, WITHDRAWN and REFUSED are committed with a receipt, which turns a later delivery of the same row into a
 * duplicate.
 */
const withReceipt = (
  outboxId: string,
  listingId: string | null,
  projection: Projection,
  writes: ReadonlyArray<Write>,
  stamp: Stamp,
): Planned => {
  const receipt = { outcome: projection.outcome, reason: projection.outcome === "REFUSED" ? projection.reason : null }
  return {
    result: projection,
    writes: [
      ...writes,
      create(receipts.doc(outboxId), { ...receipt, createdAt: stamp.at }),
      audited(stamp, { action: "catalogProject", outboxId, listingId, ...receipt }),
    ],
  }
}

/** The handler's work. It only reads, and returns the writes that are to be committed. */
const planProjection = Effect.fnUntraced(function* (
  reader: Reader,
  delivered: DeliveredEvent,
  stamp: Stamp,
  takesNoLocks: boolean,
): Effect.fn.Return<Planned, StoreUnavailable> {
  const outboxId = delivered.id

  // 1. A row that has a receipt has been projected already.
  const event = yield* readEvent(reader, delivered, takesNoLocks)
  if (event._tag === "AlreadyProjected") return { result: { outcome: "SKIPPED_DUPLICATE" }, writes: [] }
  if (event._tag === "Malformed") {
    const refused = refusal("record_undecodable")
    // It is refused as a publication would be, because those are signalled every time, and refreshes only once.
    const signal = refusalWrites(
      { type: "listing.published", listingId: null, outboxId },
      event.incident,
      refused,
      stamp,
    )
    return withReceipt(outboxId, null, refused, signal, stamp)
  }

  // 2. The event is checked against the listing, its organization and its days, as they are stored now.
  const {
    records,
    mark,
    organization,
    payload: { listingId, version = null },
  } = event
  const type = effectiveType(event.type, version, records.listing)
  const projection = yield* reverify(reader, type, records, { now: stamp.at, checkEveryDay: false, organization })

  // 3. The public documents are written or withdrawn. If the check failed, an operator is signalled instead.
  const writes =
    projection.outcome === "REFUSED"
      ? refusalWrites({ type, listingId, outboxId }, records.incident, projection, stamp)
      : [...publicWrites(type, records, projection, stamp.at), ...clearingWrites(records, projection)]
  return withReceipt(
    outboxId,
    listingId,
    projection,
    mark ? withoutLocks(writes, records, mark, projection, stamp) : writes,
    stamp,
  )
})

/**
 * A publication or a withdrawal is one transaction. A refresh is committed on the versions that it read, and locks
 * nothing.
 */
const commitProjection = (event: DeliveredEvent): Effect.Effect<Planned["result"], StoreUnavailable, Firestore> =>
  event.type === "listing.refresh_requested"
    ? commitPlanned((reader, stamp) => planProjection(reader, event, stamp, true))
    : transact((reader, stamp) => planProjection(reader, event, stamp, false))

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

    const result = yield* withinAttempt(inTurn(decodePayload(event.payload)?.slug, commitProjection(event)))
    return result.outcome === "REFUSED" ? yield* new Refused({ reason: result.reason }) : result.outcome
  },
  (run, event) => (hasId(event) ? logged(run, event) : run),
  measured("projectOutboxEvent", outcomeOfError),
)

/** `projectOutboxEvent` as the trigger and the sweep run it. Every error becomes an outcome. */
export const handleOutboxEvent = (event: DeliveredEvent): Effect.Effect<CatalogOutcome | "FAILED", never, Firestore> =>
  Effect.catch(projectOutboxEvent(event), (error) => Effect.succeed(outcomeOfError(error)))
