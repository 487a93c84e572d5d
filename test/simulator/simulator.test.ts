import { expect, it } from "@effect/vitest"
import { campaign, describeViolation, unreachedOutcomes } from "./campaign.ts"
import { simulate, simulateHappyPath } from "./simulate.ts"

it("keeps the promise for 400 seeds, and reaches all thirteen outcomes", () => {
  const totals = campaign(1, 400)
  expect(totals.failure && describeViolation(totals.failure)).toBeNull()
  expect(unreachedOutcomes(totals)).toEqual([])
}, 300_000)

it("gives one seed the same history twice, and another seed another", () => {
  const [first, other, again] = [11, 12, 11].map((seed) => simulate(seed).history.lines())
  expect(again).toEqual(first)
  expect(other).not.toEqual(first)
})

it.each(["before", "after"])(
  "confirms the booking with one capture, whichever call of the happy path its worker dies %s",
  (when) => {
    const { happyCalls } = simulateHappyPath(null)
    expect(happyCalls).toBeGreaterThan(35)
    for (let atCall = 1; atCall <= happyCalls; atCall++) {
      const { violation, endings, captures, faults } = simulateHappyPath({ atCall, when })
      expect([atCall, violation?.message, endings, captures.length, faults]).toEqual([
        atCall,
        undefined,
        ["confirmed"],
        1,
        { "worker killed": 1 },
      ])
    }
  },
)
