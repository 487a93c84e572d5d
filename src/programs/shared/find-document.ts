import * as Effect from "effect/Effect"
import * as Schema from "effect/Schema"
import type { Refused, StoreUnavailable } from "../../domain/errors.ts"
import { IdInput, parseInput } from "../../domain/input.ts"
import { type Collection, undecodable } from "../../domain/store/collection.ts"
import { type Firestore, useStore } from "../../services/Firestore.ts"

const DocumentInput = Schema.Struct({ id: IdInput })

/**
 * Reads and decodes one document, or gives null if there is none. It tidies the id just as the programs do, so a host's
 * ownership check and the program that follows it are about the same document.
 *
 * @example
 * const booking = yield* findDocument(bookings, sagaId)
 */
export const findDocument = Effect.fnUntraced(function* <A>(
  collection: Collection<A>,
  id: string,
): Effect.fn.Return<A | null, Refused<"invalid_input" | "record_undecodable"> | StoreUnavailable, Firestore> {
  const store = yield* useStore
  const [snapshot] = yield* store.get(collection.doc((yield* parseInput(DocumentInput, { id })).id))
  if (snapshot._tag === "Undecodable") return yield* undecodable(snapshot)
  return snapshot._tag === "Found" ? snapshot.value : null
})
