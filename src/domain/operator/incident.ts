/** An incident remembers what operators have been told about one payment, so that they are told each thing once. */
import * as Arr from "effect/Array"
import * as Schema from "effect/Schema"
import { emit, type Stamp } from "../journal.ts"
import { type Collection, collection, readable, type Snapshot } from "../store/collection.ts"
import { createOrUpdate, type Write } from "../store/write.ts"

const PaymentIncidentSchema = Schema.Struct({
  open: Schema.Boolean,
  /** The reasons that were signalled or acknowledged since the last operator's retry, oldest first. */
  reasons: Schema.Array(Schema.String),
  /** Every signal raised for this payment. They are kept so that no id is used twice, even if the outbox is pruned. */
  signalIds: Schema.Array(Schema.String),
})
export type PaymentIncident = typeof PaymentIncidentSchema.Type

export const paymentIncidents: Collection<PaymentIncident> = collection("paymentIncidents", PaymentIncidentSchema)

/** Why `payments.attention_required` is raised. */
export const attentionReasons = [
  "captured_after_release",
  "amount_mismatch",
  "currency_mismatch",
  "part_refunded",
  "disputed",
  "departed",
  "booking_overdue",
  "settlement_blocked",
] as const
export type AttentionReason = (typeof attentionReasons)[number]

export interface Signal {
  readonly type: "payments.attention_required" | "payments.capture_request_frozen" | "payments.capture_request_stalled"
  /** The id of its outbox row. It is made from the commit's stamp unless it is given. */
  readonly id?: string
  readonly reason: string
  /** The error behind the reason, if there was one. */
  readonly code: string | null
}

/** An incident as a value. The functions below return changed copies, and `incidentWrites` stores the last one. */
export interface Incident extends PaymentIncident {
  /** The signals that have been raised since the incident was read, and are not in the outbox yet. */
  readonly unsent: ReadonlyArray<Signal>
}

/** A payment with no incident document has a closed incident with no history. */
export const parseIncident = (stored: Snapshot<PaymentIncident>): Incident => {
  const { open = false, reasons = [], signalIds = [] } = readable(stored)
  return { open, reasons, signalIds, unsent: [] }
}

export const raise = (incident: Incident, signal: Signal): Incident => ({
  ...incident,
  open: true,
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

export const close = (incident: Incident): Incident => ({ ...incident, open: false })

/** Notes that an operator has seen `reason` for themselves, so that it is not signalled to them afterwards. */
export const acknowledge = (incident: Incident, reason: AttentionReason): Incident => ({
  ...incident,
  reasons: Arr.union(incident.reasons, [reason]),
})

/** Closes the incident and forgets its reasons, so that if a retry meets the same trouble, it is signalled again. */
export const forget = (incident: Incident): Incident => ({ ...incident, open: false, reasons: [] })

/** Whether the latest trouble is a damaged document that keeps settlement from running. */
export const isBlocked = (incident: Incident): boolean => incident.reasons.at(-1) === "settlement_blocked"

/** Stores the incident, with an outbox row for each new signal. Commit these together with the change that they report. */
export const incidentWrites = (
  stored: Snapshot<PaymentIncident>,
  { unsent, ...incident }: Incident,
  stamp: Stamp,
): ReadonlyArray<Write> => {
  if (stored._tag === "Missing" && !incident.open && incident.reasons.length === 0) return []
  const signals = unsent.map(({ id, type, reason, code }, index) =>
    emit(
      id ?? `attention-${stamp.id}${index === 0 ? "" : `-${index}`}`,
      { type, payload: { sagaId: stored.ref.id, reason, code } },
      stamp.at,
    ),
  )
  const signalIds = [...incident.signalIds, ...signals.map(({ ref }) => ref.id)]
  return [...signals, ...createOrUpdate(stored, { ...incident, signalIds })]
}
