/** The inputs of the programs that change what a listing's days offer. */
import * as Num from "effect/Number"
import * as Schema from "effect/Schema"
import { byTicket, PriceInput } from "../catalog/tickets.ts"
import { distinctBy, IdInput, wholeNumber } from "../input.ts"
import { dateAfter } from "../time.ts"
import { expecting, LocalDate, LocalTime } from "../values.ts"
import { maxDays } from "./ledger.ts"

const maxDeparturesPerDay = 288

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

/** Names one departure. */
export const DepartureInput = Schema.Struct({ listingId: IdInput, date: LocalDate, startTime: LocalTime })
export type DepartureInput = typeof DepartureInput.Type

export const UpdateDepartureInput = Schema.Struct({
  ...DepartureInput.fields,
  capacity: Schema.optional(OfferedInput.fields.capacity),
  closed: OfferedInput.fields.closed,
  ticketPrices: OfferedInput.fields.ticketPrices,
})
export type UpdateDepartureInput = typeof UpdateDepartureInput.Type

const maxCalendarDays = 92

export const GetAvailabilityInput = Schema.Struct({ listingId: IdInput, from: LocalDate, to: LocalDate }).check(
  Schema.makeFilter(({ from, to }) => {
    const fits = from <= to && to < dateAfter(from, maxCalendarDays)
    return (
      fits || {
        path: ["to"],
        issue: `Expected a date that is not before from, and makes at most ${maxCalendarDays} days in all`,
      }
    )
  }),
)
export type GetAvailabilityInput = typeof GetAvailabilityInput.Type

export const ListBookingsInput = Schema.Struct({ ...DepartureInput.fields, startTime: Schema.optional(LocalTime) })
export type ListBookingsInput = typeof ListBookingsInput.Type
