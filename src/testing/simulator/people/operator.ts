/** The operator, who does what `status` and `inspect` say, and answers every question truthfully. */
import * as Effect from "effect/Effect"
import * as Result from "effect/Result"
import { Refused } from "../../../domain/base/errors.ts"
import { hourMs, minuteMs } from "../../../domain/base/time.ts"
import { rebuildCatalog } from "../../../programs/catalog/rebuild-catalog.ts"
import { inspectCheckout } from "../../../programs/operator/inspect-checkout.ts"
import { listIncidents } from "../../../programs/operator/list-incidents.ts"
import { acceptPayment, cancelPayment, recoverPayment, releaseBooking } from "../../../programs/operator/resolve.ts"
import { retryPayment } from "../../../programs/operator/retry.ts"
import { refundBooking } from "../../../programs/refunds/refund-booking.ts"
import type { TestServices } from "../../world.ts"
import type { RawInspection, RawProblem } from "../model/evidence.ts"
import type { Answer } from "../model/payment.ts"
import { BrokenRule, demand } from "../model/rule.ts"
import type { Asked } from "../model/sale.ts"
import type { Platform } from "../platform/platform.ts"
import { turns, verdicts } from "./deeds.ts"

const rule = "inspect's advice closes an incident"

export type Choice = RawProblem["commands"][number]

/** Runs a command that has no excuse to fail. */
export const operate = Effect.fnUntraced(function* <A, E>(
  platform: Platform,
  program: Effect.Effect<A, E, TestServices>,
): Effect.fn.Return<A> {
  const result = yield* platform.request("operator", program, null, hourMs)
  if (result !== null && Result.isSuccess(result)) return result.success
  throw new BrokenRule(rule, `A command failed: ${String(result?.failure)}`)
})

/** The commands that end a problem, without the answer that would be a lie. */
const truthfulChoices = ({ model }: Platform, sagaId: string, problem: RawProblem): ReadonlyArray<Choice> => {
  const meant = model.sales.get(sagaId)?.payment.ledger.meanings.get(problem.about ?? "")
  return problem.commands.filter(({ as }) => problem.reason !== "refund_unexplained" || as === meant)
}

/** Each problem that `inspect` has shown, with each command that could be given for it now. */
export const remediesFor = (
  platform: Platform,
  sagaId: string,
  shown: Result.Result<RawInspection, unknown> | null,
): ReadonlyArray<readonly [RawProblem, Choice]> => {
  const problems = shown !== null && Result.isSuccess(shown) ? shown.success.problems : []
  // Questions about refunds are answered oldest first, since a later refund can pay only what an earlier one has left.
  const question = problems.find(({ reason }) => reason === "refund_unexplained")
  const inTurn = problems.filter((problem) => problem.reason !== "refund_unexplained" || problem === question)
  return inTurn.flatMap((problem) =>
    truthfulChoices(platform, sagaId, problem).map((choice) => [problem, choice] as const),
  )
}

/** Runs one of a problem's commands. It gives null if no answer comes. */
export const runCommand = (
  platform: Platform,
  sagaId: string,
  problem: RawProblem,
  { command, as }: Choice,
): Effect.Effect<Result.Result<unknown, unknown> | null> => {
  platform.timeline.note("operator", () => `${command} ${problem.key}${as === null ? "" : ` as ${as}`}`)
  const remedy = `${command}${as === null ? "" : ` as ${as}`}`
  platform.count(`command: ${remedy}`)
  const give = (program: Effect.Effect<unknown, unknown, TestServices>, asked: Asked | Answer) =>
    Effect.map(platform.request("operator", program, asked), (result) => {
      const kind = problem.key.includes(".debt") ? "overdue debt" : problem.reason
      if (result !== null && Result.isSuccess(result)) platform.count(`${kind}: ${remedy}`)
      return result
    })
  if (command === "refund") {
    const program = refundBooking({ sagaId, key: `key-${platform.diceOf("keys").word()}`, amountMinor: "all" })
    return give(program, { kind: "refund", refundMinor: "all", borneBy: "organization" })
  }
  const about = { sagaId, problem: problem.key }
  const programs: Readonly<Record<string, () => Effect.Effect<unknown, unknown, TestServices>>> = {
    retry: () => retryPayment(about),
    recover: () => recoverPayment(about),
    accept: () => acceptPayment({ ...about, ...(as !== null && { as: as as "separate" }) }),
    cancel: () => cancelPayment({ sagaId }),
    release: () => releaseBooking({ sagaId }),
  }
  const program = programs[command]
  if (program === undefined) throw new BrokenRule(rule, `There is no command ${command}`)
  return give(program(), { problem, as })
}

