/** Makes a checkout's documents agree with Stripe. */
import * as Clock from "effect/Clock"
import * as Effect from "effect/Effect"
import * as Result from "effect/Result"
import {
  type Damage,
  damageReasons,
  type ProviderUnavailable,
  type Refused,
  type StoreUnavailable,
  type StripeRefusal,
} from "../../domain/base/errors.ts"
import type { Changes } from "../../domain/booking/changes.ts"
import { type CardCheckout, type CheckoutState, isByCard } from "../../domain/booking/checkout-state.ts"
import { isOutOfTime, onBlocked } from "../../domain/booking/on-poll.ts"
import {
  isOrdinary,
  isUnwanted,
  onNoIntent,
  onStripeReport,
  type Report,
} from "../../domain/booking/on-stripe-report.ts"
import { type Depth, type Intent, isWaitingForCustomer } from "../../domain/payment/intent.ts"
import type { Settlement } from "../../domain/results.ts"
import { readable } from "../../domain/store/collection.ts"
import type { Firestore } from "../../services/Firestore.ts"
import { currentMoment } from "../../services/Policy.ts"
import { type Stripe, type StripeError, useStripe } from "../../services/Stripe.ts"
import { onLatest } from "../../support/retries.ts"
import { readDeparture } from "../shared/departure.ts"
import { readAgain } from "./read-checkout.ts"
import { commitDecision, type Occasion, record, requireSound, type Settled, type SettleError } from "./settle.ts"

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

/** What Stripe has told this worker since it read the checkout, in answer to a read, a capture or a refund. */
export interface Reply {
  /** It has succeeded, so there is nothing to cancel. */
  readonly intent: Intent
  readonly occasion?: Occasion
}

export interface FollowOptions {
  /**
   * When an intent that has not been paid is canceled on the way: once the customer's time to pay has run out, for
   * as long as their card is not authorised, or in any case. If the money has been taken already, that is recorded instead.
   */
  readonly cancels?: "if_expired" | "if_unpaid" | "always"
  readonly depth?: Depth
  /** It saves a read of Stripe, unless someone else has changed the checkout meanwhile. */
  readonly reply?: Reply | undefined
}

interface Answer extends Report {
  /** We have just canceled the intent ourselves, so no webhook could have told us yet. */
  readonly isOurDoing: boolean
}

const givesUp = (checkout: CheckoutState, { cancels }: FollowOptions, now: number): boolean =>
  cancels === "if_expired" ? isOutOfTime(checkout, now) : cancels !== undefined

const askStripe = Effect.fnUntraced(function* (
  checkout: CardCheckout,
  intentId: string,
  options: FollowOptions,
): Effect.fn.Return<Answer, StripeError | StoreUnavailable, Firestore | Stripe> {
  if (options.reply !== undefined) return { intent: options.reply.intent, departsAt: null, isOurDoing: false }
  const departsAt = yield* readDeparture(checkout.saga)
  const read = readIntent(checkout, intentId, options.depth)
  if (options.cancels !== "always") {
    const report = { intent: yield* read, departsAt }
    // Nothing slow comes between this read and the cancel, so a card authorised at the last moment is rarely lost.
    const now = yield* Clock.currentTimeMillis
    const isAbandoned = givesUp(checkout, options, now) && isWaitingForCustomer(report.intent.status)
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

export const signalIfDamaged = Effect.fnUntraced(function* (
  checkout: CheckoutState,
  { reason }: Refused,
): Effect.fn.Return<void, SettleError, Firestore> {
  const damage = damageReasons.find((each) => each === reason)
  if (damage === undefined) return
  yield* record(yield* readAgain(checkout), { action: "paymentSettle", reason: damage }, (latest, moment) =>
    onBlocked(latest, damage, moment),
  )
})

export type SettlementError = ProviderUnavailable | Refused<StripeRefusal | Damage> | StoreUnavailable

export interface Followed extends Changes {
  /** Null if the checkout has no intent to ask about. */
  readonly answer: Answer | null
}

const decideOnStripe = Effect.fnUntraced(function* (state: CheckoutState, options: FollowOptions) {
  const now = yield* Clock.currentTimeMillis
  const checkout = yield* requireSound(state)
  const unasked: Followed = { answer: null }
  if (checkout._tag === "WithoutCard") return unasked
  const intentId = checkout.saga.value.paymentIntentId
  if (intentId === null) return givesUp(checkout, options, now) ? { ...onNoIntent(checkout), ...unasked } : unasked

  const answer = yield* askStripe(checkout, intentId, options)
  const changes = yield* Effect.fromResult(onStripeReport(checkout, answer, yield* currentMoment))
  return { ...changes, answer }
})

/** `followStripe` for a caller that has more to decide in the same commit, once it knows what Stripe has said. */
export const followStripeAnd = <C extends Followed>(
  known: CheckoutState,
  options: FollowOptions,
  decideMore: (checkout: CheckoutState, followed: Followed) => Effect.Effect<C, never, Firestore>,
): Effect.Effect<Settled<C>, SettlementError, Firestore | Stripe> =>
  onLatest(
    known,
    readAgain(known),
    Effect.fnUntraced(function* (checkout) {
      const reply = checkout === known ? options.reply : undefined
      const changes = yield* decideMore(checkout, yield* decideOnStripe(checkout, { ...options, reply }))
      return yield* commitDecision(checkout, changes, reply?.occasion ?? { action: "paymentSettle" })
    }),
  ).pipe(Effect.tapErrorTag("Refused", (refusal) => signalIfDamaged(known, refusal)))

/** Settles a checkout on what Stripe says now. It may be run any number of times, and by any number of workers at once. */
export const followStripe = (
  known: CheckoutState,
  options: FollowOptions = {},
): Effect.Effect<Settled<Followed>, SettlementError, Firestore | Stripe> =>
  followStripeAnd(known, options, (_, followed) => Effect.succeed(followed))

/** What came of following Stripe, as the public programs report it. */
export const settlementOf = (
  { before, changes, after, isNews }: Omit<Settled, "written">,
  intent: Pick<Intent, "status"> | undefined,
): Settlement => {
  const change = isNews ? (changes.name ?? "RECORDED") : "NONE"
  const isDuplicate = readable(before.stored.saga).status === "CAPTURED" && intent?.status === "succeeded"
  return {
    sagaId: before.sagaId,
    change,
    saga: isDuplicate ? "DUPLICATE" : change === "NONE" ? "UNCHANGED" : "UPDATED",
    booking: after.bookingStatus,
    intentStatus: intent?.status ?? null,
  }
}

/** A checkout that has caught up with Stripe if it could. */
export interface CaughtUp {
  readonly checkout: CheckoutState
  /** What Stripe said, or why it could not be read. It is null if Stripe was not asked, or has no intent. */
  readonly intent: Result.Result<Intent | null, SettlementError>
}

/**
 * A person's decision must take into account a refund that was made in the Dashboard a moment ago. But a promise can be
 * recorded through an outage, so this does not fail. With no `depth`, Stripe is not asked.
 */
export const tryToFollowStripe = (
  checkout: CheckoutState,
  depth: Depth | null,
): Effect.Effect<CaughtUp, never, Firestore | Stripe> =>
  depth === null || !isByCard(checkout)
    ? Effect.succeed({ checkout, intent: Result.succeed(null) })
    : Effect.match(followStripe(checkout, { depth }), {
        onSuccess: ({ after, changes }) => ({
          checkout: after,
          intent: Result.succeed(changes.answer?.intent ?? null),
        }),
        onFailure: (error) => ({ checkout, intent: Result.fail(error) }),
      })
