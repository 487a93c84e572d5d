import {
  cancelDeparture,
  type CancelDepartureInput,
  type CheckoutInput,
  findDocument,
  listBookings,
  type ListBookingsInput,
  listingCreate,
  type ListingCreateInput,
  listingPublish,
  type ListingPublishInput,
  listings,
  listingUpdate,
  type ListingUpdateInput,
  recordExternalBooking,
  setAvailability,
  type SetAvailabilityInput,
} from "effect-bookings"
import type { Caller } from "effect-bookings/firebase"
import * as Effect from "effect/Effect"
import { callables } from "./bookings.js"
import { forbidden } from "./refusals.js"

const { callable, paymentCallable } = callables

/** Runs a program only for the people of the organization that owns the listing. */
const forOwner = <Input extends { readonly listingId: string }, A, E, R>(
  program: (input: Input, caller: Caller) => Effect.Effect<A, E, R>,
) =>
  Effect.fnUntraced(function* (input: Input, caller: Caller) {
    const listing = yield* findDocument(listings, input.listingId)
    if (listing === null || listing.organizationId !== caller.token["organizationId"]) return yield* forbidden
    return yield* program(input, caller)
  })

export const createListing = callable(
  Effect.fn("createListing")(function* (content: Omit<ListingCreateInput, "organizationId">, { token }) {
    const organizationId: unknown = token["organizationId"]
    if (typeof organizationId !== "string") return yield* forbidden
    return yield* listingCreate({ ...content, organizationId })
  }),
)

export const editListing = callable(forOwner((edit: ListingUpdateInput) => listingUpdate(edit)))

export const setDepartures = callable(forOwner((days: SetAvailabilityInput) => setAvailability(days)))

export const manifest = callable(forOwner((day: ListBookingsInput) => listBookings(day)))

/** The booking is filed under the member of staff who took the money. */
export const sellAtTheDesk = callable(
  forOwner((order: Omit<CheckoutInput, "customerId">, { uid }) => recordExternalBooking({ ...order, customerId: uid })),
)

/** `override` is not passed on. It is for the platform's own staff, since it can refund a tour that ran months ago. */
export const callOffDeparture = paymentCallable(
  forOwner(({ override: _, ...departure }: CancelDepartureInput) => cancelDeparture(departure)),
)

export const publishListing = callable(
  Effect.fn("publishListing")(function* (approval: ListingPublishInput, { token }) {
    if (token["reviewer"] !== true) return yield* forbidden
    return yield* listingPublish(approval)
  }),
)
