/**
 * Format 2 stored attempts and no promises. This works out, from what it did store, the decisions that lay behind them.
 * It runs when such a record is read, and the next commit stores the result.
 */
import * as Schema from "effect/Schema"
import { derivedId } from "../ids.ts"
import type { Saga } from "../payment/documents.ts"
import { type Instant, secondMs } from "../time.ts"
import { DocumentId, Positive, StoredInstant, StripeId } from "../values.ts"
import { bearers, type Decision } from "./decisions.ts"
import { type Books, type Debt, decide, type Dispute, type MoneyBack, unreadBooks } from "./money-back.ts"
import { overchargeOf } from "./problems.ts"
import { isUnsent, type Refund, type RefundOwner } from "./refund.ts"
import { accountOf, costsOf } from "./shares.ts"

export const Format2Record = Schema.Struct({
  receivedMinor: Schema.NullOr(Schema.Natural),
  refundIds: Schema.Array(DocumentId),
  disputes: Schema.Array(
    Schema.Struct({
      id: StripeId,
      amountMinor: Schema.Natural,
      state: Schema.Literals(["OPEN", "WON", "LOST"]),
      isChargeRefundable: Schema.Boolean,
      borneBy: Schema.NullOr(Schema.Literals(bearers)),
    }),
  ),
  recovery: Schema.NullOr(
    Schema.Struct({
      owedMinor: Schema.Natural,
      owedSince: StoredInstant,
      nextAttemptAt: StoredInstant,
      lastErrorCode: Schema.NullOr(Schema.String),
      reversal: Schema.NullOr(
        Schema.Struct({ id: Schema.String, transferId: StripeId, amountMinor: Positive, refundsFee: Schema.Boolean }),
      ),
    }),
  ),
  reversalCount: Schema.Natural,
  waivedMinor: Schema.Natural,
})
export type Format2Record = typeof Format2Record.Type

export const emptyFormat2: Format2Record = {
  receivedMinor: null,
  refundIds: [],
  disputes: [],
  recovery: null,
  reversalCount: 0,
  waivedMinor: 0,
}

/**
 * Release 0.2.0 runs beside this one for some minutes of a deploy. It would take a record that it cannot decode for
 * none, and overwrite it. So format 3 also carries these fields. They name a refund that does not exist, which makes
 * that release take the payment for damaged, and leave its money alone.
 */
export const closedToFormat2: Format2Record = { ...emptyFormat2, refundIds: ["format-3"] }

const upgradeDispute = ({ borneBy: _, ...dispute }: Format2Record["disputes"][number]): Dispute => ({
  ...dispute,
  lostMinor: dispute.state === "LOST" ? dispute.amountMinor : 0,
  isInquiry: dispute.state === "OPEN" && dispute.isChargeRefundable,
  needsAnswer: dispute.state === "OPEN",
  evidenceDueAt: null,
  createdAt: 0,
  round: 0,
  wonAfterReversals: dispute.state === "WON" ? 0 : null,
})

/** Format 2 kept only the total of the reversals. It stands as one reversal of ours until Stripe is next read. */
const upgradeBooks = (saga: Saga, { receivedMinor, disputes }: Format2Record): Books => {
  const { transfer = null } = saga
  const total = { id: "format-2", reversalId: "format-2", sourceRefundId: null, createdAt: 0 }
  return {
    ...unreadBooks(saga),
    ...(receivedMinor === null ? {} : { isRead: true, receivedMinor }),
    listsDisputes: disputes.length > 0,
    disputes: disputes.map(upgradeDispute),
    transfer: transfer && {
      amountMinor: transfer.amountMinor,
      reversals: [{ ...total, amountMinor: transfer.reversedMinor }],
    },
  }
}

const upgradeDebt = (recovery: Format2Record["recovery"], now: Instant): Debt | null => {
  if (recovery === null || recovery.owedMinor === 0) return null
  const { owedSince: since, nextAttemptAt, lastErrorCode: code } = recovery
  return { since, nextAttemptAt, lastFailure: code === null ? null : { code, at: now } }
}

