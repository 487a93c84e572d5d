/** Who bears the money that goes back, and so what the organization owes. */
import * as Num from "effect/Number"
import type { Instant } from "../base/time.ts"
import { isByHand } from "../payment/intent.ts"
import { totalOf } from "./amounts.ts"
import { type Bearer, type Decision, ofKind } from "./decisions.ts"
import { type Dispute } from "./dispute.ts"
import { excessesOf } from "./excess.ts"
import { type Books, type MoneyBack, type Reversal } from "./money-back.ts"
import { owedToCustomer, type Standing, standingsOf } from "./promises.ts"
import { hasBounced } from "./refund.ts"
import { setAsideFor } from "./set-aside.ts"

/** Money that someone must bear, in the payment's currency: a promise, what has overpaid one, or a dispute. */
export interface Cost {
  readonly id: string
  readonly createdAt: Instant
  /** What has been paid or is owed of a promise, what a dispute has lost, or what an open one may yet lose. */
  readonly amountMinor: number
  /** The organization's part, less what an operator has waived. */
  readonly organizationMinor: number
  /** When some of it was last put to the organization. */
  readonly since: Instant
  /** The part of which nobody has said who bears it. */
  readonly undecidedMinor: number
  readonly source: Standing | Dispute
}

export const isDispute = (source: Standing | Dispute): source is Dispute => "round" in source

/** The part of a cost whose bearer has been named. */
interface NamedBearer {
  readonly borneBy: Bearer
  readonly amountMinor: number
  readonly at: Instant
}

/**
 * What the organization bears of this much of a cost, after its waivers. A waiver must not carry over to other money. So
 * it never excuses what had been reversed when it was made, or more than is left once some of a promise is given up.
 */
const afterWaivers = (decisions: ReadonlyArray<Decision>, id: string, totalMinor: number): number => {
  let [waivedMinor, reversedMinor] = [0, 0]
  for (const each of decisions) {
    if (each._tag === "Waived" && each.costId === id) {
      waivedMinor += each.amountMinor
      reversedMinor = each.reversedMinor
    }
    if (each._tag === "Ended" && each.promiseId === id && each.as === "given_up")
      waivedMinor = Math.min(waivedMinor, Math.max(0, each.leftMinor - reversedMinor))
  }
  return Math.max(totalMinor - waivedMinor, Math.min(totalMinor, reversedMinor))
}

const costOf = (
  decisions: ReadonlyArray<Decision>,
  cost: Pick<Cost, "id" | "createdAt" | "amountMinor" | "source">,
  named: ReadonlyArray<NamedBearer> = [],
): Cost => {
  const { id, createdAt, amountMinor } = cost
  const assigned = [...named, ...ofKind(decisions, "Assigned").filter(({ costId }) => costId === id)]
  const toOrganization = assigned.filter(({ borneBy }) => borneBy === "organization")
  return {
    ...cost,
    organizationMinor: afterWaivers(decisions, id, Math.min(amountMinor, totalOf(toOrganization))),
    since: toOrganization.at(-1)?.at ?? createdAt,
    undecidedMinor: Math.max(0, amountMinor - totalOf(assigned)),
  }
}

/**
 * Nobody has said who bears what overpays a promise, so that is a cost of its own. Its id counts the promise's failed
 * refunds, so that what was decided about one excess does not pass to the next.
 */
const costsOfPromise = (decisions: ReadonlyArray<Decision>, source: Standing, excessMinor = 0): ReadonlyArray<Cost> => {
  const { id, borneBy, at } = source.promise
  const amountMinor = source.paidMinor + source.owedMinor - excessMinor
  const named = borneBy === null ? [] : [{ borneBy, amountMinor, at }]
  const own = costOf(decisions, { id, createdAt: at, amountMinor, source }, named)
  if (excessMinor === 0) return [own]
  const excessId = `${id}.excess${source.refunds.filter(hasBounced).length}`
  return [own, costOf(decisions, { id: excessId, createdAt: at, amountMinor: excessMinor, source })]
}

/** In the order in which they became the organization's. */
export const costsOf = (moneyBack: MoneyBack): ReadonlyArray<Cost> => {
  const { decisions, books } = moneyBack
  const standings = standingsOf(moneyBack)
  const excesses = excessesOf(moneyBack, standings)
  const ofPromises = standings.flatMap((each) => costsOfPromise(decisions, each, excesses.get(each.promise.id)))
  const ofDisputes = books.disputes.map((source) => {
    const amountMinor = source.state === "OPEN" ? source.amountMinor : source.lostMinor
    return costOf(decisions, { id: source.id, createdAt: source.createdAt, amountMinor, source })
  })
  return [...ofPromises, ...ofDisputes].toSorted((a, b) => a.since - b.since)
}

