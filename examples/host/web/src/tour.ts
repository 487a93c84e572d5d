/** One tour: its departures, its tickets, the total as the server quotes it, and the start of a checkout. */
import type { Experience, OrderInput, QuoteInput, TicketType } from "effect-bookings/browser"
import { departurePicker } from "./departures.ts"
import { button, el, form, heading, latestOnly, link, picture, problemLine } from "./dom.ts"
import { auth, signIn } from "./firebase.ts"
import { departureText, price } from "./format.ts"
import { rememberOrder } from "./payment.ts"
import { Explained, type Failure, reasonOf, sentenceFor } from "./refusals.ts"
import { bookForFree, checkOut, findTour, type OwnBooking, quote, watchBookings } from "./server.ts"

const ticketRow = (type: TicketType, initial: number, onChange: () => void) => {
  const cost = el("small")
  const count = el("input", { type: "number", min: "0", max: "1000", value: String(initial), oninput: onChange })
  count.ariaLabel = type.title
  const step = (text: string, by: number, ariaLabel: string): HTMLElement => {
    const change = (): void => {
      count.stepUp(by)
      onChange()
    }
    return Object.assign(button(text, change), { ariaLabel })
  }
  const stepper = [step("−", -1, `One fewer: ${type.title}`), count, step("+", 1, `One more: ${type.title}`)]
  const name = el("span", {}, el("bdi", {}, type.title), cost)
  return { type, cost, count, element: el("div", { className: "row ticket" }, name, ...stepper) }
}

/** The tour has the numbers behind a refusal of the party, so these sentences can be exact. */
const explain = (error: unknown, { ticketTypes = [], minQuantity, maxQuantity }: Experience): string => {
  const { reason, field } = (error as Failure).details ?? {}
  const type = ticketTypes?.find(({ id }) => field === `tickets.${id}`)
  if (reason === "unaccompanied")
    return `“${type?.title}” tickets are not sold alone. Add a full ticket to go with them.`
  if (reason !== "party_size") return sentenceFor(error)
  return type === undefined
    ? `One booking takes ${minQuantity ?? 1} to ${maxQuantity ?? 1000} seats on this tour. Change the number of tickets.`
    : `One booking can have at most ${type.maxCount} “${type.title}” tickets. Choose fewer of them.`
}

/** Takes the seats, and gives the booking's id. */
const place = async (order: OrderInput): Promise<string> => {
  if (auth.currentUser === null) await signIn()
  if (order.expectedAmountMinor === 0) return (await bookForFree(order)).sagaId
  const { sagaId } = await checkOut(order)
  rememberOrder(sagaId, order)
  return sagaId
}

const orderForm = (tour: Experience, signal: AbortSignal): HTMLElement => {
  const { listingId, currency } = tour
  const [total, problem] = [el("p", { className: "row total", role: "status" }), problemLine()]
  /** The order at the total that the visitor sees. It keeps its key, so sending it again is safe. */
  let shown: OrderInput | null = null

  const receive = latestOnly<OrderInput | null>(
    (order) => {
      shown = order
      if (order === null) return total.replaceChildren()
      const amount = el("strong", {}, price(order.expectedAmountMinor ?? 0, currency))
      total.replaceChildren(el("span", {}, "Total", el("small", {}, departureText(order))), amount)
    },
    (error) => {
      total.replaceChildren()
      problem.textContent = explain(error, tour)
    },
  )
  const priced = async (wanted: QuoteInput): Promise<OrderInput> => ({
    ...wanted,
    key: crypto.randomUUID(),
    expectedAmountMinor: (await quote(wanted)).amountMinor,
  })

  const requote = (): Promise<void> => {
    const departure = picker.chosen()
    for (const { type, cost } of rows)
      cost.textContent = price(departure?.ticketPrices[type.id] ?? type.priceMinor, currency)
    shown = null
    problem.textContent = ""
    total.textContent = "Working out the total…"
    if (departure === undefined) return receive(Promise.resolve(null))
    if (rows.some(({ count }) => !count.validity.valid))
      return receive(Promise.reject(new Explained("Give each number of tickets as a whole number, from 0 to 1000.")))
    const tickets = Object.fromEntries(rows.map(({ type, count }) => [type.id, Number(count.value)]))
    return receive(priced({ listingId, date: departure.date, startTime: departure.startTime, tickets }))
  }

  const book = async (): Promise<void> => {
    if (picker.chosen() === undefined) throw new Explained("Choose a date first.")
    // Nothing is booked at a total that the visitor has not seen.
    if (shown === null) return requote()
    const isFree = shown.expectedAmountMinor === 0
    try {
      const sagaId = await place(shown)
      if (!signal.aborted) location.hash = `#/bookings/${sagaId}`
    } catch (error) {
      const reason = reasonOf(error)
      if (reason === undefined) throw error
      // A refusal is final, so the next try needs a new key, and the seats and prices as they now are.
      await picker.reload()
      await requote()
      if (isFree && reason === "key_reused")
        throw new Explained("You have already made today's free booking. You can make another tomorrow.")
      throw new Explained(
        isFree && reason === "payment_required"
          ? "This is no longer free. Check the new total, and book again if it suits you."
          : explain(error, tour),
      )
    }
  }

  const types = tour.ticketTypes ?? [{ id: "standard", title: "Tickets", priceMinor: tour.priceMinor }]
  const rows = types.map((type, index) =>
    ticketRow(type, index === 0 ? (tour.minQuantity ?? 1) : 0, () => void requote()),
  )
  const picker = departurePicker(
    listingId,
    { date: tour.serviceDate ?? new Date().toISOString() },
    () => void requote(),
  )
  const fields = [picker.element, ...rows.map(({ element }) => element), total]
  return form(fields, el("button", {}, "Book"), book, problem)
}

/** The seats that the visitor holds are counted as taken, so the page must say where they are. */
const unpaidNotice = (listingId: string, signal: AbortSignal): HTMLElement => {
  const notice = el("p", { className: "notice" })
  const show = (bookings: ReadonlyArray<OwnBooking>): void => {
    const held = bookings.find((booking) => booking.listingId === listingId && booking.status === "PENDING")
    const finish = held && link(`#/bookings/${held.sagaId}`, "Finish or cancel it.")
    notice.replaceChildren(...(finish ? ["You have seats held on this tour, in an unfinished booking. ", finish] : []))
  }
  if (auth.currentUser !== null) watchBookings(auth.currentUser.uid, signal, show, () => show([]))
  return notice
}

export const tourView = async (slug: string, signal: AbortSignal): Promise<HTMLElement | null> => {
  const tour = await findTour(slug)
  if (tour === null || signal.aborted) return null
  const about = el(
    "div",
    { className: "about" },
    picture(slug),
    heading(tour.title),
    el("p", { className: "summary", dir: "auto" }, tour.summary),
    el("small", {}, `Times are local to the tour (${tour.timeZone.replaceAll("_", " ")}).`),
    unpaidNotice(tour.listingId, signal),
  )
  return el("section", { className: "tour" }, about, el("div", { className: "panel" }, orderForm(tour, signal)))
}
