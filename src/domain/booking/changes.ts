/** What a decision about a checkout returns, and the changes that several decisions share. */
import * as Result from "effect/Result"
import { type RefusalReason, Refused } from "../base/errors.ts"
import type { Instant } from "../base/time.ts"
import type { MoneyBack } from "../money/money-back.ts"
import type { CancelCause, CaptureRequest, Saga } from "../payment/documents.ts"
import { close, type Incident } from "../payment/incident.ts"
import type { NextSagaStatus } from "../payment/lease.ts"
import { readable, type Snapshot } from "../store/collection.ts"
import type { Patch } from "../store/write.ts"
import { type CheckoutState, hasEnded } from "./checkout-state.ts"
import type { Booking, Fee, Hold, Operation } from "./documents.ts"
import type { Move } from "./seats.ts"

export const settlementChanges = [
  "AUTHORIZED",
  "CONFIRMED",
  "CANCELED",
  "REFUNDED",
  "FROZEN",
  "RECORDED",
  "NONE",
] as const
export type SettlementChange = (typeof settlementChanges)[number]

/**
 * What a decision does to each of a checkout's documents. One that is not named is left as it is. Changes that have
 * been made already come to no writes, so the same thing may be decided again, and things may happen in any order.
 */
export interface Changes {
  /** What callers and the audit trail call it. It is RECORDED unless it is given. */
  readonly name?: SettlementChange
  readonly sagaStatus?: NextSagaStatus
  readonly saga?: Omit<Patch<Saga>, "nextCheckAt" | "moneyBack">
  /** When Stripe is next to be asked about the intent, or null if it has no more to say. */
  readonly pollAt?: Instant | null
  /** Creates the capture request, which fires the capture trigger. */
  readonly requestsCapture?: boolean
  readonly request?: Patch<CaptureRequest>
  /** A day's counters are the sum of its holds, so a new status also moves the checkout's seats. */
  readonly hold?: Patch<Hold>
  /** The seats are given up even if the day is gone or never counted them. Only an operator's release does that. */
  readonly evenIfUncounted?: boolean
  /** The booking's new status. The host's event and these fields are written only if it did not have that status. */
  readonly ending?: { readonly fields: Patch<Booking> } & (
    | { readonly event: "booking.confirmed" | "booking.refunded" }
    | { readonly event: "booking.canceled"; readonly cause: CancelCause }
  )
  readonly booking?: Omit<Patch<Booking>, "status">
  readonly fee?: Pick<Fee, "amountMinor" | "currency">
  readonly moneyBack?: MoneyBack | undefined
  readonly incident?: Incident
  /** The other seats that the checkout gets in place of its own. */
  readonly move?: Move
  /** The host's request that these changes carry out. It is recorded, so that a repeat of it has no effect. */
  readonly operation?: Pick<Operation, "fingerprint"> & { readonly id: string }
  /** Documents besides the checkout's own that the decision depends on. */
  readonly premises?: ReadonlyArray<Snapshot<unknown>>
}

/** Changes, or the reason why there can be none. */
export type Decided<Reason extends RefusalReason = never> = Result.Result<Changes, Refused<Reason>>

export const notApplicable = (detail: string): Result.Result<never, Refused<"not_applicable">> =>
  Result.fail(new Refused({ reason: "not_applicable", detail }))

export const wrongStatus = ({ bookingStatus }: CheckoutState): Result.Result<never, Refused<"not_applicable">> =>
  notApplicable(`the booking is ${bookingStatus}`)

/** The payment stops until an operator has looked at it. */
export const freeze = ({ stored }: CheckoutState, lastErrorCode: string): Changes => {
  const request = readable(stored.request)
  const isLive =
    request.state === "REQUESTED" || request.state === "STALLED" || request.lastErrorCode === "under_review"
  return {
    name: "FROZEN",
    sagaStatus: "FROZEN",
    ...(isLive ? { request: { state: "FROZEN", outcome: "FROZEN", lastErrorCode } } : {}),
  }
}

/** The booking is canceled and its seats go back. No capture can begin after this. */
export const cancel = ({ stored, incident, bookingStatus }: CheckoutState, cause: CancelCause): Changes => {
  const { state } = readable(stored.request)
  const isFinished = state === "CAPTURED" || state === "SKIPPED"
  return {
    name: "CANCELED",
    sagaStatus: "CANCELED",
    // A booking that has ended already keeps the cause that it has.
    saga: hasEnded(bookingStatus) ? {} : { cancelCause: cause },
    ...(isFinished ? {} : { request: { state: "SKIPPED", outcome: "SKIPPED_NOT_AUTHORIZED" } }),
    ending: { event: "booking.canceled", cause, fields: { status: "CANCELED" } },
    hold: { status: "RELEASED" },
    incident: close(incident),
  }
}
