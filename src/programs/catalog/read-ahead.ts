import * as Effect from "effect/Effect"
import * as Predicate from "effect/Predicate"
import type { StoreUnavailable } from "../../domain/errors.ts"
import { documentPath, type Ref } from "../../domain/store/collection.ts"
import type { Reader, Snapshots } from "../../services/Firestore.ts"

/**
 * Reads these documents in one round trip, and gives a reader that answers from them. It goes to the store for anything
 * else, so a wrong guess at what will be needed costs only a round trip.
 */
export const readAhead = Effect.fnUntraced(function* (
  reader: Reader,
  guesses: ReadonlyArray<Ref<unknown>>,
): Effect.fn.Return<Reader, StoreUnavailable> {
  const snapshots = yield* reader.get(...guesses)
  const byPath = new Map(snapshots.map((snapshot) => [documentPath(snapshot.ref), snapshot]))
  return {
    query: reader.query,
    get: <const Refs extends ReadonlyArray<Ref<unknown>>>(...refs: Refs) => {
      const known = refs.map((ref) => byPath.get(documentPath(ref)))
      return known.every(Predicate.isNotUndefined) ? Effect.succeed(known as Snapshots<Refs>) : reader.get(...refs)
    },
  }
})
