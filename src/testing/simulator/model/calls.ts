/**
 * Rules about the order of requests to Stripe. Breaking one does harm only rarely, so the breach itself is what is
 * looked for.
 */
import type { StripeRequest } from "../../../layers/stripe/requests.ts"
import type { Evidence } from "./evidence.ts"
import { demand } from "./rule.ts"

export class CallOrder {
  readonly #evidence: Evidence
  readonly #patienceMs: number
  /** Each reversal that has been sent, by its id. It is settled once Stripe has made it or has said no. */
  readonly #reversals = new Map<
    string,
    { readonly transferId: string; readonly key: string; readonly sentAt: number; isSettled: boolean }
  >()
  #eventsAskedUntil = 0

  /** `patienceMs` is how long a reversal must be waited for before another may take its place. */
  constructor(evidence: Evidence, patienceMs: number) {
    this.#evidence = evidence
    this.#patienceMs = patienceMs
  }

  beforeSending(request: StripeRequest): void {
    if (request.operation === "listEvents") {
      const { gte, lt } = request.parameters.created
      demand(
        gte <= this.#eventsAskedUntil,
        "no event is skipped",
        "The list is read from",
        gte,
        "and was read until",
        this.#eventsAskedUntil,
      )
      this.#eventsAskedUntil = Math.max(this.#eventsAskedUntil, lt)
    }
    if (request.operation !== "reverse") return
    const id = request.parameters.metadata["reversalId"] ?? ""
    const { idempotencyKey: key } = request
    demand((this.#reversals.get(id)?.key ?? key) === key, "a reversal keeps its key", id)
    if (this.#reversals.has(id)) return
    const [{ transferId }, now] = [request, this.#evidence.now()]
    const mayYetLand = [...this.#reversals.values()].some(
      (earlier) => earlier.transferId === transferId && !earlier.isSettled && now < earlier.sentAt + this.#patienceMs,
    )
    demand(!mayYetLand, "a reversal with an unknown result is not replaced", transferId)
    this.#reversals.set(id, { transferId, key, sentAt: now, isSettled: false })
  }

  afterArrival(request: StripeRequest, status: number, madeIds: ReadonlyArray<string | undefined>): void {
    if (request.operation !== "reverse") return
    const id = request.parameters.metadata["reversalId"] ?? ""
    const reversal = this.#reversals.get(id)
    if (reversal !== undefined && (status === 400 || madeIds.includes(id))) reversal.isSettled = true
  }
}
