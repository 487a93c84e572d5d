/** Finds out where a checkout's payment stands at Stripe. An intent that must no longer be paid is canceled on the way. */
import * as Clock from "effect/Clock"
import * as Effect from "effect/Effect"
import type { StoreUnavailable } from "../../domain/base/errors.ts"
import type { Instant } from "../../domain/base/time.ts"
import type { CardCheckout, CheckoutWithIntent } from "../../domain/booking/checkout-state.ts"
import { isUnwanted } from "../../domain/booking/follow-intent.ts"
import { intentAsCaptured } from "../../domain/booking/known-events.ts"
import { isOutOfTime } from "../../domain/booking/on-poll.ts"
import { isOrdinary } from "../../domain/booking/on-stripe-report.ts"
import { type Depth, type Intent, isWaitingForCustomer, type Report } from "../../domain/payment/intent.ts"
import type { Firestore } from "../../services/Firestore.ts"
import { type Stripe, type StripeError, useStripe } from "../../services/Stripe.ts"
import { readDeparture } from "../shared/departure.ts"

const depthFor = ({ moneyBack }: CardCheckout, atLeast: Depth): Depth => {
  if (moneyBack === null || atLeast === "disputes") return atLeast
  return moneyBack.books.listsDisputes ? "disputes" : "books"
}

/**
 * Reads as much as is asked for, and more if the payment calls for it. Stripe shows the books only to a key with wider
 * permissions than a sale needs, so they are not asked for while a payment may be ordinary.
 */
export const readIntent = Effect.fnUntraced(function* (
  checkout: CheckoutWithIntent,
  atLeast: Depth = "intent",
): Effect.fn.Return<Intent, StripeError, Stripe> {
  const stripe = yield* useStripe
  const intentId = checkout.saga.value.paymentIntentId
  const restId = checkout.moneyBack?.books.uncapturedRestId
  const intent = yield* stripe.retrieve(intentId, depthFor(checkout, atLeast), restId)
  const needsBooks = intent.status === "succeeded" && intent.books === null && !isOrdinary(checkout, intent)
  return needsBooks ? yield* stripe.retrieve(intentId, "books", restId) : intent
})

export interface Question {
  /**
   * When an intent that has not been paid is canceled: once the customer's time to pay has run out, for as long as
   * their card is not authorised, or in any case. If the money has been taken already, that is reported instead.
   */
  readonly cancels?: "if_expired" | "if_unpaid" | "always"
  readonly depth?: Depth
  /** Stripe's answer to our own capture will do, if that is the last that we have heard of the payment. */
  readonly trustsOurCapture?: boolean
}

export const givesUp = (checkout: CardCheckout, { cancels }: Question, now: Instant): boolean =>
  cancels === "if_expired" ? isOutOfTime(checkout, now) : cancels !== undefined

export const askStripe = Effect.fnUntraced(function* (
  checkout: CheckoutWithIntent,
  question: Question,
): Effect.fn.Return<Report, StripeError | StoreUnavailable, Firestore | Stripe> {
  const captured = question.trustsOurCapture === true ? intentAsCaptured(checkout) : null
  if (captured !== null) return { intent: captured }
  const departsAt = yield* readDeparture(checkout.saga)
  const read = readIntent(checkout, question.depth)
  if (question.cancels !== "always") {
    const report = { intent: yield* read, departsAt }
    // Nothing slow comes between this read and the cancel, so a card authorised at the last moment is rarely lost.
    const now = yield* Clock.currentTimeMillis
    const isAbandoned = givesUp(checkout, question, now) && isWaitingForCustomer(report.intent.status)
    if (!isAbandoned && !isUnwanted(checkout, report, now)) return report
  }
  // Stripe refuses to cancel an intent that has succeeded or is canceled already. A read then tells which it is.
  const intent = yield* Effect.catchIf(
    (yield* useStripe).cancel(checkout.saga.value.paymentIntentId),
    (error) => error._tag === "Refused" && error.reason === "unexpected_state",
    () => read,
  )
  return { intent, departsAt, isCanceledByUs: true }
})
