/** Keeps one payment's ledger up with what people do, and judges each refund and reversal of the package's. */
import type { FakeDispute } from "../../../layers/stripe/fake/objects.ts"
import { type Books, inPayment, isOpen, isOurs, roundingOf, sum, without } from "./books.ts"
import type { Evidence, RawProblem } from "./evidence.ts"
import { type Burden, Ledger, type Meaning, type Promised } from "./ledger.ts"
import { demand } from "./rule.ts"

/** What a host asked to have returned. */
interface Request {
  readonly kind: "refund" | "cancel" | "change"
  readonly refundMinor: number | "all"
  readonly borneBy: string
}

/** An operator's command, with the problem as `inspect` showed it to them. */
export interface Answer {
  readonly problem: RawProblem
  readonly as: string | null
}

/** When a worker began: by its own clock, and by the true one. */
interface Timing {
  readonly startedAt: number
  readonly since: number
}

const idIn = (key: string): string => key.split(/[:.]/)[1] ?? ""

export class Payment {
  readonly ledger: Ledger = new Ledger()
  /**
   * The model makes no sums. Either a user's own program has made a request, so it was not told what was meant, or two
   * deeds came in an order that nobody could tell afterwards from the clocks and Stripe's books.
   */
  isUnclear: boolean = false
  /** The problems that an operator has accepted. */
  readonly accepted: Array<RawProblem> = []
  /** When a person or a bank last did something to this payment. */
  touchedAt: number = 0
  /** How many times an operator has said `retry`. */
  resendings: number = 0
  readonly #sagaId: string
  readonly #evidence: Evidence
  /** When each refund and reversal was made, by its id. */
  readonly #madeAt = new Map<string, number>()
  /** The books as they were when the package first saw each Dashboard refund. */
  readonly #firstSeenIn = new Map<string, Books>()
  /** When somebody last refunded or reversed by hand, and the latest time that a promise's clock may have given. */
  #lastByHandAt = 0
  #lastPromisedAt = 0
  readonly #sentReversals = new Set<string>()

  constructor(sagaId: string, evidence: Evidence) {
    this.#sagaId = sagaId
    this.#evidence = evidence
  }

