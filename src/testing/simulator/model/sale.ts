/**
 * What the model knows about one checkout. It comes from what people asked for, and not from what the package stored.
 */
import type { FakeIntent } from "../../../layers/stripe/fake/objects.ts"
import type { Place } from "./evidence.ts"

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
  readonly borneBy: string
  readonly cause?: string
  readonly moveTo?: Place
  readonly keeps?: TicketCounts
}

export interface Actor {
  readonly name: string
  /** By its own clock, which may be wrong. */
  readonly startedAt: number
  /** Null for a user's own program, whose requests the model takes from the documents that they write. */
  readonly asked: Asked | null
}

export interface ModelSale {
  readonly id: string
  readonly isByCard: boolean
  readonly priceMinor: number
  readonly feeMinor: number
  readonly currency: string
  readonly account: string | undefined
  readonly seatsPerTicket: TicketCounts
  place: Place
  departsAt: number
  seats: number
  status: string
  /** Its departure was canceled while it had seats there. */
  isStormed: boolean
  /** The host's refunds of a stated amount, and whether it has been promised everything. */
  promisedMinor: number
  isPromisedAll: boolean
  /** The amounts of its plain refunds. One that equals a failed refund counts as a repeat of that. */
  readonly plainRefunds: Array<number>
  /** The refunds that an operator has given up, or has made in the Dashboard instead. */
  givenUpMinor: number
  /** Who bears each refund, by the id of its document. It is null until someone has decided. */
  readonly bearers: Map<string, string | null>
  /** How much of its lost disputes has been decided, and how much of that the organization bears. */
  readonly lost: { decidedMinor: number; organizationMinor: number }
  /** The most that the package has ever had reason to take back from the organization. */
  mostChargeableMinor: number
  /** The audit actions and the signals so far, in order. */
  readonly actions: Array<string>
  readonly signals: Array<string>
  /** The ids of the refunds that the host has been told of. */
  readonly announced: Array<unknown>
  /** An operator's `accept` may have ended an overdue debt, or may have stood in for a signal. */
  mayBeWaived: boolean
  wasAcceptedUnconfirmed: boolean
}

export const sum = <A>(items: Iterable<A>, amountOf: (item: A) => number): number => {
  let total = 0
  for (const item of items) total += amountOf(item)
  return total
}

export const lostOn = ({ disputes }: FakeIntent): number =>
  sum(disputes, ({ status, amount }) => (status === "lost" ? amount : 0))

export const isSamePlace = (a: Place, b: Place): boolean =>
  a.listingId === b.listingId && a.date === b.date && a.startTime === b.startTime
