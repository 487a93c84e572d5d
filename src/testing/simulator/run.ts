/** One run: a small marketplace's life under one seed's theme and faults. */
import * as Cause from "effect/Cause"
import * as Effect from "effect/Effect"
import type { CheckedPolicy } from "../../domain/base/policy.ts"
import { hourMs, minuteMs } from "../../domain/base/time.ts"
import type { FakeIntent } from "../../layers/stripe/fake/objects.ts"
import { type StoreView, viewOf } from "../store-view.ts"
import { BrokenRule, demand } from "./model/rule.ts"
import { bankDecides, endAProblem } from "./people/afterwards.ts"
import { runCrowd, type Workload } from "./people/crowd.ts"
import { callOffLate } from "./people/sellers.ts"
import { drawTheme } from "./people/themes.ts"
import { calendars } from "./platform/calendar.ts"
import { Dice } from "./platform/dice.ts"
import { Platform } from "./platform/platform.ts"
import { sweepAfter } from "./platform/sweeps.ts"
import { brief } from "./platform/timeline.ts"
import { drawWeather } from "./platform/weather.ts"
import { windDown } from "./wind-down.ts"

/** The store and Stripe's books as they are just after a commit. Nothing can be changed through it. */
export interface SimulationView extends StoreView {
  /** Copies of Stripe's intents, each with its refunds, its disputes and its transfer. */
  readonly intents: () => ReadonlyArray<FakeIntent>
}

export type Invariants = Readonly<Record<string, (view: SimulationView) => boolean>>

interface RunOptions {
  readonly policy: CheckedPolicy
  readonly workload?: Workload | undefined
  readonly invariants?: Invariants | undefined
}

export interface Violation {
  readonly seed: number
  /** The model's rule that was broken, or the name of your invariant. */
  readonly rule: string
  readonly detail: string
  /** Every call, commit and fault up to that moment, with one line for each. */
  readonly timeline: ReadonlyArray<string>
}

const watchInvariants = (platform: Platform, invariants: Invariants): void => {
  const { database, stripe } = platform
  const view: SimulationView = { ...viewOf(database), intents: () => structuredClone(stripe.intents()) }
  database.onCommit(() =>
    platform.watch(() => {
      for (const [name, holds] of Object.entries(invariants))
        demand(holds(view), name, "It does not hold after the last commit")
    }),
  )
}

/** Plays a script on a platform, and gives the first violation if there is one. */
export const playToEnd = (platform: Platform, seed: number, script: Effect.Effect<unknown>): Violation | null => {
  try {
    platform.play(script)
    return null
  } catch (error) {
    const [rule, detail] =
      error instanceof BrokenRule ? [error.rule, error.message] : ["no defects", Cause.pretty(Cause.die(error))]
    return { seed, rule, detail, timeline: platform.timeline.lines() }
  }
}

const everyFiveMinutes = (platform: Platform): Effect.Effect<never> =>
  Effect.forever(
    Effect.suspend(() => Effect.sleep(5 * minuteMs - (platform.time.now % (5 * minuteMs)))).pipe(
      Effect.andThen(
        Effect.sync(() =>
          platform.fire(
            "redrive",
            "reconcile",
            ...(platform.diceOf("schedules").chance(0.2) ? (["catalog"] as const) : []),
          ),
        ),
      ),
    ),
  )

/**
 * A day goes by with the faults still on. Idempotency keys expire, debts become overdue, and the banks have their say.
 */
const theNextDay = Effect.fnUntraced(function* (platform: Platform) {
  yield* Effect.sleep(26 * hourMs)
  if (platform.diceOf("storm").chance(0.2)) yield* callOffLate(platform, "tour1")
  for (const { id } of platform.stripe.intents()) bankDecides(platform, id, 0.25)
  platform.weather = { ...platform.weather, scheduleMissed: 0 }
  yield* sweepAfter(platform, 0, "redrive", "reconcile")
  for (const { id, data } of platform.model.evidence.list("paymentIncidents"))
    if (data.open) yield* endAProblem(platform, id)
})

/** An outage is worth following only until the attempts have run out, and then until the bookings are overdue. */
const throughOutage = Effect.fnUntraced(function* (platform: Platform, until: number) {
  for (let round = 0; round <= platform.policy.maxAttempts && platform.time.now < until; round++) {
    yield* sweepAfter(platform, round < platform.policy.maxAttempts ? 2 * minuteMs : hourMs, "redrive", "reconcile")
  }
})

const liveCrowded = Effect.fnUntraced(function* (platform: Platform, workload: Workload | undefined) {
  const { weather } = platform
  yield* Effect.raceFirst(runCrowd(platform, workload), everyFiveMinutes(platform))
  if (weather.outage?.of.startsWith("stripe") === true) yield* throughOutage(platform, weather.outage.until)
  if (platform.diceOf("days").chance(weather.isUnsubscribed ? 0.6 : 0.1)) yield* theNextDay(platform)
})

export const runSeed = (
  seed: number,
  { policy, workload, invariants }: RunOptions,
): { readonly platform: Platform; readonly violation: Violation | null } => {
  const platform = new Platform(seed, policy, new Dice(seed, "calendar").pick(calendars))
  if (invariants !== undefined) watchInvariants(platform, invariants)
  const theme = workload === undefined ? drawTheme(seed, platform.diceOf("theme")) : null
  if (theme?.isFair !== true) platform.weather = drawWeather(platform.diceOf("weather"), platform.calendar.start)
  const { weather } = platform
  platform.count(`theme: ${theme?.name ?? "crowd"}`)
  platform.timeline.note("simulator", () => [
    `theme ${theme?.name ?? "crowd"}`,
    `zone ${platform.calendar.timeZone}`,
    `weather ${brief(weather)}`,
  ])
  const script = Effect.andThen(
    theme === null ? liveCrowded(platform, workload) : theme.play(platform),
    windDown(platform),
  )
  return { platform, violation: playToEnd(platform, seed, script) }
}
