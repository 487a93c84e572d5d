/** What a listing offers: its ticket types at their prices, and the smallest order that it takes. */
import * as Arr from "effect/Array"
import { type Departure, ownPriceOf } from "../inventory/documents.ts"
import type { SaleRules } from "../inventory/ledger.ts"
import type { Listing, TicketType } from "./documents.ts"

export const maxSeatsPerOrder: number = 1000

/** What a listing says about its prices. */
export type PriceList = Pick<Listing, "priceMinor" | "ticketTypes">

export const standardTicketId = "standard"

/** A ticket type with its defaults filled in. */
export interface Offered extends Pick<TicketType, "id" | "title" | "priceMinor"> {
  readonly seats: number
  readonly accompanied: boolean
  readonly maxCount: number
}

/** Whether an order may have this type and no other, and so whether it can accompany others. */
export const standsAlone = ({ seats, accompanied }: Pick<TicketType, "seats" | "accompanied">): boolean =>
  seats !== 0 && accompanied !== true

/** A listing with no ticket types of its own sells a single one, at its `priceMinor`. */
const listedTypesOf = ({ ticketTypes, priceMinor }: PriceList): ReadonlyArray<TicketType> =>
  ticketTypes ?? [{ id: standardTicketId, title: "Standard", priceMinor }]

/**
 * A free type beside a priced one that could accompany it is accompanied unless it says otherwise, or anyone could take
 * every seat for nothing.
 */
const accompanyFreeTypes = (types: ReadonlyArray<TicketType>): ReadonlyArray<TicketType> =>
  types.some((type) => type.priceMinor > 0 && standsAlone(type))
    ? types.map((type) => (type.priceMinor === 0 ? { ...type, accompanied: type.accompanied ?? true } : type))
    : types

const withDefaults = ({ id, title, priceMinor, seats = 1, accompanied, maxCount }: TicketType): Offered => ({
  id,
  title,
  priceMinor,
  seats,
  accompanied: accompanied ?? false,
  maxCount: maxCount ?? Infinity,
})

export const ticketTypesOf = (listing: PriceList): ReadonlyArray<Offered> =>
  accompanyFreeTypes(listedTypesOf(listing)).map(withDefaults)

/**
 * The same at one departure's prices, which can make more types free. A type whose own price is damaged is left out, so
 * it is not sold.
 */
export const ticketTypesOn = (listing: PriceList, departure: Departure): ReadonlyArray<Offered> => {
  const priced = accompanyFreeTypes(listedTypesOf(listing))
    .map((type) => ({ ...type, priceMinor: ownPriceOf(departure, type.id) ?? type.priceMinor }))
    .filter(({ priceMinor }) => !Number.isNaN(priceMinor))
  return accompanyFreeTypes(priced).map(withDefaults)
}

/** The price that the catalogue shows, which is one that someone can really pay. */
export const shownPriceOf = (listing: PriceList, departure: Departure | null): number =>
  [...(departure === null ? [] : ticketTypesOn(listing, departure)), ...ticketTypesOf(listing)].find(standsAlone)
    ?.priceMinor ?? listing.priceMinor

/** The fewest seats that any order takes, or Infinity if the listing's rules allow none. */
const leastSeatsOf = (listing: Listing): number => {
  const [least, most] = [listing.minQuantity ?? 1, listing.maxQuantity ?? maxSeatsPerOrder]
  // These are the sizes of the orders that can be made from the types so far. Those that stand alone come first, so that
  // the others are only ever added to an order that has one. An order that is large enough need not grow.
  const sizes = new Set<number>()
  const seated = ticketTypesOf(listing).filter(({ seats }) => seats > 0)
  for (const type of [...seated.filter(standsAlone), ...seated.filter((each) => !standsAlone(each))]) {
    let growing = [...sizes, ...(standsAlone(type) ? [0] : [])]
    for (let count = 0; count < type.maxCount && growing.length > 0; count++) {
      growing = growing.flatMap((size) => (size < least && !sizes.has(size + type.seats) ? size + type.seats : []))
      for (const size of growing) sizes.add(size)
    }
  }
  return Math.min(...Arr.filter(sizes, (size) => size >= least && size <= most))
}

export const saleRulesOf = (listing: Listing): SaleRules => ({
  timeZone: listing.timeZone,
  cutoffMinutes: listing.cutoffMinutes ?? null,
  leastSeats: leastSeatsOf(listing),
})
