/**
 * What people meant by what they did to one payment, and the sums that follow from that and from Stripe's books. The
 * package has to ask what a refund was for. The ledger is told at the moment that it is made.
 */
import type { FakeDispute, FakeRefund, FakeReversal } from "../../../layers/stripe/fake/objects.ts"
import { type Books, inPayment, isOpen, isOurs, lossOf, lostOn, sum, without } from "./books.ts"

/** What a person at the Dashboard means by a refund. These are also the operator's two answers about it. */
export type Meaning = "pays_what_is_owed" | "separate"

/** Something that the organization or the platform must bear: a promise or a dispute. */
export interface Burden {
  /** Null until somebody has decided. */
  bearer: string | null
  /** How much of it reversals by hand were meant for. */
  byHandMinor: number
  waivedMinor: number
  /** What the organization had paid of it at the last waiver, which excused only the rest. */
  unwaivedMinor: number
}

export interface Promised extends Burden {
  /** The id of the host's request, or `departure`, or Stripe's id of the refund that is separate money. */
  readonly id: string
  readonly source: "refund" | "cancel" | "change" | "departure" | "dashboard"
  readonly madeAt: number
  /** Infinity stands for "all". */
  amountMinor: number
  /** How much of each refund was for this promise, by Stripe's id of the refund. */
  readonly parts: Map<string, number>
  elsewhereMinor: number
  givenUpMinor: number
  /** What has been given up of older promises since this one was made. "All" does not bring that back. */
  leftOutMinor: number
}

export interface Standing {
  readonly promise: Promised
  readonly paidMinor: number
  readonly unpaidMinor: number
  /** What is unpaid, as far as the payment has room. */
  readonly owedMinor: number
}

const shareOf = ({ bearer, byHandMinor, waivedMinor, unwaivedMinor }: Burden, costMinor: number): number =>
  Math.max(
    Math.min(costMinor, Math.max(byHandMinor, unwaivedMinor)),
    bearer === "organization" ? costMinor - waivedMinor : 0,
  )

const unborne = { byHandMinor: 0, waivedMinor: 0, unwaivedMinor: 0 }

/** While a dispute is open, all of it is at stake. */
const stakeOf = (dispute: FakeDispute): number => (isOpen(dispute) ? dispute.amount : lossOf(dispute))

export class Ledger {
  /** Oldest first. */
  readonly promises: Array<Promised> = []
  /** What each Dashboard refund was for, by its id. */
  readonly meanings: Map<string, Meaning> = new Map()
  paidBackMinor: number = 0
  /** What a reversal by hand has paid of several undecided things, when nobody can tell of which. */
  ambiguous: { leftMinor: number; readonly burdens: ReadonlyArray<Burden> } | null = null
  readonly #disputes = new Map<string, Burden>()
  /** How much of each reversal by hand was for this payment. The rest was for an unrelated debt. */
  readonly #byHand = new Map<string, number>()

  promise(terms: Pick<Promised, "id" | "source" | "madeAt" | "amountMinor" | "bearer">): Promised {
    const nothingYet = { ...unborne, elsewhereMinor: 0, givenUpMinor: 0, leftOutMinor: 0 }
    const promise = { ...terms, ...nothingYet, parts: new Map<string, number>() }
    this.promises.push(promise)
    return promise
  }

  burdenOf({ id }: FakeDispute): Burden {
    const burden = this.#disputes.get(id) ?? { bearer: null, ...unborne }
    this.#disputes.set(id, burden)
    return burden
  }

  /** How much more the customer can get before they have had the whole payment back. */
  roomIn(books: Books): number {
    const elsewhereMinor = sum(this.promises, (each) => each.elsewhereMinor)
    return Math.max(0, books.received - books.refunded - lostOn(books) - elsewhereMinor)
  }

  /** What has paid each promise, and what is still owed of it. The books may be older than the latest refund. */
  standings(books: Books): ReadonlyArray<Standing> {
    const isKnown = ({ source, id }: Promised) => source !== "dashboard" || books.refunds.some((each) => each.id === id)
    const live = books.refunds.filter(({ status }) => status !== "failed")
    let roomMinor = this.roomIn(books)
    let leftMinor = books.received - lostOn(books)
    return this.promises.filter(isKnown).map((promise) => {
      const paidMinor = sum(live, ({ id }) => promise.parts.get(id) ?? 0) + promise.elsewhereMinor
      const wholeMinor = promise.amountMinor === Infinity ? leftMinor - promise.leftOutMinor : promise.amountMinor
      const unpaidMinor = Math.max(0, wholeMinor - promise.givenUpMinor - paidMinor)
      const owedMinor = Math.min(roomMinor, unpaidMinor)
      roomMinor -= owedMinor
      leftMinor -= paidMinor + owedMinor
      return { promise, paidMinor, unpaidMinor, owedMinor }
    })
  }

