/**
 * Every call has a deadline, and so has each program that works on one checkout or listing, so that a function always
 * ends in time to say what happened.
 */
import * as Clock from "effect/Clock"
import * as Context from "effect/Context"
import * as Effect from "effect/Effect"
import { ProviderUnavailable, StoreUnavailable, type Transient } from "../domain/base/errors.ts"
import type { CheckedPolicy } from "../domain/base/policy.ts"
import { Policy } from "../services/Policy.ts"

/** Turns a timeout into one of the two transient errors. What was in flight may still take effect. */
export const withDeadline =
  <Late extends Transient>(durationMs: number, Late: new (fields: { readonly code: "timeout" }) => Late) =>
  <A, E, R>(effect: Effect.Effect<A, E, R>): Effect.Effect<A, E | Late, R> =>
    Effect.timeoutOrElse(effect, { duration: durationMs, orElse: () => Effect.fail(new Late({ code: "timeout" })) })

/** When the running program must stop waiting for Stripe. Outside `withinAttempt` there is no such time. */
const StripeDeadline = Context.Reference<number>("effect-bookings/StripeDeadline", { defaultValue: () => Infinity })

const keptForStoreMs = ({ storeCallMs, attemptMs }: CheckedPolicy): number => Math.min(storeCallMs, attemptMs / 4)

/**
 * Bounds a whole program by `attemptMs`. Waiting for Stripe ends earlier than that, which leaves time to record the
 * result or to give seats back. A program that still runs out of time has therefore been waiting for the store.
 */
export const withinAttempt: <A, E, R>(effect: Effect.Effect<A, E, R>) => Effect.Effect<A, E | StoreUnavailable, R> =
  Effect.fnUntraced(function* (effect) {
    const policy = yield* Policy
    const now = yield* Clock.currentTimeMillis
    const stripeDeadline = Math.min(yield* StripeDeadline, now + policy.attemptMs - keptForStoreMs(policy))
    return yield* effect.pipe(
      Effect.provideService(StripeDeadline, stripeDeadline),
      withDeadline(policy.attemptMs, StoreUnavailable),
    )
  })

/** What is left of Stripe's share of the attempt. */
export const timeForStripe: Effect.Effect<number> = Effect.zipWith(
  StripeDeadline,
  Clock.currentTimeMillis,
  (deadline, now) => deadline - now,
)

/**
 * Bounds a wait for Stripe by `mostMs`, and by what is left of Stripe's share of the attempt. If a slow store has used
 * that share up, Stripe still gets a tenth of a call's time, so that it is not blamed without having been asked.
 */
export const waitingForStripe =
  (mostMs: number) =>
  <A, E, R>(effect: Effect.Effect<A, E, R>): Effect.Effect<A, E | ProviderUnavailable, R> =>
    Effect.gen(function* () {
      const leftMs = Math.max(yield* timeForStripe, (yield* Policy).stripeCallMs / 10)
      return yield* withDeadline(Math.min(mostMs, leftMs), ProviderUnavailable)(effect)
    })

/** Bounds work that a program can leave unfinished, so that the program still has time to answer. */
export const withinTimeForStripe = <A, E, R>(
  effect: Effect.Effect<A, E, R>,
): Effect.Effect<A, E | ProviderUnavailable, R> =>
  Effect.flatMap(timeForStripe, (leftMs) =>
    leftMs > 0 ? withDeadline(leftMs, ProviderUnavailable)(effect) : new ProviderUnavailable({ code: "timeout" }),
  )

/** Bounds a last read that a program can do without. It may take half of the time that is kept for the store. */
export const withinSpareTime: <A, E, R>(effect: Effect.Effect<A, E, R>) => Effect.Effect<A, E | StoreUnavailable, R> =
  Effect.fnUntraced(function* (effect) {
    const leftMs = (yield* timeForStripe) + keptForStoreMs(yield* Policy) / 2
    return yield* withDeadline(leftMs, StoreUnavailable)(effect)
  })
