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

/** Whether the clocks skip some times of that date. Only a skipped time can be the same instant as another. */
export const clocksGoForward = (date: string, timeZone: string): boolean =>
  instantOf(dateAfter(date, 1), "00:00", timeZone) - instantOf(date, "00:00", timeZone) < dayMs

const resolvedZone = (timeZone: string): string =>
  new Intl.DateTimeFormat("en", { timeZone }).resolvedOptions().timeZone

/** A zone can have several names, as Asia/Kolkata is also Asia/Calcutta. Intl resolves them all to one. */
export const isSameZone = (a: string, b: string): boolean => a === b || resolvedZone(a) === resolvedZone(b)

/** A saga that a host wrote has no departure, so for it the answer is always no. */
export const hasDeparted = (departsAt: Instant | null, now: Instant): boolean => departsAt !== null && departsAt <= now

/** The earliest of the instants that are given, or null if none is. */
export const earliest = (...instants: ReadonlyArray<Instant | null>): Instant | null => {
  const given = instants.filter((at) => at !== null)
  return given.length === 0 ? null : Math.min(...given)
}

/** No place's clocks are further ahead, so no departure with a given local time leaves earlier than it would here. */
export const earliestZone: string = "Pacific/Kiritimati"
