import * as Clock from "effect/Clock"
import * as Effect from "effect/Effect"
import * as Layer from "effect/Layer"
import { StoreUnavailable } from "../../domain/base/errors.ts"
import { documentPath } from "../../domain/store/collection.ts"
import type { Firestore } from "../../services/Firestore.ts"
import { type Call, Network } from "../network.ts"
import {
  type FirestoreDriver,
  firestoreLayerFrom,
  type FirestoreNames,
  type RawDocument,
  type RawReader,
} from "./make.ts"
import { MemoryDatabase } from "./memory-database.ts"

type Read = () => ReadonlyArray<RawDocument | undefined>

const lost = Effect.suspend(() => Effect.fail(new StoreUnavailable({ code: "unreachable" })))

export const makeMemoryDriver = (database: MemoryDatabase, network: Network): FirestoreDriver => {
  const send = <A>(call: Call, act: () => A): Effect.Effect<A, StoreUnavailable> => network(call, act, lost)

  const readerOn = (observe: <R extends Read>(read: R) => ReturnType<R>): RawReader => ({
    get: (addresses) =>
      send("firestore.get", () => observe(() => addresses.map((address) => database.get(documentPath(address))))),
    query: (query) => send("firestore.query", () => observe(() => database.query(query))),
  })

  // A transaction takes no locks. It repeats its reads as it commits, and aborts if any would now answer otherwise.
  const transact: FirestoreDriver["transact"] = Effect.fnUntraced(function* (body) {
    const checks: Array<() => boolean> = []
    const observe = <R extends Read>(read: R): ReturnType<R> => {
      const seen = read()
      checks.push(() => {
        const now = read()
        return now.length === seen.length && now.every((document, index) => document === seen[index])
      })
      return seen as ReturnType<R>
    }
    const { result, writes } = yield* body(readerOn(observe))
    const versions = yield* send("firestore.commit", () =>
      checks.every((holds) => holds()) ? database.commit(writes) : null,
    )
    return versions === null ? yield* new StoreUnavailable({ code: "contention" }) : result
  })

  return {
    ...readerOn(<R extends Read>(read: R) => read() as ReturnType<R>),
    newId: () => database.newId(),
    commit: (writes) => send("firestore.commit", () => database.commit(writes)),
    transact,
  }
}

export const memoryNames: FirestoreNames = { namespace: "demo-effect-bookings" }

/** Firestore in memory. Give it a database of your own if you want to put documents there or to look at them. */
export const memoryFirestoreLayer = (database?: MemoryDatabase): Layer.Layer<Firestore> =>
  Layer.unwrap(
    Effect.gen(function* () {
      const clock = yield* Clock.Clock
      const documents = database ?? new MemoryDatabase(() => clock.currentTimeMillisUnsafe())
      return firestoreLayerFrom(makeMemoryDriver(documents, yield* Network), memoryNames)
    }),
  )
