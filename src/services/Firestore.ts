import * as Context from "effect/Context"
import * as Data from "effect/Data"
import type * as Effect from "effect/Effect"
import type { Refused, StoreUnavailable } from "../domain/base/errors.ts"
import type { CollectionNames, Existing, Ref, Snapshot, Version } from "../domain/store/collection.ts"
import type { Query } from "../domain/store/query.ts"
import type { Plan, Write } from "../domain/store/write.ts"
import { type Sealed, unseal } from "./sealed.ts"

/** A commit found that a document had changed since it was read. The change may be this same commit, sent twice. */
export class Conflict extends Data.TaggedError("Conflict") {}

export type Snapshots<Refs> = { [Index in keyof Refs]: Refs[Index] extends Ref<infer A> ? Snapshot<A> : never }

export interface Reader {
  /** Reads the documents in one round trip, all as of the same moment. */
  readonly get: <const Refs extends ReadonlyArray<Ref<unknown>>>(
    ...refs: Refs
  ) => Effect.Effect<Snapshots<Refs>, StoreUnavailable>
  readonly query: <A>(query: Query<A>) => Effect.Effect<ReadonlyArray<Existing<A>>, StoreUnavailable>
}

/**
 * A transaction's body only reads, and returns the writes that it wants, so running it twice is harmless. It can
 * require no service and cannot fail with `ProviderUnavailable`, which keeps most calls to Stripe from compiling inside
 * it.
 */
export type TransactionBody<A, E extends Refused | StoreUnavailable> = (reader: Reader) => Effect.Effect<Plan<A>, E>

/**
 * True while a transaction's body runs. A Stripe call whose errors are ignored gets past the types, so it checks this.
 */
export const InsideTransaction: Context.Reference<boolean> = Context.Reference<boolean>(
  "effect-bookings/InsideTransaction",
  {
    defaultValue: () => false,
  },
)

/** Every call has a deadline, and is tried again if its failure may be temporary. */
export interface Store extends Reader {
  /** Tells this deployment's checkouts from those of another deployment on the same Stripe account. */
  readonly namespace: string
  /** The collections that this deployment has renamed. */
  readonly collections: CollectionNames
  /** An id that has never been given before, for a new document or a lease. */
  readonly newId: Effect.Effect<string>
  /** Applies all of the writes or none of them, and returns the new version of each written document. */
  readonly commit: (writes: ReadonlyArray<Write>) => Effect.Effect<ReadonlyArray<Version>, Conflict | StoreUnavailable>
  /** The body may run more than once. If a commit's reply was lost, the next run finds that commit's writes. */
  readonly transaction: <A, E extends Refused | StoreUnavailable>(
    body: TransactionBody<A, E>,
  ) => Effect.Effect<A, E | StoreUnavailable>
}

/** The document store. */
export class Firestore extends Context.Service<Firestore, Sealed<Store>>()("effect-bookings/Firestore") {}

export const useStore: Effect.Effect<Store, never, Firestore> = Firestore.useSync(unseal)
