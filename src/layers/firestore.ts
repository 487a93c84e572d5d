/** The part of the Firestore service that is the same on every store: decoding, deadlines, retries and turns. */
import * as Effect from "effect/Effect"
import * as Result from "effect/Result"
import * as Semaphore from "effect/Semaphore"
import { type Refused, StoreUnavailable } from "../domain/errors.ts"
import { uniqueId } from "../domain/ids.ts"
import {
  type Address,
  type CollectionNames,
  type Data,
  pathOf,
  type Ref,
  type Version,
} from "../domain/store/collection.ts"
import type { RawQuery } from "../domain/store/query.ts"
import type { Plan, Write } from "../domain/store/write.ts"
import { Conflict, Firestore, type Reader, type Snapshots, type TransactionBody } from "../services/Firestore.ts"
import { Policy } from "../services/Policy.ts"
import { retryContended, retryTransient, withDeadline } from "../services/resilience.ts"

export interface RawDocument {
  readonly id: string
  readonly version: Version
  readonly data: Data
}

export interface RawReader {
  readonly get: (
    addresses: ReadonlyArray<Address>,
  ) => Effect.Effect<ReadonlyArray<RawDocument | undefined>, StoreUnavailable>
  readonly query: (query: RawQuery) => Effect.Effect<ReadonlyArray<RawDocument>, StoreUnavailable>
}

/** A store at its barest. Each method tries once, and may never return. */
export interface Driver extends RawReader {
  /** Makes ids that never repeat. They are random unless this is given. */
  readonly newId?: () => string
  /** Null if a write's condition did not hold. */
  readonly commit: (writes: ReadonlyArray<Write>) => Effect.Effect<ReadonlyArray<Version> | null, StoreUnavailable>
  /** Fails with the code `contention` if what the body read has changed. */
  readonly transact: <A>(
    body: (reader: RawReader) => Effect.Effect<Plan<A>, StoreUnavailable>,
  ) => Effect.Effect<A, StoreUnavailable>
}

type Call<A> = Effect.Effect<A, StoreUnavailable>

const decoding = (raw: RawReader, send: <A>(call: Call<A>) => Call<A>): Reader => ({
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

/** Sending a conditional commit again is safe: it either lands, or conflicts with the one that did. */
const resilient = <A>(call: Call<A>): Call<A> =>
  Effect.flatMap(Policy, ({ storeCallMs }) => retryTransient(withDeadline(storeCallMs, StoreUnavailable)(call)))

const transactionOn =
  (driver: Driver) =>
  <A, E extends Refused | StoreUnavailable>(body: TransactionBody<A, E>): Effect.Effect<A, E | StoreUnavailable> => {
    // A refusal leaves as a result, so that the store vouches for the reads that it rests on, and it is not retried.
    const once = driver.transact((raw) =>
      Effect.matchEffect(body(decoding(raw, (call) => call)), {
        onSuccess: ({ result, writes }): Call<Plan<Result.Result<A, E>>> =>
          Effect.succeed({ result: Result.succeed(result), writes }),
        onFailure: (error): Call<Plan<Result.Result<A, E>>> =>
          error instanceof StoreUnavailable
            ? Effect.fail(error)
            : Effect.succeed({ result: Result.fail(error), writes: [] }),
      }),
    )
    return Effect.flatMap(Policy, ({ storeCallMs }) =>
      once.pipe(
        withDeadline(2 * storeCallMs, StoreUnavailable),
        (timed) => retryContended(timed, ({ code }) => code === "contention"),
        retryTransient,
        Effect.flatMap(Effect.fromResult),
      ),
    )
  }

const makeTurns = (): Firestore["Service"]["inTurn"] => {
  const queues = new Map<string, { readonly turn: Semaphore.Semaphore; waiting: number }>()
  return (document) => (work) =>
    Effect.acquireUseRelease(
      Effect.sync(() => {
        const queue = queues.get(pathOf(document)) ?? { turn: Semaphore.makeUnsafe(1), waiting: 0 }
        queues.set(pathOf(document), queue)
        queue.waiting += 1
        return queue
      }),
      (queue) => queue.turn.withPermit(work),
      (queue) =>
        Effect.sync(() => {
          queue.waiting -= 1
          if (queue.waiting === 0) queues.delete(pathOf(document))
        }),
    )
}

export const makeFirestore = (
  driver: Driver,
  namespace: string,
  collections: CollectionNames = {},
): Firestore["Service"] =>
  Firestore.of({
    ...decoding(driver, resilient),
    namespace,
    collections,
    newId: Effect.sync(driver.newId ?? uniqueId),
    commit: (writes) =>
      Effect.flatMap(resilient(driver.commit(writes)), (versions) =>
        versions === null ? Effect.fail(new Conflict()) : Effect.succeed(versions),
      ),
    transaction: transactionOn(driver),
    inTurn: makeTurns(),
  })
