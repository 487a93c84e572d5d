/**
 * Every sale and every settlement that moves seats writes its day's document, so they share their commits. One read
 * answers every buyer who is waiting, whether with seats or with "sold out".
 */
import * as Context from "effect/Context"
import * as Effect from "effect/Effect"
import type { StoreUnavailable } from "../../domain/base/errors.ts"
import { availabilityOf } from "../../domain/inventory/documents.ts"
import { Conflict, type Firestore } from "../../services/Firestore.ts"
import { sharedCommit } from "../shared/shared-commit.ts"
import { commitBatch, type Committed, type DayChange } from "./day-batch.ts"

export interface SeatQueues {
  readonly commit: <A, E>(
    change: DayChange<A, E>,
  ) => Effect.Effect<Committed<A>, E | Conflict | StoreUnavailable, Firestore>
}

const makeSeatQueues = (): SeatQueues => {
  const join = sharedCommit(commitBatch)
  return {
    // One queue holds changes of every type, but each is answered from its own plan.
    commit: <A, E>(change: DayChange<A, E>) =>
      join(availabilityOf(change.listingId).doc(change.date), { change, lastWrites: [] }) as Effect.Effect<
        Committed<A>,
        E | Conflict | StoreUnavailable,
        Firestore
      >,
  }
}

/** The queues of the days whose seats are being changed. It has a default, so no program lists it as a requirement. */
export const SeatQueues: Context.Reference<SeatQueues> = Context.Reference("effect-bookings/SeatQueues", {
  defaultValue: makeSeatQueues,
})

/** Commits a change together with whatever else this process has waiting for the same day. */
export const commitOnDay: SeatQueues["commit"] = (change) => SeatQueues.use((queues) => queues.commit(change))
