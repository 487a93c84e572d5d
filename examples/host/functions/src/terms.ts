/** The host's own terms for changing a booking. The package has none, and does what it is told. */
import type { Booking } from "effect-bookings"

const dayMs = 86_400_000

/** A booking from before release 0.2.0 has only its local date, which begins 14 hours early in the easternmost zone. */
const startOf = ({ startsAt, date }: Booking): number => startsAt ?? Date.parse(`${date}T00:00+14:00`)

/** The package itself refuses a move to a dearer departure, or from one that has left. */
export const mayMove = (booking: Booking, now: number): boolean => startOf(booking) - now >= dayMs

/**
 * Everything goes back until a week before, half until the day before, and nothing after that or if no card was
 * charged. That is counted from the earliest departure that the booking has been on, so moving first gains nothing.
 * A booking that is not yet confirmed costs nothing to cancel, even if its card is charged at that moment.
 */
export const refundOnCancellation = (booking: Booking, now: number): number | "all" => {
  const { amountMinor, refundedMinor, refundOwedMinor, earliestStartsAt, noCard } = booking
  if (booking.status === "PENDING") return "all"
  const days = ((earliestStartsAt ?? startOf(booking)) - now) / dayMs
  if (days < 1 || noCard) return 0
  return days >= 7 ? "all" : Math.floor((amountMinor - (refundedMinor ?? 0) - (refundOwedMinor ?? 0)) / 2)
}
