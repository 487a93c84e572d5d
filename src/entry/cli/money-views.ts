/** The results of the commands that send money back, in plain words. */
import { describeAmount } from "../../domain/base/currency.ts"
import type { BookingUpdate, CancelDepartureResult } from "../../domain/results.ts"
import { plural } from "./text.ts"

const refundWords = ({ refund, dryRun }: BookingUpdate): string => {
  if (refund === null) return "Nothing is refunded."
  const amount = describeAmount(refund.amountMinor, refund.currency)
  if (refund.sent) return `Stripe has the refund of ${amount} (${refund.state}).`
  if (refund.state !== "REQUESTED") return `The refund of ${amount} is ${refund.state}. Run inspect.`
  return dryRun
    ? `It would refund ${amount}.`
    : `The refund of ${amount} is recorded as owed, and the sweep will send it.`
}

export const updateView = (update: BookingUpdate): string =>
  [
    update.dryRun && "Dry run: nothing was changed.",
    update.repeated &&
      "This had been done already, so nothing more was done. To refund the same amount again, give refund a new --key.",
    `The booking ${update.dryRun ? "would be" : "is"} ${update.booking}. ${refundWords(update)}`,
  ]
    .filter(Boolean)
    .join("\n")

export const departureView = ({
  checkouts,
  refundedMinor,
  currency,
  unfinished,
  dryRun,
}: CancelDepartureResult): string => {
  const sum = currency === null ? `${refundedMinor} minor units` : describeAmount(refundedMinor, currency)
  if (dryRun)
    return `Dry run: nothing was changed. It would end ${plural(checkouts, "checkout")}, and ${sum} would then have been refunded to them.`
  const rest =
    unfinished === 0
      ? "Nothing is left to do."
      : `${unfinished} of them are not finished yet. The sweep finishes them, except any that status shows.`
  return `The departure is canceled, with ${plural(checkouts, "checkout")}. Stripe has refunded ${sum} to them in all. ${rest}`
}
