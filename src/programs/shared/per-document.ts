/** What the fibers of one process share while they work on the same document, such as a queue or a lock. */
import * as Context from "effect/Context"
import * as Effect from "effect/Effect"
import * as RcMap from "effect/RcMap"
import * as Scope from "effect/Scope"
import { type Address, documentPath } from "../../domain/store/collection.ts"
import { Firestore } from "../../services/Firestore.ts"

/**
 * Gives each document its own result of `acquire`. That runs on the services of the first fiber to ask, and is released
 * when the last fiber's scope closes. One path means another document in another store, so nothing is shared between
 * two instances of `Firestore`.
 */
export const perDocument = <A>(
  acquire: Effect.Effect<A, never, Firestore | Scope.Scope>,
): ((document: Address) => Effect.Effect<A, never, Firestore | Scope.Scope>) => {
  const byStore = new WeakMap<Firestore["Service"], RcMap.RcMap<string, A>>()

  // A map holds nothing while nobody is using it, so its own scope need never be closed.
  const newMap = (store: Firestore["Service"]): RcMap.RcMap<string, A> => {
    const services = Context.make(Firestore, store).pipe(Context.add(Scope.Scope, Scope.makeUnsafe()))
    return Effect.runSyncWith(services)(RcMap.make({ lookup: (_path: string) => acquire }))
  }

  return (document) =>
    Firestore.use((store) => {
      const map = byStore.get(store) ?? newMap(store)
      byStore.set(store, map)
      return RcMap.get(map, documentPath(document))
    })
}
