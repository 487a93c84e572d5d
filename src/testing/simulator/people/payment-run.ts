/** A run about one payment. It plays a theme's opening, and then steps drawn from the run's own small set. */
import * as Effect from "effect/Effect"
import { dayMs, minuteMs } from "../../../domain/base/time.ts"
import { cancelCheckout } from "../../../programs/checkout/cancel-checkout.ts"
import { inspectCheckout } from "../../../programs/operator/inspect-checkout.ts"
import { cancelPayment, releaseBooking } from "../../../programs/operator/resolve.ts"
import { retryAllPayments, retryPayment } from "../../../programs/operator/retry.ts"
import { roundingOf } from "../model/books.ts"
import { demand } from "../model/rule.ts"
import { mostSkewMs } from "../model/sale.ts"
import type { Platform } from "../platform/platform.ts"
import { sweepAfter } from "../platform/sweeps.ts"
import { endAProblem } from "./afterwards.ts"
import { drawStripe } from "./crowd.ts"
import { captures, lapses, openings, reversalByHand, verdicts } from "./deeds.ts"
import { hostRequest } from "./host.ts"
import { operate } from "./operator.ts"
import {
  asks,
  badWeather,
  command,
  deed,
  fault,
  gapMs,
  isDisputed,
  openScene,
  outageOf,
  pay,
  type Scene,
  situationOf,
  type Step,
  step,
  steps,
} from "./payment-steps.ts"

const always = (): boolean => true
const done = (effect: Effect.Effect<unknown>): Effect.Effect<boolean> => Effect.as(effect, true)

/** The capture's attempts run out, or its booking becomes overdue. */
const sweeps = Effect.fnUntraced(function* ({ platform }: Scene) {
  for (let round = 0; round <= platform.policy.maxAttempts; round++)
    yield* sweepAfter(platform, 15 * minuteMs, "redrive")
  yield* sweepAfter(platform, 0, "reconcile")
  return true
})

/** A card that was authorised in time may be that of a customer who travelled. */
const walkAway = Effect.fnUntraced(function* ({ platform, sale }: Scene) {
  const wasAuthorised = platform.model.evidence.read("paymentCaptureRequests", sale.id) !== undefined
  const mustStay = wasAuthorised && sale.status === "PENDING" && platform.time.now - mostSkewMs >= sale.departsAt
  const result = yield* platform.request("buyer", cancelCheckout({ sagaId: sale.id }))
  demand(
    !mustStay || result?._tag !== "Success" || sale.status !== "CANCELED",
    "a change obeys the rules of a sale",
    sale.id,
    "was given up after it left",
  )
  return true
})

/** These would make the explorer's sequences too many. */
const moreSteps: Readonly<Record<string, Step>> = {
  pay: step(always, (scene) => Effect.sync(() => pay(scene))),
  "pay-reviewed": step(always, (scene) => Effect.sync(() => pay(scene, true))),
  "capture-down": badWeather(outageOf("stripe.capture")),
  "capture-refused": badWeather({ refused: 1 }),
  deaf: badWeather({ outage: null, deliveryDropped: 1 }),
  echoes: badWeather({ deliveryRepeated: 1, heldUp: { of: "stripe.capture", forMs: 5000 } }),
  redrive: step(always, ({ platform }) => done(sweepAfter(platform, 0, "redrive"))),
  hours: step(always, ({ platform }) =>
    done(sweepAfter(platform, platform.policy.holdMs + 90 * minuteMs, "reconcile")),
  ),
  reconcile: step(always, ({ platform }) => done(sweepAfter(platform, 0, "reconcile"))),
  "capture-all": step(always, deed(captures.all)),
  "capture-part": step(
    always,
    deed(({ dice }) => (dice?.chance(0.5) === true ? captures.part : captures.partShownAsRefund)),
  ),
  depart: step(always, ({ platform, sale }) => done(Effect.sleep(Math.max(0, sale.earliestAt - platform.time.now)))),
  approve: step(always, ({ platform, intentId }) =>
    Effect.sync(() => platform.atStripe("dashboard", "approves", (stripe) => stripe.approveReview(intentId))),
  ),
  nudge: step(always, ({ platform, sale }) => done(platform.request("operator", retryPayment({ sagaId: sale.id })))),
  "retry-all": step(always, ({ platform }) => done(platform.request("bulk", retryAllPayments()))),
  "walk-away": step(always, walkAway),
  "sagas-jammed": badWeather({ jammed: "paymentSagas" }),
  "refunds-jammed": badWeather({ jammed: "paymentRefunds" }),
  attempts: step(always, ({ platform }) =>
    done(Effect.replicateEffect(sweepAfter(platform, 10 * minuteMs, "reconcile"), platform.policy.maxAttempts)),
  ),
  "any-change": step(always, ({ platform, sale }) => hostRequest(platform, sale.id, "change")),
  "by-cancel": command("cancel"),
  "by-release": command("release"),
  "by-refund": command("refund"),
  "refunds-down": badWeather(outageOf("stripe.refund")),
  "customer-must-act": fault(({ stripe }) => (stripe.refundsNeedAction = true)),
  sweeps: step(({ isUnfinished }) => isUnfinished, sweeps),
  lapse: step(
    always,
    deed(({ platform }) => platform.diceOf("staff").pick(lapses)),
  ),
  release: step(always, ({ platform, sale }) =>
    done(platform.request("operator", releaseBooking({ sagaId: sale.id }))),
  ),
  void: step(always, ({ platform, sale }) => done(platform.request("operator", cancelPayment({ sagaId: sale.id })))),
  remedy: step(
    ({ hasProblem }) => hasProblem,
    ({ platform, sale }) => done(endAProblem(platform, sale.id)),
  ),
  "any-refund": step(always, ({ platform, sale }) => hostRequest(platform, sale.id, "refund")),
  "any-cancel": step(always, ({ platform, sale }) => hostRequest(platform, sale.id, "cancel")),
  "the-rest": step(
    ({ left }) => left > 0,
    asks((scene) => ({ kind: "refund", refundMinor: situationOf(scene).left, borneBy: "organization" })),
  ),
  "too-much": step(
    ({ isLive }) => isLive,
    asks((scene) => ({ kind: "refund", refundMinor: situationOf(scene).left + 1, borneBy: "organization" })),
  ),
  drop: step(
    ({ isLive }) => isLive,
    asks(() => ({ kind: "change", keeps: { standard: 1 }, refundMinor: 2000, borneBy: "organization" })),
  ),
  "dispute-again": step(({ books }) => books.disputes.length === 1, deed(openings["dispute-part"])),
  "prevent-free": step(isDisputed, deed(verdicts["prevent-free"])),
  "reverse-rest": step(always, deed(reversalByHand(undefined))),
}

