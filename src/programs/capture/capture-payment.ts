/** The capture handler. Start with `attempt`, which is its whole state path. */
import * as Clock from "effect/Clock"
import * as Effect from "effect/Effect"
import * as Result from "effect/Result"
import * as Schema from "effect/Schema"
import {
  LeaseBusy,
  ProviderUnavailable,
  type Refused,
  type StoreUnavailable,
  type Transient,
} from "../../domain/base/errors.ts"
import { isDocumentId } from "../../domain/base/ids.ts"
import { parseInput } from "../../domain/base/input.ts"
import type { Instant } from "../../domain/base/time.ts"
import {
  type CaptureReport,
  type CaptureResult,
  type CaptureSuccess,
  checkPreconditions,
  type FreezeReason,
  type NextStep,
  nextStepFor,
  permitCapture,
  type Ready,
  resultOfCapture,
  resultOfFailure,
  stop,
  unsettled,
} from "../../domain/payment/capture.ts"
import { captureKey } from "../../domain/payment/lease.ts"
import { examine } from "../../domain/payment/proof.ts"
import type { Conflict, Firestore } from "../../services/Firestore.ts"
import { Policy } from "../../services/Policy.ts"
import { type Stripe, type StripeCall, useStripe } from "../../services/Stripe.ts"
import { withinAttempt } from "../../support/deadlines.ts"
import { logDefect } from "../../support/log.ts"
import { measured } from "../../support/metrics.ts"
import { retryOnConflict } from "../../support/retries.ts"
import { readDeparture } from "../shared/departure.ts"
import {
  claimLease,
  finishLease,
  type Lease,
  readCaptureRecords,
  recordPrecondition,
  recordWithoutLease,
} from "./records.ts"

/** Turns whatever goes wrong around a Stripe call into a result. A defect of ours counts as unknown, like an outage. */
const failureAsResult = <A>(call: StripeCall<A>): Effect.Effect<Result.Result<A, CaptureResult>> =>
  call.pipe(
    Effect.catchDefect((defect) => Effect.andThen(logDefect(defect), new ProviderUnavailable({ code: "defect" }))),
    Effect.mapError(resultOfFailure),
    Effect.result,
  )

const readNextStep = Effect.fnUntraced(function* ({
  intentId,
  saga,
}: Ready): Effect.fn.Return<NextStep, never, Stripe> {
  const stripe = yield* useStripe
  const reply = yield* failureAsResult(Effect.suspend(() => stripe.retrieve(intentId)))
  return Result.match(reply, { onSuccess: (intent) => nextStepFor(examine(intent, saga)), onFailure: stop })
})

/**
 * Asks Stripe what there is to do. This comes before the lease, so an outage costs an attempt and blocks no other
 * worker.
 */
const preflight = Effect.fnUntraced(function* (
  ready: Ready,
  departsAt: Instant | null,
): Effect.fn.Return<NextStep, never, Stripe> {
  const next = yield* readNextStep(ready)
  return next._tag === "Capture" ? permitCapture(ready, departsAt, yield* Clock.currentTimeMillis) : next
})

/** The only code that charges a card. It takes a lease, so it cannot be called without one. */
const captureUnder = Effect.fnUntraced(function* (
  { ready }: Lease,
  departsAt: Instant | null,
): Effect.fn.Return<CaptureResult, never, Stripe> {
  // Claiming the lease took time, in which the departure may have left.
  const permission = permitCapture(ready, departsAt, yield* Clock.currentTimeMillis)
  if (permission._tag === "Stop") return permission.result

  const stripe = yield* useStripe
  const reply = yield* failureAsResult(
    Effect.suspend(() => stripe.capture(ready.intentId, captureKey(ready.saga.ref.id))),
  )
  if (Result.isSuccess(reply)) return resultOfCapture(reply.success, ready)
  if (reply.failure.outcome !== "FROZEN" || reply.failure.refusal.reason !== "unexpected_state") return reply.failure

  // Stripe gives this one error whether the intent was captured, was canceled or has expired. A fresh read tells which.
  const next = yield* readNextStep(ready)
  return next._tag === "Capture" ? unsettled : next.result
})

