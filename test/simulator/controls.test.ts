/**
 * The simulator can fail: each control plants one bug in a copy of the source, and the simulator alone must find it.
 */
import { expect, it } from "@effect/vitest"
import { controls } from "./controls.ts"
import { hunt } from "./plant.ts"

it.each(controls.map((control) => [control.bug, control]))("the simulator finds this bug: %s", async (_, control) => {
  const advice = "Its hint may be stale. Find a new one with: node test/simulator/find-hints.ts"
  expect(await hunt(control, { depth: 2, seeds: 900 }), advice).not.toBeNull()
})
