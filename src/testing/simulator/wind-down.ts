/**
 * The end of a run: the faults stop, the sweeps and the operator finish what is left, and the model judges the result.
 */
import * as Arr from "effect/Array"
import * as Effect from "effect/Effect"
import { hourMs, minuteMs } from "../../domain/base/time.ts"
import { rebuildCatalog } from "../../programs/catalog/rebuild-catalog.ts"
import { checkRecordsAndStripe } from "../../programs/operator/check.ts"
import { inspectCheckout } from "../../programs/operator/inspect-checkout.ts"
import { isOpen, isWaiting } from "./model/books.ts"
import type { Evidence } from "./model/evidence.ts"
import { demand } from "./model/rule.ts"
import { verdicts } from "./people/deeds.ts"
import { attendIncidents, operate } from "./people/operator.ts"
import { browse } from "./people/visitors.ts"
import type { Platform } from "./platform/platform.ts"
import { sweepAfter } from "./platform/sweeps.ts"
import { calm } from "./platform/weather.ts"

const hasOpenCapture = ({ model: { evidence } }: Platform): boolean =>
  evidence.list("paymentCaptureRequests").some(({ data }) => data.state === "REQUESTED")

const isWithOperator = (evidence: Evidence, id: string): boolean =>
  evidence.read("paymentIncidents", id)?.open === true ||
  evidence.read("paymentSagas", id)?.status === "FROZEN" ||
  /FROZEN|STALLED/.test(evidence.read("paymentCaptureRequests", id)?.state ?? "")

/** When the package next has something to do that no operator is being asked about. */
const nextWorkAt = (platform: Platform): number => {
  const { evidence } = platform.model
  if (hasOpenCapture(platform) || evidence.list("departureCancellations").some(({ data }) => data.open)) return 0
  const unattended = evidence.list("paymentSagas").filter(({ id }) => !isWithOperator(evidence, id))
  return Math.min(...unattended.map(({ data }) => data.nextCheckAt?.getTime() ?? Infinity))
}

/** Sweeps until no such work is left. A stored failure can hold work up for a day, so the later gaps are long. */
const comeToRest = Effect.fnUntraced(function* (platform: Platform) {
  const { triggerGraceMs, leaseMs, maxAttempts } = platform.policy
  for (let round = 0; round < 4 * (maxAttempts + 2) && nextWorkAt(platform) < Infinity; round++) {
    const leastMs = (round + 1) % (maxAttempts + 2) === 0 ? 25 * hourMs : Math.max(triggerGraceMs, leaseMs)
    const names = hasOpenCapture(platform) ? (["redrive", "reconcile"] as const) : (["reconcile"] as const)
    yield* sweepAfter(platform, Math.max(leastMs, nextWorkAt(platform) - platform.time.now), ...names)
  }
  demand(nextWorkAt(platform) === Infinity, "the sweeps finish what was left", "Work is still due after four days")
})

/** Whether a catalogue event has no receipt, or the departure on show has stopped selling. */
const catalogNeedsSweep = ({ model: { evidence }, database, time }: Platform): boolean =>
  evidence
    .list("outbox")
    .some(
      ({ id, data }) => data.type.startsWith("listing.") && database.get(`catalogProjections/${id}`) === undefined,
    ) ||
  evidence
    .list("experiences")
    .some(({ data: { bookableUntil } }) => bookableUntil instanceof Date && bookableUntil.getTime() <= time.now)

/** Judges the balances of each payment from which money has gone back, or may yet. */
const inspectPayments = Effect.fnUntraced(function* (platform: Platform) {
  const { model } = platform
  for (const { id, payment } of model.sales.values()) {
    if (payment.ledger.promises.length + (model.evidence.intentOf(id)?.disputes.length ?? 0) > 0)
      model.judgeAtRest(id, yield* operate(platform, inspectCheckout({ sagaId: id })))
  }
})

/** The bank decides one open dispute of each payment. This says whether there was any. */
const banksDecide = (platform: Platform): boolean => {
  const disputed = platform.stripe.intents().filter(({ disputes }) => disputes.some(isOpen))
  for (const { id } of disputed) platform.does(platform.diceOf(`bank ${id}`).pick(Object.values(verdicts)), id)
  return disputed.length > 0
}

const maxOperatorRounds = 30

