/** What an operator must attend to about a payment's money. A problem is worked out, so it ends when it stops being true. */
import { dayMs, type Instant } from "../base/time.ts"
import type { MoneyReason } from "../payment/incident.ts"
import { totalOf } from "./amounts.ts"
import { type Cost, isDispute } from "./costs.ts"
import { type Decision, ofKind } from "./decisions.ts"
import { blocksRefunds, type Dispute } from "./dispute.ts"
import { type MoneyBack } from "./money-back.ts"
import { isUnexplained, leftToPromise, type Standing, standingsOf, unexplainedRefunds } from "./promises.ts"
import { hasBounced, type Refund } from "./refund.ts"
import {
  assign,
  collectNow,
  end,
  explain,
  type MoneyRemedy,
  payBack,
  type Remedy,
  review,
  sendAgain,
  takeNote,
  waive,
} from "./remedies.ts"
import { type Account, accountOf } from "./account.ts"
import { unreversedShares } from "./unreversed.ts"

export interface Problem {
  /**
   * It stays the same for as long as the problem does. Where a command decides about an amount, that amount is part of
   * the key, so that an old key never decides about a new amount.
   */
  readonly key: string
  readonly reason: string
  /** In the payment's currency. */
  readonly amountMinor: number | null
  readonly deadline: Instant | null
  /** Stripe's id of the refund or the dispute that it is about, if it is about one. */
  readonly about: string | null
  /** The error behind it, if there was one. */
  readonly code: string | null
  /** It is empty where no command can end the problem, which then closes by itself. */
  readonly commands: ReadonlyArray<Remedy>
}

export interface MoneyProblem extends Problem {
  readonly reason: MoneyReason
  readonly commands: ReadonlyArray<MoneyRemedy>
  /** It comes from the history of a payment that was settled in format 2. `check` lists it, and nobody is woken. */
  readonly isQuiet: boolean
}

const problem = (
  reason: MoneyReason,
  id: string,
  fields: Pick<MoneyProblem, "amountMinor" | "commands"> & Partial<MoneyProblem>,
): MoneyProblem => ({
  key: `${reason}:${id}`,
  reason,
  deadline: null,
  about: null,
  code: null,
  isQuiet: false,
  ...fields,
})

/** The same amount can come up again after a decision, as a new problem. A repeat of the old command must not end it. */
const keyAfter = (earlier: ReadonlyArray<Decision>, id: string, amountMinor: number): string =>
  earlier.length === 0 ? `${id}.${amountMinor}` : `${id}.${amountMinor}.${earlier.length}`

const unexplained = (refund: Refund): MoneyProblem =>
  problem("refund_unexplained", refund.id, {
    amountMinor: refund.amountMinor,
    about: refund.stripeRefundId,
    commands: [explain(refund, "pays_what_is_owed"), explain(refund, "separate")],
  })

/** Stripe fails a refund that has waited this long for the platform's balance. */
const waitForFundsMs = 45 * dayMs

const delayed = ({ id, amountMinor, stripeRefundId, lastErrorCode, createdAt }: Refund): MoneyProblem =>
  problem("refund_delayed", id, {
    amountMinor,
    deadline: lastErrorCode === "insufficient_funds" ? createdAt + waitForFundsMs : null,
    about: stripeRefundId,
    code: lastErrorCode,
    commands: [],
  })

/** Why a promise that is owed is not on its way, if it is not. */
const unpaid = (moneyBack: MoneyBack, standing: Standing): ReadonlyArray<MoneyProblem> => {
  const { promise, owedMinor, refunds, unsent, failures } = standing
  const isRefusedForGood = moneyBack.books.disputes.some((each) => each.state === "LOST" && blocksRefunds(each))
  const of = (reason: MoneyReason, id: string, amountMinor: number, fields: Partial<MoneyProblem>) => {
    const endings = [end(standing, amountMinor, "paid_elsewhere"), end(standing, amountMinor, "given_up")]
    const commands = isRefusedForGood ? endings : [sendAgain(standing), ...endings]
    const earlier = ofKind(moneyBack.decisions, "Ended").filter(({ promiseId }) => promiseId === promise.id)
    return amountMinor > 0
      ? [problem(reason, keyAfter(earlier, id, amountMinor), { ...fields, amountMinor, commands })]
      : []
  }

  if (unsent?.state === "STALLED" || unsent?.state === "FROZEN") {
    const reason = unsent.state === "STALLED" ? "refund_stalled" : "refund_refused"
    return of(reason, promise.id, owedMinor, { code: unsent.lastErrorCode })
  }
  const failure = failures.at(-1)
  if (failure === undefined)
    return isRefusedForGood ? of("refund_refused", promise.id, owedMinor, { code: "charge_disputed" }) : []
  // A repeat that fails is a new problem, so the key counts the promise's failures too.
  const id = `${promise.id}.${refunds.filter(hasBounced).length}`
  const onItsWayMinor = isRefusedForGood ? 0 : (unsent?.amountMinor ?? 0)
  return of("refund_failed", id, owedMinor - onItsWayMinor, {
    about: failure.stripeRefundId,
    code: failure.lastErrorCode,
  })
}

const stripeIdOf = ({ source }: Cost): string | null =>
  isDispute(source) ? source.id : (source.refunds.at(-1)?.stripeRefundId ?? null)

