/**
 * What the model knows about one checkout. It comes from what people asked for, and not from what the package stored.
 */
import type { Place } from "./evidence.ts"
import type { Answer, Payment } from "./payment.ts"

/** No worker's clock is further off than this. */
export const mostSkewMs = 120_000
export const hourMs = 3_600_000
export const dayMs = 86_400_000

export type TicketCounts = Readonly<Record<string, number>>

/** What a buyer asked for. */
export interface Wish extends Place {
  readonly tickets: TicketCounts
  readonly payment: string
  readonly expectedAmountMinor?: number | undefined
}

/** What a worker was asked to do to a booking. */
export interface Asked {
  readonly kind: "refund" | "cancel" | "change"
  readonly refundMinor: number | "all"
  readonly borneBy: "organization" | "platform"
  readonly cause?: "customer" | "organization" | "platform"
  readonly moveTo?: Place
  readonly keeps?: TicketCounts
  readonly override?: boolean
}

export interface Actor {
  readonly name: string
  /** By its own clock, which may be wrong. */
  readonly startedAt: number
  /** Null for a user's own program, whose requests the model takes from the documents that they write. */
  readonly asked: Asked | null
  /** What it was told to say, if it runs an operator's command. */
  readonly answer: Answer | null
  /** By the true clock. */
  readonly since: number
}

export interface ModelSale {
  readonly id: string
  readonly isByCard: boolean
  readonly priceMinor: number
  readonly feeMinor: number
  readonly currency: string
  readonly organizationId: string
  readonly title: string
  readonly account: string | undefined
  readonly seatsPerTicket: TicketCounts
  /** What one ticket of each type was sold for. */
  readonly prices: TicketCounts
  tickets: TicketCounts
  place: Place
  departsAt: number
  /** When the earliest departure that it has been on leaves. */
  earliestAt: number
  seats: number
  /** What is still paid for its tickets. It is null until the booking has been changed. */
  paidForMinor: number | null
  status: string
  /** What it became when it stopped being PENDING, and when. */
  decided: { readonly status: string; readonly at: number } | null
  /** Its departure was canceled while it had seats there. */
  isStormed: boolean
  readonly payment: Payment
  /** The audit actions and the signals so far, in order. */
  readonly actions: Array<string>
  readonly signals: Array<string>
  /** The key of each problem that has been signalled, and when the worker that last did so began. */
  readonly signalled: Map<unknown, number>
  /** The ids of the refunds that the host has been told of. */
  readonly announced: Array<unknown>
  /** An operator has confirmed it at whatever Stripe had kept. */
  wasAcceptedUnconfirmed: boolean
}

/** A refusal as the host gets it. */
export interface Refusal {
  readonly reason: string
  readonly amountMinor?: number | undefined
}

export const isSamePlace = (a: Place, b: Place): boolean =>
  a.listingId === b.listingId && a.date === b.date && a.startTime === b.startTime
