/** An incident remembers what operators have been told about one payment, so that they are told each thing once. */
import * as Arr from "effect/Array"
import * as Schema from "effect/Schema"
import type { Damage } from "../base/errors.ts"
import { withoutUndefined } from "../base/fields.ts"
import { added } from "../store/added-field.ts"
import { type Collection, collection, readable, type Snapshot } from "../store/collection.ts"
import { emit, type Stamp } from "../store/journal.ts"
import type { SignalEvent } from "../store/signals.ts"
import { createOrUpdate, type Write } from "../store/write.ts"

/** A problem that has been signalled. It stays in the list while it lasts, and is no longer open once it is accepted. */
const Told = Schema.Struct({ key: Schema.String, reason: Schema.String, open: Schema.Boolean })
type Told = typeof Told.Type

const PaymentIncidentSchema = Schema.Struct({
  /** Whether anything at all waits for an operator. */
  open: Schema.Boolean,
  /** Whether the payment itself has stopped, apart from its problems. Where it is absent, `open` says. */
  paymentOpen: added(Schema.Boolean),
  /** Why it has stopped since an operator's last retry, oldest first. */
  reasons: Schema.Array(Schema.String),
  problems: added(Schema.Array(Told)),
  /** What format 2 had in place of `problems`. It is set to null when they take it over. */
  troubles: added(Schema.Array(Schema.Struct({ reason: Schema.String, about: Schema.String, open: Schema.Boolean }))),
  /** Every signal raised for this payment. They are kept so that no id is used twice, even if the outbox is pruned. */
  signalIds: Schema.Array(Schema.String),
})
export type PaymentIncident = typeof PaymentIncidentSchema.Type

export const paymentIncidents: Collection<PaymentIncident> = collection("paymentIncidents", PaymentIncidentSchema)

/** The reasons for which the payment itself stops. */
const stopReasons = [
  "captured_after_release",
  "amount_mismatch",
  "currency_mismatch",
  "part_refunded",
  "departed",
  "booking_overdue",
] as const
type StopReason = (typeof stopReasons)[number]

/** The reasons of which several can hold at once, each with a key of its own. */
const problemReasons = [
  "settlement_blocked",
  "refund_unexplained",
  "refund_stalled",
  "refund_refused",
  "refund_failed",
  "refund_delayed",
  "refund_guessed",
  "transfer_not_reversed",
  "organization_overcharged",
  "dispute_lost",
  "disputed",
] as const

export type MoneyReason = Exclude<(typeof problemReasons)[number], "settlement_blocked">

/** Why `payments.attention_required` is raised. */
export const attentionReasons = [...stopReasons, ...problemReasons] as const
export type AttentionReason = (typeof attentionReasons)[number]

export interface Signal {
  readonly type: "payments.attention_required" | "payments.capture_request_frozen" | "payments.capture_request_stalled"
  /** The id of its outbox row. It is made from the commit's stamp unless it is given. */
  readonly id?: string
  readonly reason: string
  /** The error behind the reason, if there was one. */
  readonly code: string | null
  /** The problem's key. A stop of the payment itself has its reason for a key. */
  readonly problem?: string
}

/** An incident as a value. The functions below return changed copies, and `incidentWrites` stores the last one. */
export interface Incident extends Pick<PaymentIncident, "reasons" | "signalIds"> {
  readonly paymentOpen: boolean
  /** The damage that keeps settlement from running, if there is any. It is stored as the first of the problems. */
  readonly blockedBy: string | null
  readonly problems: ReadonlyArray<Told>
  /** The signals that have been raised since the incident was read, and are not in the outbox yet. */
  readonly unsent: ReadonlyArray<Signal>
}

export const blockKey = (damage: string): string => `settlement_blocked:${damage}`

const isBlock = ({ reason }: Told): boolean => reason === "settlement_blocked"

/**
 * A payment with no incident document has a closed incident with no history. Older formats kept every problem among the
 * reasons. Only `disputed` stays there, since the capture handler can stop a payment for that.
 *
 * During a deploy the older release may write after this one. It keeps `open` true to the facts, but writes
 * `paymentOpen` only beside `troubles`, and then counts a block in it.
 */
