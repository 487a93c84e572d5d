/**
 * A worker's hold on one refund or one reversal. Nobody else sends it until the lease expires. Every claim has a new owner,
 * so the owner is also the fence: a worker whose lease has been taken over records no failure.
 */
import * as Schema from "effect/Schema"
import type { Moment } from "../base/policy.ts"

export const Lease = Schema.Struct({ owner: Schema.String, expiresAt: Schema.Finite })

interface Leased {
  readonly id: string
  readonly lease?: typeof Lease.Type | null
}

export const leaseFor = (owner: string, { now, policy }: Moment): typeof Lease.Type => ({
  owner,
  expiresAt: now + policy.leaseMs,
})

/** Whether what is stored is still under the lease that it had when it was sent. */
export const isStillLeased = (stored: Leased, sent: Leased): boolean =>
  stored.id === sent.id && stored.lease?.owner === sent.lease?.owner
