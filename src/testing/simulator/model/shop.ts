/** What is on sale and at what price, and so what the calendar should show. */
import { sum } from "./books.ts"
import type { Evidence, Place, RawDeparture, RawListing } from "./evidence.ts"
import { dayMs, type ModelSale, type TicketCounts } from "./sale.ts"

const instants = new Map<string, number>()

/** When a departure leaves. A time that the clocks skip or repeat has the offset from before they change. */
export const leavesAt = ({ date, startTime }: Omit<Place, "listingId">, timeZone: string): number => {
  const key = `${date} ${startTime} ${timeZone}`
  const known = instants.get(key)
  if (known !== undefined) return known
  const asIfUtc = Date.parse(`${date}T${startTime}Z`)
  const offsetAt = (at: number): number => Date.parse(`${new Date(at).toLocaleString("sv", { timeZone })}Z`) - at
  const [earlier, later] = [offsetAt(asIfUtc - dayMs), offsetAt(asIfUtc + dayMs)]
  const isAfterChange = offsetAt(asIfUtc - earlier) === later && offsetAt(asIfUtc - later) === later
  const instant = asIfUtc - (isAfterChange ? later : earlier)
  instants.set(key, instant)
  return instant
}

export const saleEndsAt = (place: Omit<Place, "listingId">, listing: RawListing): number =>
  leavesAt(place, listing.timeZone) - (listing.cutoffMinutes ?? 0) * 60_000

type Priced = Pick<RawDeparture, "ticketPrices">

interface TicketType {
  readonly id: string
  readonly priceMinor: number
  readonly seats: number
  readonly maxCount: number
  readonly needsCompany: boolean
}

/** The types at a departure's prices, or at their own if there is no departure. */
export const typesOf = (listing: RawListing, departure?: Priced): ReadonlyArray<TicketType> => {
  const types = (listing.ticketTypes ?? [{ id: "standard", title: "", priceMinor: listing.priceMinor }]).map(
    (type) => ({
      ...type,
      isFree: type.priceMinor === 0 || departure?.ticketPrices?.[type.id] === 0,
      priceMinor: departure?.ticketPrices?.[type.id] ?? type.priceMinor,
    }),
  )
  const hasPricedCompany = types.some((type) => !type.isFree && type.seats !== 0 && type.accompanied !== true)
  return types.map(({ id, priceMinor, seats = 1, maxCount = Infinity, accompanied, isFree }) => ({
    id,
    priceMinor,
    seats,
    maxCount,
    needsCompany: accompanied ?? (isFree && hasPricedCompany),
  }))
}

export const isCompany = ({ seats, needsCompany }: TicketType): boolean => seats > 0 && !needsCompany

export const pricesOn = (listing: RawListing, departure: RawDeparture | undefined): TicketCounts =>
  Object.fromEntries(typesOf(listing, departure).map(({ id, priceMinor }) => [id, priceMinor]))

/** What the tickets come to, in seats or in money. */
export const totalOf = (tickets: TicketCounts, perTicket: TicketCounts): number =>
  sum(Object.entries(tickets), ([id, count]) => count * (perTicket[id] ?? Number.NaN))

type Sold = Pick<ModelSale, "seatsPerTicket" | "prices">

/** A booking's tickets keep their seats. One whose type has gone needs company if it was free, beside priced ones. */
const typesIn = ({ seatsPerTicket, prices }: Sold, onSale: ReadonlyArray<TicketType>): ReadonlyArray<TicketType> =>
  Object.entries(seatsPerTicket).map(([id, seats]) => {
    const needsCompany = prices[id] === 0 && onSale.some(({ priceMinor }) => priceMinor > 0)
    return { id, priceMinor: 0, maxCount: Infinity, needsCompany, ...onSale.find((type) => type.id === id), seats }
  })

/** Each reason for which the listing would not sell these tickets as one order. `sold` is for those of a booking. */
export const faultsOf = (
  listing: RawListing,
  tickets: TicketCounts,
  departure?: Priced,
  sold?: Sold,
): ReadonlyArray<string> => {
  const countOf = ({ id }: TicketType): number => tickets[id] ?? 0
  const onSale = typesOf(listing, departure)
  const party = (sold === undefined ? onSale : typesIn(sold, onSale)).filter((type) => countOf(type) > 0)
  const seats = sum(party, (type) => type.seats * countOf(type))
  const isOfSize =
    seats >= (listing.minQuantity ?? 1) &&
    seats <= (listing.maxQuantity ?? Infinity) &&
    party.every((type) => countOf(type) <= type.maxCount)
  const isAccompanied = party.some(isCompany) || !party.some(({ needsCompany }) => needsCompany)
  return [...(isOfSize ? [] : ["party_size"]), ...(isAccompanied ? [] : ["unaccompanied"])]
}

/**
 * Whether the listing may have refused these tickets for this reason. A departure's prices can change while a request
 * runs, so any one type may have been free there at the time.
 */
export const mayRefuse = (listing: RawListing, tickets: TicketCounts, reason: string, sold?: Sold): boolean =>
  [{}, ...Object.keys(tickets).map((id) => ({ [id]: 0 }))].some((ticketPrices) =>
    faultsOf(listing, tickets, { ticketPrices }, sold).includes(reason),
  )

/** Tries every order that fits in the seats, until the listing accepts one. */
const someOrderFits = (listing: RawListing, departure: RawDeparture, seats: number): boolean => {
  const fits = ([type, ...others]: ReadonlyArray<TicketType>, left: number, tickets: TicketCounts): boolean => {
    if (type === undefined) return faultsOf(listing, tickets, departure).length === 0
    for (let count = 0; count * type.seats <= left; count++)
      if (fits(others, left - count * type.seats, { ...tickets, [type.id]: count })) return true
    return false
  }
  return fits(
    typesOf(listing).filter((type) => type.seats > 0),
    seats,
    {},
  )
}

export const isTrading = (evidence: Evidence, { organizationId }: RawListing): boolean => {
  const organization = evidence.read("organizations", organizationId)
  return organization?.verified === true && organization.payoutsEnabled
}

interface ExpectedEntry {
  readonly date: string
  readonly startTime: string
  readonly startsAt: number
  readonly bookableUntil: number
  readonly status: string
  readonly remainingCapacity: number
  readonly ticketPrices: Readonly<Record<string, number>>
}

/**
 * Every departure of a listing as a calendar should show it now. The counters that it uses are checked at each commit.
 */
export const expectedCalendar = (
  evidence: Evidence,
  listingId: string,
  listing: RawListing,
): ReadonlyArray<ExpectedEntry> =>
  evidence
    .daysOf(listingId)
    .flatMap(({ date, departures }) =>
      departures.map((departure) => {
        const { startTime, capacity, held, booked, closed } = departure
        const left = capacity - held - booked
        const bookableUntil = saleEndsAt({ date, startTime }, listing)
        const ifOpen = !someOrderFits(listing, departure, left)
          ? "SOLD_OUT"
          : left >= capacity / 2
            ? "AVAILABLE"
            : "LIMITED"
        return {
          date,
          startTime,
          startsAt: leavesAt({ date, startTime }, listing.timeZone),
          bookableUntil,
          status: closed === true || evidence.now() >= bookableUntil ? "CLOSED" : ifOpen,
          remainingCapacity: left,
          ticketPrices: pricesOn(listing, departure),
        }
      }),
    )
    .toSorted((a, b) => a.startsAt - b.startsAt)
