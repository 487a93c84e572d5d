/** What is owed to the customer. It is worked out afresh each time, so it follows Stripe down as well as up. */
import * as Num from "effect/Number"
import { type Instant, secondMs } from "../base/time.ts"
import { totalOf } from "./amounts.ts"
import { type Decision, type Ended, ofKind, type Part, type Promised } from "./decisions.ts"
import { lostMinorOf } from "./dispute.ts"
import { withDecisions, type MoneyBack } from "./money-back.ts"
import { hasBounced, isSent, isUnsent, type Refund } from "./refund.ts"

/** The promises that a refund pays, or null if nobody has said yet. */
export const partsOf = (
  { decisions }: Pick<MoneyBack, "decisions">,
  { id, promiseId, amountMinor }: Refund,
): ReadonlyArray<Part> | null =>
  typeof promiseId === "string"
    ? [{ promiseId, amountMinor }]
    : (ofKind(decisions, "Applied").find((applied) => applied.id === id)?.parts ?? null)

/** The refunds that someone else made, and that an operator has yet to explain. */
export const unexplainedRefunds = (moneyBack: MoneyBack): ReadonlyArray<Refund> =>
  moneyBack.refunds.filter((refund) => partsOf(moneyBack, refund) === null)

export const isUnexplained = (moneyBack: MoneyBack): boolean => unexplainedRefunds(moneyBack).length > 0

/**
 * Where one promise stands. Say that 3000 of a payment of 4000 is promised, and someone then refunds a separate 2000.
 * Its size and what is unpaid are still 3000, but only 2000 is owed, because the payment has room for no more.
 */
export interface Standing {
  readonly promise: Promised
  /** Its amount. That of "all" is what the older promises and the lost disputes have left of the payment. */
  readonly sizeMinor: number
  /** What the customer has had of it, from Stripe or elsewhere. */
  readonly paidMinor: number
  /** What is neither paid nor given up. It is owed as far as the payment has room. */
  readonly unpaidMinor: number
  readonly owedMinor: number
  /** Every refund that was for it, in any state. */
  readonly refunds: ReadonlyArray<Refund>
  /** Our refund that is on its way to Stripe, or is stuck. A promise has one at a time. */
  readonly unsent: Refund | null
  /** The refunds of it that have failed since it was last sent again. While there are any, it waits for an operator. */
  readonly failures: ReadonlyArray<Refund>
}

const endedMinor = (decisions: ReadonlyArray<Decision>, as: Ended["as"], id?: string): number =>
  totalOf(ofKind(decisions, "Ended").filter((ended) => ended.as === as && ended.promiseId === (id ?? ended.promiseId)))

/** What the payment can still return. Refunds, lost disputes and what was paid elsewhere have taken up the rest. */
export const roomOf = ({ books, refunds, decisions }: MoneyBack): number =>
  books.receivedMinor - totalOf(refunds.filter(isSent)) - lostMinorOf(books) - endedMinor(decisions, "paid_elsewhere")

/** "all" includes money that was given up before it was promised, but must not bring back what is given up afterwards. */
const sizeOf = ({ books, decisions }: MoneyBack, promise: Promised, older: ReadonlyArray<Standing>): number => {
  if (promise.amountMinor !== "all") return promise.amountMinor
  const earlier = decisions.slice(0, decisions.indexOf(promise))
  const taken = older.map(({ promise: { id }, sizeMinor, paidMinor }) =>
    Math.max(paidMinor, sizeMinor - endedMinor(earlier, "given_up", id) - endedMinor(decisions, "lapsed", id)),
  )
  return Math.max(0, books.receivedMinor - lostMinorOf(books) - Num.sumAll(taken))
}

/** Each promise, oldest first, less what has paid it, as far as the payment has room. */
export const standingsOf = (moneyBack: MoneyBack): ReadonlyArray<Standing> => {
  const { decisions } = moneyBack
  const allParts = moneyBack.refunds.flatMap((refund) =>
    (partsOf(moneyBack, refund) ?? []).map((part) => ({ ...part, refund })),
  )
  const standings: Array<Standing> = []
  let roomMinor = Math.max(0, roomOf(moneyBack))
  for (const promise of ofKind(decisions, "Promised").toSorted((a, b) => a.at - b.at)) {
    const parts = allParts.filter(({ promiseId }) => promiseId === promise.id)
    const refunds = parts.map(({ refund }) => refund)
    const resent = ofKind(decisions, "Resent").flatMap((each) => (each.promiseId === promise.id ? each.refundIds : []))

    const sizeMinor = sizeOf(moneyBack, promise, standings)
    const sentMinor = totalOf(parts.filter(({ refund }) => isSent(refund)))
    const paidMinor = sentMinor + endedMinor(decisions, "paid_elsewhere", promise.id)
    const givenUpMinor = endedMinor(decisions, "given_up", promise.id) + endedMinor(decisions, "lapsed", promise.id)
    const unpaidMinor = sizeMinor - paidMinor - givenUpMinor
    const owedMinor = Num.clamp(unpaidMinor, { minimum: 0, maximum: roomMinor })
    roomMinor -= owedMinor
    standings.push({
      promise,
      sizeMinor,
      paidMinor,
      unpaidMinor,
      owedMinor,
      refunds,
      unsent: refunds.find(isUnsent) ?? null,
      failures: refunds.filter((refund) => hasBounced(refund) && !resent.includes(refund.id)),
    })
  }
  return standings
}

export const isOverpaid = ({ unpaidMinor }: Standing): boolean => unpaidMinor < 0

export const owedToCustomer = (moneyBack: MoneyBack): number =>
  Num.sumAll(standingsOf(moneyBack).map(({ owedMinor }) => owedMinor))

/** How much more may be promised. What is owed counts against it. */
export const leftToPromise = (moneyBack: MoneyBack): number =>
  Math.max(0, roomOf(moneyBack) - owedToCustomer(moneyBack))

/** A request that had no answer can still succeed, but only if the payment has enough left to cover it. */
export const mayStillLand = ({ books, refunds }: MoneyBack, { sentAt, amountMinor }: Refund): boolean =>
  typeof sentAt === "number" && amountMinor <= books.receivedMinor - totalOf(refunds.filter(isSent))

/** Lets a promise be sent again, in spite of the failures that it has had so far. */
export const resend = (id: string, { promise, failures }: Standing): ReadonlyArray<Decision> =>
  failures.length === 0
    ? []
    : [{ _tag: "Resent", id, promiseId: promise.id, refundIds: failures.map((each) => each.id) }]

/**
 * Makes a promise. It is dated in whole seconds, as Stripe dates its refunds, and never before an earlier promise,
 * whatever this worker's clock says. A promise of "all" also sends again whatever has failed before it.
 */
export const addPromise = (moneyBack: MoneyBack, terms: Omit<Promised, "_tag" | "at">, now: Instant): MoneyBack => {
  const at = Math.max(now - (now % secondMs), ...ofKind(moneyBack.decisions, "Promised").map((each) => each.at))
  const resent = terms.amountMinor === "all" ? standingsOf(moneyBack).flatMap((each) => resend(terms.id, each)) : []
  return withDecisions(moneyBack, ...resent, { _tag: "Promised", ...terms, at })
}
