/** The two collections that are only ever added to: the outbox of events and signals, and the audit trail. */
import * as Schema from "effect/Schema"
import { type Collection, collection } from "./store/collection.ts"
import { create, type Write } from "./store/write.ts"
import type { Instant } from "./time.ts"
import { maybe, OpenMap, StoredInstant } from "./values.ts"

/** The time of a change, and an id that no other change has. Passing one in keeps a decision a pure function. */
export interface Stamp {
  readonly at: Instant
  readonly id: string
}

const OutboxRowSchema = Schema.Struct({ type: Schema.String, payload: OpenMap, createdAt: StoredInstant })

/** An event for the catalogue or the host, or a signal for an operator. */
export type OutboxRow = typeof OutboxRowSchema.Type

export const outbox: Collection<OutboxRow> = collection("outbox", OutboxRowSchema)

/** The schema of some types of event that have the same payload. */
export const eventOf = <const Types extends ReadonlyArray<string>, const Payload extends Schema.Struct.Fields>(
  types: Types,
  payload: Payload,
): Schema.Struct<{ type: Schema.Literals<Types>; payload: Schema.Struct<Payload> }> =>
  Schema.Struct({ type: Schema.Literals(types), payload: Schema.Struct(payload) })

/**
 * Adds an event to the outbox. The store dates the row as it commits. If we dated it ourselves, a commit that landed
 * late could fall behind the sweep's cursor, and would never be swept.
 */
export const emit = <Event extends Omit<OutboxRow, "createdAt"> = never>(
  id: string,
  { type, payload }: NoInfer<Event>,
  at: Instant,
): Write => create(outbox.doc(id), { type, payload, createdAt: at }, "createdAt")

const AuditRowSchema = Schema.Struct({
  action: Schema.String,
  createdAt: StoredInstant,
  sagaId: maybe(Schema.String),
  listingId: maybe(Schema.String),
  outboxId: maybe(Schema.String),
  outcome: maybe(Schema.String),
  /** An error code, or what an operator gave as the reason for a command. */
  reason: maybe(Schema.String),
})
export type AuditRow = typeof AuditRowSchema.Type

export const audit: Collection<AuditRow> = collection("audit", AuditRowSchema)

/** The row takes the stamp's unique id, so finding the row later proves that this very commit landed. */
export const audited = (stamp: Stamp, row: Omit<AuditRow, "createdAt">): Write =>
  create(audit.doc(stamp.id), { ...row, createdAt: stamp.at })
