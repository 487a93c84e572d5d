/** What the commands that change a payment have in common. */
import * as Effect from "effect/Effect"
import type { Damage, RefusalReason, Refused, StoreUnavailable } from "../../domain/base/errors.ts"
import { type CheckoutState, isByCard, needsOperator } from "../../domain/booking/checkout-state.ts"
import type { CommandInput } from "../../domain/booking/input.ts"
import { type Balances, balancesOf, square } from "../../domain/money/shares.ts"
import type { CaptureReport } from "../../domain/payment/capture.ts"
import type { CommandResult, Statuses } from "../../domain/results.ts"
import { readable } from "../../domain/store/collection.ts"
import type { Firestore } from "../../services/Firestore.ts"
import type { Stripe } from "../../services/Stripe.ts"
import type { SettlementError } from "../settlement/follow-stripe.ts"
import { readCheckout } from "../settlement/read-checkout.ts"
import type { Occasion } from "../settlement/settle.ts"
import type { Program } from "../shared/program.ts"

/** The reasons for which any command can be refused. */
export type CommandRefusal = "checkout_not_found" | "not_applicable" | Damage

export type Command<Input, Reason extends RefusalReason = never> = Program<
  Input,
  CommandResult,
  SettlementError | Refused<CommandRefusal | Reason>,
  Stripe
>

export const asCommand = (action: string, command: CommandInput): Occasion => ({
  ...command,
  action,
  outcome: null,
  isCommand: true,
})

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
