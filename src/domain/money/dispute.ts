/** Our copy of a dispute, with the history that Stripe does not keep. */
import * as Schema from "effect/Schema"
import * as Struct from "effect/Struct"
import { type Instant, secondMs } from "../base/time.ts"
import { StripeId } from "../base/values.ts"
import type { StripeDispute } from "../payment/intent.ts"

const outcomeFields = { state: Schema.Literals(["OPEN", "WON", "LOST"]), lostMinor: Schema.Natural }

export const Dispute = Schema.Struct({
  id: StripeId,
  amountMinor: Schema.Natural,
  ...outcomeFields,
  isInquiry: Schema.Boolean,
  needsAnswer: Schema.Boolean,
  evidenceDueAt: Schema.NullOr(Schema.Finite),
  isChargeRefundable: Schema.Boolean,
  createdAt: Schema.Finite,
  withdrawnAt: Schema.NullOr(Schema.Finite),
  returnedAt: Schema.NullOr(Schema.Finite),
  /** It rises each time that the bank asks anew, so that an operator is told each time. */
  round: Schema.Natural,
  /** How it stood before each change, oldest first. What someone did by hand is judged by how it stood at the time. */
  earlier: Schema.Array(Schema.Struct({ ...outcomeFields, until: Schema.Finite })),
})
export type Dispute = typeof Dispute.Type

/** Whether an inquiry has become a chargeback, or an appeal needs an answer. */
const asksAnew = (before: Dispute, after: StripeDispute): boolean => {
  const hasLaterDeadline = (after.evidenceDueAt ?? 0) > (before.evidenceDueAt ?? Infinity)
  return (before.isInquiry && !after.isInquiry) || (after.needsAnswer && (!before.needsAnswer || hasLaterDeadline))
}

const open: Pick<Dispute, "state" | "lostMinor"> = { state: "OPEN", lostMinor: 0 }

/** A change is dated by the money that moved with it, or else by when we first saw it. */
export const followDispute = (before: Dispute | undefined, after: StripeDispute, seenAt: Instant): Dispute => {
  const dateBy = (move: "withdrawnAt" | "returnedAt"): Instant =>
    (after[move] === before?.[move] ? null : after[move]) ?? seenAt
  const was = Struct.pick(before ?? open, ["state", "lostMinor"])
  // An inquiry that had closed can become a chargeback, and even end again, between two reads.
  const hasReopened =
    was.state !== "OPEN" && (after.state === "OPEN" || (before?.isInquiry === true && !after.isInquiry))
  const last = hasReopened ? open : was
  // A dispute that leaves the charge refundable was ended by paying the customer, and so by its withdrawal.
  const endedBy = after.isChargeRefundable && after.returnedAt === null ? "withdrawnAt" : "returnedAt"
  const hasEnded = last.state !== after.state || last.lostMinor !== after.lostMinor
  return {
    ...after,
    round: before === undefined ? 0 : before.round + Number(asksAnew(before, after)),
    earlier: [
      ...(before?.earlier ?? []),
      ...(hasReopened ? [{ ...was, until: dateBy("withdrawnAt") - 1 }] : []),
      ...(hasEnded ? [{ ...last, until: dateBy(endedBy) }] : []),
    ],
  }
}

export const disputeAt = (dispute: Dispute, at: Instant): Dispute => {
  const { state, lostMinor } = dispute.earlier.find(({ until }) => at <= until) ?? dispute
  return { ...dispute, state, lostMinor }
}

/** Stripe counts whole seconds. If a dispute changed in the second of a refund, that refund is given the more room. */
export const disputeWhenRefunded = (dispute: Dispute, at: Instant): Dispute => {
  const [before, after] = [disputeAt(dispute, at), disputeAt(dispute, at + secondMs)]
  return after.lostMinor < before.lostMinor ? after : before
}

export const lostMinorOf = ({ disputes }: { readonly disputes: ReadonlyArray<Pick<Dispute, "lostMinor">> }): number =>
  disputes.reduce((sum, { lostMinor }) => sum + lostMinor, 0)

/** Stripe refuses to refund a charge while a chargeback is open on it, and after one is lost. */
export const blocksRefunds = ({ state, isChargeRefundable }: Dispute): boolean => state !== "WON" && !isChargeRefundable
