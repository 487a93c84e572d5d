/**
 * An order that is free, or is paid for elsewhere. It is confirmed at once, and has no saga, no intent and no fee row.
 */
import * as Result from "effect/Result"
import * as Schema from "effect/Schema"
import { Refused } from "../errors.ts"
import { audited, emit, type Stamp } from "../journal.ts"
import { proveWithoutCard } from "../payment/proof.ts"
import { create } from "../store/write.ts"
import { bookings, holds, type NoCard } from "./documents.ts"
import type { BookingEvent } from "./events.ts"
import {
  checkExpected,
  describeOrder,
  type Order,
  quoteOrder,
  type QuoteRefusal,
  type Sale,
  type Shelf,
} from "./order.ts"

/** A booking that was confirmed at once, with no card. */
export const BookingWithoutCard = Schema.Struct({ sagaId: Schema.String, reference: Schema.String })
export type BookingWithoutCard = typeof BookingWithoutCard.Type

export type NoCardRefusal = QuoteRefusal | "price_changed" | "payment_required"

export const sellWithoutCard = (
  order: Order & { readonly payment: NoCard },
  shelf: Shelf,
  stamp: Stamp,
): Result.Result<Sale<BookingWithoutCard>, Refused<NoCardRefusal>> =>
  Result.gen(function* () {
    const { sagaId, listingId, payment: noCard } = order
    const { departures, ...price } = yield* quoteOrder(order, shelf, stamp.at)
    yield* checkExpected(order, price.amountMinor)
    const confirmed = proveWithoutCard(sagaId, noCard, price.amountMinor)
    if (confirmed === null) return yield* Result.fail(new Refused({ reason: "payment_required" }))

    const { hold, booking } = describeOrder(order, shelf.listing, price, stamp.at)
    const payload = { sagaId, listingId, organizationId: booking.organizationId }
    return {
      result: { sagaId, reference: booking.reference },
      departures,
      writes: [
        create(holds.doc(sagaId), { ...hold, noCard, status: "BOOKED", expiresAt: stamp.at }),
        create(bookings.doc(sagaId), { ...booking, noCard, status: confirmed }),
        emit<BookingEvent>(`booking-confirmed-${sagaId}`, { type: "booking.confirmed", payload }, stamp.at),
        audited(stamp, { action: noCard === "free" ? "bookFree" : "recordExternalBooking", sagaId }),
      ],
    }
  })
