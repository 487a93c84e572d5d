/** How a booking begins: who may sell, what the order costs, and the documents that taking its seats creates. */
import * as Predicate from "effect/Predicate"
import * as Result from "effect/Result"
import type { Details } from "../base/details.ts"
import { Refused } from "../base/errors.ts"
import { withoutUndefined } from "../base/fields.ts"
import { derivedId } from "../base/ids.ts"
import { type Instant, instantOf } from "../base/time.ts"
import { isEligible, type Listing, type Organization } from "../catalog/documents.ts"
import { saleRulesOf, ticketTypesOn } from "../catalog/offer.ts"
import type { Departure } from "../inventory/documents.ts"
import type { DepartureInput } from "../inventory/input.ts"
import { beforeAnyCutoff, findDeparture, type LedgerDay, type NoSeats, takeSeats } from "../inventory/ledger.ts"
import type { Snapshot } from "../store/collection.ts"
import type { Plan } from "../store/write.ts"
import { type Booking, type Hold, type NoCard, nothingPaid } from "./documents.ts"
import { checkParty, countsOf, type Party, type PartyRefusal, type Price, priceOf, ticketsOf } from "./price.ts"
import { referenceOf } from "./reference.ts"

export interface Order extends DepartureInput, Party {
  readonly sagaId: string
  readonly customerId: string
  /** How it is paid for. */
  readonly payment: "card" | NoCard
  readonly expectedAmountMinor?: number | undefined
  readonly details?: Details | undefined
}

/** Why a listing is not on sale. */
export type NotOnSale = "listing_not_published" | "organization_ineligible"

export const checkOnSale = (
  listing: Listing,
  organization: Snapshot<Organization>,
): Result.Result<void, Refused<NotOnSale>> => {
  if (listing.status !== "PUBLISHED") return Result.fail(new Refused({ reason: "listing_not_published" }))
  return isEligible(organization) ? Result.void : Result.fail(new Refused({ reason: "organization_ineligible" }))
}

/** Why an order cannot be priced, or cannot have its seats. */
export type QuoteRefusal = NotOnSale | NoSeats | PartyRefusal | "invalid_input" | "day_inconsistent"

/** The documents that a sale depends on. */
export interface Shelf {
  readonly listing: Listing
  readonly organization: Snapshot<Organization>
  readonly day: LedgerDay
}

interface Quoted extends Price {
  /** The day's departures once the order has its seats. */
  readonly departures: ReadonlyArray<Departure>
}

/**
 * Prices an order and finds its seats. A quote is this and nothing more, so it cannot disagree with the sale that
 * follows.
 */
export const quoteOrder = (
  order: Pick<Order, "startTime" | "payment" | keyof Party>,
  { listing, organization, day }: Shelf,
  now: Instant,
): Result.Result<Quoted, Refused<QuoteRefusal>> =>
  Result.gen(function* () {
    yield* checkOnSale(listing, organization)
    const { departure } = yield* findDeparture(day, order.startTime)
    const price = yield* priceOf(listing, departure, order)
    const wanted = { startTime: order.startTime, quantity: price.quantity }
    const isInPerson = order.payment === "external"
    if (!isInPerson) yield* checkParty(listing, ticketTypesOn(listing, departure), price.lines)
    const [at, as] = [isInPerson ? beforeAnyCutoff : now, order.payment === "card" ? "held" : "booked"] as const
    return { ...price, departures: yield* takeSeats(day, wanted, saleRulesOf(listing), at, as) }
  })

export const checkExpected = (
  { expectedAmountMinor }: Order,
  amountMinor: number,
): Result.Result<void, Refused<"price_changed">> =>
  (expectedAmountMinor ?? amountMinor) === amountMinor
    ? Result.void
    : Result.fail(
        new Refused({
          reason: "price_changed",
          field: "expectedAmountMinor",
          detail: `The total is ${amountMinor}`,
          amountMinor,
        }),
      )

/** JSON with the keys of each object in one fixed order. */
const canonical = (value: unknown): string =>
  JSON.stringify(value, (_, each: unknown) =>
    Predicate.isObject(each) ? Object.fromEntries(Object.entries(each).toSorted(([a], [b]) => (a < b ? -1 : 1))) : each,
  )

const fingerprintOf = (order: Order): string =>
  derivedId(
    order.payment,
    order.listingId,
    order.date,
    order.startTime,
    canonical([countsOf(order), order.details ?? {}]),
  )

/**
 * Whether an order is a repeat of the one that made this hold. A hold in format 1 has no fingerprint, so its seats are
 * compared.
 */
export const isRepeatOf = (order: Order, hold: Hold): boolean =>
  fingerprintOf(order) ===
  (hold.orderFingerprint ??
    fingerprintOf({ ...order, ...hold, tickets: undefined, details: undefined, payment: "card" }))

/** The fields that every new hold and booking has, however it is paid for. */
export const describeOrder = (
  order: Order,
  listing: Listing,
  { lines, quantity, amountMinor }: Price,
  now: Instant,
): Described => {
  const { listingId, date, startTime, customerId, sagaId, details } = order
  const { organizationId, currency, title, timeZone, slug } = listing
  const seats = { listingId, date, startTime, quantity }
  return {
    hold: { ...seats, ticketLines: lines, orderFingerprint: fingerprintOf(order), listingSlug: slug },
    booking: {
      ...seats,
      customerId,
      organizationId,
      amountMinor,
      currency,
      ...nothingPaid,
      tickets: ticketsOf(lines),
      reference: referenceOf(sagaId),
      title,
      timeZone,
      startsAt: instantOf(date, startTime, timeZone),
      createdAt: now,
      ...withoutUndefined({ details }),
    },
  }
}

interface Described {
  readonly hold: Omit<Hold, "status" | "expiresAt">
  readonly booking: Omit<Booking, "status"> & {
    readonly startsAt: Instant
    readonly title: string
    readonly reference: string
  }
}

/** What an order comes to: an answer, the day's new counts, and the documents to create in the same commit. */
export interface Sale<A> extends Plan<A> {
  readonly departures: ReadonlyArray<Departure>
}
