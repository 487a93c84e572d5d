/** "My bookings", and one booking from its payment onwards. Both follow the customer's documents as they change. */
import { askToCancel, askToMove } from "./changes.ts"
import { attempt, button, el, heading, link, problemLine } from "./dom.ts"
import { departureText, price } from "./format.ts"
import { paymentForm, unpaidOrder } from "./payment.ts"
import { sentenceFor } from "./refusals.ts"
import { type OwnBooking, watchBookings } from "./server.ts"

const labels = { PENDING: "Not confirmed", CONFIRMED: "Confirmed", CANCELED: "Canceled", REFUNDED: "Refunded" }

const badge = ({ status }: OwnBooking): HTMLElement => el("span", { className: `badge ${status}` }, labels[status])

const standingOf = ({ status, cancellation, noCard, paidMinor, sagaId }: OwnBooking, isAuthorised: boolean): string => {
  switch (status) {
    case "PENDING":
      // Only the server confirms a booking. An authorised card is not yet a paid one.
      if (isAuthorised)
        return "We have your card and are confirming the payment. This page will update, so do not pay again."
      return unpaidOrder(sagaId) === null
        ? "If you have paid, this page will update when the payment is confirmed. If not, cancel this and book again."
        : "Pay to confirm your booking."
    case "CONFIRMED":
      return "You are booked. Show your reference when you arrive."
    case "REFUNDED":
      return "This booking has been refunded, and is no longer valid."
    case "CANCELED":
      if (cancellation?.cause === "abandoned")
        return "This booking was not paid for, so its seats went back. Please book again."
      if (cancellation?.cause === "departure_canceled") return "This departure was called off. Please choose another."
      if (noCard === "free") return "This booking is canceled. You can make one free booking a day."
      if (cancellation?.cause === "customer" && paidMinor === 0) return "This booking is canceled, with no charge."
      return "This booking is canceled."
  }
}

const factsOf = (booking: OwnBooking): ReadonlyArray<HTMLElement> => {
  const { reference, tickets, quantity, amountMinor, refundedMinor, refundOwedMinor, currency } = booking
  const facts = {
    When: departureText(booking),
    Tickets: tickets?.map(({ count, title }) => `${count} × ${title}`).join("\n") ?? String(quantity),
    Reference: reference,
    Total: price(amountMinor, currency),
    Refunded: refundedMinor && price(refundedMinor, currency),
    "Still to be refunded": refundOwedMinor && price(refundOwedMinor, currency),
  }
  return Object.entries(facts).flatMap(([name, value]) => (value ? [el("dt", {}, name), el("dd", {}, value)] : []))
}

export const bookingsView = (customerId: string, signal: AbortSignal): HTMLElement => {
  const [list, problem] = [el("ul", { className: "bookings" }), problemLine()]
  const item = (booking: OwnBooking): HTMLElement =>
    el(
      "li",
      { className: "panel" },
      el(
        "div",
        { className: "row" },
        el("h2", { dir: "auto" }, link(`#/bookings/${booking.sagaId}`, booking.title ?? "Booking")),
        badge(booking),
      ),
      el("dl", {}, ...factsOf(booking)),
    )
  const show = (bookings: ReadonlyArray<OwnBooking>): void => {
    const items = bookings.filter(({ cancellation }) => cancellation?.cause !== "abandoned").map(item)
    const none = el("li", {}, "You have no bookings yet. ", link("#/", "Find a tour."))
    list.replaceChildren(...(items.length > 0 ? items : [none]))
    problem.textContent = ""
  }
  watchBookings(customerId, signal, show, (error) => (problem.textContent = sentenceFor(error)))
  const hint = el("p", {}, "Open a booking to move it or cancel it.")
  return el("section", { className: "narrow" }, heading("My bookings"), hint, problem, list)
}

export const bookingView = (customerId: string, sagaId: string, signal: AbortSignal): HTMLElement => {
  const [title, standing, facts] = [
    heading("Your booking"),
    el("p", { className: "standing", role: "status" }),
    el("dl"),
  ]
  const [payment, actions, problem] = [el("div"), el("div", { className: "actions" }), problemLine()]
  let booking: OwnBooking | undefined
  let isAuthorised = false

  const move = button("Move to another date", () => booking && askToMove(booking))
  const cancel = button("Cancel booking", () => attempt(cancel, problem, async () => booking && askToCancel(booking)))

  /** The payment form is made once, so that a change to the booking does not wipe a card that is half typed. */
  const offerPayment = async (): Promise<void> => {
    const order = unpaidOrder(sagaId)
    if (order === null) return
    const onAuthorised = (): void => {
      isAuthorised = true
      payment.replaceChildren()
      if (booking !== undefined) show([booking])
      title.focus()
    }
    payment.textContent = "Loading the payment form…"
    payment.replaceChildren(
      await paymentForm(order, onAuthorised).catch((error: unknown) =>
        el(
          "p",
          { className: "problem", role: "alert" },
          `${sentenceFor(error)} `,
          button("Try again", () => void offerPayment()),
        ),
      ),
    )
  }

  const show = (bookings: ReadonlyArray<OwnBooking>): void => {
    const before = booking?.status
    booking = bookings.find((each) => each.sagaId === sagaId)
    problem.textContent = booking ? "" : "This booking is not in your account. Sign in with the account that made it."
    if (booking === undefined) return
    title.textContent = booking.title ?? "Your booking"
    standing.replaceChildren(badge(booking), standingOf(booking, isAuthorised))
    facts.replaceChildren(...factsOf(booking))
    if (booking.status === before) return
    payment.hidden = booking.status !== "PENDING"
    if (booking.status === "PENDING") void offerPayment()
    const again = link("#/", "Find a tour")
    const offered = { PENDING: [cancel], CONFIRMED: [move, cancel], CANCELED: [again], REFUNDED: [again] }
    actions.replaceChildren(...offered[booking.status])
    if (before === undefined) return
    // An open question was about the booking as it stood, and the control that had the focus has gone.
    document.querySelector("dialog")?.close()
    title.focus()
  }
  watchBookings(customerId, signal, show, (error) => (problem.textContent = sentenceFor(error)))
  return el("section", { className: "narrow panel" }, title, standing, facts, payment, problem, actions)
}
