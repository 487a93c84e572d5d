import * as Clock from "effect/Clock"
import * as Effect from "effect/Effect"
import { StoreUnavailable } from "../../domain/errors.ts"
import type { Instant } from "../../domain/time.ts"
import { log, logDefect } from "../../services/log.ts"
import { Policy } from "../../services/Policy.ts"
import { withDeadline } from "../../services/resilience.ts"

/** How many rows ended each way. FAILED rows are left for the next run, and so are DEFERRED ones, for lack of time. */
export type Counts = Readonly<Record<string, number>>

export interface Sweep {
  readonly startedAt: Instant
  readonly counts: Counts
  /** Whether a row that is started now can still finish before the sweep's deadline. */
  readonly hasTime: Effect.Effect<boolean>
  /** Works through the rows, a bounded number at once, and returns how each ended. One row's failure is its own. */
  readonly run: <Row, R>(
    rows: ReadonlyArray<Row>,
    work: (row: Row) => Effect.Effect<string, unknown, R>,
  ) => Effect.Effect<ReadonlyArray<string>, never, R>
}

/** Makes those who run it start at least `spacingMs` apart. */
export const makePacer = (spacingMs: number): Effect.Effect<void> => {
  let nextAt = -Infinity
  return Effect.flatMap(Clock.currentTimeMillis, (now) => {
    const waitMs = Math.max(0, nextAt - now)
    nextAt = now + waitMs + spacingMs
    return waitMs === 0 ? Effect.void : Effect.sleep(waitMs)
  })
}

/** A sweep that starts no row after `durationMs`. */
export const makeSweep: (durationMs: number, spacingMs: number) => Effect.Effect<Sweep> = Effect.fnUntraced(
  function* (durationMs, spacingMs) {
    const { sweepConcurrency } = yield* Policy
    const startedAt = yield* Clock.currentTimeMillis
    const counts: Record<string, number> = {}
    const pace = makePacer(spacingMs)
    const hasTime = Effect.map(Clock.currentTimeMillis, (now) => now < startedAt + durationMs)

    const one = Effect.fnUntraced(function* <R>(work: Effect.Effect<string, unknown, R>) {
      if (yield* hasTime) yield* pace
      const ending = (yield* hasTime)
        ? yield* work.pipe(
            Effect.tapDefect(logDefect),
            Effect.catchDefect(Effect.fail),
            Effect.orElseSucceed(() => "FAILED"),
          )
        : "DEFERRED"
      counts[ending] = (counts[ending] ?? 0) + 1
      return ending
    })

    const run: Sweep["run"] = (rows, work) =>
      Effect.forEach(rows, (row) => one(Effect.suspend(() => work(row))), { concurrency: sweepConcurrency })
    return { startedAt, counts, hasTime, run }
  },
)

/** Runs a scheduled sweep inside its function's deadline, and logs one line of counts however it ends. */
export const sweeping: <R>(
  name: string,
  options: { readonly callsStripe: boolean },
  body: (sweep: Sweep) => Effect.Effect<unknown, StoreUnavailable, R>,
) => Effect.Effect<Counts, StoreUnavailable, R> = Effect.fnUntraced(function* (name, { callsStripe }, body) {
  const { sweepMs, attemptMs, sweepSpacingMs } = yield* Policy
  const sweep = yield* makeSweep(sweepMs - attemptMs, callsStripe ? sweepSpacingMs : 0)
  yield* body(sweep).pipe(
    withDeadline(sweepMs, StoreUnavailable),
    Effect.tap(() => log("Info", "sweep_finished", { sweep: name, ...sweep.counts })),
    Effect.tapError(({ code }) => log("Error", "sweep_failed", { sweep: name, code, ...sweep.counts })),
  )
  return sweep.counts
})
