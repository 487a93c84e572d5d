/** What each program asks of Firestore and Stripe, and the instruments that count it. */
import { expect, it } from "@effect/vitest"
import { Effect } from "effect"
import { Cloud } from "../../bench/virtual/cloud.ts"
import { programsTable } from "../../bench/virtual/programs.ts"
import { openTour, order, times } from "../../bench/virtual/shop.ts"
import * as Root from "../../src/index.ts"

it("every public program has its counts, at a usual size and at ten times that", async () => {
  const table = programsTable()
  const inPrograms = Object.values(import.meta.glob("../../src/programs/**/*.ts", { eager: true })).flatMap(
    Object.values,
  )
  const exported = Object.entries(Root).flatMap(([name, value]) =>
    /^[a-z]/.test(name) && inPrograms.includes(value) ? name : [],
  )
  expect(exported).toContain("startCheckout")
  expect(exported.filter((name) => !new RegExp(`^${name}\\b`, "m").test(table))).toEqual([])
  await expect(`${table}\n`).toMatchFileSnapshot("costs.txt")
})

it("an instance serves eighty requests at once, and a function's timeout includes the wait", () => {
  const outcomes = (instances) =>
    new Cloud({ instances }).play(function* (cloud) {
      const requests = times(81, () => cloud.attempt(Effect.sleep("40 seconds")))
      return (yield* Effect.all(requests, { concurrency: "unbounded" })).flatMap(({ failure }) => failure?.code ?? [])
    })
  expect([outcomes({ host: 1 }), outcomes({ host: 2 }), outcomes({})]).toEqual([["function_timeout"], [], []])
})

it("a webhook that fails is sent again", () => {
  const { deliveries } = new Cloud({ hasSweeps: false }).play(function* (cloud) {
    const { paymentIntentId } = yield* cloud.call(Root.startCheckout(order(yield* openTour(cloud, "tour"), 1)))
    cloud.stripe.failNext("retrieve", { status: 503 }, Infinity)
    cloud.stripe.authorize(paymentIntentId)
    yield* Effect.sleep("50 seconds")
    cloud.stripe.heal()
    yield* cloud.quiet
    return cloud
  })
  const authorised = deliveries.filter(({ about }) => about === "payment_intent.amount_capturable_updated")
  expect(authorised.map(({ hasFailed }) => hasFailed)).toEqual([true, false])
})
