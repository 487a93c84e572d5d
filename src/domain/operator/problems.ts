/** A payment's one list of open problems: what has damaged or stopped it, and what is wrong with its money. */
import { earliest, type Instant } from "../base/time.ts"
import { type CheckoutState, hasStopped, isByCard, isUndecided } from "../booking/checkout-state.ts"
import { type MoneyProblem, moneyProblemsOf, type Problem } from "../money/problems.ts"
import type { Remedy } from "../money/remedies.ts"
import { isStuck } from "../payment/documents.ts"
import { blockKey } from "../payment/incident.ts"
import { readable } from "../store/collection.ts"

export const isMoneyProblem = (problem: Problem): problem is MoneyProblem => "isQuiet" in problem

const irregularities = new Set(["amount_mismatch", "currency_mismatch", "part_refunded", "disputed"])

const remediesForStop = (
  { bookingStatus, stored }: CheckoutState,
  reason: string,
): ReadonlyArray<Remedy["command"]> => {
  if (isUndecided(bookingStatus))
    return irregularities.has(reason) ? ["accept", "refund", "cancel", "release"] : ["retry", "cancel", "release"]
  if (isStuck(readable(stored.request).state)) return ["retry"]
  return reason === "captured_after_release" ? ["refund", "accept"] : ["accept"]
}

/** A payment stops for one reason at a time, so that reason is also the problem's key. */
const stop = (checkout: CheckoutState, reason: string, departsAt: Instant | null): Problem => {
  const { status, amountMinor = null, captureBefore = null } = readable(checkout.stored.saga)
  return {
    key: reason,
    reason,
    amountMinor,
    deadline: earliest(departsAt, status === "CAPTURED" ? null : captureBefore),
    about: null,
    code: readable(checkout.stored.request).lastErrorCode ?? null,
    commands: remediesForStop(checkout, reason).map((command) => ({ command, as: null })),
  }
}

const blocked = (damage: string): Problem => ({
  key: blockKey(damage),
  reason: "settlement_blocked",
  amountMinor: null,
  deadline: null,
  about: null,
  code: damage,
  commands: [{ command: "retry", as: null }],
})

/** In the order in which to deal with them. `departsAt` is only for the deadline of a payment that has stopped. */
export const problemsOf = (checkout: CheckoutState, departsAt: Instant | null = null): ReadonlyArray<Problem> => {
  const { incident, stored } = checkout
  const isAccepted = ({ key }: Problem): boolean => incident.problems.some((told) => told.key === key && !told.open)
  const all = isByCard(checkout) && checkout.moneyBack !== null ? moneyProblemsOf(checkout.moneyBack) : []
  const money = all.filter((problem) => problem.reason !== "disputed" || !isAccepted(problem))
  const damage = incident.blockedBy ?? (checkout._tag === "Damaged" ? "record_undecodable" : null)
  if (damage !== null) return [blocked(damage), ...money]

  const disputes = isByCard(checkout) ? (checkout.moneyBack?.books.disputes ?? []) : []
  const reason =
    isUndecided(checkout.bookingStatus) && disputes.some(({ state }) => state !== "WON")
      ? "disputed"
      : (incident.reasons.at(-1) ?? readable(stored.request).lastErrorCode ?? "frozen")
  // A dispute that keeps a booking from being confirmed is one problem, and not two.
  const isListed = reason === "disputed" && money.some((problem) => problem.reason === reason)
  if (!hasStopped(checkout) || isListed) return money
  const comesFirst = ({ commands, reason: each }: Problem): boolean => commands.length > 0 && each !== "disputed"
  return [...money.filter(comesFirst), stop(checkout, reason, departsAt), ...money.filter((each) => !comesFirst(each))]
}

/** A command as an operator types it after the checkout's id. */
export const flagsOf = ({ key }: Problem, { as }: Remedy): string =>
  `--problem ${key}${as === null ? "" : ` --as ${as}`}`
