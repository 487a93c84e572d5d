import { expect } from "@effect/vitest"
import { Effect } from "effect"
import { TestClock } from "effect/testing"
import {
  bookFree,
  cancelBooking,
  cancelDeparture,
  changeBooking,
  inspectCheckout,
  listBookings,
  recordExternalBooking,
  refundBooking,
  setAvailability,
  startCheckout,
  updateDeparture,
} from "../../src/index.ts"
import { publishedTour } from "../../src/testing.ts"
import { boat, order } from "../support/boat.ts"
import { book, findings, signalled } from "../support/money.ts"
import { patch, rows, scenario, seats, sweepAfter } from "../support/scenario.ts"

const two = (tour, customerId = "customer") => ({ ...tour, key: "k", customerId, quantity: 2 })

scenario(
  "a free booking is confirmed at once and only once, with no Stripe, no saga and no fee row",
  function* (world) {
    const tour = yield* publishedTour({ priceMinor: 0 })
    patch(world, "organizations/harbour-boats", { stripeAccountId: null })
    const [first, second] = yield* Effect.all([bookFree(two(tour)), bookFree(two(tour))], { concurrency: 2 })
    expect(second).toEqual(first)
    expect(world.read(`bookings/${first.sagaId}`)).toMatchObject({
      status: "CONFIRMED",
      amountMinor: 0,
      noCard: "free",
      reference: first.reference,
    })
    expect(seats(world, tour)).toEqual({ held: 0, booked: 2 })
    expect(rows(world, "booking.")).toMatchObject([{ type: "booking.confirmed", sagaId: first.sagaId }])
    expect(yield* findings).toEqual([])
    expect(world.stripe.requests).toEqual([])
    expect({ ...world.list("paymentSagas"), ...world.list("fees") }).toEqual({})
  },
)

scenario("bookFree takes no order that costs anything, whatever the browser says that it expects", function* (world) {
  const tour = yield* boat()
  const adult = order(tour, { adult: 1, infant: 1 })
  expect(yield* Effect.flip(bookFree(adult))).toMatchObject({ reason: "payment_required" })
  expect(yield* Effect.flip(bookFree({ ...adult, expectedAmountMinor: 0 }))).toMatchObject({ reason: "price_changed" })
  expect(yield* Effect.flip(bookFree({ ...adult, payment: "external" }))).toMatchObject({ reason: "invalid_input" })
  expect(seats(world, tour)).toEqual({ held: 0, booked: 0 })
})

scenario(
  "a walk-up ten minutes before the departure is booked past the cut-off and the party size, and the check is clean",
  function* (world) {
    const tour = yield* boat({ cutoffMinutes: 60, minQuantity: 2 })
    yield* TestClock.setTime(Date.parse("2026-03-31T16:50Z"))
    expect(yield* Effect.flip(startCheckout(order(tour, { adult: 2 })))).toMatchObject({ reason: "departure_closed" })
    const { sagaId } = yield* recordExternalBooking(order(tour, { adult: 1 }))
    expect(world.read(`bookings/${sagaId}`)).toMatchObject({
      status: "CONFIRMED",
      amountMinor: 4500,
      noCard: "external",
    })
    yield* sweepAfter(world, "2 hours")
    expect(yield* findings).toEqual([])
    expect(signalled(world)).toEqual([])
    expect((yield* inspectCheckout({ sagaId })).advice.command).toBeNull()
  },
)

scenario("a walk-up gets no seat on a departure that is full or closed", function* () {
  const tour = yield* publishedTour({ capacity: 3 })
  yield* recordExternalBooking(two(tour))
  expect(yield* Effect.flip(recordExternalBooking(two(tour, "other")))).toMatchObject({ reason: "sold_out" })
  yield* updateDeparture({ ...tour, capacity: 9, closed: true })
  expect(yield* Effect.flip(recordExternalBooking(two(tour, "other")))).toMatchObject({ reason: "departure_closed" })
})

scenario("it can be moved and canceled, and has nothing to refund", function* (world) {
  const tour = yield* publishedTour()
  const next = { ...tour, date: "2026-04-01" }
  yield* setAvailability({
    listingId: tour.listingId,
    days: [{ date: next.date, departures: [{ startTime: "13:00", capacity: 5 }] }],
  })
  const { sagaId } = yield* recordExternalBooking(two(tour))
  expect(yield* Effect.flip(refundBooking({ sagaId, key: "r", amountMinor: 1 }))).toMatchObject({
    reason: "refund_too_large",
  })
  yield* changeBooking({ sagaId, key: "move", date: next.date })
  expect(seats(world, next)).toEqual({ held: 0, booked: 2 })
  expect(world.read(`bookings/${sagaId}`).startsAt).toEqual(new Date("2026-04-01T17:00Z"))
  expect(yield* cancelBooking({ sagaId, cause: "customer", refundMinor: "all" })).toMatchObject({
    booking: "CANCELED",
    refund: null,
  })
  expect(seats(world, next)).toEqual({ held: 0, booked: 0 })
  expect(yield* Effect.flip(recordExternalBooking(two(tour)))).toMatchObject({ reason: "checkout_closed" })
  expect(yield* findings).toEqual([])
})

scenario("it ends with its departure", function* (world) {
  const tour = yield* publishedTour()
  const { sagaId } = yield* recordExternalBooking(two(tour))
  expect(yield* cancelDeparture(tour)).toMatchObject({ checkouts: 1, refundedMinor: 0, unfinished: 0 })
  expect(world.read(`bookings/${sagaId}`)).toMatchObject({
    status: "CANCELED",
    cancellation: { cause: "departure_canceled" },
  })
})

scenario("the manifest has every confirmed booking in order, however it was paid for, and no other", function* () {
  const tour = yield* publishedTour({ capacity: 200 })
  const { listingId, date } = tour
  yield* setAvailability({
    listingId,
    days: [{ date, departures: ["09:00", "13:00"].map((startTime) => ({ startTime, capacity: 300 })) }],
  })
  const { sagaId } = yield* book(tour, "card")
  yield* TestClock.adjust("1 minute")
  for (let index = 0; index < 120; index++) yield* recordExternalBooking(two(tour, `desk-${index}`))
  yield* recordExternalBooking(two({ ...tour, startTime: "09:00" }, "early"))
  yield* startCheckout(two(tour, "unpaid"))

  const day = yield* listBookings({ listingId, date })
  expect(day).toHaveLength(122)
  expect(day.slice(0, 2)).toMatchObject([{ customerId: "early" }, { customerId: "card", sagaId }])
  expect(yield* listBookings({ listingId, date, startTime: "9:00" })).toMatchObject([
    { customerId: "early", quantity: 2 },
  ])
})
