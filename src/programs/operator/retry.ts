import * as Clock from "effect/Clock"
import * as Effect from "effect/Effect"
import * as Schema from "effect/Schema"
import type { ProviderUnavailable, Refused, StoreUnavailable } from "../../domain/errors.ts"
import { callback, decodeInput } from "../../domain/input.ts"
import { retryWrites } from "../../domain/payments/commands.ts"
import { isStuck } from "../../domain/payments/documents.ts"
import { hasDeparted } from "../../domain/payments/seats.ts"
import type { Firestore } from "../../services/Firestore.ts"
import { Policy } from "../../services/Policy.ts"
import { withinAttempt } from "../../services/resilience.ts"
import type { Stripe } from "../../services/Stripe.ts"
import { handleCaptureRequest } from "../capture/outcome.ts"
import { requireCheckout } from "../settlement/records.ts"
import { settlePayment } from "../settlement/settle.ts"
import { newStamp, optimistically } from "../shared/commit.ts"
import { readDeparture } from "../shared/departure.ts"
import { makePacer } from "../shared/sweep.ts"
import {
  type CommandInput,
  type CommandOptions,
  type CommandResult,
  commitCommand,
  decodeCommand,
  optionFields,
  resultOf,
} from "./command.ts"
import { listPaymentIncidents, type PaymentIncidentSummary } from "./list-incidents.ts"

const reopen = Effect.fnUntraced(
  function* (command: CommandInput, mayChargeLate: boolean) {
    const records = yield* requireCheckout(command.sagaId)
    const stamp = yield* newStamp
    const chargesLate = mayChargeLate && hasDeparted(yield* readDeparture(records.saga), stamp.at)
    const writes = yield* Effect.fromResult(retryWrites(records, stamp, yield* Policy, chargesLate))
    const changes = yield* commitCommand("operatorRetry", command, records, writes, stamp)
    return { changes, hasRequest: records.request._tag !== "Missing", hasSaga: records.saga._tag !== "Missing" }
  },
  optimistically,
  withinAttempt,
)

const retry = Effect.fnUntraced(function* (command: CommandInput, mayChargeLate: boolean) {
  const { sagaId } = command
  const { changes, hasRequest, hasSaga } = yield* reopen(command, mayChargeLate)
  if (command.dryRun === true) return yield* resultOf(command, changes)

  // If the authorisation's webhook was lost too, settlement is what queues the request.
  if (!hasRequest) yield* withinAttempt(settlePayment(sagaId))
  const capture = yield* handleCaptureRequest(sagaId)
  if (capture.code === null && hasSaga) yield* withinAttempt(settlePayment(sagaId))
  return yield* resultOf(command, changes, capture)
})

/**
 * Reopens a stalled or frozen payment with no attempts, and runs capture at once, since an update fires no trigger.
 * Then it settles, so the result shows the booking without waiting for a webhook. A capture that fails again is in
 * the result, and is not an error: the re-drive carries on from there.
 */
export const retryPayment: (
  input: CommandInput,
) => Effect.Effect<CommandResult, ProviderUnavailable | Refused | StoreUnavailable, Firestore | Stripe> = Effect.fn(
  "retryPayment",
)(function* (input) {
  return yield* retry(yield* decodeCommand(input), true)
})

export interface RetryAllOptions extends CommandOptions {
  readonly onProgress?: ((done: number, total: number) => Effect.Effect<void>) | undefined
}

const RetryAllOptions = Schema.Struct({
  ...optionFields,
  onProgress: callback<NonNullable<RetryAllOptions["onProgress"]>>(),
})

export interface RetryAllResult {
  readonly retried: ReadonlyArray<CommandResult>
  /** Left alone, because a card should not be charged unseen for a departure that has gone. */
  readonly departed: ReadonlyArray<string>
  readonly failed: ReadonlyArray<{ readonly sagaId: string; readonly message: string }>
}

/** `retryPayment` for every STALLED or FROZEN request, nearest deadline first, inside Stripe's rate limit. */
export const retryAllPayments: (
  options?: RetryAllOptions,
) => Effect.Effect<RetryAllResult, Refused | StoreUnavailable, Firestore | Stripe> = Effect.fn("retryAllPayments")(
  function* (input = {}) {
    const { onProgress, ...options } = yield* Effect.fromResult(decodeInput(RetryAllOptions, input))
    const { sweepConcurrency, sweepSpacingMs } = yield* Policy
    const now = yield* Clock.currentTimeMillis
    const stuck = (yield* listPaymentIncidents).filter(({ request }) => isStuck(request))
    const isGone = ({ departsAt }: PaymentIncidentSummary): boolean => hasDeparted(departsAt, now)
    const due = stuck.filter((incident) => !isGone(incident))

    // A retry also settles, which is one call to Stripe more than the re-drive's spacing allows for.
    const pace = makePacer(options.dryRun === true ? 0 : sweepSpacingMs * 1.5)
    let done = 0
    const results = yield* Effect.forEach(
      due,
      ({ sagaId }) =>
        Effect.andThen(pace, retry({ ...options, sagaId }, false)).pipe(
          Effect.catch(({ message }) => Effect.succeed({ sagaId, message })),
          Effect.tap(() => onProgress?.(++done, due.length) ?? Effect.void),
        ),
      { concurrency: sweepConcurrency },
    )
    return {
      retried: results.filter((result) => "changes" in result),
      departed: stuck.filter(isGone).map(({ sagaId }) => sagaId),
      failed: results.filter((result) => "message" in result),
    }
  },
)
