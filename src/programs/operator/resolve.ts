/** The commands that end a problem without trying anything again: `cancel`, `accept`, `recover` and `release`. */
import * as Effect from "effect/Effect"
import { isUndecided } from "../../domain/booking/checkout-state.ts"
import { AcceptInput, CommandInput, ProblemInput } from "../../domain/booking/input.ts"
import type { Refused, StoreUnavailable } from "../../domain/errors.ts"
import { parseInput } from "../../domain/input.ts"
import { onAccept, onCancel, onRecover, onRelease, problemToAccept } from "../../domain/operator/commands.ts"
import { isMoneyProblem, problemsOf } from "../../domain/operator/problems.ts"
import type { CommandResult } from "../../domain/results.ts"
import type { Firestore } from "../../services/Firestore.ts"
import type { Stripe } from "../../services/Stripe.ts"
import { withinAttempt } from "../../support/deadlines.ts"
import { measured } from "../../support/metrics.ts"
import { advance, tryToAdvance } from "../settlement/advance.ts"
import type { SettlementError } from "../settlement/follow-stripe.ts"
import { lookFirst } from "../settlement/look-first.ts"
import { requireCheckout } from "../settlement/read-checkout.ts"
import { requireSound, settle } from "../settlement/settle.ts"
import { asCommand, type CommandRefusal, commandResult } from "./command.ts"

type StripeCommand<Reason extends "refund_unexplained" = never> = Effect.fn.Return<
  CommandResult,
  SettlementError | Refused<CommandRefusal | Reason>,
  Firestore | Stripe
>

/**
 * Cancels the intent at Stripe, and then settles on what Stripe says. If the money was taken first, that confirms the
 * booking. The audit row is written before the call to Stripe, so that no cancel is ever without one.
 *
 * @example
 * const { booking } = yield* cancelPayment({ sagaId, reason: "Card refused" })
 */
export const cancelPayment = Effect.fn("cancelPayment")(
  function* (input: CommandInput): StripeCommand {
    const command = yield* parseInput(CommandInput, input)
    const prefetched = yield* requireCheckout(command.sagaId)
    const { written } = yield* settle({ ...asCommand("operatorCancel", command), prefetched }, (state) =>
      Effect.flatMap(requireSound(state), (checkout) => Effect.fromResult(onCancel(checkout))),
    )
    if (command.dryRun !== true) yield* advance(command.sagaId, { cancels: "always" })
    return yield* commandResult(command, written)
  },
  withinAttempt,
  measured("cancelPayment"),
)

/**
 * Records one decision about one problem: that the platform bears a loss, that an irregular payment is to confirm its
 * booking, that the organization has been paid back, or the answer that `as` gives. If several problems are open and
 * none is named, or the problem has two answers and none is given, it is refused, and lists the choices.
 *
 * @example
 * yield* acceptPayment({ sagaId, problem: "refund_failed", as: "paid_elsewhere", reason: "Bank transfer" })
 */
export const acceptPayment = Effect.fn("acceptPayment")(
  function* (input: AcceptInput): StripeCommand<"refund_unexplained"> {
    const command = yield* parseInput(AcceptInput, input)
    const before = yield* requireCheckout(command.sagaId)
    const known = problemsOf(before)
    const look = yield* lookFirst(before, command, "books")
    const { written } = yield* settle(
      asCommand("operatorAccept", command),
      Effect.fnUntraced(function* (state, moment) {
        const checkout = yield* requireSound(look.view(state, moment))
        const problem = yield* Effect.fromResult(problemToAccept(checkout, command, known))
        // A decision about an amount is made only on what Stripe has just said.
        const isAboutAmount = isMoneyProblem(problem) || isUndecided(checkout.bookingStatus)
        if (look.error !== null && isAboutAmount) return yield* look.error
        return yield* Effect.fromResult(onAccept(checkout, problem, command, look.intent, moment.now))
      }),
    )
    if (command.dryRun !== true && look.intent !== null) yield* tryToAdvance(command.sagaId)
    return yield* commandResult(command, written)
  },
  withinAttempt,
  measured("acceptPayment"),
)

/**
 * Puts a lost dispute, or a Dashboard refund that left the transfer alone, to the organization, and takes back what it
 * owes. With no `problem`, it does that for every such loss. If the balance is short, reconciliation goes on trying.
 *
 * @example
 * const { owedByOrganizationMinor } = yield* recoverPayment({ sagaId, reason: "Refunded by hand" })
 */
export const recoverPayment = Effect.fn("recoverPayment")(
  function* (input: ProblemInput): StripeCommand<"refund_unexplained"> {
    const command = yield* parseInput(ProblemInput, input)
    const look = yield* lookFirst(yield* requireCheckout(command.sagaId), command, "books")
    const { written } = yield* settle(asCommand("operatorRecover", command), (state, moment) =>
      Effect.flatMap(requireSound(look.view(state, moment)), (checkout) =>
        Effect.fromResult(onRecover(checkout, command.problem, moment.now)),
      ),
    )
    if (command.dryRun !== true) yield* advance(command.sagaId)
    return yield* commandResult(command, written)
  },
  withinAttempt,
  measured("recoverPayment"),
)

/**
 * The last resort: cancels the booking and frees its seats without asking Stripe. It refunds nothing.
 *
 * @example
 * const { changes } = yield* releaseBooking({ sagaId, dryRun: true })
 */
export const releaseBooking = Effect.fn("releaseBooking")(
  function* (
    input: CommandInput,
  ): Effect.fn.Return<CommandResult, Refused<CommandRefusal> | StoreUnavailable, Firestore> {
    const command = yield* parseInput(CommandInput, input)
    const prefetched = yield* requireCheckout(command.sagaId)
    const { written } = yield* settle({ ...asCommand("operatorRelease", command), prefetched }, (checkout, moment) =>
      Effect.fromResult(onRelease(checkout, moment)),
    )
    return yield* commandResult(command, written)
  },
  withinAttempt,
  measured("releaseBooking"),
)
