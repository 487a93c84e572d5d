/** When the clocks go forward, two different local times can be the same instant. */
import { clocksGoForward, dateAfter, type Instant, instantOf } from "../base/time.ts"

/** A day's start times, as they are stored or as they are offered. */
export interface Timetable {
  readonly date: string
  readonly departures: ReadonlyArray<{ readonly startTime: string }>
}

export interface WallTime {
  readonly date: string
  readonly startTime: string
}

/** Two departures that leave at one instant, because the clocks skip the time of the first. */
export interface Clash {
  readonly at: Instant
  readonly pair: readonly [WallTime, WallTime]
}

/**
 * Finding an instant is slow, so this looks only at a day on which the clocks go forward, and at the day after it. In
 * Greenland they go from 23:00 to midnight, which moves a skipped time into the next day.
 */
export const clashesIn = (days: ReadonlyArray<Timetable>, timeZone: string): ReadonlyArray<Clash> =>
  days
    .filter(({ date }) => clocksGoForward(date, timeZone))
    .flatMap((day) => {
      const nextDate = dateAfter(day.date, 1)
      const seen = new Map<Instant, WallTime>()
      return [day, ...days.filter(({ date }) => date === nextDate)].flatMap(({ date, departures }) =>
        departures.flatMap(({ startTime }): ReadonlyArray<Clash> => {
          const at = instantOf(date, startTime, timeZone)
          const other = seen.get(at)
          seen.set(at, { date, startTime })
          return other === undefined ? [] : [{ at, pair: [other, { date, startTime }] }]
        }),
      )
    })
