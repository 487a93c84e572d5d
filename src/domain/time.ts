import * as DateTime from "effect/DateTime"

/** Milliseconds since the epoch. Firestore stores it as a Timestamp. */
export type Instant = number

export const secondMs: number = 1000
export const minuteMs: number = 60 * secondMs
export const hourMs: number = 60 * minuteMs
export const dayMs: number = 24 * hourMs

/** The calendar date, YYYY-MM-DD, in `timeZone` at that instant. */
export const localDate = (at: Instant, timeZone: string): string =>
  DateTime.formatIsoDate(DateTime.makeZonedUnsafe(at, { timeZone }))

export const dateAfter = (date: string, days: number): string =>
  new Date(Date.parse(date) + days * dayMs).toISOString().slice(0, 10)

/** Uses the offset in force at that moment. A skipped time moves forward; a repeated time is the first. */
export const instantOf = (date: string, time: string, timeZone: string): Instant =>
  DateTime.toEpochMillis(
    DateTime.makeZonedUnsafe(Date.parse(`${date}T${time}:00Z`), {
      timeZone,
      adjustForTimeZone: true,
      disambiguation: "compatible",
    }),
  )
