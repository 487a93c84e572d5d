/**
 * The steps that the explorer puts in every order. Each gives false if it did nothing. A sequence has one
 * fault at most, since the seeds are the ones that mix faults. A step with `needsSequel` matters only for what
 * comes after it, so it is not tried in the last place.
 */
import { Effect, Result } from "effect"
import { cancelBooking, cancelDeparture, changeBooking, inspectCheckout, refundBooking } from "../../src/index.ts"
import { isOpen, isWaiting, lossOf } from "../../src/testing/simulator/model/books.ts"
import { hostAsks } from "../../src/testing/simulator/people/afterwards.ts"
import {
  dashboardRefund,
  failures,
  openings,
  reversalByHand,
  turns,
  verdicts,
} from "../../src/testing/simulator/people/deeds.ts"
import { runCommand, truthfulChoices } from "../../src/testing/simulator/people/operator.ts"
import { timetable } from "../../src/testing/simulator/people/sellers.ts"
import { calm } from "../../src/testing/simulator/platform/weather.ts"
import { sweepAfter } from "../../src/testing/simulator/wind-down.ts"

const minuteMs = 60_000

/** The steps are this far apart. */
export const gapMs = 10 * minuteMs

/** What the steps' conditions may ask about. They only save time, by leaving out steps that could do nothing. */
export const situationOf = ({ platform, sagaId, intentId }) => {
  const { stripe, model, weather } = platform
  const books = stripe.intent(intentId)
  const { status, payment } = model.sales.get(sagaId)
  const owed = payment.ledger.owedToCustomer(books)
  const hasFault = weather !== calm || stripe.shortAccounts.size > 0 || stripe.isPlatformShort
  return {
    books,
    owed,
    hasFault,
    isLive: status === "CONFIRMED",
    left: payment.ledger.roomIn(books) - owed,
    live: books.refunds.filter((each) => each.status !== "failed").length,
    dispute: books.disputes[0],
    hasProblem: model.evidence.read("paymentIncidents", sagaId)?.open === true,
    isUnfinished:
      model.evidence.read("paymentSagas", sagaId).nextCheckAt instanceof Date || books.refunds.some(isWaiting),
  }
}

const step = (when, play) => ({ when, play })

const refund =
  (refundMinor, borneBy) =>
  ({ platform, sagaId }) =>
    hostAsks(
      platform,
      sagaId,
      { kind: "refund", refundMinor, borneBy },
      refundBooking({ sagaId, key: `key-${platform.time.now}`, amountMinor: refundMinor, borneBy }),
      1,
    )

const cancel = ({ platform, sagaId }) => {
  const terms = { cause: "customer", refundMinor: 1500, borneBy: "organization" }
  return hostAsks(platform, sagaId, { kind: "cancel", ...terms }, cancelBooking({ sagaId, ...terms }), 1)
}

const change = ({ platform, sagaId }) => {
  const { place } = platform.model.sales.get(sagaId)
  const to = timetable[place.date === timetable[1].date ? 3 : 1]
  const terms = { refundMinor: "all", borneBy: "organization" }
  const program = changeBooking({ sagaId, key: `key-${platform.time.now}`, ...to, ...terms })
  return hostAsks(platform, sagaId, { kind: "change", moveTo: { ...place, ...to }, ...terms }, program, 1)
}

const storm = ({ platform, sagaId }) =>
  Effect.as(platform.request("storm", cancelDeparture(platform.model.sales.get(sagaId).place)), true)

const deed =
  (what) =>
  ({ platform, intentId }) =>
    Effect.sync(() => platform.does(what, intentId))

/** Enough sweeps for a refund's attempts to run out, and then one after a debt has become overdue. */
const aDayPasses = Effect.fnUntraced(function* ({ platform }) {
  for (let sweeps = platform.weather.outage === null ? 1 : platform.policy.maxAttempts; sweeps > 0; sweeps--)
    yield* sweepAfter(platform, 65 * minuteMs, "reconcile")
  yield* sweepAfter(platform, 25 * 60 * minuteMs, "reconcile")
  return true
})

/** A refund of 1000 meets a fault that lasts only as long as the request. */
const refundMeets = (fault) => ({
  when: ({ left, dispute }) => left >= 1000 && dispute === undefined,
  play: Effect.fnUntraced(function* (scene) {
    scene.platform.weather = { ...calm, ...fault }
    const isDone = yield* refund(1000, "organization")(scene)
    scene.platform.weather = calm
    return isDone
  }),
  isFault: true,
  needsSequel: true,
})

/** A fault that lasts until `heal`, or to the end of the sequence. */
const fault = (begin) => ({
  when: () => true,
  play: ({ platform }) => Effect.sync(() => (begin(platform), true)),
  isFault: true,
  needsSequel: true,
})

