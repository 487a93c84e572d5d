/** A sweep works through many rows, within a deadline and within Stripe's rate limit, and counts how each one ended. */
import * as Clock from "effect/Clock"
import * as Effect from "effect/Effect"
import * as Metric from "effect/Metric"
import * as Schedule from "effect/Schedule"
import * as Semaphore from "effect/Semaphore"
import * as Stream from "effect/Stream"
import { StoreUnavailable } from "../../domain/errors.ts"
import type { Counts } from "../../domain/sweep-cursor.ts"
import type { Instant } from "../../domain/time.ts"
import { Policy } from "../../services/Policy.ts"
import { withDeadline } from "../../support/deadlines.ts"
import { log, logDefect } from "../../support/log.ts"
import { measured, sweptRows } from "../../support/metrics.ts"

/** The work for one row. It must turn each of its errors into an outcome, so that one row cannot stop the others. */
type RowWork<Row, R> = (row: Row) => Effect.Effect<string, never, R>

/**
 * How many times `spacingMs` to wait before starting a row, so that rows which make more calls to Stripe wait longer.
 * The default is 1.
 */
type Weigh<Row> = (row: Row) => number

/** A refund, its reversal and their webhooks come to about eight calls, where a capture comes to three. */
export const refundWeight: number = 3

export interface Sweep {
  readonly startedAt: Instant
  readonly counts: Counts
  /** Whether a row that is started now can still finish before the sweep's deadline. */
  readonly hasTime: Effect.Effect<boolean>
  /** Works on the rows, a bounded number at once, and returns their outcomes in the same order. */
  readonly run: <Row, R>(
    rows: ReadonlyArray<Row>,
    work: RowWork<Row, R>,
    weigh?: Weigh<Row>,
  ) => Effect.Effect<ReadonlyArray<string>, never, R>
  /** Runs one page after another, until there are no more or the time is up. */
  readonly runPages: <Row, E, R1, R2>(
    pages: Stream.Stream<ReadonlyArray<Row>, E, R1>,
    work: RowWork<Row, R2>,
    weigh?: Weigh<Row>,
  ) => Effect.Effect<void, E, R1 | R2>
}

interface SweepLimits {
  /** No row is started after this long. */
  readonly durationMs: number
  /** Rows are started at least this far apart. */
  readonly spacingMs: number
}

/** For work that an operator runs and waits for, and that does not call Stripe. */
export const unlimited: SweepLimits = { durationMs: Infinity, spacingMs: 0 }

export const makeSweep = Effect.fnUntraced(function* (
  program: string,
  { durationMs, spacingMs }: SweepLimits,
): Effect.fn.Return<Sweep> {
  const { sweepConcurrency } = yield* Policy
  const startedAt = yield* Clock.currentTimeMillis
  const counts: Record<string, number> = {}
  const hasTime = Effect.map(Clock.currentTimeMillis, (now) => now < startedAt + durationMs)

  // Each row sleeps while it holds the only permit, so rows pass this gate one by one, `spacingMs` apart.
  const gate = yield* Semaphore.make(1)
  const waitForTurn = (weight: number): Effect.Effect<unknown> =>
    spacingMs === 0 ? Effect.void : gate.withPermit(Effect.when(Effect.sleep(spacingMs * weight), hasTime))

  const runRow = Effect.fnUntraced(function* <R>(work: Effect.Effect<string, never, R>, weight: number) {
    yield* waitForTurn(weight)
    const outcome = (yield* hasTime)
      ? yield* Effect.catchDefect(work, (defect) => Effect.as(logDefect(defect), "FAILED"))
      : "DEFERRED"
    counts[outcome] = (counts[outcome] ?? 0) + 1
    yield* Metric.update(Metric.withAttributes(sweptRows, { program, outcome }), 1)
    return outcome
  })

  const run: Sweep["run"] = (rows, work, weigh) =>
    Effect.forEach(
      rows,
      (row) =>
        runRow(
          Effect.suspend(() => work(row)),
          weigh?.(row) ?? 1,
        ),
      { concurrency: sweepConcurrency },
    )
  const runPages: Sweep["runPages"] = (pages, work, weigh) =>
    Stream.runForEachWhile(pages, (page) => Effect.andThen(run(page, work, weigh), hasTime))
  return { startedAt, counts, hasTime, run, runPages }
})

/** Runs a scheduled sweep within its function's deadline, and logs one line of counts however it ends. */
export const sweeping = Effect.fnUntraced(function* <R>(
  name: string,
  { callsStripe }: { readonly callsStripe: boolean },
  body: (sweep: Sweep) => Effect.Effect<unknown, StoreUnavailable, R>,
): Effect.fn.Return<Counts, StoreUnavailable, R> {
  const { sweepMs, attemptMs, sweepSpacingMs } = yield* Policy
  const sweep = yield* makeSweep(name, { durationMs: sweepMs - attemptMs, spacingMs: callsStripe ? sweepSpacingMs : 0 })
  yield* body(sweep).pipe(
    withDeadline(sweepMs, StoreUnavailable),
    Effect.tap(() => log("Info", "sweep_finished", { sweep: name, ...sweep.counts })),
    Effect.tapError(({ code }) => log("Error", "sweep_failed", { sweep: name, code, ...sweep.counts })),
    Effect.withSpan(name),
    measured(name),
  )
  return sweep.counts
})

/** The rows one by one, each at least `spacingMs` after the last. */
export const paced = <Row>(rows: ReadonlyArray<Row>, spacingMs: number): Stream.Stream<Row> =>
  Stream.schedule(Stream.fromIterable(rows), Schedule.spaced(spacingMs))
