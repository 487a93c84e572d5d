/** Who may have seats, at what price, and how the days count them. These rules are checked at each commit. */
import { isDeepStrictEqual } from "node:util"
import { sum } from "./books.ts"
import type { CommitView, Evidence, Place, RawChange, RawDocuments } from "./evidence.ts"
import { Payment } from "./payment.ts"
import { demand } from "./rule.ts"
import { type Actor, isSamePlace, type ModelSale, type TicketCounts, type Wish } from "./sale.ts"
import { faultsOf, isTrading, leavesAt, pricesOn, saleEndsAt, totalOf, typesOf } from "./shop.ts"

type RawBooking = RawDocuments["bookings"]

export const countsIn = ({ tickets }: RawBooking): TicketCounts =>
  Object.fromEntries(tickets.map(({ id, count }) => [id, count]))

/** A commit can land long after it was decided, so the time that counts is the one at which its worker began. */
export const demandOpen = (evidence: Evidence, place: Place, actor: Actor, ignoresCutOff: boolean): void => {
  const [listing, departure] = [evidence.read("listings", place.listingId), evidence.departureAt(place)]
  const isOpen = listing !== undefined && departure !== undefined && departure.closed !== true
  demand(
    isOpen && (ignoresCutOff || actor.startedAt < saleEndsAt(place, listing)),
    "only what is on sale is sold",
    place,
  )
}

/** Prices a new booking from the listing as it stands in the same commit. */
export const openSale = (
  evidence: Evidence,
  id: string,
  wish: Wish,
  actor: Actor,
  terms: { readonly feeBps: number; readonly stoppedTradingAt: number },
): ModelSale => {
  const [listing, departure] = [evidence.read("listings", wish.listingId), evidence.departureAt(wish)]
  demandOpen(evidence, wish, actor, wish.payment === "external")
  if (listing === undefined || departure === undefined) throw new RangeError("An open departure has no listing")
  // An organization is read and not locked, so a sale that had begun before it stopped trading may finish.
  const mayTrade = isTrading(evidence, listing) || actor.startedAt <= terms.stoppedTradingAt
  demand(listing.status === "PUBLISHED" && mayTrade, "only what is on sale is sold", wish.listingId, listing.status)

  const seatsPerTicket = Object.fromEntries(typesOf(listing).map((type) => [type.id, type.seats]))
  const prices = pricesOn(listing, departure)
  const [seats, priceMinor] = [totalOf(wish.tickets, seatsPerTicket), totalOf(wish.tickets, prices)]
  const faults = wish.payment === "external" ? [] : faultsOf(listing, wish.tickets, departure)
  demand(seats >= 1 && faults.length === 0, "only what is on sale is sold", id, "is for", wish.tickets, faults)
  demand(
    (wish.expectedAmountMinor ?? priceMinor) === priceMinor,
    "the price is right",
    id,
    "expected",
    wish.expectedAmountMinor,
  )
  demand(wish.payment !== "free" || priceMinor === 0, "the price is right", id, "is free, and should cost", priceMinor)
  const unit = /isk|ugx/.test(listing.currency) ? 100 : 1
  return {
    id,
    isByCard: wish.payment === "card",
    priceMinor,
    feeMinor: Math.floor((priceMinor * terms.feeBps) / 10_000 / unit) * unit,
    currency: listing.currency,
    organizationId: listing.organizationId,
    title: listing.title,
    account: evidence.read("organizations", listing.organizationId)?.stripeAccountId,
    seatsPerTicket,
    prices,
    tickets: wish.tickets,
    place: { listingId: wish.listingId, date: wish.date, startTime: wish.startTime },
    departsAt: leavesAt(wish, listing.timeZone),
    earliestAt: leavesAt(wish, listing.timeZone),
    seats,
    paidForMinor: null,
    status: "NEW",
    decided: null,
    isStormed: false,
    payment: new Payment(id, evidence),
    actions: [],
    signals: [],
    signalled: new Map(),
    announced: [],
    wasAcceptedUnconfirmed: false,
  }
}

const nextStatuses: Readonly<Record<string, ReadonlyArray<string>>> = {
  NEW: ["PENDING", "CONFIRMED"],
  PENDING: ["CONFIRMED", "CANCELED", "REFUNDED"],
  CONFIRMED: ["CANCELED", "REFUNDED"],
  REFUNDED: ["CANCELED"],
}

/** The cause that a cancellation must give, or undefined where more than one is right. */
const expectedCause = (sale: ModelSale, action: string | undefined, actor: Actor): string | undefined => {
  if (sale.status === "REFUNDED") return "refund_failed"
  if (action === "operatorRelease") return "released"
  if (action === "cancelDeparture" || (action === "cancelBooking" && sale.isStormed)) return "departure_canceled"
  return action === "cancelBooking" ? actor.asked?.cause : undefined
}

const judgeConfirmation = (evidence: Evidence, sale: ModelSale, { amountMinor }: RawBooking): void => {
  const [intent, fee] = [evidence.intentOf(sale.id), evidence.read("fees", sale.id)]
  demand(intent?.status === "succeeded" && intent.received >= amountMinor, "success only with the money taken", sale.id)
  demand(
    (amountMinor === sale.priceMinor && intent?.received === amountMinor) || sale.wasAcceptedUnconfirmed,
    "confirmed at the agreed amount",
    sale.id,
  )
  demand(
    fee?.amountMinor === Math.min(sale.feeMinor, intent?.received ?? 0) &&
      fee.currency === sale.currency &&
      fee.organizationId === sale.organizationId,
    "one fee row for a confirmed booking",
    sale.id,
    fee,
  )
}

