/**
 * Joins the booking to its money. A decision says only what has been decided, or what Stripe has said. This works out
 * what follows from that: the work to do, the problems to signal, and the totals that the documents show.
 */
import type { Moment } from "../base/policy.ts"
import { earliest } from "../base/time.ts"
import { totalOf } from "../money/amounts.ts"
import { followBooks } from "../money/follow-books.ts"
import { lostMinorOf, type MoneyBack } from "../money/money-back.ts"
import { workDueAt } from "../money/next-action.ts"
import { planWork } from "../money/plan.ts"
import { type MoneyProblem, moneyProblemsOf } from "../money/problems.ts"
import { owedToCustomer } from "../money/promises.ts"
import { isSent } from "../money/refund.ts"
import { attention, blockOf, type Incident } from "../payment/incident.ts"
import type { Intent } from "../payment/intent.ts"
import { withoutHostsFields } from "../store/added-field.ts"
import type { Changes } from "./changes.ts"
import { type CheckoutState, isByCard, moneyBackOf, paidMinorOf } from "./checkout-state.ts"

/** Signals each problem that is new, and drops each that has ended. One that ends and comes back is signalled again. */
const followProblems = (incident: Incident, all: ReadonlyArray<MoneyProblem>): Incident => {
  const current = all.filter(({ isQuiet }) => !isQuiet)
  const toldOf = ({ key }: MoneyProblem) => incident.problems.find((told) => told.key === key)
  const problems = current.map((problem) => {
    const isAccepted = toldOf(problem)?.open === false && problem.reason === "disputed" && problem.commands.length > 0
    return { key: problem.key, reason: problem.reason, open: !isAccepted }
  })
  const fresh = current.filter((problem) => toldOf(problem) === undefined)
  const block = blockOf(incident)
  return {
    ...incident,
    problems: block === undefined ? problems : [block, ...problems],
    unsent: [...incident.unsent, ...fresh.map(({ reason, code, key }) => attention(reason, code, key))],
  }
}

/**
 * Format 1 and the capture handler both signal a dispute without knowing its id. When the disputes are first read, the
 * oldest takes that signal over, so that it is not signalled twice and its incident can close when it is won.
 */
const takeOverDisputeSignal = (incident: Incident, before: MoneyBack, after: MoneyBack): Incident => {
  const [oldest] = after.books.disputes
  if (oldest === undefined || before.books.disputes.length > 0 || !incident.reasons.includes("disputed"))
    return incident
  return {
    ...incident,
    problems: [...incident.problems, { key: `disputed:${oldest.id}`, reason: "disputed", open: incident.paymentOpen }],
    paymentOpen: incident.paymentOpen && incident.reasons.at(-1) !== "disputed",
  }
}

const disputeShown = ({ books: { disputes } }: MoneyBack): "open" | "lost" | null => {
  if (disputes.some(({ state }) => state === "OPEN")) return "open"
  return disputes.some(({ state }) => state === "LOST") ? "lost" : null
}

/** Every commit goes through this, so that no decision can leave the work, the problems or the totals out of date. */
export const withMoney = (checkout: CheckoutState, changes: Changes, { now }: Moment): Changes => {
  const decided = changes.moneyBack ?? (isByCard(checkout) ? checkout.moneyBack : null)
  if (!isByCard(checkout) || decided === null) return changes
  const moneyBack = planWork(decided, now)
  const { books, refunds } = moneyBack
  const { nextCheckAt = checkout.saga.value.nextCheckAt ?? null, incident = checkout.incident } = changes
  const told = takeOverDisputeSignal(incident, moneyBackOf(checkout), moneyBack)
  const dueAt = workDueAt(moneyBack)
  const refunded = books.isRead ? { refundedMinor: totalOf(refunds.filter(isSent)) } : {}
  const lost = books.isRead ? { lostMinor: lostMinorOf(books) } : {}
  return {
    ...changes,
    moneyBack,
    incident: followProblems(told, moneyProblemsOf(moneyBack)),
    // Work that is overdue is dated now, so that a payment that cannot be finished does not stay first in the queue.
    nextCheckAt: earliest(nextCheckAt, dueAt === null ? null : Math.max(dueAt, now)),
    saga: { ...changes.saga, ...withoutHostsFields(checkout.saga, { ...refunded, ...lost }) },
    booking: {
      ...changes.booking,
      ...withoutHostsFields(checkout.stored.booking, {
        ...refunded,
        paidMinor: paidMinorOf(checkout, moneyBack),
        refundOwedMinor: owedToCustomer(moneyBack),
        dispute: disputeShown(moneyBack),
      }),
    },
  }
}

/** The checkout's money as it would stand after following this intent, which is what `inspect` shows. */
export const withFreshBooks = (checkout: CheckoutState, intent: Intent | null, moment: Moment): CheckoutState => {
  if (!isByCard(checkout) || !intent?.books) return checkout
  const { receivedMinor, books } = intent
  const followed = followBooks(moneyBackOf(checkout), receivedMinor, books, moment)
  const { moneyBack = followed, incident = checkout.incident } = withMoney(checkout, { moneyBack: followed }, moment)
  return { ...checkout, moneyBack, incident }
}
