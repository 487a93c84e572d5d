/** The kinds of retry. Each takes only the failures that it can mend, so a refusal is never tried again. */
import * as Duration from "effect/Duration"
import * as Effect from "effect/Effect"
import * as Predicate from "effect/Predicate"
import * as Schedule from "effect/Schedule"
import {
  type ProviderCode,
  type ProviderUnavailable,
  type Refused,
  type StoreCode,
  StoreUnavailable,
  type Transient,
} from "../domain/base/errors.ts"
import type { CheckedPolicy } from "../domain/base/policy.ts"
import type { Conflict } from "../services/Firestore.ts"
import { Policy } from "../services/Policy.ts"
import { timeForStripe } from "./deadlines.ts"

/** Failures that a moment's wait will not mend. */
const lasting = new Set<ProviderCode | StoreCode>([
  "key_rejected",
  "stored_failure",
  "denied",
  "index_missing",
  "rejected",
])

const mayPass = (error: Transient | Refused): boolean => error._tag !== "Refused" && !lasting.has(error.code)

/** Three more tries, with pauses that double. */
const backoff = ({ retryDelayMs }: CheckedPolicy): Schedule.Schedule<unknown> =>
  Schedule.exponential(retryDelayMs).pipe(Schedule.jittered, Schedule.upTo({ times: 3 }))

/** The winner of a race has already finished, so these pauses are short, and there are many of them. */
const afterLostRace = ({ retryDelayMs }: CheckedPolicy): Schedule.Schedule<unknown> =>
  Schedule.min([Schedule.exponential(retryDelayMs / 50, 1.5), Schedule.spaced(retryDelayMs * 2)]).pipe(
    Schedule.jittered,
    Schedule.upTo({ times: 60 }),
  )

/** Tries again after a failure that may be temporary. An effect that can fail with `Refused` does not compile here. */
export const retryTransient = <A, E extends Transient, R>(effect: Effect.Effect<A, E, R>): Effect.Effect<A, E, R> =>
  Effect.flatMap(Policy, (policy) => Effect.retry(effect, { schedule: backoff(policy), while: mayPass }))

type StripeRetry = <A, E extends Refused | ProviderUnavailable>(call: Effect.Effect<A, E>) => Effect.Effect<A, E>

/**
 * Sends a Stripe call again after these pauses. It stops while there is still time for an answer, since a call that the
 * deadline cut short would have an unknown result.
 */
const retryingStripe =
  (
    pauses: (policy: CheckedPolicy) => Schedule.Schedule<unknown>,
    mayRetry: (error: Refused | ProviderUnavailable) => boolean,
  ): StripeRetry =>
  (call) =>
    Effect.flatMap(Policy, (policy) => {
      const schedule = Schedule.while(pauses(policy), ({ duration }) =>
        Effect.map(timeForStripe, (leftMs) => leftMs - Duration.toMillis(duration) > policy.stripeCallMs / 4),
      )
      return Effect.retry(call, { schedule, while: mayRetry })
    })

/** For an idempotent call, whose result is unknown. */
export const retryWhileUnknown: StripeRetry = retryingStripe(backoff, mayPass)

/** A 429 has done nothing. Stripe counts calls by the second, so the tries are spread over some eight seconds. */
export const retryWhileBusy: StripeRetry = retryingStripe(
  ({ retryDelayMs }) => Schedule.exponential(retryDelayMs, 1.5).pipe(Schedule.jittered, Schedule.upTo({ times: 7 })),
  (error) => error._tag === "ProviderUnavailable" && error.code === "rate_limited",
)

/**
 * Runs a transaction or a commit again after it has lost a race for locks. It takes only a call to the store, so it
 * cannot repeat one to Stripe.
 */
export const retryContended = <A>(call: Effect.Effect<A, StoreUnavailable>): Effect.Effect<A, StoreUnavailable> =>
  Effect.flatMap(Policy, (policy) =>
    Effect.retry(call, { schedule: afterLostRace(policy), while: ({ code }) => code === "contention" }),
  )

const isConflict = (error: unknown): error is Conflict => Predicate.isTagged(error, "Conflict")

/**
 * Optimistic concurrency: runs `attempt` again, from its reads, each time that its commit finds a document changed. A
 * caller that loses every time gets `StoreUnavailable`, so contention is never mistaken for a refusal such as "sold
 * out".
 */
export const retryOnConflict = <A, E, R>(
  attempt: Effect.Effect<A, E | Conflict, R>,
): Effect.Effect<A, Exclude<E, Conflict> | StoreUnavailable, R> =>
  Effect.flatMap(Policy, (policy) =>
    Effect.retry(attempt, { schedule: afterLostRace(policy), while: (error): boolean => isConflict(error) }),
  ).pipe(
    Effect.mapError((error) =>
      isConflict(error) ? new StoreUnavailable({ code: "contention" }) : (error as Exclude<E, Conflict>),
    ),
  )

/**
 * The same for a caller that has the documents in hand. They have nearly always stayed as it knows them, so they are
 * read again only after a conflict.
 */
export const onLatest = <Known, A, E, R, R2>(
  known: Known,
  readAgain: Effect.Effect<Known, StoreUnavailable, R2>,
  attempt: (latest: Known) => Effect.Effect<A, E | Conflict, R>,
): Effect.Effect<A, Exclude<E, Conflict> | StoreUnavailable, R | R2> =>
  Effect.suspend(() => {
    const unused = [known]
    const latest = Effect.suspend(() => (unused.pop() === undefined ? readAgain : Effect.succeed(known)))
    return retryOnConflict<A, E | StoreUnavailable, R | R2>(Effect.flatMap(latest, attempt))
  }) as Effect.Effect<A, Exclude<E, Conflict> | StoreUnavailable, R | R2>
