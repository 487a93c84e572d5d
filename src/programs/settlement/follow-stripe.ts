/** How a checkout follows its payment at Stripe. Start with `followAndClaim`. */
import * as Clock from "effect/Clock"
import * as Effect from "effect/Effect"
import * as Result from "effect/Result"
import {
  codeOfFailure,
  type Damage,
  damageReasons,
  type ProviderUnavailable,
  type Refused,
  type StoreUnavailable,
  type StripeRefusal,
} from "../../domain/base/errors.ts"
import { type CheckoutState, isByCard, requireSound } from "../../domain/booking/checkout-state.ts"
import { onNoIntent } from "../../domain/booking/follow-intent.ts"
import { onBlocked } from "../../domain/booking/on-poll.ts"
import { onStripeReport } from "../../domain/booking/on-stripe-report.ts"
import type { Claim } from "../../domain/money/due.ts"
import { afterFailedRead, type MoneyChange } from "../../domain/money/failures.ts"
import type { Depth, Intent } from "../../domain/payment/intent.ts"
import type { Settlement } from "../../domain/results.ts"
import { readable } from "../../domain/store/collection.ts"
import type { Firestore } from "../../services/Firestore.ts"
import { currentMoment } from "../../services/Policy.ts"
import type { Stripe } from "../../services/Stripe.ts"
import { onLatest } from "../../support/retries.ts"
import { newId } from "../shared/commit.ts"
import { askStripe, givesUp, type Question } from "./ask-stripe.ts"
import { commitChanges, type Occasion, settle, type Settled, type SettleError } from "./commit-changes.ts"
import { readAgain } from "./read-checkout.ts"

export type SettlementError = ProviderUnavailable | Refused<StripeRefusal | Damage> | StoreUnavailable

export interface Followed extends Settled {
  /** Null if the checkout has no intent to ask about. */
  readonly intent: Intent | null
  readonly isCanceledByUs?: true
}

const settling: Occasion = { action: "paymentSettle" }

export const signalIfDamaged = Effect.fnUntraced(function* (
  checkout: CheckoutState,
  { reason }: Refused,
): Effect.fn.Return<void, SettleError, Firestore> {
  const damage = damageReasons.find((each) => each === reason)
  if (damage === undefined) return
  yield* settle(yield* readAgain(checkout), { ...settling, reason: damage }, (latest, moment) =>
    Result.succeed(onBlocked(latest, damage, moment)),
  )
})

/** Records what a failed call to Stripe does to the payment's money back, and gives the checkout afterwards. */
export const recordFailure = (
  known: CheckoutState,
  occasion: Occasion,
  change: MoneyChange,
): Effect.Effect<CheckoutState, SettleError, Firestore> =>
  settle(known, occasion, (checkout, moment) =>
    Result.succeed(isByCard(checkout) && checkout.moneyBack ? { moneyBack: change(checkout.moneyBack, moment) } : {}),
  ).pipe(Effect.map(({ after }) => after))

const recordFailedRead = (checkout: CheckoutState, reason: string) =>
  recordFailure(checkout, { action: "refundLookup", outcome: "UNKNOWN", reason }, afterFailedRead(reason))

export interface Claimed<Call> extends Followed {
  /** The call that this worker has the lease on, or null if none was due. */
  readonly call: Call | null
}

/**
 * The order matters. Stripe is read after the documents, and the commit fails if those have changed since. So an old
 * answer from Stripe can never overwrite what a newer one has caused.
 */
const followOnce = Effect.fnUntraced(function* <Call>(state: CheckoutState, question: Question, claim: Claim<Call>) {
  const checkout = yield* Effect.fromResult(requireSound(state))
  const intentId = isByCard(checkout) ? checkout.saga.value.paymentIntentId : null
  if (!isByCard(checkout) || intentId === null) {
    const isGivenUp = isByCard(checkout) && givesUp(checkout, question, yield* Clock.currentTimeMillis)
    const settled = yield* commitChanges(checkout, isGivenUp ? onNoIntent(checkout) : {}, settling)
    return { ...settled, intent: null, call: null }
  }

  const report = yield* Effect.tapErrorTag(
    askStripe(checkout, intentId, question),
    ["ProviderUnavailable", "Refused"],
    (failure) => recordFailedRead(checkout, codeOfFailure(failure)),
  )
  const moment = yield* currentMoment
  const changes = yield* Effect.fromResult(onStripeReport(checkout, report, moment))
  const { books } = report.intent
  const { moneyBack = changes.moneyBack, call = null } =
    changes.moneyBack && books ? claim(changes.moneyBack, books, yield* newId, moment) : {}
  return { ...(yield* commitChanges(checkout, { ...changes, moneyBack }, settling)), ...report, call }
})

/**
 * Makes a checkout's documents agree with Stripe, and in the same commit takes a lease on a call that is then due. After
 * a conflict, both the documents and Stripe are read afresh.
 */
export const followAndClaim = <Call>(
  known: CheckoutState,
  question: Question,
  claim: Claim<Call>,
): Effect.Effect<Claimed<Call>, SettlementError, Firestore | Stripe> =>
  onLatest(known, readAgain(known), (checkout) =>
    followOnce(checkout, checkout === known ? question : { ...question, answer: null }, claim),
  ).pipe(Effect.tapErrorTag("Refused", (refusal) => signalIfDamaged(known, refusal)))

/** The same with no claim. It may be run any number of times, and by any number of workers at once. */
export const followStripe = (
  known: CheckoutState,
  question: Question = {},
): Effect.Effect<Followed, SettlementError, Firestore | Stripe> =>
  followAndClaim(known, question, (moneyBack) => ({ moneyBack, call: null }))

/** What came of following Stripe, as the public programs report it. */
export const settlementOf = ({
  before,
  changes,
  after,
  isNews,
  intent,
}: Omit<Settled, "written"> & { readonly intent: Pick<Intent, "status"> | null }): Settlement => {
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
        onSuccess: ({ after, intent }) => ({ checkout: after, intent: Result.succeed(intent) }),
        onFailure: (error) => ({ checkout, intent: Result.fail(error) }),
      })
