/** What the commands that change a payment have in common. */
import * as Effect from "effect/Effect"
import * as Schema from "effect/Schema"
import type { Refused, StoreUnavailable } from "../../domain/errors.ts"
import { decodeInput, text, TypedId } from "../../domain/input.ts"
import type { Stamp } from "../../domain/journal.ts"
import type { Booking, CaptureRequest, CheckoutRecords, Saga } from "../../domain/payments/documents.ts"
import { isOpen } from "../../domain/payments/incident.ts"
import { pathOf, readable } from "../../domain/store/collection.ts"
import type { Write } from "../../domain/store/write.ts"
import type { Conflict, Firestore } from "../../services/Firestore.ts"
import type { CaptureReport } from "../capture/outcome.ts"
import { commitChange, readCheckout } from "../settlement/records.ts"
import { requireAllFound } from "./unconfirmed-names.ts"

export interface CommandOptions {
  /** Kept in the audit row. At most 1,000 characters. */
  readonly reason?: string | undefined
  /** Checks that the command applies and says what it would write, and changes nothing here or at Stripe. */
  readonly dryRun?: boolean | undefined
}

export interface CommandInput extends CommandOptions {
  readonly sagaId: string
}

export const optionFields = { reason: Schema.optional(text(1, 1000)), dryRun: Schema.optional(Schema.Boolean) }

export const decodeCommand = (input: CommandInput): Effect.Effect<CommandInput, Refused> =>
  Effect.fromResult(decodeInput(Schema.Struct({ ...optionFields, sagaId: TypedId }), input))

/** Where a checkout stands. A document that is missing, or cannot say, is null. */
export interface Standing {
  readonly sagaId: string
  readonly booking: Booking["status"] | null
  readonly saga: Saga["status"] | null
  readonly request: CaptureRequest["state"] | null
  readonly incidentOpen: boolean
}

export const standingOf = (records: CheckoutRecords): Standing => ({
  sagaId: records.request.ref.id,
  booking: readable(records.booking).status ?? null,
  saga: readable(records.saga).status ?? null,
  request: readable(records.request).state ?? null,
  incidentOpen: isOpen(records),
})

export interface CommandResult extends Standing {
  readonly dryRun: boolean
  /** The documents that the command itself changed, or would change, before any capture or settlement. */
  readonly changes: ReadonlyArray<string>
  /** What came of the capture, where the command ran one. */
  readonly capture: CaptureReport | null
}

/** Commits a command's writes with its audit row, unless it is a dry run, and returns their paths. */
export const commitCommand = (
  action: string,
  { reason, dryRun }: CommandOptions,
  records: CheckoutRecords,
  writes: ReadonlyArray<Write>,
  stamp: Stamp,
): Effect.Effect<ReadonlyArray<string>, Conflict | Refused | StoreUnavailable, Firestore> =>
  requireAllFound(records).pipe(
    Effect.andThen(
      dryRun === true
        ? Effect.void
        : commitChange(records, writes, stamp, { action, outcome: null, reason: reason ?? null }),
    ),
    Effect.as(writes.map(({ ref }) => pathOf(ref))),
  )

export const resultOf = (
  { sagaId, dryRun = false }: CommandInput,
  changes: ReadonlyArray<string>,
  capture: CaptureReport | null = null,
): Effect.Effect<CommandResult, StoreUnavailable, Firestore> =>
  Effect.map(readCheckout(sagaId), (records) => ({ ...standingOf(records), dryRun, changes, capture }))
