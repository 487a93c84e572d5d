/** Keeps a payment's incident in line with the problems of its money, so that an operator is told of each once. */
import { attention, type Incident } from "../payment/incident.ts"
import type { MoneyBack } from "./money-back.ts"
import { type MoneyProblem, moneyProblemsOf } from "./problems.ts"

/** Signals each problem that is new, and drops each that has ended. One that ends and comes back is signalled again. */
const followProblems = (incident: Incident, all: ReadonlyArray<MoneyProblem>): Incident => {
  const current = all.filter(({ isQuiet }) => !isQuiet)
  const toldOf = ({ key }: MoneyProblem) => incident.problems.find((told) => told.key === key)
  const problems = current.map((problem) => {
    const isAccepted = toldOf(problem)?.open === false && problem.reason === "disputed" && problem.commands.length > 0
    return { key: problem.key, reason: problem.reason, open: !isAccepted }
  })
  const fresh = current.filter((problem) => toldOf(problem) === undefined)
  return {
    ...incident,
    problems,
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

export const signalProblems = (incident: Incident, before: MoneyBack, after: MoneyBack): Incident =>
  followProblems(takeOverDisputeSignal(incident, before, after), moneyProblemsOf(after))
