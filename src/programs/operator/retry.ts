/** The commands that try a stalled or frozen payment again. */
import * as Arr from "effect/Array"
import * as Clock from "effect/Clock"
import * as Effect from "effect/Effect"
import * as Schema from "effect/Schema"
import * as Stream from "effect/Stream"
import type { Damage } from "../../domain/booking/fact.ts"
import { CommandInput, CommandOptions } from "../../domain/booking/input.ts"
import type { Refused, StoreUnavailable, StripeRefusal } from "../../domain/errors.ts"
import { callback, type InvalidInput, parseInput } from "../../domain/input.ts"
import { isStuck } from "../../domain/payment/documents.ts"
import { isUnresolvedFailure } from "../../domain/payment/refund.ts"
import type { CommandResult, PaymentIncidentSummary, RetryAllResult } from "../../domain/results.ts"
import { hasDeparted } from "../../domain/time.ts"
import type { Firestore } from "../../services/Firestore.ts"
import { Policy } from "../../services/Policy.ts"
import type { Stripe } from "../../services/Stripe.ts"
import { withinAttempt } from "../../support/deadlines.ts"
import { measured } from "../../support/metrics.ts"
import { handleCaptureRequest } from "../capture/handle-capture-request.ts"
import { finishPayment, tryToFinish } from "../refunds/finish-payment.ts"
import { followStripe, type Goal, type SettlementError, type StripeFact } from "../settlement/follow-stripe.ts"
import { readCheckout } from "../settlement/read-checkout.ts"
import type { Settled } from "../settlement/settle.ts"
import { readDeparture } from "../shared/departure.ts"
import { paced, refundWeight } from "../shared/sweep.ts"
import { type CommandRefusal, commandResult, settleCommand } from "./command.ts"
import { listPaymentIncidents } from "./list-incidents.ts"
import { requireAllFound } from "./unconfirmed-names.ts"

const followAndSend = (
  sagaId: string,
  goal: Goal,
): Effect.Effect<Settled<StripeFact>, SettlementError, Firestore | Stripe> =>
  withinAttempt(finishPayment(sagaId, { goal, mayOweRefunds: true }))

const retry = Effect.fnUntraced(function* (command: CommandInput, isNamed: boolean) {
  const { sagaId } = command
  const { checkout, transition, written } = yield* withinAttempt(
    settleCommand(
      command,
      Effect.fnUntraced(function* ({ stored }) {
        return {
          _tag: "RetryCommand",
          note: command.reason ?? null,
          isNamed,
          departsAt: yield* readDeparture(stored.saga),
        } as const
      }),
    ),
  )
  if (command.dryRun === true) return yield* commandResult(command, written)
  if (transition._tag !== "Reopen") {
    yield* tryToFinish(sagaId)
    return yield* commandResult(command, written)
  }

  // If the authorisation's webhook was lost too, there is no request yet, and settlement is what creates it.
  if (!checkout.payment.request.exists) yield* withinAttempt(followStripe(sagaId))
  const capture = yield* handleCaptureRequest(sagaId)
  if (capture.code === null && checkout.stored.saga._tag !== "Missing") yield* followAndSend(sagaId, "record")
  return yield* commandResult(command, written, capture)
})

/**
 * A refund that has failed or is stuck may have been made in the Dashboard since, so it is sent again only after a read
 * of Stripe.
 */
const readIfRefundStopped = Effect.fnUntraced(function* ({ sagaId, dryRun }: CommandInput) {
  const checkout = yield* readCheckout(sagaId)
  const hasStopped = checkout.moneyBack?.refunds.some((refund) => isUnresolvedFailure(refund) || isStuck(refund.state))
  if (dryRun === true || hasStopped !== true) return null
  yield* requireAllFound(checkout)
  return yield* followStripe(sagaId, "record_books", checkout)
}, withinAttempt)

