/** What a checkout's change does to the counters of its day. */
import * as Result from "effect/Result"
import { Refused } from "../base/errors.ts"
import { earliestZone, type Instant, instantOf } from "../base/time.ts"
import type { Listing } from "../catalog/documents.ts"
import { saleRulesOf } from "../catalog/offer.ts"
import {
  beforeAnyCutoff,
  findDeparture,
  isCanceled,
  isWellFormed,
  type LedgerDay,
  moveSeats,
  type NoSeats,
  type SeatMove,
  takeSeats,
  withDepartures,
} from "../inventory/ledger.ts"
import { documentPath, readable, type Snapshot } from "../store/collection.ts"
import type { Write } from "../store/write.ts"
import { type CheckoutState, countByHold } from "./checkout-state.ts"
import type { Hold, Seats } from "./documents.ts"

export interface SeatChange extends SeatMove, Seats {}

export const holdMismatch = ({ stored }: CheckoutState): Refused<"hold_mismatch"> =>
  new Refused({ reason: "hold_mismatch", field: documentPath(stored.hold.ref) })

/** Whether a booking that is still to be confirmed has had its hold released or altered by hand. */
export const hasLostItsSeats = ({ reservation }: CheckoutState): boolean =>
  reservation !== null && (reservation.isAtOdds || reservation.countedAs === "free")

/**
 * What becomes of a checkout's seats when its hold gets this status, or null if they stay as they are. It is refused when
 * the hold and the booking name different seats, since a wrong guess at which of them was edited would sell a seat twice.
 */
export const seatChangeOf = (
  checkout: CheckoutState,
  status: Hold["status"] | undefined,
): Result.Result<SeatChange | null, Refused<"hold_mismatch">> => {
  if (status === undefined || checkout.reservation === null) return Result.succeed(null)
  const { seats, countedAs: from, isAtOdds } = checkout.reservation
  const to = countByHold[status]
  if (from === "free" || to === "held" || from === to) return Result.succeed(null)
  return isAtOdds ? Result.fail(holdMismatch(checkout)) : Result.succeed({ ...seats, from, to })
}

export const changeDay = (
  day: LedgerDay,
  change: SeatChange,
  evenIfUncounted: boolean = false,
): Result.Result<LedgerDay, Refused<"day_inconsistent">> => {
  const moved = moveSeats(day, change)
  // A day that does not decode may well count these seats, so to skip it would lose them for good.
  const isUncounted = Result.isFailure(moved) && (day._tag === "Missing" || isWellFormed(day))
  return isUncounted && evenIfUncounted ? Result.succeed(day) : Result.map(moved, (after) => withDepartures(day, after))
}

/** When the checkout's departure leaves. A booking in format 1 does not say, so it is worked out from its listing. */
export const departsAtOf = (
  { stored }: CheckoutState,
  { date, startTime }: Seats,
  listing: Snapshot<Listing>,
): Instant =>
  readable(stored.saga).seatsDepartAt ??
  readable(stored.booking).startsAt ??
  instantOf(date, startTime, readable(listing).timeZone ?? earliestZone)

/** Why a booking cannot have the seats that it is to be moved to. */
export type MoveRefusal = NoSeats | "listing_not_found" | "day_inconsistent"

/** A change of a booking's departure or size, which has been found to fit on its days. */
export interface Move {
  readonly before: Seats
  readonly after: Seats
  /** Staff may move a booking to a departure that is past its cut-off. */
  readonly ignoresCutoff: boolean
  readonly listing: Snapshot<Listing>
  /** The new counts of its days, as they were read. */
  readonly dayWrites: ReadonlyArray<Write>
}

/** What a change does to one of its days. The old seats are given up first, and any new ones are taken after that. */
export const moveOn = (
  day: LedgerDay,
  listing: Snapshot<Listing>,
  { before, after, ignoresCutoff }: Pick<Move, "before" | "after" | "ignoresCutoff">,
  now: Instant,
): Result.Result<LedgerDay, Refused<MoveRefusal>> =>
  Result.gen(function* () {
    // A canceled departure owes this booking a whole refund, which is on its way. A change must not take it out of that.
    const own = day.ref.id === before.date ? Result.getOrNull(findDeparture(day, before.startTime)) : null
    if (own !== null && isCanceled(own.departure))
      return yield* Result.fail(new Refused({ reason: "departure_closed" }))
    // Seats that stay on their departure are not taken again, so a party can shrink even after the sale has ended.
    const staysPut = before.date === after.date && before.startTime === after.startTime
    const quantity = before.quantity - (staysPut ? after.quantity : 0)
    const givenUp = { ...before, quantity, from: "booked", to: "free" } as const
    const freed = day.ref.id === before.date ? yield* changeDay(day, givenUp) : day
    if (staysPut || day.ref.id !== after.date) return freed
    if (listing._tag !== "Found") return yield* Result.fail(new Refused({ reason: "listing_not_found" }))
    return withDepartures(
      day,
      yield* takeSeats(freed, after, saleRulesOf(listing.value), ignoresCutoff ? beforeAnyCutoff : now, "booked"),
    )
  })
