/** Deadlines and retries, which the layers and the programs share. */
import * as Effect from "effect/Effect"
import * as Schedule from "effect/Schedule"
import { type ProviderCode, type StoreCode, StoreUnavailable, type Transient } from "../domain/errors.ts"
import { Policy } from "./Policy.ts"

/** Turns a timeout into one of the two transient errors. What was in flight may still take effect. */
export const withDeadline =
  <Late extends Transient>(durationMs: number, Late: new (fields: { readonly code: "timeout" }) => Late) =>
  <A, E, R>(effect: Effect.Effect<A, E, R>): Effect.Effect<A, E | Late, R> =>
    Effect.timeoutOrElse(effect, { duration: durationMs, orElse: () => Effect.fail(new Late({ code: "timeout" })) })

/** Bounds a whole program. Stripe's calls add up to less, so it is the store that has used up the time. */
export const withinAttempt = <A, E, R>(effect: Effect.Effect<A, E, R>): Effect.Effect<A, E | StoreUnavailable, R> =>
  Effect.flatMap(Policy, ({ attemptMs }) => withDeadline(attemptMs, StoreUnavailable)(effect))

/** Failures that a moment's wait will not mend. */
const lasting = new Set<ProviderCode | StoreCode>([
  "key_rejected",
  "stored_failure",
  "denied",
  "index_missing",
  "rejected",
])

const maxRetries = 3

const transientSchedule = (firstDelayMs: number): Schedule.Schedule<unknown, Transient> =>
  Schedule.exponential(firstDelayMs).pipe(
    Schedule.jittered,
    Schedule.upTo({ times: maxRetries }),
    Schedule.setInputType<Transient>(),
    Schedule.while(({ input }) => !lasting.has(input.code)),
  )

/** Tries again three times, with growing pauses. An effect that can fail with `Refused` does not compile here. */
export const retryTransient = <A, E extends Transient, R>(effect: Effect.Effect<A, E, R>): Effect.Effect<A, E, R> =>
  Effect.flatMap(Policy, ({ retryDelayMs }) => Effect.retry(effect, transientSchedule(retryDelayMs)))

const maxContendedTries = 60

/** The pauses of a writer that lost a race. They are short, since the winner has already finished. */
export const contentionSchedule = (retryDelayMs: number): Schedule.Schedule<unknown> =>
  Schedule.min([Schedule.exponential(retryDelayMs / 50, 1.5), Schedule.spaced(retryDelayMs * 2)]).pipe(
    Schedule.jittered,
    Schedule.upTo({ times: maxContendedTries }),
  )
