import * as Clock from "effect/Clock"
import * as Effect from "effect/Effect"
import { QuoteInput } from "../../domain/booking/input.ts"
import { quoteOrder, type QuoteRefusal } from "../../domain/booking/order.ts"
import { ticketsOf } from "../../domain/booking/price.ts"
import { listings, organizations } from "../../domain/catalog/documents.ts"
import type { Refused } from "../../domain/errors.ts"
import { availabilityOf } from "../../domain/inventory/documents.ts"
import type { Quote } from "../../domain/results.ts"
import { useStore } from "../../services/Firestore.ts"
import { type NoListing, requireListing } from "../listings/listing.ts"
import { type Program, program } from "../shared/program.ts"

/**
 * Says what an order would cost now, by the code that checkout uses. It makes checkout's checks of the listing, the
 * seats and the party size, but none about payment. It writes nothing. Pass its total to `startCheckout` as
 * `expectedAmountMinor`.
 *
 * @example
 * const { amountMinor } = yield* quoteCheckout({ listingId, date: "2027-06-12", startTime: "10:00", tickets: { adult: 2, child: 1 } })
 */
export const quoteCheckout: Program<QuoteInput, Quote, Refused<NoListing | QuoteRefusal>> = program(
  "quoteCheckout",
  QuoteInput,
  Effect.fnUntraced(function* (order) {
    const store = yield* useStore
    const [stored, day] = yield* store.get(
      listings.doc(order.listingId),
      availabilityOf(order.listingId).doc(order.date),
    )
    const listing = (yield* requireListing(stored)).value
    const [organization] = yield* store.get(organizations.doc(listing.organizationId))
    const quoted = quoteOrder(
      { ...order, payment: "card" },
      { listing, organization, day },
      yield* Clock.currentTimeMillis,
    )
    const { lines, quantity, amountMinor } = yield* Effect.fromResult(quoted)
    return { tickets: ticketsOf(lines), quantity, amountMinor, currency: listing.currency }
  }),
)
