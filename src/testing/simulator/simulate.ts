import * as Effect from "effect/Effect"
import * as Predicate from "effect/Predicate"
import * as Schema from "effect/Schema"
import { withoutUndefined } from "../../domain/base/fields.ts"
import { callback, type InvalidInput, parseInput, wholeNumber } from "../../domain/base/input.ts"
import { makePolicy, type PolicySettings } from "../../domain/base/policy.ts"
import type { Workload } from "./people/crowd.ts"
import { type Invariants, runSeed, type Violation } from "./run.ts"

export interface SimulateOptions {
  /** The first seed. The runs take it and the seeds after it. */
  readonly seed: number
  readonly runs: number
  /** Over the defaults. The fee is a tenth unless it is given. */
  readonly policy?: Partial<PolicySettings> | undefined
  /** Your own programs. They run as one more worker in each run, under the same faults. */
  readonly workload?: Workload | undefined
  /** Your own rules, by name. Each is asked after every commit. */
  readonly invariants?: Invariants | undefined
}

export interface SimulationReport {
  /** How many runs were made. That is fewer than were asked for only if a hundred of them had a violation. */
  readonly runs: number
  /** The first violation of each run that had one. */
  readonly violations: ReadonlyArray<Violation>
  /** How often each fault, outcome, refusal, signal, piece of advice and ending came up. */
  readonly reached: Readonly<Record<string, number>>
}

const Options = Schema.Struct({
  seed: wholeNumber(0, 2 ** 31 - 1),
  runs: wholeNumber(1, 10_000_000),
  policy: Schema.optional(Schema.Unknown),
  workload: callback<Workload>(),
  invariants: Schema.optional(
    Schema.Record(Schema.String, Schema.declare(Predicate.isFunction, { message: "Expected a function" })),
  ),
})

/** Each violation keeps its whole timeline, so their number must have a bound. */
const maxViolations = 100

/**
 * Runs the real programs on the in-memory layers, under virtual time and seeded faults, and judges each run against a
 * model of what should have happened. A seed always gives the same run.
 */
export const simulate = Effect.fn("simulate")(function* (
  options: SimulateOptions,
): Effect.fn.Return<SimulationReport, InvalidInput> {
  const { seed, runs } = yield* parseInput(Options, options)
  const policy = yield* Effect.fromResult(makePolicy({ feeBps: 1000, ...withoutUndefined(options.policy ?? {}) }))
  const report = { runs: 0, violations: new Array<Violation>(), reached: {} as Record<string, number> }
  while (report.runs < runs && report.violations.length < maxViolations) {
    const { platform, violation } = runSeed(seed + report.runs, { ...options, policy })
    report.runs += 1
    if (violation !== null) report.violations.push(violation)
    for (const [what, count] of Object.entries({ ...platform.reached, calls: platform.calls }))
      report.reached[what] = (report.reached[what] ?? 0) + count
    // A run is synchronous, so this is where the simulation can be interrupted.
    yield* Effect.yieldNow
  }
  return report
})
