import * as Effect from "effect/Effect"
import { isUndecided, type SoundCheckout } from "../../domain/booking/checkout-state.ts"
import { CancelBookingInput } from "../../domain/booking/input.ts"
import { type HostRequest, onCancelRequest } from "../../domain/booking/on-request.ts"
import type { CancelCause } from "../../domain/cancel-causes.ts"
import { ProviderUnavailable, type Refused, type StripeRefusal } from "../../domain/errors.ts"
import { cancellationOf } from "../../domain/inventory/documents.ts"
import type { BookingUpdate } from "../../domain/results.ts"
import type { Instant } from "../../domain/time.ts"
import { useStore } from "../../services/Firestore.ts"
import type { Stripe } from "../../services/Stripe.ts"
import { followStripe } from "../settlement/follow-stripe.ts"
import { program, type Program } from "../shared/program.ts"
import { carryOut, type HostRefusal } from "./host-request.ts"

const decideCancellation = (cause: CancelCause) =>
  Effect.fnUntraced(function* (checkout: SoundCheckout, request: HostRequest, now: Instant) {
    const seats = checkout.reservation?.seats
    const [departureCancellation] = seats ? yield* (yield* useStore).get(cancellationOf(seats)) : [null]
    return yield* Effect.fromResult(onCancelRequest(checkout, { ...request, cause, departureCancellation }, now))
  })

/**
 * Cancels a booking and frees its seats, in the same commit that records its refund as owed. A checkout that has not
 * been paid is canceled at Stripe first, and has nothing to refund. It is an ordinary event, and raises no signal.
 *
 * @example
 * const { booking, refund } = yield* cancelBooking({ sagaId, cause: "customer", refundMinor: 2000 })
 */
export const cancelBooking: Program<
  CancelBookingInput,
  BookingUpdate,
  Refused<HostRefusal | StripeRefusal> | ProviderUnavailable,
  Stripe
> = program(
  "cancelBooking",
  CancelBookingInput,
  Effect.fnUntraced(function* ({ cause, ...command }) {
    const args = { ...command, action: "cancelBooking", rest: [cause] }
    const first = yield* carryOut({ ...args, followsStripe: true }, decideCancellation(cause))
    if (!isUndecided(first.booking)) return first
    if (first.dryRun) return { ...first, booking: "CANCELED" } as const

    // The checkout was unpaid. Stripe either cancels it, or says that the money was taken meanwhile, which confirms it.
    yield* followStripe(command.sagaId, { cancels: "always" })
    const second = yield* carryOut({ ...args, followsStripe: false }, decideCancellation(cause))
    return isUndecided(second.booking) ? yield* new ProviderUnavailable({ code: "unsettled" }) : second
  }),
)
