import type * as Data from "effect/Data"
import type * as Result from "effect/Result"
import type { RefusalReason, Refused } from "../errors.ts"
import type { CancelCause, Saga } from "../payment/documents.ts"
import type { Intent } from "../payment/intent.ts"
import type { MoneyBack } from "../payment/money-back.ts"
import type { Irregularity, Verdict } from "../payment/proof.ts"
import type { Proven } from "../store/proven.ts"
import type { Instant } from "../time.ts"
import type { Seats } from "./documents.ts"
import type { Damage, HostRequest } from "./fact.ts"
import type { TicketLine } from "./price.ts"

/** A payment's money back after a read of Stripe, with the totals that Stripe reported in that read. */
export interface Followed extends MoneyBack {
  readonly reported: Pick<Saga, "refundedMinor" | "lostMinor" | "transfer">
}

/** What a checkout can do next. `decide` chooses one of these, and `changesOf` says what it does to each document. */
export type Transition = Data.TaggedEnum<{
  /** Nothing changes. */
  Stay: {}
  /** The card is authorised, so its capture is requested. */
  Authorize: { readonly captureBefore: Instant | null }
  /** Radar has closed the review that froze the capture, so the capture is requested again. */
  ResumeAfterReview: {}
  /** The payment stops until an operator has looked at it. */
  Freeze: { readonly reason: Irregularity | "departed"; readonly moneyBack: Followed | null }
  /** The money is taken, so the seats are booked. */
  Confirm: {
    readonly intent: Intent
    readonly proof: Extract<Verdict, { _tag: "Paid" }>
    readonly moneyBack: Followed | null
  }
  /** Nobody can pay any more, so the seats go back. */
  Cancel: { readonly cause: CancelCause }
  /** All of the money has gone back, so the seats go back too. */
  Refund: { readonly captured: Proven<"CAPTURED">; readonly moneyBack: Followed | null }
  /** A refund has failed after the seats went back. They may have been sold again, so the booking ends as canceled. */
  UndoRefund: { readonly moneyBack: Followed | null }
  /** The booking's status stands, and its refunds and disputes are brought up to date. */
  FollowBooks: { readonly moneyBack: Followed | null }
  /** The same, for a booking that was released although its customer turns out to have been charged. */
  NoteChargeAfterRelease: {
    readonly isStillCharged: boolean
    readonly isRefunded: boolean
    readonly moneyBack: Followed | null
  }
  /**
   * The refunds or the recovery change without a read of Stripe. `readsBackAt` is when that read is due at the latest.
   */
  UpdateMoneyBack: {
    readonly moneyBack: MoneyBack
    readonly readsBackAt: Instant | null
    readonly request: HostRequest | null
  }
  /**
   * The host cancels an unpaid checkout. Its cause is noted first, since Stripe's webhook may be what frees the seats.
   */
  NoteCancelCause: { readonly cause: CancelCause }
  /** The booking is canceled and its seats go back now, together with any refund that is owed for it. */
  CancelBooking: {
    readonly cause: CancelCause
    readonly moneyBack: MoneyBack | null
    readonly request: HostRequest | null
  }
  /** The booking moves to another departure, gives up some of its seats, or both. */
  ChangeSeats: {
    readonly seats: Seats
    /** Null for a booking in format 1, which does not describe itself. */
    readonly ticketLines: ReadonlyArray<TicketLine> | null
    readonly timeZone: string | null
    readonly moneyBack: MoneyBack | null
    readonly request: HostRequest
  }
  /** An operator is told of damage. `stopsCapture` also freezes a payment that has not been captured yet. */
  SignalDamage: { readonly damage: Damage; readonly stopsCapture: boolean }
  /** Reconciliation sets the time of its next poll. */
  Reschedule: { readonly nextCheckAt: Instant | null }
  /** The payment becomes due for a poll that reads its books. */
  ReadBooksNow: { readonly moneyBack: MoneyBack }
  /** The next poll is set, and an operator is told that the booking has been PENDING for too long. */
  SignalOverdue: { readonly nextCheckAt: Instant | null; readonly errorCode: string | null }
  /** An operator has a stopped payment tried again. */
  Reopen: { readonly chargesLate: boolean; readonly needsPoll: boolean; readonly moneyBack: MoneyBack | null }
  /** An operator agrees to keep what Stripe has, although it is not what the checkout priced. */
  AcceptAmount: { readonly keptMinor: number; readonly reason: Irregularity }
  /** An operator closes the incident, and lets the platform bear whatever was lost. */
  AcceptLosses: { readonly moneyBack: MoneyBack | null }
  /** An operator cancels the booking without Stripe's word. */
  Release: {}
}>

/** A transition, or the reason why the fact cannot apply to the checkout. */
export type Decision<Reason extends RefusalReason = never> = Result.Result<Transition, Refused<Reason>>

export const stay: Transition = { _tag: "Stay" }
