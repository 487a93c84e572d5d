/** The store's driver on firebase-admin. */
import * as Effect from "effect/Effect"
import * as Exit from "effect/Exit"
import * as Predicate from "effect/Predicate"
import {
  type DocumentReference,
  type DocumentSnapshot,
  FieldPath,
  FieldValue,
  type Firestore as Database,
  type Precondition,
  type Query,
  type Timestamp,
  type Transaction,
} from "firebase-admin/firestore"
import { type StoreCode, StoreUnavailable } from "../../domain/base/errors.ts"
import {
  type Address,
  type CollectionNames,
  collectionPath,
  type DocumentData,
  documentPath,
  type Version,
} from "../../domain/store/collection.ts"
import { byId, type RawQuery } from "../../domain/store/query.ts"
import type { RawWrite } from "../../domain/store/write.ts"
import type { FirestoreDriver, RawDocument, RawPlan, RawReader } from "./make.ts"

const grpc = {
  invalidArgument: 3,
  deadlineExceeded: 4,
  notFound: 5,
  alreadyExists: 6,
  permissionDenied: 7,
  failedPrecondition: 9,
  aborted: 10,
  unauthenticated: 16,
}

const codeOf = (error: unknown): unknown => (Predicate.hasProperty(error, "code") ? error.code : undefined)

/**
 * These say that a write's condition has failed. ABORTED is not one of them: it says only that the commit met another's
 * locks, so nothing need have changed, and an earlier send of the same commit may still land.
 */
const conflictCodes = new Set<unknown>([grpc.notFound, grpc.alreadyExists, grpc.failedPrecondition])

const storeCodes = new Map<unknown, StoreCode>([
  [grpc.invalidArgument, "rejected"],
  [grpc.notFound, "rejected"],
  [grpc.deadlineExceeded, "timeout"],
  [grpc.permissionDenied, "denied"],
  [grpc.unauthenticated, "denied"],
  [grpc.failedPrecondition, "index_missing"],
  [grpc.aborted, "contention"],
])

/** Only the error's code is kept, because the SDK's message can quote a document. */
export const unavailable = (error: unknown): StoreUnavailable => {
  const lostItsLocks = error instanceof Error && /transaction (has expired|is invalid or closed)/i.test(error.message)
  return new StoreUnavailable({ code: lostItsLocks ? "contention" : (storeCodes.get(codeOf(error)) ?? "unreachable") })
}

const rawOf = (snapshot: DocumentSnapshot): RawDocument | undefined =>
  snapshot.updateTime && { id: snapshot.id, version: snapshot.updateTime, data: snapshot.data() ?? {} }

const asRead = (version: Version): Precondition => ({ lastUpdateTime: version as Timestamp })

/** What a batch and a transaction have in common. */
interface Writer {
  create(ref: DocumentReference, data: DocumentData): unknown
  set(ref: DocumentReference, data: DocumentData): unknown
  update(ref: DocumentReference, data: DocumentData, precondition: Precondition): unknown
  delete(ref: DocumentReference, precondition?: Precondition): unknown
}

export const stage = (writer: Writer, ref: DocumentReference, write: RawWrite): unknown => {
  switch (write._tag) {
    case "Create":
      return writer.create(
        ref,
        write.commitTimeField === undefined
          ? write.data
          : { ...write.data, [write.commitTimeField]: FieldValue.serverTimestamp() },
      )
    case "Update":
      return writer.update(ref, write.data, asRead(write.version))
    case "Replace":
      return writer.set(ref, write.data)
    case "Remove":
      return writer.delete(ref)
    case "Guard":
      // In Firestore only a write can carry a condition. So a guard is a write that deletes something which is not
      // there.
      return write.version === null
        ? writer.delete(ref, { exists: false })
        : writer.update(ref, { effectBookingsGuard: FieldValue.delete() }, asRead(write.version))
  }
}

