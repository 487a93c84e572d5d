/** A sweep works through many rows within a deadline, and counts how each one ended. */
import * as Clock from "effect/Clock"
import * as Effect from "effect/Effect"
import * as Metric from "effect/Metric"
import * as Stream from "effect/Stream"
import { StoreUnavailable } from "../../domain/base/errors.ts"
import type { Instant } from "../../domain/base/time.ts"
import type { Counts } from "../../domain/store/sweep-cursor.ts"
import { Policy } from "../../services/Policy.ts"
import { withDeadline } from "../../support/deadlines.ts"
import { log, logDefect } from "../../support/log.ts"
import { measured, sweptRows } from "../../support/metrics.ts"

/** The work for one row. It must turn each of its errors into an outcome, so that one row cannot stop the others. */
type RowWork<Row, R> = (row: Row) => Effect.Effect<string, never, R>

/** What a row must wait for before it is started, if anything. */
type Turn<Row, R> = (row: Row) => Effect.Effect<void, never, R>

export interface Sweep {
  readonly startedAt: Instant
  readonly counts: Counts
  /** Whether a row that is started now can still finish before the sweep's deadline. */
  readonly hasTime: Effect.Effect<boolean>
  /** Works on the rows, a bounded number at once, and returns their outcomes in the same order. */
  readonly run: <Row, R>(
    rows: ReadonlyArray<Row>,
    work: RowWork<Row, R>,
    turn?: Turn<Row, R>,
  ) => Effect.Effect<ReadonlyArray<string>, never, R>
  /** Runs one page after another, until there are no more or the time is up. */
  readonly runPages: <Row, E, R1, R2>(
    pages: Stream.Stream<ReadonlyArray<Row>, E, R1>,
    work: RowWork<Row, R2>,
    turn?: Turn<Row, R2>,
  ) => Effect.Effect<void, E, R1 | R2>
}

/** No row is started after `durationMs`. Work that an operator runs and waits for has no such limit. */
export const makeSweep = Effect.fnUntraced(function* (
  program: string,
  durationMs: number = Infinity,
): Effect.fn.Return<Sweep> {
  const { sweepConcurrency: concurrency } = yield* Policy
  const startedAt = yield* Clock.currentTimeMillis
  const counts: Record<string, number> = {}
  const timeLeft = Effect.map(Clock.currentTimeMillis, (now) => startedAt + durationMs - now)
  const hasTime = Effect.map(timeLeft, (leftMs) => leftMs > 0)

  const runRow = Effect.fnUntraced(function* <Row, R>(row: Row, work: RowWork<Row, R>, turn?: Turn<Row, R>) {
    if (turn !== undefined && (yield* hasTime)) yield* Effect.timeoutOption(turn(row), yield* timeLeft)
    const outcome = (yield* hasTime)
      ? yield* Effect.catchDefect(
          Effect.suspend(() => work(row)),
          (defect) => Effect.as(logDefect(defect), "FAILED"),
        )
      : "DEFERRED"
    counts[outcome] = (counts[outcome] ?? 0) + 1
    yield* Metric.update(Metric.withAttributes(sweptRows, { program, outcome }), 1)
    return outcome
  })

  const run: Sweep["run"] = (rows, work, turn) =>
    Effect.forEach(rows, (row) => runRow(row, work, turn), { concurrency })
  const runPages: Sweep["runPages"] = (pages, work, turn) =>
    Stream.runForEachWhile(pages, (page) => Effect.andThen(run(page, work, turn), hasTime))
  return { startedAt, counts, hasTime, run, runPages }
})

/**
 * Runs a sweep's stages at once, each to its own end. So one that has a backlog, or fails for lack of an index, does not
 * hold up the others. The first failure is reported when all have ended.
 */
export const sideBySide = <R>(
  stages: ReadonlyArray<Effect.Effect<unknown, StoreUnavailable, R>>,
): Effect.Effect<unknown, StoreUnavailable, R> =>
  Effect.flatMap(Effect.forEach(stages, Effect.exit, { concurrency: "unbounded" }), (exits) => Effect.all(exits))

/** Runs a scheduled sweep within its function's deadline, and logs one line of counts however it ends. */
export const sweeping = Effect.fnUntraced(function* <R>(
  name: string,
  body: (sweep: Sweep) => Effect.Effect<unknown, StoreUnavailable, R>,
): Effect.fn.Return<Counts, StoreUnavailable, R> {
  const { sweepMs, attemptMs } = yield* Policy
  const sweep = yield* makeSweep(name, sweepMs - attemptMs)
  yield* body(sweep).pipe(
    withDeadline(sweepMs, StoreUnavailable),
    Effect.tap(() => log("Info", "sweep_finished", { sweep: name, ...sweep.counts })),
    Effect.tapError(({ code }) => log("Error", "sweep_failed", { sweep: name, code, ...sweep.counts })),
    Effect.withSpan(name),
    measured(name),
  )
  return sweep.counts
})
