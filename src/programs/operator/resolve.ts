/** The commands that end a problem without trying anything again: `cancel`, `accept`, `recover` and `release`. */
import * as Effect from "effect/Effect"
import * as Result from "effect/Result"
import { AcceptInput, CommandInput, ProblemInput } from "../../domain/booking/input.ts"
import type { Refused } from "../../domain/errors.ts"
import { onAccept, onCancel, onRecover, onRelease } from "../../domain/operator/commands.ts"
import { problemsOf } from "../../domain/operator/problems.ts"
import type { CommandResult } from "../../domain/results.ts"
import { advance, tryToAdvance } from "../settlement/advance.ts"
import { lookFirst } from "../settlement/look-first.ts"
import { requireCheckout } from "../settlement/read-checkout.ts"
import { program, type Program } from "../shared/program.ts"
import { type Command, type CommandRefusal, commandResult, settleCommand } from "./command.ts"

/**
 * Cancels the intent at Stripe, and then settles on what Stripe says. If the money was taken first, that confirms the
 * booking. The audit row is written before the call to Stripe, so that no cancel is ever without one.
 *
 * @example
 * const { booking } = yield* cancelPayment({ sagaId, reason: "Card refused" })
 */
export const cancelPayment: Command<CommandInput> = program(
  "cancelPayment",
  CommandInput,
  Effect.fnUntraced(function* (command) {
    const { written } = yield* settleCommand("operatorCancel", command, onCancel)
    if (command.dryRun !== true) yield* advance(command.sagaId, { cancels: "always" })
    return yield* commandResult(command, written)
  }),
)

/**
 * Records one decision about one problem: that the platform bears a loss, that an irregular payment is to confirm its
 * booking, that the organization has been paid back, or the answer that `as` gives. If several problems are open and
 * none is named, or the problem has two answers and none is given, it is refused, and lists the choices.
 *
 * @example
 * yield* acceptPayment({ sagaId, problem: "refund_failed", as: "paid_elsewhere", reason: "Bank transfer" })
 */
export const acceptPayment: Command<AcceptInput, "refund_unexplained"> = program(
  "acceptPayment",
  AcceptInput,
  Effect.fnUntraced(function* (command) {
    const before = yield* requireCheckout(command.sagaId)
    const look = yield* lookFirst(before, command, "books")
    const { written } = yield* settleCommand("operatorAccept", command, (checkout, moment) =>
      onAccept(look.view(checkout, moment), { ...command, known: problemsOf(before), intent: look.intent }, moment.now),
    )
    if (command.dryRun !== true && Result.isSuccess(look.intent)) yield* tryToAdvance(command.sagaId)
    return yield* commandResult(command, written)
  }),
)

/**
 * Puts a lost dispute, or a Dashboard refund that left the transfer alone, to the organization, and takes back what it
 * owes. With no `problem`, it does that for every such loss. If the balance is short, reconciliation goes on trying.
 *
 * @example
 * const { owedByOrganizationMinor } = yield* recoverPayment({ sagaId, reason: "Refunded by hand" })
 */
export const recoverPayment: Command<ProblemInput, "refund_unexplained"> = program(
  "recoverPayment",
  ProblemInput,
  Effect.fnUntraced(function* (command) {
    const look = yield* lookFirst(yield* requireCheckout(command.sagaId), command, "books")
    const { written } = yield* settleCommand("operatorRecover", command, (checkout, moment) =>
      onRecover(look.view(checkout, moment), command.problem, moment.now),
    )
    if (command.dryRun !== true) yield* advance(command.sagaId)
    return yield* commandResult(command, written)
  }),
)

/**
 * The last resort: cancels the booking and frees its seats without asking Stripe. It refunds nothing.
 *
 * @example
 * const { changes } = yield* releaseBooking({ sagaId, dryRun: true })
 */
export const releaseBooking: Program<CommandInput, CommandResult, Refused<CommandRefusal>> = program(
  "releaseBooking",
  CommandInput,
  Effect.fnUntraced(function* (command) {
    const { written } = yield* settleCommand("operatorRelease", command, onRelease)
    return yield* commandResult(command, written)
  }),
)
