import * as Effect from "effect/Effect"
import type { CheckoutState } from "../../domain/booking/checkout-state.ts"
import type { Seats } from "../../domain/booking/documents.ts"
import { ChangeBookingInput } from "../../domain/booking/input.ts"
import type { MoveRefusal } from "../../domain/booking/seats.ts"
import { listings } from "../../domain/catalog/documents.ts"
import { Refused } from "../../domain/errors.ts"
import { withoutUndefined } from "../../domain/fields.ts"
import { parseInput } from "../../domain/input.ts"
import type { BookingUpdate } from "../../domain/results.ts"
import { instantOf } from "../../domain/time.ts"
import { Firestore } from "../../services/Firestore.ts"
import type { Stripe } from "../../services/Stripe.ts"
import { withinAttempt } from "../../support/deadlines.ts"
import { measured } from "../../support/metrics.ts"
import { settleCommand } from "../operator/command.ts"
import { followStripeFirst } from "../settlement/follow-first.ts"
import { finishRequest, readRequest, type RequestError } from "./host-request.ts"

/** The booking's seats with the requested changes, and when they leave. */
const seatsAfter = Effect.fnUntraced(function* ({ reservation }: CheckoutState, wanted: Partial<Seats>) {
  if (!reservation?.seats) return { seats: null, departsAt: null }
  const seats = { ...reservation.seats, ...wanted }
  const [listing] = yield* (yield* Firestore).get(listings.doc(seats.listingId))
  return {
    seats,
    departsAt: listing._tag === "Found" ? instantOf(seats.date, seats.startTime, listing.value.timeZone) : null,
  }
})

/**
 * Moves a confirmed booking to another departure of its listing, drops some of its seats, or both, in one commit. It never
 * adds seats or charges more. If the new departure has no room, nothing changes.
 *
 * @example
 * yield* changeBooking({ sagaId, key: "one-fewer", date: "2027-06-13", quantity: 1, refundMinor: 2000 })
 */
export const changeBooking = Effect.fn("changeBooking")(
  function* (
    input: ChangeBookingInput,
  ): Effect.fn.Return<BookingUpdate, RequestError<MoveRefusal>, Firestore | Stripe> {
    const { date, startTime, quantity, refundMinor = 0, ...command } = yield* parseInput(ChangeBookingInput, input)
    const wanted = withoutUndefined({ date, startTime, quantity })
    if (Object.keys(wanted).length === 0) {
      return yield* new Refused({
        reason: "invalid_input",
        field: "input",
        detail: "Expected a date, a startTime or a quantity",
      })
    }
    if (refundMinor !== 0) yield* followStripeFirst(command)
    const learn = Effect.fnUntraced(function* (checkout: CheckoutState) {
      const request = yield* readRequest(checkout, { ...command, refundMinor }, "change", JSON.stringify(wanted))
      return { _tag: "ChangeRequested", ...request, ...(yield* seatsAfter(checkout, wanted)) } as const
    })
    return yield* finishRequest(yield* settleCommand(command, learn), command)
  },
  withinAttempt,
  measured("changeBooking"),
)