const queryOf = (
  database: Database,
  names: CollectionNames,
  { collection, where = [], orderBy, after, limit }: RawQuery,
): Query => {
  const filtered = where.reduce<Query>(
    (query, [field, operator, value]) => query.where(field === byId ? FieldPath.documentId() : field, operator, value),
    database.collection(collectionPath(collection, names)),
  )
  const ordered = (orderBy === undefined ? filtered : filtered.orderBy(orderBy))
    .orderBy(FieldPath.documentId())
    .limit(limit)
  if (after === undefined) return ordered
  return orderBy === undefined ? ordered.startAfter(after.id) : ordered.startAfter(after.value, after.id)
}

/** Carries a failed body out through the SDK, which rolls the transaction back. */
class Rollback extends Error {
  readonly failure: Effect.Effect<never, StoreUnavailable>

  constructor(failure: Effect.Effect<never, StoreUnavailable>) {
    super("The transaction's body failed")
    this.failure = failure
  }
}

export const makeAdminDriver = (database: Database, names: CollectionNames): FirestoreDriver => {
  const refOf = (address: Address): DocumentReference => database.doc(documentPath(address, names))

  const readerOn = (transaction?: Transaction, onFailure?: (error: StoreUnavailable) => void): RawReader => {
    const read = <A>(send: () => Promise<A>): Effect.Effect<A, StoreUnavailable> =>
      Effect.tryPromise({
        try: send,
        catch: (error) => {
          const failure = unavailable(error)
          onFailure?.(failure)
          return failure
        },
      })
    return {
      get: (addresses) =>
        read(async () => (await (transaction ?? database).getAll(...addresses.map(refOf))).map(rawOf)),
      query: (raw) =>
        read(async () => {
          const query = queryOf(database, names, raw)
          return (await (transaction === undefined ? query.get() : transaction.get(query))).docs.flatMap(
            (each) => rawOf(each) ?? [],
          )
        }),
    }
  }

  const commit: FirestoreDriver["commit"] = (writes) =>
    Effect.tryPromise({
      try: async () => {
        const batch = database.batch()
        for (const write of writes) stage(batch, refOf(write.ref), write)
        return (await batch.commit()).map(({ writeTime }) => writeTime)
      },
      catch: (error) => error,
    }).pipe(
      Effect.catch((error) =>
        conflictCodes.has(codeOf(error)) ? Effect.succeed(null) : Effect.fail(unavailable(error)),
      ),
    )

  const transact = Effect.fnUntraced(function* <A>(
    body: (reader: RawReader) => Effect.Effect<RawPlan<A>, StoreUnavailable>,
  ) {
    const run = Effect.runPromiseExitWith(yield* Effect.context())
    const attempt = async (transaction: Transaction, signal: AbortSignal): Promise<A> => {
      const exit = await new Promise<Exit.Exit<RawPlan<A>, StoreUnavailable>>((resolve) => {
        // When a read fails, the callback must end in the same tick, or else the SDK raises an unhandled rejection.
        void run(body(readerOn(transaction, (failure) => resolve(Exit.fail(failure)))), { signal }).then(resolve)
      })
      if (Exit.isFailure(exit)) throw new Rollback(Effect.failCause(exit.cause))
      for (const write of exit.value.writes) stage(transaction, refOf(write.ref), write)
      return exit.value.result
    }
    // The SDK gets one try, because its own retries wait a second each and would go on after our deadline.
    return yield* Effect.tryPromise({
      try: (signal) => database.runTransaction((transaction) => attempt(transaction, signal), { maxAttempts: 1 }),
      catch: (error) => error,
    }).pipe(
      Effect.catch((error) => {
        if (error instanceof Rollback) return error.failure
        return Effect.fail(
          conflictCodes.has(codeOf(error)) ? new StoreUnavailable({ code: "contention" }) : unavailable(error),
        )
      }),
    )
  })

  return { ...readerOn(), commit, transact }
}
