/** What every public program has in common: checked input, a tracing span, metrics and a deadline. */
import * as Effect from "effect/Effect"
import type { Refused, StoreUnavailable, Transient } from "../../domain/errors.ts"
import { type InvalidInput, parseInput } from "../../domain/input.ts"
import type { Codec } from "../../domain/values.ts"
import type { Firestore } from "../../services/Firestore.ts"
import { withinAttempt } from "../../support/deadlines.ts"
import { measured } from "../../support/metrics.ts"

/** Every program needs Firestore, and can fail on it or on bad input. `E` and `R` are what this one adds to that. */
export type Program<Input, A, E = never, R = never> = (
  input: Input,
) => Effect.Effect<A, E | InvalidInput | StoreUnavailable, R | Firestore>

/** A program that an operator runs and waits for, and whose work has no bound. `run` is given the checked input. */
export const longProgram = <Input, A, E extends Refused | Transient, R>(
  name: string,
  Input: Codec<Input>,
  run: (input: Input) => Effect.Effect<A, E, R>,
): ((input: Input | void) => Effect.Effect<A, E | InvalidInput | StoreUnavailable, R>) =>
  Effect.fn(name)((input: Input | void) => Effect.flatMap(parseInput(Input, input), run), measured(name))

/** A program that works on one checkout or one listing. It also has a deadline, which is the policy's `attemptMs`. */
export const program: typeof longProgram = (name, Input, run) =>
  longProgram(name, Input, (input) => withinAttempt(run(input)))