/** One `accept` makes one decision, so it must be refused if it does not say which. */
const demandNoGuess = Effect.fnUntraced(function* (
  platform: Platform,
  sagaId: string,
  open: ReadonlyArray<RawProblem>,
) {
  const choices = open.flatMap(({ commands }) => commands.filter(({ command }) => command === "accept"))
  if (choices.length < 2) return
  const result = yield* platform.request("operator", acceptPayment({ sagaId }))
  const isRefused = result !== null && Result.isFailure(result) && result.failure instanceof Refused
  demand(isRefused, "one accept makes one decision", sagaId, open)
})

/** Reconciliation goes on while the operator waits, and may be what they are waiting for. So may the bank. */
const waitADay = Effect.fnUntraced(function* (platform: Platform, intentId: string) {
  yield* Effect.sleep(25 * hourMs)
  platform.fire("reconcile")
  yield* Effect.sleep(5 * minuteMs)
  platform.does(platform.diceOf(`bank ${intentId}`).pick(Object.values(verdicts)), intentId)
})

/** Takes one step for one payment. A payment can have several problems, and each needs a step of its own. */
const takeStep = Effect.fnUntraced(function* (platform: Platform, sagaId: string) {
  const dice = platform.diceOf(`operator ${sagaId}`)
  const shown = yield* operate(platform, inspectCheckout({ sagaId }))
  platform.model.judgeAtRest(sagaId, shown)
  if (!shown.incidentOpen) return
  const { first, command, why } = shown.advice
  platform.timeline.note("operator", () => `inspect ${sagaId}: ${why}`)
  platform.count(`advice: ${first === null ? "" : `${first}, then `}${command}`)
  const problem = shown.problems.find(({ key }) => key === shown.advice.problem) ?? shown.problems[0]
  if (problem === undefined || first === "repair") throw new BrokenRule(rule, `${sagaId}: ${why}`)
  if (dice.chance(0.3)) yield* demandNoGuess(platform, sagaId, shown.problems)

  const id = shown.stripe?.id ?? ""
  if (first === "capture_in_dashboard")
    return void platform.atStripe("operator", `captures ${id}`, (fake) => fake.capture(id))
  if (first === "review_in_dashboard")
    return void platform.atStripe("operator", `approves ${id}`, (fake) => fake.approveReview(id))
  if (problem.reason === "refund_delayed")
    return void platform.atStripe("operator", "tops up, and the customers act", (fake) => fake.completeRefunds())
  if (first === "answer_dispute") platform.does(turns.answer, id)

  // Where a problem about money offers a choice, an operator sometimes takes another than the one that is advised.
  const choices = truthfulChoices(platform, sagaId, problem)
  const isFree = shown.booking?.status !== "PENDING" && dice.chance(0.5)
  const isAboutCapture = problem.key === problem.reason && command !== null
  const advised = isAboutCapture
    ? [{ command, as: null }]
    : choices.filter((each) => isFree || each.command === command)
  if (first === "wait" || advised.length === 0) {
    yield* waitADay(platform, id)
    if (command === "retry") yield* platform.request("operator", retryPayment({ sagaId }))
    return
  }
  const choice = dice.pick(advised)
  const result = yield* runCommand(platform, sagaId, problem, choice)
  if (result !== null && Result.isSuccess(result)) return
  // These answers are refused for up to a day, while a refund that was sent may still land.
  const mayWait = choice.as !== null && choice.as !== "separate" && result?.failure instanceof Refused
  demand(mayWait, rule, "A command that was offered failed:", String(result?.failure))
  yield* waitADay(platform, id)
})

/** Takes a step for each open incident, and says whether there was any. */
export const attendIncidents = Effect.fnUntraced(function* (platform: Platform): Effect.fn.Return<boolean> {
  const open = platform.model.evidence.list("paymentIncidents").filter(({ data }) => data.open)
  // A payment that has stopped is listed even if its incident is not open.
  const isUndecided = [...platform.model.sales.values()].some(({ status }) => status === "PENDING")
  const { payments, catalog } =
    platform.isOnlyAboutMoney && !isUndecided
      ? { payments: open.map(({ id }) => ({ sagaId: id })), catalog: [] }
      : yield* operate(platform, listIncidents)
  for (const { sagaId } of payments) {
    const isSignalled = platform.model.sales.get(sagaId)?.signals.length !== 0
    demand(isSignalled, "an operator is told", sagaId, "has an incident and no signal")
    yield* takeStep(platform, sagaId)
    yield* Effect.sleep(minuteMs)
  }
  for (const { listingId } of catalog) yield* operate(platform, rebuildCatalog({ listingId }))
  return payments.length + catalog.length > 0
})
