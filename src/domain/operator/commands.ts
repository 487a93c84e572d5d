/** Whether each of an operator's commands applies to a checkout, and what it then changes. */
import * as Result from "effect/Result"
import { Refused } from "../base/errors.ts"
import type { Moment } from "../base/policy.ts"
import { hasDeparted, type Instant } from "../base/time.ts"
import { cancel, type Changes, type Decided, notApplicable, wrongStatus } from "../booking/changes.ts"
import {
  type CardCheckout,
  type CheckoutState,
  hasReservation,
  isByCard,
  isUndecided,
  moneyBackOf,
  needsOperator,
  type SoundCheckout,
} from "../booking/checkout-state.ts"
import type { AcceptInput } from "../booking/input.ts"
import { hasLostItsSeats, holdMismatch } from "../booking/seats.ts"
import type { MoneyBack } from "../money/money-back.ts"
import { planWork } from "../money/plan.ts"
import { type MoneyProblem, moneyProblemsOf, type Problem } from "../money/problems.ts"
import { collectNow, type Remedy } from "../money/remedies.ts"
import { freshRequest, isStuck } from "../payment/documents.ts"
import { acknowledge, close, forget, markAccepted, raiseOnce } from "../payment/incident.ts"
import { type Intent, keptMinor } from "../payment/intent.ts"
import { irregularityOf } from "../payment/proof.ts"
import { readable } from "../store/collection.ts"
import { flagsOf, isMoneyProblem, problemsOf } from "./problems.ts"

/** Why a decision about money cannot be made. */
type NoDecision = "not_applicable" | "refund_unexplained" | "record_undecodable"

type Choice<A> = Result.Result<A, Refused<NoDecision>>

const choices = (why: string, problems: ReadonlyArray<Problem>): Choice<never> => {
  const commands = problems.flatMap((problem) =>
    problem.commands.length === 0
      ? [`nothing for ${problem.key}, which closes by itself`]
      : problem.commands.map((each) => `${each.command} ${flagsOf(problem, each)}`),
  )
  return notApplicable(commands.length === 0 ? "no problem is open" : `${why}. The choices are: ${commands.join("; ")}`)
}

/** The one problem that an operator has named. */
const named = (problems: ReadonlyArray<Problem>, key: string): Choice<Problem> => {
  const exact = problems.filter((problem) => problem.key === key)
  const [found, ...others] = exact.length > 0 ? exact : problems.filter(({ reason }) => reason === key.toLowerCase())
  if (found === undefined) return choices("no open problem has that key", problems)
  return others.length === 0 ? Result.succeed(found) : choices("several problems have that reason", problems)
}

const isEndedBy = ({ commands }: Problem, command: Remedy["command"], as: Remedy["as"] = null): boolean =>
  commands.some((each) => each.command === command && each.as === as)

/** The problem that was named, or else every problem that the command can end. */
const targetsOf = (
  problems: ReadonlyArray<Problem>,
  command: "retry" | "recover",
  key?: string,
): Choice<ReadonlyArray<Problem>> =>
  key === undefined
    ? Result.succeed(problems.filter((problem) => isEndedBy(problem, command)))
    : Result.flatMap(named(problems, key), (problem) =>
        isEndedBy(problem, command)
          ? Result.succeed([problem])
          : choices(`${command} does not end that problem`, [problem]),
      )

/**
 * Records what these remedies decide. What an unexplained refund was for changes what is owed, so the oldest such
 * question comes before any other decision about the money.
 */
const applyRemedies = (
  checkout: CardCheckout,
  problems: ReadonlyArray<MoneyProblem>,
  { command, as }: Remedy,
  now: Instant,
): Choice<MoneyBack> =>
  Result.gen(function* () {
    let moneyBack = moneyBackOf(checkout)
    const [first] = moneyProblemsOf(moneyBack)
    if (first?.reason === "refund_unexplained" && first.key !== problems[0]?.key)
      return yield* Result.fail(new Refused({ reason: "refund_unexplained" }))
    for (const remedy of problems.flatMap(({ commands }) => commands)) {
      if (remedy.command === command && remedy.as === as) moneyBack = yield* remedy.decide(moneyBack, now)
    }
    return planWork(moneyBack, now)
  })

export interface Retry {
  readonly problem?: string | undefined
  /** Only when an operator has named this very payment may a card be charged late, or a failed refund be repeated. */
  readonly isForOnePayment: boolean
  readonly departsAt: Instant | null
}

