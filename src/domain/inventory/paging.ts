/**
 * How many of a listing's days to read at once. Memory grows with their departures, and one day can have 288, so the
 * first page is short and each later one is sized from the page before it.
 */
import { readable, type Snapshot } from "../store/collection.ts"
import type { Day } from "./documents.ts"
import { maxDays } from "./ledger.ts"

/** A year with twelve departures a day fits in one page. */
const departuresPerPage = 12 * maxDays

/** A week shows both a listing's quiet days and its busy ones, and is short enough however full they are. */
export const daysInFirstPage: number = 7

/** How many days would fill a page, if each were as full as the fullest of these. It is never more than a year. */
export const daysInPageAfter = (page: ReadonlyArray<Snapshot<Day>>): number => {
  const fullest = Math.max(0, ...page.map((day) => readable(day).departures?.length ?? 0))
  // Days with no departures, as before a season, do not say how full the later ones are, so the page only doubles.
  const days = fullest === 0 ? Math.max(2 * page.length, daysInFirstPage) : Math.ceil(departuresPerPage / fullest)
  return Math.min(days, maxDays)
}
