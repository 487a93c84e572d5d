/** What each result of a capture attempt writes to the request and the saga. */
import { codeOfFailure } from "../base/errors.ts"
import type { Instant } from "../base/time.ts"
import { type Patch, update, type Write } from "../store/write.ts"
import { type CaptureRecords, type CaptureResult, isRequested, type Ready } from "./capture.ts"
import type { CaptureRequest } from "./documents.ts"
import type { Fence } from "./fence.ts"
import { finish, overrule, type StatusAfterCapture } from "./lease.ts"

interface Consequences {
  readonly request: Patch<CaptureRequest>
  readonly sagaStatus: StatusAfterCapture
  /** A code that is safe to store and log. Where Stripe refused, it is Stripe's own. */
  readonly errorCode: string | null
}

export const consequencesOf = (result: CaptureResult): Consequences => {
  const { outcome } = result
  switch (result.outcome) {
    case "CAPTURED":
    case "ADOPTED_ALREADY_CAPTURED":
      return {
        request: { state: result.captured, outcome, lastErrorCode: null },
        sagaStatus: result.captured,
        errorCode: null,
      }
    case "SKIPPED_NOT_AUTHORIZED":
      return { request: { state: "SKIPPED", outcome }, sagaStatus: "AUTHORIZED", errorCode: null }
    case "SKIPPED_NOT_REQUESTED":
    case "LEASE_BUSY":
      return { request: { outcome }, sagaStatus: "AUTHORIZED", errorCode: null }
    case "FROZEN": {
      const errorCode = codeOfFailure(result.refusal)
      return { request: { state: "FROZEN", outcome, lastErrorCode: errorCode }, sagaStatus: "FROZEN", errorCode }
    }
    case "STALLED":
      return {
        request: { state: "STALLED", outcome, lastErrorCode: result.code },
        sagaStatus: "AUTHORIZED",
        errorCode: result.code,
      }
    case "PROVIDER_UNAVAILABLE":
      return { request: { outcome, lastErrorCode: result.code }, sagaStatus: "AUTHORIZED", errorCode: result.code }
  }
}

/**
 * A failed precondition is recorded on the request alone. A request that has finished keeps the outcome that it has, so
 * that a repeated trigger does not overwrite CAPTURED with SKIPPED_NOT_REQUESTED.
 */
export const preconditionWrites = ({ request }: CaptureRecords, result: CaptureResult): ReadonlyArray<Write> => {
  const hasOutcome = request._tag !== "Missing" && (request.data["outcome"] ?? null) !== null
  return result.outcome === "SKIPPED_NOT_REQUESTED" && hasOutcome ? [] : update(request, consequencesOf(result).request)
}

/** A result from the pre-flight read takes no lease. If the saga has an expired one, its worker is fenced out. */
export const preflightWrites = (
  { request, saga, attempts }: Ready,
  result: CaptureResult,
  at: Instant,
): ReadonlyArray<Write> => {
  const consequences = consequencesOf(result)
  const counted = result.outcome === "SKIPPED_NOT_AUTHORIZED" ? {} : { attempts }
  return [...update(request, { ...consequences.request, ...counted }), ...overrule(saga, consequences.sagaStatus, at)]
}

/** The writes for the result of the worker that holds the lease, or null if that worker has been fenced out. */
export const finishWrites = (
  fence: Fence,
  { request, saga }: CaptureRecords,
  result: CaptureResult,
  at: Instant,
): ReadonlyArray<Write> | null => {
  const consequences = consequencesOf(result)
  const answer = result.outcome === "CAPTURED" ? { feeTakenMinor: result.feeTakenMinor } : {}
  const sagaWrites = finish(fence, saga, consequences.sagaStatus, at, answer)
  if (sagaWrites === null) return null
  return isRequested(request) ? [...sagaWrites, ...update(request, consequences.request)] : sagaWrites
}
