import type * as Data from "effect/Data"
import type * as Result from "effect/Result"
import type { RefusalReason, Refused } from "../errors.ts"
import type { Intent } from "../payment/intent.ts"
import type { Irregularity, Verdict } from "../payment/proof.ts"
import type { Proven } from "../store/proven.ts"
import type { Instant } from "../time.ts"
import type { Damage } from "./fact.ts"

/** What a checkout can do next. `decide` chooses one of these, and `changesOf` says what it does to each document. */
export type Transition = Data.TaggedEnum<{
  /** Nothing changes. */
  Stay: {}
  /** The card is authorised, so its capture is requested. */
  Authorize: { readonly captureBefore: Instant | null }
  /** Radar has closed the review that froze the capture, so the capture is requested again. */
  ResumeAfterReview: {}
  /** The payment stops until an operator has looked at it. */
  Freeze: { readonly reason: Irregularity | "departed" }
  /** The money is taken, so the seats are booked. */
  Confirm: {
    readonly intent: Intent
    readonly proof: Extract<Verdict, { _tag: "Paid" }>
    readonly departsAt: Instant | null
  }
  /** Nobody can pay any more, so the seats go back. */
  Cancel: {}
  /** All of the money has gone back, so the seats go back too. */
  Refund: { readonly intent: Intent; readonly captured: Proven<"CAPTURED"> }
  /** The booking stands, and a part refund or a dispute is recorded against it. */
  NoteMoneyBack: { readonly intent: Intent }
  /** The customer turns out to have been charged for a booking that was canceled. */
  NoteChargeAfterRelease: { readonly isRefunded: boolean }
  /** An operator is told of damage. `stopsCapture` also freezes a payment that has not been captured yet. */
  SignalDamage: { readonly damage: Damage; readonly stopsCapture: boolean }
  /** Reconciliation sets the time of its next poll. */
  Reschedule: { readonly nextCheckAt: Instant | null }
  /** The same, and an operator is told that the booking has been PENDING for too long. */
  SignalOverdue: { readonly nextCheckAt: Instant | null; readonly errorCode: string | null }
  /** An operator has a stopped payment tried again. */
  Reopen: { readonly chargesLate: boolean; readonly isUnsettled: boolean }
  /** An operator agrees to keep what Stripe has, although it is not what the checkout priced. */
  AcceptAmount: { readonly keptMinor: number; readonly reason: Irregularity }
  /** An operator has dealt with the incident, and everything else stands. */
  CloseIncident: {}
  /** An operator cancels the booking without Stripe's word. */
  Release: {}
}>

/** A transition, or the reason why the fact cannot apply to the checkout. */
export type Decision<Reason extends RefusalReason = never> = Result.Result<Transition, Refused<Reason>>

export const stay: Transition = { _tag: "Stay" }