/**
 * One attempt, from the request to its recorded result. If a commit meets a conflict before the lease is ours, it
 * starts again.
 */
const attempt = Effect.fnUntraced(function* (
  requestId: string,
): Effect.fn.Return<CaptureResult, Conflict | StoreUnavailable, Firestore | Stripe> {
  const { maxAttempts } = yield* Policy

  // 1. The request must be open, its saga must be authorised, and no other worker may hold the lease.
  const records = yield* readCaptureRecords(requestId)
  const ready = checkPreconditions(records, yield* Clock.currentTimeMillis, maxAttempts)
  if (ready._tag === "Stop") return yield* recordPrecondition(records, ready.result)

  // 2. Stripe says whether the card is to be charged, has been charged already, or cannot be.
  const departsAt = yield* readDeparture(ready.saga)
  const next = yield* preflight(ready, departsAt)
  if (next._tag === "Stop") return yield* recordWithoutLease(ready, next.result)

  // 3. Only one worker wins the lease. A success is always recorded under it, so adopting takes it too.
  const lease = yield* claimLease(ready)

  // 4. That worker charges the card, or adopts the charge that Stripe already has.
  const result = next._tag === "Adopt" ? next.result : yield* captureUnder(lease, departsAt)

  // 5. The result is recorded, unless the worker has been fenced out meanwhile.
  return yield* finishLease(lease, result)
}, retryOnConflict)

export type CaptureError = ProviderUnavailable | LeaseBusy | Refused<FreezeReason | "invalid_input"> | StoreUnavailable

/** Puts a result into Effect's success channel or its error channel. */
const conclude = (result: CaptureResult): Effect.Effect<CaptureSuccess, CaptureError> => {
  switch (result.outcome) {
    case "CAPTURED":
    case "ADOPTED_ALREADY_CAPTURED":
    case "SKIPPED_NOT_REQUESTED":
    case "SKIPPED_NOT_AUTHORIZED":
      return Effect.succeed(result.outcome)
    case "LEASE_BUSY":
      return Effect.fail(new LeaseBusy({ sagaId: result.sagaId }))
    case "FROZEN":
      return Effect.fail(result.refusal)
    case "PROVIDER_UNAVAILABLE":
      return Effect.fail(new ProviderUnavailable({ code: result.code }))
    case "STALLED":
      return Effect.fail(new ProviderUnavailable({ code: result.code, stalled: true }))
  }
}

/** How an error is named in logs and metrics. */
export const reportOfError = (error: Refused | Transient | LeaseBusy): CaptureReport => {
  switch (error._tag) {
    case "LeaseBusy":
      return { outcome: "LEASE_BUSY", code: null }
    case "Refused":
      return { outcome: error.reason === "invalid_input" ? "FAILED" : "FROZEN", code: error.reason }
    case "ProviderUnavailable":
      return { outcome: error.stalled === true ? "STALLED" : "PROVIDER_UNAVAILABLE", code: error.code }
    case "StoreUnavailable":
      return { outcome: "FAILED", code: error.code }
  }
}

const RequestIdInput = Schema.Struct({ requestId: Schema.String })

/**
 * Makes one attempt to capture the payment that a capture request names. Any number of workers may run it for one
 * request, at any time, and the card is still captured once. It never confirms a booking or moves a seat, which is
 * settlement's job.
 *
 * What Stripe answered is recorded on the request before an error is raised, unless the worker has been fenced out.
 * Apart from `invalid_input`, a `Refused` means that the request is now frozen.
 *
 * @example
 * const outcome = yield* capturePayment(sagaId).pipe(Effect.catchTag("LeaseBusy", () => Effect.succeed("later")))
 */
export const capturePayment = Effect.fn("capturePayment")(
  function* (requestId: string): Effect.fn.Return<CaptureSuccess, CaptureError, Firestore | Stripe> {
    yield* parseInput(RequestIdInput, { requestId })
    if (!isDocumentId(requestId)) return "SKIPPED_NOT_REQUESTED"
    yield* Effect.annotateCurrentSpan({ requestId })
    const result = yield* attempt(requestId)
    return yield* conclude(result)
  },
  withinAttempt,
  measured("capturePayment", (error) => reportOfError(error).outcome),
)
