/** What a checkout's transition does to the counters of its day. */
import * as Result from "effect/Result"
import type { Listing } from "../catalog/documents.ts"
import { catalogEvent } from "../catalog/events.ts"
import { Refused } from "../errors.ts"
import type { Day } from "../inventory/documents.ts"
import { isWellFormed, moveSeats, type SeatMove } from "../inventory/ledger.ts"
import type { Stamp } from "../journal.ts"
import { pathOf, readable, type Snapshot } from "../store/collection.ts"
import { update, type Write } from "../store/write.ts"
import type { CheckoutState } from "./checkout-state.ts"
import type { Seats } from "./documents.ts"

/** Where a transition takes the checkout's seats. */
export interface SeatsTarget {
  readonly to: SeatMove["to"]
  /** Goes ahead even if the day is gone or never counted these seats. Only an operator's release does that. */
  readonly evenIfUncounted?: boolean
}

export type SeatChange = SeatsTarget & SeatMove & Seats

/** The documents that a change of seats reads. */
export interface Inventory {
  readonly listing: Snapshot<Listing>
  readonly day: Snapshot<Day>
}

export const holdMismatch = ({ stored }: CheckoutState): Refused<"hold_mismatch"> =>
  new Refused({ reason: "hold_mismatch", field: pathOf(stored.hold.ref) })

/** Whether a booking that is still to be confirmed has had its hold released or altered by hand. */
export const hasLostItsSeats = ({ reservation }: CheckoutState): boolean =>
  reservation !== null && (reservation.isAtOdds || reservation.holdStatus === "RELEASED")

/**
 * The change that takes a checkout's seats to the target, or null if they are there already. It is refused when the hold
 * and the booking name different seats, since a wrong guess at which of them was edited would sell a seat twice.
 */
export const seatChangeOf = (
  checkout: CheckoutState,
  target: SeatsTarget | undefined,
): Result.Result<SeatChange | null, Refused<"hold_mismatch">> => {
  if (target === undefined || checkout.reservation === null) return Result.succeed(null)
  const { seats, countedAs: from, isAtOdds } = checkout.reservation
  if (seats === null || from === "free" || from === target.to) return Result.succeed(null)
  return isAtOdds ? Result.fail(holdMismatch(checkout)) : Result.succeed({ ...seats, ...target, from })
}

/**
 * The day's new counts, and the event that refreshes the catalogue. The event is written whatever the listing's status,
 * since the listing may be published again between our read and our commit.
 */
export const seatWrites = (
  { listing, day }: Inventory,
  change: SeatChange,
  stamp: Stamp,
): Result.Result<ReadonlyArray<Write>, Refused<"day_inconsistent">> => {
  const moved = moveSeats(day, change)
  if (Result.isFailure(moved)) {
    // A day that does not decode may well count these seats, so to skip it would lose them for good.
    const isUncounted = day._tag === "Missing" || isWellFormed(day)
    return isUncounted && change.evenIfUncounted === true ? Result.succeed([]) : Result.fail(moved.failure)
  }
  const { slug } = readable(listing)
  const refresh =
    slug === undefined ? [] : [catalogEvent("listing.refresh_requested", { listingId: listing.ref.id, slug }, stamp)]
  return Result.succeed([...update(day, { departures: moved.success }), ...refresh])
}
