/** The built command against deployments whose collections have other names. */
import { expect, it } from "@effect/vitest"
import { Effect } from "effect"
import { startCheckout } from "../../src/index.ts"
import { recordDeployment } from "../../src/programs/operator/deployment.ts"
import { project, servedStripe } from "../support/emulator.ts"
import { terminal } from "../support/process.ts"
import { dateAfter, departure, listing, organization } from "../support/seeds.ts"

servedStripe()
const date = dateAfter(Date.now(), 9)
const order = { key: "k", customerId: "c", listingId: "l1", date, startTime: "13:00", quantity: 1 }

const withCheckout = async (options) => {
  const store = project(options)
  await Promise.all([
    store.put("organizations/org", organization),
    store.put("listings/l1", listing()),
    store.put(`listings/l1/availability/${date}`, { date, departures: [departure()] }),
  ])
  const { sagaId } = await store.run(startCheckout(order))
  const held = async () => (await store.read(`listings/l1/availability/${date}`)).departures[0].held
  return { ...store, id: sagaId, held, command: terminal(store).withoutKey }
}

it("uses the deployment's own names and policy, and refuses flags that contradict them", async () => {
  const store = await withCheckout({ collections: { bookings: "tourBookings" }, policy: { recheckMs: 1_800_000 } })
  await store.run(recordDeployment)
  expect(await store.command("release", store.id, "--collection", "bookings=bookings")).toMatchObject({
    code: 2,
    stderr: expect.stringContaining("The deployment has bookings=tourBookings"),
  })
  expect(await store.command("release", store.id)).toMatchObject({ code: 0, stderr: "" })
  expect((await store.read(`tourBookings/${store.id}`)).status).toBe("CANCELED")
  expect(await store.held()).toBe(0)
  expect((await store.read(`paymentSagas/${store.id}`)).nextCheckAt.getTime()).toBeGreaterThan(Date.now() + 1_500_000)
})

it.each([[{ bookings: "tourBookings" }], [{ bookings: "tourBookings", holds: "tourHolds" }]])(
  "with no record yet, says so and changes nothing until it is given %j",
  async (collections) => {
    const store = await withCheckout({ collections })
    expect(await store.command("release", store.id)).toMatchObject({
      code: 2,
      stderr: expect.stringMatching(/No deployment has recorded itself[^]*under another name/),
    })
    expect(await store.held()).toBe(1)
    const flags = Object.entries(collections).flatMap((pair) => ["--collection", pair.join("=")])
    expect((await store.command("release", store.id, ...flags)).code).toBe(0)
    expect(await store.held()).toBe(0)
  },
)

it("asks which of two deployments in one database is meant", async () => {
  const first = project()
  await first.run(recordDeployment)
  await project({ projectId: first.projectId, collections: { paymentSagas: "other" } }).run(recordDeployment)
  const { withoutKey } = terminal(first)
  expect(await withoutKey("status")).toMatchObject({ code: 2, stderr: expect.stringContaining("paymentSagas=other") })
  expect((await withoutKey("status", "--collection", "paymentSagas=other")).code).toBe(0)
})

it("says that it found no deployment in a mistyped project", async () => {
  expect(await terminal(project()).withoutKey("status", "--project", "demo-tpyo")).toMatchObject({
    code: 2,
    stdout: "",
    stderr: expect.stringContaining("No deployment was found there: demo-tpyo"),
  })
})

it("status shows a listing that Stripe will not charge for", async () => {
  const store = await withCheckout()
  await store.put("listings/l1", listing({ priceMinor: 20 }))
  await store.run(Effect.flip(startCheckout({ ...order, key: "again" })))
  expect(await store.command("status")).toMatchObject({
    code: 1,
    stdout: expect.stringMatching(/l1 +org +amount_too_small/),
  })
})