const stepCalled = (name: string): Step => {
  const found = steps[name] ?? moreSteps[name]
  if (found === undefined) throw new RangeError(`A payment has no step ${name}`)
  return found
}

const isInDebt = (scene: Scene): boolean => {
  const [{ books }, { ledger, isUnclear }] = [situationOf(scene), scene.sale.payment]
  return !isUnclear && ledger.owedByOrganization(books) > 2 * roundingOf(books)
}

/** An opening that has no `pay` of its own starts with one. One that has `leaving` is about a departure twenty minutes off. */
export const playPayment = Effect.fnUntraced(function* (
  platform: Platform,
  opening: ReadonlyArray<string>,
  chosen: ReadonlyArray<string>,
): Effect.fn.Return<void> {
  const dice = platform.diceOf("steps")
  drawStripe(platform, dice)
  platform.isOnlyAboutMoney = dice.chance(0.75)
  const isAboutCapture = opening.some((name) => name.startsWith("pay"))
  const scene = yield* openScene(platform, platform.diceOf("amounts"), opening.includes("leaving") ? 0 : 1)
  const mayPlay = (name: string): boolean => stepCalled(name).when(situationOf(scene))

  const play = Effect.fnUntraced(function* (name: string) {
    if (!mayPlay(name)) return
    const wasInDebt = isInDebt(scene)
    platform.timeline.note("simulator", () => `STEP ${name}`)
    if (!(yield* stepCalled(name).play(scene))) return
    platform.count(`step: ${name}`)
    if (stepCalled(name).isInstant === true) return
    yield* Effect.sleep(gapMs)
    // A later step could hide what this one has left wrong.
    if (!platform.isFair) return
    const sagaId = scene.sale.id
    const isOverdue = name === "day" && wasInDebt && isInDebt(scene) && platform.policy.recheckMaxMs <= dayMs
    demand(!isOverdue || situationOf(scene).hasProblem, "an operator is told", sagaId, "has been in debt for a day")
    const shown = situationOf(scene).hasProblem ? yield* operate(platform, inspectCheckout({ sagaId })) : null
    platform.model.judgeAtRest(sagaId, shown)
  })
  const playAny = Effect.suspend(() => {
    const playable = chosen.filter(mayPlay)
    return playable.length === 0 ? Effect.void : play(dice.pick(playable))
  })

  if (!isAboutCapture) yield* play("pay")
  // Under faults, the capture may need a sweep.
  if (!isAboutCapture && scene.sale.status === "PENDING") yield* sweepAfter(platform, 0, "reconcile", "redrive")
  for (const name of opening.filter((each) => each !== "leaving")) {
    if (!isAboutCapture && dice.chance(0.1)) yield* playAny
    yield* play(name)
  }
  for (let count = dice.between(1, isAboutCapture ? 2 : 4); count > 0; count--) yield* playAny
})
