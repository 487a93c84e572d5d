import * as Effect from "effect/Effect"
import * as Schema from "effect/Schema"
import type { Refused, StoreUnavailable } from "../../domain/errors.ts"
import { decodeInput, TypedId } from "../../domain/input.ts"
import { type Collection, undecodable } from "../../domain/store/collection.ts"
import { Firestore } from "../../services/Firestore.ts"

/**
 * One document, decoded, or null if there is none. It reads the id just as the programs do, so a host's ownership
 * check and the program that follows it are about the same document.
 */
export const findDocument: <A>(
  collection: Collection<A>,
  id: string,
) => Effect.Effect<A | null, Refused | StoreUnavailable, Firestore> = Effect.fnUntraced(function* (collection, typed) {
  const { id } = yield* Effect.fromResult(decodeInput(Schema.Struct({ id: TypedId }), { id: typed }))
  const store = yield* Firestore
  const [snapshot] = yield* store.get(collection.doc(id))
  if (snapshot._tag === "Undecodable") return yield* undecodable(snapshot)
  return snapshot._tag === "Found" ? snapshot.value : null
})
