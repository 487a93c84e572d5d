/** The commands that try a stalled or frozen payment again. */
import * as Arr from "effect/Array"
import * as Clock from "effect/Clock"
import * as Effect from "effect/Effect"
import * as Schema from "effect/Schema"
import * as Stream from "effect/Stream"
import { CommandOptions, ProblemInput } from "../../domain/booking/input.ts"
import { callback, optionally } from "../../domain/input.ts"
import { onRetry } from "../../domain/operator/commands.ts"
import { isStuck } from "../../domain/payment/documents.ts"
import type { PaymentIncidentSummary, RetryAllResult } from "../../domain/results.ts"
import { hasDeparted } from "../../domain/time.ts"
import { Policy } from "../../services/Policy.ts"
import type { Stripe } from "../../services/Stripe.ts"
import { withinAttempt } from "../../support/deadlines.ts"
import { handleCaptureRequest } from "../capture/handle-capture-request.ts"
import { advance, tryToAdvance } from "../settlement/advance.ts"
import { followStripe } from "../settlement/follow-stripe.ts"
import { lookFirst, noLook } from "../settlement/look-first.ts"
import { requireCheckout } from "../settlement/read-checkout.ts"
import { readDeparture } from "../shared/departure.ts"
import { longProgram, type Program } from "../shared/program.ts"
import { paced, refundWeight } from "../shared/sweep.ts"
import { type Command, commandResult, settleCommand } from "./command.ts"
import { listPaymentIncidents } from "./list-incidents.ts"

/**
 * A key may be from `inspect`, which sees Stripe's books before the records do, so Stripe is followed first for it. With
 * no key, only what is recorded is tried again, since the operator cannot have meant a failure that they have not seen.
 */
const reopen = Effect.fnUntraced(function* (command: ProblemInput, isNamed: boolean) {
  const before = yield* requireCheckout(command.sagaId)
  const look = command.problem?.startsWith("refund_") === true ? yield* lookFirst(before, command, "books") : noLook
  const departsAt = yield* readDeparture(before.stored.saga)
  return yield* settleCommand("operatorRetry", command, (checkout, moment) =>
    onRetry(look.view(checkout, moment), { ...command, isNamed, departsAt }, moment),
  )
}, withinAttempt)

const retry = Effect.fnUntraced(function* (command: ProblemInput, isNamed: boolean) {
  const { sagaId } = command
  const { checkout, changes, written } = yield* reopen(command, isNamed)
  if (command.dryRun === true) return yield* commandResult(command, written)
  if (changes.request === undefined) return yield* Effect.andThen(tryToAdvance(sagaId), commandResult(command, written))

  // If the authorisation's webhook was lost too, there is no request yet, and settlement is what creates it.
  const { request, saga } = checkout.stored
  if (request._tag === "Missing") yield* withinAttempt(followStripe(sagaId))
  const capture = yield* handleCaptureRequest(sagaId)
  if (capture.code === null && saga._tag !== "Missing") yield* withinAttempt(advance(sagaId))
  return yield* commandResult(command, written, capture)
})

/** Nothing is known to be wrong, but the records may be behind Stripe. The refusal stands only if they are not. */
const retryOrCatchUp = (command: ProblemInput, isNamed: boolean) =>
  Effect.catchTag(
    retry(command, isNamed),
    "Refused",
    Effect.fnUntraced(function* (refusal) {
      const mayBeBehind = refusal.reason === "not_applicable" && command.problem === undefined
      if (!mayBeBehind || command.dryRun === true) return yield* refusal
      const { isNews, written } = yield* withinAttempt(advance(command.sagaId, { depth: "disputes" }))
      return isNews ? yield* commandResult(command, written) : yield* refusal
    }),
  )

/**
 * Tries again whatever has stopped. A stalled or frozen capture has its attempts reset, and is run at once. So is a
 * refund that is stalled or frozen, and what a failed one had paid is sent again. `problem` limits it to one of those.
 * With nothing stopped, it brings the records up to date with Stripe. This is the only way to charge a card after its
 * departure.
 *
 * If the capture or the refund fails again, that is in the result and is not an error, since the sweeps carry on from
 * there.
 *
 * @example
 * const { booking, capture } = yield* retryPayment({ sagaId, reason: "The key is fixed" })
 */
export const retryPayment: Command<ProblemInput, "refund_unexplained"> = longProgram(
  "retryPayment",
  ProblemInput,
  (command) => retryOrCatchUp(command, true),
)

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
export const retryAllPayments: Program<RetryAllOptions | void, RetryAllResult, never, Stripe> = longProgram(
  "retryAllPayments",
  optionally(RetryAllOptions),
  Effect.fnUntraced(function* ({ onProgress, ...options }) {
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
            Effect.mapError(retryOrCatchUp({ ...options, sagaId }, false), ({ message }) => ({ sagaId, message })),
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
  }),
)
