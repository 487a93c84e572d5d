/**
 * The capture handler's reads and commits. A capture that goes well makes three round trips: read, claim and finish.
 */
import * as Effect from "effect/Effect"
import type { StoreUnavailable } from "../../domain/base/errors.ts"
import { prefixedId } from "../../domain/base/ids.ts"
import {
  consequencesOf,
  finishWrites,
  preconditionWrites,
  preflightWrites,
} from "../../domain/payment/capture-writes.ts"
import {
  type CaptureRecords,
  type CaptureResult,
  isRequested,
  type Ready,
  stallIfLast,
} from "../../domain/payment/capture.ts"
import { captureRequests, sagas } from "../../domain/payment/documents.ts"
import { type Fence, fenceOf } from "../../domain/payment/fence.ts"
import { incidentWrites, parseIncident, paymentIncidents, raise, type Signal } from "../../domain/payment/incident.ts"
import { claim } from "../../domain/payment/lease.ts"
import { readable } from "../../domain/store/collection.ts"
import { audited, outbox, type Stamp } from "../../domain/store/journal.ts"
import { afterCommit, guarded, update, type Write } from "../../domain/store/write.ts"
import { Conflict, type Firestore, useStore } from "../../services/Firestore.ts"
import { Policy } from "../../services/Policy.ts"
import { onLatest } from "../../support/retries.ts"
import { commit, newStamp } from "../shared/commit.ts"

/** A request nearly always has the same id as its saga, so both are read at once. */
export const readCaptureRecords = Effect.fnUntraced(function* (
  requestId: string,
): Effect.fn.Return<CaptureRecords, StoreUnavailable, Firestore> {
  const store = yield* useStore
  const [request, saga] = yield* store.get(captureRequests.doc(requestId), sagas.doc(requestId))
  const { sagaId = requestId } = readable(request)
  return { request, saga: sagaId === requestId ? saga : (yield* store.get(sagas.doc(sagaId)))[0] }
})

/**
 * The signal for a request that has frozen or stalled. A host can look up the first by its documented id, and later
 * ones add a suffix.
 */
const signalWrites = Effect.fnUntraced(function* (sagaId: string, result: CaptureResult, stamp: Stamp) {
  if (result.outcome !== "FROZEN" && result.outcome !== "STALLED") return []
  const kind = result.outcome === "FROZEN" ? "frozen" : "stalled"
  const firstId = prefixedId(`capture-${kind}`, sagaId)
  const store = yield* useStore
  const [stored, first] = yield* store.get(paymentIncidents.doc(sagaId), outbox.doc(firstId))
  const incident = parseIncident(stored)
  const isFirst = first._tag === "Missing" && !incident.signalIds.includes(firstId)
  const signal: Signal = {
    id: isFirst ? firstId : prefixedId(`capture-${kind}`, `${sagaId}-${stamp.id}`),
    type: `payments.capture_request_${kind}`,
    reason: result.outcome === "FROZEN" ? result.refusal.reason : "attempts_exhausted",
    code: consequencesOf(result).errorCode,
  }
  return incidentWrites(stored, raise(incident, signal), stamp)
})

/**
 * Commits a result with its signal and its audit row, provided that the request and the saga are still as they were
 * read.
 */
const record = Effect.fnUntraced(function* (
  records: CaptureRecords,
  result: CaptureResult,
  writes: ReadonlyArray<Write>,
  stamp: Stamp,
) {
  const sagaId = records.saga.ref.id
  const signal = yield* signalWrites(sagaId, result, stamp)
  const row = audited(stamp, {
    action: "paymentCapture",
    sagaId,
    outcome: result.outcome,
    reason: consequencesOf(result).errorCode,
  })
  yield* commit(guarded([...writes, ...signal, row], records.request, records.saga))
  return result
})

type Recorded<A> = Effect.fn.Return<A, Conflict | StoreUnavailable, Firestore>

export const recordPrecondition = Effect.fnUntraced(function* (
  records: CaptureRecords,
  result: CaptureResult,
): Recorded<CaptureResult> {
  const writes = preconditionWrites(records, result)
  return writes.length === 0 ? result : yield* record(records, result, writes, yield* newStamp)
})

export const recordWithoutLease = Effect.fnUntraced(function* (
  ready: Ready,
  found: CaptureResult,
): Recorded<CaptureResult> {
  const result = stallIfLast(found, ready)
  const stamp = yield* newStamp
  return yield* record(ready, result, preflightWrites(ready, result, stamp.at), stamp)
})

export interface Lease {
  readonly fence: Fence
  readonly ready: Ready
  /** The request and the saga as the claim has left them. */
  readonly claimed: CaptureRecords
}

/** Takes the lease and counts the attempt. It fails with `Conflict` if another writer came first. */
export const claimLease = Effect.fn("claimLease")(function* (ready: Ready): Recorded<Lease> {
  const { request, saga, attempts } = ready
  const store = yield* useStore
  const { leaseMs } = yield* Policy
  const { id: owner, at } = yield* newStamp
  const writes = guarded([...claim(saga, owner, at + leaseMs), ...update(request, { attempts })], request)
  const claimed = yield* store.commit(writes).pipe(
    Effect.map((versions) => ({
      request: afterCommit(request, { writes, versions }),
      saga: afterCommit(saga, { writes, versions }),
    })),
    // If the claim landed and its reply was lost, it was sent again and conflicted with itself. The lease then has our
    // name.
    Effect.catchTag("Conflict", () => readCaptureRecords(request.ref.id)),
  )
  const fence = fenceOf(claimed.saga, owner)
  return fence === null ? yield* new Conflict() : { fence, ready, claimed }
})

const finishOn = Effect.fnUntraced(function* (
  records: CaptureRecords,
  fence: Fence,
  result: CaptureResult,
): Recorded<CaptureResult> {
  const stamp = yield* newStamp
  const writes = finishWrites(fence, records, result, stamp.at)
  if (writes === null) {
    return isRequested(records.request)
      ? { outcome: "LEASE_BUSY", sagaId: records.saga.ref.id }
      : { outcome: "SKIPPED_NOT_REQUESTED" }
  }
  return yield* record(records, result, writes, stamp)
})

/**
 * Records the result and gives up the lease. A conflict here does not start the attempt again, because the card may
 * have been charged. The documents are read afresh, and the fence decides whether this worker may still write.
 */
export const finishLease = Effect.fn("finishLease")(function* (
  { fence, ready, claimed }: Lease,
  found: CaptureResult,
): Effect.fn.Return<CaptureResult, StoreUnavailable, Firestore> {
  const result = stallIfLast(found, ready)
  return yield* onLatest(claimed, readCaptureRecords(ready.request.ref.id), (records) =>
    finishOn(records, fence, result),
  )
})
