import * as Arr from "effect/Array"
import * as Effect from "effect/Effect"
import * as Stream from "effect/Stream"
import type { StoreUnavailable } from "../../domain/base/errors.ts"
import { experiences, receipts } from "../../domain/catalog/documents.ts"
import { catalogEvent, catalogEventTypes } from "../../domain/catalog/events.ts"
import { type Existing, readable, type Snapshot } from "../../domain/store/collection.ts"
import { outbox, type OutboxRow } from "../../domain/store/journal.ts"
import { type Counts, type SweepCursor, sweepCursors } from "../../domain/store/sweep-cursor.ts"
import { replace, type Write } from "../../domain/store/write.ts"
import { type Firestore, useStore } from "../../services/Firestore.ts"
import { Policy } from "../../services/Policy.ts"
import { commit, newStamp } from "../shared/commit.ts"
import { listingPageSize, pageSize, pagesOf } from "../shared/pages.ts"
import { sideBySide, type Sweep, sweeping } from "../shared/sweep.ts"
import { handleOutboxEvent } from "./project-outbox-event.ts"
import { refresh } from "./refresh.ts"
import { roundEnd, roundStart, targetsOfExperience, walkCatalog } from "./round.ts"

/**
 * A cursor remembers at most this many failed rows. With more, the sweep still goes on, but does not store its
 * progress.
 */
const maxRetryIds = 100

const isUnfinished = (outcome: string | undefined): boolean => outcome === "FAILED" || outcome === "DEFERRED"

/** These commits depend on no version, so one can conflict only with itself, after a lost reply. That is a success. */
const save = (writes: ReadonlyArray<Write>): Effect.Effect<void, StoreUnavailable, Firestore> =>
  Effect.catchTag(Effect.asVoid(commit(writes)), "Conflict", () => Effect.void)

/** Projects the rows that have no receipt, and returns the ids of those to try again. */
const projectMissed = Effect.fnUntraced(function* (sweep: Sweep, rows: ReadonlyArray<Existing<OutboxRow>>) {
  const store = yield* useStore
  const found = yield* store.get(...rows.map(({ ref }) => receipts.doc(ref.id)))
  const missed = rows.filter((_, index) => found[index]?._tag === "Missing")
  const outcomes = yield* sweep.run(missed, ({ ref, data }) =>
    handleOutboxEvent({ id: ref.id, type: data["type"], payload: data["payload"] }),
  )
  // A row that keeps failing is given up after two days. By then the daily round has visited its listing twice.
  const givenUpBefore = sweep.startedAt - 2 * (yield* Policy).roundMs
  return missed
    .filter(
      (row, index) =>
        outcomes[index] === "DEFERRED" ||
        (outcomes[index] === "FAILED" && (readable(row).createdAt ?? 0) > givenUpBefore),
    )
    .map(({ ref }) => ref.id)
})

/** Stands in for triggers that never fired. A row that fails is remembered, so that the cursor can pass it. */
const sweepOutbox = Effect.fnUntraced(function* (sweep: Sweep, stored: Snapshot<SweepCursor>) {
  const store = yield* useStore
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

  const pages = pagesOf(store, {
    collection: outbox,
    where: [
      ["type", "in", catalogEventTypes],
      ["createdAt", "<", new Date(sweep.startedAt - triggerGraceMs)],
    ],
    orderBy: "createdAt",
    after: cursor.afterId === null ? undefined : { id: cursor.afterId, value: cursor.afterCreatedAt },
    limit: pageSize,
  })
  yield* Stream.runForEachWhile(
    pages,
    Effect.fnUntraced(function* (page) {
      const retryIds = [...(cursor.retryIds ?? []), ...(yield* projectMissed(sweep, page))]
      const last = Arr.lastNonEmpty(page)
      cursor = { at: sweep.startedAt, afterId: last.ref.id, afterCreatedAt: last.data["createdAt"], retryIds }
      if (retryIds.length <= maxRetryIds) yield* save([replace(stored.ref, cursor)])
      return yield* sweep.hasTime
    }),
  )
})

/**
 * An experience must move on when its departure's sale ends. No event says when that happens, so this finds them by
 * time.
 */
const sweepDeparted = Effect.fnUntraced(function* (sweep: Sweep) {
  const ended = pagesOf(yield* useStore, {
    collection: experiences,
    where: [["bookableUntil", "<=", new Date(sweep.startedAt)]],
    orderBy: "bookableUntil",
    limit: listingPageSize,
  })
  yield* sweep.runPages(Stream.map(ended, Arr.flatMap(targetsOfExperience)), (target) => refresh(target, {}))
})

/**
 * Refreshes every listing once a day, over as many sweeps as that takes. A refresh that fails is left in the outbox.
 */
const sweepRound = Effect.fnUntraced(function* (sweep: Sweep, stored: Snapshot<SweepCursor>) {
  const { roundMs } = yield* Policy
  const last = stored._tag === "Found" ? stored.value : { ...roundEnd, at: -Infinity }
  const isUnderWay = (last.stage ?? null) !== null
  if (!isUnderWay && sweep.startedAt - last.at < roundMs) return
  const at = isUnderWay ? last.at : sweep.startedAt

  yield* Stream.runForEachWhile(
    walkCatalog(yield* useStore, isUnderWay ? last : roundStart),
    Effect.fnUntraced(function* ({ targets, reached }) {
      const outcomes = yield* sweep.run(targets, (target) => refresh(target, {}))
      const handedOver = yield* Effect.forEach(
        targets.flatMap(({ listingId, slug }, index) =>
          isUnfinished(outcomes[index]) && slug !== undefined ? [{ listingId, slug }] : [],
        ),
        (payload) => Effect.map(newStamp, (stamp) => catalogEvent("listing.refresh_requested", payload, stamp)),
      )
      yield* save([...handedOver, replace(stored.ref, { ...reached, at })])
      return yield* sweep.hasTime
    }),
  )
})

/**
 * Puts right what triggers alone cannot: events that were missed, departures that have left, and changed organizations.
 *
 * @example
 * const counts = yield* sweepCatalog // { PROJECTED: 2, UNCHANGED: 40 }
 */
export const sweepCatalog: Effect.Effect<Counts, StoreUnavailable, Firestore> = sweeping(
  "sweepCatalog",
  Effect.fnUntraced(function* (sweep) {
    const store = yield* useStore
    const [outboxCursor, roundCursor] = yield* store.get(sweepCursors.doc("outbox"), sweepCursors.doc("round"))
    yield* sideBySide([sweepOutbox(sweep, outboxCursor), sweepDeparted(sweep), sweepRound(sweep, roundCursor)])
  }),
)
