/**
 * Within one process, work on a busy document waits its turn. Otherwise most of it would only conflict and start again.
 */
import * as Effect from "effect/Effect"
import * as RcMap from "effect/RcMap"
import * as Scope from "effect/Scope"
import * as Semaphore from "effect/Semaphore"
import { type Address, pathOf } from "../../domain/store/collection.ts"
import type { Firestore } from "../../services/Firestore.ts"

/** A commit carries at most this many jobs, which keeps it far below Firestore's limit on a request's size. */
const maxJobsAtOnce = 100

export const makeQueues: Effect.Effect<
  Pick<Firestore["Service"], "oneAtATime" | "together">,
  never,
  Scope.Scope
> = Effect.map(
  // An RcMap keeps a document's queue for as long as any fiber is using it, and then drops it.
  RcMap.make({
    lookup: (_path: string) => Effect.map(Semaphore.make(1), (turn) => ({ turn, waiting: new Set<unknown>() })),
  }),
  (queues) => ({
    oneAtATime: (document) => (work) =>
      Effect.scopedWith((scope) =>
        Effect.flatMap(Scope.provide(RcMap.get(queues, pathOf(document)), scope), ({ turn }) => turn.withPermit(work)),
      ),

    together: <Job, R>(
      document: Address,
      job: Job,
      runAll: (takeWaiting: () => ReadonlyArray<Job>) => Effect.Effect<void, never, R>,
    ) =>
      Effect.scopedWith((scope) =>
        Effect.flatMap(Scope.provide(RcMap.get(queues, pathOf(document)), scope), ({ turn, waiting }) => {
          let takenCount = 0
          const takeWaiting = (): ReadonlyArray<Job> => {
            const taken = [...new Set([...(waiting.has(job) ? [job] : []), ...waiting])].slice(
              0,
              maxJobsAtOnce - takenCount,
            )
            for (const each of taken) waiting.delete(each)
            takenCount += taken.length
            return taken as ReadonlyArray<Job>
          }
          waiting.add(job)
          return turn.withPermit(Effect.suspend(() => (waiting.has(job) ? runAll(takeWaiting) : Effect.void))).pipe(
            // A caller that has run out of time leaves the queue, so that no seat is taken for someone who has gone.
            Effect.ensuring(Effect.sync(() => waiting.delete(job))),
          )
        }),
      ),
  }),
)