/** A refund, followed by each repeat that `retry` made of it. A repeat's id was derived from the failed refund's. */
const withRepeats = (refund: Refund, refunds: ReadonlyArray<Refund>): ReadonlyArray<Refund> => {
  const repeat = refunds.find(({ id }) => id === derivedId(refund.id, "again"))
  return repeat === undefined ? [refund] : [refund, ...withRepeats(repeat, refunds)]
}

/** A refund and its repeats are attempts at one promise, and the last of them says how that promise stands. */
const decisionsBehind = (first: Refund, attempts: ReadonlyArray<Refund>): ReadonlyArray<Decision> => {
  const { id, createdAt } = first
  const { amountMinor, borneBy, resolution } = attempts.at(-1) ?? first
  const parts = resolution === "made_up" ? [] : [{ promiseId: id, amountMinor }]
  const applied = attempts.map((each): Decision => ({ _tag: "Applied", id: each.id, parts }))
  if (resolution === "made_up") return [...applied, { _tag: "Guessed", id, amountMinor, borneBy }]
  return [
    { _tag: "Promised", id, amountMinor, borneBy, at: createdAt - (createdAt % secondMs), isForChange: false },
    ...applied,
    { _tag: "Resent", id, promiseId: id, refundIds: attempts.slice(0, -1).map((each) => each.id) },
    ...(resolution === "given_up" ? [{ _tag: "Ended", id, promiseId: id, amountMinor, as: resolution } as const] : []),
  ]
}

/** Format 2 kept one total of what was waived. It is put to the organization's oldest costs. */
const withWaivers = (moneyBack: MoneyBack, waivedMinor: number): MoneyBack => {
  let restMinor = waivedMinor
  const waivers = costsOf(moneyBack).flatMap(({ id, organizationMinor }): ReadonlyArray<Decision> => {
    const amountMinor = Math.min(restMinor, organizationMinor)
    restMinor -= amountMinor
    return amountMinor === 0 ? [] : [{ _tag: "Waived", id, costId: id, amountMinor }]
  })
  return decide(moneyBack, ...waivers)
}

export const upgrade = (
  saga: Saga,
  owner: RefundOwner,
  record: Format2Record,
  rows: ReadonlyArray<Refund>,
  now: Instant,
): MoneyBack => {
  const { recovery, reversalCount } = record
  const repeatIds = rows.map(({ id }) => derivedId(id, "again"))
  const ofRefunds = rows
    .filter(({ id }) => !repeatIds.includes(id))
    .flatMap((first) => decisionsBehind(first, withRepeats(first, rows)))
  const ofDisputes = record.disputes.flatMap(({ id, amountMinor, borneBy }): ReadonlyArray<Decision> =>
    borneBy === null || amountMinor === 0 ? [] : [{ _tag: "Assigned", id, costId: id, amountMinor, borneBy, at: 0 }],
  )
  // It is the youngest promise, but it comes first among the decisions, so that it brings back nothing that was given up.
  const at = Math.max(0, ...rows.map(({ createdAt }) => createdAt))
  const everything = { id: derivedId(owner.sagaId, "departure"), amountMinor: "all", borneBy: "organization" } as const
  const ofDeparture: ReadonlyArray<Decision> =
    saga.cancelCause === "departure_canceled"
      ? [{ _tag: "Promised", ...everything, at: at + 1, isForChange: false }]
      : []

  // Format 2 did not note when a request was sent, so one that may have been is in doubt from now.
  const mayHaveBeenSent = (row: Refund): boolean =>
    isUnsent(row) && row.state !== "FROZEN" && (row.attempts > 0 || row.lastErrorCode !== null)
  const moneyBack = withWaivers(
    {
      owner,
      refunds: rows.map((row) => (mayHaveBeenSent(row) ? { ...row, sentAt: now } : row)),
      decisions: [...ofDeparture, ...ofRefunds, ...ofDisputes],
      books: upgradeBooks(saga, record),
      debt: upgradeDebt(recovery, now),
      sentReversal: recovery?.reversal ? { ...recovery.reversal, sentAt: now } : null,
      reversalCount,
    },
    record.waivedMinor,
  )
  return decide(moneyBack, {
    _tag: "CarriedOver",
    id: owner.sagaId,
    reversedMinor: saga.transfer?.reversedMinor ?? 0,
    overchargedMinor: overchargeOf(moneyBack, accountOf(moneyBack)),
  })
}
