import type * as Redacted from "effect/Redacted"
import type { Instant } from "../time.ts"

/** What we keep of a Stripe payment intent and its latest charge. It holds nothing about the customer. */
export interface Intent {
  readonly id: string
  /** Stripe may add statuses at any time, so this is not a closed list. */
  readonly status: string
  readonly currency: string
  readonly amountMinor: number
  readonly capturableMinor: number
  readonly receivedMinor: number
  readonly refundedMinor: number
  readonly feeMinor: number
  readonly disputed: boolean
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
