import * as Clock from "effect/Clock"
import * as Effect from "effect/Effect"
import { Refused } from "../../domain/base/errors.ts"
import { SagaIdInput } from "../../domain/base/input.ts"
import { hasDeparted } from "../../domain/base/time.ts"
import { isUndecided } from "../../domain/booking/checkout-state.ts"
import { isUnpaid } from "../../domain/booking/holder.ts"
import type { Settlement } from "../../domain/results.ts"
import type { Stripe } from "../../services/Stripe.ts"
import { followStripe, type SettlementError, settlementOf } from "../settlement/follow-stripe.ts"
import { requireCheckout } from "../settlement/read-checkout.ts"
import { readDeparture } from "../shared/departure.ts"
import { program, type Program } from "../shared/program.ts"

/**
 * Gives up a checkout that has not been paid. The seats go back only once Stripe has canceled the intent, so look at
 * `booking` in the result: if the money was taken first, it is CONFIRMED.
 *
 * @example
 * const { booking } = yield* cancelCheckout({ sagaId })
 */
export const cancelCheckout: Program<
  SagaIdInput,
  Settlement,
  SettlementError | Refused<"checkout_not_found" | "departure_left">,
  Stripe
> = program(
  "cancelCheckout",
  SagaIdInput,
  Effect.fnUntraced(function* ({ sagaId }) {
    const checkout = yield* requireCheckout(sagaId)
    // A card that was authorised in time may be that of a customer who travelled, so only an operator lets it go.
    const isAuthorized = isUndecided(checkout.bookingStatus) && !isUnpaid(checkout)
    if (isAuthorized && hasDeparted(yield* readDeparture(checkout.stored.saga), yield* Clock.currentTimeMillis))
      return yield* new Refused({ reason: "departure_left" })
    return settlementOf(yield* followStripe(checkout, { cancels: "always" }))
  }),
)
