import * as Clock from "effect/Clock"
import * as Effect from "effect/Effect"
import * as Exit from "effect/Exit"
import * as Option from "effect/Option"
import * as Schema from "effect/Schema"
import { catalogIncidents, experiences, receipts } from "../../domain/catalog/documents.ts"
import { CatalogPayload, isCatalogEventType } from "../../domain/catalog/events.ts"
import {
  type CatalogRecords,
  clearingWrites,
  effectiveType,
  type Projection,
  publicWrites,
  refusal,
  signalWrites,
} from "../../domain/catalog/projection.ts"
import { Refused, type StoreUnavailable } from "../../domain/errors.ts"
import { isDocumentId, prefixedId } from "../../domain/ids.ts"
import { audited, outbox, type Stamp } from "../../domain/journal.ts"
import { create, type Plan, type Write } from "../../domain/store/write.ts"
import { Firestore, type Reader } from "../../services/Firestore.ts"
import { log } from "../../services/log.ts"
import { withinAttempt } from "../../services/resilience.ts"
import { transact } from "../shared/commit.ts"
import { project, readCatalog } from "./project.ts"

export type CatalogOutcome = "PROJECTED" | "WITHDRAWN" | "SKIPPED_DUPLICATE" | "SKIPPED_TYPE" | "REFUSED"

/** An outbox row as the platform delivered it. Only its id is trusted. */
export interface DeliveredEvent {
  readonly id: string
  readonly type: unknown
  /** A guess at which documents to fetch along with the stored row. A wrong one costs a round trip. */
  readonly payload?: unknown
}

/** A whole outbox row may be passed, so other fields are allowed here. */
const hasId: (event: unknown) => boolean = Schema.is(Schema.Struct({ id: Schema.String }))

type Result = Projection | { readonly outcome: "SKIPPED_DUPLICATE" }

const decodePayload = (payload: unknown): CatalogPayload | undefined =>
  Option.getOrUndefined(Schema.decodeUnknownOption(CatalogPayload)(payload))

const withReceipt = (
  outboxId: string,
  listingId: string | null,
  result: Projection,
  writes: ReadonlyArray<Write>,
  stamp: Stamp,
): Plan<Result> => {
  const receipt = { outcome: result.outcome, reason: result.outcome === "REFUSED" ? result.reason : null }
  return {
    result,
    writes: [
      ...writes,
      create(receipts.doc(outboxId), { ...receipt, createdAt: stamp.at }),
      audited(stamp, { action: "catalogProject", outboxId, listingId, ...receipt }),
    ],
  }
}

/** The row names no listing, so its incident is filed under the row's own id. */
const refuseRow = Effect.fnUntraced(function* (reader: Reader, outboxId: string, stamp: Stamp) {
  const [incident] = yield* reader.get(catalogIncidents.doc(prefixedId("outbox", outboxId)))
  const result = refusal("record_undecodable")
  const writes = signalWrites({ type: "listing.published", listingId: null, outboxId }, incident, result, stamp)
  return withReceipt(outboxId, null, result, writes, stamp)
})

const readRow = Effect.fnUntraced(function* (reader: Reader, outboxId: string, guess: CatalogPayload | undefined) {
  const refs = [outbox.doc(outboxId), receipts.doc(outboxId)] as const
  return guess === undefined
    ? ([undefined, ...(yield* reader.get(...refs))] as const)
    : yield* readCatalog(reader, guess, ...refs)
})

const isFor = (records: CatalogRecords | undefined, { listingId, slug }: CatalogPayload): records is CatalogRecords =>
  records?.listing.ref.id === listingId && records.experience.ref.id === slug

