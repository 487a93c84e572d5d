import * as Effect from "effect/Effect"
import { isUndecided } from "../../domain/booking/checkout-state.ts"
import { CancelBookingInput } from "../../domain/booking/input.ts"
import { onCancelRequest } from "../../domain/booking/on-request.ts"
import { ProviderUnavailable, type StripeRefusal } from "../../domain/errors.ts"
import { parseInput } from "../../domain/input.ts"
import { cancellationOf } from "../../domain/inventory/documents.ts"
import type { BookingUpdate } from "../../domain/results.ts"
import { Firestore } from "../../services/Firestore.ts"
import type { Stripe } from "../../services/Stripe.ts"
import { withinAttempt } from "../../support/deadlines.ts"
import { measured } from "../../support/metrics.ts"
import { followStripe, statusAfter } from "../settlement/follow-stripe.ts"
import { settle } from "../settlement/settle.ts"
import { beginRequest, decideRequest, finishRequest, type RequestError } from "./host-request.ts"

/**
 * Cancels a booking and frees its seats, in the same commit that records its refund as owed. A checkout that has not
 * been paid is canceled at Stripe first, and has nothing to refund. It is an ordinary event, and raises no signal.
 *
 * @example
 * const { booking, refund } = yield* cancelBooking({ sagaId, cause: "customer", refundMinor: 2000 })
 */
export const cancelBooking = Effect.fn("cancelBooking")(
  function* (
    input: CancelBookingInput,
  ): Effect.fn.Return<BookingUpdate, RequestError<StripeRefusal> | ProviderUnavailable, Firestore | Stripe> {
    const { cause, ...command } = yield* parseInput(CancelBookingInput, input)
    const decide = decideRequest(
      { ...command, rest: [cause] },
      yield* beginRequest(command, true),
      Effect.fnUntraced(function* (checkout, request, { now }) {
        const seats = checkout.reservation?.seats
        const [departureCancellation] = seats ? yield* (yield* Firestore).get(cancellationOf(seats)) : [null]
        return yield* Effect.fromResult(onCancelRequest(checkout, { ...request, cause, departureCancellation }, now))
      }),
    )
    const askToCancel = settle({ ...command, action: "cancelBooking" }, decide)
    const first = yield* askToCancel
    if (!isUndecided(statusAfter(first))) return yield* finishRequest(first, command)
    if (command.dryRun === true) return { ...(yield* finishRequest(first, command)), booking: "CANCELED" }

    // The checkout was unpaid. Stripe either cancels it, or says that the money was taken meanwhile, which confirms it.
    yield* followStripe(command.sagaId, { cancels: "always" })
    const second = yield* askToCancel
    if (isUndecided(statusAfter(second))) return yield* new ProviderUnavailable({ code: "unsettled" })
    return yield* finishRequest(second, command)
  },
  withinAttempt,
  measured("cancelBooking"),
)
