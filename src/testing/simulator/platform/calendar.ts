/** Where and when a run takes place. */
import type { Place } from "../model/evidence.ts"

export interface Calendar {
  readonly timeZone: string
  /** Another zone whose clocks read the same throughout the run. */
  readonly twinZone: string
  readonly start: number
  /** The first leaves twenty minutes into the run. The next two share a day, and the last is on a later one. Two days share a time. */
  readonly timetable: ReadonlyArray<Omit<Place, "listingId">>
}

const calendar = (timeZone: string, twinZone: string, start: string, departures: string): Calendar => ({
  timeZone,
  twinZone,
  start: Date.parse(`2027-${start}`),
  timetable: departures.split(", ").map((each) => ({ date: `2027-${each.slice(0, 5)}`, startTime: each.slice(6) })),
})

/** The later departures are after the clocks have changed. */
// prettier-ignore
export const usualCalendar: Calendar =
  calendar("America/New_York", "America/Toronto", "03-10T10:00-05:00", "03-10 10:20, 03-20 10:20, 03-20 15:00, 03-21 10:20")

// prettier-ignore
export const calendars: ReadonlyArray<Calendar> = [
  usualCalendar,
  // It is already tomorrow in UTC. The later departures are on either side of the end of the first week.
  calendar("America/Los_Angeles", "America/Tijuana", "03-10T19:00-08:00", "03-10 19:20, 03-16 00:00, 03-16 23:59, 03-17 00:00"),
  // The local day ends just after the first departure leaves.
  calendar("Pacific/Honolulu", "Pacific/Tahiti", "03-10T23:35-10:00", "03-10 23:55, 03-17 10:20, 03-17 15:00, 03-18 10:20"),
  // It ends just before, and between the cut-off and the departure.
  calendar("Asia/Kolkata", "Asia/Colombo", "03-31T23:50+05:30", "04-01 00:10, 04-08 00:10, 04-08 15:00, 04-30 10:20"),
  // It is still yesterday in UTC, and the clocks repeat the time of the second departure.
  calendar("Australia/Sydney", "Australia/Melbourne", "03-26T08:00+11:00", "03-26 08:20, 04-04 02:30, 04-04 15:00, 04-05 15:00"),
  // The day in UTC ends during the run, and the clocks skip the time of the second departure.
  calendar("Europe/Berlin", "Europe/Paris", "03-19T00:52+01:00", "03-19 01:12, 03-28 02:30, 03-28 15:00, 03-29 15:00"),
]
