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

/** Nearly every first try succeeds, so the schedule is built only once one has failed in a way worth retrying. */
const retryOn = <A, E, R>(
  effect: Effect.Effect<A, E, R>,
  isWorthRetrying: (error: E) => boolean,
  scheduleFor: (retryDelayMs: number) => Schedule.Schedule<unknown, NoInfer<E>>,
): Effect.Effect<A, E, R> =>
  Effect.catchIf(effect, isWorthRetrying, (first) => {
    const replayed: Array<Effect.Effect<A, E, R>> = [Effect.fail(first)]
    return Effect.flatMap(Policy, ({ retryDelayMs }) =>
      Effect.retry(
        Effect.suspend(() => replayed.pop() ?? effect),
        Schedule.while(scheduleFor(retryDelayMs), ({ input }) => isWorthRetrying(input)),
      ),
    )
  })

const transientSchedule = (retryDelayMs: number): Schedule.Schedule<unknown, Transient> =>
  Schedule.exponential(retryDelayMs).pipe(Schedule.jittered, Schedule.upTo({ times: 3 }))

/** Tries again three times, with growing pauses. An effect that can fail with `Refused` does not compile here. */
export const retryTransient = <A, E extends Transient, R>(effect: Effect.Effect<A, E, R>): Effect.Effect<A, E, R> =>
  retryOn(effect, ({ code }) => !lasting.has(code), transientSchedule)

const contentionSchedule = (retryDelayMs: number): Schedule.Schedule<unknown> =>
  Schedule.min([Schedule.exponential(retryDelayMs / 50, 1.5), Schedule.spaced(retryDelayMs * 2)]).pipe(
    Schedule.jittered,
    Schedule.upTo({ times: 60 }),
  )

/** Tries again after a lost race. The pauses are short and many, since the winner has already finished. */
export const retryContended = <A, E, R>(
  effect: Effect.Effect<A, E, R>,
  isLostRace: (error: E) => boolean,
): Effect.Effect<A, E, R> => retryOn(effect, isLostRace, contentionSchedule)
