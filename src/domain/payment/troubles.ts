/** What is wrong with a payment's money back is worked out from its state. An incident then follows that list. */
import { derivedId } from "../ids.ts"
import { isStuck, type Saga } from "../payment/documents.ts"
import { type Dispute, leftToRefund, mapRefunds, type MoneyBack, type Recovery } from "../payment/money-back.ts"
import { type Bearer, isSent, isUnresolvedFailure, newRefund, type Refund, requestedAgain } from "../payment/refund.ts"
import { dayMs, type Instant } from "../time.ts"
import { attention, type Incident, isKnown, type TroubleRecord } from "./incident.ts"
import { waitsForDispute } from "./money-back.ts"
import { withoutSpentWaiver } from "./recovery.ts"
import { resolved } from "./refund.ts"

export interface Trouble extends Omit<TroubleRecord, "open"> {
  readonly code: string | null
}

const troublesOfRefund = (refund: Refund): ReadonlyArray<Trouble> => {
  const trouble = (reason: Trouble["reason"]): ReadonlyArray<Trouble> => [
    { reason, about: refund.id, code: refund.lastErrorCode },
  ]
  switch (refund.state) {
    case "REQUESTED":
      return []
    case "STALLED":
      return trouble("refund_stalled")
    case "FROZEN":
      return trouble("refund_refused")
    case "FAILED":
      return isUnresolvedFailure(refund) ? trouble("refund_failed") : []
    case "PENDING":
    case "SUCCEEDED":
      return refund.borneBy === null ? trouble("transfer_not_reversed") : []
  }
}

const troublesOfDispute = ({ id, state, borneBy }: Dispute): ReadonlyArray<Trouble> => {
  if (state === "OPEN") return [{ reason: "disputed", about: id, code: null }]
  return state === "LOST" && borneBy === null ? [{ reason: "dispute_lost", about: id, code: null }] : []
}

const isOverdue = (recovery: Recovery | null, now: Instant): recovery is Recovery =>
  recovery !== null && recovery.owedMinor > 0 && recovery.owedSince + dayMs <= now

export const troublesOf = ({ refunds, disputes, recovery }: MoneyBack, now: Instant): ReadonlyArray<Trouble> => [
  ...refunds.flatMap(troublesOfRefund),
  ...disputes.flatMap(troublesOfDispute),
  ...(isOverdue(recovery, now)
    ? [{ reason: "transfer_not_reversed", about: "transfer", code: recovery.lastErrorCode } as const]
    : []),
]

/** Signals each trouble that is new, and drops each that has ended. One that ends and comes back is signalled again. */
export const followTroubles = (incident: Incident, current: ReadonlyArray<Trouble>): Incident => {
  const recordOf = ({ reason, about }: Trouble): TroubleRecord | undefined =>
    incident.troubles.find((known) => known.reason === reason && known.about === about)
  const fresh = current.filter((trouble) => recordOf(trouble) === undefined)
  return {
    ...incident,
    troubles: current.map(
      (trouble) => recordOf(trouble) ?? { reason: trouble.reason, about: trouble.about, open: true },
    ),
    reasons: [...incident.reasons, ...fresh.map(({ reason }) => reason)],
    unsent: [...incident.unsent, ...fresh.map(({ reason, code }) => attention(reason, code))],
  }
}

/**
 * Format 1 and the capture handler both signal a dispute without knowing its id. When the disputes are first read, the
 * oldest takes that signal over, so that it is not signalled twice and its incident can close when it is won.
 */
export const takeOverDisputeSignal = (incident: Incident, before: MoneyBack, after: MoneyBack): Incident => {
  const [oldest] = after.disputes
  if (oldest === undefined || before.disputes.length > 0 || !isKnown(incident, "disputed")) return incident
  return {
    ...incident,
    troubles: [...incident.troubles, { reason: "disputed", about: oldest.id, open: incident.paymentOpen }],
    paymentOpen: incident.paymentOpen && incident.reasons.at(-1) !== "disputed",
  }
}

/**
 * An operator can only put off a refund that waits for a dispute. Once the dispute has ended, it is signalled afresh.
 */
