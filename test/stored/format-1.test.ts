/** format-1.json is a store as release 0.1.0 wrote it. */
import { expect } from "@effect/vitest"
import { TestClock } from "effect/testing"
import {
  cancelBooking,
  changeBooking,
  checkRecords,
  listBookings,
  setAvailability,
  findDocument,
  listIncidents,
  organizations,
  rebuildCatalog,
  retryAllPayments,
} from "../../src/index.ts"
import { buy, patch, scenario, sweepAfter } from "../support/scenario.ts"

import { expectToOpenWhole, storedSample } from "../support/stored.ts"

const { at, tour, documents, intents } = storedSample(1)

const addedSinceFormat1 = [
  "paymentRefunds",
  "bookingOperations",
  "departureCancellations",
  "catalogRefreshes",
  "checkoutRejections",
  "checkoutHolders",
]

scenario("a store written in format 1 opens whole, and its open checkouts finish", function* (world) {
  yield* TestClock.setTime(at.getTime())
  expect(expectToOpenWhole(documents)).toEqual(addedSinceFormat1)
  for (const [path, data] of Object.entries(documents)) world.write(path, data)
  for (const intent of intents) world.stripe.addIntent(intent)
  world.drop("triggers")

  expect((yield* listIncidents).payments).toMatchObject([{ request: "STALLED" }])
  expect(Object.keys(world.list("bookings"))).toContain((yield* buy(tour, "waiting")).sagaId)
  yield* retryAllPayments()
  yield* sweepAfter(world, "20 minutes")
  const endings = Object.fromEntries(
    Object.values(world.list("bookings")).map(({ customerId, status }) => [customerId, status]),
  )
  expect(endings).toEqual({
    paid: "CONFIRMED",
    refunded: "REFUNDED",
    stalled: "CONFIRMED",
    running: "CONFIRMED",
    waiting: "CANCELED",
  })
  expect(yield* rebuildCatalog()).toEqual({ UNCHANGED: 1, UNLISTED: 1 })
  expect((yield* checkRecords()).findings).toEqual([])
})

const open = (world) => {
  for (const [path, data] of Object.entries(documents)) world.write(path, data)
  for (const intent of intents) world.stripe.addIntent({ ...intent, captureBefore: intent.captureBefore && 4e12 })
  world.drop("triggers")
}
const idOf = (world, customer: string) =>
  Object.entries(world.list("bookings")).find(([, { customerId }]) => customerId === customer)[0]

scenario("a checkout in format 1 is not charged after its departure either", function* (world) {
  open(world)
  // 13:00 in New York, which the saga does not record.
  yield* TestClock.setTime(Date.parse("2026-03-31T17:00Z"))
  world.stripe.authorize("pi_fake4")
  yield* world.sweep
  expect(world.stripe.captures).toEqual([])
  expect(world.read(`paymentCaptureRequests/${idOf(world, "running")}`).lastErrorCode).toBe("departed")
  expect(world.read(`bookings/${idOf(world, "waiting")}`).status).toBe("CANCELED")
})

scenario("a host's own field with a new field's name and another shape is left alone", function* (world) {
  yield* TestClock.setTime(at.getTime())
  open(world)
  const id = idOf(world, "stalled")
  const hostFields = { seatsDepartAt: "after lunch", createOptions: 7 }
  patch(world, `paymentSagas/${id}`, hostFields)
  patch(world, "organizations/harbour-boats", { onBehalfOf: "acct_other" })
  yield* retryAllPayments()
  expect(world.read(`paymentSagas/${id}`)).toMatchObject({ status: "CAPTURED", ...hostFields })
  expect(yield* findDocument(organizations, "harbour-boats")).toMatchObject({ verified: true })
})

scenario(
  "a host's own title and reference on a format 1 booking are kept through a move, a refund and a cancellation",
  function* (world) {
    yield* TestClock.setTime(at.getTime())
    open(world)
    const sagaId = idOf(world, "paid")
    const hostFields = {
      title: { en: "Harbour", fr: "Port" },
      reference: "INV-7",
      startsAt: "after lunch",
      tickets: 2,
      details: "vegan",
    }
    patch(world, `bookings/${sagaId}`, hostFields)
    expect(yield* listBookings({ listingId: tour.listingId, date: tour.date })).toMatchObject([
      { sagaId, reference: "INV-7" },
    ])
    yield* setAvailability({
      listingId: tour.listingId,
      days: [{ date: "2026-04-02", departures: [{ startTime: "13:00", capacity: 5 }] }],
    })
    yield* changeBooking({ sagaId, key: "move", date: "2026-04-02", refundMinor: 100 })
    yield* cancelBooking({ sagaId, cause: "customer", refundMinor: "all" })
    expect(world.read(`bookings/${sagaId}`)).toMatchObject({
      ...hostFields,
      date: "2026-04-02",
      status: "CANCELED",
      refundedMinor: 2000,
    })
    expect((yield* checkRecords()).findings.filter(({ kind }) => kind !== "catalog_stale")).toEqual([])
  },
)
