/** What is on sale and at what price, and so what the catalogue and the calendar should show. */
import { isDeepStrictEqual } from "node:util"
import type { Evidence, Place, RawDeparture, RawListing } from "./evidence.ts"
import { demand } from "./rule.ts"

const instants = new Map<string, number>()

/** When a departure leaves. It asks for the zone's offset at a first guess, and then again at the corrected one. */
export const leavesAt = ({ date, startTime }: Omit<Place, "listingId">, timeZone: string): number => {
  const key = `${date} ${startTime} ${timeZone}`
  const known = instants.get(key)
  if (known !== undefined) return known
  const asIfUtc = Date.parse(`${date}T${startTime}Z`)
  const offsetAt = (at: number): number => Date.parse(`${new Date(at).toLocaleString("sv", { timeZone })}Z`) - at
  const instant = asIfUtc - offsetAt(asIfUtc - offsetAt(asIfUtc))
  instants.set(key, instant)
  return instant
}

export const saleEndsAt = (place: Omit<Place, "listingId">, listing: RawListing): number =>
  leavesAt(place, listing.timeZone) - (listing.cutoffMinutes ?? 0) * 60_000

export const ticketsOn = (
  listing: RawListing,
  departure: RawDeparture,
): ReadonlyArray<{ readonly id: string; readonly priceMinor: number; readonly seats: number }> =>
  (listing.ticketTypes ?? [{ id: "standard", priceMinor: listing.priceMinor }]).map(
    ({ id, priceMinor, seats = 1 }) => ({
      id,
      seats,
      priceMinor: departure.ticketPrices?.[id] ?? priceMinor,
    }),
  )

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
        const ifOpen = left === 0 ? "SOLD_OUT" : left >= capacity / 2 ? "AVAILABLE" : "LIMITED"
        return {
          date,
          startTime,
          startsAt: leavesAt({ date, startTime }, listing.timeZone),
          bookableUntil,
          status: closed === true || evidence.now() >= bookableUntil ? "CLOSED" : ifOpen,
          remainingCapacity: left,
          ticketPrices: Object.fromEntries(ticketsOn(listing, departure).map(({ id, priceMinor }) => [id, priceMinor])),
        }
      }),
    )
    .toSorted((a, b) => a.startsAt - b.startsAt)

export const judgeCatalog = (evidence: Evidence): void => {
  for (const { id, data: listing } of evidence.list("listings")) {
    const [experience, search] = [
      evidence.read("experiences", listing.slug),
      evidence.read("searchProjection", listing.slug),
    ]
    if (listing.status !== "PUBLISHED" || !isTrading(evidence, listing)) {
      demand(
        experience?.status !== "PUBLISHED" && search === undefined,
        "the catalogue is current",
        id,
        "is off sale, and is shown",
      )
      continue
    }
    const next = expectedCalendar(evidence, id, listing).find(
      ({ status }) => status === "AVAILABLE" || status === "LIMITED",
    )
    const card = {
      title: listing.title,
      priceMinor: listing.priceMinor,
      availability: next?.status ?? "SOLD_OUT",
      serviceDate: next?.date ?? null,
      startsAt: next === undefined ? null : new Date(next.startsAt),
    }
    const page = {
      ...card,
      status: "PUBLISHED",
      version: listing.version,
      remainingCapacity: next?.remainingCapacity ?? 0,
    }
    for (const [shown, expected] of [
      [experience, page],
      [search, card],
    ] as const) {
      const wrong = Object.entries(expected).filter(([field, value]) => !isDeepStrictEqual(shown?.[field], value))
      demand(wrong.length === 0, "the catalogue is current", id, "should show", Object.fromEntries(wrong))
    }
  }
}
