/** An order that is paid by card. Its seats are held, and its saga begins. */
import * as Result from "effect/Result"
import * as Struct from "effect/Struct"
import { stepOf } from "../base/currency.ts"
import { Refused } from "../base/errors.ts"
import { withoutUndefined } from "../base/fields.ts"
import { decodeInput } from "../base/input.ts"
import type { Instant } from "../base/time.ts"
import { IntentOptions } from "../payment/create-options.ts"
import { type Saga, sagas } from "../payment/documents.ts"
import { readable } from "../store/collection.ts"
import { create } from "../store/write.ts"
import { bookings, holds, type Seats } from "./documents.ts"
import {
  checkExpected,
  describeOrder,
  type Order,
  quoteOrder,
  type QuoteRefusal,
  type Sale,
  type Shelf,
} from "./order.ts"

/** An order with what the server knows about it. */
export interface PricedOrder extends Seats {
  readonly sagaId: string
  readonly customerId: string
  readonly organizationId: string
  readonly title: string
  readonly reference: string
  readonly amountMinor: number
  readonly currency: string
}

/** What the host has decided about every checkout. */
export interface Terms {
  readonly feeBps: number
  readonly holdMs: number
  readonly intentOptionsFor: (order: PricedOrder) => IntentOptions
}

/** A checkout whose seats are held. */
export interface Held {
  readonly saga: Saga
  readonly expiresAt: Instant
  readonly organizationId: string
}

/** The fee is rounded down, in the organization's favour. It uses BigInt, since the product can overflow a double. */
export const feeOf = (amountMinor: number, feeBps: number, currency: string): number => {
  const feeMinor = Number((BigInt(amountMinor) * BigInt(feeBps)) / 10_000n)
  return feeMinor - (feeMinor % stepOf(currency))
}

const pricedFields = [
  "listingId",
  "date",
  "startTime",
  "quantity",
  "customerId",
  "organizationId",
  "title",
  "reference",
  "amountMinor",
  "currency",
] as const

export type CardSaleRefusal = QuoteRefusal | "price_changed" | "nothing_to_pay" | "organization_unconnected"

export const sellByCard = (
  order: Order,
  shelf: Shelf,
  terms: Terms,
  now: Instant,
): Result.Result<Sale<Held>, Refused<CardSaleRefusal>> =>
  Result.gen(function* () {
    const { departures, ...price } = yield* quoteOrder(order, shelf, now)
    const { stripeAccountId = null, onBehalfOf } = readable(shelf.organization)
    yield* checkExpected(order, price.amountMinor)
    if (price.amountMinor === 0) return yield* Result.fail(new Refused({ reason: "nothing_to_pay" }))
    if (stripeAccountId === null) return yield* Result.fail(new Refused({ reason: "organization_unconnected" }))

    const { sagaId } = order
    const { hold, booking } = describeOrder(order, shelf.listing, price, now)
    const { organizationId, amountMinor, currency, startsAt } = booking
    const priced = { ...Struct.pick(booking, pricedFields), sagaId }
    const hostOptions = yield* decodeInput(IntentOptions, terms.intentOptionsFor(priced))
    // Some other methods take money as soon as they are authorised, before we have captured anything.
    const createOptions = {
      allowedPaymentMethodTypes: ["card"],
      ...withoutUndefined({ ...hostOptions, onBehalfOf: onBehalfOf === true || undefined }),
    }

    const expiresAt = Math.min(now + terms.holdMs, startsAt)
    const saga = {
      status: "PENDING",
      paymentIntentId: null,
      amountMinor,
      currency,
      feeMinor: feeOf(amountMinor, terms.feeBps, currency),
      stripeAccountId,
      fencingToken: 0,
      lease: null,
      nextCheckAt: expiresAt,
      seatsDepartAt: startsAt,
      createOptions,
    } as const
    return {
      result: { saga, expiresAt, organizationId },
      departures,
      writes: [
        create(sagas.doc(sagaId), saga),
        create(holds.doc(sagaId), { ...hold, status: "HELD", expiresAt }),
        create(bookings.doc(sagaId), { ...booking, status: "PENDING" }),
      ],
    }
  })
