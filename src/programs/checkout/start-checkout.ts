import * as Effect from "effect/Effect"
import type * as Redacted from "effect/Redacted"
import * as Schema from "effect/Schema"
import { ProviderUnavailable, Refused, type StoreUnavailable } from "../../domain/errors.ts"
import { checkoutId } from "../../domain/ids.ts"
import { decodeInput, fitsIn, text, TypedId, wholeNumber } from "../../domain/input.ts"
import type { Held, Order } from "../../domain/payments/checkout.ts"
import { sagas, type Seats } from "../../domain/payments/documents.ts"
import { undecodable } from "../../domain/store/collection.ts"
import { update } from "../../domain/store/write.ts"
import type { Instant } from "../../domain/time.ts"
import { type Codec, expecting, LocalDate, LocalTime } from "../../domain/values.ts"
import { Firestore } from "../../services/Firestore.ts"
import { HostIntentOptions } from "../../services/HostIntentOptions.ts"
import { log } from "../../services/log.ts"
import { Policy } from "../../services/Policy.ts"
import { retryTransient, waitingForStripe, withinAttempt } from "../../services/resilience.ts"
import { Stripe, type StripeCall } from "../../services/Stripe.ts"
import { releaseIfNoIntent } from "../settlement/settle.ts"
import { commit, optimistically } from "../shared/commit.ts"
import { holdSeats } from "./hold-seats.ts"
import { reportRejection } from "./report-rejection.ts"

export interface CheckoutInput extends Seats {
  /** Made by the client for one try at buying, and sent again with each repeat of it. */
  readonly key: string
  readonly customerId: string
}

export const CheckoutInput: Codec<CheckoutInput> = Schema.Struct({
  key: text(1, 255),
  // Not trimmed: "a" and "a " can be two signed-in users, and the rules compare this with the user's id exactly.
  customerId: Schema.String.check(
    expecting(
      "an id of 1 to 255 characters with no space around it",
      (id: string) => id !== "" && fitsIn(id, 255) && id === id.trim(),
    ),
  ),
  listingId: TypedId,
  date: LocalDate,
  startTime: LocalTime,
  quantity: wholeNumber(1, 1000),
})

export interface Checkout {
  /** Also the id of the booking, the hold, the fee row and the capture request. */
  readonly sagaId: string
  readonly paymentIntentId: string
  /** For Stripe.js in this customer's browser. It is never stored or logged. */
  readonly clientSecret: Redacted.Redacted
  readonly amountMinor: number
  readonly currency: string
  /** When the seats go back if the card has not been authorised. */
  readonly expiresAt: Instant
}

/** A refusal passes the retry as a value, since only an unknown result may be tried again. */
const persistently = (call: StripeCall): StripeCall =>
  call.pipe(
    Effect.map(Effect.succeed),
    Effect.catchTag("Refused", (refusal) => Effect.succeed(Effect.fail(refusal))),
    retryTransient,
    waitingForStripe(Infinity),
    Effect.flatMap((answer): StripeCall => answer),
  )

/** Records the intent while the saga is PENDING and has none. Returns the one that the saga has afterwards. */
const recordIntent = Effect.fnUntraced(function* (sagaId: string, paymentIntentId: string) {
  const store = yield* Firestore
  const [saga] = yield* store.get(sagas.doc(sagaId))
  if (saga._tag !== "Found") return yield* undecodable(saga)
  if (saga.value.paymentIntentId !== null || saga.value.status !== "PENDING") return saga.value.paymentIntentId
  yield* commit(update(saga, { paymentIntentId }))
  return paymentIntentId
}, optimistically)

const createIntent = Effect.fn("createIntent")(function* (
  { sagaId, listingId }: Order,
  { saga, organizationId }: Held,
) {
  const { amountMinor, currency, feeMinor, stripeAccountId, createOptions } = saga
  const stripe = yield* Stripe
  if (typeof stripeAccountId !== "string") return yield* new Refused({ reason: "organization_unconnected" })
  const intent = yield* persistently(
    stripe.create(
      { ...createOptions, sagaId, amountMinor, currency, feeMinor: feeMinor ?? 0, stripeAccountId },
      `${sagaId}:CREATE`,
    ),
  ).pipe(
    // An intent whose secret never left here cannot be paid, so the seats can go back. A conflict is different: the
    // first of a double click is still at Stripe. If the release fails too, the hold expires.
    Effect.tapError((error) =>
      error._tag === "ProviderUnavailable" && error.code === "conflict"
        ? Effect.void
        : Effect.ignore(releaseIfNoIntent(sagaId)),
    ),
    Effect.tapErrorTag("Refused", ({ reason, detail = reason }) =>
      reportRejection(sagaId, { listingId, organizationId, code: detail }),
    ),
  )
  const recordedId = yield* recordIntent(sagaId, intent.id)
  if (recordedId === intent.id) return intent
  yield* Effect.ignore(stripe.cancel(intent.id))
  return recordedId === null
    ? yield* new Refused({ reason: "checkout_closed" })
    : yield* persistently(stripe.retrieve(recordedId))
})

const termsInForce = Effect.gen(function* () {
  const { feeBps, holdMs } = yield* Policy
  if (feeBps !== undefined) return { feeBps, holdMs, intentOptionsFor: yield* HostIntentOptions }
  const refusal = new Refused({ reason: "fee_not_set" })
  // Only the buyer sees the refusal, so it is logged as well, under the name that the alerts watch.
  yield* log("Error", "configuration_invalid", { detail: refusal.message })
  return yield* refusal
})

/**
 * Prices an order on the server, holds its seats, and creates the intent that pays for them. The same customer and
 * key give the same checkout, so it is safe to repeat after any failure.
 *
 * When no intent can be created the seats go back and the key is spent: a repeat is refused as `checkout_closed`.
 */
export const startCheckout: (
  input: CheckoutInput,
) => Effect.Effect<Checkout, ProviderUnavailable | Refused | StoreUnavailable, Firestore | Stripe> = Effect.fn(
  "startCheckout",
)(function* (input) {
  const { key, ...order } = yield* Effect.fromResult(decodeInput(CheckoutInput, input))
  const stripe = yield* Stripe
  const sagaId = checkoutId((yield* Firestore).namespace, order.customerId, key)
  yield* Effect.annotateCurrentSpan({ sagaId })

  const held = yield* holdSeats({ ...order, sagaId }, yield* termsInForce)
  const { saga, expiresAt } = held
  const intent = yield* saga.paymentIntentId === null
    ? createIntent({ ...order, sagaId }, held)
    : persistently(stripe.retrieve(saga.paymentIntentId))
  if (intent.status === "canceled") return yield* new Refused({ reason: "checkout_closed" })
  if (intent.clientSecret === null) return yield* new ProviderUnavailable({ code: "undecodable_reply" })
  const { amountMinor, currency } = saga
  return { sagaId, paymentIntentId: intent.id, clientSecret: intent.clientSecret, amountMinor, currency, expiresAt }
}, withinAttempt)
