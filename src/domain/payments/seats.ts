import * as Result from "effect/Result"
import type { Day, Listing } from "../catalog/documents.ts"
import { catalogEvent } from "../catalog/events.ts"
import { isWellFormed, moveSeats, type SeatMove } from "../catalog/ledger.ts"
import type { Refused } from "../errors.ts"
import type { Stamp } from "../journal.ts"
import { readable, type Snapshot } from "../store/collection.ts"
import { update, type Write } from "../store/write.ts"
import { type Instant, instantOf } from "../time.ts"
import type { CheckoutRecords, Seats } from "./documents.ts"

/** The documents that a change of seats touches. */
export interface Inventory {
  readonly listing: Snapshot<Listing>
  readonly day: Snapshot<Day>
}

/** The checkout's seats, from whichever of its hold and booking can still say. */
export const seatsOf = ({ hold, booking }: CheckoutRecords): Seats | null => {
  const { listingId, date, startTime, quantity } = { ...readable(booking), ...readable(hold) }
  return listingId === undefined || date === undefined || startTime === undefined || quantity === undefined
    ? null
    : { listingId, date, startTime, quantity }
}

/** The move that takes a checkout's seats to `to`, or null if they are there already. */
export const seatMoveTo = (records: CheckoutRecords, to: SeatMove["to"]): (SeatMove & Seats) | null => {
  const seats = seatsOf(records)
  const status = readable(records.hold).status ?? holdStatusBeside[readable(records.booking).status ?? "CANCELED"]
  const from = status === "BOOKED" ? "booked" : "held"
  return seats === null || status === "RELEASED" || from === to ? null : { ...seats, from, to }
}

const holdStatusBeside = { PENDING: "HELD", CONFIRMED: "BOOKED", CANCELED: "RELEASED", REFUNDED: "RELEASED" } as const

/** When the seats depart. If the listing is gone, UTC is near enough for ordering and for reminders. */
export const departsAt = (seats: Seats, listing: Snapshot<Listing>): Instant =>
  instantOf(seats.date, seats.startTime, readable(listing).timeZone ?? "UTC")

/** A saga that a host wrote has no departure, so it is never too late for it. */
export const hasDeparted = (departsAt: Instant | null, now: Instant): boolean => departsAt !== null && departsAt <= now

/**
 * The day's new counts, and the row that brings the catalogue after them. The row is written whatever the listing's
 * status, since the listing may be republished between our read and our commit.
 */
export const seatWrites = (
  { listing, day }: Inventory,
  move: SeatMove,
  stamp: Stamp,
): Result.Result<ReadonlyArray<Write>, Refused> =>
  Result.map(moveSeats(day, move), (departures) => {
    const { slug } = readable(listing)
    return [
      ...update(day, { departures }),
      ...(slug === undefined
        ? []
        : [catalogEvent("listing.refresh_requested", { listingId: listing.ref.id, slug }, stamp)]),
    ]
  })

/**
 * `seatWrites` for the last resort. A day that is missing, or never counted these seats, has none to give back. One
 * that is damaged may well count them, so it is refused: to go on would lose them for good.
 */
export const releasedSeatWrites = (
  inventory: Inventory,
  move: SeatMove,
  stamp: Stamp,
): Result.Result<ReadonlyArray<Write>, Refused> => {
  const writes = seatWrites(inventory, move, stamp)
  return Result.isFailure(writes) && (inventory.day._tag === "Missing" || isWellFormed(inventory.day))
    ? Result.succeed([])
    : writes
}
