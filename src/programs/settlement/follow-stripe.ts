/**
 * Makes a checkout's documents agree with Stripe. The webhook, reconciliation and the commands all settle on this fact.
 */
import * as Clock from "effect/Clock"
import * as Effect from "effect/Effect"
import { type CheckoutState, isUnchanged } from "../../domain/booking/checkout-state.ts"
import { type BookingStatus, bookingStatuses } from "../../domain/booking/documents.ts"
import { type Damage, damageReasons, type Fact } from "../../domain/booking/fact.ts"
import { changeNames, type SettlementChange } from "../../domain/booking/history.ts"
import { isOutOfTime } from "../../domain/booking/on-poll.ts"
import { isUnwanted } from "../../domain/booking/on-stripe-report.ts"
import type { ProviderUnavailable, Refused, StoreUnavailable, StripeRefusal } from "../../domain/errors.ts"
import { isWaitingForCustomer } from "../../domain/payment/intent.ts"
import type { Settlement } from "../../domain/results.ts"
import type { Firestore } from "../../services/Firestore.ts"
import { Stripe, type StripeError } from "../../services/Stripe.ts"
import { readDeparture } from "../shared/departure.ts"
import { type SeatRefusal, settle, type Settled } from "./settle.ts"

/** Why Stripe is being asked, which decides whether an intent that has not been paid is canceled on the way. */
export type Goal =
  /** Only to record what Stripe says. */
  | "record"
  /** The same, and to read the books even if nothing that is stored suggests that money has gone back. */
  | "record_books"
  /** To cancel it if the customer's time to pay has run out. */
  | "expire"
  /** To cancel it in any case. If the money has been taken already, that is recorded instead. */
  | "give_up"

/** Stripe refuses to cancel an intent that has succeeded or is canceled already. A read then tells which it is. */
const cancelOrRead = Effect.fnUntraced(function* (intentId: string, withBooks: boolean) {
  const stripe = yield* Stripe
  return yield* Effect.catchIf(
    stripe.cancel(intentId),
    (error) => error._tag === "Refused" && error.reason === "unexpected_state",
    () => stripe.retrieve(intentId, { withBooks }),
  )
})

export type StripeFact = "StripeReported" | "NoIntent"

const askStripe = Effect.fnUntraced(function* (
  checkout: CheckoutState,
  goal: Goal,
): Effect.fn.Return<
  Fact<StripeFact>,
  StripeError | Refused<"record_undecodable"> | StoreUnavailable,
  Firestore | Stripe
> {
  if (checkout._tag === "Damaged") return yield* checkout.problem
  if (checkout._tag === "WithoutCard") return { _tag: "NoIntent", givesUp: false }
  const { intentId } = checkout.payment
  const hasExpired = goal === "expire" && isOutOfTime(checkout, yield* Clock.currentTimeMillis)
  if (intentId === null) return { _tag: "NoIntent", givesUp: goal === "give_up" || hasExpired }

  const departsAt = yield* readDeparture(checkout.saga)
  const withBooks =
    goal === "record_books" || checkout.moneyBack !== null || (checkout.saga.value.refundedMinor ?? 0) > 0
  if (goal !== "give_up") {
    const intent = yield* (yield* Stripe).retrieve(intentId, { withBooks })
    // Nothing slow comes between this read and the cancel, so a card that is authorised at the last moment is rarely
    // lost.
    const isAbandoned = hasExpired && isWaitingForCustomer(intent.status)
    if (!isAbandoned && !isUnwanted(checkout, intent, departsAt, yield* Clock.currentTimeMillis)) {
      return { _tag: "StripeReported", intent, departsAt, isOurDoing: false }
    }
  }
  return { _tag: "StripeReported", intent: yield* cancelOrRead(intentId, withBooks), departsAt, isOurDoing: true }
})

export const signalIfDamaged = (
  sagaId: string,
  { reason }: Refused,
): Effect.Effect<unknown, Refused<SeatRefusal> | StoreUnavailable, Firestore> => {
  const damage = damageReasons.find((each) => each === reason)
  return damage === undefined ? Effect.void : settle(sagaId, () => Effect.succeed({ _tag: "Blocked", damage } as const))
}

export type SettlementError = ProviderUnavailable | Refused<StripeRefusal | Damage> | StoreUnavailable

/**
 * Settles a checkout on what Stripe says now. It may be run any number of times, and by any number of workers at once.
 */
export const followStripe = Effect.fnUntraced(function* (
  sagaId: string,
  goal: Goal = "record",
  prefetched?: CheckoutState,
): Effect.fn.Return<Settled<StripeFact>, SettlementError, Firestore | Stripe> {
  let last: { readonly checkout: CheckoutState; readonly fact: Fact<StripeFact> } | undefined
  // Losing a race for the day's counters says nothing new about the payment, so Stripe is not asked again for that.
  const learn = Effect.fnUntraced(function* (checkout: CheckoutState) {
    if (last === undefined || !isUnchanged(last.checkout, checkout))
      last = { checkout, fact: yield* askStripe(checkout, goal) }
    return last.fact
  })
  return yield* Effect.tapErrorTag(settle(sagaId, learn, { prefetched }), "Refused", (refusal) =>
    signalIfDamaged(sagaId, refusal),
  )
})

export const statusAfter = (change: SettlementChange, before: BookingStatus): BookingStatus =>
  bookingStatuses.find((status) => status === change) ?? before

/** What came of following Stripe, as the public programs report it. */
export const settlementOf = ({ checkout, fact, transition, isNews }: Settled<StripeFact>): Settlement => {
  const change = isNews ? changeNames[transition._tag] : "NONE"
  const intentStatus = fact._tag === "StripeReported" ? fact.intent.status : null
  const isDuplicate = checkout.payment.status === "CAPTURED" && intentStatus === "succeeded"
  return {
    sagaId: checkout.sagaId,
    change,
    saga: isDuplicate ? "DUPLICATE" : change === "NONE" ? "UNCHANGED" : "UPDATED",
    booking: statusAfter(change, checkout.bookingStatus),
    intentStatus,
  }
}
