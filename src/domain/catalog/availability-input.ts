/** The inputs of the programs that change what a listing's days offer. */
import * as Num from "effect/Number"
import * as Schema from "effect/Schema"
import { distinctBy, IdInput, wholeNumber } from "../base/input.ts"
import { expecting, LocalDate, LocalTime } from "../base/values.ts"
import { DepartureInput } from "../inventory/input.ts"
import { maxDays } from "../inventory/ledger.ts"
import { byTicket, PriceInput } from "./tickets.ts"

export const maxDeparturesPerDay: number = 288

/** One call is one commit, and the SDK holds several copies of a commit in memory while it sends it. */
const maxDeparturesPerCall = 10_000
const maxPricesPerCall = 10_000

const OfferedInput = Schema.Struct({
  startTime: LocalTime,
  capacity: wholeNumber(0, 1_000_000),
  closed: Schema.optional(Schema.Boolean),
  /**
   * Prices for this departure alone, by ticket id. They need no review. Null or `{}` goes back to the listing's prices.
   */
  ticketPrices: Schema.optional(Schema.NullOr(byTicket(PriceInput))),
})

const DayInput = Schema.Struct({
  date: LocalDate,
  departures: distinctBy(OfferedInput, "startTime", maxDeparturesPerDay),
})

export const SetAvailabilityInput = Schema.Struct({
  listingId: IdInput,
  /**
   * Each day's departures in full. A departure that is left out is dropped, and a day that is left out is untouched.
   */
  days: distinctBy(DayInput, "date", maxDays).check(
    expecting(
      `at most ${maxDeparturesPerCall} departures in one call`,
      (days: ReadonlyArray<typeof DayInput.Type>) =>
        days.reduce((count, { departures }) => count + departures.length, 0) <= maxDeparturesPerCall,
    ),
    expecting(
      `at most ${maxPricesPerCall} ticket prices in one call`,
      (days: ReadonlyArray<typeof DayInput.Type>) =>
        Num.sumAll(
          days.flatMap(({ departures }) =>
            departures.map(({ ticketPrices }) => Object.keys(ticketPrices ?? {}).length),
          ),
        ) <= maxPricesPerCall,
    ),
  ),
})
export type SetAvailabilityInput = typeof SetAvailabilityInput.Type

export const UpdateDepartureInput = Schema.Struct({
  ...DepartureInput.fields,
  capacity: Schema.optional(OfferedInput.fields.capacity),
  closed: OfferedInput.fields.closed,
  ticketPrices: OfferedInput.fields.ticketPrices,
})
export type UpdateDepartureInput = typeof UpdateDepartureInput.Type
