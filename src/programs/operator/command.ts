/** What the commands that change a payment have in common. */
import * as Effect from "effect/Effect"
import * as Result from "effect/Result"
import type { Changes } from "../../domain/booking/changes.ts"
import { type CheckoutState, isByCard, needsOperator } from "../../domain/booking/checkout-state.ts"
import type { CommandInput } from "../../domain/booking/input.ts"
import type { Damage, RefusalReason, Refused, StoreUnavailable } from "../../domain/errors.ts"
import { type Balances, balancesOf, square } from "../../domain/money/shares.ts"
import type { CaptureReport } from "../../domain/payment/capture.ts"
import type { Moment } from "../../domain/policy.ts"
import type { CommandResult, Statuses } from "../../domain/results.ts"
import { readable } from "../../domain/store/collection.ts"
import type { Conflict, Firestore } from "../../services/Firestore.ts"
import type { Stripe } from "../../services/Stripe.ts"
import type { SettlementError } from "../settlement/follow-stripe.ts"
import { readCheckout, requireStored } from "../settlement/read-checkout.ts"
import { type SeatRefusal, settle, type Settled } from "../settlement/settle.ts"
import type { Program } from "../shared/program.ts"

/** The reasons for which any command can be refused. */
export type CommandRefusal = "checkout_not_found" | "not_applicable" | Damage

export type Command<Input, Reason extends RefusalReason = never> = Program<
  Input,
  CommandResult,
  SettlementError | Refused<CommandRefusal | Reason>,
  Stripe
>

/** Commits what a command decides, with its audit row. */
export const settleCommand = <E>(
  action: string,
  { sagaId, reason, dryRun }: CommandInput,
  decide: (checkout: CheckoutState, moment: Moment) => Result.Result<Changes, E>,
): Effect.Effect<
  Settled,
  Exclude<E, Conflict> | Refused<SeatRefusal | "checkout_not_found"> | StoreUnavailable,
  Firestore
> =>
  settle({ sagaId, action, outcome: null, reason, dryRun, isCommand: true }, (checkout, moment) =>
    Effect.andThen(requireStored(checkout), Effect.fromResult(decide(checkout, moment))),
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

/** Reads the checkout once more, so that the result shows where the command has left it. */
export const commandResult = (
  { sagaId, dryRun = false }: CommandInput,
  changes: ReadonlyArray<string>,
  capture: CaptureReport | null = null,
): Effect.Effect<CommandResult, StoreUnavailable, Firestore> =>
  Effect.map(readCheckout(sagaId), (checkout) => ({ ...statusesOf(checkout), dryRun, changes, capture }))