const judgeEnding = (
  evidence: Evidence,
  sale: ModelSale,
  booking: RawBooking,
  action: string | undefined,
  actor: Actor,
): void => {
  const intent = evidence.intentOf(sale.id)
  const cause = expectedCause(sale, action, actor)
  // A refund may have failed since Stripe was read, so failed ones count here.
  const wasRefunded =
    intent !== undefined && intent.received > 0 && sum(intent.refunds, ({ amount }) => amount) >= intent.received
  const isUnpaid = sale.isByCard && (intent === undefined || intent.status === "canceled")
  const wasAskedFor =
    action === "operatorRelease" ||
    (action === "cancelDeparture" && sale.isStormed) ||
    (action === "cancelBooking" && (sale.isStormed || !sale.isByCard || intent?.status === "succeeded"))
  const isJustified =
    booking.status === "REFUNDED" || sale.status === "REFUNDED" ? wasRefunded : isUnpaid || wasAskedFor
  demand(isJustified, "seats go back only on Stripe's word", sale.id, "while", intent?.status)
  if (booking.status === "CANCELED" && cause !== undefined)
    demand(booking.cancellation?.cause === cause, "a cancellation gives its cause", sale.id, cause)
  if (cause === "customer" && actor.asked?.override !== true)
    demand(
      actor.startedAt < sale.departsAt,
      "a change obeys the rules of a sale",
      sale.id,
      "was canceled after it left",
    )
}

const holdStatuses: Readonly<Record<string, RegExp>> = { PENDING: /HELD|AUTHORIZED/, CONFIRMED: /BOOKED/ }

const judgeDescription = (evidence: Evidence, sale: ModelSale, booking: RawBooking): void => {
  const isAsSold =
    isDeepStrictEqual(countsIn(booking), sale.tickets) &&
    booking.tickets.every(({ id, priceMinor }) => priceMinor === sale.prices[id]) &&
    booking.currency === sale.currency &&
    booking.organizationId === sale.organizationId &&
    booking.title === sale.title
  demand(isAsSold, "a booking describes itself", sale.id, sale.tickets, sale.prices)
  const hold = evidence.read("holds", sale.id)
  const isInStep =
    hold !== undefined &&
    isSamePlace(hold, sale.place) &&
    hold.quantity === sale.seats &&
    (holdStatuses[booking.status] ?? /RELEASED/).test(hold.status)
  demand(isInStep, "a hold agrees with its booking", sale.id, booking.status, hold)
}

export const judgeBooking = (
  evidence: Evidence,
  sale: ModelSale,
  { after: booking }: RawChange<RawBooking>,
  commit: CommitView,
  actor: Actor,
): void => {
  const isAsSold =
    isSamePlace(booking, sale.place) && booking.quantity === sale.seats && booking.startsAt.getTime() === sale.departsAt
  demand(isAsSold, "a booking has the seats that were asked for", sale.id, sale.place, sale.seats)
  demand(
    booking.amountMinor === sale.priceMinor || sale.wasAcceptedUnconfirmed,
    "the price is right",
    sale.id,
    "should cost",
    sale.priceMinor,
  )
  judgeDescription(evidence, sale, booking)
  if (booking.status === sale.status) return

  const isForward =
    nextStatuses[sale.status]?.includes(booking.status) === true &&
    (sale.status !== "NEW" || sale.isByCard === (booking.status === "PENDING"))
  demand(isForward, "a booking only moves forward", sale.id, sale.status, "to", booking.status)
  if (booking.status === "PENDING") {
    demand(
      (evidence.read("holds", sale.id)?.expiresAt.getTime() ?? Infinity) <= sale.departsAt,
      "a hold ends by its departure",
      sale.id,
    )
  } else {
    const type = `booking.${booking.status.toLowerCase()}`
    const events = commit.to("outbox").filter(({ after }) => after.type === type && after.payload["sagaId"] === sale.id)
    demand(events.length === 1, "the host is told once", sale.id, type)
    if (booking.status !== "CONFIRMED") judgeEnding(evidence, sale, booking, commit.actionOn(sale.id), actor)
    else if (sale.isByCard) judgeConfirmation(evidence, sale, booking)
  }
  if (sale.status === "PENDING") sale.decided = { status: booking.status, at: evidence.now() }
  sale.status = booking.status
}

export const judgeCounters = (
  evidence: Evidence,
  sales: ReadonlyArray<ModelSale>,
  listingId: string,
  date: string,
): void => {
  const onDay = sales.filter(
    ({ place, status }) =>
      place.listingId === listingId && place.date === date && (status === "PENDING" || status === "CONFIRMED"),
  )
  const departures = evidence.daysOf(listingId).find((day) => day.date === date)?.departures ?? []
  const isPlaced = onDay.every(({ place }) => departures.some(({ startTime }) => startTime === place.startTime))
  demand(isPlaced, "counters equal the seats taken", listingId, date, "has lost a departure")
  for (const departure of departures) {
    const taken = (status: string): number =>
      sum(onDay, (sale) => (sale.place.startTime === departure.startTime && sale.status === status ? sale.seats : 0))
    demand(
      taken("PENDING") + taken("CONFIRMED") <= departure.capacity,
      "no seat is sold twice",
      listingId,
      date,
      departure,
    )
    demand(
      departure.held === taken("PENDING") && departure.booked === taken("CONFIRMED"),
      "counters equal the seats taken",
      listingId,
      date,
      departure,
    )
  }
}
