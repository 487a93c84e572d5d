import { digest } from "../ids.ts"
import { type Found, readable, type Snapshot } from "../store/collection.ts"
import { type Patch, update, updateUnfenced, type Write } from "../store/write.ts"
import type { Instant } from "../time.ts"
import type { Saga } from "./documents.ts"
import type { Proven } from "./proof.ts"

/** A lease holder's right to write. It lasts until anyone raises the saga's token, however long that is. */
class Fence {
  readonly #token: number

  constructor(token: number) {
    this.#token = token
  }

  admits(saga: Saga): boolean {
    return saga.fencingToken === this.#token
  }
}
export type { Fence }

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

export const hasLiveLease = (saga: Partial<Saga>, now: Instant): boolean => (saga.lease?.expiresAt ?? now) > now

const nextToken = (saga: Partial<Saga>): number => (saga.fencingToken ?? 0) + 1

export const claim = (saga: Found<Saga>, owner: string, expiresAt: Instant): ReadonlyArray<Write> =>
  updateUnfenced(saga, { status: "RUNNING", fencingToken: nextToken(saga.value), lease: { owner, expiresAt } })

/** The only way to a fence: a stored saga that shows `owner`'s lease. */
export const fenceOf = (saga: Snapshot<Saga>, owner: string): Fence | null =>
  saga._tag === "Found" && saga.value.lease?.owner === owner ? new Fence(saga.value.fencingToken ?? 0) : null

type Ending = "AUTHORIZED" | "FROZEN" | Proven<"CAPTURED">

const stepsAfter = (saga: Snapshot<Saga>, status: Ending | "CANCELED", at: Instant): Pick<Saga, "steps"> =>
  typeof status === "string"
    ? {}
    : {
        steps: {
          ...readable(saga).steps,
          CAPTURE: { completedAt: new Date(at) },
        },
      }

/** Ends a lease. Null when the fence no longer holds, and then its owner must write nothing at all. */
export const finish = (fence: Fence, saga: Snapshot<Saga>, status: Ending, at: Instant): ReadonlyArray<Write> | null =>
  saga._tag === "Found" && fence.admits(saga.value)
    ? updateUnfenced(saga, { status, lease: null, ...stepsAfter(saga, status, at) })
    : null

/**
 * Changes a saga's status from outside a lease. That raises the token, which fences out any worker still running.
 * A saga that is CAPTURED or CANCELED keeps its status, and takes only the other fields.
 */
export const overrule = (
  saga: Snapshot<Saga>,
  status: Ending | "CANCELED",
  at: Instant,
  fields: Patch<Saga> = {},
): ReadonlyArray<Write> => {
  const current = readable(saga)
  if (current.status === "CAPTURED" || current.status === "CANCELED" || current.status === status) {
    return update(saga, fields)
  }
  return updateUnfenced(saga, {
    ...fields,
    ...stepsAfter(saga, status, at),
    status,
    fencingToken: nextToken(current),
    lease: null,
  })
}
