import * as Array from "effect/Array"
import { emit, type SignalType, type Stamp } from "../journal.ts"
import { readable, type Snapshot } from "../store/collection.ts"
import { createOrUpdate, update, type Write } from "../store/write.ts"
import type { Instant } from "../time.ts"
import { type CheckoutRecords, isStuck, type PaymentIncident } from "./documents.ts"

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

type Incident = Snapshot<PaymentIncident>

export interface Signal {
  readonly id: string
  readonly type: SignalType
  readonly reason: string
  /** The error behind the reason, if there was one. */
  readonly code: string | null
}

/** The signal, and the note that it was raised, to be committed with the change that it reports. */
export const raise = (incident: Incident, signal: Signal, at: Instant, open: boolean = true): ReadonlyArray<Write> => {
  const { reasons = [], signalIds = [] } = readable(incident)
  const { id, type, reason, code } = signal
  return [
    emit(id, type, { sagaId: incident.ref.id, reason, code }, at),
    ...createOrUpdate(incident, { open, reasons: [...reasons, reason], signalIds: [...signalIds, id] }),
  ]
}

export const attention = (reason: AttentionReason, stamp: Stamp, code: string | null = null): Signal => ({
  id: `attention-${stamp.id}`,
  type: "payments.attention_required",
  reason,
  code,
})

/** Whether an operator has been told of this reason already, by any kind of signal. */
export const isKnown = (incident: Incident, reason: AttentionReason): boolean =>
  readable(incident).reasons?.includes(reason) === true

export const raiseOnce = (
  incident: Incident,
  reason: AttentionReason,
  stamp: Stamp,
  code: string | null = null,
): ReadonlyArray<Write> => (isKnown(incident, reason) ? [] : raise(incident, attention(reason, stamp, code), stamp.at))

export const close = (incident: Incident): ReadonlyArray<Write> => update(incident, { open: false })

/** Notes that an operator has seen `reason`, so that it is not signalled to them afterwards. */
export const acknowledge = (incident: Incident, reason: AttentionReason, open: boolean): ReadonlyArray<Write> => {
  const { reasons = [], signalIds = [] } = readable(incident)
  return createOrUpdate(incident, { open, reasons: Array.union(reasons, [reason]), signalIds })
}

/** After an operator's retry, the same trouble is a new incident. */
export const forget = (incident: Incident): ReadonlyArray<Write> => update(incident, { open: false, reasons: [] })

/** Whether the payment waits for an operator. */
export const isOpen = ({ incident, request, saga }: CheckoutRecords): boolean =>
  readable(incident).open === true || isStuck(readable(request).state) || readable(saga).status === "FROZEN"

/** Whether the latest trouble is a damaged document that keeps settlement from running. */
export const isBlocked = (incident: Incident): boolean => readable(incident).reasons?.at(-1) === "settlement_blocked"
