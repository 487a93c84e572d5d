/**
 * Format 2 stored attempts and no promises. This works out, from what it did store, the decisions that lay behind them.
 * It runs when such a record is read, and the next commit stores the result.
 */
import * as Arr from "effect/Array"
import * as Schema from "effect/Schema"
import { derivedId } from "../base/ids.ts"
import { type Instant, secondMs } from "../base/time.ts"
import { DocumentId, Positive, StoredInstant, StripeId } from "../base/values.ts"
import type { Saga } from "../payment/documents.ts"
import type { Incident } from "../payment/incident.ts"
import { accountOf } from "./account.ts"
import { costsOf } from "./costs.ts"
import { bearers, type Decision, ofKind } from "./decisions.ts"
import { type Dispute } from "./dispute.ts"
import { type Books, withDecisions, type MoneyBack, unreadBooks } from "./money-back.ts"
import { planWork } from "./plan.ts"
import { moneyProblemsOf, overchargeOf } from "./problems.ts"
import { partsOf } from "./promises.ts"
import { hasBounced, isSent, isUnsent, type Refund, type RefundOwner, withdrawn } from "./refund.ts"
import { addRefundByHand } from "./refund-by-hand.ts"
import type { Debt } from "./reversal.ts"
import { orderShares } from "./unreversed.ts"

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
 * that release take the payment for damaged, and leave its money alone. They can go once nobody deploys over 0.2.0.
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
  withdrawnAt: null,
  returnedAt: null,
  earlier: [],
})

/** Format 2 kept only the total of the reversals. It stands as one reversal of ours until Stripe is next read. */
const upgradeBooks = (saga: Saga, { receivedMinor, disputes }: Format2Record): Books => {
  const { transfer = null } = saga
  const total = { id: "format-2", reversalId: "format-2", sourceRefundId: null, createdAt: 0, seenAt: 0 }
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
  const { owedMinor: amountMinor, owedSince: since, nextAttemptAt, lastErrorCode: code } = recovery
  return { amountMinor, since, nextAttemptAt, lastFailure: code === null ? null : { code, at: now } }
}

const assignment = ({
  id,
  amountMinor,
  borneBy,
}: Pick<Refund, "id" | "amountMinor" | "borneBy">): ReadonlyArray<Decision> =>
  borneBy === null || amountMinor === 0 ? [] : [{ _tag: "Assigned", id, costId: id, amountMinor, borneBy, at: 0 }]

/** A refund, followed by each repeat that `retry` made of it. A repeat's id was derived from the failed refund's. */
const withRepeats = (refund: Refund, refunds: ReadonlyArray<Refund>): ReadonlyArray<Refund> => {
  const repeat = refunds.find(({ id }) => id === derivedId(refund.id, "again"))
  return repeat === undefined ? [refund] : [refund, ...withRepeats(repeat, refunds)]
}

const inWholeSeconds = (at: Instant): Instant => at - (at % secondMs)

/**
 * A refund and its repeats are attempts at one promise, and the last of them says how that promise stands. One that was
 * taken as made up is ended like one that was given up, so an operator is asked who bears it if Stripe makes it after all.
 */
const decisionsBehind = (first: Refund, attempts: ReadonlyArray<Refund>): ReadonlyArray<Decision> => {
  const { id, createdAt } = first
  const { amountMinor, borneBy, resolution = null } = attempts.at(-1) ?? first
  const part = { promiseId: id, amountMinor }
  return [
    { _tag: "Promised", id, amountMinor, borneBy, at: inWholeSeconds(createdAt), isForChange: null },
    ...attempts.map((each): Decision => ({ _tag: "Applied", id: each.id, parts: [part] })),
    { _tag: "Resent", id, promiseId: id, refundIds: attempts.slice(0, -1).map((each) => each.id) },
    ...(resolution === null ? [] : [{ _tag: "Ended", id, ...part, as: "given_up", leftMinor: 0, at: 0 } as const]),
    ...(resolution === "made_up" ? [{ _tag: "Guessed", id, amountMinor, borneBy } as const] : []),
  ]
}

/**
 * A canceled departure promises everything. That covers whatever was taken as made up, so no guess is left to review.
 * It must not bring back what an operator gave up, so those decisions come after it.
 */
const withDeparture = (moneyBack: MoneyBack): MoneyBack => {
  const { owner, refunds, decisions } = moneyBack
  const guessedIds = ofKind(decisions, "Guessed").map(({ id }) => id)
  const isGivenUp = ({ _tag, id }: Decision): boolean => _tag === "Ended" && !guessedIds.includes(id)
  const everything: Decision = {
    _tag: "Promised",
    id: derivedId(owner.sagaId, "departure"),
    amountMinor: "all",
    borneBy: "organization",
    at: inWholeSeconds(Math.max(0, ...refunds.map(({ createdAt }) => createdAt))),
    isForChange: false,
  }
  const earlier = decisions.filter((each) => each._tag !== "Guessed" && !isGivenUp(each))
  return { ...moneyBack, decisions: [...earlier, everything, ...decisions.filter(isGivenUp)] }
}

