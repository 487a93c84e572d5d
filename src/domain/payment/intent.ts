import type * as Redacted from "effect/Redacted"
import type { Instant } from "../base/time.ts"

export interface StripeRefund {
  readonly id: string
  readonly amountMinor: number
  /** A status that is neither a success nor a failure counts as PENDING, since the money may yet go. */
  readonly state: "PENDING" | "SUCCEEDED" | "FAILED"
  /** The id of our refund document, from the refund's metadata. It is null for a refund that someone else made. */
  readonly refundId: string | null
  /** Whether Stripe took the money back from the organization as part of this refund. */
  readonly reversedTransfer: boolean
  /** Why it failed; or why it is pending, if that is because someone must do something. */
  readonly code: string | null
  /** Stripe rounds it down to a whole second, as it does every time that it gives. */
  readonly createdAt: Instant
}

export interface StripeDispute {
  readonly id: string
  readonly amountMinor: number
  /** A dispute that has ended is LOST if it cost the platform anything. A status that we do not know counts as OPEN. */
  readonly state: "OPEN" | "WON" | "LOST"
  /** What was withdrawn and not returned, in the payment's currency. It is 0 unless the dispute is LOST. */
  readonly lostMinor: number
  /** An inquiry moves no money, but it can become a chargeback under the same id. */
  readonly isInquiry: boolean
  readonly needsAnswer: boolean
  readonly evidenceDueAt: Instant | null
  readonly isChargeRefundable: boolean
  readonly createdAt: Instant
  /** When Stripe last withdrew any of its money, and when it last returned any, if it has. */
  readonly withdrawnAt: Instant | null
  readonly returnedAt: Instant | null
}

export interface StripeReversal {
  readonly id: string
  /** In the transfer's currency. */
  readonly amountMinor: number
  /** The id that we gave it, from its metadata. It is null for a reversal that someone else made. */
  readonly reversalId: string | null
  /** Stripe's id of the refund that it came with, if it came with one. */
  readonly sourceRefundId: string | null
  readonly createdAt: Instant
}

/** Someone else made it, and not as part of a refund, so nothing says what it was for. */
export const isByHand = ({ reversalId, sourceRefundId }: StripeReversal): boolean =>
  reversalId === null && sourceRefundId === null

/** What Stripe sent on to the organization. Its currency is the organization's, which may not be the payment's. */
export interface StripeTransfer {
  readonly id: string
  readonly currency: string
  readonly amountMinor: number
  readonly reversedMinor: number
  readonly reversals: ReadonlyArray<StripeReversal>
  /** The platform's fee, and how much of that has been returned. Both are in `feeCurrency`. */
  readonly feeMinor: number
  readonly feeRefundedMinor: number
  readonly feeCurrency: string
}

/** Everything that has happened to a payment's money since it was captured. Lists are oldest first. */
export interface StripeBooks {
  readonly refunds: ReadonlyArray<StripeRefund>
  /** After a part capture, Stripe may list the rest as a refund. That entry is left out of `refunds`. */
  readonly uncapturedRestId: string | null
  readonly disputes: ReadonlyArray<StripeDispute>
  readonly transfer: StripeTransfer | null
  /** The payment has a destination, but Stripe has not made the transfer yet. */
  readonly awaitsTransfer: boolean
}

/** What we keep of a Stripe payment intent and its latest charge. It holds nothing about the customer. */
export interface Intent {
  readonly id: string
  /** Stripe may add statuses at any time, so this is not a closed list. */
  readonly status: string
  readonly currency: string
  readonly amountMinor: number
  readonly capturableMinor: number
  readonly receivedMinor: number
  /** The refunds that are pending or have succeeded. */
  readonly refundedMinor: number
  readonly feeMinor: number
  /** A dispute is open or has been lost. */
  readonly disputed: boolean
  /** Null if they were not asked for, and the charge shows no refund or dispute. */
  readonly books: StripeBooks | null
  /** Stripe Radar has a review open, and the card must not be charged until it closes. */
  readonly underReview: boolean
  readonly captureBefore: Instant | null
  readonly clientSecret: Redacted.Redacted | null
}

export type IntentWithBooks = Intent & { readonly books: StripeBooks }

export const hasBooks = (intent: Intent | null): intent is IntentWithBooks => intent !== null && intent.books !== null

const waitingStatuses = new Set(["requires_payment_method", "requires_confirmation", "requires_action"])

/** The customer has yet to pay, or was declined and may try another card. */
export const isWaitingForCustomer = (status: string): boolean => waitingStatuses.has(status)

/** What the platform and the organization still have of the payment. */
export const keptMinor = (intent: Intent): number => intent.receivedMinor - intent.refundedMinor

/**
 * How much a read asks for. The books are read in any case if the charge shows a refund or a dispute.
 * An inquiry may not show on the charge, so `disputes` lists the disputes whatever the charge says.
 */
export type Depth = "intent" | "books" | "disputes"

/**
 * Which entry among a payment's refunds is the rest of a part capture, or null if none is. The first read of the books
 * decides that. Later reads are given its answer, so that a real refund of the same amount is never taken for the rest.
 */
export type UncapturedRestId = string | null | undefined

/** The intent once Stripe has answered that it has made this refund too. */
export const withRefund = (intent: IntentWithBooks, refund: StripeRefund): IntentWithBooks => ({
  ...intent,
  refundedMinor: intent.refundedMinor + (refund.state === "FAILED" ? 0 : refund.amountMinor),
  books: { ...intent.books, refunds: [...intent.books.refunds, refund] },
})

/** What Stripe says of the intent. It was read after the checkout's documents. */
export interface Report {
  readonly intent: Intent
  /** It matters only for a card that has yet to be charged. */
  readonly departsAt?: Instant | null
  /** We have just canceled the intent ourselves, so no webhook could have told us yet. */
  readonly isCanceledByUs?: true
}
