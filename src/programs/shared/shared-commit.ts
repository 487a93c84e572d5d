/**
 * Many callers who each write one document would all conflict. So a process has a queue for that document, and a fiber
 * that does the work of everyone in the queue with one read and one commit.
 */
import * as Arr from "effect/Array"
import * as Context from "effect/Context"
import * as Deferred from "effect/Deferred"
import * as Effect from "effect/Effect"
import * as Exit from "effect/Exit"
import * as Latch from "effect/Latch"
import * as RcMap from "effect/RcMap"
import * as Scope from "effect/Scope"
import type { StoreUnavailable } from "../../domain/base/errors.ts"
import { type Address, documentPath } from "../../domain/store/collection.ts"
import { type Conflict, Firestore } from "../../services/Firestore.ts"
import { retryOnConflict } from "../../support/retries.ts"

/** A commit carries at most this many jobs, which keeps it far below Firestore's limit on a request's size. */
const maxBatchSize = 100

/**
 * One try at committing these jobs, oldest first. It gives what each is to be told, and a job with no answer is left for
 * the next commit. `isWaiting` is false once a job's caller has run out of time.
 */
export type Serve<Job, A, E> = (
  jobs: Arr.NonEmptyReadonlyArray<Job>,
  isWaiting: (job: Job) => boolean,
) => Effect.Effect<ReadonlyMap<Job, Exit.Exit<A, E>>, Conflict | StoreUnavailable, Firestore>

type Queue<Job, A, E> = Map<Job, Deferred.Deferred<A, E | StoreUnavailable>>

/** Each try looks at the queue afresh, so it takes in the jobs that have arrived since the last one. */
const serveOldest = Effect.fnUntraced(function* <Job, A, E>(queue: Queue<Job, A, E>, serve: Serve<Job, A, E>) {
  let batch: ReadonlyArray<Job> = []
  const tryOldest = Effect.suspend(() => {
    batch = Arr.take(queue.keys(), maxBatchSize)
    return Arr.isReadonlyArrayNonEmpty(batch) ? serve(batch, (job) => queue.has(job)) : Effect.succeed(undefined)
  })
  const ended = yield* Effect.exit(retryOnConflict(tryOldest))
  for (const job of batch) {
    const [answer, caller] = [
      Exit.isSuccess(ended) ? ended.value?.get(job) : Exit.failCause(ended.cause),
      queue.get(job),
    ]
    if (answer === undefined || caller === undefined) continue
    queue.delete(job)
    yield* Deferred.done<A, E | StoreUnavailable>(caller, answer)
  }
})

/**
 * Starts a queue's fiber, and gives the function that joins the queue. The fiber belongs to no caller, so one who runs
 * out of time leaves without interrupting a commit that carries the others. It ends when all have left.
 */
const openQueue = Effect.fnUntraced(function* <Job, A, E>(serve: Serve<Job, A, E>) {
  const queue: Queue<Job, A, E> = new Map()
  const hasJobs = yield* Latch.make()
  const serveAll = Effect.gen(function* () {
    yield* hasJobs.await
    // The latch is closed before the queue is looked at, so a job that arrives after the last look opens it again.
    yield* hasJobs.close
    while (queue.size > 0) yield* serveOldest(queue, serve)
  })
  yield* Effect.forkScoped(Effect.forever(serveAll))

  return Effect.fnUntraced(function* (job: Job) {
    const answer = yield* Deferred.make<A, E | StoreUnavailable>()
    yield* Effect.acquireRelease(
      Effect.sync(() => queue.set(job, answer)),
      () => Effect.sync(() => queue.delete(job)),
    )
    yield* hasJobs.open
    return yield* Deferred.await(answer)
  })
})

/**
 * Gives the function that puts a job in a document's queue, and waits for its answer. The queue runs on the services of
 * the first fiber to ask. One path means another document in another store, so two stores share no queue.
 */
export const sharedCommit = <Job, A, E>(
  serve: Serve<Job, A, E>,
): ((document: Address, job: Job) => Effect.Effect<A, E | StoreUnavailable, Firestore>) => {
  // A map holds nothing while nobody is using it, so its own scope need never be closed.
  const newQueues = (store: Firestore["Service"]) => {
    const services = Context.make(Firestore, store).pipe(Context.add(Scope.Scope, Scope.makeUnsafe()))
    return Effect.runSyncWith(services)(RcMap.make({ lookup: (_path: string) => openQueue(serve) }))
  }
  const byStore = new WeakMap<Firestore["Service"], ReturnType<typeof newQueues>>()

  return Effect.fnUntraced(function* (document: Address, job: Job) {
    const store = yield* Firestore
    const queues = byStore.get(store) ?? newQueues(store)
    byStore.set(store, queues)
    return yield* (yield* RcMap.get(queues, documentPath(document)))(job)
  }, Effect.scoped)
}
