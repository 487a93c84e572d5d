/** The catalogue handler. `projectOutboxEvent` filters by type, and `planProjection` is the rest of its state path. */
import * as Clock from "effect/Clock"
import * as Effect from "effect/Effect"
import * as Exit from "effect/Exit"
import * as Option from "effect/Option"
import * as Schema from "effect/Schema"
import { Refused, type StoreUnavailable } from "../../domain/base/errors.ts"
import { isDocumentId } from "../../domain/base/ids.ts"
import { type CatalogOutcome, isCatalogEventType } from "../../domain/catalog/events.ts"
import type { ProjectionRefusal } from "../../domain/catalog/projection.ts"
import { signalTypes } from "../../domain/store/signals.ts"
import type { Firestore } from "../../services/Firestore.ts"
import { withinAttempt } from "../../support/deadlines.ts"
import { log } from "../../support/log.ts"
import { measured } from "../../support/metrics.ts"
import { transact } from "../shared/commit.ts"
import { type DeliveredEvent, isRefresh, planProjection, type Projected, readAhead } from "./plan-projection.ts"
import { shareRefresh } from "./shared-refresh.ts"

/** A publication or a withdrawal is one transaction. If what it read has changed by its commit, it runs again. */
const project = (event: DeliveredEvent): Effect.Effect<Projected, StoreUnavailable, Firestore> =>
  isRefresh(event)
    ? shareRefresh(event)
    : transact((store, stamp) =>
        Effect.flatMap(readAhead(store, [event]), (reader) => planProjection(reader, event, stamp)),
      )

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
