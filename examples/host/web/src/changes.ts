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
  const picker = departurePicker(listingId, booking, () => (key = crypto.randomUUID()))
  const terms = el("p", {}, `You are booked for ${departureText(booking)}. Moving is free, and refunds nothing.`)
  ask("Move your booking", [terms, picker.element], "Move to this departure", async () => {
    const to = picker.chosen()
    if (to === undefined || (to.date === booking.date && to.startTime === booking.startTime))
      throw new Explained("Choose another date or time first.")
    await moveBooking({ sagaId, key, date: to.date, startTime: to.startTime })
  })
}

/** A dry run says what would go back. */
const outcomeOfCanceling = async ({ sagaId, currency, paidMinor }: OwnBooking): Promise<string> => {
  const { refund } = await cancelMyBooking({ sagaId, dryRun: true })
  if (refund !== null) return `If you cancel now, ${price(refund.amountMinor, currency)} goes back to your card.`
  return paidMinor ? "If you cancel now, nothing is refunded." : "Your seats will go back on sale, and you pay nothing."
}

export const askToCancel = async (booking: OwnBooking): Promise<void> => {
  const outcome = el("p", {}, await outcomeOfCanceling(booking))
  ask("Cancel your booking?", [outcome], "Cancel the booking", async () => {
    // A deadline in the terms may have passed while the question was open.
    const agreed = outcome.textContent
    outcome.textContent = await outcomeOfCanceling(booking)
    if (outcome.textContent !== agreed) throw new Explained("The refund has just changed. Check it, and decide again.")
    await cancelMyBooking({ sagaId: booking.sagaId })
  })
}