const decide = Effect.fnUntraced(function* (
  reader: Reader,
  outboxId: string,
  guess: CatalogPayload | undefined,
  stamp: Stamp,
): Effect.fn.Return<Plan<Result>, StoreUnavailable> {
  const [guessed, row, receipt] = yield* readRow(reader, outboxId, guess)
  if (receipt._tag !== "Missing") return { result: { outcome: "SKIPPED_DUPLICATE" }, writes: [] }

  const payload = row._tag === "Found" ? decodePayload(row.value.payload) : undefined
  if (row._tag !== "Found" || !isCatalogEventType(row.value.type) || payload === undefined) {
    return yield* refuseRow(reader, outboxId, stamp)
  }

  const records = isFor(guessed, payload) ? guessed : (yield* readCatalog(reader, payload))[0]
  const type = effectiveType(row.value.type, payload.version ?? null, records.listing)
  const result = yield* project(reader, type, records, { now: stamp.at, checkEveryDay: false })
  const writes =
    result.outcome === "REFUSED"
      ? signalWrites({ type, listingId: payload.listingId, outboxId }, records.incident, result, stamp)
      : [...publicWrites(type, records, result, stamp.at), ...clearingWrites(records, result)]
  return withReceipt(outboxId, payload.listingId, result, writes, stamp)
})

type Projecting = Effect.Effect<Exclude<CatalogOutcome, "REFUSED">, Refused | StoreUnavailable, Firestore>

const run = Effect.fnUntraced(function* ({ id, type, payload }: DeliveredEvent) {
  if (!isCatalogEventType(type)) return "SKIPPED_TYPE"
  if (!isDocumentId(id)) return yield* new Refused({ reason: "invalid_input", field: "id" })

  const store = yield* Firestore
  const guess = decodePayload(payload)
  const transaction = transact((reader, stamp) => decide(reader, id, guess, stamp))
  const result = yield* withinAttempt(
    guess === undefined ? transaction : store.inTurn(experiences.doc(guess.slug))(transaction),
  )
  return result.outcome === "REFUSED" ? yield* new Refused({ reason: result.reason }) : result.outcome
})

const logMetric = (
  outboxId: string,
  latencyMs: number,
  exit: Exit.Exit<string, Refused | StoreUnavailable>,
): Effect.Effect<void> => {
  if (Exit.isSuccess(exit)) return log("Info", "traveler_trigger", { outcome: exit.value, outboxId, latencyMs })
  const error = Option.getOrUndefined(Exit.findErrorOption(exit))
  return error?._tag === "Refused"
    ? log("Warn", "traveler_trigger", { outcome: "REFUSED", code: error.reason, outboxId, latencyMs })
    : log("Error", "traveler_trigger", { outcome: "FAILED", code: error?.code ?? "defect", outboxId, latencyMs })
}

/**
 * Brings the public catalogue in line with one outbox row, in one transaction that also writes the row's receipt.
 * Rows may arrive twice, late and in any order. The row itself is never changed.
 *
 * `Refused` has been recorded and signalled. `StoreUnavailable` leaves no receipt, so `sweepCatalog` tries again.
 */
export const projectOutboxEvent: (event: DeliveredEvent) => Projecting = Effect.fn("projectOutboxEvent")(
  function* (event) {
    if (!hasId(event)) return yield* new Refused({ reason: "invalid_input", field: "id", detail: "Expected a string" })
    yield* Effect.annotateCurrentSpan({ outboxId: event.id })
    const startedAt = yield* Clock.currentTimeMillis
    return yield* Effect.onExit(run(event), (exit) =>
      Effect.flatMap(Clock.currentTimeMillis, (now) => logMetric(event.id, now - startedAt, exit)),
    )
  },
)

/** `projectOutboxEvent` as the trigger and the sweep run it. FAILED is no outcome: nothing was recorded. */
export const handleOutboxEvent = (event: DeliveredEvent): Effect.Effect<CatalogOutcome | "FAILED", never, Firestore> =>
  Effect.catchTags(projectOutboxEvent(event), {
    Refused: () => Effect.succeed("REFUSED" as const),
    StoreUnavailable: () => Effect.succeed("FAILED" as const),
  })
