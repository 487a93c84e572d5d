/**
 * The things that can happen to a checkout: Stripe's word, the passing of time, the host's requests and an operator's
 * commands.
 */
import type { DepartureCancellation } from "../inventory/documents.ts"
import type { CancelCause } from "../payment/documents.ts"
import type { Fence } from "../payment/fence.ts"
import type { Intent } from "../payment/intent.ts"
import type { ReversalFailure } from "../payment/recovery.ts"
import type { Bearer, RefundAttempt } from "../payment/refund.ts"
import type { Snapshot } from "../store/collection.ts"
import type { Instant } from "../time.ts"
import type { Operation, Seats } from "./documents.ts"
import type { Party } from "./price.ts"

/** How one of reconciliation's polls of Stripe has ended. */
export interface Poll {
  /** Stripe will have nothing more to say, because the intent has succeeded or is canceled, or there never was one. */
  readonly isFinal: boolean
  /** The poll ended in a definite no, such as a 404. */
  readonly isRefused: boolean
  readonly errorCode: string | null
}

/** Damage that keeps a checkout from being settled until someone repairs it. */
export const damageReasons = ["record_undecodable", "day_inconsistent", "hold_mismatch"] as const
export type Damage = (typeof damageReasons)[number]

interface Command {
  /** What the operator gave as the reason, for the audit row. */
  readonly note: string | null
}

/** A request of the host's, which must have its effect once however often it is made. */
export interface HostRequest extends Command {
  /** The id of the operation's document, and of the refund that it makes, if it makes one. */
  readonly id: string
  readonly fingerprint: string
  /** That document as it was read. It exists if this is a repeat. */
  readonly earlier: Snapshot<Operation>
  readonly refundMinor: number | "all"
  readonly borneBy: Bearer
}

interface Facts {
  /** What Stripe says of the intent. It was read after the checkout's documents. */
  StripeReported: {
    readonly intent: Intent
    readonly departsAt: Instant | null
    /** We have just canceled the intent ourselves, so no webhook could have told us yet. */
    readonly isOurDoing: boolean
  }
  /** There is no intent to ask Stripe about. `givesUp` says that there is not going to be one. */
  NoIntent: { readonly givesUp: boolean }
  /** An attempt to settle the checkout was refused for this damage. */
  Blocked: { readonly damage: Damage }
  Polled: Poll
  /** Stripe's list of events names this payment, so its books may have changed. */
  Hinted: {}
  /** The worker that holds this fence has made an attempt to send the refund. */
  RefundAttempted: { readonly refundId: string; readonly fence: Fence; readonly attempt: RefundAttempt }
  ReversalFailed: ReversalFailure

  RefundRequested: HostRequest
  /** The departure's own cancellation is as it was read, and is null for a payment that has no seats. */
  CancelRequested: HostRequest & {
    readonly cause: CancelCause
    readonly departureCancellation: Snapshot<DepartureCancellation> | null
  }
  /** Whatever is not given stays as it is. `timeZone` is the listing's, or null if the listing cannot be read. */
  ChangeRequested: HostRequest &
    Party & { readonly date?: string; readonly startTime?: string; readonly timeZone: string | null }
  DepartureCanceled: Omit<Seats, "quantity">

  /**
   * Only when an operator has named this very payment may a retry charge a card late, or repeat a refund that failed.
   */
  RetryCommand: Command & { readonly isNamed: boolean; readonly departsAt: Instant | null }
  RecoverCommand: Command
  CancelCommand: Command
  /** The intent is read only where the booking is still to be confirmed. */
  AcceptCommand: Command & { readonly intent: Intent | null }
  ReleaseCommand: Command
}

export type FactTag = keyof Facts

export type Fact<Tag extends FactTag = FactTag> = { [T in Tag]: { readonly _tag: T } & Facts[T] }[Tag]