const finishEverything = Effect.fnUntraced(function* (platform: Platform) {
  const { evidence } = platform.model
  for (let round = 0; ; round++) {
    yield* comeToRest(platform)
    if (!platform.isOnlyAboutMoney && catalogNeedsSweep(platform))
      yield* sweepAfter(platform, platform.policy.triggerGraceMs, "catalog")
    // Listing the incidents takes five queries, so in most runs it is done only if the store shows one.
    const seemsOpen =
      evidence.list("bookings").some(({ id }) => isWithOperator(evidence, id)) ||
      platform.database.list("catalogIncidents").length > 0
    if (!(seemsOpen || platform.diceOf("operator").chance(0.05)) || !(yield* attendIncidents(platform))) {
      yield* inspectPayments(platform)
      if (!banksDecide(platform)) return
    }
    demand(round < maxOperatorRounds, "inspect's advice closes an incident", "An incident is still open")
    yield* Effect.sleep(minuteMs)
  }
})

/** A sweep first finishes a round that was cut short, which may be past a listing already. The next starts afresh. */
const sweepWholeRound = Effect.fnUntraced(function* (platform: Platform) {
  const wasCutShort = typeof platform.database.get("sweepCursors/round")?.data["stage"] === "string"
  if (wasCutShort) yield* sweepAfter(platform, 0, "catalog")
  yield* sweepAfter(platform, platform.policy.roundMs + hourMs, "catalog")
})

/** The package's own checks must agree with the model. They are slow, so each run draws whether to make them. */
const askThePackage = Effect.fnUntraced(function* (platform: Platform) {
  const counts = yield* operate(platform, rebuildCatalog())
  demand(
    Object.keys(counts).every((outcome) => outcome === "UNCHANGED" || outcome === "UNLISTED"),
    "a rebuild changes nothing",
    counts,
  )
  const { findings } = yield* operate(platform, checkRecordsAndStripe())
  demand(findings.length === 0, "check is clean", findings)
})

/** Counts how it has ended for the customers who started a second checkout. */
const countReturning = (platform: Platform): void => {
  const byCard = platform.model.evidence.list("bookings").flatMap(({ data }) => (data.noCard === undefined ? data : []))
  for (const theirs of Object.values(Arr.groupBy(byCard, ({ customerId }) => customerId))) {
    const wasReplaced = theirs.slice(0, -1).some(({ cancellation }) => cancellation?.cause === "abandoned")
    if (wasReplaced) platform.count("two checkouts: one abandoned")
    if (theirs.filter(({ status }) => status === "CONFIRMED").length > 1)
      platform.count("two checkouts: both confirmed")
  }
}

/** The faults stop, the sweeps and the operator finish what is left, and the model judges each checkout. */
export const settleDown = Effect.fnUntraced(function* (platform: Platform): Effect.fn.Return<void> {
  const { model, policy } = platform
  // A run with no fault must need no catching up, which could hide a webhook that was mishandled.
  const mayBeBehind = !platform.isFair
  platform.weather = calm
  platform.timeline.note("simulator", () => "the faults stop, and every organization's balance is enough again")
  // Refunds that are waiting go on waiting, until an operator has been told of them.
  platform.stripe.shortAccounts.clear()

  // This outlasts any pause and any delayed delivery, after which one sweep catches up on the webhooks that were lost.
  yield* sweepAfter(
    platform,
    hourMs + policy.recheckMs + policy.triggerGraceMs,
    ...(mayBeBehind ? (["reconcile"] as const) : []),
  )
  yield* finishEverything(platform)
  demand(
    !platform.stripe.intents().some(({ refunds }) => refunds.some(isWaiting)),
    "an operator is told",
    "A refund is still waiting",
  )
  for (const ending of model.judgeEndings()) platform.count(`ending: ${ending}`)
  countReturning(platform)
  for (const { signals, payment } of model.sales.values()) {
    for (const reason of signals) platform.count(`signal: ${reason}`)
    if (payment.ledger.promises.length > 0) platform.count(`payment: ${payment.isUnclear ? "unclear" : "summed"}`)
  }
})

export const windDown = Effect.fnUntraced(function* (platform: Platform): Effect.fn.Return<void> {
  const [dice, { model }] = [platform.diceOf("checks"), platform]
  yield* settleDown(platform)
  if (platform.isOnlyAboutMoney) return
  // Only the daily round notices an organization. Otherwise the refreshes and one ordinary sweep must be enough.
  if (model.catalog.awaitsRound) yield* sweepWholeRound(platform)
  model.catalog.judge()
  if (dice.chance(0.25)) yield* browse(platform)
  if (dice.chance(0.12)) yield* askThePackage(platform)
})
