/** What the commands that change a payment have in common. */
import * as Effect from "effect/Effect"
import * as Schema from "effect/Schema"
import { type CheckoutState, needsOperator } from "../../domain/booking/checkout-state.ts"
import type { RefusalsOf } from "../../domain/booking/decide.ts"
import type { Damage, FactTag } from "../../domain/booking/fact.ts"
import type { Refused, StoreUnavailable } from "../../domain/errors.ts"
import { text, TypedId } from "../../domain/input.ts"
import type { CaptureReport, CommandResult, Statuses } from "../../domain/results.ts"
import { readable } from "../../domain/store/collection.ts"
import type { Firestore } from "../../services/Firestore.ts"
import { readCheckout, requireStored } from "../settlement/read-checkout.ts"
import { type Learn, settle, type Settled } from "../settlement/settle.ts"
import { requireAllFound } from "./unconfirmed-names.ts"

export const CommandOptions = Schema.Struct({
  /** It is kept in the audit row. At most 1,000 characters. */
  reason: Schema.optional(text(1, 1000)),
  /** Checks that the command applies and says what it would write, but changes nothing here or at Stripe. */
  dryRun: Schema.optional(Schema.Boolean),
})

export const CommandInput = Schema.Struct({ ...CommandOptions.fields, sagaId: TypedId })
export type CommandInput = typeof CommandInput.Type

/** The reasons for which any command can be refused. */
export type CommandRefusal = "invalid_input" | "checkout_not_found" | "not_applicable" | Damage

/** Settles a checkout on an operator's command, once the checkout is known to exist under the names in use. */
export const settleCommand = <Tag extends FactTag, E, R>(
  { sagaId, dryRun }: CommandInput,
  learn: Learn<Tag, E, R>,
): Effect.Effect<
  Settled<Tag>,
  E | Refused<RefusalsOf[Tag] | Damage | "checkout_not_found"> | StoreUnavailable,
  R | Firestore
> =>
  settle(sagaId, (checkout) => requireStored(checkout).pipe(Effect.tap(requireAllFound), Effect.flatMap(learn)), {
    dryRun,
  })

export const statusesOf = (checkout: CheckoutState): Statuses => ({
  sagaId: checkout.stored.request.ref.id,
  booking: readable(checkout.stored.booking).status ?? null,
  saga: checkout.payment.status,
  request: checkout.payment.request.state,
  incidentOpen: needsOperator(checkout),
})

/** Reads the checkout once more, so that the result shows where the command has left it. */
export const commandResult = (
  { sagaId, dryRun = false }: CommandInput,
  changes: ReadonlyArray<string>,
  capture: CaptureReport | null = null,
): Effect.Effect<CommandResult, StoreUnavailable, Firestore> =>
  Effect.map(readCheckout(sagaId), (checkout) => ({ ...statusesOf(checkout), dryRun, changes, capture }))
