/** The inputs of the programs that sell seats, and of those that give them or their money back. */
import * as Schema from "effect/Schema"
import { detailsWithin } from "../base/details.ts"
import { fitsIn, IdInput, oneOf, text, wholeNumber } from "../base/input.ts"
import { expecting, LocalDate, LocalTime, maxAmountMinor } from "../base/values.ts"
import { maxSeatsPerOrder } from "../catalog/offer.ts"
import { byTicket } from "../catalog/tickets.ts"
import { DepartureInput } from "../inventory/input.ts"
import { answers, bearers } from "../money/decisions.ts"
import { requestedCauses } from "../payment/documents.ts"
import type { Party } from "./price.ts"
import { ReferenceInput } from "./reference.ts"

/** It is not trimmed. "a" and "a " can be two signed-in users, and the rules compare it with the user's id exactly. */
const CustomerId = Schema.String.check(
  expecting(
    "an id of 1 to 255 characters with no space around it",
    (id: string) => id !== "" && fitsIn(id, 255) && id === id.trim(),
  ),
)

const Key = text(1, 255)
const Quantity = wholeNumber(1, maxSeatsPerOrder)

const partyFields = {
  /** The number of seats, for a listing that has no ticket types. */
  quantity: Schema.optional(Quantity),
  /** How many of each ticket, as in `{ adult: 2, child: 1 }`. */
  tickets: Schema.optional(byTicket(wholeNumber(0, maxSeatsPerOrder))),
}

const notBoth = Schema.makeFilter<Party>(
  ({ quantity, tickets }) =>
    quantity === undefined ||
    tickets === undefined || { path: ["quantity"], issue: "Expected quantity or tickets, and not both" },
)

const oneOfThem = Schema.makeFilter<Party>(
  ({ quantity, tickets }) =>
    quantity !== undefined || tickets !== undefined || { path: ["quantity"], issue: "Expected quantity or tickets" },
)

export const QuoteInput = Schema.Struct({ ...DepartureInput.fields, ...partyFields }).check(oneOfThem, notBoth)
export type QuoteInput = typeof QuoteInput.Type

/** Hosts take all of this from a browser. So nothing in here can set a price or a fee, or skip the payment. */
export const OrderInput = Schema.Struct({
  /** The client makes a key for each try at buying, and sends it again with each repeat of that try. */
  key: Key,
  ...QuoteInput.fields,
  /**
   * The total that the customer was shown. It never sets the price: if the real total differs, the order is refused.
   */
  expectedAmountMinor: Schema.optional(wholeNumber(0, Number.MAX_SAFE_INTEGER)),
  details: Schema.optional(detailsWithin({ bytes: 10_000, values: 500 })),
}).check(oneOfThem, notBoth)
export type OrderInput = typeof OrderInput.Type

/** An order and its customer, who must be the signed-in user. */
export const CheckoutInput = OrderInput.mapFields((fields) => ({ customerId: CustomerId, ...fields }), {
  unsafePreserveChecks: true,
})
export type CheckoutInput = typeof CheckoutInput.Type

export const CommandOptions = Schema.Struct({
  /** It is kept in the audit row. At most 1,000 characters. */
  reason: Schema.optional(text(1, 1000)),
  /** Checks that the request applies and says what it would do, but changes nothing here or at Stripe. */
  dryRun: Schema.optional(Schema.Boolean),
})

export const CommandInput = Schema.Struct({ ...CommandOptions.fields, sagaId: IdInput })
export type CommandInput = typeof CommandInput.Type

/** The input of `retryPayment` and `recoverPayment`. */
export const ProblemInput = Schema.Struct({
  ...CommandInput.fields,
  /** The key of one problem, as `inspectCheckout` gives it. Its reason will do, if no other problem has that reason. */
  problem: Schema.optional(text(1, 500)),
})
export type ProblemInput = typeof ProblemInput.Type

export const AcceptInput = Schema.Struct({ ...ProblemInput.fields, as: Schema.optional(oneOf(answers)) })
export type AcceptInput = typeof AcceptInput.Type

/** A whole number of minor units, or "all" for whatever is left of the payment. */
const amountOrAll = (least: 0 | 1) => {
  const message = `Expected a whole number of minor units, at least ${least}, or "all"`
  return Schema.Union([wholeNumber(least, maxAmountMinor, message), oneOf(["all"], message)]).annotate({ message })
}

/** The organization bears a refund unless this says otherwise. */
const BorneBy = Schema.optional(oneOf(bearers))

/** It is for staff, and must never come from a browser. It lifts the rules of a sale, but not the capacity. */
const Override = Schema.optional(Schema.Boolean)

export const RefundBookingInput = Schema.Struct({
  ...CommandInput.fields,
  key: Key,
  amountMinor: amountOrAll(1),
  borneBy: BorneBy,
})
export type RefundBookingInput = typeof RefundBookingInput.Type

export const CancelBookingInput = Schema.Struct({
  ...CommandInput.fields,
  /** Who decided to cancel. */
  cause: oneOf(requestedCauses),
  /** It has no default, because how much goes back is the host's own policy. */
  refundMinor: amountOrAll(0),
  borneBy: BorneBy,
  override: Override,
})
export type CancelBookingInput = typeof CancelBookingInput.Type

export const ChangeBookingInput = Schema.Struct({
  ...CommandInput.fields,
  key: Key,
  date: Schema.optional(LocalDate),
  startTime: Schema.optional(LocalTime),
  // These say what the booking keeps, and not what it gives up.
  ...partyFields,
  /** Nothing is refunded unless this is given. */
  refundMinor: Schema.optional(amountOrAll(0)),
  borneBy: BorneBy,
  override: Override,
}).check(
  notBoth,
  expecting(
    "a date, a startTime, a quantity or tickets",
    ({ date, startTime, quantity, tickets }) => (date ?? startTime ?? quantity ?? tickets) !== undefined,
  ),
)
export type ChangeBookingInput = typeof ChangeBookingInput.Type

export const CancelDepartureInput = Schema.Struct({
  ...DepartureInput.fields,
  ...CommandOptions.fields,
  override: Override,
})
export type CancelDepartureInput = typeof CancelDepartureInput.Type

export const FindBookingsInput = Schema.Struct({ reference: ReferenceInput })
export type FindBookingsInput = typeof FindBookingsInput.Type