export const recallPostponed = (incident: Incident, before: MoneyBack, after: MoneyBack): Incident =>
  waitsForDispute(before) && !waitsForDispute(after)
    ? { ...incident, troubles: incident.troubles.filter(({ open, reason }) => open || reason === "disputed") }
    : incident

/** Marks as seen the open troubles of these kinds. They stay in the list for as long as they last. */
export const acceptTroubles = (incident: Incident, reasons: ReadonlyArray<Trouble["reason"]>): Incident => ({
  ...incident,
  troubles: incident.troubles.map((trouble) =>
    reasons.includes(trouble.reason) ? { ...trouble, open: false } : trouble,
  ),
})

/** Says who bears each lost dispute that nobody has decided about. */
export const assignLostDisputes = (moneyBack: MoneyBack, borneBy: Bearer): MoneyBack => ({
  ...moneyBack,
  disputes: moneyBack.disputes.map((each) =>
    each.state === "LOST" && each.borneBy === null ? { ...each, borneBy } : each,
  ),
})

const assignLosses = (moneyBack: MoneyBack, borneBy: Bearer): MoneyBack =>
  mapRefunds(assignLostDisputes(moneyBack, borneBy), (refund) =>
    isSent(refund) && refund.borneBy === null ? { ...refund, borneBy } : refund,
  )

/** The operator's `recover`: the organization bears what was undecided, and what it owes is tried for at once. */
export const recoverLosses = (moneyBack: MoneyBack, now: Instant): MoneyBack => ({
  ...assignLosses(moneyBack, "organization"),
  recovery: moneyBack.recovery && { ...moneyBack.recovery, nextAttemptAt: now },
})

/**
 * The operator's `accept`: the platform bears what was undecided or is overdue, and a refund that failed or was refused
 * is given up. A stalled refund is not given up, since Stripe may have made it, and nor is one that waits for a
 * dispute.
 */
export const acceptLosses = (moneyBack: MoneyBack, now: Instant): MoneyBack => {
  const { recovery, waivedMinor } = moneyBack
  const canGiveUp = (refund: Refund): boolean =>
    !waitsForDispute(moneyBack) && (refund.state === "FROZEN" || isUnresolvedFailure(refund))
  const accepted = mapRefunds(assignLosses(moneyBack, "platform"), (refund) =>
    canGiveUp(refund) ? resolved(refund, "given_up") : refund,
  )
  if (!isOverdue(recovery, now)) return withoutSpentWaiver(accepted)
  const reversal = recovery.reversal && { ...recovery.reversal, abandonedAt: recovery.reversal.abandonedAt ?? now }
  return {
    ...accepted,
    waivedMinor: waivedMinor + recovery.owedMinor,
    recovery: reversal && { ...recovery, owedMinor: 0, reversal },
  }
}

/** A failed refund can be sent again as it was, unless a later refund may have made it up already. */
export const isRepeatable = (refund: Refund): boolean => isUnresolvedFailure(refund) && refund.refundedSinceMinor === 0

/**
 * The operator's `retry`: stopped refunds start again, and if `repeatsFailed`, each failed one is made anew as far as
 * it fits.
 */
export const retryRefunds = (saga: Saga, moneyBack: MoneyBack, repeatsFailed: boolean, now: Instant): MoneyBack => {
  const restarted = mapRefunds(moneyBack, (refund) => (isStuck(refund.state) ? requestedAgain(refund, now) : refund))
  return (repeatsFailed ? restarted.refunds.filter(isRepeatable) : []).reduce((soFar, failed) => {
    const { sagaId, organizationId, currency, borneBy, isAllThatIsLeft } = failed
    const amountMinor = Math.min(failed.amountMinor, leftToRefund(saga, soFar))
    const ended = mapRefunds(soFar, (refund) => (refund.id === failed.id ? resolved(refund, "made_up") : refund))
    const terms = { id: derivedId(failed.id, "again"), amountMinor, borneBy, isAllThatIsLeft }
    const again = newRefund({ sagaId, organizationId, currency }, terms, now)
    return amountMinor === 0 ? ended : { ...ended, refunds: [...ended.refunds, again] }
  }, restarted)
}