/**
 * The incident is closed before the retry has done its work, so a poll is scheduled with it. If the command then fails,
 * reconciliation either finishes the work or signals again. A request that is still open keeps its attempts.
 */
const reopen = (
  checkout: CheckoutState,
  { isForOnePayment, departsAt }: Retry,
  { now, policy }: Moment,
): Decided<"not_applicable" | "hold_mismatch"> => {
  const { sagaId, stored, incident } = checkout
  const { state, createdAt = now } = readable(stored.request)
  const isPending = isUndecided(checkout.bookingStatus)
  if (!needsOperator(checkout) && state !== "REQUESTED") return notApplicable("nothing is stalled, frozen or overdue")
  if (isPending && hasLostItsSeats(checkout)) return Result.fail(holdMismatch(checkout))
  return Result.succeed({
    ...(readable(stored.saga).status === "FROZEN" ? { sagaStatus: "AUTHORIZED" } : {}),
    ...(isPending || incident.blockedBy !== null ? { pollAt: now + policy.recheckMs } : {}),
    request: {
      // The id and the date are written too, which repairs a request that froze because they did not decode.
      ...(isStuck(state) ? { ...freshRequest, sagaId, createdAt } : {}),
      ...(isForOnePayment && hasDeparted(departsAt, now) ? { lateCaptureApprovedAt: now } : {}),
    },
    incident: forget(incident),
  })
}

/** Without a key, a retry leaves a guess of format 2 alone, because sending that is more money and not a repeat. */
const isRetried = ({ reason }: MoneyProblem, { problem, isForOnePayment }: Retry): boolean =>
  problem !== undefined || (reason !== "refund_guessed" && (isForOnePayment || reason !== "refund_failed"))

/** The changes name the capture request exactly when the payment itself is being tried again. */
export const onRetry = (
  checkout: CheckoutState,
  command: Retry,
  moment: Moment,
): Decided<NoDecision | "hold_mismatch"> =>
  Result.gen(function* () {
    const { bookingStatus, stored, incident } = checkout
    const targets = yield* targetsOf(problemsOf(checkout), "retry", command.problem)
    const refunds = targets.filter(isMoneyProblem).filter((problem) => isRetried(problem, command))
    const canReopen =
      isUndecided(bookingStatus) || isStuck(readable(stored.request).state) || incident.blockedBy !== null
    const reopens = canReopen && (command.problem === undefined || refunds.length === 0)
    const changes = reopens ? yield* reopen(checkout, command, moment) : {}
    if (!isByCard(checkout) || refunds.length === 0)
      return reopens
        ? changes
        : yield* notApplicable(`the booking is ${bookingStatus}, and nothing is stuck or has failed`)
    return {
      ...changes,
      moneyBack: yield* applyRemedies(checkout, refunds, { command: "retry", as: null }, moment.now),
    }
  })

/** The organization bears what was undecided, and what it owes is tried for at once. */
export const onRecover = (checkout: CheckoutState, key: string | undefined, now: Instant): Decided<NoDecision> =>
  Result.gen(function* () {
    if (checkout._tag === "Damaged") return yield* Result.fail(checkout.damage)
    const targets = (yield* targetsOf(problemsOf(checkout), "recover", key)).filter(isMoneyProblem)
    const moneyBack = isByCard(checkout)
      ? yield* applyRemedies(checkout, targets, { command: "recover", as: null }, now)
      : null
    if (moneyBack === null || (targets.length === 0 && moneyBack.debt === null))
      return yield* notApplicable("the organization owes nothing")
    return { moneyBack: yield* collectNow.decide(moneyBack, now) }
  })

/** The command itself changes nothing. It goes on to cancel the intent, and the checkout then follows Stripe's word. */
export const onCancel = (checkout: CheckoutState): Decided<"not_applicable" | "record_undecodable"> => {
  if (checkout._tag === "Damaged") return Result.fail(checkout.damage)
  switch (checkout.bookingStatus) {
    case "PENDING":
    case "CANCELED":
      return Result.succeed({})
    case "CONFIRMED":
    case "REFUNDED":
      return notApplicable(`the booking is ${checkout.bookingStatus}; use cancel-booking or refund`)
  }
}

