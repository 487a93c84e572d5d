/**
 * The simulator can fail: each control plants one bug in a copy of the source, and the simulator alone must find it.
 */
import { expect, it } from "@effect/vitest"
import { controls } from "./controls.ts"
import { simulateWith } from "./plant.ts"

it.each(controls.map((control) => [control.bug, control]))("the simulator finds this bug: %s", async (_, control) => {
  const found = await simulateWith(control, control.seed, 1)
  const advice = "If the workload has changed, find a new seed with simulateWith(control, 1, 5000)"
  expect(found, advice).toEqual({ code: 1, seed: control.seed, rule: control.rule })
})
