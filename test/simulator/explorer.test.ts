import { expect, it } from "@effect/vitest"
import { describeViolation } from "./campaign.ts"
import { explore, play } from "./explorer.ts"
import { steps } from "../../src/testing/simulator/people/payment-steps.ts"
import { stories } from "./stories.ts"

it("every sequence of up to three steps ends square, and every step is in one", () => {
  const { violations, reached } = explore([], 3)
  expect(violations.map(describeViolation)).toEqual([])
  // A fault must have a step after it, and `heal` one on each side of that, which makes four.
  expect(Object.keys(steps).filter((name) => !(`step: ${name}` in reached))).toEqual(["heal"])
}, 600_000)

it.each(Object.entries(stories))("ends square when %s", (_, sequence) => {
  const { next, violation } = play(sequence.split(","))
  expect(violation && describeViolation(violation)).toBeNull()
  expect(next, "A step did nothing").not.toBeNull()
})
