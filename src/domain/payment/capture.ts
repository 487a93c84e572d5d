/** The capture handler's decisions, in the order in which it makes them. They are pure functions. */
import * as Schema from "effect/Schema"
import { type ProviderCode, type ProviderUnavailable, Refused, type StripeRefusal } from "../base/errors.ts"
import { hasDeparted, type Instant } from "../base/time.ts"
import { type Existing, type Found, readable, type Snapshot, undecodable } from "../store/collection.ts"
import type { Proven } from "../store/proven.ts"
import { captureOutcomes, type CaptureRequest, type Saga } from "./documents.ts"
import { hasLiveLease } from "./fence.ts"
import type { Intent } from "./intent.ts"
import { examine, type Irregularity, storedProof, type Verdict } from "./proof.ts"

export interface CaptureRecords {
  readonly request: Snapshot<CaptureRequest>
  readonly saga: Snapshot<Saga>
}

/** Why a capture is frozen for an operator. */
export type FreezeReason =
  | StripeRefusal
  | Irregularity
  | "record_undecodable"
  | "refunded"
  | "under_review"
  | "departed"

/** How one attempt has ended. */
export type CaptureResult =
  | { readonly outcome: "CAPTURED"; readonly captured: Proven<"CAPTURED">; readonly feeTakenMinor: number }
  | { readonly outcome: "ADOPTED_ALREADY_CAPTURED"; readonly captured: Proven<"CAPTURED"> }
  | { readonly outcome: "SKIPPED_NOT_REQUESTED" | "SKIPPED_NOT_AUTHORIZED" }
  | { readonly outcome: "LEASE_BUSY"; readonly sagaId: string }
  | { readonly outcome: "FROZEN"; readonly refusal: Refused<FreezeReason> }
  | { readonly outcome: "PROVIDER_UNAVAILABLE" | "STALLED"; readonly code: ProviderCode }

const frozen = (reason: FreezeReason): CaptureResult => ({ outcome: "FROZEN", refusal: new Refused({ reason }) })

/** Stripe has answered, but with an intent that is neither paid nor definitely unpaid. */
export const unsettled: CaptureResult = { outcome: "PROVIDER_UNAVAILABLE", code: "unsettled" }

/** The attempt ends here, with this result. */
interface Stop {
  readonly _tag: "Stop"
  readonly result: CaptureResult
}

export const stop = (result: CaptureResult): Stop => ({ _tag: "Stop", result })

/** The request is open, its saga is authorised, and no other worker holds the lease. */
export interface Ready extends CaptureRecords {
  readonly _tag: "Ready"
  readonly request: Found<CaptureRequest>
  readonly saga: Found<Saga>
  readonly intentId: string
  /** How many attempts the request will have had, counting this one. */
  readonly attempts: number
  readonly isLastAttempt: boolean
  /** Earlier attempts have used up the limit, because their workers died. This run may read Stripe, but not capture. */
  readonly isExhausted: boolean
}

/**
 * A request whose state does not decode is treated as open, so that it is frozen and signalled rather than forgotten.
 */
export const isRequested = (request: Snapshot<CaptureRequest>): request is Existing<CaptureRequest> =>
  request._tag !== "Missing" && (readable(request).state ?? "REQUESTED") === "REQUESTED"

/** Decides from the stored documents alone whether an attempt may begin. */
export const checkPreconditions = (
  { request, saga }: CaptureRecords,
  now: Instant,
  maxAttempts: number,
): Ready | Stop => {
  if (!isRequested(request)) return stop({ outcome: "SKIPPED_NOT_REQUESTED" })
  if (request._tag === "Undecodable") return stop({ outcome: "FROZEN", refusal: undecodable(request) })
  if (saga._tag === "Undecodable") return stop({ outcome: "FROZEN", refusal: undecodable(saga) })
  if (saga._tag === "Missing") return stop({ outcome: "SKIPPED_NOT_AUTHORIZED" })

  const { status, paymentIntentId: intentId } = saga.value
  const captured = storedProof(saga)
  if (captured !== null) return stop({ outcome: "ADOPTED_ALREADY_CAPTURED", captured })
  if (status !== "AUTHORIZED" && status !== "RUNNING") return stop({ outcome: "SKIPPED_NOT_AUTHORIZED" })
  if (intentId === null) return stop({ outcome: "FROZEN", refusal: undecodable(saga) })
  if (hasLiveLease(saga.value, now)) return stop({ outcome: "LEASE_BUSY", sagaId: saga.ref.id })

  const begun = request.value.attempts ?? 0
  const isExhausted = begun >= maxAttempts
  const attempts = isExhausted ? begun : begun + 1
  return { _tag: "Ready", request, saga, intentId, attempts, isLastAttempt: attempts >= maxAttempts, isExhausted }
}

