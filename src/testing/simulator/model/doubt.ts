/** A refund that was sent, and that Stripe has neither made nor refused, may still land for a day. */
import type { StripeRequest } from "../../../layers/stripe/requests.ts"
import type { CommitView, Evidence } from "./evidence.ts"
import { demand } from "./rule.ts"
import type { Actor } from "./sale.ts"

const rule = "a refund that may still land is in doubt"

export class Doubt {
  readonly #evidence: Evidence
  readonly #patienceMs: number
  /** The refund that each idempotency key is for, and when the latest worker to send it began. */
  readonly #sent = new Map<string, { readonly id: string; readonly since: number }>()
  readonly #refusedKeys = new Set<string>()

  constructor(evidence: Evidence, patienceMs: number) {
    this.#evidence = evidence
    this.#patienceMs = patienceMs
  }

  #keysInDoubt(id: string): ReadonlyArray<string> {
    if (this.#evidence.read("paymentRefunds", id)?.stripeRefundId !== null) return []
    const after = this.#evidence.now() - this.#patienceMs
    return [...this.#sent].flatMap(([key, sent]) =>
      sent.id === id && sent.since > after && !this.#refusedKeys.has(key) ? key : [],
    )
  }

  beforeSending(actor: Actor, request: StripeRequest): void {
    if (request.operation !== "refund") return
    const [id, key] = [request.parameters.metadata["refundId"] ?? "", request.idempotencyKey]
    const keepsKey = this.#sent.has(key) || this.#keysInDoubt(id).length === 0
    demand(keepsKey, rule, id, "is sent under a new key")
    this.#sent.set(key, { id, since: Math.max(actor.since, this.#sent.get(key)?.since ?? 0) })
  }

  afterArrival(request: StripeRequest, status: number): void {
    if (request.operation === "refund" && [400, 402, 404].includes(status))
      this.#refusedKeys.add(request.idempotencyKey)
  }

  afterCommit({ answer }: Actor, commit: CommitView): void {
    for (const { id, after } of commit.to("paymentRefunds"))
      demand(Boolean(after.sentAt) || this.#keysInDoubt(id).length === 0, rule, id, "does not say when it was sent")
    if (answer?.as !== "paid_elsewhere" && answer?.as !== "given_up") return
    if (!commit.to("audit").some(({ after }) => after.action === "operatorAccept")) return
    for (const { id, data } of this.#evidence.list("paymentRefunds")) {
      const isEnded = typeof data.promiseId === "string" && answer.problem.key.includes(data.promiseId)
      demand(!isEnded || this.#keysInDoubt(id).length === 0, rule, id, "has had its promise ended")
    }
  }
}
