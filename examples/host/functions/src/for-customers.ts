import {
  type GetAvailabilityInput,
  bookFree,
  bookings,
  cancelBooking,
  type CancelBookingInput,
  changeBooking,
  type ChangeBookingInput,
  findDocument,
  getAvailability,
  type OrderInput,
  quoteCheckout,
  type QuoteInput,
  startCheckout,
} from "effect-bookings"
import * as Clock from "effect/Clock"
import * as DateTime from "effect/DateTime"
import * as Effect from "effect/Effect"
import * as Redacted from "effect/Redacted"
import { callables } from "./bookings.js"
import { againstTerms, forbidden } from "./refusals.js"
import { mayMove, refundOnCancellation } from "./terms.js"

const { callable, paymentCallable, publicCallable } = callables

export const calendar = publicCallable((month: GetAvailabilityInput) => getAvailability(month))

export const quote = publicCallable((order: QuoteInput) => quoteCheckout(order))

/** The customer is whoever is signed in, whatever the request says. */
export const checkOut = paymentCallable(
  Effect.fn("checkOut")(function* (order: OrderInput, { uid }) {
    const checkout = yield* startCheckout({ ...order, customerId: uid })
    return { ...checkout, clientSecret: Redacted.value(checkout.clientSecret) }
  }),
)

/**
 * A free booking costs nothing to abandon, so a customer may make one a day. Today's date is its key, and a second order
 * is refused as `key_reused`.
 */
export const bookForFree = callable(
  Effect.fn("bookForFree")(function* (order: Omit<OrderInput, "key">, { uid }) {
    const today = DateTime.formatIsoDateUtc(yield* DateTime.now)
    return yield* bookFree({ ...order, key: `free-${today}`, customerId: uid })
  }),
)

const ownBooking = Effect.fnUntraced(function* (sagaId: string, customerId: string) {
  const booking = yield* findDocument(bookings, sagaId)
  return booking?.customerId === customerId ? booking : yield* forbidden
})

/**
 * The move is one commit, so the customer keeps their seats if the other departure is full. Only the named fields are
 * passed on, because the whole input would let the browser choose its own refund, or override the rules.
 */
export const moveBooking = paymentCallable(
  Effect.fn("moveBooking")(function* (
    { sagaId, key, date, startTime }: Pick<ChangeBookingInput, "sagaId" | "key" | "date" | "startTime">,
    { uid },
  ) {
    if (!mayMove(yield* ownBooking(sagaId, uid), yield* Clock.currentTimeMillis))
      return yield* againstTerms("too_late_to_move")
    return yield* changeBooking({ sagaId, key, date, startTime })
  }),
)

/** A dry run tells the customer what would go back, before they decide. */
export const cancelMyBooking = paymentCallable(
  Effect.fn("cancelMyBooking")(function* ({ sagaId, dryRun }: Pick<CancelBookingInput, "sagaId" | "dryRun">, { uid }) {
    const booking = yield* ownBooking(sagaId, uid)
    // A second click could come to another amount, which would be refused. There is nothing left to do for it.
    if (booking.status === "CANCELED") return { booking: booking.status, refund: null }
    const refundMinor = refundOnCancellation(booking, yield* Clock.currentTimeMillis)
    return yield* cancelBooking({ sagaId, cause: "customer", refundMinor, dryRun })
  }),
)
