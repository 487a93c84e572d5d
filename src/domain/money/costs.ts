/**
 * What there is to bear, and who bears it. An ordinary promise of 1000 is one cost of 1000, all of it the organization's.
 * The rest of this file is for disputes, overpayments and what operators have decided.
 */
import type { Instant } from "../base/time.ts"
import { totalOf } from "./amounts.ts"
import { type Bearer, type Decision, ofKind } from "./decisions.ts"
import type { Dispute } from "./dispute.ts"
import { type Excess, excessesOf } from "./excess.ts"
import { waiversIn } from "./format-2-waivers.ts"
import { mapRefunds, type MoneyBack } from "./money-back.ts"
import { isUnexplained, partsOf, type Standing, standingsOf } from "./promises.ts"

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
 * it never excuses what had been reversed when it was made. When some of a promise is given up, the waiver falls to what is
 * left, but by no more than was given up.
 */
const afterWaivers = (decisions: ReadonlyArray<Decision>, id: string, totalMinor: number): number => {
  let [waivedMinor, reversedMinor] = [0, 0]
  for (const each of decisions) {
    if (each._tag === "Waived" && each.costId === id) {
      waivedMinor += each.amountMinor
      reversedMinor = each.reversedMinor
    }
    if (each._tag === "Ended" && each.promiseId === id && each.as === "given_up")
      waivedMinor = Math.min(waivedMinor, Math.max(0, each.leftMinor - reversedMinor, waivedMinor - each.amountMinor))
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

/** Nobody has said who bears what overpays a promise, so each excess is a cost of its own. */
const costsOfPromise = (
  decisions: ReadonlyArray<Decision>,
  source: Standing,
  all: ReadonlyArray<Excess>,
): ReadonlyArray<Cost> => {
  const { id, borneBy, at: createdAt } = source.promise
  const excesses = all.filter(({ promiseId }) => promiseId === id)
  const amountMinor = source.paidMinor + source.owedMinor - totalOf(excesses)
  const named = borneBy === null ? [] : [{ borneBy, amountMinor, at: createdAt }]
  return [
    costOf(decisions, { id, createdAt, amountMinor, source }, named),
    ...excesses.map((each) => costOf(decisions, { id: each.id, createdAt, amountMinor: each.amountMinor, source })),
  ]
}

/** In the order in which they became the organization's. */
export const costsOf = (moneyBack: MoneyBack): ReadonlyArray<Cost> => {
  const { books } = moneyBack
  const decisions = moneyBack.decisions.flatMap((each) => (each._tag === "WaivedInAll" ? waiversIn(each, books) : each))
  const standings = standingsOf(moneyBack)
  const excesses = excessesOf(moneyBack, standings)
  const ofPromises = standings.flatMap((each) => costsOfPromise(decisions, each, excesses))
  const ofDisputes = books.disputes.map((source) => {
    const amountMinor = source.state === "OPEN" ? source.amountMinor : source.lostMinor
    return costOf(decisions, { id: source.id, createdAt: source.createdAt, amountMinor, source })
  })
  return [...ofPromises, ...ofDisputes].toSorted((a, b) => a.since - b.since)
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
