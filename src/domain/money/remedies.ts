/** The commands that end a problem, each with the decision that it records. */
import * as Result from "effect/Result"
import { Refused } from "../base/errors.ts"
import { derivedId } from "../base/ids.ts"
import type { Instant } from "../base/time.ts"
import { isStuck } from "../payment/documents.ts"
import { totalOf } from "./amounts.ts"
import type { Cost } from "./costs.ts"
import type { Answer, Bearer, Ended } from "./decisions.ts"
import { doubtMs } from "./doubt.ts"
import { mapRefunds, type MoneyBack, withDecisions } from "./money-back.ts"
import { mayStillLand, addPromise, resend, type Standing } from "./promises.ts"
import { apply, payableBy } from "./refund-by-hand.ts"
import { type Refund, restarted } from "./refund.ts"
import { creditReversalsByHand, paidByHand } from "./reversal-by-hand.ts"

/** A command that ends a problem. */
export interface Remedy {
  readonly command: "retry" | "cancel" | "accept" | "release" | "refund" | "recover"
  readonly as: Answer | null
}

type Decided = Result.Result<MoneyBack, Refused<"not_applicable">>

export interface MoneyRemedy extends Remedy {
  readonly decide: (moneyBack: MoneyBack, now: Instant) => Decided
}

const remedy = (
  command: Remedy["command"],
  decide: (moneyBack: MoneyBack, now: Instant) => MoneyBack,
): MoneyRemedy => ({ command, as: null, decide: (moneyBack, now) => Result.succeed(decide(moneyBack, now)) })

const nextId = ({ owner, decisions }: MoneyBack): string => derivedId(owner.sagaId, "decision", decisions.length)

/** If an attempt landed after its promise had been ended or paid in another way, the customer would be paid twice. */
const unlessInDoubt = (attempts: ReadonlyArray<Refund>, decided: MoneyBack): Decided => {
  if (attempts.length === 0) return Result.succeed(decided)
  const until = new Date(Math.max(...attempts.map(({ sentAt }) => sentAt ?? 0)) + doubtMs).toISOString()
  const detail = `Stripe may still make a refund that we sent. Run this again after ${until}`
  return Result.fail(new Refused({ reason: "not_applicable", detail }))
}

/** Says what someone else's refund was for. Any reversal by hand has been waiting for that answer. */
export const explain = (refund: Refund, as: "pays_what_is_owed" | "separate"): MoneyRemedy => ({
  command: "accept",
  as,
  decide: (moneyBack) => {
    // A departure can be canceled while the question is open. Its promise is the younger, even within the same second.
    if (as === "separate")
      return Result.succeed(creditReversalsByHand(apply(moneyBack, refund, [], refund.createdAt - 1)))
    const payable = payableBy(moneyBack, refund)
    const attempts = payable.flatMap(({ refunds }) => refunds).filter((each) => mayStillLand(moneyBack, each))
    return unlessInDoubt(attempts, creditReversalsByHand(apply(moneyBack, refund, payable)))
  },
})

/**
 * Says that Stripe is not to pay this much of a promise. Giving up leaves the payment as much room as it had, so any part
 * of the promise that had no room would be owed at once. That part therefore lapses.
 */
export const end = (standing: Standing, amountMinor: number, as: "paid_elsewhere" | "given_up"): MoneyRemedy => ({
  command: "accept",
  as,
  decide: (moneyBack, at) => {
    const leftMinor = standing.paidMinor + standing.owedMinor - (as === "given_up" ? amountMinor : 0)
    const promiseId = standing.promise.id
    const ended: Ended = { _tag: "Ended", id: nextId(moneyBack), promiseId, amountMinor, as, leftMinor, at }
    const lapsedMinor = as === "given_up" ? standing.unpaidMinor - standing.owedMinor : 0
    const lapsed: ReadonlyArray<Ended> = lapsedMinor > 0 ? [{ ...ended, amountMinor: lapsedMinor, as: "lapsed" }] : []
    // Even an attempt that is too large now could land, if another refund were to fail.
    const attempts = standing.refunds.filter(({ sentAt }) => typeof sentAt === "number")
    return unlessInDoubt(attempts, withDecisions(moneyBack, ended, ...lapsed))
  },
})

/** A stuck attempt starts again, and a promise whose refund has failed gets a new one. */
export const sendAgain = (standing: Standing): MoneyRemedy =>
  remedy("retry", (moneyBack, now) =>
    isStuck(standing.unsent?.state)
      ? mapRefunds(moneyBack, (refund) => (refund.id === standing.unsent?.id ? restarted(refund, now) : refund))
      : withDecisions(moneyBack, ...resend(nextId(moneyBack), standing)),
  )

/** `recover` puts an undecided cost to the organization, and `accept` to the platform. */
export const assign = (cost: Cost, borneBy: Bearer): MoneyRemedy =>
  remedy(borneBy === "organization" ? "recover" : "accept", (moneyBack, at) => {
    const paid = borneBy === "organization" ? paidByHand(moneyBack, cost) : []
    const amountMinor = cost.undecidedMinor - totalOf(paid)
    const rest = { _tag: "Assigned", id: nextId(moneyBack), costId: cost.id, amountMinor, borneBy, at } as const
    return withDecisions(moneyBack, ...paid, ...(amountMinor > 0 ? [rest] : []))
  })

/** Whatever the organization owes is tried for at once. */
export const collectNow: MoneyRemedy = remedy("recover", (moneyBack, now) => ({
  ...moneyBack,
  debt: moneyBack.debt && { ...moneyBack.debt, nextAttemptAt: now },
}))

export const waive = ({ id: costId, organizationMinor }: Cost, amountMinor: number): MoneyRemedy =>
  remedy("accept", (moneyBack, at) => {
    const reversedMinor = organizationMinor - amountMinor
    return withDecisions(moneyBack, { _tag: "Waived", id: nextId(moneyBack), costId, amountMinor, reversedMinor, at })
  })

export const payBack = (amountMinor: number): MoneyRemedy =>
  remedy("accept", (moneyBack) => withDecisions(moneyBack, { _tag: "PaidBack", id: nextId(moneyBack), amountMinor }))

/** It decides nothing about the money. The incident remembers that the operator has seen the problem. */
export const takeNote: MoneyRemedy = remedy("accept", (moneyBack) => moneyBack)

/** A guess of format 2 is accepted as right, or else its amount is promised anew. */
export const review = (id: string, amountMinor: number, borneBy: Bearer | null): ReadonlyArray<MoneyRemedy> => {
  const reviewed = (moneyBack: MoneyBack): MoneyBack => withDecisions(moneyBack, { _tag: "Reviewed", id })
  const promiseAnew = (moneyBack: MoneyBack, now: Instant): MoneyBack =>
    addPromise(reviewed(moneyBack), { id: nextId(moneyBack), amountMinor, borneBy, isForChange: false }, now)
  return [remedy("retry", promiseAnew), remedy("accept", reviewed)]
}
