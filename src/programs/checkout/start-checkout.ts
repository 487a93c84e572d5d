import * as Clock from "effect/Clock"
import * as Effect from "effect/Effect"
import * as Result from "effect/Result"
import { ProviderUnavailable, Refused, type StripeRefusal } from "../../domain/base/errors.ts"
import { type CardSaleRefusal, sellByCard, type Terms } from "../../domain/booking/card-sale.ts"
import { holderWrites } from "../../domain/booking/holder.ts"
import { CheckoutInput } from "../../domain/booking/input.ts"
import type { Order } from "../../domain/booking/order.ts"
import { organizations } from "../../domain/catalog/documents.ts"
import { isFromCheckout, sagas } from "../../domain/payment/documents.ts"
import type { Checkout } from "../../domain/results.ts"
import { missing, readable, undecodable } from "../../domain/store/collection.ts"
import { afterCommit } from "../../domain/store/write.ts"
import { useStore } from "../../services/Firestore.ts"
import { HostIntentOptions } from "../../services/HostIntentOptions.ts"
import { Policy } from "../../services/Policy.ts"
import { type Stripe, useStripe } from "../../services/Stripe.ts"
import { log } from "../../support/log.ts"
import { retryOnConflict, retryWhileUnknown } from "../../support/retries.ts"
import { program, type Program } from "../shared/program.ts"
import { createIntent } from "./create-intent.ts"
import { makeWay } from "./make-way.ts"
import { type Earlier, findOrder, orderOf, placeOrder, type PlacingRefusal } from "./place-order.ts"
import { reportRejection } from "./report-rejection.ts"

const termsInForce = Effect.gen(function* () {
  const { feeBps, holdMs } = yield* Policy
  if (feeBps !== undefined) return { feeBps, holdMs, intentOptionsFor: yield* HostIntentOptions }
  const refusal = new Refused({ reason: "fee_not_set" })
  // Only the buyer sees the refusal, so it is logged as well, under the name that the alerts watch.
  yield* log("Error", "configuration_invalid", { detail: refusal.message })
  return yield* refusal
})

/** The hold that an earlier call made. */
const resumeHold = Effect.fnUntraced(function* ({
  saga: stored,
  hold: { expiresAt },
  booking: { organizationId },
}: Earlier) {
  if (stored._tag !== "Found") return yield* undecodable(stored)
  if (stored.value.paymentIntentId !== null || isFromCheckout(stored.value))
    return { saga: stored.value, expiresAt, organizationId, stored }
  // A saga that a host wrote need not say who is paid.
  const [organization] = yield* (yield* useStore).get(organizations.doc(organizationId))
  return {
    saga: { ...stored.value, stripeAccountId: readable(organization).stripeAccountId ?? null },
    expiresAt,
    organizationId,
    stored,
  }
})

/** Holds the seats, or finds the hold that an earlier call made. It gives the saga as it is stored, with its version. */
const holdOrder = Effect.fnUntraced(function* (order: Order, terms: Terms) {
  const { sagaId, listingId } = order
  const found = yield* findOrder(order)
  if (found._tag === "Earlier") return yield* resumeHold(found)

  const now = yield* Clock.currentTimeMillis
  const placing = Effect.gen(function* () {
    const used = yield* makeWay(order, found, (shelf) => sellByCard(order, shelf, terms, now))
    return yield* placeOrder(order, found, (shelf, { at }) =>
      Result.map(sellByCard(order, shelf, terms, at), (sale) => ({
        ...sale,
        writes: [...sale.writes, ...holderWrites(found.holder, sagaId, used, sale.result.expiresAt)],
      })),
    )
  })
  // Such a listing looks on sale, and only its buyers would see that nobody can pay for it.
  const rejection = { listingId, organizationId: found.listing.organizationId, code: "organization_unconnected" }
  const { result, ...landed } = yield* Effect.tapError(placing, (error) =>
    Refused.is("organization_unconnected")(error) ? reportRejection(sagaId, rejection) : Effect.void,
  )
  return { ...result, stored: afterCommit(missing(sagas.doc(sagaId)), landed) }
}, retryOnConflict)

type CheckoutRefusal = PlacingRefusal | CardSaleRefusal | StripeRefusal | "fee_not_set" | "too_many_holds"

/**
 * Prices an order on the server, holds its seats, and creates the intent that pays for them. The same customer and key
 * give the same checkout, so it is safe to repeat after any failure.
 *
 * It replaces any unpaid checkout that the customer has on the listing.
 *
 * When no intent can be created, the seats go back and the key is spent. A repeat is then refused as `checkout_closed`.
 * If Stripe was only too busy, both are kept for the repeat.
 *
 * @example
 * const checkout = yield* startCheckout({ key, customerId, listingId, date: "2027-06-12", startTime: "18:30", quantity: 2 })
 */
export const startCheckout: Program<CheckoutInput, Checkout, Refused<CheckoutRefusal> | ProviderUnavailable, Stripe> =
  program(
    "startCheckout",
    CheckoutInput,
    Effect.fnUntraced(function* (input) {
      const order = yield* orderOf(input, "card")
      const { sagaId } = order
      const held = yield* holdOrder(order, yield* termsInForce)
      const { paymentIntentId, amountMinor, currency } = held.saga
      const stripe = yield* useStripe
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
    }),
  )
