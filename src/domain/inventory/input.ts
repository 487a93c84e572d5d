/** The inputs that name a departure, or some of a listing's days. */
import * as Schema from "effect/Schema"
import { IdInput, wholeNumber } from "../base/input.ts"
import { dateAfter } from "../base/time.ts"
import { LocalDate, LocalTime } from "../base/values.ts"

/** Names one departure. */
export const DepartureInput = Schema.Struct({ listingId: IdInput, date: LocalDate, startTime: LocalTime })
export type DepartureInput = typeof DepartureInput.Type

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

export const ListBookingsInput = Schema.Struct({
  ...DepartureInput.fields,
  startTime: Schema.optional(LocalTime),
  /** Asks for one page, of at most this many bookings. Pages are in the order of their ids. */
  limit: Schema.optional(wholeNumber(1, 500)),
  /** The `sagaId` of the last booking of the page before. */
  after: Schema.optional(IdInput),
})
export type ListBookingsInput = typeof ListBookingsInput.Type
