/**
 * What there is to bear, and who bears it. An ordinary promise of 1000 is one cost of 1000, all of it the organization's.
 * Start with `costsOf`.
 */
import type { Instant } from "../base/time.ts"
import { totalOf } from "./amounts.ts"
import { type Bearer, type Decision, ofKind } from "./decisions.ts"
import type { Dispute } from "./dispute.ts"
import { type Excess, excessesOf } from "./excess.ts"
import { decisionsOf } from "./format-2-waivers.ts"
import { mapRefunds, type MoneyBack } from "./money-back.ts"
import { isUnexplained, partsOf, type Standing, standingsOf } from "./promises.ts"
import { afterWaivers } from "./waivers.ts"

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

const newCost = (cost: Pick<Cost, "id" | "createdAt" | "amountMinor" | "source">, borneBy: Bearer | null): Cost => ({
  ...cost,
  organizationMinor: borneBy === "organization" ? cost.amountMinor : 0,
  undecidedMinor: borneBy === null ? cost.amountMinor : 0,
  since: cost.createdAt,
})

/** A promise costs its bearer what is paid or owed of it. Whatever has overpaid it is a cost of its own, with no bearer. */
const costsOfPromise = (source: Standing, allExcesses: ReadonlyArray<Excess>): ReadonlyArray<Cost> => {
  const { id, borneBy, at: createdAt } = source.promise
  const excesses = allExcesses.filter(({ promiseId }) => promiseId === id)
  const amountMinor = source.paidMinor + source.owedMinor - totalOf(excesses)
  return [
    newCost({ id, createdAt, amountMinor, source }, borneBy),
    ...excesses.map((each) => newCost({ id: each.id, createdAt, amountMinor: each.amountMinor, source }, null)),
  ]
}

const costOfDispute = (source: Dispute): Cost => {
  const amountMinor = source.state === "OPEN" ? source.amountMinor : source.lostMinor
  return newCost({ id: source.id, createdAt: source.createdAt, amountMinor, source }, null)
}

/** The cost after whatever has been decided about it since: who bears it, and what is waived. Ordinarily nothing has. */
const asDecided = (decisions: ReadonlyArray<Decision>, cost: Cost): Cost => {
  const assigned = ofKind(decisions, "Assigned").filter(({ costId }) => costId === cost.id)
  const toOrganization = assigned.filter(({ borneBy }) => borneBy === "organization")
  const shareMinor = Math.min(cost.amountMinor, cost.organizationMinor + totalOf(toOrganization))
  return {
    ...cost,
    organizationMinor: afterWaivers(decisions, cost.id, shareMinor),
    undecidedMinor: Math.max(0, cost.undecidedMinor - totalOf(assigned)),
    since: toOrganization.at(-1)?.at ?? cost.since,
  }
}

/** In the order in which they became the organization's. */
export const costsOf = (moneyBack: MoneyBack): ReadonlyArray<Cost> => {
  const standings = standingsOf(moneyBack)
  const excesses = excessesOf(moneyBack, standings)
  const decisions = decisionsOf(moneyBack)
  return [
    ...standings.flatMap((each) => costsOfPromise(each, excesses)),
    ...moneyBack.books.disputes.map(costOfDispute),
  ]
    .map((cost) => asDecided(decisions, cost))
    .toSorted((a, b) => a.since - b.since)
}

const bearerOf = ({ source, undecidedMinor, organizationMinor }: Cost): Bearer | null => {
  const named = isDispute(source) ? null : source.promise.borneBy
  return named ?? (undecidedMinor > 0 ? null : organizationMinor > 0 ? "organization" : "platform")
}

/** A refund's document tells the host who bears it, once that is known. */
export const showBearers = (moneyBack: MoneyBack): MoneyBack => {
  const costs = isUnexplained(moneyBack) ? [] : costsOf(moneyBack)
  return mapRefunds(moneyBack, (refund) => {
    if (refund.borneBy !== null || refund.state === "FAILED") return refund
    const cost = costs.find(({ id }) => id === partsOf(moneyBack, refund)?.[0]?.promiseId)
    return cost === undefined ? refund : { ...refund, borneBy: bearerOf(cost) }
  })
}
