/** The host's own terms for changing a booking. The package has none, and does what it is told. */
import type { Booking } from "effect-bookings"

const dayMs = 86_400_000

/** A booking from before release 0.2.0 has only its local date. */
const daysToGo = ({ startsAt, date }: Booking, now: number): number => ((startsAt ?? Date.parse(date)) - now) / dayMs

/** A move is free here, even to a dearer departure. A host with peak prices would compare a quote first. */
export const mayMove = (booking: Booking, now: number): boolean => daysToGo(booking, now) >= 1

/**
 * Everything goes back until a week before, half until the day before, and nothing after that or if no card was
 * charged.
 */
export const refundOnCancellation = (booking: Booking, now: number): number | "all" => {
  const days = daysToGo(booking, now)
  if (days < 1 || booking.noCard) return 0
  return days >= 7 ? "all" : Math.floor((booking.amountMinor - (booking.refundedMinor ?? 0)) / 2)
}
