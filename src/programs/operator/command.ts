/** What the commands that change a payment have in common. */
import type { Damage, RefusalReason, Refused } from "../../domain/base/errors.ts"
import { type CheckoutState, isByCard, needsOperator } from "../../domain/booking/checkout-state.ts"
import type { CommandInput } from "../../domain/booking/input.ts"
import { type Balances, balancesOf, square } from "../../domain/money/shares.ts"
import type { CaptureReport } from "../../domain/payment/capture.ts"
import type { CommandResult, Statuses } from "../../domain/results.ts"
import { readable } from "../../domain/store/collection.ts"
import type { Stripe } from "../../services/Stripe.ts"
import type { SettlementError } from "../settlement/follow-stripe.ts"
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

export const asCommand = (action: string, { reason }: CommandInput): Occasion => ({
  action,
  reason,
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

/** `checkout` is where the command has left it. For a dry run, that is where it found it. */
export const commandResult = (
  { dryRun = false }: CommandInput,
  checkout: CheckoutState,
  changes: ReadonlyArray<string>,
  capture: CaptureReport | null = null,
): CommandResult => ({ ...statusesOf(checkout), dryRun, changes, capture })
