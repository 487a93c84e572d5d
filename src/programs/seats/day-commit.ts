/**
 * Every sale and every settlement that moves seats writes its day's document, so in a rush they would all conflict.
 * Each process therefore has a queue for the day, and a fiber that commits everything in the queue at once. One read
 * answers every buyer who is waiting, whether with seats or with "sold out".
 */
import * as Arr from "effect/Array"
import * as Context from "effect/Context"
import * as Deferred from "effect/Deferred"
import * as Effect from "effect/Effect"
import * as Exit from "effect/Exit"
import * as Latch from "effect/Latch"
import type * as Scope from "effect/Scope"
import type { StoreUnavailable } from "../../domain/errors.ts"
import { availabilityOf } from "../../domain/inventory/documents.ts"
import { Conflict, type Firestore } from "../../services/Firestore.ts"
import { retryOnConflict } from "../../support/retries.ts"
import { commitBatch, type Committed, type DayChange, type Job } from "./day-batch.ts"
import { perDocument } from "../shared/per-document.ts"

/** A commit carries at most this many changes, which keeps it far below Firestore's limit on a request's size. */
const maxBatchSize = 100

interface Waiting extends Job {
  readonly answer: Deferred.Deferred<Committed<unknown>, unknown>
}

/**
 * Commits the oldest jobs, and answers them. Each try looks at the queue afresh, so it takes in the jobs that have
 * arrived since the last one.
 */
const serveOldest = Effect.fnUntraced(function* (queue: Set<Waiting>) {
  let batch: ReadonlyArray<Waiting> = []
  const tryOldest = Effect.suspend(() => {
    batch = Arr.take(queue, maxBatchSize)
    return commitBatch(batch)
  })
  const ended = yield* Effect.exit(retryOnConflict(tryOldest))
  for (const job of batch) {
    queue.delete(job)
    // A job that the commit has left out gets `Conflict`, so its caller reads again.
    const answer = Exit.isSuccess(ended) ? ended.value.get(job) : Exit.failCause(ended.cause)
    yield* Deferred.done(job.answer, answer ?? Exit.fail(new Conflict()))
  }
})

/**
 * Starts a day's fiber, and gives the function that joins its queue. The fiber belongs to no caller, so one who runs
 * out of time leaves the queue without interrupting a commit that carries the others. It ends when all have left.
 */
const openQueue = Effect.gen(function* () {
  const queue = new Set<Waiting>()
  const hasJobs = yield* Latch.make()
  const serveAll = Effect.gen(function* () {
    yield* hasJobs.await
    // The latch is closed before the queue is looked at, so a job that arrives after the last look opens it again.
    yield* hasJobs.close
    while (queue.size > 0) yield* serveOldest(queue)
  })
  yield* Effect.forkScoped(Effect.forever(serveAll))

  return Effect.fnUntraced(function* (
    change: DayChange<unknown, unknown>,
  ): Effect.fn.Return<Committed<unknown>, unknown, Scope.Scope> {
    const answer = yield* Deferred.make<Committed<unknown>, unknown>()
    const job: Waiting = { change, answer, isWaiting: () => queue.has(job), lastWrites: [] }
    yield* Effect.acquireRelease(
      Effect.sync(() => queue.add(job)),
      () => Effect.sync(() => queue.delete(job)),
    )
    yield* hasJobs.open
    return yield* Deferred.await(answer)
  })
})

export interface Seats {
  readonly commit: <A, E>(
    change: DayChange<A, E>,
  ) => Effect.Effect<Committed<A>, E | Conflict | StoreUnavailable, Firestore>
}

const makeSeats = (): Seats => {
  const queueOf = perDocument(openQueue)
  return {
    commit: Effect.fnUntraced(function* <A, E>(change: DayChange<A, E>) {
      const join = yield* queueOf(availabilityOf(change.listingId).doc(change.date))
      // One queue holds changes of every type, but each is answered from its own plan.
      return yield* join(change) as Effect.Effect<Committed<A>, E | Conflict | StoreUnavailable, Scope.Scope>
    }, Effect.scoped),
  }
}

/** The queues of the days whose seats are being changed. It has a default, so no program lists it as a requirement. */
export const Seats: Context.Reference<Seats> = Context.Reference("effect-bookings/Seats", { defaultValue: makeSeats })

/** Commits a change together with whatever else this process has waiting for the same day. */
export const commitOnDay: Seats["commit"] = (change) => Seats.use((seats) => seats.commit(change))
