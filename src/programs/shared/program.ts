/** What every public program has in common: checked input, dry runs, a tracing span, metrics and a deadline. */
import * as Effect from "effect/Effect"
import * as Predicate from "effect/Predicate"
import type { Refused, StoreUnavailable, Transient } from "../../domain/base/errors.ts"
import { type InvalidInput, parseInput } from "../../domain/base/input.ts"
import type { Codec } from "../../domain/base/values.ts"
import type { Firestore } from "../../services/Firestore.ts"
import { withinAttempt } from "../../support/deadlines.ts"
import { measured } from "../../support/metrics.ts"
import { asDryRun } from "./dry-run.ts"

/** Every program needs Firestore, and can fail on it or on bad input. `E` and `R` are what this one adds to that. */
export type Program<Input, A, E = never, R = never> = (
  input: Input,
) => Effect.Effect<A, E | InvalidInput | StoreUnavailable, R | Firestore>

const isDryRun = (input: unknown): boolean => Predicate.hasProperty(input, "dryRun") && input.dryRun === true

/** A program that an operator runs and waits for, and whose work has no bound. `run` is given the checked input. */
export const longProgram = <Input, A, E extends Refused | Transient, R>(
  name: string,
  Input: Codec<Input>,
  run: (input: Input) => Effect.Effect<A, E, R>,
): ((input: Input | void) => Effect.Effect<A, E | InvalidInput | StoreUnavailable, R>) =>
  Effect.fn(name)(
    (input: Input | void) =>
      Effect.flatMap(parseInput(Input, input), (checked) =>
        isDryRun(checked) ? asDryRun(run(checked)) : run(checked),
      ),
    measured(name),
  )

/** A program that works on one checkout or one listing. It also has a deadline, which is the policy's `attemptMs`. */
export const program: typeof longProgram = (name, Input, run) =>
  longProgram(name, Input, (input) => withinAttempt(run(input)))