interface Accept<E> extends AcceptInput {
  /** The checkout before the command read Stripe. Its problems are those that the operator can have seen. */
  readonly before: CheckoutState
  /** What came of that read. */
  readonly intent: Result.Result<Intent | null, E>
}

/** One `accept` makes one decision, so it never picks among problems or answers, or takes one that nobody has seen. */
const problemToAccept = (checkout: SoundCheckout, { problem: key, as, before }: Accept<unknown>): Choice<Problem> =>
  Result.gen(function* () {
    if (checkout.incident.blockedBy !== null)
      return yield* notApplicable("settlement is blocked; repair what inspect names, then retry")
    const problems = problemsOf(checkout)
    const [only, ...others] = key === undefined ? problems : [yield* named(problems, key)]
    if (only === undefined || others.length > 0) return yield* choices("several problems are open", problems)
    if (!isEndedBy(only, "accept", as))
      return yield* choices(as === undefined ? "accept alone does not end it" : "that is no answer to it", [only])
    const isNew = key !== only.key && !problemsOf(before).some((each) => each.key === only.key)
    return isNew ? yield* choices("Stripe has only now shown this problem", problems) : only
  })

/** The booking is confirmed at the next read of Stripe, provided that Stripe still has the amount that was accepted. */
const acceptAmount = (checkout: SoundCheckout, intent: Intent | null): Decided<"not_applicable"> => {
  const reason = intent !== null && isByCard(checkout) ? irregularityOf(intent, checkout.saga.value) : null
  if (intent === null || reason === null) return notApplicable("the payment has not succeeded irregularly")
  return Result.succeed({
    saga: { acceptedMinor: keptMinor(intent) },
    incident: { ...acknowledge(checkout.incident, reason), paymentOpen: true },
  })
}

export const onAccept = <E>(
  checkout: CheckoutState,
  command: Accept<E>,
  now: Instant,
): Result.Result<Changes, E | Refused<NoDecision>> =>
  Result.gen(function* () {
    if (checkout._tag === "Damaged") return yield* Result.fail(checkout.damage)
    const { incident, bookingStatus } = checkout
    const problem = yield* problemToAccept(checkout, command)
    // A decision about an amount is made only on what Stripe has just said.
    const intent = isMoneyProblem(problem) || isUndecided(bookingStatus) ? yield* command.intent : null
    if (isMoneyProblem(problem) && problem.reason !== "disputed" && isByCard(checkout))
      return {
        moneyBack: yield* applyRemedies(checkout, [problem], { command: "accept", as: command.as ?? null }, now),
        // The answer may end the booking, which takes a read of Stripe. If the command's own fails, a sweep makes it.
        pollAt: now,
      }
    const changes: Changes = isUndecided(bookingStatus)
      ? yield* acceptAmount(checkout, intent)
      : { incident: isMoneyProblem(problem) ? incident : close(incident) }
    return { ...changes, incident: markAccepted(changes.incident ?? incident, problem.key) }
  })

/** Nobody has asked Stripe, so reconciliation polls the intent, and signals any money that turns out to have moved. */
const release = (checkout: CheckoutState, { now, policy }: Moment): Changes => {
  const { stored, incident } = checkout
  const { status, paymentIntentId = null } = readable(stored.saga)
  const disputes = isByCard(checkout) ? checkout.moneyBack?.books.disputes : undefined
  const isDisputed = disputes?.some(({ state }) => state !== "WON") ?? incident.reasons.includes("disputed")
  const isCharged = status === "CAPTURED" && hasReservation(stored) && !isDisputed
  return {
    ...cancel(checkout, "released"),
    evenIfUncounted: true,
    pollAt: paymentIntentId === null ? null : now + policy.recheckMs,
    incident: isCharged ? raiseOnce(incident, "captured_after_release") : close(incident),
  }
}

/** Release is the last resort, so it also works on a checkout that is damaged. */
export const onRelease = (checkout: CheckoutState, moment: Moment): Decided<"not_applicable"> => {
  switch (checkout.bookingStatus) {
    case "PENDING":
      return Result.succeed(release(checkout, moment))
    case "CONFIRMED":
      return !hasReservation(checkout.stored) && !needsOperator(checkout)
        ? notApplicable("the payment is captured, and holds no seats")
        : Result.succeed(release(checkout, moment))
    case "CANCELED":
    case "REFUNDED":
      return wrongStatus(checkout)
  }
}
