/** The inputs of the programs that change what a listing's days offer. */
import * as Schema from "effect/Schema"
import { distinctBy, IdInput, wholeNumber } from "../input.ts"
import { expecting, LocalDate, LocalTime } from "../values.ts"
import { maxDays } from "./ledger.ts"

const maxDeparturesPerDay = 288

/** One call is one commit, and the SDK holds several copies of a commit in memory while it sends it. */
const maxDeparturesPerCall = 10_000

const OfferedInput = Schema.Struct({
  startTime: LocalTime,
  capacity: wholeNumber(0, 1_000_000),
  closed: Schema.optional(Schema.Boolean),
})

const DayInput = Schema.Struct({
  date: LocalDate,
  departures: distinctBy(OfferedInput, "startTime", maxDeparturesPerDay),
})

export const SetAvailabilityInput = Schema.Struct({
  listingId: IdInput,
  /** Each day's departures in full. A departure that is left out is dropped, and a day that is left out is untouched. */
  days: distinctBy(DayInput, "date", maxDays).check(
    expecting(
      `at most ${maxDeparturesPerCall} departures in one call`,
      (days: ReadonlyArray<typeof DayInput.Type>) =>
        days.reduce((count, { departures }) => count + departures.length, 0) <= maxDeparturesPerCall,
    ),
  ),
})
export type SetAvailabilityInput = typeof SetAvailabilityInput.Type

/** Names one departure. */
export const DepartureInput = Schema.Struct({ listingId: IdInput, date: LocalDate, startTime: LocalTime })
export type DepartureInput = typeof DepartureInput.Type
