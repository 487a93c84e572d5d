import { expect, it } from "@effect/vitest"
import { FakeStripe } from "../../src/testing.ts"

const account = (rateLimits) => {
  const clock = { now: 500 }
  const fake = Object.assign(new FakeStripe(() => clock.now), rateLimits && { rateLimits })
  const { id } = fake.addIntent({ amount: 2000, currency: "usd", status: "requires_capture", captureBefore: 4e12 })
  const page = { limit: 10, payment_intent: id }
  const requests = {
    retrieve: { intentId: id, parameters: { expand: [] } },
    listRefunds: { parameters: page },
    listDisputes: { parameters: page },
    listEvents: { parameters: { limit: 10, types: [], created: { gte: 0, lt: 1 } } },
    capture: { intentId: id, idempotencyKey: "key" },
  }
  const send = (operation) => fake.handle({ operation, ...requests[operation] })
  const taken = (operation, count) => Array.from({ length: count }, () => send(operation)).filter(isTaken).length
  return { clock, fake, send, taken }
}

const isTaken = ({ status }) => status === 200

it("the fake has no limits until it is given them", () => {
  expect(account(undefined).taken("retrieve", 200)).toBe(200)
})

it("takes 25 calls on an endpoint and 100 in all, in any second", () => {
  const { clock, taken } = account(true)
  const operations = ["retrieve", "listRefunds", "listDisputes", "listEvents", "capture"]
  expect(operations.map((operation) => taken(operation, 30))).toEqual([25, 25, 25, 25, 0])
  clock.now += 999
  expect(taken("retrieve", 30)).toBe(0)
  // The calls that were just turned away have used none of the next second.
  clock.now += 1
  expect(taken("retrieve", 30)).toBe(25)
})

it("a 429 does nothing, and is not stored under its key", () => {
  const { clock, fake, send } = account({ perEndpoint: 1, total: 1 })
  send("retrieve")
  expect(send("capture")).toMatchObject({ status: 429, body: { error: { code: "rate_limit" } }, replayed: false })
  expect([fake.captures, fake.events]).toEqual([[], []])

  clock.now += 1000
  expect(send("capture")).toMatchObject({ status: 200, replayed: false })
  expect(send("capture")).toMatchObject({ status: 429, replayed: false })
  clock.now += 1000
  expect(send("capture")).toMatchObject({ status: 200, replayed: true })
  expect(fake.captures).toHaveLength(1)
})
