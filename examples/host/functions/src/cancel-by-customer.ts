import {
  bookings,
  type BookingUpdate,
  cancelBooking,
  findDocument,
  type Firestore,
  type ProviderUnavailable,
  type Refused,
  type StoreUnavailable,
  type Stripe,
} from "effect-bookings"
import * as Clock from "effect/Clock"
import * as Effect from "effect/Effect"
import { Forbidden } from "./callable.js"

const dayMs = 86_400_000

/** The host's own policy: everything back until a week before, half until the day before, and nothing after that. */
const shareBack = (msToDeparture: number): number => (msToDeparture >= 7 * dayMs ? 1 : msToDeparture >= dayMs ? 0.5 : 0)

/** The amount is worked out here on the server. Only the booking's id comes from the browser. */
export const cancelByCustomer = Effect.fn("cancelByCustomer")(function* (
  sagaId: string,
  customerId: string,
): Effect.fn.Return<
  Pick<BookingUpdate, "booking" | "refund">,
  Forbidden | Refused | ProviderUnavailable | StoreUnavailable,
  Firestore | Stripe
> {
  const booking = yield* findDocument(bookings, sagaId)
  if (booking?.customerId !== customerId) return yield* new Forbidden()
  // A second click could come to another amount, which would be refused. There is nothing left to do for it.
  if (booking.status === "CANCELED") return { booking: booking.status, refund: null }

  const share = shareBack((booking.startsAt ?? Date.parse(booking.date)) - (yield* Clock.currentTimeMillis))
  const refundMinor = share === 1 ? "all" : Math.floor((booking.amountMinor - (booking.refundedMinor ?? 0)) * share)
  return yield* cancelBooking({ sagaId, cause: "customer", refundMinor })
})
