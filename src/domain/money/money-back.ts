/** Everything that is known about the money going back from one payment, as one value. */
import * as Schema from "effect/Schema"
import { DocumentId, StripeId } from "../base/values.ts"
import { capturedMinorOf, isFromCheckout, type Saga } from "../payment/documents.ts"
import { Decision } from "./decisions.ts"
import { Dispute } from "./dispute.ts"
import type { Refund, RefundOwner } from "./refund.ts"
import { ReversalWork } from "./reversal.ts"

const Reversal = Schema.Struct({
  id: Schema.String,
  amountMinor: Schema.Natural,
  reversalId: Schema.NullOr(Schema.String),
  sourceRefundId: Schema.NullOr(StripeId),
  createdAt: Schema.Finite,
  /** When a read first showed it. */
  seenAt: Schema.Finite,
})
export type Reversal = typeof Reversal.Type

/** Our copy of Stripe's books as they were last read. The refunds are documents of their own. */
const StoredBooks = Schema.Struct({
  /** Null until the books have been copied. */
  receivedMinor: Schema.NullOr(Schema.Natural),
  /** The entry in Stripe's list of refunds that is the rest of a part capture, or null. The first read settles it. */
  uncapturedRestId: Schema.optionalKey(Schema.NullOr(StripeId)),
  /** Stripe's ids of the refunds, oldest first. Its dates are whole seconds, so they cannot give that order. */
  refundIds: Schema.Array(StripeId),
  /** An event has named a dispute, so each read lists the disputes, even if the charge shows none. */
  listsDisputes: Schema.Boolean,
  disputes: Schema.Array(Dispute),
  /** Its amounts are in the organization's currency. */
  transfer: Schema.NullOr(Schema.Struct({ amountMinor: Schema.Natural, reversals: Schema.Array(Reversal) })),
  awaitsTransfer: Schema.Boolean,
})

/** A payment's first promise needs no copy of the books. Until there is one, the saga says what is left of the payment. */
export interface Books extends Omit<typeof StoredBooks.Type, "receivedMinor"> {
  readonly isRead: boolean
  readonly receivedMinor: number
}

/** A part of one cost that the organization bears. It is negative where the cost's own reversals have overpaid it. */
const Share = Schema.Struct({ costId: Schema.String, amountMinor: Schema.Int })
export type Share = typeof Share.Type

/** What the saga stores under `moneyBack`. */
export const MoneyBackRecord = Schema.Struct({
  format: Schema.Literal(3),
  /** The saga lists its refunds, so a commit that is conditional on the saga cannot overlook a new one. */
  rowIds: Schema.Array(DocumentId),
  decisions: Schema.Array(Decision),
  books: StoredBooks,
  /** Oldest first. Their order says which costs a debt is for. */
  shares: Schema.Array(Share),
  ...ReversalWork.fields,
})

export interface MoneyBack extends Omit<typeof MoneyBackRecord.Type, "format" | "rowIds" | "books"> {
  readonly books: Books
  readonly owner: RefundOwner
  /** In the order in which we learned of them. */
  readonly refunds: ReadonlyArray<Refund>
}

export const booksOf = (saga: Saga, stored: typeof StoredBooks.Type): Books => ({
  ...stored,
  isRead: stored.receivedMinor !== null,
  receivedMinor: stored.receivedMinor ?? Math.max(0, capturedMinorOf(saga) - (saga.refundedMinor ?? 0)),
})

export const unreadBooks = (saga: Saga): Books =>
  booksOf(saga, {
    receivedMinor: null,
    refundIds: [],
    listsDisputes: false,
    disputes: [],
    transfer: null,
    awaitsTransfer: isFromCheckout(saga),
  })

export const noMoneyBack = (saga: Saga, owner: RefundOwner): MoneyBack => ({
  owner,
  refunds: [],
  decisions: [],
  books: unreadBooks(saga),
  shares: [],
  debt: null,
  reversalInFlight: null,
})

export const withDecisions = (moneyBack: MoneyBack, ...decisions: ReadonlyArray<Decision>): MoneyBack => ({
  ...moneyBack,
  decisions: [...moneyBack.decisions, ...decisions],
})

export const withDisputes = (moneyBack: MoneyBack, disputes: ReadonlyArray<Dispute>): MoneyBack => ({
  ...moneyBack,
  books: { ...moneyBack.books, disputes },
})

export const mapRefunds = (moneyBack: MoneyBack, change: (refund: Refund) => Refund): MoneyBack => ({
  ...moneyBack,
  refunds: moneyBack.refunds.map(change),
})

/** What one unit of the transfer is worth in the payment's currency. */
export const rateOf = ({ receivedMinor, transfer }: Books): number =>
  transfer === null || transfer.amountMinor === 0 ? 1 : receivedMinor / transfer.amountMinor

export const cameWithReversal = ({ transfer }: Books, { stripeRefundId }: Refund): boolean =>
  stripeRefundId !== null &&
  transfer?.reversals.some(({ sourceRefundId }) => sourceRefundId === stripeRefundId) === true

/** The refunds that Stripe has, in the order in which it made them. Until it has been read, that is the order of our own list. */
export const inStripesOrder = ({ refunds, books }: MoneyBack): ReadonlyArray<Refund> => {
  const placeOf = ({ stripeRefundId }: Refund): number => books.refundIds.indexOf(stripeRefundId ?? "")
  return refunds.filter(({ stripeRefundId }) => stripeRefundId !== null).toSorted((a, b) => placeOf(a) - placeOf(b))
}