/** Nothing is known to be wrong, but the records may be behind Stripe. The refusal stands only if they are not. */
const catchUpInstead = Effect.fnUntraced(function* (
  command: CommandInput,
  refusal: Refused<CommandRefusal> | Refused<StripeRefusal | Damage>,
  earlierRead: Settled<StripeFact> | null,
) {
  if (refusal.reason !== "not_applicable" || command.dryRun === true) return yield* refusal
  if ((yield* readCheckout(command.sagaId))._tag === "Damaged") return yield* refusal
  const { isNews, written } = earlierRead ?? (yield* followAndSend(command.sagaId, "record_books"))
  return isNews ? yield* commandResult(command, written) : yield* refusal
})

const readAndRetry = Effect.fnUntraced(function* (command: CommandInput, isNamed: boolean) {
  const read = yield* readIfRefundStopped(command)
  return yield* Effect.catchTag(retry(command, isNamed), "Refused", (refusal) => catchUpInstead(command, refusal, read))
})

/**
 * Tries again whatever has stopped. A stalled or frozen capture has its attempts reset, and is run at once. So is a
 * refund that is stalled or frozen, and one that failed is made anew. With nothing stopped, it brings the records up to
 * date with Stripe. This is the only way to charge a card after its departure.
 *
 * If the capture or the refund fails again, that is in the result and is not an error, since the sweeps carry on from
 * there.
 *
 * @example
 * const { booking, capture } = yield* retryPayment({ sagaId, reason: "The key is fixed" })
 */
export const retryPayment = Effect.fn("retryPayment")(function* (
  input: CommandInput,
): Effect.fn.Return<CommandResult, SettlementError | Refused<CommandRefusal>, Firestore | Stripe> {
  return yield* readAndRetry(yield* parseInput(CommandInput, input), true)
}, measured("retryPayment"))

const RetryAllOptions = Schema.Struct({
  ...CommandOptions.fields,
  onProgress: callback<(done: number, total: number) => Effect.Effect<void>>(),
})
export type RetryAllOptions = typeof RetryAllOptions.Type

/**
 * A payment under review is captured when the review is approved. To retry it before then would only signal it again.
 */
const hasStuckCapture = ({ request, lastErrorCode }: PaymentIncidentSummary): boolean =>
  isStuck(request) && lastErrorCode !== "under_review"

/**
 * Retries every stalled or frozen refund, and every such capture whose departure is still ahead. It takes the nearest
 * deadline first, and stays within Stripe's rate limit.
 *
 * @example
 * const { retried, departed, failed } = yield* retryAllPayments({ reason: "Stripe outage" })
 */
export const retryAllPayments: (
  options?: RetryAllOptions,
) => Effect.Effect<RetryAllResult, InvalidInput | StoreUnavailable, Firestore | Stripe> = Effect.fn("retryAllPayments")(
  function* (input: RetryAllOptions = {}) {
    const { onProgress, ...options } = yield* parseInput(RetryAllOptions, input)
    const { sweepConcurrency, sweepSpacingMs } = yield* Policy
    const now = yield* Clock.currentTimeMillis
    const incidents = yield* listPaymentIncidents
    const departed = incidents.filter((each) => hasStuckCapture(each) && hasDeparted(each.departsAt, now))
    const due = incidents.filter((each) => (hasStuckCapture(each) ? !departed.includes(each) : each.hasStuckRefund))

    // A retry also settles, which is one more call to Stripe than the re-drive makes, and a refund makes more still.
    const weight = due.some(({ hasStuckRefund }) => hasStuckRefund) ? refundWeight : 1.5
    const results = yield* paced(due, options.dryRun === true ? 0 : sweepSpacingMs * weight).pipe(
      Stream.mapEffect(
        ({ sagaId }) =>
          Effect.result(
            Effect.mapError(readAndRetry({ ...options, sagaId }, false), ({ message }) => ({ sagaId, message })),
          ),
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
  },
  measured("retryAllPayments"),
)
