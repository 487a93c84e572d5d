/** Makes a checkout's documents agree with Stripe. */
import * as Clock from "effect/Clock"
import * as Effect from "effect/Effect"
import {
  type Damage,
  damageReasons,
  type ProviderUnavailable,
  type Refused,
  type StoreUnavailable,
  type StripeRefusal,
} from "../../domain/base/errors.ts"
import type { Moment } from "../../domain/base/policy.ts"
import type { Changes } from "../../domain/booking/changes.ts"
import type { CardCheckout, CheckoutState } from "../../domain/booking/checkout-state.ts"
import { type BookingStatus, bookingStatuses } from "../../domain/booking/documents.ts"
import { isOutOfTime, onBlocked } from "../../domain/booking/on-poll.ts"
import {
  isOrdinary,
  isUnwanted,
  onNoIntent,
  onStripeReport,
  type Report,
} from "../../domain/booking/on-stripe-report.ts"
import { type Action, nextAction } from "../../domain/money/next-action.ts"
import { type Depth, type Intent, isWaitingForCustomer } from "../../domain/payment/intent.ts"
import type { Settlement } from "../../domain/results.ts"
import { readable } from "../../domain/store/collection.ts"
import type { Firestore } from "../../services/Firestore.ts"
import { currentMoment } from "../../services/Policy.ts"
import { type Stripe, type StripeError, useStripe } from "../../services/Stripe.ts"
import { newId } from "../shared/commit.ts"
import { readDeparture } from "../shared/departure.ts"
import { requireSound, type SeatRefusal, settle, type Settled } from "./settle.ts"

/** Reads as much as is asked for, and more if the payment's records or the intent itself call for it. */
export const readIntent = Effect.fnUntraced(function* (
  checkout: CardCheckout,
  intentId: string,
  atLeast: Depth = "intent",
): Effect.fn.Return<Intent, StripeError, Stripe> {
  const stripe = yield* useStripe
  const { moneyBack } = checkout
  const needed = moneyBack === null ? "intent" : "books"
  const depth = moneyBack?.books.listsDisputes === true ? "disputes" : atLeast === "intent" ? needed : atLeast
  const restId = moneyBack?.books.uncapturedRestId
  const intent = yield* stripe.retrieve(intentId, depth, restId)
  const lacksBooks = intent.status === "succeeded" && intent.books === null && !isOrdinary(checkout, intent)
  return lacksBooks ? yield* stripe.retrieve(intentId, "books", restId) : intent
})

export interface Following {
  /**
   * When an intent that has not been paid is canceled on the way: once the customer's time to pay has run out, for
   * as long as their card is not authorised, or in any case. If the money has been taken already, that is recorded instead.
   */
  readonly cancels?: "if_expired" | "if_unpaid" | "always"
  readonly depth?: Depth
  /** The same commit also claims the next refund or reversal, which the caller must then send. */
  readonly claimsNextAction?: boolean
  readonly prefetched?: CheckoutState | undefined
}

interface Answer extends Report {
  /** We have just canceled the intent ourselves, so no webhook could have told us yet. */
  readonly isOurDoing: boolean
}

const givesUp = (checkout: CheckoutState, { cancels }: Following, now: number): boolean =>
  cancels === "if_expired" ? isOutOfTime(checkout, now) : cancels !== undefined

const askStripe = Effect.fnUntraced(function* (
  checkout: CardCheckout,
  intentId: string,
  following: Following,
): Effect.fn.Return<Answer, StripeError | StoreUnavailable, Firestore | Stripe> {
  const departsAt = yield* readDeparture(checkout.saga)
  const read = readIntent(checkout, intentId, following.depth)
  if (following.cancels !== "always") {
    const report = { intent: yield* read, departsAt }
    // Nothing slow comes between this read and the cancel, so a card authorised at the last moment is rarely lost.
    const now = yield* Clock.currentTimeMillis
    const isAbandoned = givesUp(checkout, following, now) && isWaitingForCustomer(report.intent.status)
    if (!isAbandoned && !isUnwanted(checkout, report, now)) return { ...report, isOurDoing: false }
  }
  // Stripe refuses to cancel an intent that has succeeded or is canceled already. A read then tells which it is.
  const intent = yield* Effect.catchIf(
    (yield* useStripe).cancel(intentId),
    (error) => error._tag === "Refused" && error.reason === "unexpected_state",
    () => read,
  )
  return { intent, departsAt, isOurDoing: true }
})

export const signalIfDamaged = (
  sagaId: string,
  { reason }: Refused,
): Effect.Effect<unknown, Refused<SeatRefusal> | StoreUnavailable, Firestore> => {
  const damage = damageReasons.find((each) => each === reason)
  if (damage === undefined) return Effect.void
  return settle({ sagaId, action: "paymentSettle", reason: damage }, (checkout, moment) =>
    Effect.succeed(onBlocked(checkout, damage, moment)),
  )
}

export type SettlementError = ProviderUnavailable | Refused<StripeRefusal | Damage> | StoreUnavailable

export interface Followed extends Changes {
  /** Null if the checkout has no intent to ask about. */
  readonly answer: Answer | null
  readonly action: Action | null
}

const decideOnStripe = Effect.fnUntraced(function* (state: CheckoutState, following: Following, { now }: Moment) {
  const checkout = yield* requireSound(state)
  const unasked: Followed = { answer: null, action: null }
  if (checkout._tag === "WithoutCard") return unasked
  const intentId = checkout.saga.value.paymentIntentId
  if (intentId === null) return givesUp(checkout, following, now) ? { ...onNoIntent(checkout), ...unasked } : unasked

  const answer = yield* askStripe(checkout, intentId, following)
  const moment = yield* currentMoment
  const changes = yield* Effect.fromResult(onStripeReport(checkout, answer, moment))
  const moneyBack = changes.moneyBack ?? checkout.moneyBack
  if (following.claimsNextAction !== true || moneyBack === null) return { ...changes, answer, action: null }
  return { ...changes, answer, ...nextAction(moneyBack, answer.intent, yield* newId, moment) }
})

/** Settles a checkout on what Stripe says now. It may be run any number of times, and by any number of workers at once. */
export const followStripe = (
  sagaId: string,
  following: Following = {},
): Effect.Effect<Settled<Followed>, SettlementError, Firestore | Stripe> =>
  settle({ sagaId, action: "paymentSettle", prefetched: following.prefetched }, (checkout, moment) =>
    decideOnStripe(checkout, following, moment),
  ).pipe(Effect.tapErrorTag("Refused", (refusal) => signalIfDamaged(sagaId, refusal)))

export const statusAfter = ({ checkout, changes }: Settled): BookingStatus =>
  bookingStatuses.find((status) => status === changes.name) ?? checkout.bookingStatus

/** What came of following Stripe, as the public programs report it. */
export const settlementOf = (settled: Settled<Followed>): Settlement => {
  const { checkout, changes, isNews } = settled
  const change = isNews ? (changes.name ?? "RECORDED") : "NONE"
  const intentStatus = changes.answer?.intent.status ?? null
  const isDuplicate = readable(checkout.stored.saga).status === "CAPTURED" && intentStatus === "succeeded"
  return {
    sagaId: checkout.sagaId,
    change,
    saga: isDuplicate ? "DUPLICATE" : change === "NONE" ? "UNCHANGED" : "UPDATED",
    booking: statusAfter(settled),
    intentStatus,
  }
}
