/** How a checkout begins: who may sell, what the order costs, and the documents that holding its seats creates. */
import * as Result from "effect/Result"
import { isEligible, type Listing, type Organization } from "../catalog/documents.ts"
import { catalogEvent } from "../catalog/events.ts"
import { Refused } from "../errors.ts"
import { withoutUndefined } from "../fields.ts"
import { decodeInput } from "../input.ts"
import type { Day } from "../inventory/documents.ts"
import { holdSeats, type NoSeats } from "../inventory/ledger.ts"
import type { Stamp } from "../journal.ts"
import { IntentOptions } from "../payment/create-options.ts"
import { type Saga, sagas } from "../payment/documents.ts"
import { shareOf } from "../payment/recovery.ts"
import { type Found, readable, type Snapshot } from "../store/collection.ts"
import { create, guarded, type Plan, update } from "../store/write.ts"
import { type Instant, instantOf } from "../time.ts"
import { type Booking, bookings, holds, isSameSeats, type Seats } from "./documents.ts"

export interface Order extends Seats {
  readonly sagaId: string
  readonly customerId: string
}

/** A checkout whose seats are held. */
export interface Held {
  readonly saga: Saga
  readonly expiresAt: Instant
  readonly organizationId: string
}

export interface Seller {
  readonly listing: Found<Listing>
  readonly stripeAccountId: string
  readonly onBehalfOf: boolean
}

/** An order with what the server knows about it. */
export interface PricedOrder extends Order {
  readonly organizationId: string
  readonly title: string
  readonly amountMinor: number
  readonly currency: string
}

/** What the host has decided about every checkout. */
export interface Terms {
  readonly feeBps: number
  readonly holdMs: number
  readonly intentOptionsFor: (order: PricedOrder) => IntentOptions
}

/** Why a listing is not on sale. */
export type NotOnSale = "listing_not_published" | "organization_ineligible" | "organization_unconnected"

export const sellerOf = (
  listing: Found<Listing>,
  organization: Snapshot<Organization>,
): Result.Result<Seller, Refused<NotOnSale>> => {
  const { stripeAccountId = null, onBehalfOf } = readable(organization)
  if (listing.value.status !== "PUBLISHED") return Result.fail(new Refused({ reason: "listing_not_published" }))
  if (!isEligible(organization)) return Result.fail(new Refused({ reason: "organization_ineligible" }))
  if (stripeAccountId === null) return Result.fail(new Refused({ reason: "organization_unconnected" }))
  return Result.succeed({ listing, stripeAccountId, onBehalfOf: onBehalfOf === true })
}

export const isSameOrder = (booking: Booking, order: Order): boolean =>
  booking.customerId === order.customerId && isSameSeats(booking, order)

/** The fee is rounded down, in the organization's favour. */
export const feeOf = (amountMinor: number, feeBps: number): number => shareOf(amountMinor, feeBps, 10_000)

/** Holds the seats and creates the checkout's documents. The commit fails if the listing that set the price has changed. */
export const planHold = (
  order: Order,
  { listing, stripeAccountId, onBehalfOf }: Seller,
  day: Snapshot<Day>,
  stamp: Stamp,
  terms: Terms,
): Result.Result<Plan<Held>, Refused<NoSeats | "day_inconsistent" | "invalid_input">> => {
  const { sagaId, customerId, ...seats } = order
  const { priceMinor, currency, organizationId, slug, title, timeZone } = listing.value
  const amountMinor = priceMinor * seats.quantity
  if (amountMinor < 1 || !Number.isSafeInteger(amountMinor)) {
    return Result.fail(
      new Refused({ reason: "invalid_input", field: "priceMinor", detail: "Expected a price that can be charged" }),
    )
  }
  const hostOptions = terms.intentOptionsFor({ ...order, organizationId, title, amountMinor, currency })
  const checked = decodeInput(IntentOptions, hostOptions)
  if (Result.isFailure(checked)) return Result.fail(checked.failure)
  const createOptions = withoutUndefined({ ...checked.success, onBehalfOf: onBehalfOf || undefined })

  const seatsDepartAt = instantOf(seats.date, seats.startTime, timeZone)
  const expiresAt = Math.min(stamp.at + terms.holdMs, seatsDepartAt)
  const saga = {
    status: "PENDING",
    paymentIntentId: null,
    amountMinor,
    currency,
    feeMinor: feeOf(amountMinor, terms.feeBps),
    stripeAccountId,
    fencingToken: 0,
    lease: null,
    nextCheckAt: expiresAt,
    seatsDepartAt,
    ...(Object.keys(createOptions).length === 0 ? {} : { createOptions }),
  } as const
  return Result.map(holdSeats(day, seats, listing.value, stamp.at), (departures) => ({
    result: { saga, expiresAt, organizationId },
    writes: guarded(
      [
        ...update(day, { departures }),
        create(sagas.doc(sagaId), saga),
        create(holds.doc(sagaId), { ...seats, status: "HELD", expiresAt }),
        create(bookings.doc(sagaId), {
          ...seats,
          status: "PENDING",
          customerId,
          organizationId,
          amountMinor,
          currency,
        }),
        catalogEvent("listing.refresh_requested", { listingId: seats.listingId, slug }, stamp),
      ],
      listing,
    ),
  }))
}
