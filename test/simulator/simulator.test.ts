import { expect, it } from "@effect/vitest"
import { Effect } from "effect"
import { startCheckout } from "../../src/index.ts"
import { simulate } from "../../src/testing.ts"
import { describeViolation, unreached } from "./campaign.ts"
import { campaign } from "./command.ts"
import { simulateHappyPath } from "./happy-path.ts"

const violationsOf = (options) => Effect.runSync(simulate(options)).violations

it("keeps the promise for 1,000 seeds, which reach every outcome, problem and remedy several times", async () => {
  expect(await campaign("--runs", "1000")).toMatch(/^1000 runs from seed 1, .* no violation$/m)
}, 600_000)

it("a campaign that has seldom or never reached an outcome or a remedy names it", () => {
  const missed = unreached({ "outcome: CAPTURED": 3, "outcome: STALLED": 2 })
  expect(missed).toEqual(expect.arrayContaining(["outcome: STALLED", "dispute_lost: recover"]))
  expect(missed).not.toContain("outcome: CAPTURED")
})

it.each([
  { feeBps: 0, holdMs: 60_000, maxAttempts: 1 },
  { feeBps: 333, holdMs: 86_400_000, maxAttempts: 9, leaseMs: 600_000, triggerGraceMs: 0, recheckMs: 1_800_000 },
])("keeps the promise under the policy %j", (policy) => {
  expect(violationsOf({ seed: 1000, runs: 50, policy }).map(describeViolation)).toEqual([])
})

it("gives one seed the same timeline twice, and another seed another", () => {
  const invariants = { "no audit row": ({ list }) => Object.keys(list("audit")).length === 0 }
  const [first, other, again] = [11, 12, 11].map((seed) => violationsOf({ seed, runs: 1, invariants })[0])
  expect(first).toMatchObject({ seed: 11, rule: "no audit row" })
  expect(again).toEqual(first)
  expect(other.timeline).not.toEqual(first.timeline)
})

it("runs a user's workload under the faults, and shows an invariant Stripe's books but lets it change nothing", () => {
  const workload = Effect.fnUntraced(function* ({ departures, tickets, pay }) {
    yield* pay((yield* startCheckout({ ...departures.at(-1), tickets, key: "k", customerId: "mine" })).paymentIntentId)
  })
  let captures = 0
  const invariants = {
    meddles: ({ intents, list }) => {
      const mine = Object.entries(list("bookings")).find(([, { customerId }]) => customerId === "mine")?.[0]
      for (const intent of intents()) {
        if (intent.metadata.sagaId === mine && intent.received > 0) captures += 1
        intent.status = "canceled"
      }
      return true
    },
  }
  expect(violationsOf({ seed: 1, runs: 40, workload, invariants }).map(describeViolation)).toEqual([])
  expect(captures).toBeGreaterThan(0)
})

it("reports a defect in a workload as a violation, and refuses wrong options by name", () => {
  expect(violationsOf({ seed: 1, runs: 1, workload: () => Effect.die(new Error("Mine")) })).toMatchObject([
    { rule: "no defects", detail: expect.stringContaining("Mine") },
  ])
  for (const [options, field] of [
    [{ runs: 0 }, "runs"],
    [{ policy: { holdMs: 1 } }, "holdMs"],
    [{ invariants: { a: true } }, "invariants.a"],
  ]) {
    expect(Effect.runSync(Effect.flip(simulate({ seed: 1, runs: 1, ...options })))).toMatchObject({
      reason: "invalid_input",
      field,
    })
  }
})

it.each(["before", "after"])(
  "makes one capture, one refund and one reversal, whichever call of the happy path its worker dies %s",
  (when) => {
    const { calls } = simulateHappyPath(null)
    expect(calls).toBeGreaterThan(60)
    for (let atCall = 1; atCall <= calls; atCall++) {
      expect(simulateHappyPath({ atCall, when }).result, `call ${atCall}`).toEqual({
        kills: 1,
        captures: 1,
        refunded: 1000,
        reversed: 1000,
      })
    }
  },
)
