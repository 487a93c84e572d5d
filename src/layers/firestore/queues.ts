/**
 * Within one process, work on a busy document waits its turn. Otherwise most of it would only conflict and start again.
 */
import * as Effect from "effect/Effect"
import * as RcMap from "effect/RcMap"
import * as Scope from "effect/Scope"
import * as Semaphore from "effect/Semaphore"
import { type Address, documentPath } from "../../domain/store/collection.ts"
import type { Firestore } from "../../services/Firestore.ts"

/** A commit carries at most this many jobs, which keeps it far below Firestore's limit on a request's size. */
const maxJobsAtOnce = 100

interface Queue {
  readonly turn: Semaphore.Semaphore
  /** The jobs that no commit has taken yet, oldest first. */
  readonly waiting: Set<unknown>
}

/** Gives the function with which one run takes jobs off the queue. The job whose turn it is comes first. */
const takerFor = <Job>(own: Job, { waiting }: Queue): (() => ReadonlyArray<Job>) => {
  let room = maxJobsAtOnce
  return () => {
    const taken = [...new Set([...(waiting.has(own) ? [own] : []), ...waiting])].slice(0, room)
    for (const job of taken) waiting.delete(job)
    room -= taken.length
    return taken as ReadonlyArray<Job>
  }
}

type Queues = Pick<Firestore["Service"], "oneAtATime" | "together">

export const makeQueues: Effect.Effect<Queues, never, Scope.Scope> = Effect.gen(function* () {
  // An RcMap keeps a document's queue for as long as any fiber is using it, and then drops it.
  const queues = yield* RcMap.make({
    lookup: (_path: string) => Effect.map(Semaphore.make(1), (turn): Queue => ({ turn, waiting: new Set() })),
  })
  const withQueue = <A, E, R>(
    document: Address,
    use: (queue: Queue) => Effect.Effect<A, E, R>,
  ): Effect.Effect<A, E, R> =>
    Effect.scopedWith((scope) => Effect.flatMap(Scope.provide(RcMap.get(queues, documentPath(document)), scope), use))

  return {
    oneAtATime: (document) => (work) => withQueue(document, ({ turn }) => turn.withPermit(work)),
    together: (document, job, runAll) =>
      withQueue(document, (queue) => {
        const { turn, waiting } = queue
        waiting.add(job)
        return turn
          .withPermit(Effect.suspend(() => (waiting.has(job) ? runAll(takerFor(job, queue)) : Effect.void)))
          .pipe(
            // A caller that has run out of time leaves the queue, so that no seat is taken for someone who has gone.
            Effect.ensuring(Effect.sync(() => waiting.delete(job))),
          )
      }),
  } satisfies Queues
})