export const parseIncident = (stored: Snapshot<PaymentIncident>): Incident => {
  const { open = false, reasons = [], signalIds = [], problems, troubles, paymentOpen } = readable(stored)
  const older = (troubles ?? []).map(({ about, ...each }) => ({ key: `${each.reason}:${about}`, ...each }))
  const known = [...(problems ?? []), ...older]
  const wasBlocked = open && reasons.at(-1) === "settlement_blocked"
  const blockedBy = known.find(isBlock)?.key.slice(blockKey("").length) ?? (wasBlocked ? "record_undecodable" : null)
  const told = known.filter((each) => !isBlock(each))
  const countsBlock = wasBlocked && (Array.isArray(troubles) || !Array.isArray(problems))
  const hasStopped = countsBlock ? reasons.includes("captured_after_release") : paymentOpen === true
  return {
    paymentOpen: open && (hasStopped || (blockedBy === null && !told.some((each) => each.open))),
    reasons: reasons.filter((reason) => reason === "disputed" || !problemReasons.some((each) => each === reason)),
    blockedBy,
    problems: told,
    signalIds,
    unsent: [],
  }
}

export const isOpen = ({ paymentOpen, blockedBy, problems }: Incident): boolean =>
  paymentOpen || blockedBy !== null || problems.some(({ open }) => open)

/** The reason to show for an open incident. */
export const leadingReason = ({ blockedBy, problems, reasons }: Incident): string | null =>
  blockedBy === null ? (problems.find(({ open }) => open)?.reason ?? reasons.at(-1) ?? null) : "settlement_blocked"

/** Stops the payment itself, and tells an operator. */
export const raise = (incident: Incident, signal: Signal): Incident => ({
  ...incident,
  paymentOpen: true,
  reasons: [...incident.reasons, signal.reason],
  unsent: [...incident.unsent, signal],
})

export const attention = (reason: AttentionReason, code: string | null = null, problem: string = reason): Signal => ({
  type: "payments.attention_required",
  reason,
  code,
  problem,
})

/** An operator may have been told of the reason already, by any kind of signal. */
export const raiseOnce = (incident: Incident, reason: StopReason): Incident =>
  incident.reasons.includes(reason) ? incident : raise(incident, attention(reason))

/** Notes that an operator has seen `reason` for themselves, so that it is not signalled to them afterwards. */
export const acknowledge = (incident: Incident, reason: AttentionReason): Incident => ({
  ...incident,
  reasons: Arr.union(incident.reasons, [reason]),
})

export const block = (incident: Incident, damage: Damage): Incident => {
  if (incident.blockedBy !== null) return incident
  const signal = attention("settlement_blocked", damage, blockKey(damage))
  return { ...incident, blockedBy: damage, unsent: [...incident.unsent, signal] }
}

/** The payment has moved on. The problems with its money end by themselves, or by an operator's command. */
export const close = (incident: Incident): Incident => ({ ...incident, paymentOpen: false, blockedBy: null })

/** Closes the incident and forgets its reasons, so that if a retry meets the same trouble, it is signalled again. */
export const forget = (incident: Incident): Incident => ({ ...close(incident), reasons: [] })

/** Takes a problem off the operator's list. It is not signalled again for as long as it lasts. */
export const markAccepted = (incident: Incident, key: string): Incident => ({
  ...incident,
  problems: incident.problems.map((told) => (told.key === key ? { ...told, open: false } : told)),
})

/** Stores the incident, with an outbox row for each new signal. Commit these with the change that they report. */
export const incidentWrites = (
  stored: Snapshot<PaymentIncident>,
  incident: Incident,
  stamp: Stamp,
): ReadonlyArray<Write> => {
  const { reasons, blockedBy, paymentOpen, unsent } = incident
  const blocks = blockedBy === null ? [] : [{ key: blockKey(blockedBy), reason: "settlement_blocked", open: true }]
  const problems = [...blocks, ...incident.problems]
  if (stored._tag === "Missing" && !paymentOpen && reasons.length + problems.length === 0) return []
  const signals = unsent.map(({ id, type, reason, code, problem }, index) =>
    emit<SignalEvent>(
      id ?? `attention-${stamp.id}${index === 0 ? "" : `-${index}`}`,
      { type, payload: { sagaId: stored.ref.id, reason, code, ...withoutUndefined({ problem }) } },
      stamp.at,
    ),
  )
  const signalIds = [...incident.signalIds, ...signals.map(({ ref }) => ref.id)]
  const fields = { open: isOpen(incident), paymentOpen, reasons, problems, signalIds }
  const hasTroubles = Array.isArray(readable(stored).troubles)
  return [...signals, ...createOrUpdate(stored, hasTroubles ? { ...fields, troubles: null } : fields)]
}
