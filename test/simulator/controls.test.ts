/**
 * The simulator can fail: each control plants one bug in a copy of the source, and the simulator alone must find it.
 */
import { expect, it } from "@effect/vitest"
import { controls } from "./controls.ts"
import { hunt, onlyThrows, tryHint } from "./plant.ts"

it.each(controls.map((control) => [control.bug, control]))("the simulator finds this bug: %s", async (_, control) => {
  const found = (await tryHint(control)) ?? (await hunt(control, { hasStories: true, seeds: 1500, depth: 2 }))
  expect(found, "Its hint is stale. Search further with: node test/simulator/find-hints.ts").not.toBeNull()
  expect(onlyThrows(found), found.detail).toBe(false)
})
