/**
 * Sends one refund to Stripe, with the discipline of a capture: a lease, a fence, five attempts, and unknown is never
 * success.
 *
 * One thing differs. Stripe refuses a second capture, but it would pay a second part refund once the idempotency key
 * has expired. So every attempt first looks for its own refund among those that Stripe has.
 */
import * as Effect from "effect/Effect"
import { damageReasons } from "../../domain/booking/fact.ts"
import type { StoreUnavailable } from "../../domain/errors.ts"
import { type Fence, fenceOf } from "../../domain/payment/fence.ts"
import { claimRefund } from "../../domain/payment/lease.ts"
import { attemptDueAt, type RefundAttempt, refunds } from "../../domain/payment/refund.ts"
import { afterCommit } from "../../domain/store/write.ts"
import { Conflict, Firestore } from "../../services/Firestore.ts"
import { Policy } from "../../services/Policy.ts"
import { Stripe, type StripeError } from "../../services/Stripe.ts"
import { retryOnConflict } from "../../support/retries.ts"
import { followStripe, type SettlementError } from "../settlement/follow-stripe.ts"
import { moneyBackAfter, settle } from "../settlement/settle.ts"
import { newStamp } from "../shared/commit.ts"

interface RefundLease {
  readonly owner: string
  readonly fence: Fence
  /** Earlier attempts have used up the limit, because their workers died. This one may look, but not send. */
  readonly isExhausted: boolean
}

/** Takes the refund's lease, or gives null if it is not due or another worker has it. */
const claimIfDue = Effect.fnUntraced(function* (
  refundId: string,
): Effect.fn.Return<RefundLease | null, Conflict | StoreUnavailable, Firestore> {
  const store = yield* Firestore
  const { leaseMs, maxAttempts } = yield* Policy
  const [row] = yield* store.get(refunds.doc(refundId))
  const { id: owner, at } = yield* newStamp
  if (row._tag !== "Found" || (attemptDueAt(row.value) ?? Infinity) > at) return null

  const isExhausted = row.value.attempts >= maxAttempts
  const writes = claimRefund(row, owner, at + leaseMs, row.value.attempts + (isExhausted ? 0 : 1))
  const claimed = yield* store.commit(writes).pipe(
    Effect.map((versions) => afterCommit(row, writes, versions)),
    // If the claim landed and its reply was lost, it was sent again and conflicted with itself. The lease then has our
    // name.
    Effect.catchTag("Conflict", () => Effect.map(store.get(row.ref), ([fresh]) => fresh)),
  )
  const fence = fenceOf(claimed, owner)
  return fence === null ? yield* new Conflict() : { owner, fence, isExhausted }
}, retryOnConflict)

/**
 * Stripe replays a refusal under the same idempotency key, so a refused refund needs a new key. That does not apply if
 * it was never sent, or after a 404, which means that the API key is for another account.
 */
const attemptOf = (error: StripeError, wasSent: boolean): RefundAttempt =>
  error._tag === "ProviderUnavailable"
    ? { _tag: "Unknown", code: error.code }
    : { _tag: "Declined", code: error.detail ?? error.reason, spendsKey: wasSent && error.reason !== "intent_missing" }

const isStripeError = (error: SettlementError): error is StripeError =>
  error._tag === "ProviderUnavailable" ||
  (error._tag === "Refused" && !damageReasons.some((damage) => damage === error.reason))

/** Makes one attempt if one is due. If Stripe's answer is unknown, that is recorded, and then raised. */
export const sendRefund = Effect.fn("sendRefund")(function* (
  sagaId: string,
  refundId: string,
): Effect.fn.Return<void, SettlementError, Firestore | Stripe> {
  // 1. Only one worker wins the lease.
  const lease = yield* claimIfDue(refundId)
  if (lease === null) return
  const record = (attempt: RefundAttempt) =>
    settle(sagaId, () => Effect.succeed({ _tag: "RefundAttempted", refundId, fence: lease.fence, attempt } as const))
  const recordFailure = (wasSent: boolean) => (error: SettlementError) =>
    isStripeError(error) ? record(attemptOf(error, wasSent)) : Effect.void

  // 2. Following Stripe's books adopts the refund if Stripe has it already. That, like any other change, ends our
  // lease.
  const looked = yield* Effect.tapError(followStripe(sagaId, "record_books"), recordFailure(false))
  const refund = moneyBackAfter(looked).refunds.find(({ id }) => id === refundId)
  if (refund?.lease?.owner !== lease.owner) return
  if (looked.fact._tag !== "StripeReported" || looked.fact.intent.books === null) {
    return yield* Effect.asVoid(record({ _tag: "Declined", code: "unexpected_state", spendsKey: false }))
  }
  if (lease.isExhausted)
    return yield* Effect.asVoid(record({ _tag: "Unknown", code: refund.lastErrorCode ?? "attempts_exhausted" }))

  // 3. Stripe does not have it, so it is sent, and the answer is recorded unless this worker has been fenced out.
  const stripe = yield* Stripe
  const atStripe = yield* Effect.tapError(stripe.refund(looked.fact.intent.id, refund), recordFailure(true))
  yield* record({ _tag: "Sent", atStripe })
})
