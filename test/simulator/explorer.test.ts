import { expect, it } from "@effect/vitest"
import { describeViolation } from "./campaign.ts"
import { campaign } from "./command.ts"
import { play } from "./explorer.ts"
import { steps } from "../../src/testing/simulator/people/payment-steps.ts"
import { stories } from "./stories.ts"

it("every sequence of up to three steps ends square, and every step is in one", async () => {
  const printed = await campaign("--steps", "3")
  expect(printed).toMatch(/ sequences of up to 3 steps, .* no violation$/m)
  // A fault must have a step after it, and `heal` one on each side of that, which makes four.
  expect(Object.keys(steps).filter((name) => !printed.includes(`step: ${name}\n`))).toEqual(["heal"])
}, 600_000)

it.each(Object.entries(stories))("ends square when %s", (_, sequence) => {
  const { next, violation } = play(sequence.split(","))
  expect(violation && describeViolation(violation)).toBeNull()
  expect(next, "A step did nothing").not.toBeNull()
})
