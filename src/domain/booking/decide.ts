import type { Moment } from "../policy.ts"
import type { CheckoutState } from "./checkout-state.ts"
import type { Fact, FactTag } from "./fact.ts"
import { onRefundAttempt, onReversalFailure } from "./on-attempt.ts"
import { onAccept, onCancel, onRecover, onRelease, onRetry } from "./on-command.ts"
import { onDepartureCanceled } from "./on-departure-canceled.ts"
import { onBlocked, onHint, onPoll } from "./on-poll.ts"
import { onCancelRequest, onChangeRequest, onRefundRequest, type RequestRefusal } from "./on-request.ts"
import { onNoIntent, onStripeReport } from "./on-stripe-report.ts"
import type { Decision } from "./transition.ts"

/** The reasons for which each kind of fact can be refused. */
export interface RefusalsOf {
  StripeReported: "record_undecodable" | "hold_mismatch"
  NoIntent: "record_undecodable"
  Blocked: never
  Polled: never
  Hinted: never
  RefundAttempted: "record_undecodable"
  ReversalFailed: "record_undecodable"
  RefundRequested: RequestRefusal
  CancelRequested: RequestRefusal
  ChangeRequested: RequestRefusal | "invalid_input"
  DepartureCanceled: "record_undecodable"
  RecoverCommand: "not_applicable" | "record_undecodable"
  RetryCommand: "not_applicable" | "hold_mismatch"
  CancelCommand: "not_applicable" | "record_undecodable"
  AcceptCommand: "not_applicable" | "record_undecodable"
  ReleaseCommand: "not_applicable"
}

const deciders: {
  readonly [Tag in FactTag]: (checkout: CheckoutState, fact: Fact<Tag>, moment: Moment) => Decision<RefusalsOf[Tag]>
} = {
  StripeReported: onStripeReport,
  NoIntent: onNoIntent,
  Blocked: onBlocked,
  Polled: onPoll,
  Hinted: onHint,
  RefundAttempted: onRefundAttempt,
  ReversalFailed: onReversalFailure,
  RefundRequested: onRefundRequest,
  CancelRequested: onCancelRequest,
  ChangeRequested: onChangeRequest,
  DepartureCanceled: onDepartureCanceled,
  RecoverCommand: onRecover,
  RetryCommand: onRetry,
  CancelCommand: onCancel,
  AcceptCommand: onAccept,
  ReleaseCommand: onRelease,
}

/**
 * The checkout's state machine. It is a pure function, and it takes every state with every fact. A fact that has had
 * its effect already leads to a transition that writes nothing, so facts may be repeated and may arrive in any order.
 */
export const decide = <Tag extends FactTag>(
  checkout: CheckoutState,
  fact: Fact<Tag>,
  moment: Moment,
): Decision<RefusalsOf[Tag]> => deciders[fact._tag](checkout, fact, moment)