/** A separate refund that has failed has cost nobody anything, so its bearer is asked for only once it is paid. */
const undecided = ({ decisions }: MoneyBack, cost: Cost): ReadonlyArray<MoneyProblem> => {
  const { id, source, undecidedMinor } = cost
  const hasCost = isDispute(source) ? source.state === "LOST" : source.paidMinor > 0
  if (undecidedMinor === 0 || !hasCost) return []
  const earlier = ofKind(decisions, "Assigned").filter(({ costId }) => costId === id)
  return [
    problem(isDispute(source) ? "dispute_lost" : "transfer_not_reversed", keyAfter(earlier, id, undecidedMinor), {
      amountMinor: undecidedMinor,
      about: stripeIdOf(cost),
      commands: [assign(cost, "organization"), assign(cost, "platform")],
    }),
  ]
}

/** A debt is overdue once an attempt has failed a day after it arose. */
const overdue = (moneyBack: MoneyBack, account: Account): ReadonlyArray<MoneyProblem> => {
  const { debt } = moneyBack
  if (!debt?.lastFailure) return []
  const { since, lastFailure } = debt
  const unreversed = unreversedShares(moneyBack, account)
  return account.costs.toReversed().flatMap((cost) => {
    const unreversedMinor = totalOf(unreversed.filter(({ costId }) => costId === cost.id))
    if (unreversedMinor === 0 || lastFailure.at < Math.max(since, cost.since) + dayMs) return []
    const earlier = ofKind(moneyBack.decisions, "Waived").filter(({ costId }) => costId === cost.id)
    return problem("transfer_not_reversed", keyAfter(earlier, `${cost.id}.debt`, unreversedMinor), {
      // What the transfer cannot cover is the platform's already, so it is no part of the problem.
      amountMinor: Math.min(unreversedMinor, account.owedMinor),
      about: stripeIdOf(cost),
      code: lastFailure.code,
      commands: [collectNow, waive(cost, unreversedMinor)],
    })
  })
}

/** The organization may yet be found to bear an undecided cost. An inquiry is none, since it moves no money. */
const mayOffsetOvercharge = ({ undecidedMinor, source }: Cost): boolean =>
  undecidedMinor > 0 && !(isDispute(source) && source.isInquiry)

/** What the organization is to be paid back, once nothing is open that could change that. */
export const overchargeOf = (moneyBack: MoneyBack, { costs, balanceMinor }: Account): number =>
  isUnexplained(moneyBack) || costs.some(mayOffsetOvercharge) ? 0 : Math.max(0, -balanceMinor)

const overcharged = (moneyBack: MoneyBack, account: Account): ReadonlyArray<MoneyProblem> => {
  const amountMinor = overchargeOf(moneyBack, account)
  const earlier = ofKind(moneyBack.decisions, "PaidBack").length
  const carriedOver = ofKind(moneyBack.decisions, "CarriedOver")[0]?.overchargedMinor ?? 0
  if (amountMinor === 0) return []
  return [
    problem("organization_overcharged", `${earlier + 1}.${amountMinor}`, {
      amountMinor,
      commands: [payBack(amountMinor)],
      isQuiet: earlier === 0 && amountMinor <= carriedOver,
    }),
  ]
}

/** While a dispute holds money up, accepting it would leave the payment unsquare with no open problem. So it cannot be. */
const disputed = (dispute: Dispute, cost: Cost, { costs, balanceMinor }: Account): MoneyProblem => {
  const isRefundOwed = costs.some(({ source }) => !isDispute(source) && source.owedMinor > 0)
  const holdsMoneyUp = (isRefundOwed && blocksRefunds(dispute)) || (balanceMinor < 0 && mayOffsetOvercharge(cost))
  return problem("disputed", dispute.round === 0 ? dispute.id : `${dispute.id}.${dispute.round}`, {
    amountMinor: dispute.amountMinor,
    deadline: dispute.evidenceDueAt,
    about: dispute.id,
    commands: holdsMoneyUp ? [] : [takeNote],
  })
}

/** A guess no longer matters once the customer is to have everything back anyway, or Stripe has made it after all. */
const guesses = (moneyBack: MoneyBack, standings: ReadonlyArray<Standing>): ReadonlyArray<MoneyProblem> => {
  const reviewed = ofKind(moneyBack.decisions, "Reviewed").map(({ id }) => id)
  return ofKind(moneyBack.decisions, "Guessed").flatMap(({ id, borneBy, ...guess }) => {
    const paidMinor = standings.find(({ promise }) => promise.id === id)?.paidMinor ?? 0
    const amountMinor = Math.min(guess.amountMinor - paidMinor, leftToPromise(moneyBack))
    if (reviewed.includes(id) || amountMinor <= 0) return []
    return problem("refund_guessed", id, {
      amountMinor,
      commands: review(id, amountMinor, borneBy),
      isQuiet: true,
    })
  })
}

/** In the order in which to deal with them. */
export const moneyProblemsOf = (moneyBack: MoneyBack): ReadonlyArray<MoneyProblem> => {
  const account = accountOf(moneyBack)
  const { costs } = account
  const standings = standingsOf(moneyBack)
  return [
    ...unexplainedRefunds(moneyBack).map(unexplained),
    ...standings.flatMap((standing) => unpaid(moneyBack, standing)),
    ...costs.flatMap((cost) => undecided(moneyBack, cost)),
    ...overdue(moneyBack, account),
    ...guesses(moneyBack, standings),
    ...overcharged(moneyBack, account),
    ...costs.flatMap((cost) =>
      isDispute(cost.source) && cost.source.state === "OPEN" ? [disputed(cost.source, cost, account)] : [],
    ),
    ...moneyBack.refunds
      .filter(({ state, lastErrorCode }) => state === "PENDING" && lastErrorCode !== null)
      .map(delayed),
  ]
}
