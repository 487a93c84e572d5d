import { formatMoney } from "effect-bookings/browser"

export const price = (amountMinor: number, currency: string): string =>
  amountMinor === 0 ? "Free" : formatMoney(amountMinor, currency)

/** A tour's dates are local to the tour, so they are written as they are, whatever the visitor's own time zone. */
export const dateText = (
  date: string,
  style: Intl.DateTimeFormatOptions = { weekday: "short", day: "numeric", month: "short" },
): string => new Date(date).toLocaleDateString("en", { ...style, timeZone: "UTC" })

export const departureText = ({ date, startTime }: { readonly date: string; readonly startTime: string }): string =>
  `${dateText(date, { dateStyle: "full" })} at ${startTime}`
