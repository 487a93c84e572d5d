/** The inputs that name a departure, or some of a listing's days. */
import * as Schema from "effect/Schema"
import { IdInput } from "../input.ts"
import { dateAfter } from "../time.ts"
import { LocalDate, LocalTime } from "../values.ts"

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

export const ListBookingsInput = Schema.Struct({ ...DepartureInput.fields, startTime: Schema.optional(LocalTime) })
export type ListBookingsInput = typeof ListBookingsInput.Type