  /** The package dates a promise by its worker's clock, at some moment of its run, and Stripe counts whole seconds. */
  #notePromiseBy({ startedAt, since }: Timing): void {
    this.isUnclear ||= this.#lastByHandAt > startedAt - 1000
    this.#lastPromisedAt = Math.max(this.#lastPromisedAt, this.#evidence.now() + startedAt - since)
  }

  #noteByHand(id: string, now: number): void {
    this.isUnclear ||= now < this.#lastPromisedAt + 1000
    this.#lastByHandAt = now
    this.#madeAt.set(id, now)
  }

  /** `read` is the books as the worker read them, if it did. */
  hostPromises(id: string, { kind, refundMinor, borneBy }: Request, worker: Timing, read: Books | undefined): void {
    const { ledger } = this
    if (refundMinor === 0) return
    this.#notePromiseBy(worker)
    if (refundMinor !== "all" && read !== undefined && !this.isUnclear) {
      const leftMinor = ledger.roomIn(read) - ledger.owedToCustomer(read)
      demand(refundMinor <= leftMinor, "refunds never exceed what was paid", this.#sagaId, refundMinor, "of", leftMinor)
    }
    const amountMinor = refundMinor === "all" ? Infinity : refundMinor
    ledger.promise({ id, source: kind, madeAt: this.#evidence.now(), amountMinor, bearer: borneBy })
  }

  departureCanceled(worker: Timing): void {
    if (this.ledger.promises.some(({ source }) => source === "departure")) return
    this.#notePromiseBy(worker)
    const madeAt = this.#evidence.now()
    this.ledger.promise({ id: "departure", source: "departure", madeAt, amountMinor: Infinity, bearer: "organization" })
  }

  /** The promise of a Dashboard refund goes by the id of the refund's row, and any other unknown id is the departure's. */
  #promiseCalled(name: string): Promised | undefined {
    const { promises } = this.ledger
    const refundId = this.#evidence.read("paymentRefunds", name)?.stripeRefundId
    return promises.find(({ id }) => id === name || id === refundId) ?? promises.find(({ id }) => id === "departure")
  }

  /** The dispute or the promise that a problem is about. Its id comes after the reason in the problem's key. */
  burdenIn(books: Books, { key }: RawProblem): Burden | undefined {
    const dispute = books.disputes.find(({ id }) => id === idIn(key))
    return dispute === undefined ? this.#promiseCalled(idIn(key)) : this.ledger.burdenOf(dispute)
  }

  operatorDecides(command: "accept" | "recover", { problem, as }: Answer, books: Books): void {
    const { ledger } = this
    if (command === "accept") this.accepted.push(problem)
    if (problem.reason === "organization_overcharged") ledger.paidBackMinor -= Math.min(0, ledger.balance(books))
    // The answer is about what was owed when the refund was first seen.
    const then = this.#firstSeenIn.get(problem.about ?? "") ?? books
    const refund = then.refunds.find(({ id }) => id === problem.about)
    if (as === "pays_what_is_owed" && refund !== undefined)
      ledger.placeAgain(then, refund, this.#madeAt.get(refund.id) ?? 0)
    if (as === "paid_elsewhere" || as === "given_up") {
      const promise = this.#promiseCalled(idIn(problem.key))
      if (promise !== undefined) ledger.end(books, promise, as)
    }
    if (problem.reason !== "transfer_not_reversed" && problem.reason !== "dispute_lost") return
    const burden = this.burdenIn(books, problem)
    if (burden?.bearer === null) ledger.assign(books, burden, command === "recover" ? "organization" : "platform")
    else if (burden !== undefined && command === "accept") ledger.waive(books, burden, problem.amountMinor ?? 0)
  }

  /** Someone other than the package has acted at Stripe. `meant` is for the refund that they may have made. */
  afterDeed(books: Books, meant: Meaning): void {
    const now = this.#evidence.now()
    this.touchedAt = now
    // A reversal by hand may count for a refund or a dispute that came later in the same second.
    this.isUnclear ||= (books.transfer?.reversals ?? []).some(
      ({ id, created }) =>
        this.#madeAt.has(id) && [...books.refunds, ...books.disputes].some((each) => each.created === created),
    )
    for (const refund of books.refunds.filter((each) => !isOurs(each) && !this.#madeAt.has(each.id))) {
      this.#noteByHand(refund.id, now)
      // A tie is not younger, so either of two refunds in one second may be the one that had no room.
      const isTied = books.refunds.some((each) => isOurs(each) && each.created === refund.created)
      this.isUnclear ||= isTied && refund.amount > this.ledger.roomIn(without(books, refund))
      this.ledger.refundByHand(without(books, refund), refund, meant, now)
    }
    for (const reversal of books.transfer?.reversals ?? []) {
      if (isOurs(reversal) || reversal.sourceRefund !== null || this.#madeAt.has(reversal.id)) continue
      this.#noteByHand(reversal.id, now)
      this.isUnclear ||= books.disputes.some((dispute) => this.#mayHaveBeenOpen(dispute, reversal.created))
      this.isUnclear ||= this.ledger.ambiguous !== null && this.ledger.undecided(books).length > 0
      this.ledger.reverseByHand(books, reversal)
    }
  }

  /** The package has seen a Dashboard refund for the first time, which is the moment that the contract goes by. */
  firstSees(books: Books, refundId: string | null): void {
    const refund = books.refunds.find(({ id }) => id === refundId)
    if (refund === undefined || isOurs(refund)) return
    this.#firstSeenIn.set(refund.id, structuredClone(books))
    this.ledger.reconsider(books, refund, this.#madeAt.get(refund.id) ?? 0)
  }

  /** Stripe dates the end of a dispute to the second if money came back then, and otherwise not at all. */
  #mayHaveBeenOpen(dispute: FakeDispute, second: number): boolean {
    if (isOpen(dispute)) return false
    const { movements } = dispute
    return movements.length === 0 || movements.some(({ amount, created }) => amount > 0 && created === second)
  }

  /** A request of the package's has reached Stripe. `since` is when the worker that sent it began. */
  afterRefundCall(books: Books, since: number): void {
    const refund = books.refunds.find((each) => isOurs(each) && !this.#madeAt.has(each.id))
    if (refund === undefined) return
    this.#madeAt.set(refund.id, this.#evidence.now())
    const twins = books.refunds.filter(({ metadata }) => metadata["refundId"] === refund.metadata["refundId"])
    demand(twins.length === 1, "no refund is paid twice", this.#sagaId, twins)
    if (this.isUnclear) return
    const promise = this.#promiseCalled(refund.metadata["promiseId"] ?? "")
    demand(promise !== undefined, "a refund keeps a promise", this.#sagaId, refund)
    if (promise === undefined) return
    const attempts = books.refunds.filter(({ metadata }) => metadata["promiseId"] === refund.metadata["promiseId"])
    const resendings = this.resendings + this.ledger.promises.filter((each) => each.amountMinor === Infinity).length
    const isAllowed =
      promise.source === "dashboard" || sum(attempts, ({ amount }) => amount) <= promise.amountMinor * (1 + resendings)
    demand(isAllowed, "a failed refund waits for an operator", this.#sagaId, refund)

    // A Dashboard refund that crossed with this one cannot pay the same debt, so it goes to the next or is separate.
    const crossed = books.refunds.filter(
      (each) => !isOurs(each) && each.status !== "failed" && (this.#madeAt.get(each.id) ?? 0) >= since,
    )
    const displaced = crossed.map((each) => [each, promise.parts.get(each.id) ?? 0] as const)
    for (const { id } of crossed) promise.parts.delete(id)
    const before = without(books, refund)
    const owedMinor = this.ledger.standings(before).find((each) => each.promise === promise)?.owedMinor ?? 0
    const isInTime = refund.amount <= owedMinor || this.touchedAt >= since
    demand(isInTime, "only what is owed is sent", this.#sagaId, refund, "where", owedMinor, "is owed")
    promise.parts.set(refund.id, refund.amount)
    for (const [each, partMinor] of displaced) {
      const roomy = { ...books, refunded: books.refunded - partMinor }
      this.ledger.place(each, partMinor, this.ledger.standings(roomy), this.#evidence.now())
      const paysAPromise = this.ledger.promises.some(({ id, parts }) => id !== each.id && parts.has(each.id))
      if (!paysAPromise) this.ledger.meanings.set(each.id, "separate")
    }
  }

  /** The package is about to ask for a reversal. `since` is when the worker that asks began. */
  beforeReversalCall(books: Books, id: string, amount: number, since: number): void {
    if (this.#sentReversals.has(id)) return
    this.#sentReversals.add(id)
    // A dispute that leaves no mark on the charge cannot be known of until its event arrives.
    const hasHiddenDispute = books.disputes.length > 0 && !books.disputed
    if (this.isUnclear || hasHiddenDispute || this.touchedAt >= since) return
    const owedMinor = this.ledger.owedByOrganization(books)
    const isOwed = inPayment(books, amount) <= owedMinor + roundingOf(books)
    demand(isOwed, "an organization pays only its share, once", this.#sagaId, amount, "where it owes", owedMinor)
  }
}
