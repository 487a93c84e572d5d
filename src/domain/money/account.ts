/** What the organization owes: its share of the costs, less what has been reversed. */
import * as Num from "effect/Number"
import { isByHand } from "../payment/intent.ts"
import { totalOf } from "./amounts.ts"
import { type Cost, costsOf, isDispute } from "./costs.ts"
import { ofKind } from "./decisions.ts"
import { type MoneyBack, rateOf, type Reversal } from "./money-back.ts"
import { owedToCustomer } from "./promises.ts"
import { setAsideFor } from "./set-aside.ts"

/**
 * What these reversals have paid of these costs, in the payment's currency. One by hand counts only as far as it was
 * credited, and is not set aside.
 */
const paidBy = (moneyBack: MoneyBack, reversals: ReadonlyArray<Reversal>, costs: ReadonlyArray<Cost>): number => {
  const { books, decisions } = moneyBack
  const counted = reversals.flatMap((reversal): ReadonlyArray<{ readonly amountMinor: number }> =>
    isByHand(reversal) ? ofKind(decisions, "Credited").filter(({ id }) => id === reversal.id) : [reversal],
  )
  return totalOf(counted) * rateOf(books) - setAsideFor(moneyBack, costs)
}

/**
 * Stripe rounds when it converts a currency. One unit is allowed for each reversal that someone else made, and one for
 * all of ours.
 */
const roundingOf = ({ books }: MoneyBack, reversals: ReadonlyArray<Reversal>): number => {
  const units = reversals.filter(({ reversalId }) => reversalId === null).length + 1
  return rateOf(books) === 1 ? 0 : units * Math.max(1, rateOf(books))
}

/**
 * The organization's share of these costs, less these reversals, plus what has been paid back to it. It is not rounded,
 * but within Stripe's rounding it is 0.
 */
export const balanceOver = (
  moneyBack: MoneyBack,
  costs: ReadonlyArray<Cost>,
  reversals: ReadonlyArray<Reversal>,
): number => {
  const shareMinor = Num.sumAll(costs.map(({ organizationMinor }) => organizationMinor))
  const balance = shareMinor - paidBy(moneyBack, reversals, costs) + totalOf(ofKind(moneyBack.decisions, "PaidBack"))
  return Math.abs(balance) <= roundingOf(moneyBack, reversals) ? 0 : balance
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