/** What to do after reading the intent from Stripe. */
export type NextStep =
  /** The card is authorised for the right amount, so charge it. */
  | { readonly _tag: "Capture" }
  /** Stripe already has the money, from an earlier attempt or the Dashboard. Record that, and charge nothing. */
  | { readonly _tag: "Adopt"; readonly result: CaptureResult }
  | Stop

export const nextStepFor = (verdict: Verdict): NextStep => {
  switch (verdict._tag) {
    case "Capturable":
      return { _tag: "Capture" }
    case "Paid":
      return { _tag: "Adopt", result: { outcome: "ADOPTED_ALREADY_CAPTURED", captured: verdict.captured } }
    case "UnderReview":
      return stop(frozen("under_review"))
    case "Refunded":
      return stop(frozen("refunded"))
    case "Irregular":
    case "WronglyAuthorized":
      return stop(frozen(verdict.reason))
    case "Canceled":
    case "Waiting":
      return stop({ outcome: "SKIPPED_NOT_AUTHORIZED" })
    case "Unknown":
      return stop(unsettled)
  }
}

/**
 * Whether a card that could be charged may be charged now. It may not once its departure has left, unless an operator
 * has said so, and it may not once the request has used up its attempts.
 */
export const permitCapture = (
  { request, isExhausted }: Ready,
  departsAt: Instant | null,
  now: Instant,
): Exclude<NextStep, { _tag: "Adopt" }> => {
  const isApprovedLate = typeof request.value.lateCaptureApprovedAt === "number"
  if (hasDeparted(departsAt, now) && !isApprovedLate) return stop(frozen("departed"))
  return isExhausted ? stop({ outcome: "STALLED", code: "attempts_exhausted" }) : { _tag: "Capture" }
}

/** What the reply to our own capture call means. Only an intent that has succeeded is a definite answer. */
export const resultOfCapture = (reply: Intent, { saga }: Ready): CaptureResult => {
  const verdict = examine(reply, saga)
  if (verdict._tag === "Paid") return { outcome: "CAPTURED", captured: verdict.captured, feeTakenMinor: reply.feeMinor }
  return verdict._tag === "Irregular" ? frozen(verdict.reason) : unsettled
}

/** A definite no from Stripe freezes the request. Any other failure leaves it open for another attempt. */
export const resultOfFailure = (error: ProviderUnavailable | Refused<StripeRefusal>): CaptureResult =>
  error._tag === "Refused"
    ? { outcome: "FROZEN", refusal: error }
    : { outcome: "PROVIDER_UNAVAILABLE", code: error.code }

/** An unknown result on the last attempt stalls the request, which hands it to an operator. */
export const stallIfLast = (result: CaptureResult, { isLastAttempt }: Ready): CaptureResult =>
  result.outcome === "PROVIDER_UNAVAILABLE" && isLastAttempt ? { outcome: "STALLED", code: result.code } : result

export const CaptureSuccess = Schema.Literals([
  "CAPTURED",
  "ADOPTED_ALREADY_CAPTURED",
  "SKIPPED_NOT_REQUESTED",
  "SKIPPED_NOT_AUTHORIZED",
])
export type CaptureSuccess = typeof CaptureSuccess.Type

/**
 * FAILED is not one of the capture handler's outcomes. It means that the store gave no answer, so the outcome is
 * unknown.
 */
export const CaptureReport = Schema.Struct({
  outcome: Schema.Literals([...captureOutcomes, "FAILED"]),
  code: Schema.NullOr(Schema.String),
})
export type CaptureReport = typeof CaptureReport.Type
