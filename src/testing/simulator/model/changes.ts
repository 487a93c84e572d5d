/** A change obeys the rules of a sale, unless staff override them. */
import { isDeepStrictEqual } from "node:util"
import type { CommitView, Evidence, Place, RawListing } from "./evidence.ts"
import { demand } from "./rule.ts"
import { type Actor, type Asked, isSamePlace, type ModelSale, mostSkewMs, type TicketCounts } from "./sale.ts"
import { countsIn, demandOpen } from "./seats.ts"
import { faultsOf, leavesAt, mayRefuse, pricesOn, totalOf, typesOf } from "./shop.ts"

const rule = "a change obeys the rules of a sale"

const dropsTickets = ({ tickets }: ModelSale, keeps: TicketCounts): boolean =>
  Object.entries(tickets).some(([id, count]) => (keeps[id] ?? 0) < count)

/** Whether the type of any of these tickets is gone, or takes other seats than it was sold with. */
const isRetyped = ({ seatsPerTicket }: ModelSale, listing: RawListing, tickets: TicketCounts): boolean =>
  !Object.keys(tickets).every((id) =>
    typesOf(listing).some((type) => type.id === id && type.seats === seatsPerTicket[id]),
  )

/** A booking with such a ticket may move only where no type costs more. It is null for any other. */
export const isDearerOnceRetyped = (
  evidence: Evidence,
  sale: ModelSale,
  listing: RawListing,
  moveTo: Place,
  keeps: TicketCounts,
): boolean | null => {
  if (!isRetyped(sale, listing, keeps)) return null
  const here = pricesOn(listing, evidence.departureAt(sale.place))
  return typesOf(listing, evidence.departureAt(moveTo)).some(({ id, priceMinor }) => priceMinor > (here[id] ?? 0))
}

const judgeRules = (
  evidence: Evidence,
  sale: ModelSale,
  listing: RawListing,
  { moveTo = sale.place, keeps = sale.tickets }: Asked,
  actor: Actor,
): void => {
  demand(actor.startedAt < sale.departsAt, rule, sale.id, "has left")
  const isSoldOn = (place: Place): boolean => faultsOf(listing, keeps, evidence.departureAt(place), sale).length === 0
  const brokeRulesAlready = !dropsTickets(sale, keeps) && !isSoldOn(sale.place)
  demand(isSoldOn(moveTo) || brokeRulesAlready, rule, sale.id, "could not buy", keeps)
  const costOn = (place: Place): number => totalOf(keeps, pricesOn(listing, evidence.departureAt(place)))
  const mostMinor = Math.max(sale.paidForMinor ?? 0, costOn(sale.place))
  const isDearer = isDearerOnceRetyped(evidence, sale, listing, moveTo, keeps) ?? costOn(moveTo) > mostMinor
  demand(!isDearer, rule, sale.id, "has moved where it costs", costOn(moveTo), "and not", mostMinor)
}

/** What a change would leave paid for its tickets. Neither a refund nor a dropped ticket ever counts as paid again. */
export const paidFor = (evidence: Evidence, sale: ModelSale, keeps: TicketCounts, refundMinor: number): number => {
  const beforeMinor = sale.paidForMinor ?? evidence.read("bookings", sale.id)?.amountMinor ?? 0
  return Math.min(totalOf(keeps, sale.prices), Math.max(0, beforeMinor - refundMinor))
}

/** The size of "all" is not worked out here. */
const notePaidFor = (evidence: Evidence, sale: ModelSale, keeps: TicketCounts, asked: Asked | null): void => {
  const refundMinor = typeof asked?.refundMinor === "number" ? asked.refundMinor : null
  const mostMinor = paidFor(evidence, sale, keeps, refundMinor ?? 0)
  const storedMinor = evidence.read("holds", sale.id)?.paidForMinor ?? Number.NaN
  const isRight = refundMinor === null ? storedMinor <= mostMinor : storedMinor === mostMinor
  demand(isRight, "a stored field is true", sale.id, "is paid for with", mostMinor, "and not", storedMinor)
  sale.paidForMinor = storedMinor
}

/** Judges and applies a change that has just been committed, once its own refund has been promised. */
export const applyChange = (evidence: Evidence, sale: ModelSale, commit: CommitView, actor: Actor): void => {
  const { asked } = actor
  const [stored, listing] = [evidence.read("bookings", sale.id), evidence.read("listings", sale.place.listingId)]
  if (stored === undefined || listing === undefined) throw new RangeError("A change has no booking or no listing")
  const { moveTo = sale.place, keeps = sale.tickets } = asked ?? { moveTo: stored, keeps: countsIn(stored) }
  const seats = totalOf(keeps, sale.seatsPerTicket)
  const isWithin = sale.status === "CONFIRMED" && seats >= 1 && seats <= sale.seats
  demand(isWithin, "a change adds no seats", sale.id, sale.status, seats)
  demand(!sale.isStormed, "a canceled departure keeps nobody", sale.id, "was changed after its cancellation")
  // The model is not told whether a user's own program gave `override`.
  const obeysRules = asked !== null && asked.override !== true
  notePaidFor(evidence, sale, keeps, asked)
  if (obeysRules) judgeRules(evidence, sale, listing, asked, actor)

  const isMove = !isSamePlace(moveTo, sale.place)
  const events = commit.to("outbox").filter(({ after }) => after.type === "booking.changed")
  const from = { date: sale.place.date, startTime: sale.place.startTime, quantity: sale.seats }
  const isToldRightly =
    events.length === Number(isMove || dropsTickets(sale, keeps)) &&
    events.every(({ after }) => isDeepStrictEqual(after.payload["from"], from))
  demand(isToldRightly, "the host is told once", sale.id, "booking.changed from", from)
  sale.seats = seats
  sale.tickets = keeps
  if (!isMove) return
  demandOpen(evidence, moveTo, actor, !obeysRules)
  sale.place = { listingId: moveTo.listingId, date: moveTo.date, startTime: moveTo.startTime }
  sale.departsAt = leavesAt(moveTo, listing.timeZone)
  sale.earliestAt = Math.min(sale.earliestAt, sale.departsAt)
  demand(stored.earliestStartsAt?.getTime() === sale.earliestAt, "a booking keeps its earliest departure", sale.id)
}

/** A host's request has been refused. Prices may have changed meanwhile, so a dearer move is not worked out again. */
export const judgeRefusal = (evidence: Evidence, sale: ModelSale, asked: Asked, reason: string): void => {
  const listing = evidence.read("listings", sale.place.listingId)
  if (listing === undefined) return
  const isFaulty = asked.keeps !== undefined && mayRefuse(listing, asked.keeps, reason, sale)
  const hasLeft = evidence.now() + mostSkewMs >= sale.earliestAt
  const grounds: Readonly<Record<string, boolean>> = {
    departure_left: hasLeft && (asked.kind === "change" || asked.cause === "customer"),
    party_size: isFaulty,
    unaccompanied: isFaulty || (asked.moveTo !== undefined && mayRefuse(listing, sale.tickets, reason, sale)),
    payment_required: asked.moveTo !== undefined,
  }
  if (reason in grounds) demand(grounds[reason] === true && asked.override !== true, "a refusal is true", reason, asked)
}
