/** The commands that end a problem without trying anything again: `cancel`, `accept`, `recover` and `release`. */
import * as Effect from "effect/Effect"
import * as Result from "effect/Result"
import type { Refused } from "../../domain/base/errors.ts"
import { AcceptInput, CommandInput, ProblemInput } from "../../domain/booking/input.ts"
import { onAccept, onCancel, onRecover, onRelease } from "../../domain/operator/commands.ts"
import type { CommandResult } from "../../domain/results.ts"
import { settle } from "../settlement/commit-changes.ts"
import { tryToFollowStripe } from "../settlement/follow-stripe.ts"
import { requireCheckout } from "../settlement/read-checkout.ts"
import { followAndSend, sendMoneyBack } from "../settlement/send-money-back.ts"
import { program, type Program } from "../shared/program.ts"
import { asCommand, type Command, type CommandRefusal, decideCommand, finishCommand } from "./command.ts"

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
    const known = yield* requireCheckout(command.sagaId)
    const decided = yield* settle(known, asCommand("operatorCancel", command), onCancel)
    const cancel = Effect.map(followAndSend(decided.after, { cancels: "always" }), ({ after }) => after)
    return yield* finishCommand(command, known, decided, cancel)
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
    const known = yield* requireCheckout(command.sagaId)
    const decided = yield* decideCommand(
      known,
      asCommand("operatorAccept", command),
      "books",
      ({ checkout, intent }, { now }) =>
        Effect.fromResult(onAccept(checkout, { ...command, before: known, intent }, now)),
    )
    // The decision may confirm the booking or end it, which takes another word from Stripe.
    const follow = Effect.flatMap(tryToFollowStripe(decided.after, "intent"), ({ checkout, intent }) =>
      sendMoneyBack(checkout, Result.getOrNull(intent)),
    )
    return yield* finishCommand(command, known, decided, follow)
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
    const known = yield* requireCheckout(command.sagaId)
    const decided = yield* decideCommand(
      known,
      asCommand("operatorRecover", command),
      "books",
      ({ checkout }, { now }) => Effect.fromResult(onRecover(checkout, command.problem, now)),
    )
    const collect = Effect.map(followAndSend(decided.after), ({ after }) => after)
    return yield* finishCommand(command, known, decided, collect)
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
    const known = yield* requireCheckout(command.sagaId)
    const decided = yield* settle(known, asCommand("operatorRelease", command), onRelease)
    return yield* finishCommand(command, known, decided, Effect.succeed(decided.after))
  }),
)
