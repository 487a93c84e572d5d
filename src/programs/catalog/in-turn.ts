import * as Effect from "effect/Effect"
import * as Semaphore from "effect/Semaphore"
import { experiences } from "../../domain/catalog/documents.ts"
import type { Firestore } from "../../services/Firestore.ts"
import { perDocument } from "../shared/per-document.ts"

const turnsOf = perDocument(Semaphore.make(1))

/** Two projections of one slug would only conflict and start again, so within this process they wait their turn. */
export const inTurn = <A, E>(
  slug: string | undefined,
  work: Effect.Effect<A, E, Firestore>,
): Effect.Effect<A, E, Firestore> =>
  slug === undefined
    ? work
    : Effect.scoped(Effect.flatMap(turnsOf(experiences.doc(slug)), (turns) => turns.withPermit(work)))
