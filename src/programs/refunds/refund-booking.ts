import * as Effect from "effect/Effect"
import type { Refused } from "../../domain/base/errors.ts"
import { RefundBookingInput } from "../../domain/booking/input.ts"
import { onRefundRequest } from "../../domain/booking/on-refund-request.ts"
import type { BookingUpdate } from "../../domain/results.ts"
import type { Stripe } from "../../services/Stripe.ts"
import { type Program, program } from "../shared/program.ts"
import { carryOut, type HostRefusal } from "./host-request.ts"

/**
 * Returns money to the customer and leaves them their seats. Returning all of it makes the booking REFUNDED, which
 * frees the seats. Each new key is more money. It succeeds once the refund is recorded as owed, and `refund.sent` says
 * whether Stripe has it yet.
 *
 * @example
 * const { refund } = yield* refundBooking({ sagaId, key: "late-start", amountMinor: 1000 })
 */
export const refundBooking: Program<RefundBookingInput, BookingUpdate, Refused<HostRefusal>, Stripe> = program(
  "refundBooking",
  RefundBookingInput,
  Effect.fnUntraced(function* ({ amountMinor, ...command }) {
    const args = {
      ...command,
      action: "refundBooking",
      readsStripe: "books",
      refundMinor: amountMinor,
      fingerprintParts: ["refund"],
    } as const
    return yield* carryOut(args, (checkout, request, now) => Effect.fromResult(onRefundRequest(checkout, request, now)))
  }),
)
