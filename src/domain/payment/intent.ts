import type * as Redacted from "effect/Redacted"
import type { Instant } from "../time.ts"

export interface StripeRefund {
  readonly id: string
  readonly amountMinor: number
  /** A status that is neither a success nor a failure counts as PENDING, since the money may yet go. */
  readonly state: "PENDING" | "SUCCEEDED" | "FAILED"
  /** The id of our refund document, from the refund's metadata. It is null for a refund that someone else made. */
  readonly refundId: string | null
  /** Whether Stripe took the money back from the organization as part of this refund. */
  readonly reversedTransfer: boolean
  readonly failureCode: string | null
  /** Stripe rounds it down to a whole second. */
  readonly createdAt: Instant
}

export interface StripeDispute {
  readonly id: string
  readonly amountMinor: number
  /** An inquiry that has closed counts as WON, and a status that we do not know counts as OPEN. */
  readonly state: "OPEN" | "WON" | "LOST"
  readonly isChargeRefundable: boolean
}

/** What Stripe sent on to the organization. Its currency is the organization's, which may not be the payment's. */
export interface StripeTransfer {
  readonly id: string
  readonly currency: string
  readonly amountMinor: number
  readonly reversedMinor: number
  /** The ids that we gave to our own reversals of it. */
  readonly reversalIds: ReadonlyArray<string>
  /** The platform's fee, and how much of that has been returned. Both are in the fee's own currency. */
  readonly feeMinor: number
  readonly feeRefundedMinor: number
}

/** Everything that has happened to a payment's money since it was captured. Lists are oldest first. */
export interface Books {
  readonly refunds: ReadonlyArray<StripeRefund>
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
  /** Null if they were not asked for and the charge shows no refund or dispute. */
  readonly books: Books | null
  /** Stripe Radar has a review open, and the card must not be charged until it closes. */
  readonly underReview: boolean
  readonly captureBefore: Instant | null
  readonly clientSecret: Redacted.Redacted | null
}

const waitingStatuses = new Set(["requires_payment_method", "requires_confirmation", "requires_action"])

/** The customer has yet to pay, or was declined and may try another card. */
export const isWaitingForCustomer = (status: string): boolean => waitingStatuses.has(status)

/** What the platform and the organization still have of the payment. */
export const keptMinor = (intent: Intent): number => intent.receivedMinor - intent.refundedMinor
