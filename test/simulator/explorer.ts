/** Plays every sequence of a few steps on one paid booking, and lets the simulator's model judge how each ends. */
import { Effect, Result } from "effect"
import { makePolicy } from "../../src/domain/base/policy.ts"
import { gapMs, openScene, pay, situationOf, steps } from "../../src/testing/simulator/people/payment-steps.ts"
import { Platform } from "../../src/testing/simulator/platform/platform.ts"
import { playToEnd } from "../../src/testing/simulator/run.ts"
import { settleDown } from "../../src/testing/simulator/wind-down.ts"

export const policy = Result.getOrThrow(makePolicy({ feeBps: 1000 }))

/** The choices that the operator and the bank make at the end are drawn from the sequence's own name. */
const seedOf = (sequence: ReadonlyArray<string>) =>
  Buffer.from(sequence.join()).reduce((seed, byte) => (Math.imul(seed, 31) + byte) >>> 1, 7)

/** Plays one sequence. `next` is the steps that could follow it, or null if one of its own did nothing. */
export const play = (sequence: ReadonlyArray<string>) => {
  const platform = new Platform(seedOf(sequence), policy)
  platform.stripe.inquiriesMarkCharge = false
  platform.isOnlyAboutMoney = true
  let next = null
  const script = Effect.gen(function* () {
    const scene = yield* openScene(platform, null)
    pay(scene)
    yield* Effect.sleep(gapMs)
    for (const name of sequence) {
      platform.timeline.note("explorer", () => `STEP ${name}`)
      if (!(yield* steps[name].play(scene))) return
      yield* Effect.sleep(gapMs)
    }
    const situation = situationOf(scene)
    const hasHadFault = sequence.some((name) => steps[name].isFault)
    next = Object.keys(steps).filter((name) => steps[name].when(situation) && !(hasHadFault && steps[name].isFault))
    yield* settleDown(platform)
  })
  const violation = playToEnd(platform, 0, script)
  return { platform, next, violation: violation && { ...violation, sequence } }
}

/**
 * Plays a sequence and everything that can follow it, up to `depth` steps in all, or until there are `most` violations.
 * Sequences of more than `longest` steps are left for the caller to share out.
 */
export const explore = (start: ReadonlyArray<string>, depth: number, { most = 1, longest = depth } = {}) => {
  const report = { runs: 0, violations: [], reached: {}, unplayed: [] }
  const waiting = [start]
  for (const sequence of waiting) {
    const { platform, next, violation } = play(sequence)
    if (violation !== null && report.violations.push(violation) === most) break
    if (violation !== null || next === null) continue
    report.runs += 1
    for (const what of [...Object.keys(platform.reached), ...sequence.map((name) => `step: ${name}`)])
      report.reached[what] = (report.reached[what] ?? 0) + 1
    const stepsLeft = depth - sequence.length
    const queue = sequence.length < longest ? waiting : report.unplayed
    for (const name of next) if (stepsLeft > Number(steps[name].needsSequel === true)) queue.push([...sequence, name])
  }
  return report
}
