/** Which problems a payment should have open once the sweeps have run: each that is true, and no other. */
import { type Books, isOpen, isOurs, isWaiting, lossOf, needsAnswer, roundingOf, sum } from "./books.ts"
import type { RawProblem } from "./evidence.ts"
import { demand } from "./rule.ts"
import type { ModelSale } from "./sale.ts"

/** A day, and the longest that a sweep then takes to come. */
const overADayMs = 26 * 3_600_000

/** Whether a problem about money is true, and for its amount. Null is for the problems of a capture. */
const isTrue = ({ payment }: ModelSale, books: Books, problem: RawProblem): boolean | null => {
  const { ledger } = payment
  const refund = books.refunds.find(({ id }) => id === problem.about)
  const dispute = books.disputes.find(({ id }) => id === problem.about)
  const burden = payment.burdenIn(books, problem)
  const isFor = (amountMinor = 0): boolean =>
    amountMinor > 0 && Math.abs(amountMinor - (problem.amountMinor ?? Infinity)) <= roundingOf(books)
  const undecidedMinor = ledger.undecided(books).find((each) => each.burden === burden)?.leftMinor
  const owedMinor = ledger.standings(books).find(({ promise }) => promise === burden)?.owedMinor ?? 0
  switch (problem.reason) {
    case "refund_failed":
      // Stripe replays an error for a day, so another refund of the same promise may still be on its way.
      return isFor(owedMinor) || (refund !== undefined && refund.amount < owedMinor && isFor(refund.amount))
    case "refund_refused":
    case "refund_stalled":
      return isFor(owedMinor)
    case "refund_unexplained":
      return refund !== undefined && !isOurs(refund) && problem.amountMinor === refund.amount
    case "refund_delayed":
      return (
        refund !== undefined &&
        isWaiting(refund) &&
        problem.amountMinor === refund.amount &&
        problem.commands.length === 0
      )
    case "disputed":
      return (
        dispute !== undefined &&
        isOpen(dispute) &&
        problem.amountMinor === dispute.amount &&
        (!needsAnswer(dispute) || problem.deadline === dispute.dueBy * 1000)
      )
    case "dispute_lost":
      return dispute !== undefined && lossOf(dispute) > 0 && isFor(undecidedMinor)
    case "transfer_not_reversed":
      return burden?.bearer === null
        ? isFor(undecidedMinor)
        : (problem.amountMinor ?? Infinity) <= ledger.owedByOrganization(books) + roundingOf(books)
    case "organization_overcharged":
      return isFor(-ledger.balance(books))
    default:
      return null
  }
}

/** What an operator must have in front of them, each as a reason and Stripe's id of what it is about. */
const mustBeOpen = ({ payment }: ModelSale, books: Books, now: number): ReadonlyArray<readonly [string, string]> => {
  const unanswered = books.disputes.filter(
    (each) =>
      needsAnswer(each) &&
      !payment.accepted.some(({ about, deadline }) => about === each.id && deadline === each.dueBy * 1000),
  )
  const delayed = books.refunds.filter((each) => isWaiting(each) && now > each.created * 1000 + overADayMs)
  return [
    ...unanswered.map(({ id }) => ["disputed", id] as const),
    ...delayed.map(({ id }) => ["refund_delayed", id] as const),
  ]
}

export const judgeProblems = (sale: ModelSale, books: Books, open: ReadonlyArray<RawProblem>, now: number): void => {
  const { id, payment } = sale
  const isUnsure = payment.isUnclear || open.some(({ reason }) => reason === "refund_unexplained")
  demand(new Set(open.map(({ key }) => key)).size === open.length, "each problem has a key of its own", id, open)
  for (const problem of open) {
    const isSignalled = isTrue(sale, books, problem) === null || sale.signalled.has(problem.key)
    demand(isSignalled, "an operator is told", id, problem)
    const isExcused = isUnsure && problem.reason !== "refund_unexplained"
    demand(isExcused || isTrue(sale, books, problem) !== false, "each open problem is true", id, problem)
  }
  for (const [reason, about] of mustBeOpen(sale, books, now)) {
    const isShown = open.some((problem) => problem.reason === reason && problem.about === about)
    demand(isShown, "an operator is told", id, reason, about)
  }
  if (open.length > 0 || payment.isUnclear) return
  const losses = payment.ledger
    .undecided(books)
    .filter((each) => !books.disputes.some((dispute) => dispute.id === each.id && isOpen(dispute)))
  const leftMinor = sum(losses, (each) => each.leftMinor)
  demand(leftMinor <= roundingOf(books), "an operator is told", id, "has", leftMinor, "that nobody was named to bear")
}