/** What one unit of the transfer is worth in the payment's currency. */
export const rateOf = ({ receivedMinor, transfer }: Books): number =>
  transfer === null || transfer.amountMinor === 0 ? 1 : receivedMinor / transfer.amountMinor

/**
 * The organization's share of these costs, less what counts of these reversals and is not set aside, plus what has been
 * paid back to it. It is not rounded. Stripe rounds when it converts a currency, so one unit is allowed for each reversal
 * that someone else made, and one for all of ours. A balance within that counts as 0.
 */
export const balanceOver = (
  moneyBack: MoneyBack,
  costs: ReadonlyArray<Cost>,
  reversals: ReadonlyArray<Reversal>,
): number => {
  const { books, decisions } = moneyBack
  const counted = reversals.flatMap((reversal): ReadonlyArray<{ readonly amountMinor: number }> =>
    isByHand(reversal) ? ofKind(decisions, "Credited").filter(({ id }) => id === reversal.id) : [reversal],
  )
  const rate = rateOf(books)
  const shareMinor = Num.sumAll(costs.map(({ organizationMinor }) => organizationMinor))
  const reversedMinor = totalOf(counted) * rate
  // This is 0 unless someone has reversed by hand, or an overcharge has been paid back.
  const uncountedMinor = setAsideFor(moneyBack, costs) + totalOf(ofKind(decisions, "PaidBack"))
  const balance = shareMinor - reversedMinor + uncountedMinor
  const units = reversals.filter(({ reversalId }) => reversalId === null).length + 1
  return rate !== 1 && Math.abs(balance) <= units * Math.max(1, rate) ? 0 : balance
}

export interface Account {
  readonly costs: ReadonlyArray<Cost>
  /** It is negative when the organization has been overcharged. */
  readonly balanceMinor: number
  /** The balance, as far as what is left of the transfer can cover it. */
  readonly owedMinor: number
  /** The same, in the transfer's currency, and never negative. */
  readonly toReverseMinor: number
}

/**
 * How the organization stands. Ordinarily it owes the promises that name it, less the reversals so far: 1000 after a
 * promise of 1000, and 0 once that is reversed. A transfer that Stripe has yet to make will be of the whole payment.
 */
export const accountOf = (moneyBack: MoneyBack): Account => {
  const { books } = moneyBack
  const { amountMinor, reversals } = books.transfer ?? {
    amountMinor: books.awaitsTransfer ? books.receivedMinor : 0,
    reversals: [],
  }
  const costs = costsOf(moneyBack)
  const balance = balanceOver(moneyBack, costs, reversals)
  const rate = rateOf(books)
  const owed = Math.min(balance, (amountMinor - totalOf(reversals)) * rate)
  return {
    costs,
    balanceMinor: Math.round(balance),
    owedMinor: Math.round(owed),
    toReverseMinor: Math.max(0, Math.round(owed / rate)),
  }
}

/** Where a payment's money stands, in the payment's currency. */
export interface Balances {
  readonly owedToCustomerMinor: number
  /** It is negative when the organization has been overcharged. */
  readonly owedByOrganizationMinor: number
  /** It includes what nobody has decided about yet, and whatever the transfer could not cover. */
  readonly borneByPlatformMinor: number
}

export const square: Balances = { owedToCustomerMinor: 0, owedByOrganizationMinor: 0, borneByPlatformMinor: 0 }

export const balancesOf = (moneyBack: MoneyBack): Balances => {
  const { costs, balanceMinor, owedMinor } = accountOf(moneyBack)
  const final = costs.filter(({ source }) => !isDispute(source) || source.state !== "OPEN")
  const platformsOwn = Num.sumAll(final.map(({ amountMinor, organizationMinor }) => amountMinor - organizationMinor))
  return {
    owedToCustomerMinor: owedToCustomer(moneyBack),
    owedByOrganizationMinor: owedMinor,
    borneByPlatformMinor: Math.max(0, platformsOwn - setAsideFor(moneyBack, costs)) + balanceMinor - owedMinor,
  }
}
