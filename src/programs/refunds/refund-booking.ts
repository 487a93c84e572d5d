import * as Effect from "effect/Effect"
import { RefundBookingInput } from "../../domain/booking/input.ts"
import { onRefundRequest } from "../../domain/booking/on-request.ts"
import { parseInput } from "../../domain/input.ts"
import type { BookingUpdate } from "../../domain/results.ts"
import type { Firestore } from "../../services/Firestore.ts"
import type { Stripe } from "../../services/Stripe.ts"
import { withinAttempt } from "../../support/deadlines.ts"
import { measured } from "../../support/metrics.ts"
import { settle } from "../settlement/settle.ts"
import { beginRequest, decideRequest, finishRequest, type RequestError } from "./host-request.ts"

/**
 * Returns money to the customer and leaves them their seats. Returning all of it makes the booking REFUNDED, which
 * frees the seats. Each new key is more money. It succeeds once the refund is recorded as owed, and `refund.sent` says
 * whether Stripe has it yet.
 *
 * @example
 * const { refund } = yield* refundBooking({ sagaId, key: "late-start", amountMinor: 1000 })
 */
export const refundBooking = Effect.fn("refundBooking")(
  function* (input: RefundBookingInput): Effect.fn.Return<BookingUpdate, RequestError, Firestore | Stripe> {
    const { amountMinor, ...command } = yield* parseInput(RefundBookingInput, input)
    const look = yield* beginRequest(command, true)
    const decide = decideRequest(
      { ...command, refundMinor: amountMinor, rest: ["refund"] },
      look,
      (checkout, request, { now }) => Effect.fromResult(onRefundRequest(checkout, request, now)),
    )
    return yield* finishRequest(yield* settle({ ...command, action: "refundBooking" }, decide), command)
  },
  withinAttempt,
  measured("refundBooking"),
)
