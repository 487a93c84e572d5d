/** The commands that end an incident: `cancel`, `accept`, `recover` and `release`. */
import * as Effect from "effect/Effect"
import { isUndecided } from "../../domain/booking/checkout-state.ts"
import { CommandInput } from "../../domain/booking/input.ts"
import type { Refused, StoreUnavailable } from "../../domain/errors.ts"
import { parseInput } from "../../domain/input.ts"
import type { CommandResult } from "../../domain/results.ts"
import type { Firestore } from "../../services/Firestore.ts"
import { Stripe } from "../../services/Stripe.ts"
import { withinAttempt } from "../../support/deadlines.ts"
import { measured } from "../../support/metrics.ts"
import { finishPayment } from "../refunds/finish-payment.ts"
import { followStripeFirst } from "../settlement/follow-first.ts"
import { followStripe, type SettlementError } from "../settlement/follow-stripe.ts"
import { type CommandRefusal, commandResult, settleCommand } from "./command.ts"

type StripeCommand = Effect.fn.Return<CommandResult, SettlementError | Refused<CommandRefusal>, Firestore | Stripe>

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
    const { written } = yield* settleCommand(command, () =>
      Effect.succeed({ _tag: "CancelCommand", note: command.reason ?? null } as const),
    )
    if (command.dryRun !== true) yield* followStripe(command.sagaId, "give_up")
    return yield* commandResult(command, written)
  },
  withinAttempt,
  measured("cancelPayment"),
)

/**
 * Confirms a PENDING booking at the amount that Stripe has kept of an irregular payment, such as a part capture. On any
 * other booking it closes the incident and moves no money: the platform bears whatever was lost, and a refund that
 * failed or was refused is given up.
 *
 * @example
 * yield* acceptPayment({ sagaId, reason: "Agreed discount" })
 */
export const acceptPayment = Effect.fn("acceptPayment")(
  function* (input: CommandInput): StripeCommand {
    const command = yield* parseInput(CommandInput, input)
    const stripe = yield* Stripe
    const { written, transition } = yield* settleCommand(
      command,
      Effect.fnUntraced(function* ({ bookingStatus, payment: { intentId } }) {
        const intent = intentId !== null && isUndecided(bookingStatus) ? yield* stripe.retrieve(intentId) : null
        return { _tag: "AcceptCommand", note: command.reason ?? null, intent } as const
      }),
    )
    // Stripe is read again, and the booking is confirmed only if Stripe still has the amount that was accepted.
    if (transition._tag === "AcceptAmount" && command.dryRun !== true) yield* followStripe(command.sagaId)
    return yield* commandResult(command, written)
  },
  withinAttempt,
  measured("acceptPayment"),
)

/**
 * Takes back from the organization what it owes. That includes a lost dispute, and a refund that was made in the
 * Dashboard with the transfer left alone. If its balance is short, reconciliation goes on trying.
 *
 * @example
 * const { owedByOrganizationMinor } = yield* recoverPayment({ sagaId, reason: "Refunded by hand" })
 */
export const recoverPayment = Effect.fn("recoverPayment")(
  function* (input: CommandInput): StripeCommand {
    const command = yield* parseInput(CommandInput, input)
    yield* followStripeFirst(command)
    const { written } = yield* settleCommand(command, () =>
      Effect.succeed({ _tag: "RecoverCommand", note: command.reason ?? null } as const),
    )
    if (command.dryRun !== true) yield* finishPayment(command.sagaId, { goal: "record_books", mayOweRefunds: false })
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
    const { written } = yield* settleCommand(command, () =>
      Effect.succeed({ _tag: "ReleaseCommand", note: command.reason ?? null } as const),
    )
    return yield* commandResult(command, written)
  },
  withinAttempt,
  measured("releaseBooking"),
)
