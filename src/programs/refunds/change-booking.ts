import * as Effect from "effect/Effect"
import type { Refused } from "../../domain/base/errors.ts"
import { withoutUndefined } from "../../domain/base/fields.ts"
import type { Instant } from "../../domain/base/time.ts"
import { notApplicable } from "../../domain/booking/changes.ts"
import type { SoundCheckout } from "../../domain/booking/checkout-state.ts"
import { ChangeBookingInput } from "../../domain/booking/input.ts"
import { type ChangeRefusal, type ChangeRequest, onChangeRequest } from "../../domain/booking/on-change.ts"
import { countsOf } from "../../domain/booking/price.ts"
import { listings } from "../../domain/catalog/documents.ts"
import { availabilityOf } from "../../domain/inventory/documents.ts"
import type { BookingUpdate } from "../../domain/results.ts"
import { isSameVersion } from "../../domain/store/collection.ts"
import { Conflict, useStore } from "../../services/Firestore.ts"
import type { Stripe } from "../../services/Stripe.ts"
import { type Program, program } from "../shared/program.ts"
import { carryOut, type HostRefusal } from "./host-request.ts"

const decideChange = Effect.fnUntraced(function* (checkout: SoundCheckout, request: ChangeRequest, now: Instant) {
  const { reservation, stored } = checkout
  if (reservation === null) return yield* Effect.fromResult(notApplicable("the payment has no seats"))
  const { listingId, date } = reservation.seats
  const dayRefs = [...new Set([date, request.date ?? date])]
    .toSorted()
    .map((each) => availabilityOf(listingId).doc(each))
  const [hold, listing, ...days] = yield* (yield* useStore).get(stored.hold.ref, listings.doc(listingId), ...dayRefs)
  // If another worker has just moved these seats, that is a conflict, and must not be taken for an inconsistent day.
  if (!isSameVersion(hold, stored.hold)) return yield* new Conflict()
  return yield* Effect.fromResult(onChangeRequest({ ...checkout, reservation }, request, { listing, days }, now))
})

/**
 * Moves a confirmed booking to another departure of its listing, drops some of its tickets, or both, in one commit. It
 * never adds seats or charges more. It obeys the rules of a sale unless it is given `override`. If it is refused, nothing
 * changes.
 *
 * @example
 * yield* changeBooking({ sagaId, key: "one-fewer", date: "2027-06-13", quantity: 1, refundMinor: 2000 })
 */
export const changeBooking: Program<
  ChangeBookingInput,
  BookingUpdate,
  Refused<HostRefusal | ChangeRefusal>,
  Stripe
> = program(
  "changeBooking",
  ChangeBookingInput,
  Effect.fnUntraced(function* ({ date, startTime, quantity, tickets, refundMinor = 0, override = false, ...command }) {
    const wanted = withoutUndefined({ date, startTime, quantity, tickets })
    const fingerprintParts = ["change", JSON.stringify([date, startTime, (quantity ?? tickets) && countsOf(wanted)])]
    const args = {
      ...command,
      action: "changeBooking",
      readsStripe: refundMinor === 0 ? null : "books",
      refundMinor,
      fingerprintParts,
    } as const
    return yield* carryOut(args, (checkout, request, now) =>
      decideChange(checkout, { ...request, ...wanted, override }, now),
    )
  }),
)
