/** Makes a checkout's documents agree with Stripe. */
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
import { type CheckoutState, isByCard } from "../../domain/booking/checkout-state.ts"
import { onNoIntent } from "../../domain/booking/follow-intent.ts"
import { onBlocked } from "../../domain/booking/on-poll.ts"
import { onStripeReport } from "../../domain/booking/on-stripe-report.ts"
import { afterFailedRead } from "../../domain/money/failures.ts"
import type { Depth, Intent, Report } from "../../domain/payment/intent.ts"
import type { Settlement } from "../../domain/results.ts"
import { readable } from "../../domain/store/collection.ts"
import type { Firestore } from "../../services/Firestore.ts"
import { currentMoment } from "../../services/Policy.ts"
import type { Stripe, StripeError } from "../../services/Stripe.ts"
import { onLatest } from "../../support/retries.ts"
import { askStripe, givesUp, type Question } from "./ask-stripe.ts"
import type { Occasion, SettleError } from "./commit-changes.ts"
import { readAgain } from "./read-checkout.ts"
import { commitDecision, record, recordMoney, requireSound, type Settled } from "./settle.ts"

export type SettlementError = ProviderUnavailable | Refused<StripeRefusal | Damage> | StoreUnavailable

export interface Followed extends Settled {
  /** Null if the checkout has no intent to ask about. */
  readonly intent: Intent | null
  readonly isCanceledByUs?: true
}

type Following = Effect.Effect<Followed, SettlementError, Firestore | Stripe>

export const settling: Occasion = { action: "paymentSettle" }

export const signalIfDamaged = Effect.fnUntraced(function* (
  checkout: CheckoutState,
  { reason }: Refused,
): Effect.fn.Return<void, SettleError, Firestore> {
  const damage = damageReasons.find((each) => each === reason)
  if (damage === undefined) return
  yield* record(yield* readAgain(checkout), { ...settling, reason: damage }, (latest, moment) =>
    onBlocked(latest, damage, moment),
  )
})

export const recordFailedRead =
  (checkout: CheckoutState) =>
  (failure: StripeError): Effect.Effect<CheckoutState, SettleError, Firestore> => {
    const reason = codeOfFailure(failure)
    return recordMoney(checkout, { action: "refundLookup", outcome: "UNKNOWN", reason }, afterFailedRead(reason))
  }

/** One commit records what Stripe has said, and whatever follows from it. */
const commitReport = Effect.fnUntraced(function* (state: CheckoutState, report: Report) {
  const checkout = yield* requireSound(state)
  const changes = isByCard(checkout)
    ? yield* Effect.fromResult(onStripeReport(checkout, report, yield* currentMoment))
    : {}
  return { ...(yield* commitDecision(checkout, changes, settling)), ...report }
})

const askAndCommit = Effect.fnUntraced(function* (state: CheckoutState, question: Question) {
  const checkout = yield* requireSound(state)
  const intentId = isByCard(checkout) ? checkout.saga.value.paymentIntentId : null
  if (!isByCard(checkout) || intentId === null) {
    const isGivenUp = isByCard(checkout) && givesUp(checkout, question, yield* Clock.currentTimeMillis)
    return { ...(yield* commitDecision(checkout, isGivenUp ? onNoIntent(checkout) : {}, settling)), intent: null }
  }
  const report = yield* Effect.tapErrorTag(
    askStripe(checkout, intentId, question),
    ["ProviderUnavailable", "Refused"],
    recordFailedRead(checkout),
  )
  return yield* commitReport(checkout, report)
})

/** Settles a checkout on what Stripe says now. It may be run any number of times, and by any number of workers at once. */
export const followStripe = (known: CheckoutState, question: Question = {}): Following =>
  onLatest(known, readAgain(known), (checkout) => askAndCommit(checkout, question)).pipe(
    Effect.tapErrorTag("Refused", (refusal) => signalIfDamaged(known, refusal)),
  )

/**
 * Settles a checkout on Stripe's reply to our own capture, which saves a read. If someone else has changed the checkout
 * meanwhile, they may have known something newer, so Stripe is read after all.
 */
export const followCapture = (checkout: CheckoutState, intent: Intent): Following =>
  commitReport(checkout, { intent }).pipe(
    Effect.tapErrorTag("Refused", (refusal) => signalIfDamaged(checkout, refusal)),
    Effect.catchTag("Conflict", () => Effect.flatMap(readAgain(checkout), followStripe)),
  )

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
