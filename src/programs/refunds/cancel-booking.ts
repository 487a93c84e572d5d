import * as Effect from "effect/Effect"
import { ProviderUnavailable, type Refused, type StripeRefusal } from "../../domain/base/errors.ts"
import { hasDeparted, type Instant } from "../../domain/base/time.ts"
import { notApplicable } from "../../domain/booking/changes.ts"
import { isUndecided, type SoundCheckout } from "../../domain/booking/checkout-state.ts"
import { CancelBookingInput } from "../../domain/booking/input.ts"
import { onCancelRequest } from "../../domain/booking/on-cancel-request.ts"
import type { HostRequest } from "../../domain/booking/on-refund-request.ts"
import { departsAtOf } from "../../domain/booking/seats.ts"
import { listings } from "../../domain/catalog/documents.ts"
import { cancellationOf } from "../../domain/inventory/documents.ts"
import type { CancelCause } from "../../domain/payment/documents.ts"
import type { BookingUpdate } from "../../domain/results.ts"
import { useStore } from "../../services/Firestore.ts"
import type { Stripe } from "../../services/Stripe.ts"
import { followStripe } from "../settlement/follow-stripe.ts"
import { readCheckout } from "../settlement/read-checkout.ts"
import { program, type Program } from "../shared/program.ts"
import { carryOut, type HostRefusal } from "./host-request.ts"

const decideCancellation = (cause: CancelCause, override: boolean) =>
  Effect.fnUntraced(function* (checkout: SoundCheckout, request: HostRequest, now: Instant) {
    if (checkout.reservation === null) return yield* Effect.fromResult(notApplicable("the payment has no booking"))
    const { seats } = checkout.reservation
    const [departureCancellation, listing] = yield* (yield* useStore).get(
      cancellationOf(seats),
      listings.doc(seats.listingId),
    )
    const isTooLate = cause === "customer" && !override && hasDeparted(departsAtOf(checkout, seats, listing), now)
    return yield* Effect.fromResult(
      onCancelRequest(checkout, { ...request, cause, departureCancellation, isTooLate }, now),
    )
  })

/**
 * Cancels a booking and frees its seats, in the same commit that records its refund as owed. A checkout that has not
 * been paid is canceled at Stripe first, and has nothing to refund. It is an ordinary event, and raises no signal.
 * After the departure, the cause `customer` needs `override`.
 *
 * @example
 * const { booking, refund } = yield* cancelBooking({ sagaId, cause: "customer", refundMinor: 2000 })
 */
export const cancelBooking: Program<
  CancelBookingInput,
  BookingUpdate,
  Refused<HostRefusal | StripeRefusal | "departure_left"> | ProviderUnavailable,
  Stripe
> = program(
  "cancelBooking",
  CancelBookingInput,
  Effect.fnUntraced(function* ({ cause, override = false, ...command }) {
    const args = { ...command, action: "cancelBooking", fingerprintParts: [cause] }
    const first = yield* carryOut(
      { ...args, readsStripe: command.refundMinor === 0 ? "intent" : "books" },
      decideCancellation(cause, override),
    )
    if (!isUndecided(first.booking)) return first

    // The checkout was unpaid. Stripe either cancels it, or says that the money was taken meanwhile, which confirms it.
    yield* followStripe(yield* readCheckout(command.sagaId), { cancels: "always" })
    const second = yield* carryOut({ ...args, readsStripe: null }, decideCancellation(cause, override))
    return isUndecided(second.booking) ? yield* new ProviderUnavailable({ code: "unsettled" }) : second
  }),
)
