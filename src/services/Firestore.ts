import * as Context from "effect/Context"
import * as Data from "effect/Data"
import type * as Effect from "effect/Effect"
import type { Refused, StoreUnavailable } from "../domain/errors.ts"
import type { Address, CollectionNames, Existing, Ref, Snapshot, Version } from "../domain/store/collection.ts"
import type { Query } from "../domain/store/query.ts"
import type { Plan, Write } from "../domain/store/write.ts"

/** A commit found a document that was not as it had been read. The cause may be the same commit, sent twice. */
export class Conflict extends Data.TaggedError("Conflict") {}

export type Snapshots<Refs> = { [Index in keyof Refs]: Refs[Index] extends Ref<infer A> ? Snapshot<A> : never }

export interface Reader {
  /** Reads the documents in one round trip, as of one moment. */
  readonly get: <const Refs extends ReadonlyArray<Ref<unknown>>>(
    ...refs: Refs
  ) => Effect.Effect<Snapshots<Refs>, StoreUnavailable>
  readonly query: <A>(query: Query<A>) => Effect.Effect<ReadonlyArray<Existing<A>>, StoreUnavailable>
}

/**
 * A transaction's body only reads, and returns its writes, so running it twice is harmless. It may require no
 * service and fail in only two ways, so a Stripe call inside it does not compile.
 */
export type TransactionBody<A, E extends Refused | StoreUnavailable> = (reader: Reader) => Effect.Effect<Plan<A>, E>

/** The document store. Every call has a deadline, and is tried again while its failure is transient. */
export class Firestore extends Context.Service<
  Firestore,
  Reader & {
    /** Tells this deployment's checkouts from those of another on the same Stripe account. */
    readonly namespace: string
    /** The collections that this deployment has renamed. */
    readonly collections: CollectionNames
    /** An id that has never been given before, for a new document or a lease. */
    readonly newId: Effect.Effect<string>
    /** Applies all of the writes or none, and returns each one's new version. */
    readonly commit: (
      writes: ReadonlyArray<Write>,
    ) => Effect.Effect<ReadonlyArray<Version>, Conflict | StoreUnavailable>
    /** The body may run again, and may then find its own writes, if a commit's reply was lost. */
    readonly transaction: <A, E extends Refused | StoreUnavailable>(
      body: TransactionBody<A, E>,
    ) => Effect.Effect<A, E | StoreUnavailable>
    /** Queues this process's work on one busy document, so that it contends only with other processes. */
    readonly inTurn: (document: Address) => <A, E, R>(work: Effect.Effect<A, E, R>) => Effect.Effect<A, E, R>
  }
>()("effect-bookings/Firestore") {}
