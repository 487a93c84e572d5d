/** What the commands that change a payment have in common. */
import * as Effect from "effect/Effect"
import { type CheckoutState, needsOperator } from "../../domain/booking/checkout-state.ts"
import type { RefusalsOf } from "../../domain/booking/decide.ts"
import type { Damage, FactTag } from "../../domain/booking/fact.ts"
import type { CommandInput } from "../../domain/booking/input.ts"
import type { Refused, StoreUnavailable } from "../../domain/errors.ts"
import { noMoneyBack } from "../../domain/payment/money-back.ts"
import { isOwed, totalOf } from "../../domain/payment/refund.ts"
import type { CaptureReport, CommandResult, Statuses } from "../../domain/results.ts"
import { readable } from "../../domain/store/collection.ts"
import type { Conflict, Firestore } from "../../services/Firestore.ts"
import { readCheckout, requireStored } from "../settlement/read-checkout.ts"
import { type Learn, type SeatRefusalsOf, settle, type Settled } from "../settlement/settle.ts"
import { requireAllFound } from "./unconfirmed-names.ts"

/** The reasons for which any command can be refused. */
export type CommandRefusal = "invalid_input" | "checkout_not_found" | "not_applicable" | Damage

/** Settles a checkout on an operator's command, once the checkout is known to exist under the names in use. */
export const settleCommand = <Tag extends FactTag, E, R>(
  { sagaId, dryRun }: CommandInput,
  learn: Learn<Tag, E, R>,
): Effect.Effect<
  Settled<Tag>,
  | Exclude<E, Conflict>
  | Refused<RefusalsOf[Tag] | SeatRefusalsOf<Tag> | "record_undecodable" | "checkout_not_found">
  | StoreUnavailable,
  R | Firestore
> =>
  settle(sagaId, (checkout) => requireStored(checkout).pipe(Effect.tap(requireAllFound), Effect.flatMap(learn)), {
    dryRun,
  })

/** The id is the one under which the checkout was asked for, which for a host's own request may not be its saga's. */
export const statusesOf = (checkout: CheckoutState): Statuses => {
  const { refunds, recovery } = checkout.moneyBack ?? noMoneyBack
  return {
    sagaId: checkout.stored.request.ref.id,
    booking: readable(checkout.stored.booking).status ?? null,
    saga: checkout.payment.status,
    request: checkout.payment.request.state,
    incidentOpen: needsOperator(checkout),
    owedToCustomerMinor: totalOf(refunds.filter(isOwed)),
    owedByOrganizationMinor: recovery?.owedMinor ?? 0,
  }
}

/** Reads the checkout once more, so that the result shows where the command has left it. */
export const commandResult = (
  { sagaId, dryRun = false }: CommandInput,
  changes: ReadonlyArray<string>,
  capture: CaptureReport | null = null,
): Effect.Effect<CommandResult, StoreUnavailable, Firestore> =>
  Effect.map(readCheckout(sagaId), (checkout) => ({ ...statusesOf(checkout), dryRun, changes, capture }))
