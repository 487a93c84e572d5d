import * as Schema from "effect/Schema"
import { type Collection, collection } from "./store/collection.ts"
import { DocumentId, maybe, StoredInstant } from "./values.ts"

const SweepCursorSchema = Schema.Struct({
  /** For the daily round, this is when it began. For the others, it is when they last made progress. */
  at: StoredInstant,
  /** The last document that was dealt with. */
  afterId: Schema.NullOr(DocumentId),
  /** For the outbox, that row's `createdAt` exactly as it is stored, since a Timestamp is finer than a millisecond. */
  afterCreatedAt: maybe(Schema.Unknown),
  /** The collection that a round or a rebuild has reached. It is null once the work has finished. */
  stage: maybe(Schema.Literals(["listings", "experiences"])),
  /** For Stripe's events, the end of the stretch of time that is being read. `at` is its start. */
  until: maybe(StoredInstant),
  /** Outbox rows behind the cursor whose projection failed, and must be tried again. */
  retryIds: maybe(Schema.Array(DocumentId)),
})

/** How far a sweep or a rebuild has come. Losing one costs repeated work and nothing else. */
export type SweepCursor = typeof SweepCursorSchema.Type

export const sweepCursors: Collection<SweepCursor> = collection("sweepCursors", SweepCursorSchema)

/** How many rows ended each way. FAILED rows are left for the next run, and so are DEFERRED ones, for lack of time. */
export const Counts = Schema.Record(Schema.String, Schema.Natural)
export type Counts = typeof Counts.Type
