/** Builds the `Firestore` service on a driver. Decoding, deadlines and retries are here, so every store shares them. */
import * as Effect from "effect/Effect"
import * as Layer from "effect/Layer"
import * as Predicate from "effect/Predicate"
import * as Result from "effect/Result"
import { type Refused, StoreUnavailable } from "../../domain/errors.ts"
import { uniqueId } from "../../domain/ids.ts"
import type { Address, CollectionNames, DocumentData, Ref, Version } from "../../domain/store/collection.ts"
import type { RawQuery } from "../../domain/store/query.ts"
import type { Plan, RawWrite } from "../../domain/store/write.ts"
import {
  Conflict,
  Firestore,
  InsideTransaction,
  type Reader,
  type Snapshots,
  type Store,
  type TransactionBody,
} from "../../services/Firestore.ts"
import { Policy } from "../../services/Policy.ts"
import { seal } from "../../services/sealed.ts"
import { withDeadline } from "../../support/deadlines.ts"
import { retryContended, retryTransient } from "../../support/retries.ts"

export interface RawDocument {
  readonly id: string
  readonly version: Version
  readonly data: DocumentData
}

export interface RawReader {
  /** Gives one entry for each address, in order, which is undefined where there is no such document. */
  readonly get: (
    addresses: ReadonlyArray<Address>,
  ) => Effect.Effect<ReadonlyArray<RawDocument | undefined>, StoreUnavailable>
  readonly query: (query: RawQuery) => Effect.Effect<ReadonlyArray<RawDocument>, StoreUnavailable>
}

/** What a transaction's body gives: its answer, and the writes to commit. */
export interface RawPlan<A> {
  readonly result: A
  readonly writes: ReadonlyArray<RawWrite>
}

/**
 * The least that a store must do. Each method tries once. It needs no timeout of its own, since the service adds one.
 */
export interface FirestoreDriver extends RawReader {
  /** Makes ids that never repeat. They are random unless this is given. */
  readonly newId?: () => string
  /**
   * Applies all of the writes and gives each document's new version. It gives null only if a write's condition has
   * failed. A commit that was turned away by another's locks fails with the code `contention`, and is sent again.
   */
  readonly commit: (writes: ReadonlyArray<RawWrite>) => Effect.Effect<ReadonlyArray<Version> | null, StoreUnavailable>
  /** Runs the body and commits its writes. It fails with the code `contention` if what the body read has changed. */
  readonly transact: <A>(
    body: (reader: RawReader) => Effect.Effect<RawPlan<A>, StoreUnavailable>,
  ) => Effect.Effect<A, StoreUnavailable>
}

type StoreCall<A> = Effect.Effect<A, StoreUnavailable>

const decoding = (raw: RawReader, send: <A>(call: StoreCall<A>) => StoreCall<A>): Reader => ({
  get: <const Refs extends ReadonlyArray<Ref<unknown>>>(...refs: Refs) =>
    Effect.map(
      refs.length === 0 ? Effect.succeed([]) : send(raw.get(refs)),
      (found) =>
        refs.map((ref, index) => {
          const document = found[index]
          return document === undefined
            ? { _tag: "Missing", ref }
            : ref.collection.decode(ref.id, document.version, document.data)
        }) as Snapshots<Refs>,
    ),
  query: (query) =>
    Effect.map(send(raw.query(query)), (found) =>
      found.map(({ id, version, data }) => query.collection.decode(id, version, data)),
    ),
})

const resilient = <A>(call: StoreCall<A>): StoreCall<A> =>
  Effect.flatMap(Policy, ({ storeCallMs }) => retryTransient(withDeadline(storeCallMs, StoreUnavailable)(call)))

/**
 * A conditional commit is safe to send again. If the first one landed, the second conflicts with it and changes
 * nothing.
 */
const commitOn =
  (driver: FirestoreDriver): Store["commit"] =>
  (writes) =>
    Effect.flatMap(Policy, ({ storeCallMs }) =>
      driver.commit(writes).pipe(
        withDeadline(storeCallMs, StoreUnavailable),
        retryContended,
        retryTransient,
        Effect.filterOrFail(Predicate.isNotNull, () => new Conflict()),
      ),
    )

const transactionOn =
  (driver: FirestoreDriver) =>
  <A, E extends Refused | StoreUnavailable>(body: TransactionBody<A, E>): Effect.Effect<A, E | StoreUnavailable> => {
    // A refusal is returned as a value, with no writes. The store then checks that the reads behind it were
    // consistent, and the retries below never see it.
    const once = driver.transact((raw) =>
      Effect.matchEffect(Effect.provideService(body(decoding(raw, (call) => call)), InsideTransaction, true), {
        onSuccess: ({ result, writes }): StoreCall<Plan<Result.Result<A, E>>> =>
          Effect.succeed({ result: Result.succeed(result), writes }),
        onFailure: (error): StoreCall<Plan<Result.Result<A, E>>> =>
          error instanceof StoreUnavailable
            ? Effect.fail(error)
            : Effect.succeed({ result: Result.fail(error), writes: [] }),
      }),
    )
    return Effect.flatMap(Policy, ({ storeCallMs }) =>
      once.pipe(
        withDeadline(2 * storeCallMs, StoreUnavailable),
        retryContended,
        retryTransient,
        Effect.flatMap(Effect.fromResult),
      ),
    )
  }

export interface FirestoreNames {
  /** Part of every checkout's id, so it must never change. */
  readonly namespace: string
  /** The collections that the driver stores under other names, if there are any. */
  readonly collections?: CollectionNames
}

export const makeFirestore = (
  driver: FirestoreDriver,
  { namespace, collections = {} }: FirestoreNames,
): Firestore["Service"] =>
  seal<Store>({
    ...decoding(driver, resilient),
    namespace,
    collections,
    newId: Effect.sync(driver.newId ?? uniqueId),
    commit: commitOn(driver),
    transaction: transactionOn(driver),
  })

/** Provides `Firestore` on a driver of your own. */
export const firestoreLayerFrom = (driver: FirestoreDriver, names: FirestoreNames): Layer.Layer<Firestore> =>
  Layer.sync(Firestore, () => makeFirestore(driver, names))
