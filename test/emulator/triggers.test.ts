/** The built functions, fired by real writes in the Functions emulator. */
import { expect, it } from "@effect/vitest"
import { writeCaptureRequest, writeCatalogEvent } from "../../src/firebase.ts"
import { listingCreate, listingPublish, listingUpdate, setAvailability, startCheckout } from "../../src/index.ts"
import { deployedProject, postWebhook, postWebhooks, project, servedStripe, within15s } from "../support/emulator.ts"
import { dateAfter, departure, listing, organization, seedCapture } from "../support/seeds.ts"

const stripe = servedStripe()
const { app, database, run, put, read, list } = project({ projectId: deployedProject })
const date = dateAfter(Date.now(), 9)
const becomes = (path: string, expected) => within15s(() => read(path), expected)

it("S2.e an outbox row written through the Admin SDK is projected by catalogProjectOnOutbox within 15 s", async () => {
  await Promise.all([
    put("organizations/org", organization),
    put("listings/l1", listing()),
    put(`listings/l1/availability/${date}`, { date, departures: [departure()] }),
  ])
  await put("outbox/é%20one", {
    type: "listing.published",
    payload: { listingId: "l1", slug: "old-town" },
    createdAt: new Date(),
  })
  await becomes("experiences/old-town", { status: "PUBLISHED", remainingCapacity: 5, serviceDate: date })
  expect(await read("catalogProjections/é%20one")).toMatchObject({ outcome: "PROJECTED" })
})

it("a capture request written through the Admin SDK is captured by paymentsCaptureOnRequest within 15 s", async () => {
  const batch = database.batch()
  const intentId = await seedCapture((path, data) => batch.set(database.doc(path), data), stripe, "s1")
  await batch.commit()
  await becomes("paymentCaptureRequests/s1", { state: "CAPTURED", outcome: "CAPTURED", attempts: 1 })
  expect(stripe.captures).toEqual([{ intentId, amount: 2000, key: "s1:CAPTURE" }])
  await postWebhooks(stripe)
})

it("a host starts both handlers from its own transaction, and a bad event rolls it back", async () => {
  const { id: paymentIntentId } = stripe.addIntent({ amount: 900, currency: "eur", status: "requires_capture" })
  const hostWrites = (slug: string) =>
    database.runTransaction(async (transaction) => {
      transaction.update(database.doc("listings/l1"), { status: "IN_REVIEW", version: 2 })
      transaction.create(database.doc("paymentSagas/s2"), {
        status: "AUTHORIZED",
        paymentIntentId,
        amountMinor: 900,
        currency: "eur",
      })
      writeCaptureRequest(transaction, { sagaId: "s2" }, { app })
      const event = { type: "listing.review_required", listingId: "l1", slug, version: 2, organizationId: "org" }
      writeCatalogEvent(transaction, event, { app })
    })
  await expect(hostWrites("old town")).rejects.toMatchObject({ _tag: "Refused", field: "slug" })
  await hostWrites("old-town")
  await becomes("paymentSagas/s2", { status: "CAPTURED" })
  await becomes("experiences/old-town", { status: "IN_REVIEW" })
  await postWebhooks(stripe)
})

it("the webhook answers 400 to a bad signature", async () => {
  expect(await postWebhook({ ...stripe.sign({ type: "x" }), rawBody: '{"type":"y"}' })).toBe(400)
})

it("S2.4, D3 and S2.6 as one journey: publish, decline, good card, CONFIRMED once, 5 seats to 4, withdrawal and republication", async () => {
  const { status: _, version: __, ...content } = listing({ slug: "journey" })
  const { listingId } = await run(listingCreate(content))
  await run(setAvailability({ listingId, days: [{ date, departures: [{ startTime: "13:00", capacity: 5 }] }] }))
  await run(listingPublish({ listingId }))
  await becomes("experiences/journey", { status: "PUBLISHED", remainingCapacity: 5 })

  const { sagaId, paymentIntentId } = await run(
    startCheckout({ key: "k", customerId: "c", listingId, date, startTime: "13:00", quantity: 1 }),
  )
  stripe.decline(paymentIntentId)
  await postWebhooks(stripe)
  expect(await read(`paymentSagas/${sagaId}`)).toMatchObject({ status: "PENDING" })

  stripe.authorize(paymentIntentId)
  await postWebhooks(stripe)
  await becomes(`paymentCaptureRequests/${sagaId}`, { state: "CAPTURED", attempts: 1 })
  expect(await read(`bookings/${sagaId}`)).toMatchObject({ status: "PENDING" })
  stripe.events.push(...stripe.events)
  await postWebhooks(stripe)
  expect(await read(`bookings/${sagaId}`)).toMatchObject({ status: "CONFIRMED" })
  expect(await list("fees")).toMatchObject([{ id: sagaId, amountMinor: 200 }])
  expect((await list("outbox")).filter(({ type }) => !type.startsWith("listing."))).toMatchObject([
    { type: "booking.confirmed" },
  ])
  expect(stripe.captures.filter(({ intentId }) => intentId === paymentIntentId)).toHaveLength(1)
  expect((await read(`listings/${listingId}/availability/${date}`)).departures).toMatchObject([{ held: 0, booked: 1 }])
  await becomes("experiences/journey", { remainingCapacity: 4 })

  await run(listingUpdate({ listingId, changes: { title: "New Town Walk" } }))
  await becomes("experiences/journey", { status: "IN_REVIEW", availability: "SOLD_OUT" })
  expect(await read("searchProjection/journey")).toBeUndefined()
  await run(listingPublish({ listingId }))
  await becomes("experiences/journey", {
    status: "PUBLISHED",
    title: "New Town Walk",
    remainingCapacity: 4,
    withdrawnAt: null,
  })
})
