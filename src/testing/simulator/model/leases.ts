/**
 * The discipline of captures and refunds: each request to Stripe follows a claim of its own, and old tokens write
 * nothing.
 */
import type { CommitView, Evidence, RawChange, RawDocuments, RawLeased } from "./evidence.ts"
import { demand } from "./rule.ts"
import type { Actor } from "./sale.ts"

interface Claim {
  readonly token: number
  wasUsed: boolean
}

export class Leases {
  /** Each worker's latest claim on each saga or refund. */
  readonly #claims = new Map<string, Claim>()
  /** The saga or refund that each worker last sent a request for. */
  readonly #lastSent = new Map<string, string>()
  readonly #evidence: Evidence
  readonly #limits: { readonly leaseMs: number; readonly maxAttempts: number }

  constructor(evidence: Evidence, limits: { readonly leaseMs: number; readonly maxAttempts: number }) {
    this.#evidence = evidence
    this.#limits = limits
  }

  /** Counts requests and not their effects, since Stripe would refuse a second capture and so hide it. */
  beforeSending({ name }: Actor, id: string): void {
    const claim = this.#claims.get(`${name} ${id}`)
    demand(claim?.wasUsed === false, "one request to Stripe for each claim", name, "on", id)
    if (claim !== undefined) claim.wasUsed = true
    this.#lastSent.set(name, id)
  }

  /** The names of the workers that have claimed this saga or refund. */
  claimantsOf(id: string): ReadonlyArray<string> {
    return [...this.#claims.keys()].flatMap((key) => (key.endsWith(` ${id}`) ? key.slice(0, -id.length - 1) : []))
  }

  afterCommit(actor: Actor, commit: CommitView): void {
    for (const change of commit.to("paymentSagas")) this.#saga(actor, change)
    for (const change of commit.to("paymentRefunds")) {
      const { id, before, after } = change
      // The commit that records an attempt's result may also withdraw or add other attempts.
      const isResult = commit.actionOn(after.sagaId) === "refundAttempt" && this.#lastSent.get(actor.name) === id
      if (isResult) this.#demandOwnToken(actor, id, before)
      this.#demandAttempts(id, after)
      this.#leased(actor, change)
    }
    for (const { id, before, after } of commit.to("paymentCaptureRequests")) {
      demand(before?.state !== "CAPTURED" || after.state === "CAPTURED", "what has finished stays finished", id)
      this.#demandAttempts(id, after)
      if (after.state === "CAPTURED") this.#demandMoney(id)
    }
    for (const {
      after: { action, sagaId = "" },
    } of commit.to("audit")) {
      // A worker that has sent its capture knows that it held the lease, so whatever it then records is under that
      // lease.
      if (action !== "paymentCapture" || this.#claims.get(`${actor.name} ${sagaId}`)?.wasUsed !== true) continue
      this.#demandOwnToken(
        actor,
        sagaId,
        commit.to("paymentSagas")[0]?.before ?? this.#evidence.read("paymentSagas", sagaId),
      )
      this.#claims.delete(`${actor.name} ${sagaId}`)
    }
  }

  #demandOwnToken({ name }: Actor, id: string, document: RawLeased | undefined): void {
    const held = this.#claims.get(`${name} ${id}`)?.token
    demand(
      held === document?.fencingToken,
      "no write under an old token",
      name,
      "held",
      held,
      "of",
      id,
      "which is at",
      document?.fencingToken,
    )
  }

  #demandAttempts(id: string, { state, attempts }: { readonly state: string; readonly attempts: number }): void {
    const { maxAttempts } = this.#limits
    demand(state === "STALLED" ? attempts === maxAttempts : attempts <= maxAttempts, "attempts are limited", id, state)
  }

  #demandMoney(sagaId: string): void {
    demand(this.#evidence.intentOf(sagaId)?.status === "succeeded", "success only with the money taken", sagaId)
  }

  #leased({ name }: Actor, { id, before, after }: RawChange<RawLeased>): void {
    demand(
      after.fencingToken >= (before?.fencingToken ?? 0),
      "no write under an old token",
      id,
      "has had its token lowered",
    )
    if (!after.lease || after.fencingToken === before?.fencingToken) return
    // A new lease runs from its owner's own now, whatever that clock reads.
    const claimedAt = after.lease.expiresAt.getTime() - this.#limits.leaseMs
    demand(claimedAt >= (before?.lease?.expiresAt.getTime() ?? 0), "a live lease is not taken", id)
    this.#claims.set(`${name} ${id}`, { token: after.fencingToken, wasUsed: false })
  }

  #saga(actor: Actor, change: RawChange<RawDocuments["paymentSagas"]>): void {
    const { id, before, after } = change
    if (before === undefined) return
    demand((before.paymentIntentId ?? after.paymentIntentId) === after.paymentIntentId, "a checkout has one intent", id)
    if (after.status !== before.status) {
      demand(before.status !== "CAPTURED" && before.status !== "CANCELED", "what has finished stays finished", id)
      if (after.fencingToken === before.fencingToken) this.#demandOwnToken(actor, id, before)
      if (after.status === "CAPTURED") this.#demandMoney(id)
    }
    this.#leased(actor, change)
  }
}
