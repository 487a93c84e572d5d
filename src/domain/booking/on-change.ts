/** What a checkout does when the host moves it to another departure, drops some of its tickets, or both. */
import { isDeepStrictEqual } from "node:util"
import * as Result from "effect/Result"
import { Refused } from "../base/errors.ts"
import { earliest, hasDeparted, type Instant, instantOf } from "../base/time.ts"
import { standardTicketId } from "../catalog/offer.ts"
import { readable } from "../store/collection.ts"
import { update, type Write } from "../store/write.ts"
import { checkChange, type Inventory, paidForAfter, type RuleRefusal } from "./change-rules.ts"
import { type Changes, type Decided, wrongStatus } from "./changes.ts"
import { countByBooking, isByCard, type Reservation, type SoundCheckout } from "./checkout-state.ts"
import { isSameSeats } from "./documents.ts"
import { type HostRequest, promiseRefund, type RequestRefusal } from "./on-refund-request.ts"
import { linesKept, type Party, seatsIn, type TicketLine, ticketsOf } from "./price.ts"
import { departsAtOf, holdMismatch, type Move, moveOn, type MoveRefusal } from "./seats.ts"

/** Whatever is not given stays as it is. */
export interface ChangeRequest extends HostRequest, Party {
  readonly date?: string
  readonly startTime?: string
  readonly override: boolean
}

export type ChangeRefusal =
  | RequestRefusal
  | MoveRefusal
  | RuleRefusal
  | "departure_left"
  | "hold_mismatch"
  | "invalid_input"

/** What the checkout's own documents say once it has its new seats. */
const describeMove = (
  checkout: SoundCheckout,
  { before, after, listing }: Move,
  ticketLines: ReadonlyArray<TicketLine> | null,
): Changes => {
  const stored = checkout.stored.booking
  const { timeZone } = readable(listing)
  const when = timeZone === undefined ? null : { startsAt: instantOf(after.date, after.startTime, timeZone), timeZone }
  // Each ticket that is kept also keeps any fields that the host has added to it.
  const asStored = (id: string) => readable(stored).tickets?.find((ticket) => ticket.id === id)
  const described = ticketLines && {
    tickets: ticketsOf(ticketLines).map((ticket) => ({ ...asStored(ticket.id), ...ticket })),
    ...when,
  }
  const earliestStartsAt = earliest(
    readable(stored).earliestStartsAt ?? null,
    departsAtOf(checkout, before, listing),
    when?.startsAt ?? null,
  )
  const hasMoved = before.date !== after.date || before.startTime !== after.startTime
  return {
    saga: when === null ? {} : { seatsDepartAt: when.startsAt },
    hold: { ...after, ...(ticketLines && { ticketLines }) },
    booking: { ...after, ...described, ...(hasMoved ? { earliestStartsAt } : {}) },
  }
}

/** A booking in format 1 does not describe its tickets. Each of its seats is a standard one, for its part of the total. */
const linesOf = ({ stored }: SoundCheckout, { ticketLines, seats }: Reservation): ReadonlyArray<TicketLine> => {
  const priceMinor = Math.floor((readable(stored.booking).amountMinor ?? 0) / seats.quantity)
  return ticketLines ?? [{ id: standardTicketId, title: "", priceMinor, seats: 1, count: seats.quantity }]
}

export const onChangeRequest = (
  checkout: SoundCheckout & { readonly reservation: Reservation },
  request: ChangeRequest,
  { listing, days }: Inventory,
  now: Instant,
): Decided<ChangeRefusal> =>
  Result.gen(function* () {
    const { reservation, bookingStatus } = checkout
    const { seats: before } = reservation
    const { date = before.date, startTime = before.startTime, override } = request
    if (countByBooking[bookingStatus] !== "booked") return yield* wrongStatus(checkout)
    if (reservation.isAtOdds || reservation.countedAs !== "booked") return yield* Result.fail(holdMismatch(checkout))
    if (!override && hasDeparted(departsAtOf(checkout, before, listing), now))
      return yield* Result.fail(new Refused({ reason: "departure_left" }))

    const lines = linesOf(checkout, reservation)
    const kept = yield* linesKept(lines, request)
    const refund = yield* promiseRefund(checkout, request, { isForChange: true }, now)
    const after = { ...before, date, startTime, quantity: seatsIn(kept) }
    const step = { before, after, ignoresCutoff: override }
    const dayWrites: Array<Write> = []
    for (const day of days) {
      const moved = yield* moveOn(day, listing, step, now)
      if (moved._tag === "Found") dayWrites.push(...update(day, { departures: moved.value.departures }))
    }

    const moneyBack = refund.moneyBack ?? (isByCard(checkout) ? checkout.moneyBack : null)
    const paidForMinor = paidForAfter(checkout, request.id, kept, moneyBack)
    const recorded = { ...refund, operation: request, hold: { paidForMinor } }
    const dropsTickets = !isDeepStrictEqual(lines, kept)
    if (isSameSeats(before, after) && !dropsTickets) return { ...recorded, premises: days }
    if (!override) yield* checkChange(checkout, { ...step, kept, dropsTickets, paidForMinor }, { listing, days })
    const move = { ...step, listing, dayWrites }
    const described = describeMove(checkout, move, reservation.ticketLines && kept)
    return { ...recorded, ...described, hold: { ...recorded.hold, ...described.hold }, move }
  })
