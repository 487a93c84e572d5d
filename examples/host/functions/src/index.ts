import {
  type Checkout,
  type CheckoutInput,
  findDocument,
  listingPublish,
  type ListingPublishInput,
  listings,
  listingUpdate,
  type ListingUpdateInput,
  startCheckout,
} from "effect-bookings"
import * as Effect from "effect/Effect"
import * as Redacted from "effect/Redacted"
import { bookingFunctions } from "./bookings.js"
import { callable, Forbidden, paymentCallable } from "./callable.js"
import { changeQuantity, type QuantityChange } from "./change-quantity.js"
import { limitCheckouts } from "./limit-checkouts.js"

export const {
  paymentsCaptureOnRequest,
  paymentsCaptureRedrive,
  paymentsReconcile,
  stripeWebhook,
  catalogProjectOnOutbox,
  catalogSweep,
} = bookingFunctions

const forBrowser = ({ sagaId, clientSecret, amountMinor, currency }: Checkout) => ({
  sagaId,
  amountMinor,
  currency,
  clientSecret: Redacted.value(clientSecret),
})

/** The customer is whoever is signed in, whatever the request says. */
export const checkOut = paymentCallable((input: Omit<CheckoutInput, "customerId">, { uid }) =>
  limitCheckouts(uid).pipe(Effect.andThen(startCheckout({ ...input, customerId: uid })), Effect.map(forBrowser)),
)

export const changeSeats = paymentCallable((change: QuantityChange, { uid }) =>
  limitCheckouts(uid).pipe(Effect.andThen(changeQuantity(change, uid)), Effect.map(forBrowser)),
)

/** Only the people of the organization that owns a listing may edit it. */
export const editListing = callable(
  Effect.fn("editListing")(function* (edit: ListingUpdateInput, { token }) {
    const listing = yield* findDocument(listings, edit.listingId)
    if (listing === null || listing.organizationId !== token["organizationId"]) return yield* new Forbidden()
    return yield* listingUpdate(edit)
  }),
)

export const publishListing = callable(
  Effect.fn("publishListing")(function* (approval: ListingPublishInput, { token }) {
    if (token["reviewer"] !== true) return yield* new Forbidden()
    return yield* listingPublish(approval)
  }),
)
