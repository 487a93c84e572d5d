/** A run about one payment. It plays a theme's opening, and then steps drawn from the run's own small set. */
import * as Effect from "effect/Effect"
import { minuteMs } from "../../../domain/base/time.ts"
import { inspectCheckout } from "../../../programs/operator/inspect-checkout.ts"
import { cancelPayment, releaseBooking } from "../../../programs/operator/resolve.ts"
import type { Platform } from "../platform/platform.ts"
import { sweepAfter } from "../platform/sweeps.ts"
import { endAProblem } from "./afterwards.ts"
import { drawStripe } from "./crowd.ts"
import { beforeCapture, openings, reversalByHand, verdicts } from "./deeds.ts"
import { hostRequest } from "./host.ts"
import { operate } from "./operator.ts"
import {
  asks,
  badWeather,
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

/** These would make the explorer's sequences too many. */
const moreSteps: Readonly<Record<string, Step>> = {
  pay: step(always, (scene) => Effect.sync(() => pay(scene))),
  "pay-reviewed": step(always, (scene) => Effect.sync(() => pay(scene, true))),
  "capture-down": badWeather(outageOf("stripe.capture")),
  "capture-refused": badWeather({ refused: 1 }),
  "refunds-down": badWeather(outageOf("stripe.refund")),
  "customer-must-act": fault(({ stripe }) => (stripe.refundsNeedAction = true)),
  sweeps: step(({ isUnfinished }) => isUnfinished, sweeps),
  capture: step(
    always,
    deed(({ platform }) => platform.diceOf("staff").pick(beforeCapture.slice(0, 3))),
  ),
  lapse: step(
    always,
    deed(({ platform }) => platform.diceOf("staff").pick(beforeCapture.slice(3))),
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

const everyStep = { ...steps, ...moreSteps }

export const playPayment = Effect.fnUntraced(function* (
  platform: Platform,
  opening: ReadonlyArray<string>,
  chosen: ReadonlyArray<string>,
): Effect.fn.Return<void> {
  const dice = platform.diceOf("steps")
  drawStripe(platform, dice)
  platform.isOnlyAboutMoney = dice.chance(0.75)
  const isAboutCapture = opening.some((name) => name.startsWith("pay"))
  const scene = yield* openScene(platform, platform.diceOf("amounts"), isAboutCapture && dice.chance(0.3) ? 0 : 1)
  const mayPlay = (name: string): boolean => everyStep[name]?.when(situationOf(scene)) === true

  const play = Effect.fnUntraced(function* (name: string) {
    if (!mayPlay(name)) return
    platform.timeline.note("simulator", () => `STEP ${name}`)
    if (!(yield* everyStep[name]?.play(scene) ?? Effect.succeed(false))) return
    platform.count(`step: ${name}`)
    if (everyStep[name]?.isFault === true && !name.startsWith("re")) return
    yield* Effect.sleep(gapMs)
    // A later step could hide what this one has left wrong.
    if (platform.isFair && name !== "pay")
      platform.model.judgeAtRest(scene.sale.id, yield* operate(platform, inspectCheckout({ sagaId: scene.sale.id })))
  })
  const playAny = Effect.suspend(() => {
    const playable = chosen.filter(mayPlay)
    return playable.length === 0 ? Effect.void : play(dice.pick(playable))
  })

  if (!isAboutCapture) yield* play("pay")
  // Under faults, the capture may need a sweep.
  if (!isAboutCapture && scene.sale.status === "PENDING") yield* sweepAfter(platform, 0, "reconcile", "redrive")
  for (const name of opening) {
    if (!isAboutCapture && dice.chance(0.1)) yield* playAny
    yield* play(name)
  }
  for (let count = dice.between(1, 5); count > 0; count--) yield* playAny
})
