import * as Clock from "effect/Clock"
import * as Effect from "effect/Effect"
import * as Schema from "effect/Schema"
import { LeaseBusy, ProviderUnavailable, type Refused, type StoreUnavailable } from "../../domain/errors.ts"
import { isDocumentId } from "../../domain/ids.ts"
import { decodeInput } from "../../domain/input.ts"
import {
  checkPreconditions,
  type Ending,
  endingIfDeparted,
  endingOfCapture,
  endingOfFailure,
  endingOfRead,
  type Ready,
  stallIfLast,
} from "../../domain/payments/capture.ts"
import { captureKey } from "../../domain/payments/lease.ts"
import { examine } from "../../domain/payments/proof.ts"
import type { Conflict, Firestore } from "../../services/Firestore.ts"
import { logDefect } from "../../services/log.ts"
import { Policy } from "../../services/Policy.ts"
import { withinAttempt } from "../../services/resilience.ts"
import { Stripe } from "../../services/Stripe.ts"
import { optimistically } from "../shared/commit.ts"
import { readDeparture } from "../shared/departure.ts"
import { claimLease, finishLease, readRecords, recordPrecondition, recordPreflight } from "./records.ts"

export type CaptureSuccess =
  | "CAPTURED"
  | "ADOPTED_ALREADY_CAPTURED"
  | "SKIPPED_NOT_REQUESTED"
  | "SKIPPED_NOT_AUTHORIZED"
export type CaptureError = ProviderUnavailable | LeaseBusy | Refused | StoreUnavailable

/** Folds whatever goes wrong around a Stripe call into an ending. A defect of ours is unknown, like an outage. */
const orEnding = <A>(
  call: Effect.Effect<A, ProviderUnavailable | Refused, Stripe>,
): Effect.Effect<A | Ending, never, Stripe> =>
  call.pipe(
    Effect.catchDefect((defect) => Effect.andThen(logDefect(defect), new ProviderUnavailable({ code: "defect" }))),
    Effect.catch((error) => Effect.succeed(endingOfFailure(error))),
  )

/** Null when the money is there to be captured. */
const readIntent = Effect.fnUntraced(function* ({ intentId, saga }: Ready) {
  const stripe = yield* Stripe
  return endingOfRead(examine(yield* stripe.retrieve(intentId), saga.value))
}, orEnding)

const sendCapture = Effect.fnUntraced(function* ({ intentId, saga }: Ready) {
  const stripe = yield* Stripe
  return endingOfCapture(examine(yield* stripe.capture(intentId, captureKey(saga.ref.id)), saga.value))
}, orEnding)

const captureOnce = Effect.fnUntraced(function* (ready: Ready): Effect.fn.Return<Ending, never, Stripe> {
  const ending = yield* sendCapture(ready)
  if (ending.outcome !== "FROZEN" || ending.refusal.reason !== "unexpected_state") return ending
  // Captured, canceled and expired are all this one error. Only a fresh read tells which, never a second capture.
  return (yield* readIntent(ready)) ?? { outcome: "PROVIDER_UNAVAILABLE", code: "unsettled" }
})

/** The handler's state path, top to bottom. Until the lease is ours, a conflict starts it again. */
const attempt = Effect.fnUntraced(function* (
  requestId: string,
): Effect.fn.Return<Ending, Conflict | StoreUnavailable, Firestore | Stripe> {
  const { maxAttempts } = yield* Policy

  const records = yield* readRecords(requestId)
  const ready = checkPreconditions(records, yield* Clock.currentTimeMillis)
  if ("outcome" in ready) return yield* recordPrecondition(records, ready)

  const begun = ready.request.value.attempts ?? 0
  const isExhausted = begun >= maxAttempts
  const attempts = isExhausted ? begun : begun + 1

  const departsAt = yield* readDeparture(ready.saga)
  const ifDeparted = Effect.map(Clock.currentTimeMillis, (now) => endingIfDeparted(ready, departsAt, now))
  const found =
    (yield* readIntent(ready)) ??
    (yield* ifDeparted) ??
    (isExhausted ? ({ outcome: "STALLED", code: "attempts_exhausted" } as const) : null)
  if (found !== null && found.outcome !== "ADOPTED_ALREADY_CAPTURED") {
    return yield* recordPreflight(ready, stallIfLast(found, attempts, maxAttempts), attempts)
  }

  const lease = yield* claimLease(ready, attempts)
  const ending = found ?? (yield* ifDeparted) ?? (yield* captureOnce(ready))
  return yield* finishLease(lease, stallIfLast(ending, attempts, maxAttempts))
})

const report = (ending: Ending, sagaId: string): Effect.Effect<CaptureSuccess, CaptureError> => {
  switch (ending.outcome) {
    case "CAPTURED":
    case "ADOPTED_ALREADY_CAPTURED":
    case "SKIPPED_NOT_REQUESTED":
    case "SKIPPED_NOT_AUTHORIZED":
      return Effect.succeed(ending.outcome)
    case "LEASE_BUSY":
      return Effect.fail(new LeaseBusy({ sagaId }))
    case "FROZEN":
      return Effect.fail(ending.refusal)
    case "PROVIDER_UNAVAILABLE":
      return Effect.fail(new ProviderUnavailable({ code: ending.code }))
    case "STALLED":
      return Effect.fail(new ProviderUnavailable({ code: ending.code, stalled: true }))
  }
}

/**
 * Makes one attempt to capture the payment that a capture request names. Any number of workers may run it for one
 * request, at any time: the card is captured once.
 *
 * Every failure but `StoreUnavailable` is on the row before it is raised. `Refused` means that the row is frozen.
 * It never confirms a booking or moves a seat; settlement does.
 */
export const capturePayment: (requestId: string) => Effect.Effect<CaptureSuccess, CaptureError, Firestore | Stripe> =
  Effect.fn("capturePayment")(function* (requestId) {
    yield* Effect.fromResult(decodeInput(Schema.Struct({ requestId: Schema.String }), { requestId }))
    if (!isDocumentId(requestId)) return "SKIPPED_NOT_REQUESTED"
    yield* Effect.annotateCurrentSpan({ requestId })
    return yield* report(yield* withinAttempt(optimistically(attempt(requestId))), requestId)
  })
