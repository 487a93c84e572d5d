/** How a transition is named to callers and in the audit trail. */
import type { AuditRow } from "../journal.ts"
import type { Fact } from "./fact.ts"
import type { Transition } from "./transition.ts"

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

export const changeNames: Readonly<Record<Transition["_tag"], SettlementChange>> = {
  Stay: "NONE",
  Authorize: "AUTHORIZED",
  ResumeAfterReview: "AUTHORIZED",
  Freeze: "FROZEN",
  Confirm: "CONFIRMED",
  Cancel: "CANCELED",
  Refund: "REFUNDED",
  UndoRefund: "CANCELED",
  FollowBooks: "RECORDED",
  UpdateMoneyBack: "RECORDED",
  NoteCancelCause: "RECORDED",
  CancelBooking: "CANCELED",
  ChangeSeats: "RECORDED",
  NoteChargeAfterRelease: "RECORDED",
  SignalDamage: "RECORDED",
  Reschedule: "RECORDED",
  ReadBooksNow: "RECORDED",
  SignalOverdue: "RECORDED",
  Reopen: "RECORDED",
  AcceptAmount: "RECORDED",
  AcceptLosses: "RECORDED",
  Release: "CANCELED",
}

type Entry = Pick<AuditRow, "action" | "outcome" | "reason">

/**
 * The audit row for a transition, if it gets one. An operator's command always does. Other facts are repeated all the
 * time, so they are audited only when they change something that is worth reading about.
 */
export const auditEntryOf = (fact: Fact, transition: Transition, isNews: boolean): Entry | null => {
  const outcome = changeNames[transition._tag]
  switch (fact._tag) {
    case "StripeReported":
    case "NoIntent":
      return isNews ? { action: "paymentSettle", outcome, reason: null } : null
    case "Blocked":
      return isNews ? { action: "paymentSettle", outcome, reason: fact.damage } : null
    case "Polled":
      return isNews ? { action: "paymentOverdue", outcome: null, reason: fact.errorCode } : null
    case "Hinted":
      return null
    case "RefundAttempted":
      return isNews
        ? {
            action: "refundAttempt",
            outcome: fact.attempt._tag.toUpperCase(),
            reason: fact.attempt._tag === "Sent" ? null : fact.attempt.code,
          }
        : null
    case "ReversalFailed":
      return isNews ? { action: "transferReversal", outcome: "FAILED", reason: fact.code } : null
    case "RefundRequested":
      return isNews ? { action: "refundBooking", outcome, reason: fact.note } : null
    case "CancelRequested":
      return isNews ? { action: "cancelBooking", outcome, reason: fact.note } : null
    case "ChangeRequested":
      return isNews ? { action: "changeBooking", outcome, reason: fact.note } : null
    case "DepartureCanceled":
      return isNews ? { action: "cancelDeparture", outcome, reason: null } : null
    case "RecoverCommand":
      return { action: "operatorRecover", outcome: null, reason: fact.note }
    case "RetryCommand":
      return { action: "operatorRetry", outcome: null, reason: fact.note }
    case "CancelCommand":
      return { action: "operatorCancel", outcome: null, reason: fact.note }
    case "AcceptCommand":
      return { action: "operatorAccept", outcome: null, reason: fact.note }
    case "ReleaseCommand":
      return { action: "operatorRelease", outcome: null, reason: fact.note }
  }
}
