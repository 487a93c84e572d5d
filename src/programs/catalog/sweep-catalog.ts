import * as Effect from "effect/Effect"
import { experiences, receipts, type SweepCursor, sweepCursors } from "../../domain/catalog/documents.ts"
import { catalogEvent, catalogEventTypes } from "../../domain/catalog/events.ts"
import type { StoreUnavailable } from "../../domain/errors.ts"
import { outbox, type OutboxRow } from "../../domain/journal.ts"
import { type Existing, readable, type Snapshot } from "../../domain/store/collection.ts"
import { replace, type Write } from "../../domain/store/write.ts"
import { Firestore } from "../../services/Firestore.ts"
import { Policy } from "../../services/Policy.ts"
import { commit, newStamp } from "../shared/commit.ts"
import { eachPage, listingPageSize, pageSize } from "../shared/pages.ts"
import { type Counts, type Sweep, sweeping } from "../shared/sweep.ts"
import { handleOutboxEvent } from "./project-outbox-event.ts"
import { refresh } from "./refresh.ts"
import { roundEnd, roundStart, targetsOfExperience, walkCatalog } from "./round.ts"

/** Beyond this many the stored cursor waits, while the sweep itself goes on to the rows behind them. */
const maxRetryIds = 100

const isUnfinished = (ending: string | undefined): boolean => ending === "FAILED" || ending === "DEFERRED"

/** Nothing in these commits is conditional, so a conflict is one of them meeting itself. */
const save = (writes: ReadonlyArray<Write>): Effect.Effect<void, StoreUnavailable, Firestore> =>
  Effect.catchTag(commit(writes), "Conflict", () => Effect.void)

/** Projects the rows that have no receipt, and returns the ids of those to try again. */
const projectMissed = Effect.fnUntraced(function* (sweep: Sweep, rows: ReadonlyArray<Existing<OutboxRow>>) {
  const store = yield* Firestore
  const found = yield* store.get(...rows.map(({ ref }) => receipts.doc(ref.id)))
  const missed = rows.filter((_, index) => found[index]?._tag === "Missing")
  const endings = yield* sweep.run(missed, ({ ref, data }) =>
    handleOutboxEvent({ id: ref.id, type: data["type"], payload: data["payload"] }),
  )
  // A row that has failed for two rounds is given up: they have dealt with its listing, or have failed on it too.
  const givenUpBefore = sweep.startedAt - 2 * (yield* Policy).roundMs
  return missed
    .filter(
      (row, index) =>
        endings[index] === "DEFERRED" ||
        (endings[index] === "FAILED" && (readable(row).createdAt ?? 0) > givenUpBefore),
    )
    .map(({ ref }) => ref.id)
})

/** Stands in for triggers that never fired. A row that fails is remembered, so that the cursor can pass it. */
const sweepOutbox = Effect.fnUntraced(function* (sweep: Sweep, stored: Snapshot<SweepCursor>) {
  const store = yield* Firestore
  const { triggerGraceMs } = yield* Policy
  let cursor: SweepCursor = stored._tag === "Found" ? stored.value : { at: 0, afterId: null }

  const earlier = yield* store.get(...(cursor.retryIds ?? []).map((id) => outbox.doc(id)))
  if (earlier.length > 0) {
    cursor = {
      ...cursor,
      retryIds: yield* projectMissed(
        sweep,
        earlier.filter((row) => row._tag !== "Missing"),
      ),
    }
    yield* save([replace(stored.ref, cursor)])
  }

  yield* eachPage(
    store,
    {
      collection: outbox,
      where: [
        ["type", "in", catalogEventTypes],
        ["createdAt", "<", new Date(sweep.startedAt - triggerGraceMs)],
      ],
      orderBy: "createdAt",
      after: cursor.afterId === null ? undefined : { id: cursor.afterId, value: cursor.afterCreatedAt },
      limit: pageSize,
    },
    Effect.fnUntraced(function* (page) {
      const retryIds = [...(cursor.retryIds ?? []), ...(yield* projectMissed(sweep, page))]
      const last = page.at(-1)
      if (last === undefined) return false
      cursor = { at: sweep.startedAt, afterId: last.ref.id, afterCreatedAt: last.data["createdAt"], retryIds }
      if (retryIds.length <= maxRetryIds) yield* save([replace(stored.ref, cursor)])
      return yield* sweep.hasTime
    }),
  )
})

/** Time moves an experience on to its next departure, and no event says so. */
const sweepDeparted = Effect.fnUntraced(function* (sweep: Sweep) {
  yield* eachPage(
    yield* Firestore,
    {
      collection: experiences,
      where: [["bookableUntil", "<=", new Date(sweep.startedAt)]],
      orderBy: "bookableUntil",
      limit: listingPageSize,
    },
    (page) =>
      Effect.andThen(
        sweep.run(page.flatMap(targetsOfExperience), (target) => refresh(target, false)),
        sweep.hasTime,
      ),
  )
})

/** Once a day, over as many sweeps as it takes. A listing that is not finished is handed to the outbox. */
const sweepRound = Effect.fnUntraced(function* (sweep: Sweep, stored: Snapshot<SweepCursor>) {
  const { roundMs } = yield* Policy
  const last = stored._tag === "Found" ? stored.value : { ...roundEnd, at: -Infinity }
  const isUnderWay = (last.stage ?? null) !== null
  if (!isUnderWay && sweep.startedAt - last.at < roundMs) return
  const at = isUnderWay ? last.at : sweep.startedAt

  const finished = yield* walkCatalog(
    yield* Firestore,
    isUnderWay ? last : roundStart,
    Effect.fnUntraced(function* (targets, reached) {
      const endings = yield* sweep.run(targets, (target) => refresh(target, false))
      const handedOver = yield* Effect.forEach(
        targets.flatMap(({ listingId, slug }, index) =>
          isUnfinished(endings[index]) && slug !== undefined ? [{ listingId, slug }] : [],
        ),
        (payload) => Effect.map(newStamp, (stamp) => catalogEvent("listing.refresh_requested", payload, stamp)),
      )
      yield* save([...handedOver, replace(stored.ref, { ...reached, at })])
      return yield* sweep.hasTime
    }),
  )
  if (finished) yield* save([replace(stored.ref, { ...roundEnd, at })])
})

/** Puts right what triggers alone cannot: missed events, departures that have gone, and changed organizations. */
export const sweepCatalog: Effect.Effect<Counts, StoreUnavailable, Firestore> = sweeping(
  "sweepCatalog",
  { callsStripe: false },
  Effect.fn("sweepCatalog")(function* (sweep) {
    const store = yield* Firestore
    const [outboxCursor, roundCursor] = yield* store.get(sweepCursors.doc("outbox"), sweepCursors.doc("round"))
    // Side by side, and each to its own end, so that a backlog or a failure in one starves neither of the others.
    const parts = [sweepOutbox(sweep, outboxCursor), sweepDeparted(sweep), sweepRound(sweep, roundCursor)]
    const exits = yield* Effect.forEach(parts, Effect.exit, { concurrency: parts.length })
    yield* Effect.all(exits)
  }),
)
