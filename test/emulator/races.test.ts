/** Each racer has layers of its own, as a separate instance would, so nothing in the process queues them. */
import { expect, it } from "@effect/vitest"
import { Effect, Result } from "effect"
import {
  bookFree,
  checkRecords,
  listingCreate,
  listingPublish,
  recordExternalBooking,
  startCheckout,
} from "../../src/index.ts"
import { handleCaptureRequest } from "../../src/programs/capture/handle-capture-request.ts"
import { handleOutboxEvent } from "../../src/programs/catalog/project-outbox-event.ts"
import { project, servedStripe } from "../support/emulator.ts"
import { dateAfter, departure, listing, organization, seedCapture } from "../support/seeds.ts"

const stripe = servedStripe()
const date = dateAfter(Date.now(), 9)
const race = (count: number, racer) => Promise.all(Array.from({ length: count }, (_, index) => racer(index)))
const seedTour = ({ put }) =>
  Promise.all([
    put("organizations/org", organization),
    put("listings/l1", listing()),
    put(`listings/l1/availability/${date}`, { date, departures: [departure()] }),
  ])

it("eight workers make one capture", async () => {
  const { run, put, read } = project()
  const intent = await seedCapture(put, stripe, "s1")
  const outcomes = await race(8, async () => (await run(handleCaptureRequest("s1"))).outcome)
  expect(outcomes.filter((outcome) => outcome !== "LEASE_BUSY" && outcome !== "SKIPPED_NOT_REQUESTED")).toEqual([
    "CAPTURED",
  ])
  expect(
    stripe.requests.filter(({ operation, intentId }) => operation === "capture" && intentId === intent),
  ).toHaveLength(1)
  expect(await read("paymentCaptureRequests/s1")).toMatchObject({ state: "CAPTURED", outcome: "CAPTURED", attempts: 1 })
})

it("three deliveries make one projection", async () => {
  const store = project()
  const row = { type: "listing.published", payload: { listingId: "l1", slug: "old-town" }, createdAt: new Date() }
  await Promise.all([seedTour(store), store.put("outbox/e1", row)])
  const outcomes = await race(3, () => store.run(handleOutboxEvent({ id: "e1", ...row })))
  expect(outcomes.toSorted()).toEqual(["PROJECTED", "SKIPPED_DUPLICATE", "SKIPPED_DUPLICATE"])
  expect((await store.list("audit")).length).toBe(1)
})

it("50 buyers for 5 seats make exactly 5 holds, and 45 are told that it is sold out", async () => {
  const store = project()
  await seedTour(store)
  const order = { key: "k", listingId: "l1", date, startTime: "13:00", quantity: 1 }
  const results = await race(50, (index) =>
    store.run(Effect.result(startCheckout({ ...order, customerId: `c${index}` }))),
  )
  expect(results.filter(Result.isFailure).map(({ failure }) => failure.reason ?? failure.code)).toEqual(
    Array(45).fill("sold_out"),
  )
  expect((await store.list("holds")).length).toBe(5)
  expect((await store.read(`listings/l1/availability/${date}`)).departures[0].held).toBe(5)
  expect((await store.run(checkRecords())).findings.filter(({ kind }) => kind !== "catalog_stale")).toEqual([])
})

it("30 card buyers, free bookings and walk-ups who race for 10 seats get exactly 10", async () => {
  const store = project()
  await seedTour(store)
  const ticketTypes = [
    { id: "adult", title: "Adult", priceMinor: 4500 },
    { id: "guest", title: "Guest", priceMinor: 0, accompanied: false },
  ]
  await store.put("listings/l1", listing({ ticketTypes }))
  await store.put(`listings/l1/availability/${date}`, { date, departures: [departure({ capacity: 10 })] })
  const ways = [
    (order) => startCheckout({ ...order, tickets: { adult: 1 } }),
    (order) => bookFree({ ...order, tickets: { guest: 1 } }),
    (order) => recordExternalBooking({ ...order, tickets: { adult: 1 } }),
  ]
  const results = await race(30, (index) =>
    store.run(
      Effect.result(ways[index % 3]({ key: "k", customerId: `m${index}`, listingId: "l1", date, startTime: "13:00" })),
    ),
  )
  expect(results.filter(Result.isFailure).map(({ failure }) => failure.reason ?? failure.code)).toEqual(
    Array(20).fill("sold_out"),
  )
  const [{ held, booked }] = (await store.read(`listings/l1/availability/${date}`)).departures
  expect(held + booked).toBe(10)
  expect(await store.list("bookings")).toHaveLength(10)
  expect((await store.run(checkRecords())).findings.filter(({ kind }) => kind !== "catalog_stale")).toEqual([])
})

it("of two organizations that publish one slug at once, one wins", async () => {
  const { run, put, list } = project()
  const { status: _, version: __, ...content } = listing()
  await race(2, (index) =>
    Promise.all([
      put(`organizations/o${index}`, organization),
      run(listingCreate({ ...content, listingId: `l${index}`, organizationId: `o${index}` })),
    ]),
  )
  const results = await race(2, (index) => run(Effect.result(listingPublish({ listingId: `l${index}` }))))
  expect(results.filter(Result.isFailure).map(({ failure }) => failure.reason)).toEqual(["slug_taken"])
  expect((await list("outbox")).length).toBe(1)
})
