/** The package's Effect metrics. Any exporter that a host provides, such as OTLP or Prometheus, picks them up. */
import * as Cause from "effect/Cause"
import * as Clock from "effect/Clock"
import * as Effect from "effect/Effect"
import * as Exit from "effect/Exit"
import * as Metric from "effect/Metric"
import * as Option from "effect/Option"
import type { LeaseBusy, Refused, Transient } from "../domain/base/errors.ts"

/** How many runs have ended, by the attributes `program` and `outcome`. */
export const programRuns: Metric.Counter<number> = Metric.counter("effect_bookings_runs", {
  description: "Runs of a program, by outcome",
  incremental: true,
})

/** How long runs have taken in milliseconds, by the attribute `program`. */
export const programLatency: Metric.Histogram<number> = Metric.histogram("effect_bookings_latency_ms", {
  description: "How long a program's run took, in milliseconds",
  boundaries: Metric.exponentialBoundaries({ start: 5, factor: 2, count: 17 }),
})

/** How many rows the sweeps have worked on, by the attributes `program` and `outcome`. */
export const sweptRows: Metric.Counter<number> = Metric.counter("effect_bookings_swept_rows", {
  description: "Rows that a sweep has worked on, by outcome",
  incremental: true,
})

type Failure = Refused | Transient | LeaseBusy

const usualName = (error: Failure): string => (error._tag === "Refused" ? error.reason : error._tag)

/**
 * Counts and times each run of a program. A success is counted under its result if that is a name such as CAPTURED, and
 * otherwise as OK. A failure is counted under its reason or its error's tag, unless `nameOf` gives it another name.
 */
export const measured =
  (program: string, nameOf: (error: Failure) => string = usualName) =>
  <A, E extends Failure, R>(effect: Effect.Effect<A, E, R>): Effect.Effect<A, E, R> =>
    Effect.flatMap(Clock.currentTimeMillis, (startedAt) =>
      Effect.onExit(
        effect,
        Effect.fnUntraced(function* (exit) {
          const outcome = Exit.match(exit, {
            onSuccess: (result) => (typeof result === "string" ? result : "OK"),
            onFailure: (cause) =>
              Option.match(Cause.findErrorOption(cause), { onSome: nameOf, onNone: () => "FAILED" }),
          })
          yield* Metric.update(Metric.withAttributes(programRuns, { program, outcome }), 1)
          yield* Metric.update(
            Metric.withAttributes(programLatency, { program }),
            (yield* Clock.currentTimeMillis) - startedAt,
          )
        }),
      ),
    )
