/** The capture handler's rules: from what was read, to what to write. */
import { type ProviderCode, type ProviderUnavailable, Refused } from "../errors.ts"
import { type Existing, type Found, readable, type Snapshot, undecodable } from "../store/collection.ts"
import { type Patch, update, type Write } from "../store/write.ts"
import type { Instant } from "../time.ts"
import type { CaptureOutcome, CaptureRequest, Saga } from "./documents.ts"
import { type Fence, finish, hasLiveLease, overrule } from "./lease.ts"
import { type Proven, storedProof, type Verdict } from "./proof.ts"
import { hasDeparted } from "./seats.ts"

export interface CaptureRecords {
  readonly request: Snapshot<CaptureRequest>
  readonly saga: Snapshot<Saga>
}

/** How an attempt ends. */
export type Ending =
  | { readonly outcome: "CAPTURED" | "ADOPTED_ALREADY_CAPTURED"; readonly captured: Proven<"CAPTURED"> }
  | { readonly outcome: "SKIPPED_NOT_REQUESTED" | "SKIPPED_NOT_AUTHORIZED" | "LEASE_BUSY" }
  | { readonly outcome: "FROZEN"; readonly refusal: Refused }
  | { readonly outcome: "PROVIDER_UNAVAILABLE" | "STALLED"; readonly code: ProviderCode }

/** A request that may be attempted. */
export interface Ready {
  readonly request: Found<CaptureRequest>
  readonly saga: Found<Saga>
  readonly intentId: string
}

const frozen = (refusal: Refused): Ending => ({ outcome: "FROZEN", refusal })
const unknown = (code: ProviderCode): Ending => ({ outcome: "PROVIDER_UNAVAILABLE", code })

/** A row whose state cannot be read is taken for an open one, so that it is frozen and not forgotten. */
export const isRequested = (request: Snapshot<CaptureRequest>): request is Existing<CaptureRequest> =>
  request._tag !== "Missing" && (readable(request).state ?? "REQUESTED") === "REQUESTED"

export const checkPreconditions = ({ request, saga }: CaptureRecords, now: Instant): Ready | Ending => {
  if (!isRequested(request)) return { outcome: "SKIPPED_NOT_REQUESTED" }
  if (request._tag === "Undecodable") return frozen(undecodable(request))
  if (saga._tag === "Undecodable") return frozen(undecodable(saga))
  if (saga._tag === "Missing") return { outcome: "SKIPPED_NOT_AUTHORIZED" }

  const { status, paymentIntentId } = saga.value
  const captured = storedProof(saga.value)
  if (captured !== null) return { outcome: "ADOPTED_ALREADY_CAPTURED", captured }
  if (status !== "AUTHORIZED" && status !== "RUNNING") return { outcome: "SKIPPED_NOT_AUTHORIZED" }
  if (paymentIntentId === null) return frozen(undecodable(saga))
  if (hasLiveLease(saga.value, now)) return { outcome: "LEASE_BUSY" }
  return { request, saga, intentId: paymentIntentId }
}

/** What a read of the intent means. Null when the money is there to be captured. */
export const endingOfRead = (verdict: Verdict): Ending | null => {
  switch (verdict._tag) {
    case "Capturable":
      return null
    case "Paid":
      return { outcome: "ADOPTED_ALREADY_CAPTURED", captured: verdict.captured }
    case "UnderReview":
      return frozen(new Refused({ reason: "under_review" }))
    case "Refunded":
      return frozen(new Refused({ reason: "refunded" }))
    case "Irregular":
    case "WronglyAuthorized":
      return frozen(new Refused({ reason: verdict.reason }))
    case "Canceled":
    case "Waiting":
      return { outcome: "SKIPPED_NOT_AUTHORIZED" }
    case "Unknown":
      return unknown("unsettled")
  }
}

/** Nobody is charged for a departure that has left, unless an operator has said so. */
export const endingIfDeparted = ({ request }: Ready, departsAt: Instant | null, now: Instant): Ending | null =>
  hasDeparted(departsAt, now) && typeof request.value.lateCaptureApprovedAt !== "number"
    ? frozen(new Refused({ reason: "departed" }))
    : null

/** What the reply to our own capture call means. Only a `succeeded` intent says anything. */
export const endingOfCapture = (verdict: Verdict): Ending => {
  if (verdict._tag === "Paid") return { outcome: "CAPTURED", captured: verdict.captured }
  return verdict._tag === "Irregular" ? frozen(new Refused({ reason: verdict.reason })) : unknown("unsettled")
}

export const endingOfFailure = (error: ProviderUnavailable | Refused): Ending =>
  error._tag === "Refused" ? frozen(error) : unknown(error.code)

/** An unknown result on the last attempt stalls the request. */
export const stallIfLast = (ending: Ending, attempts: number, maxAttempts: number): Ending =>
  ending.outcome === "PROVIDER_UNAVAILABLE" && attempts >= maxAttempts
    ? { outcome: "STALLED", code: ending.code }
    : ending

/** A code that is safe to store and log. Where Stripe refused, it is Stripe's own. */
export const errorCodeOf = (ending: Ending): string | null => {
  if ("refusal" in ending) return ending.refusal.detail ?? ending.refusal.reason
  return "code" in ending ? ending.code : null
}

const requestPatch = (request: Snapshot<CaptureRequest>, ending: Ending): Patch<CaptureRequest> => {
  const outcome: CaptureOutcome = ending.outcome
  const lastErrorCode = errorCodeOf(ending)
  switch (ending.outcome) {
    case "CAPTURED":
    case "ADOPTED_ALREADY_CAPTURED":
      return { state: ending.captured, outcome, lastErrorCode }
    case "SKIPPED_NOT_REQUESTED":
      return request._tag !== "Missing" && (request.data["outcome"] ?? null) === null ? { outcome } : {}
    case "SKIPPED_NOT_AUTHORIZED":
      return { state: "SKIPPED", outcome }
    case "LEASE_BUSY":
      return { outcome }
    case "FROZEN":
    case "STALLED":
      return { state: ending.outcome, outcome, lastErrorCode }
    case "PROVIDER_UNAVAILABLE":
      return { outcome, lastErrorCode }
  }
}

const sagaStatusAfter = (ending: Ending): "AUTHORIZED" | "FROZEN" | Proven<"CAPTURED"> => {
  if ("captured" in ending) return ending.captured
  return ending.outcome === "FROZEN" ? "FROZEN" : "AUTHORIZED"
}

/** A precondition is recorded on the row alone. */
export const preconditionWrites = ({ request }: CaptureRecords, ending: Ending): ReadonlyArray<Write> =>
  update(request, requestPatch(request, ending))

/** A pre-flight result takes no lease. If it finds a lapsed one, it fences that worker out. */
export const preflightWrites = (ready: Ready, ending: Ending, attempts: number, at: Instant): ReadonlyArray<Write> => [
  ...update(ready.request, {
    ...requestPatch(ready.request, ending),
    ...(ending.outcome === "SKIPPED_NOT_AUTHORIZED" ? {} : { attempts }),
  }),
  ...overrule(ready.saga, sagaStatusAfter(ending), at),
]

/** A lease holder's result, or null if it has been fenced out. */
export const finishWrites = (
  fence: Fence,
  { request, saga }: CaptureRecords,
  ending: Ending,
  at: Instant,
): ReadonlyArray<Write> | null => {
  const sagaWrites = finish(fence, saga, sagaStatusAfter(ending), at)
  if (sagaWrites === null) return null
  return isRequested(request) ? [...sagaWrites, ...update(request, requestPatch(request, ending))] : sagaWrites
}
