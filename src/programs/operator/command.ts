/** What the commands that change a payment have in common. */
import * as Effect from "effect/Effect"
import type { Damage, RefusalReason, Refused, StoreUnavailable } from "../../domain/base/errors.ts"
import type { Moment } from "../../domain/base/policy.ts"
import type { Changes } from "../../domain/booking/changes.ts"
import { type CheckoutState, isByCard, needsOperator } from "../../domain/booking/checkout-state.ts"
import type { CommandInput } from "../../domain/booking/input.ts"
import { type Balances, balancesOf, square } from "../../domain/money/account.ts"
import type { CaptureReport } from "../../domain/payment/capture.ts"
import type { Depth } from "../../domain/payment/intent.ts"
import type { CommandResult, Statuses } from "../../domain/results.ts"
import { readable } from "../../domain/store/collection.ts"
import type { Conflict, Firestore } from "../../services/Firestore.ts"
import { currentMoment } from "../../services/Policy.ts"
import type { Stripe } from "../../services/Stripe.ts"
import { onLatest } from "../../support/retries.ts"
import { commitChanges, type Occasion, type Settled, type SettleError } from "../settlement/commit-changes.ts"
import { type CaughtUp, type SettlementError, tryToFollowStripe } from "../settlement/follow-stripe.ts"
import { readAgain } from "../settlement/read-checkout.ts"
import type { Program } from "../shared/program.ts"

/** The reasons for which any command can be refused. */
export type CommandRefusal = "checkout_not_found" | "not_applicable" | Damage

export type Command<Input, Reason extends RefusalReason = never> = Program<
  Input,
  CommandResult,
  SettlementError | Refused<CommandRefusal | Reason>,
  Stripe
>

export const asCommand = (action: string, { reason }: CommandInput): Occasion => ({
  action,
  reason,
  outcome: null,
  isCommand: true,
})

/** Commits a command's decision, on records that have first caught up with Stripe to the given depth. */
export const decideCommand = <E, R>(
  known: CheckoutState,
  occasion: Occasion,
  depth: Depth | null,
  decide: (caughtUp: CaughtUp, moment: Moment) => Effect.Effect<Changes, E, R>,
): Effect.Effect<Settled, Exclude<E | SettleError, Conflict> | StoreUnavailable, R | Firestore | Stripe> =>
  onLatest(
    known,
    readAgain(known),
    Effect.fnUntraced(function* (checkout) {
      const caughtUp = yield* tryToFollowStripe(checkout, depth)
      return yield* commitChanges(caughtUp.checkout, yield* decide(caughtUp, yield* currentMoment), occasion)
    }),
  )

export const balancesOn = (checkout: CheckoutState): Balances =>
  isByCard(checkout) && checkout.moneyBack !== null ? balancesOf(checkout.moneyBack) : square

/** The id is the one under which the checkout was asked for, which for a host's own request may not be its saga's. */
export const statusesOf = (checkout: CheckoutState): Statuses => {
  const { saga, request, booking } = checkout.stored
  const { owedToCustomerMinor, owedByOrganizationMinor } = balancesOn(checkout)
  return {
    sagaId: request.ref.id,
    booking: readable(booking).status ?? null,
    saga: readable(saga).status ?? null,
    request: readable(request).state ?? null,
    incidentOpen: needsOperator(checkout),
    owedToCustomerMinor,
    owedByOrganizationMinor,
  }
}

/** The statuses are those that the command has left. A dry run leaves those that it found. */
export const commandResult = (
  { dryRun = false }: CommandInput,
  left: CheckoutState,
  changes: ReadonlyArray<string>,
  capture: CaptureReport | null = null,
): CommandResult => ({ ...statusesOf(left), dryRun, changes, capture })

/** Carries out what a command has decided, unless it is a dry run, and gives its result. */
export const finishCommand = <E, R>(
  command: CommandInput,
  found: CheckoutState,
  { written }: Settled,
  work: Effect.Effect<CheckoutState, E, R>,
): Effect.Effect<CommandResult, E, R> =>
  Effect.map(command.dryRun === true ? Effect.succeed(found) : work, (left) => commandResult(command, left, written))
