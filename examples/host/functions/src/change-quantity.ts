import {
  bookings,
  cancelCheckout,
  type Checkout,
  CheckoutInput,
  findDocument,
  type Firestore,
  type ProviderUnavailable,
  Refused,
  startCheckout,
  type StoreUnavailable,
  type Stripe,
} from "effect-bookings"
import * as Effect from "effect/Effect"
import * as Schema from "effect/Schema"
import { Forbidden } from "./callable.js"

export interface QuantityChange {
  readonly sagaId: string
  readonly key: string
  readonly quantity: number
}

/** A program of the host's own: it swaps a customer's unpaid checkout for one with another number of seats. */
export const changeQuantity: (
  change: QuantityChange,
  customerId: string,
) => Effect.Effect<Checkout, Forbidden | Refused | ProviderUnavailable | StoreUnavailable, Firestore | Stripe> =
  Effect.fn("changeQuantity")(function* ({ sagaId, key, quantity }, customerId) {
    const booking = yield* findDocument(bookings, sagaId)
    if (booking?.customerId !== customerId) return yield* new Forbidden()

    const { listingId, date, startTime } = booking
    const order = { key, customerId, listingId, date, startTime, quantity }
    // Checked before the cancel, so that a typo does not cost the customer their seats.
    if (!Schema.is(CheckoutInput)(order))
      return yield* new Refused({ reason: "invalid_input", field: "key or quantity" })

    const { booking: status } = yield* cancelCheckout({ sagaId })
    if (status !== "CANCELED")
      return yield* new Refused({ reason: "not_applicable", detail: `the booking is ${status}` })
    return yield* startCheckout(order)
  })
