/**
 * The two ways in which programs commit. Both log each signal that they store, and both cope with a lost reply: a
 * commit can land although its caller never hears so, and must then be recognised as a success when it is sent again.
 */
import * as Clock from "effect/Clock"
import * as Effect from "effect/Effect"
import { type Refused, StoreUnavailable } from "../../domain/base/errors.ts"
import type { Ref, Version } from "../../domain/store/collection.ts"
import { audit, type AuditRow, outbox, type Stamp } from "../../domain/store/journal.ts"
import { signalTypes } from "../../domain/store/signals.ts"
import { type Landed, type Plan, type Write } from "../../domain/store/write.ts"
import { Conflict, type Firestore, type Reader, type Store, useStore } from "../../services/Firestore.ts"
import { log, type LogFields } from "../../support/log.ts"
import { retryOnConflict } from "../../support/retries.ts"

export const newId: Effect.Effect<string, never, Firestore> = Effect.flatMap(useStore, (store) => store.newId)

const stampFrom = (store: Store): Effect.Effect<Stamp> =>
  Effect.zipWith(Clock.currentTimeMillis, store.newId, (at, id) => ({ at, id }))

export const newStamp: Effect.Effect<Stamp, never, Firestore> = Effect.flatMap(useStore, stampFrom)

const announce = (write: Write): Effect.Effect<void> => {
  if (write._tag !== "Create" || write.ref.collection !== outbox) return Effect.void
  const { type, payload } = write.data
  const signal = signalTypes.find((known) => known === type)
  return signal === undefined
    ? Effect.void
    : log("Error", signal, { ...(payload as LogFields), signalId: write.ref.id })
}

const announceAll = (writes: ReadonlyArray<Write>): Effect.Effect<void> =>
  Effect.forEach(writes, announce, { discard: true })

/** A commit's audit row has a unique id, so that row exists if and only if that commit landed. */
const witnessOf = (writes: ReadonlyArray<Write>): Ref<AuditRow> | undefined => {
  const row = writes.find((write) => write.ref.collection === audit)
  return row && audit.doc(row.ref.id)
}

/** The version that a commit gave to the documents that it changed, or null if it has not landed. */
const landedAs = (reader: Reader, writes: ReadonlyArray<Write>): Effect.Effect<Version | null, StoreUnavailable> => {
  const witness = witnessOf(writes)
  return witness === undefined
    ? Effect.succeed(null)
    : Effect.map(reader.get(witness), ([row]) => (row._tag === "Missing" ? null : row.version))
}

/**
 * Commits writes that are conditional on the versions that were read. When a reply is lost, the store's layer sends the
 * commit again, and it conflicts with itself. If it has an audit row, that case is recognised here and is a success.
 */
export const commit = Effect.fnUntraced(function* (
  writes: ReadonlyArray<Write>,
): Effect.fn.Return<Landed, Conflict | StoreUnavailable, Firestore> {
  if (writes.length === 0) return { writes, versions: [] }
  const store = yield* useStore
  const versions = yield* Effect.catchTag(store.commit(writes), "Conflict", (conflict) =>
    Effect.flatMap(landedAs(store, writes), (version) =>
      version === null ? Effect.fail(conflict) : Effect.succeed(writes.map(() => version)),
    ),
  )
  yield* announceAll(writes)
  return { writes, versions }
})

/** Runs a body like a transaction's, but with no locks. Its writes must carry their own conditions. */
export const commitPlanned = <A, E extends Refused | StoreUnavailable>(
  body: (reader: Reader, stamp: Stamp) => Effect.Effect<Plan<A>, E>,
): Effect.Effect<A, Exclude<E, Conflict> | StoreUnavailable, Firestore> =>
  retryOnConflict(
    Effect.gen(function* () {
      const { result, writes } = yield* body(yield* useStore, yield* newStamp)
      yield* commit(writes)
      return result
    }),
  )

/**
 * Runs a transaction. Each run of the body gets a new stamp, and first checks whether an earlier run's commit landed.
 */
export const transact = Effect.fnUntraced(function* <A, E extends Refused | StoreUnavailable>(
  body: (reader: Reader, stamp: Stamp) => Effect.Effect<Plan<A>, E>,
): Effect.fn.Return<A, E | StoreUnavailable, Firestore> {
  const store = yield* useStore
  const sent: Array<Plan<A>> = []
  const landed = yield* store.transaction<Plan<A>, E | StoreUnavailable>(
    Effect.fnUntraced(function* (reader) {
      for (const earlier of sent) {
        if ((yield* landedAs(reader, earlier.writes)) !== null) return { result: earlier, writes: [] }
      }
      const plan = yield* body(reader, yield* stampFrom(store))
      sent.push(plan)
      return { result: plan, writes: plan.writes }
    }),
  )
  yield* announceAll(landed.writes)
  return landed.result
})
