import * as Effect from "effect/Effect"
import type { CheckoutState } from "../../domain/booking/checkout-state.ts"
import { ChangeBookingInput } from "../../domain/booking/input.ts"
import { onChangeRequest } from "../../domain/booking/on-change.ts"
import { countsOf } from "../../domain/booking/price.ts"
import type { MoveRefusal } from "../../domain/booking/seats.ts"
import { listings } from "../../domain/catalog/documents.ts"
import { Refused } from "../../domain/errors.ts"
import { withoutUndefined } from "../../domain/fields.ts"
import { parseInput } from "../../domain/input.ts"
import type { BookingUpdate } from "../../domain/results.ts"
import { readable } from "../../domain/store/collection.ts"
import { Firestore } from "../../services/Firestore.ts"
import type { Stripe } from "../../services/Stripe.ts"
import { withinAttempt } from "../../support/deadlines.ts"
import { measured } from "../../support/metrics.ts"
import { settleWithMove } from "../settlement/settle.ts"
import { beginRequest, decideRequest, finishRequest, type RequestError } from "./host-request.ts"

const timeZoneOf = Effect.fnUntraced(function* ({ reservation }: CheckoutState) {
  if (reservation === null) return null
  const [listing] = yield* (yield* Firestore).get(listings.doc(reservation.seats.listingId))
  return readable(listing).timeZone ?? null
})

/**
 * Moves a confirmed booking to another departure of its listing, drops some of its tickets, or both, in one commit. It
 * never adds seats or charges more. If the new departure has no room, nothing changes.
 *
 * @example
 * yield* changeBooking({ sagaId, key: "one-fewer", date: "2027-06-13", quantity: 1, refundMinor: 2000 })
 */
export const changeBooking = Effect.fn("changeBooking")(
  function* (
    input: ChangeBookingInput,
  ): Effect.fn.Return<BookingUpdate, RequestError<MoveRefusal>, Firestore | Stripe> {
    const {
      date,
      startTime,
      quantity,
      tickets,
      refundMinor = 0,
      ...command
    } = yield* parseInput(ChangeBookingInput, input)
    const wanted = withoutUndefined({ date, startTime, quantity, tickets })
    if (Object.keys(wanted).length === 0) {
      return yield* new Refused({
        reason: "invalid_input",
        field: "input",
        detail: "Expected a date, a startTime, a quantity or tickets",
      })
    }
    const rest = ["change", JSON.stringify([date, startTime, (quantity ?? tickets) && countsOf(wanted)])]
    const decide = decideRequest(
      { ...command, refundMinor, rest },
      yield* beginRequest(command, refundMinor !== 0),
      Effect.fnUntraced(function* (checkout, request, { now }) {
        const timeZone = yield* timeZoneOf(checkout)
        return yield* Effect.fromResult(onChangeRequest(checkout, { ...request, ...wanted, timeZone }, now))
      }),
    )
    return yield* finishRequest(yield* settleWithMove({ ...command, action: "changeBooking" }, decide), command)
  },
  withinAttempt,
  measured("changeBooking"),
)
