/** Every write to the fenced fields of a saga. `fence.ts` explains why they are fenced. */
import { digest } from "../base/ids.ts"
import type { Instant } from "../base/time.ts"
import { type Found, readable, type Snapshot } from "../store/collection.ts"
import { isProven, type Proven } from "../store/proven.ts"
// oxlint-disable-next-line no-restricted-imports -- This module owns the saga's fenced fields.
import { type Patch, update, updateUnfenced, type Write } from "../store/write.ts"
import type { Saga } from "./documents.ts"
import { type Fence, leasedTo, nextToken } from "./fence.ts"

/** Stripe takes a key of up to 255 characters, and an HTTP header carries only printable Latin-1 and tabs. */
const fitsInHeader = (key: string): boolean => /^[\t\x20-\x7e\x80-\xff]{1,255}$/.test(key)

/**
 * The idempotency key of a saga's capture. An id that cannot be sent is replaced by its hash. No saga's id has a slash,
 * so that key is never another saga's.
 */
export const captureKey = (sagaId: string): string => {
  const key = `${sagaId}:CAPTURE`
  return fitsInHeader(key) ? key : `sha256/${digest(sagaId)}:CAPTURE`
}

export const claim = (saga: Found<Saga>, owner: string, expiresAt: Instant): ReadonlyArray<Write> =>
  updateUnfenced(saga, { status: "RUNNING", ...leasedTo(saga.value, owner, expiresAt) })

/** The statuses in which a capture attempt can leave a saga. */
export type StatusAfterCapture = "AUTHORIZED" | "FROZEN" | Proven<"CAPTURED">

/** The statuses that settlement and an operator's commands can give a saga. */
export type NextSagaStatus = StatusAfterCapture | "CANCELED"

const stepsAfter = (saga: Partial<Saga>, status: NextSagaStatus, at: Instant): Pick<Saga, "steps"> =>
  isProven(status) ? { steps: { ...saga.steps, CAPTURE: { completedAt: new Date(at) } } } : {}

/** Ends a lease. It gives null when the token has moved on, and the worker must then write nothing at all. */
export const finish = (
  fence: Fence,
  saga: Snapshot<Saga>,
  status: StatusAfterCapture,
  at: Instant,
  fields: Patch<Saga> = {},
): ReadonlyArray<Write> | null =>
  saga._tag === "Found" && fence.admits(saga)
    ? updateUnfenced(saga, { ...fields, status, lease: null, ...stepsAfter(saga.value, status, at) })
    : null

/**
 * Changes a saga's status without holding its lease. That raises the token, so any worker that is still running can no
 * longer write. CAPTURED and CANCELED are final, so a saga in either status takes only the other fields.
 */
export const overrule = (
  saga: Snapshot<Saga>,
  status: NextSagaStatus,
  at: Instant,
  fields: Patch<Saga> = {},
): ReadonlyArray<Write> => {
  const current = readable(saga)
  if (current.status === "CAPTURED" || current.status === "CANCELED" || current.status === status) {
    return update(saga, fields)
  }
  return updateUnfenced(saga, {
    ...fields,
    ...stepsAfter(current, status, at),
    status,
    fencingToken: nextToken(current),
    lease: null,
  })
}
