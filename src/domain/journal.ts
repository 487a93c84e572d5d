import * as Schema from "effect/Schema"
import { type Collection, collection } from "./store/collection.ts"
import { create, type Write } from "./store/write.ts"
import type { Instant } from "./time.ts"
import { maybe, StoredInstant } from "./values.ts"

/** When a change is made, and a random id that no other change has. It keeps decisions pure. */
export interface Stamp {
  readonly at: Instant
  readonly id: string
}

/** An event or a signal. Rows are only ever created. */
export interface OutboxRow {
  readonly type: string
  readonly payload: Readonly<Record<string, unknown>>
  readonly createdAt: Instant
}

export const outbox: Collection<OutboxRow> = collection<OutboxRow>("outbox", {
  type: Schema.String,
  payload: Schema.Record(Schema.String, Schema.Unknown),
  createdAt: StoredInstant,
})

/** The outbox rows that ask for an operator. Each is also logged at ERROR under its type. */
export const signalTypes = [
  "payments.capture_request_frozen",
  "payments.capture_request_stalled",
  "payments.attention_required",
  "payments.checkout_rejected",
  "catalog.projection_refused",
] as const
export type SignalType = (typeof signalTypes)[number]

/** Ids and codes only. */
export type Payload = Readonly<Record<string, string | number | null>>

/** The store dates the row as it commits. By our clock, a commit that landed late could fall behind a sweep's cursor. */
export const emit = (id: string, type: string, payload: Payload, at: Instant): Write => ({
  ...create(outbox.doc(id), { type, payload, createdAt: at }),
  commitTimeField: "createdAt",
})

export interface AuditRow {
  readonly action: string
  readonly createdAt: Instant
  readonly sagaId?: string | null
  readonly listingId?: string | null
  readonly outboxId?: string | null
  readonly outcome?: string | null
  /** An error code, or what an operator gave as the reason for a command. */
  readonly reason?: string | null
}

export const audit: Collection<AuditRow> = collection<AuditRow>("audit", {
  action: Schema.String,
  createdAt: StoredInstant,
  sagaId: maybe(Schema.String),
  listingId: maybe(Schema.String),
  outboxId: maybe(Schema.String),
  outcome: maybe(Schema.String),
  reason: maybe(Schema.String),
})

/** The row's id is the stamp's, so finding it later proves that this very commit landed. */
export const audited = (stamp: Stamp, row: Omit<AuditRow, "createdAt">): Write =>
  create(audit.doc(stamp.id), { ...row, createdAt: stamp.at })
