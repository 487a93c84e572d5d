import * as Effect from "effect/Effect"
import { checkCatalog, checkClean, checkEndings, checkRefundsNoticed, haveAllEnded } from "./liveness.ts"
import { closeIncidents } from "./operator.ts"
import { type Kill, Platform, start } from "./platform.ts"
import { Violation } from "./safety.ts"
import { day, hour, minute } from "./time.ts"
import { calm, drawWeather } from "./weather.ts"
import { atStripe, busyMs, checkOut, everyone, later, openListing, orderFor } from "./workload.ts"

/** Fires the schedules after each gap, and lets the last firing finish. */
const sweepAfter = Effect.fnUntraced(function* (platform: Platform, gapsInMinutes: ReadonlyArray<number>) {
  for (const gap of gapsInMinutes) {
    yield* Effect.sleep(gap * minute)
    platform.sweep()
  }
  yield* Effect.sleep(2 * minute)
})

const everyFiveMinutes = (platform: Platform) =>
  Effect.forever(
    Effect.suspend(() =>
      Effect.andThen(
        Effect.sleep(5 * minute - (platform.time.now % (5 * minute))),
        Effect.sync(() => platform.sweep()),
      ),
    ),
  )

/** The schedules skip ahead here. They may always be late, and days of idle sweeps would prove nothing. */
const windDown = Effect.fnUntraced(function* (platform: Platform, isCatalogWatched: boolean) {
  platform.weather = calm
  platform.history.note("simulator", "the faults stop")
  // The longest that anything waits: a pause or a delivery, five attempts, and a check that has backed off to an hour.
  yield* sweepAfter(platform, [30])
  for (const gap of [3, 3, 3, 3, 3, 60, 3, 3, 3, 3, 3]) {
    if (!haveAllEnded(platform)) yield* sweepAfter(platform, [gap])
  }
  const endings = checkEndings(platform)
  yield* closeIncidents(platform)
  if (isCatalogWatched) {
    yield* sweepAfter(platform, [3])
    yield* checkCatalog(platform)
  }

  yield* Effect.sleep(start + 4 * day + 6 * hour - platform.time.now)
  yield* sweepAfter(platform, [0])
  checkRefundsNoticed(platform)
  yield* closeIncidents(platform)
  yield* Effect.sleep(minute)
  checkEndings(platform)
  yield* checkCatalog(platform)
  yield* checkClean(platform)
  return endings
})

const run = (platform: Platform, script: Effect.Effect<ReadonlyArray<string>>) => {
  let endings: ReadonlyArray<string> = []
  let violation: Violation | null = null
  try {
    platform.play(Effect.map(script, (ended) => (endings = ended)))
  } catch (error) {
    violation = error instanceof Violation ? error : new Violation("no defects", String(error.stack))
  }
  const { faults, outcomes, history, calls } = platform
  return { violation, endings, faults, outcomes, history, calls }
}

/** One marketplace's life under one seed's faults. */
export const simulate = (seed: number) => {
  const platform = new Platform(seed)
  const script = Effect.gen(function* () {
    const weather = drawWeather(platform.dice, start)
    platform.weather = weather
    platform.history.note(
      "simulator",
      `weather ${JSON.stringify(weather, (_, value) => (value > 0 && value < 1 ? Number(value.toFixed(3)) : value))}`,
    )
    const busy = Effect.all(
      [everyone(platform), Effect.sleep(Math.max(busyMs, (weather.outage?.until ?? 0) - start))],
      { concurrency: 2 },
    )
    yield* Effect.raceFirst(busy, everyFiveMinutes(platform))
    // Only the daily round notices an organization, so the catalogue is held to sooner only where none has changed.
    return yield* windDown(platform, !platform.hasOrganizationChanged)
  })
  return run(platform, script)
}

/** One listing and one buyer, with no fault but the death of whoever makes the given call. */
export const simulateHappyPath = (kill: Kill | null) => {
  const platform = new Platform(1)
  platform.kill = kill
  let happyCalls = 0
  const script = Effect.gen(function* () {
    yield* openListing(platform, "tour", 5)
    const checkout = yield* checkOut(platform, orderFor(1, "tour", later, 1))
    atStripe(platform, "customer", "authorize", checkout.paymentIntentId)
    yield* Effect.sleep(minute)
    happyCalls = platform.calls
    return yield* windDown(platform, true)
  })
  return { ...run(platform, script), happyCalls, captures: platform.stripe.captures }
}
