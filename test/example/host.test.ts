/** The example app's functions in the emulators, called as a browser would call them. */
import { beforeAll, expect, it } from "@effect/vitest"
import { call, deployedProject, postWebhooks, project, servedStripe, within15s } from "../support/emulator.ts"
import { dateAfter, departure, listing, organization } from "../support/seeds.ts"

const stripe = servedStripe()
const { put, read } = project({ projectId: deployedProject })
const date = dateAfter(Date.now(), 9)

beforeAll(() =>
  Promise.all([
    put("organizations/org", organization),
    put("listings/l1", listing({ status: "DRAFT" })),
    put(`listings/l1/availability/${date}`, { date, departures: [departure()] }),
  ]),
)

it("only its owner edits a listing, and only a reviewer publishes it", async () => {
  const [owner, edit] = [
    { sub: "u1", organizationId: "org" },
    { listingId: " l1", changes: { title: "Edited" } },
  ]
  expect((await call("editListing", null, edit)).status).toBe("UNAUTHENTICATED")
  expect((await call("editListing", { sub: "u2", organizationId: "other" }, edit)).status).toBe("PERMISSION_DENIED")
  expect((await call("editListing", owner, { ...edit, listingId: "a/b/c" })).details).toMatchObject({
    reason: "invalid_input",
  })
  expect(await call("editListing", owner, edit)).toMatchObject({ version: 2 })
  expect((await call("publishListing", owner, { listingId: "l1" })).status).toBe("PERMISSION_DENIED")
  expect(await call("publishListing", { sub: "u3", reviewer: true }, { listingId: "l1", version: 2 })).toMatchObject({
    status: "PUBLISHED",
  })
  await within15s(() => read("experiences/old-town"), { title: "Edited" })
})

it("a signed-in customer checks out, pays and is confirmed", async () => {
  const [customer, order] = [
    { sub: "c1" },
    { key: "k1", customerId: "someone-else", listingId: "l1", date, startTime: "13:00", quantity: 1 },
  ]
  expect((await call("checkOut", customer, { ...order, quantity: 6 })).details).toMatchObject({ reason: "sold_out" })
  const { sagaId, clientSecret } = await call("checkOut", customer, { ...order, quantity: 3 })

  stripe.authorize(clientSecret.split("_secret_")[0])
  await within15s(() => postWebhooks(stripe).then(() => read(`paymentSagas/${sagaId}`)), { status: "CAPTURED" })
  await postWebhooks(stripe)
  expect(await read(`bookings/${sagaId}`)).toMatchObject({ status: "CONFIRMED", customerId: "c1", amountMinor: 6000 })
  expect((await read(`fees/${sagaId}`)).amountMinor).toBe(600)
})

it("its intents carry the host's own description, and take only cards", () => {
  expect(stripe.requests[0].parameters).toMatchObject({
    description: `${date} 13:00: Edited`,
    allowed_payment_method_types: ["card"],
  })
})

it("a customer makes one free booking a day, whatever keys they send", async () => {
  await put("listings/walk", listing({ slug: "walk", status: "PUBLISHED", priceMinor: 0 }))
  await put(`listings/walk/availability/${date}`, { date, departures: [departure()] })
  const order = { listingId: "walk", date, startTime: "13:00" }
  expect(await call("bookForFree", { sub: "c4" }, { ...order, key: "a", quantity: 1 })).toHaveProperty("reference")
  const second = await call("bookForFree", { sub: "c4" }, { ...order, key: "b", quantity: 2 })
  expect(second.details).toMatchObject({ reason: "key_reused" })
})

it("a customer who goes back and asks for fewer seats has one hold, and not two", async () => {
  const order = { listingId: "l1", date, startTime: "13:00" }
  const first = await call("checkOut", { sub: "c3" }, { ...order, key: "both", quantity: 2 })
  await call("checkOut", { sub: "c3" }, { ...order, key: "one", quantity: 1 })
  expect((await read(`bookings/${first.sagaId}`)).status).toBe("CANCELED")
  expect((await read(`listings/l1/availability/${date}`)).departures[0].held).toBe(1)
})
