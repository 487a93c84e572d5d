/** The capture handler's reads and commits. A clean capture makes three: the read, the claim and the finish. */
import * as Effect from "effect/Effect"
import type { StoreUnavailable } from "../../domain/errors.ts"
import { prefixedId } from "../../domain/ids.ts"
import { audited, outbox, type Stamp } from "../../domain/journal.ts"
import {
  type CaptureRecords,
  type Ending,
  errorCodeOf,
  finishWrites,
  isRequested,
  preconditionWrites,
  preflightWrites,
  type Ready,
} from "../../domain/payments/capture.ts"
import { captureRequests, paymentIncidents, sagas } from "../../domain/payments/documents.ts"
import { raise } from "../../domain/payments/incident.ts"
import { claim, type Fence, fenceOf } from "../../domain/payments/lease.ts"
import { readable } from "../../domain/store/collection.ts"
import { afterCommit, guarded, update, type Write } from "../../domain/store/write.ts"
import { Conflict, Firestore } from "../../services/Firestore.ts"
import { Policy } from "../../services/Policy.ts"
import { commit, newStamp, optimistically } from "../shared/commit.ts"

type Recording<A> = Effect.Effect<A, Conflict | StoreUnavailable, Firestore>

/** A request nearly always has its saga's id, so both are asked for at once. */
export const readRecords: (requestId: string) => Effect.Effect<CaptureRecords, StoreUnavailable, Firestore> =
  Effect.fnUntraced(function* (requestId) {
    const store = yield* Firestore
    const [request, saga] = yield* store.get(captureRequests.doc(requestId), sagas.doc(requestId))
    const { sagaId = requestId } = readable(request)
    return { request, saga: sagaId === requestId ? saga : (yield* store.get(sagas.doc(sagaId)))[0] }
  })

/** A request leaves REQUESTED once for each incident, so each freeze or stall has a signal of its own. */
const signalWrites = Effect.fnUntraced(function* (sagaId: string, ending: Ending, stamp: Stamp) {
  if (ending.outcome !== "FROZEN" && ending.outcome !== "STALLED") return []
  const kind = ending.outcome === "FROZEN" ? "frozen" : "stalled"
  const firstId = prefixedId(`capture-${kind}`, sagaId)
  const store = yield* Firestore
  const [incident, first] = yield* store.get(paymentIncidents.doc(sagaId), outbox.doc(firstId))
  const isFirst = first._tag === "Missing" && readable(incident).signalIds?.includes(firstId) !== true
  const signal = {
    id: isFirst ? firstId : prefixedId(`capture-${kind}`, `${sagaId}-${stamp.id}`),
    type: `payments.capture_request_${kind}`,
    reason: "refusal" in ending ? ending.refusal.reason : "attempts_exhausted",
    code: errorCodeOf(ending),
  } as const
  return raise(incident, signal, stamp.at)
})

/** Commits an ending with its signal and its audit row, if the row and the saga are still as they were read. */
const record = Effect.fnUntraced(function* (
  records: CaptureRecords,
  ending: Ending,
  writes: ReadonlyArray<Write>,
  stamp: Stamp,
) {
  const sagaId = records.saga.ref.id
  const signal = yield* signalWrites(sagaId, ending, stamp)
  const row = audited(stamp, { action: "paymentCapture", sagaId, outcome: ending.outcome, reason: errorCodeOf(ending) })
  yield* commit(guarded([...writes, ...signal, row], records.request, records.saga))
  return ending
})

export const recordPrecondition: (records: CaptureRecords, ending: Ending) => Recording<Ending> = Effect.fnUntraced(
  function* (records, ending) {
    const writes = preconditionWrites(records, ending)
    return writes.length === 0 ? ending : yield* record(records, ending, writes, yield* newStamp)
  },
)

export const recordPreflight = (ready: Ready, ending: Ending, attempts: number): Recording<Ending> =>
  Effect.flatMap(newStamp, (stamp) => record(ready, ending, preflightWrites(ready, ending, attempts, stamp.at), stamp))

export interface Lease {
  readonly fence: Fence
  /** The row and the saga as the claim left them. */
  readonly records: CaptureRecords
}

/** Takes the lease and counts the attempt. Fails with `Conflict` if another writer came first. */
export const claimLease: (ready: Ready, attempts: number) => Recording<Lease> = Effect.fn("claimLease")(
  function* (ready, attempts) {
    const store = yield* Firestore
    const { leaseMs } = yield* Policy
    const { id: owner, at } = yield* newStamp
    const writes = guarded(
      [...claim(ready.saga, owner, at + leaseMs), ...update(ready.request, { attempts })],
      ready.request,
    )
    const records = yield* store.commit(writes).pipe(
      Effect.map((versions) => ({
        request: afterCommit(ready.request, writes, versions),
        saga: afterCommit(ready.saga, writes, versions),
      })),
      // The conflict may be with this same claim, sent again after its reply was lost. The owner's name tells.
      Effect.catchTag("Conflict", () => readRecords(ready.request.ref.id)),
    )
    const fence = fenceOf(records.saga, owner)
    return fence === null ? yield* new Conflict() : { fence, records }
  },
)

const finishOnce = Effect.fnUntraced(function* (
  fence: Fence,
  records: CaptureRecords,
  ending: Ending,
): Effect.fn.Return<Ending, Conflict | StoreUnavailable, Firestore> {
  const stamp = yield* newStamp
  const writes = finishWrites(fence, records, ending, stamp.at)
  if (writes === null) return { outcome: isRequested(records.request) ? "LEASE_BUSY" : "SKIPPED_NOT_REQUESTED" }
  return yield* record(records, ending, writes, stamp)
})

/** Records the ending and gives up the lease. A worker that has been fenced out writes nothing, and says so. */
export const finishLease: (lease: Lease, ending: Ending) => Effect.Effect<Ending, StoreUnavailable, Firestore> =
  Effect.fn("finishLease")(({ fence, records }, ending) =>
    Effect.catchTag(finishOnce(fence, records, ending), "Conflict", () =>
      optimistically(Effect.flatMap(readRecords(records.request.ref.id), (fresh) => finishOnce(fence, fresh, ending))),
    ),
  )
