/** A customer has one unpaid checkout on a listing, and may keep its seats unpaid for only so long in a day. */
import { sum } from "./books.ts"
import type { CommitView, Evidence } from "./evidence.ts"
import { demand } from "./rule.ts"
import { type Actor, dayMs, hourMs, type ModelSale, mostSkewMs } from "./sale.ts"

/** One card checkout's time with its seats. */
interface Hold {
  readonly sale: ModelSale
  readonly customerId: string
  /** When the worker that made it began, by that worker's clock. */
  readonly askedAt: number
  readonly from: number
  readonly expiresAt: number
}

const isUnpaid = (status: string = "none"): boolean => !/^(requires_capture|succeeded|canceled)$/.test(status)

export class Holds {
  readonly #evidence: Evidence
  readonly #holdMs: number
  readonly #limitMs: number
  readonly #holds: Array<Hold> = []
  /** Each worker's name with each intent that it has read as unpaid. */
  readonly #readAsUnpaid = new Set<string>()
  /** The intents that any worker has read once a card was given for them. */
  readonly #readAsPaid = new Set<string>()

  constructor(
    evidence: Evidence,
    { holdMs, unpaidHoldMs }: { readonly holdMs: number; readonly unpaidHoldMs: number },
  ) {
    this.#evidence = evidence
    this.#holdMs = holdMs
    this.#limitMs = unpaidHoldMs
  }

  #of(customerId: string, listingId: string): ReadonlyArray<Hold> {
    return this.#holds.filter((hold) => hold.customerId === customerId && hold.sale.place.listingId === listingId)
  }

  /** The clocks differ and commits land late, so this counts only the time that was held by any reckoning. */
  #leastHeldMs(holds: ReadonlyArray<Hold>, actor: Actor): number {
    const evidence = this.#evidence
    const paid = holds.findLastIndex(({ sale }) => this.#readAsPaid.has(evidence.intentOf(sale.id)?.id ?? ""))
    return sum(holds.entries(), ([index, { sale, from, expiresAt }]) => {
      if (index <= paid || from < evidence.now() + mostSkewMs - dayMs) return 0
      const canceledAt = evidence.read("bookings", sale.id)?.cancellation?.at.getTime() ?? Infinity
      return Math.max(0, Math.min(expiresAt, canceledAt, holds[index + 1]?.askedAt ?? actor.startedAt) - from)
    })
  }

  /** A card checkout has been given its seats in this commit. */
  afterOpening(sale: ModelSale, customerId: string, commit: CommitView, actor: Actor): void {
    const evidence = this.#evidence
    const earlier = this.#of(customerId, sale.place.listingId)
    for (const { id } of earlier.map((hold) => hold.sale)) {
      const isOpen = evidence.read("bookings", id)?.status === "PENDING" && isUnpaid(evidence.intentOf(id)?.status)
      demand(!isOpen, "a customer has one unpaid checkout", sale.id, "has not replaced", id)
    }
    const heldMs = this.#leastHeldMs(earlier, actor)
    demand(heldMs < this.#limitMs, "seats are kept unpaid for only so long", sale.id, "comes after", heldMs)
    const isRemembered = commit.to("checkoutHolders").some(({ after }) => after.sagaId === sale.id)
    demand(isRemembered, "a customer's holds are remembered", sale.id)
    const from = evidence.read("bookings", sale.id)?.createdAt.getTime() ?? 0
    const expiresAt = evidence.read("holds", sale.id)?.expiresAt.getTime() ?? 0
    demand(expiresAt === Math.min(from + this.#holdMs, sale.departsAt), "a hold lasts its time", sale.id, expiresAt)
    this.#holds.push({ sale, customerId, askedAt: actor.startedAt, from, expiresAt })
  }

  /** The record whose latest checkout is this one has been deleted. */
  afterForgetting(sagaId: unknown): void {
    const { expiresAt = 0 } = this.#holds.find(({ sale }) => sale.id === sagaId) ?? {}
    demand(this.#evidence.now() >= expiresAt + dayMs, "a customer's holds are remembered", sagaId)
  }

  /** A customer who asked at `since` was refused as `too_many_holds`. This counts all that may have been held. */
  afterRefusal(customerId: string, listingId: string, since: number): void {
    const holds = this.#of(customerId, listingId)
    // Paying clears the count only once in a day.
    const paid = holds.findIndex(({ sale }) => sale.decided?.status === "CONFIRMED" && sale.decided.at < since)
    const heldMs = sum(holds.slice(paid + 1), ({ sale, from, expiresAt }) =>
      from < since - mostSkewMs - dayMs - hourMs
        ? 0
        : Math.min(expiresAt, (sale.decided?.at ?? this.#evidence.now()) + mostSkewMs) - from,
    )
    demand(heldMs >= this.#limitMs, "a refusal is true", customerId, "has held seats for only", heldMs)
  }

  afterReading(actor: Actor, intentId: string): void {
    const status = this.#evidence.stripe.intent(intentId)?.status
    if (isUnpaid(status)) this.#readAsUnpaid.add(`${actor.name} ${intentId}`)
    else if (status !== "canceled") this.#readAsPaid.add(intentId)
  }

  /** Unless somebody has asked for it, a sweep leaves a checkout alone until the hold expires. */
  #beforeExpiring(sale: ModelSale, intentId: string, sentAt: number): void {
    const evidence = this.#evidence
    const isWanted =
      sale.status === "PENDING" && !sale.isStormed && !evidence.read("paymentSagas", sale.id)?.cancelCause
    const { expiresAt = 0 } = this.#holds.find((hold) => hold.sale === sale) ?? {}
    demand(!isWanted || sentAt >= expiresAt, "a hold lasts its time", intentId, "is canceled before", expiresAt)
  }

  /** A new checkout's worker may cancel an authorised card only if it came after the read, or is not to be charged. */
  beforeCanceling(actor: Actor, sale: ModelSale, intentId: string, sentAt: number): void {
    const evidence = this.#evidence
    if (/^(reconcile|webhook|trigger)/.test(actor.name)) this.#beforeExpiring(sale, intentId, sentAt)
    if (!actor.name.startsWith("checkout") || evidence.stripe.intent(intentId)?.status !== "requires_capture") return
    const isWanted = sale.status === "PENDING" && !sale.isStormed && evidence.now() + mostSkewMs < sale.departsAt
    const wasUnpaid = this.#readAsUnpaid.has(`${actor.name} ${intentId}`)
    demand(wasUnpaid || !isWanted, "an authorised checkout is not replaced", sale.id)
  }
}
