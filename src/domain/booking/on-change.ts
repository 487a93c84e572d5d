/** What a checkout does when the host moves it to another departure, drops some of its tickets, or both. */
import { isDeepStrictEqual } from "node:util"
import * as Result from "effect/Result"
import type { Listing } from "../catalog/documents.ts"
import { standardTicketId } from "../catalog/tickets.ts"
import type { Day } from "../inventory/documents.ts"
import { unlessTheHosts } from "../store/added-field.ts"
import { readable, type Snapshot } from "../store/collection.ts"
import { update, type Write } from "../store/write.ts"
import { type Instant, instantOf } from "../time.ts"
import { type Changes, type Decided, wrongStatus } from "./changes.ts"
import { countByBooking, type Reservation, type SoundCheckout } from "./checkout-state.ts"
import { isSameSeats, type Seats } from "./documents.ts"
import { type HostRequest, keyReused, once, promiseRefund, type RequestRefusal } from "./on-request.ts"
import { linesKept, type Party, seatsIn, type TicketLine, ticketsOf } from "./price.ts"
import { holdMismatch, moveOn, type MoveRefusal } from "./seats.ts"

/** Whatever is not given stays as it is. */
export interface ChangeRequest extends HostRequest, Party {
  readonly date?: string
  readonly startTime?: string
}

/** The booking's listing, its day, and the day that it is to move to if that is another. */
export interface Inventory {
  readonly listing: Snapshot<Listing>
  readonly days: ReadonlyArray<Snapshot<Day>>
}

export type ChangeRefusal = RequestRefusal | MoveRefusal | "hold_mismatch" | "invalid_input"

/** What the checkout's own documents say once it has these seats. */
const describeSeats = (
  { stored }: SoundCheckout,
  seats: Seats,
  ticketLines: ReadonlyArray<TicketLine> | null,
  { timeZone }: Partial<Listing>,
): Changes => {
  const when = timeZone === undefined ? null : { startsAt: instantOf(seats.date, seats.startTime, timeZone), timeZone }
  // Each ticket that is kept also keeps any fields that the host has added to it.
  const asStored = (id: string) => readable(stored.booking).tickets?.find((ticket) => ticket.id === id)
  const described = ticketLines && {
    tickets: ticketsOf(ticketLines).map((ticket) => ({ ...asStored(ticket.id), ...ticket })),
    ...when,
  }
  return {
    saga: when === null ? {} : { seatsDepartAt: when.startsAt },
    hold: { ...seats, ...(ticketLines && { ticketLines }) },
    booking: { ...seats, ...unlessTheHosts(stored.booking, described ?? {}) },
  }
}

export const onChangeRequest = (
  checkout: SoundCheckout & { readonly reservation: Reservation },
  request: ChangeRequest,
  { listing, days }: Inventory,
  now: Instant,
): Decided<ChangeRefusal> =>
  once(request, keyReused, (): Decided<ChangeRefusal> =>
    Result.gen(function* () {
      const { reservation, bookingStatus } = checkout
      if (countByBooking[bookingStatus] !== "booked") return yield* wrongStatus(checkout)
      if (reservation.isAtOdds || reservation.countedAs !== "booked") return yield* Result.fail(holdMismatch(checkout))

      const before = reservation.seats
      const standard = { id: standardTicketId, title: "", priceMinor: 0, seats: 1, count: before.quantity }
      const kept = yield* linesKept(reservation.ticketLines ?? [standard], request)
      const { date = before.date, startTime = before.startTime } = request
      const after = { ...before, date, startTime, quantity: seatsIn(kept) }
      const refund = yield* promiseRefund(checkout, request, { isForChange: true }, now)
      const dayWrites: Array<Write> = []
      for (const day of days) {
        const moved = yield* moveOn(day, listing, before, after, now)
        if (moved._tag === "Found") dayWrites.push(...update(day, { departures: moved.value.departures }))
      }

      const recorded = { ...refund, operation: request }
      // A booking in format 1 does not describe its tickets, and a change does not make it.
      const ticketLines = reservation.ticketLines && kept
      if (isSameSeats(before, after) && isDeepStrictEqual(reservation.ticketLines, ticketLines))
        return { ...recorded, premises: days }
      const described = describeSeats(checkout, after, ticketLines, readable(listing))
      return { ...recorded, ...described, move: { before, after, listing, dayWrites } }
    }),
  )
