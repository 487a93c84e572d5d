import * as Effect from "effect/Effect"
import type { CheckoutState } from "../../domain/booking/checkout-state.ts"
import { RefundBookingInput } from "../../domain/booking/input.ts"
import { parseInput } from "../../domain/input.ts"
import type { BookingUpdate } from "../../domain/results.ts"
import type { Firestore } from "../../services/Firestore.ts"
import type { Stripe } from "../../services/Stripe.ts"
import { withinAttempt } from "../../support/deadlines.ts"
import { measured } from "../../support/metrics.ts"
import { settleCommand } from "../operator/command.ts"
import { followStripeFirst } from "../settlement/follow-first.ts"
import { finishRequest, readRequest, type RequestError } from "./host-request.ts"

/**
 * Returns money to the customer and leaves them their seats. Returning all of it makes the booking REFUNDED, which
 * frees the seats. It succeeds once the refund is recorded as owed, and `refund.sent` says whether Stripe has it yet.
 *
 * @example
 * const { refund } = yield* refundBooking({ sagaId, key: "late-start", amountMinor: 1000 })
 */
export const refundBooking = Effect.fn("refundBooking")(
  function* (input: RefundBookingInput): Effect.fn.Return<BookingUpdate, RequestError, Firestore | Stripe> {
    const { amountMinor, ...command } = yield* parseInput(RefundBookingInput, input)
    yield* followStripeFirst(command)
    const learn = Effect.fnUntraced(function* (checkout: CheckoutState) {
      return {
        _tag: "RefundRequested",
        ...(yield* readRequest(checkout, { ...command, refundMinor: amountMinor }, "refund")),
      } as const
    })
    return yield* finishRequest(yield* settleCommand(command, learn), command)
  },
  withinAttempt,
  measured("refundBooking"),
)