const heal = Effect.fnUntraced(function* ({ platform }) {
  platform.weather = calm
  platform.stripe.shortAccounts.clear()
  platform.atStripe("operator", "tops up", (stripe) => stripe.completeRefunds())
  yield* sweepAfter(platform, 65 * minuteMs, "reconcile")
  return true
})

/** The operator gives this command for the first problem that offers it. */
const command = (name, answers = [null]) =>
  step(
    ({ hasProblem }) => hasProblem,
    Effect.fnUntraced(function* ({ platform, sagaId }) {
      const shown = yield* platform.request("operator", inspectCheckout({ sagaId }))
      for (const problem of Result.getOrNull(shown)?.problems ?? []) {
        const choice = truthfulChoices(platform, sagaId, problem).find(
          (each) => each.command === name && answers.includes(each.as),
        )
        if (choice !== undefined) return Result.isSuccess(yield* runCommand(platform, sagaId, problem, choice))
      }
      return false
    }),
  )

const hasRoom = ({ left }) => left >= 1000
const mayPromiseAll = ({ left, owed }) => left + owed > 0
const canRefund = ({ books }) => books.received - books.refunded >= 1000
const isOwed = (now) => canRefund(now) && now.owed > 0 && now.left > 0
const isUndisputed = ({ dispute }) => dispute === undefined
const isDisputed = ({ dispute }) => dispute !== undefined && isOpen(dispute)
const isChargeback = (now) => isDisputed(now) && !now.dispute.status.startsWith("warning")
const heldUp = (of) => ({ heldUp: { of, forMs: 1.5 * gapMs } })

export const steps = {
  refund: step(hasRoom, refund(1000, "organization")),
  "refund-platform": step(hasRoom, refund(1000, "platform")),
  all: step(mayPromiseAll, refund("all", "organization")),
  "all-platform": step(mayPromiseAll, refund("all", "platform")),
  cancel: step(({ isLive, left }) => isLive && left >= 1500, cancel),
  change: step(({ isLive }) => isLive, change),
  storm: step(({ isLive }) => isLive, storm),

  "refund-late": refundMeets(heldUp("stripe.refund")),
  "reversal-late": refundMeets(heldUp("stripe.reverse")),
  "refund-unknown": refundMeets({ outage: { of: "stripe.refund", from: 0, until: Infinity } }),
  "refund-refused": refundMeets({ refused: 1 }),

  dashboard: step(canRefund, deed(dashboardRefund(1000, false, "separate"))),
  "dashboard-reversed": step(canRefund, deed(dashboardRefund(1000, true, "separate"))),
  "dashboard-pays": step(isOwed, deed(dashboardRefund(1000, false, "pays_what_is_owed"))),
  "dashboard-pays-reversed": step(isOwed, deed(dashboardRefund(1000, true, "pays_what_is_owed"))),
  "dashboard-rest": step(canRefund, deed(dashboardRefund(undefined, true, "pays_what_is_owed"))),
  reverse: step(({ books }) => books.transfer.reversed <= 3000, deed(reversalByHand(1000))),

  fail: step(({ live }) => live > 0, deed(failures.fail)),
  "fail-oldest": step(({ live }) => live > 1, deed(failures["fail-oldest"])),
  dispute: step(isUndisputed, deed(openings.dispute)),
  "dispute-part": step(isUndisputed, deed(openings["dispute-part"])),
  inquiry: { ...step(isUndisputed, deed(openings.inquiry)), needsSequel: true },
  win: step(isDisputed, deed(verdicts.win)),
  lose: step(isChargeback, deed(verdicts.lose)),
  "lose-part": step(isChargeback, deed(verdicts["lose-part"])),
  prevent: step(isDisputed, deed(verdicts.prevent)),
  appeal: step(isChargeback, (scene) =>
    Effect.andThen(Effect.andThen(deed(turns.answer)(scene), Effect.sleep(gapMs)), deed(turns.appeal)(scene)),
  ),
  escalate: step(({ dispute }) => dispute?.status.startsWith("warning"), deed(turns.escalate)),
  "late-win": step(({ dispute }) => dispute?.status === "lost" && lossOf(dispute) > 0, deed(turns["late-win"])),

  outage: fault((platform) => (platform.weather = { ...calm, outage: { of: "stripe", from: 0, until: Infinity } })),
  "lose-webhooks": fault((platform) => (platform.weather = { ...calm, isUnsubscribed: true })),
  "organization-short": fault(({ stripe }) => stripe.shortAccounts.add("acct_tour")),
  "platform-short": fault(({ stripe }) => (stripe.isPlatformShort = true)),
  heal: { ...step(({ hasFault, isUnfinished }) => hasFault && isUnfinished, heal), needsSequel: true },
  day: step(({ isUnfinished }) => isUnfinished, aDayPasses),

  retry: command("retry"),
  recover: command("recover"),
  accept: command("accept"),
  "give-up": command("accept", ["given_up"]),
  "paid-elsewhere": command("accept", ["paid_elsewhere"]),
  explain: command("accept", ["pays_what_is_owed", "separate"]),
}