  owedToCustomer(books: Books): number {
    return sum(this.standings(books), ({ owedMinor }) => owedMinor)
  }

  /** What has been taken from the organization for this payment, less what it has been paid back. */
  takenFromOrganization(books: Books): number {
    const countedOf = (reversal: FakeReversal): number =>
      isOurs(reversal) || reversal.sourceRefund !== null
        ? inPayment(books, reversal.amount)
        : (this.#byHand.get(reversal.id) ?? 0)
    return sum(books.transfer?.reversals ?? [], countedOf) - this.paidBackMinor
  }

  /** The organization's share, less what has been taken. It is negative if too much has been. */
  balance(books: Books): number {
    const ofPromises = sum(this.standings(books), (each) => shareOf(each.promise, each.paidMinor + each.owedMinor))
    const ofDisputes = sum(books.disputes, (dispute) => {
      const burden = this.burdenOf(dispute)
      return shareOf(burden, stakeOf(dispute))
    })
    // A reversal by hand pays nothing that is younger than it, so what is ambiguous stays with the things it was for.
    const either = this.undecided(books).filter(({ burden }) => this.ambiguous?.burdens.includes(burden))
    const ofEither = Math.min(
      this.ambiguous?.leftMinor ?? 0,
      sum(either, (each) => each.leftMinor),
    )
    return ofPromises + ofDisputes + ofEither - this.takenFromOrganization(books)
  }

  /** The balance, as far as what is left of the transfer can cover it. */
  owedByOrganization(books: Books): number {
    const { amount = 0, reversed = 0 } = books.transfer ?? {}
    return Math.min(this.balance(books), inPayment(books, amount - reversed))
  }

  /** The separate refunds and the disputes that nobody has been named to bear, oldest first. */
  undecided(books: Books): ReadonlyArray<{ readonly burden: Burden; readonly id: string; readonly leftMinor: number }> {
    return [
      ...this.standings(books).map(({ promise, paidMinor, owedMinor }) => ({
        burden: promise,
        id: promise.id,
        at: promise.madeAt,
        leftMinor: paidMinor + owedMinor - promise.byHandMinor,
      })),
      ...books.disputes.map((dispute) => ({
        burden: this.burdenOf(dispute),
        id: dispute.id,
        at: dispute.created * 1000,
        leftMinor: stakeOf(dispute) - this.burdenOf(dispute).byHandMinor,
      })),
    ]
      .filter(({ burden, leftMinor }) => burden.bearer === null && leftMinor > 0)
      .toSorted((a, b) => a.at - b.at)
  }

  /** `before` is the books without this refund. */
  refundByHand(before: Books, refund: FakeRefund, meant: Meaning, now: number): void {
    const owedMinor = this.owedToCustomer(before)
    // If the customer ends with everything either way, the contract says that the refund pays what is owed.
    const endsWithAll = Math.max(owedMinor, refund.amount) >= this.roomIn(before)
    const meaning = owedMinor === 0 ? "separate" : endsWithAll ? "pays_what_is_owed" : meant
    this.meanings.set(refund.id, meaning)
    this.place(refund, refund.amount, meaning === "separate" ? [] : this.standings(before), now)
  }

  /** Pays what is owed of these promises with part of a Dashboard refund, oldest first. The excess is separate money. */
  place(refund: FakeRefund, amountMinor: number, standings: ReadonlyArray<Standing>, now: number): void {
    let leftMinor = amountMinor
    const pay = ({ parts }: Promised, partMinor: number): void => {
      if (partMinor > 0) parts.set(refund.id, (parts.get(refund.id) ?? 0) + partMinor)
      leftMinor -= partMinor
    }
    for (const { promise, owedMinor } of standings) pay(promise, Math.min(leftMinor, owedMinor))
    if (leftMinor === 0) return
    const bearer = refund.reversalId === null ? null : "organization"
    const separate =
      this.promises.find(({ id }) => id === refund.id) ??
      this.promise({ id: refund.id, source: "dashboard", madeAt: now, amountMinor: 0, bearer })
    separate.amountMinor += leftMinor
    pay(separate, leftMinor)
  }

  /**
   * The books against which a Dashboard refund is placed. Later refunds by hand have their own meanings. Stripe makes
   * no refund once a dispute is lost, so any loss came later too, and has no bearing on what this one was for.
   */
  #before(books: Books, refund: FakeRefund): Books {
    const thisAndLater = books.refunds.slice(books.refunds.indexOf(refund)).filter((each) => !isOurs(each))
    return { ...thisAndLater.reduce(without, books), disputes: [] }
  }

