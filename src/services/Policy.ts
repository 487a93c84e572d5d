import * as Clock from "effect/Clock"
import * as Context from "effect/Context"
import * as Effect from "effect/Effect"
import * as Layer from "effect/Layer"
import * as Result from "effect/Result"
import type { Refused } from "../domain/errors.ts"
import { type CheckedPolicy, makePolicy, type Moment, type PolicySettings } from "../domain/policy.ts"

/** The settings in force. They have defaults, so no program lists them as a requirement. */
export const Policy: Context.Reference<CheckedPolicy> = Context.Reference("effect-bookings/Policy", {
  defaultValue: () => Result.getOrThrow(makePolicy()),
})

export const currentMoment: Effect.Effect<Moment> = Effect.zipWith(Clock.currentTimeMillis, Policy, (now, policy) => ({
  now,
  policy,
}))

/**
 * Overrides the settings that are named, and keeps the rest as they are. It fails on settings that are out
 * of range or contradict each other.
 */
export const policyLayer = (settings: Partial<PolicySettings>): Layer.Layer<never, Refused<"invalid_input">> =>
  Layer.effect(
    Policy,
    Effect.flatMap(Policy, (inForce) => Effect.fromResult(makePolicy(settings, inForce))),
  )
