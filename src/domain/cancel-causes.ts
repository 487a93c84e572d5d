/** Why a booking was canceled. The booking, its saga and the event that tells the host all record it. */

/** Who may have decided to cancel a booking. */
export const requestedCauses = ["customer", "organization", "platform"] as const
export const cancelCauses = [
  ...requestedCauses,
  "departure_canceled",
  "abandoned",
  "released",
  "refund_failed",
] as const
export type CancelCause = (typeof cancelCauses)[number]
