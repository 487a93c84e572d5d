import * as Effect from "effect/Effect"
import { CheckoutInput } from "../../domain/booking/input.ts"
import { ProviderUnavailable, Refused, type StoreUnavailable, type StripeRefusal } from "../../domain/errors.ts"
import { checkoutId } from "../../domain/ids.ts"
import { parseInput } from "../../domain/input.ts"
import type { Checkout } from "../../domain/results.ts"
import { Firestore } from "../../services/Firestore.ts"
import { HostIntentOptions } from "../../services/HostIntentOptions.ts"
import { Policy } from "../../services/Policy.ts"
import { Stripe } from "../../services/Stripe.ts"
import { withinAttempt } from "../../support/deadlines.ts"
import { log } from "../../support/log.ts"
import { measured } from "../../support/metrics.ts"
import { retryWhileUnknown } from "../../support/retries.ts"
import { createIntent } from "./create-intent.ts"
import { holdOrder, type HoldRefusal } from "./hold-order.ts"

const termsInForce = Effect.gen(function* () {
  const { feeBps, holdMs } = yield* Policy
  if (feeBps !== undefined) return { feeBps, holdMs, intentOptionsFor: yield* HostIntentOptions }
  const refusal = new Refused({ reason: "fee_not_set" })
  // Only the buyer sees the refusal, so it is logged as well, under the name that the alerts watch.
  yield* log("Error", "configuration_invalid", { detail: refusal.message })
  return yield* refusal
})

export type CheckoutRefusal = HoldRefusal | StripeRefusal | "fee_not_set"

/**
 * Prices an order on the server, holds its seats, and creates the intent that pays for them. The same customer and key
 * give the same checkout, so it is safe to repeat after any failure.
 *
 * When no intent can be created, the seats go back and the key is spent. A repeat is then refused as `checkout_closed`.
 *
 * @example
 * const checkout = yield* startCheckout({ key, customerId, listingId, date: "2027-06-12", startTime: "18:30", quantity: 2 })
 */
export const startCheckout = Effect.fn("startCheckout")(
  function* (
    input: CheckoutInput,
  ): Effect.fn.Return<Checkout, ProviderUnavailable | Refused<CheckoutRefusal> | StoreUnavailable, Firestore | Stripe> {
    const { key, ...wanted } = yield* parseInput(CheckoutInput, input)
    const sagaId = checkoutId((yield* Firestore).namespace, wanted.customerId, key)
    const order = { ...wanted, sagaId }
    yield* Effect.annotateCurrentSpan({ sagaId })

    const held = yield* holdOrder(order, yield* termsInForce)
    const { paymentIntentId, amountMinor, currency } = held.saga
    const stripe = yield* Stripe
    const intent =
      paymentIntentId === null
        ? yield* createIntent(order, held)
        : yield* retryWhileUnknown(stripe.retrieve(paymentIntentId))

    if (intent.status === "canceled") return yield* new Refused({ reason: "checkout_closed" })
    if (intent.clientSecret === null) return yield* new ProviderUnavailable({ code: "undecodable_reply" })
    return {
      sagaId,
      paymentIntentId: intent.id,
      clientSecret: intent.clientSecret,
      amountMinor,
      currency,
      expiresAt: held.expiresAt,
    }
  },
  withinAttempt,
  measured("startCheckout"),
)
