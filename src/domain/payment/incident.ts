/** An incident remembers what operators have been told about one payment, so that they are told each thing once. */
import * as Arr from "effect/Array"
import * as Schema from "effect/Schema"
import { emit, type Stamp } from "../journal.ts"
import { added } from "../store/added-field.ts"
import { type Collection, collection, readable, type Snapshot } from "../store/collection.ts"
import { createOrUpdate, type Write } from "../store/write.ts"

/** What can go wrong with money that is going back. Several can be wrong at once, and each ends in its own time. */
const troubleReasons = [
  "refund_stalled",
  "refund_refused",
  "refund_failed",
  "transfer_not_reversed",
  "dispute_lost",
  "disputed",
] as const

const TroubleRecord = Schema.Struct({
  reason: Schema.Literals(troubleReasons),
  /** The id of the refund or the dispute, or `transfer`. */
  about: Schema.String,
  /** False once an operator has accepted it. It stays in the list while it lasts, so that it is not signalled again. */
  open: Schema.Boolean,
})
export type TroubleRecord = typeof TroubleRecord.Type

const PaymentIncidentSchema = Schema.Struct({
  /** Whether anything at all waits for an operator. */
  open: Schema.Boolean,
  /** The reasons that were signalled or acknowledged since the last operator's retry, oldest first. */
  reasons: Schema.Array(Schema.String),
  /** Every signal raised for this payment. They are kept so that no id is used twice, even if the outbox is pruned. */
  signalIds: Schema.Array(Schema.String),
  troubles: added(Schema.Array(TroubleRecord)),
  /** Whether the payment itself waits for an operator, apart from its troubles. Where it is absent, `open` says. */
  paymentOpen: added(Schema.Boolean),
})
export type PaymentIncident = typeof PaymentIncidentSchema.Type

export const paymentIncidents: Collection<PaymentIncident> = collection("paymentIncidents", PaymentIncidentSchema)

/** Why `payments.attention_required` is raised. */
export const attentionReasons = [
  "captured_after_release",
  "amount_mismatch",
  "currency_mismatch",
  "part_refunded",
  "departed",
  "booking_overdue",
  "settlement_blocked",
  ...troubleReasons,
] as const
type AttentionReason = (typeof attentionReasons)[number]

export interface Signal {
  readonly type: "payments.attention_required" | "payments.capture_request_frozen" | "payments.capture_request_stalled"
  /** The id of its outbox row. It is made from the commit's stamp unless it is given. */
  readonly id?: string
  readonly reason: string
  /** The error behind the reason, if there was one. */
  readonly code: string | null
}

/** An incident as a value. The functions below return changed copies, and `incidentWrites` stores the last one. */
export interface Incident extends Pick<PaymentIncident, "reasons" | "signalIds"> {
  readonly paymentOpen: boolean
  readonly troubles: ReadonlyArray<TroubleRecord>
  /** The signals that have been raised since the incident was read, and are not in the outbox yet. */
  readonly unsent: ReadonlyArray<Signal>
}

/** A payment with no incident document has a closed incident with no history. */
export const parseIncident = (stored: Snapshot<PaymentIncident>): Incident => {
  const { open = false, reasons = [], signalIds = [], troubles, paymentOpen } = readable(stored)
  return { paymentOpen: paymentOpen ?? open, troubles: troubles ?? [], reasons, signalIds, unsent: [] }
}

export const isOpen = ({ paymentOpen, troubles }: Incident): boolean => paymentOpen || troubles.some(({ open }) => open)

/** The reason to show for an open incident. */
export const latestReason = ({ troubles, reasons }: Incident): string | null =>
  troubles.findLast(({ open }) => open)?.reason ?? reasons.at(-1) ?? null

export const raise = (incident: Incident, signal: Signal): Incident => ({
  ...incident,
  paymentOpen: true,
  reasons: [...incident.reasons, signal.reason],
  unsent: [...incident.unsent, signal],
})

export const attention = (reason: AttentionReason, code: string | null = null): Signal => ({
  type: "payments.attention_required",
  reason,
  code,
})

/** Whether an operator has been told of this reason already, by any kind of signal. */
export const isKnown = (incident: Incident, reason: AttentionReason): boolean => incident.reasons.includes(reason)

export const raiseOnce = (incident: Incident, reason: AttentionReason, code: string | null = null): Incident =>
  isKnown(incident, reason) ? incident : raise(incident, attention(reason, code))

/** Closes what concerns the payment itself. Its troubles end by themselves, or by an operator's command. */
export const close = (incident: Incident): Incident => ({ ...incident, paymentOpen: false })

/** Notes that an operator has seen `reason` for themselves, so that it is not signalled to them afterwards. */
export const acknowledge = (incident: Incident, reason: AttentionReason): Incident => ({
  ...incident,
  reasons: Arr.union(incident.reasons, [reason]),
})

/** Closes the incident and forgets its reasons, so that if a retry meets the same trouble, it is signalled again. */
export const forget = (incident: Incident): Incident => ({ ...incident, paymentOpen: false, reasons: [] })

/** Whether the latest trouble is a damaged document that keeps settlement from running. */
export const isBlocked = (incident: Incident): boolean => incident.reasons.at(-1) === "settlement_blocked"

/**
 * Stores the incident, with an outbox row for each new signal. Commit these together with the change that they report.
 */
export const incidentWrites = (
  stored: Snapshot<PaymentIncident>,
  incident: Incident,
  stamp: Stamp,
): ReadonlyArray<Write> => {
  const { reasons, troubles, paymentOpen, unsent } = incident
  if (stored._tag === "Missing" && !paymentOpen && reasons.length === 0) return []
  const signals = unsent.map(({ id, type, reason, code }, index) =>
    emit(
      id ?? `attention-${stamp.id}${index === 0 ? "" : `-${index}`}`,
      { type, payload: { sagaId: stored.ref.id, reason, code } },
      stamp.at,
    ),
  )
  const signalIds = [...incident.signalIds, ...signals.map(({ ref }) => ref.id)]
  const hasHadTroubles = troubles.length > 0 || Array.isArray(readable(stored).troubles)
  const fields = { open: isOpen(incident), reasons, signalIds, ...(hasHadTroubles ? { troubles, paymentOpen } : {}) }
  return [...signals, ...createOrUpdate(stored, fields)]
}
