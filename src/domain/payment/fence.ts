/**
 * A lease on a document lets one worker at a time call Stripe about it.
 *
 * A lease alone is not enough. A worker can be paused until its lease has expired, and then wake up and write. So each
 * claim also raises the document's fencing token, and a worker may write only while the token is still the one it set.
 */
import * as Schema from "effect/Schema"
import type { Instant } from "../base/time.ts"
import { maybe, StoredInstant } from "../base/values.ts"
import { documentPath, type Found, type Snapshot } from "../store/collection.ts"

export const leaseFields = {
  /** Rises with every claim of the lease, and with every change of state that is made without the lease. */
  fencingToken: maybe(Schema.Natural),
  lease: maybe(Schema.Struct({ owner: Schema.String, expiresAt: StoredInstant })),
}

type Leased = Schema.Struct<typeof leaseFields>["Type"]
type Claimed = { readonly [Field in keyof Leased]-?: NonNullable<Leased[Field]> }

/**
 * A worker's right to record its result. It lasts until anyone raises the document's token, however long that takes.
 */
class Fence {
  readonly #path: string
  readonly #token: number

  constructor(path: string, token: number) {
    this.#path = path
    this.#token = token
  }

  admits(document: Found<Leased>): boolean {
    // Types cannot tell one payment's fence from another's, and two documents often have the same token.
    if (documentPath(document.ref) !== this.#path) throw new RangeError("A fence was used on another payment")
    return document.value.fencingToken === this.#token
  }
}
export type { Fence }

/** The only way to get a fence is to show a stored document whose lease is `owner`'s. */
export const fenceOf = (document: Snapshot<Leased>, owner: string): Fence | null =>
  document._tag === "Found" && document.value.lease?.owner === owner
    ? new Fence(documentPath(document.ref), document.value.fencingToken ?? 0)
    : null

export const hasLiveLease = ({ lease }: Leased, now: Instant): boolean => (lease?.expiresAt ?? now) > now

export const nextToken = ({ fencingToken }: Leased): number => (fencingToken ?? 0) + 1

/** The fields that give `owner` the lease, and fence out any earlier worker. Captures, refunds and reversals all use it. */
export const leasedTo = (leased: Leased, owner: string, expiresAt: Instant): Claimed => ({
  fencingToken: nextToken(leased),
  lease: { owner, expiresAt },
})

/** What a `Fence` checks, for a refund or a reversal. Its worker keeps the record as it was claimed. */
export const isStillOurs = <A extends Leased & { readonly id: string }>(stored: A, claimed: A): boolean =>
  stored.id === claimed.id && stored.fencingToken === claimed.fencingToken
