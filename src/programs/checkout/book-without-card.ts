/** The programs that confirm a booking at once. They need no Stripe. */
import * as Effect from "effect/Effect"
import { Refused } from "../../domain/base/errors.ts"
import type { NoCard } from "../../domain/booking/documents.ts"
import { CheckoutInput } from "../../domain/booking/input.ts"
import type { PartyRefusal } from "../../domain/booking/price.ts"
import { BookingWithoutCard, type NoCardRefusal, sellWithoutCard } from "../../domain/booking/sale-without-card.ts"
import { retryOnConflict } from "../../support/retries.ts"
import { type Program, program } from "../shared/program.ts"
import { findOrder, orderOf, placeOrder, type PlacingRefusal } from "./place-order.ts"

const bookWithoutCard = Effect.fnUntraced(function* (input: CheckoutInput, noCard: NoCard) {
  const order = yield* orderOf(input, noCard)
  const found = yield* findOrder(order)
  if (found._tag === "Earlier") return { sagaId: order.sagaId, reference: found.booking.reference ?? "" }
  return (yield* placeOrder(order, found, (shelf, stamp) => sellWithoutCard(order, shelf, stamp))).result
}, retryOnConflict)

/**
 * Books an order whose total is 0. It takes the same input as `startCheckout`, and is as safe to give a browser's
 * input, because the server's prices decide whether the order is free.
 *
 * @example
 * const { sagaId } = yield* bookFree({ key, customerId, listingId, date: "2027-06-12", startTime: "10:00", quantity: 2 })
 */
export const bookFree: Program<CheckoutInput, BookingWithoutCard, Refused<PlacingRefusal | NoCardRefusal>> = program(
  "bookFree",
  CheckoutInput,
  (input) => bookWithoutCard(input, "free"),
)

type ExternalRefusal = Exclude<PlacingRefusal | NoCardRefusal, "payment_required" | PartyRefusal>

/**
 * Records a walk-up, phone or reseller sale that is paid for elsewhere. It ignores the cut-off and the rules about a party, but
 * never the capacity. It takes seats without any payment, so only the organization's own staff may be allowed to call
 * it.
 *
 * @example
 * yield* recordExternalBooking({ key, customerId: "desk", listingId, date: "2027-06-12", startTime: "10:00", tickets: { adult: 1 } })
 */
export const recordExternalBooking: Program<CheckoutInput, BookingWithoutCard, Refused<ExternalRefusal>> = program(
  "recordExternalBooking",
  CheckoutInput,
  Effect.fnUntraced(function* (input) {
    // Only a free booking can meet those refusals, which the compiler cannot see.
    return yield* Effect.catchIf(
      bookWithoutCard(input, "external"),
      Refused.is("payment_required", "party_size", "unaccompanied"),
      Effect.die,
    )
  }),
)
