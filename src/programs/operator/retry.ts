/** The commands that try a stalled or frozen payment again. */
import * as Arr from "effect/Array"
import * as Clock from "effect/Clock"
import * as Effect from "effect/Effect"
import * as Schema from "effect/Schema"
import * as Stream from "effect/Stream"
import type { Refused, StoreUnavailable } from "../../domain/errors.ts"
import { callback, type InvalidInput, parseInput } from "../../domain/input.ts"
import { isStuck } from "../../domain/payment/documents.ts"
import type { CommandResult, PaymentIncidentSummary, RetryAllResult } from "../../domain/results.ts"
import { hasDeparted } from "../../domain/time.ts"
import type { Firestore } from "../../services/Firestore.ts"
import { Policy } from "../../services/Policy.ts"
import type { Stripe } from "../../services/Stripe.ts"
import { withinAttempt } from "../../support/deadlines.ts"
import { measured } from "../../support/metrics.ts"
import { handleCaptureRequest } from "../capture/handle-capture-request.ts"
import { followStripe, type SettlementError } from "../settlement/follow-stripe.ts"
import { readDeparture } from "../shared/departure.ts"
import { paced } from "../shared/sweep.ts"
import { CommandInput, CommandOptions, type CommandRefusal, commandResult, settleCommand } from "./command.ts"
import { listPaymentIncidents } from "./list-incidents.ts"

/** `mayChargeLate` is true only where an operator has named this very payment. */
const retry = Effect.fnUntraced(function* (command: CommandInput, mayChargeLate: boolean) {
  const { sagaId } = command
  const { checkout, written } = yield* withinAttempt(
    settleCommand(
      command,
      Effect.fnUntraced(function* ({ stored }) {
        const chargesLate =
          mayChargeLate && hasDeparted(yield* readDeparture(stored.saga), yield* Clock.currentTimeMillis)
        return { _tag: "RetryCommand", note: command.reason ?? null, chargesLate } as const
      }),
    ),
  )
  if (command.dryRun === true) return yield* commandResult(command, written)

  // If the authorisation's webhook was lost too, there is no request yet, and settlement is what creates it.
  if (!checkout.payment.request.exists) yield* withinAttempt(followStripe(sagaId))
  const capture = yield* handleCaptureRequest(sagaId)
  if (capture.code === null && checkout.stored.saga._tag !== "Missing") yield* withinAttempt(followStripe(sagaId))
  return yield* commandResult(command, written, capture)
})

/**
 * Reopens a stalled or frozen payment with no attempts, captures it at once, and then settles, so that the result shows
 * the booking without waiting for a webhook. If the capture fails again, that is in the result and is not an error, since
 * the re-drive carries on from there. This is the only way to charge a card after its departure.
 *
 * @example
 * const { booking, capture } = yield* retryPayment({ sagaId, reason: "The key is fixed" })
 */
export const retryPayment = Effect.fn("retryPayment")(function* (
  input: CommandInput,
): Effect.fn.Return<CommandResult, SettlementError | Refused<CommandRefusal>, Firestore | Stripe> {
  return yield* retry(yield* parseInput(CommandInput, input), true)
}, measured("retryPayment"))

const RetryAllOptions = Schema.Struct({
  ...CommandOptions.fields,
  onProgress: callback<(done: number, total: number) => Effect.Effect<void>>(),
})
export type RetryAllOptions = typeof RetryAllOptions.Type

/** A payment under review is captured when the review is approved. To retry it before then would only signal it again. */
const isWorthRetrying = ({ request, lastErrorCode }: PaymentIncidentSummary): boolean =>
  isStuck(request) && lastErrorCode !== "under_review"

/**
 * Retries every stalled or frozen payment whose departure is still ahead. It takes the nearest deadline first, and stays
 * within Stripe's rate limit.
 *
 * @example
 * const { retried, departed, failed } = yield* retryAllPayments({ reason: "Stripe outage" })
 */
export const retryAllPayments = Effect.fn("retryAllPayments")(function* (
  input: RetryAllOptions = {},
): Effect.fn.Return<RetryAllResult, InvalidInput | StoreUnavailable, Firestore | Stripe> {
  const { onProgress, ...options } = yield* parseInput(RetryAllOptions, input)
  const { sweepConcurrency, sweepSpacingMs } = yield* Policy
  const now = yield* Clock.currentTimeMillis
  const stuck = (yield* listPaymentIncidents).filter(isWorthRetrying)
  const departed = stuck.filter(({ departsAt }) => hasDeparted(departsAt, now))
  const due = stuck.filter(({ departsAt }) => !hasDeparted(departsAt, now))

  // A retry also settles. That is one more call to Stripe than the re-drive makes, so the retries are further apart.
  const results = yield* paced(due, options.dryRun === true ? 0 : sweepSpacingMs * 1.5).pipe(
    Stream.mapEffect(
      ({ sagaId }) =>
        Effect.result(Effect.mapError(retry({ ...options, sagaId }, false), ({ message }) => ({ sagaId, message }))),
      { concurrency: sweepConcurrency },
    ),
    Stream.zipWithIndex,
    Stream.mapEffect(([result, index]) => Effect.as(onProgress?.(index + 1, due.length) ?? Effect.void, result)),
    Stream.runCollect,
  )
  return {
    retried: Arr.getSuccesses(results),
    departed: departed.map(({ sagaId }) => sagaId),
    failed: Arr.getFailures(results),
  }
})