  /** This refund pays what is owed of the promises that are no younger. That may have changed since it was made. */
  placeAgain(books: Books, refund: FakeRefund, madeAt: number): void {
    for (const promise of this.promises) {
      promise.parts.delete(refund.id)
      if (promise.id === refund.id) promise.amountMinor = 0
    }
    const older = this.standings(this.#before(books, refund)).filter(({ promise }) => promise.madeAt <= madeAt)
    this.meanings.set(refund.id, "pays_what_is_owed")
    this.place(refund, refund.amount, older, madeAt)
  }

  /**
   * The contract goes by the moment at which a refund is first seen. If nothing that it could pay is owed then, it is
   * separate. If the customer ends with everything either way, it pays the oldest debt of that time.
   */
  reconsider(books: Books, refund: FakeRefund, madeAt: number): void {
    const before = this.#before(books, refund)
    const payableMinor = sum(this.standings(before), (each) => (each.promise.madeAt <= madeAt ? each.owedMinor : 0))
    const endsWithAll = this.owedToCustomer(before) + Math.max(0, refund.amount - payableMinor) >= this.roomIn(before)
    const paidAPromise = this.promises.some(({ id, parts }) => id !== refund.id && parts.has(refund.id))
    if (payableMinor > 0 ? endsWithAll : paidAPromise) this.placeAgain(books, refund, madeAt)
    if (payableMinor === 0 && paidAPromise) this.meanings.set(refund.id, "separate")
  }

  /** It is meant for what the organization owes, then for what is undecided, and the rest for an unrelated debt. */
  reverseByHand(books: Books, { id, amount }: FakeReversal): void {
    const wholeMinor = inPayment(books, amount)
    let leftMinor = wholeMinor - Math.min(wholeMinor, Math.max(0, this.balance(books)))
    const undecided = this.undecided(books)
    // If it could be for either of two things, the operator is asked about each, and it counts towards their answers.
    const isAmbiguous = undecided.length > 1 && leftMinor < sum(undecided, (each) => each.leftMinor)
    if (isAmbiguous && leftMinor > 0) this.ambiguous = { leftMinor, burdens: undecided.map(({ burden }) => burden) }
    for (const each of undecided) {
      const partMinor = Math.min(leftMinor, each.leftMinor)
      if (!isAmbiguous) each.burden.byHandMinor += partMinor
      leftMinor -= partMinor
    }
    this.#byHand.set(id, wholeMinor - leftMinor)
  }

  /** An operator says who bears something that was undecided. */
  assign(books: Books, burden: Burden, bearer: "organization" | "platform"): void {
    const costMinor = this.undecided(books).find((each) => each.burden === burden)?.leftMinor ?? 0
    if (bearer === "organization" && this.ambiguous?.burdens.includes(burden))
      this.ambiguous.leftMinor = Math.max(0, this.ambiguous.leftMinor - costMinor)
    burden.bearer = bearer
  }

  waive(books: Books, burden: Burden, amountMinor: number): void {
    const { paidMinor = 0, owedMinor = 0 } = this.standings(books).find(({ promise }) => promise === burden) ?? {}
    const dispute = books.disputes.find((each) => this.burdenOf(each) === burden)
    burden.unwaivedMinor = shareOf(burden, dispute ? stakeOf(dispute) : paidMinor + owedMinor) - amountMinor
    burden.waivedMinor += amountMinor
  }

  /** An operator ends all that is owed of one promise. */
  end(books: Books, promise: Promised, as: string | null): void {
    const {
      paidMinor = 0,
      owedMinor = 0,
      unpaidMinor = 0,
    } = this.standings(books).find((each) => each.promise === promise) ?? {}
    if (as === "paid_elsewhere") return void (promise.elsewhereMinor += owedMinor)
    promise.givenUpMinor += unpaidMinor
    // The excuse for a refund that is given up does not carry over to the next.
    promise.waivedMinor = Math.min(promise.waivedMinor, Math.max(0, paidMinor - promise.unwaivedMinor))
    for (const later of this.promises.slice(this.promises.indexOf(promise) + 1)) later.leftOutMinor += owedMinor
  }
}
