/** The dialogs that move and cancel a booking. The terms are the server's, and the page only asks and reports. */
import { departurePicker } from "./departures.ts"
import { button, el, form } from "./dom.ts"
import { departureText, price } from "./format.ts"
import { Explained } from "./refusals.ts"
import { cancelMyBooking, moveBooking, type OwnBooking } from "./server.ts"

const ask = (title: string, fields: ReadonlyArray<Node>, yes: string, work: () => Promise<unknown>): void => {
  const question = form(fields, el("button", {}, yes), () => work().then(() => dialog.close()))
  const keep = button("Keep it as it is", () => dialog.close())
  const dialog = el("dialog", { ariaLabel: title, onclose: () => dialog.remove() }, el("h2", {}, title), question, keep)
  // A stray Enter must not cancel a booking.
  keep.autofocus = true
  document.querySelector("main")?.appendChild(dialog).showModal()
}

export const askToMove = (booking: OwnBooking): void => {
  const { sagaId, listingId } = booking
  // Each choice has its own key, which a second try at that choice repeats.
  let key = crypto.randomUUID()
  const picker = departurePicker(listingId, booking.date, () => (key = crypto.randomUUID()))
  const terms = el("p", {}, `You are booked for ${departureText(booking)}. Moving is free, and refunds nothing.`)
  ask("Move your booking", [terms, picker.element], "Move to this departure", async () => {
    const to = picker.chosen()
    if (to === undefined || (to.date === booking.date && to.startTime === booking.startTime))
      throw new Explained("Choose another date or time first.")
    await moveBooking({ sagaId, key, date: to.date, startTime: to.startTime })
  })
}

/** A dry run says what would go back, before the visitor decides. */
export const askToCancel = async ({ sagaId, currency, paidMinor }: OwnBooking): Promise<void> => {
  const { refund } = await cancelMyBooking({ sagaId, dryRun: true })
  const outcome = refund
    ? `If you cancel now, ${price(refund.amountMinor, currency)} goes back to your card.`
    : paidMinor
      ? "If you cancel now, nothing is refunded."
      : "Your seats will go back on sale."
  ask("Cancel your booking?", [el("p", {}, outcome)], "Cancel the booking", () => cancelMyBooking({ sagaId }))
}