/** Whether `unpaid` is a fixed amount that is still owed, and may have been when `refund` was made. */
const wasOwedAt = (refund: Refund, unpaid: Refund): boolean =>
  unpaid.isAllThatIsLeft !== true &&
  inWholeSeconds(unpaid.createdAt) <= refund.createdAt &&
  (isUnsent(unpaid) || (hasBounced(unpaid) && unpaid.resolution === null && (unpaid.refundedSinceMinor ?? 0) > 0))

/**
 * Format 2 took someone else's refund for separate money unless its amount matched. If it could be for something that
 * is still owed, an operator is asked, as for one that is made now. Its bearer is kept for the answer `separate`.
 */
const askIfUnclear = (moneyBack: MoneyBack, refund: Refund): MoneyBack => {
  const { id, stripeRefundId } = refund
  const isSomeoneElses = id === derivedId(moneyBack.owner.sagaId, "stripe", stripeRefundId ?? "")
  if (!isSomeoneElses || !isSent(refund) || !moneyBack.refunds.some((each) => wasOwedAt(refund, each))) return moneyBack
  const decisions = moneyBack.decisions.filter((each) => each.id !== id)
  const others = moneyBack.refunds.filter((each) => each !== refund)
  if (partsOf(addRefundByHand({ ...moneyBack, decisions, refunds: others }, refund), refund) !== null) return moneyBack
  return withDecisions({ ...moneyBack, decisions }, ...assignment(refund))
}

/**
 * An attempt that a dispute has stopped is withdrawn, so that its promise is sent when the dispute ends.
 *
 * Format 2 did not note when a request was sent, so one that may have been is in doubt from now. A frozen refund has a
 * new key if Stripe refused the request itself. Otherwise only a read was refused, and an earlier request may still land.
 */
const upgradeRefund = (refund: Refund, now: Instant): Refund => {
  const { state, attempts, lastErrorCode, keyVersion } = refund
  if (state === "FROZEN" && lastErrorCode === "charge_disputed") return withdrawn(refund)
  const wasTried = state === "FROZEN" ? keyVersion === 0 : attempts > 0 || lastErrorCode !== null
  return isUnsent(refund) && wasTried ? { ...refund, sentAt: now } : refund
}

export const upgrade = (
  saga: Saga,
  owner: RefundOwner,
  record: Format2Record,
  rows: ReadonlyArray<Refund>,
  now: Instant,
): MoneyBack => {
  const { recovery, disputes, waivedMinor } = record
  const reversedMinor = saga.transfer?.reversedMinor ?? 0
  const repeatIds = rows.map(({ id }) => derivedId(id, "again"))
  const firsts = rows.filter(({ id }) => !repeatIds.includes(id))
  const asStored: MoneyBack = {
    owner,
    refunds: rows.map((row) => upgradeRefund(row, now)),
    decisions: [
      ...firsts.flatMap((first) => decisionsBehind(first, withRepeats(first, rows))),
      ...disputes.flatMap(assignment),
    ],
    books: upgradeBooks(saga, record),
    shares: [],
    debt: upgradeDebt(recovery, now),
    reversalInFlight: recovery?.reversal ? { ...recovery.reversal, sentAt: now, lease: null, fencingToken: 0 } : null,
  }
  const moneyBack = saga.cancelCause === "departure_canceled" ? withDeparture(asStored) : asStored
  const shares = costsOf(moneyBack).map(({ id, organizationMinor, createdAt }) => ({
    id,
    amountMinor: organizationMinor,
    createdAt,
  }))
  const carriedOver = {
    _tag: "CarriedOver",
    id: owner.sagaId,
    reversedMinor,
    waivedMinor,
    shares,
    overchargedMinor: 0,
  } as const
  const waived = withDecisions(moneyBack, carriedOver)
  const overchargedMinor = overchargeOf(waived, accountOf(waived))
  const upgraded = moneyBack.refunds.reduce(
    askIfUnclear,
    withDecisions(moneyBack, { ...carriedOver, overchargedMinor }),
  )
  return orderShares(planWork(upgraded, now))
}

/**
 * Format 2 signalled every problem that its record shows, but some under other keys: a repeat under its own id, and a
 * debt as a whole. So a problem counts as told if its reason has been.
 */
export const upgradeIncident = (incident: Incident, upgraded: MoneyBack): Incident => {
  const renamed = moneyProblemsOf(upgraded).flatMap(({ key, reason }) =>
    incident.problems.some((told) => told.reason === reason) ? [{ key, reason, open: true }] : [],
  )
  return { ...incident, problems: Arr.unionWith(incident.problems, renamed, (a, b) => a.key === b.key) }
}
