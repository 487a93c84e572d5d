/** The commands that try a stalled or frozen payment again. */
import * as Arr from "effect/Array"
import * as Clock from "effect/Clock"
import * as Effect from "effect/Effect"
import * as Result from "effect/Result"
import * as Schema from "effect/Schema"
import { codeOfError } from "../../domain/base/errors.ts"
import { callback, optionally } from "../../domain/base/input.ts"
import { hasDeparted } from "../../domain/base/time.ts"
import type { CheckoutState } from "../../domain/booking/checkout-state.ts"
import { CommandOptions, ProblemInput } from "../../domain/booking/input.ts"
import { hasWorkDue } from "../../domain/booking/with-money.ts"
import { onRetry } from "../../domain/operator/commands.ts"
import { isStuck } from "../../domain/payment/documents.ts"
import type { PaymentIncidentSummary, RetryAllResult } from "../../domain/results.ts"
import { Policy } from "../../services/Policy.ts"
import type { Stripe } from "../../services/Stripe.ts"
import { withinAttempt } from "../../support/deadlines.ts"
import { handleCaptureRequest } from "../capture/handle-capture-request.ts"
import type { Settled } from "../settlement/commit-changes.ts"
import { followAndSend, sendMoneyBack } from "../settlement/send-money-back.ts"
import { followStripe } from "../settlement/follow-stripe.ts"
import { readAgain, requireCheckout } from "../settlement/read-checkout.ts"
import { readDeparture } from "../shared/departure.ts"
import { awaitTurn } from "../shared/pace.ts"
import { longProgram, type Program } from "../shared/program.ts"
import { asCommand, type Command, commandResult, decideCommand, finishCommand } from "./command.ts"
import { listPaymentIncidents } from "./list-incidents.ts"

/**
 * A key may be from `inspect`, which sees Stripe's books before the records do, so Stripe is followed first for it. With
 * no key, only what is recorded is tried again, since the operator cannot have meant a failure that they have not seen.
 */
const reopen = (known: CheckoutState, command: ProblemInput, isForOnePayment: boolean) =>
  decideCommand(
    known,
    asCommand("operatorRetry", command),
    command.problem?.startsWith("refund_") === true ? "books" : null,
    Effect.fnUntraced(function* ({ checkout }, moment) {
      const departsAt = yield* readDeparture(checkout.stored.saga)
      return yield* Effect.fromResult(onRetry(checkout, { ...command, isForOnePayment, departsAt }, moment))
    }),
  ).pipe(withinAttempt)

const tryAgain = Effect.fnUntraced(function* (known: CheckoutState, command: ProblemInput, decided: Settled) {
  const { changes, after, written } = decided
  if (changes.request === undefined || command.dryRun === true)
    return yield* finishCommand(command, known, decided, withinAttempt(sendMoneyBack(after, null)))

  // If the authorisation's webhook was lost too, there is no request yet, and settlement is what creates it.
  const { request, saga } = after.stored
  if (request._tag === "Missing") yield* withinAttempt(followStripe(after))
  const capture = yield* handleCaptureRequest(command.sagaId)
  const captured = yield* readAgain(after)
  const maySettle = capture.code === null && saga._tag !== "Missing"
  const settled = maySettle ? (yield* withinAttempt(followAndSend(captured))).after : captured
  return commandResult(command, settled, written, capture)
})

/** If nothing is known to be wrong, the records may be behind Stripe. The refusal stands only if they are not. */
const retryOrCatchUp = Effect.fnUntraced(function* (command: ProblemInput, isForOnePayment: boolean) {
  const known = yield* withinAttempt(requireCheckout(command.sagaId))
  const reopened = yield* Effect.result(reopen(known, command, isForOnePayment))
  if (Result.isSuccess(reopened)) return yield* tryAgain(known, command, reopened.success)

  const refusal = reopened.failure
  if (codeOfError(refusal) !== "not_applicable" || command.problem !== undefined) return yield* refusal
  const followed = yield* withinAttempt(followStripe(known, { depth: "disputes" }))
  if (!followed.isNews && !hasWorkDue(followed.after, yield* Clock.currentTimeMillis)) return yield* refusal
  return yield* finishCommand(command, known, followed, withinAttempt(sendMoneyBack(followed.after, followed.intent)))
})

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
    const { sweepConcurrency: concurrency } = yield* Policy
    const now = yield* Clock.currentTimeMillis
    const incidents = yield* listPaymentIncidents
    const departed = incidents.filter((each) => hasStuckCapture(each) && hasDeparted(each.departsAt, now))
    const due = incidents.filter((each) => (hasStuckCapture(each) ? !departed.includes(each) : each.hasStuckRefund))

    let done = 0
    const retryOne = Effect.fnUntraced(function* ({ sagaId }: PaymentIncidentSummary) {
      yield* awaitTurn(2)
      const result = yield* Effect.result(retryOrCatchUp({ ...options, sagaId }, false))
      if (onProgress !== undefined) yield* onProgress(++done, due.length)
      return Result.mapError(result, ({ message }) => ({ sagaId, message }))
    })
    const results = yield* Effect.forEach(due, retryOne, { concurrency })
    return {
      retried: Arr.getSuccesses(results),
      departed: departed.map(({ sagaId }) => sagaId),
      failed: Arr.getFailures(results),
    }
  }),
)
