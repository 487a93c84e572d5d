/** What a checkout does when the host moves it to another departure, drops some of its tickets, or both. */
import { isDeepStrictEqual } from "node:util"
import * as Result from "effect/Result"
import { standardTicketId } from "../catalog/tickets.ts"
import { unlessTheHosts } from "../store/added-field.ts"
import { readable } from "../store/collection.ts"
import { type Instant, instantOf } from "../time.ts"
import { type Changes, type Decided, notApplicable, wrongStatus } from "./changes.ts"
import { countByBooking, type Reservation, type SoundCheckout } from "./checkout-state.ts"
import { isSameSeats } from "./documents.ts"
import { type HostRequest, keyReused, once, promiseRefund, type RequestRefusal } from "./on-request.ts"
import { linesKept, type Party, seatsIn, type TicketLine, ticketsOf } from "./price.ts"

/** Whatever is not given stays as it is. */
export interface ChangeRequest extends HostRequest, Party {
  readonly date?: string
  readonly startTime?: string
  /** The listing's, or null if the listing cannot be read. */
  readonly timeZone: string | null
}

const changeSeats = (
  { stored }: SoundCheckout,
  before: Reservation,
  kept: ReadonlyArray<TicketLine>,
  { date = before.seats.date, startTime = before.seats.startTime, timeZone }: ChangeRequest,
): Changes => {
  const seats = { listingId: before.seats.listingId, date, startTime, quantity: seatsIn(kept) }
  const target = { to: "booked", seats } as const
  // A booking in format 1 does not describe its tickets, and a change does not make it.
  const ticketLines = before.ticketLines && kept
  // A request for the seats that the booking has already is still put to the day, which refuses it if it is canceled.
  if (isSameSeats(before.seats, seats) && isDeepStrictEqual(before.ticketLines, ticketLines)) return { seats: target }

  const departsAt = timeZone === null ? null : instantOf(date, startTime, timeZone)
  // Each ticket that is kept also keeps any fields that the host has added to it.
  const asStored = (id: string) => readable(stored.booking).tickets?.find((ticket) => ticket.id === id)
  const described = ticketLines && {
    tickets: ticketsOf(ticketLines).map((ticket) => ({ ...asStored(ticket.id), ...ticket })),
    ...(departsAt === null ? {} : { startsAt: departsAt, timeZone }),
  }
  return {
    saga: departsAt === null ? {} : { seatsDepartAt: departsAt },
    hold: { ...seats, ...(ticketLines && { ticketLines }) },
    booking: { ...seats, ...unlessTheHosts(stored.booking, described ?? {}) },
    seats: target,
  }
}

export const onChangeRequest = (
  checkout: SoundCheckout,
  request: ChangeRequest,
  now: Instant,
): Decided<RequestRefusal | "invalid_input"> =>
  once(request, keyReused, (): Decided<RequestRefusal | "invalid_input"> => {
    const { reservation, bookingStatus } = checkout
    if (countByBooking[bookingStatus] !== "booked") return wrongStatus(checkout)
    if (reservation === null) return notApplicable("the payment has no seats")
    const standard = { id: standardTicketId, title: "", priceMinor: 0, seats: 1, count: reservation.seats.quantity }
    return Result.gen(function* () {
      const kept = yield* linesKept(reservation.ticketLines ?? [standard], request)
      const refund = yield* promiseRefund(checkout, request, { isForChange: true }, now)
      return { ...changeSeats(checkout, reservation, kept, request), ...refund, operation: request }
    })
  })
