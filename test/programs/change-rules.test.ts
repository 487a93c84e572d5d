/** Nobody gets by changing or canceling a booking what they could not have bought. */
import { describe, expect } from "@effect/vitest"
import { Effect } from "effect"
import { TestClock } from "effect/testing"
import {
  bookFree,
  cancelBooking,
  cancelCheckout,
  cancelDeparture,
  changeBooking,
  setAvailability,
  updateDeparture,
} from "../../src/index.ts"
import { publishedTour } from "../../src/testing.ts"
import { boat } from "../support/boat.ts"
import { atStripe, book, books, refund, twoSeats } from "../support/money.ts"
import { everything, patch, rows, reasonOf, scenario, seats, stalled } from "../support/scenario.ts"

/** Adds a departure at 13:00 on that date. */
const offer = ({ listingId }, date: string, departure = {}) =>
  Effect.as(
    setAvailability({ listingId, days: [{ date, departures: [{ startTime: "13:00", capacity: 14, ...departure }] }] }),
    { listingId, date, startTime: "13:00" },
  )

const at = (standard: number) => ({ ticketPrices: { standard } })
const party = (tickets) => ({ quantity: undefined, tickets })

describe("after the departure", () => {
  scenario("a no-show can neither move nor cancel for a refund, unless staff say so", function* (world) {
    const { tour, sagaId } = yield* twoSeats()
    const { date } = yield* offer(tour, "2026-05-01")
    yield* TestClock.adjust("31 days")
    const [move, cancel] = [
      { sagaId, key: "k", date },
      { sagaId, cause: "customer", refundMinor: "all" },
    ]
    const before = everything(world)
    for (const program of [
      changeBooking(move),
      changeBooking({ sagaId, key: "k", quantity: 1 }),
      cancelBooking(cancel),
    ])
      expect(yield* reasonOf(program)).toBe("departure_left")
    expect(everything(world)).toEqual(before)
    expect(yield* changeBooking({ ...move, override: true })).toMatchObject({ booking: "CONFIRMED" })
    yield* TestClock.adjust("40 days")
    expect(yield* cancelBooking({ ...cancel, override: true })).toMatchObject({ booking: "CANCELED" })
  })

  scenario("the organization may still cancel, and a request that was made in time may be repeated", function* () {
    const [first, second] = [yield* twoSeats(), yield* twoSeats({ slug: "other" })]
    const inTime = cancelBooking({ sagaId: first.sagaId, cause: "customer", refundMinor: 1000 })
    yield* Effect.andThen(inTime, TestClock.adjust("31 days"))
    expect(yield* inTime).toMatchObject({ repeated: true })
    expect((yield* cancelBooking({ sagaId: second.sagaId, cause: "organization", refundMinor: 0 })).booking).toBe(
      "CANCELED",
    )
  })

  scenario("a free booking is held to the same rule", function* () {
    const tour = yield* publishedTour({ priceMinor: 0 })
    const { sagaId } = yield* bookFree({ ...tour, key: "k", customerId: "customer", quantity: 1 })
    const { date } = yield* offer(tour, "2026-05-01")
    yield* TestClock.adjust("31 days")
    expect(yield* reasonOf(changeBooking({ sagaId, key: "k", date }))).toBe("departure_left")
  })

  scenario("a customer whose capture is stuck cannot let their authorisation go", function* (world) {
    const { id: sagaId, intent } = yield* stalled({ status: 503 }, { inDays: 1 })
    yield* TestClock.adjust("2 days")
    expect(yield* reasonOf(cancelCheckout({ sagaId }))).toBe("departure_left")
    expect(yield* reasonOf(cancelBooking({ sagaId, cause: "customer", refundMinor: 0 }))).toBe("departure_left")
    expect(world.stripe.intent(intent).status).toBe("requires_capture")
  })

  scenario("it can be canceled that afternoon, and a dry run gives the sum", function* (world) {
    const { tour, sagaId, intent } = yield* twoSeats()
    const disputed = yield* book(tour, "disputes")
    yield* refund(sagaId, 500)
    yield* atStripe((stripe) => stripe.dispute(disputed.intent))
    yield* TestClock.setTime(Date.parse("2026-03-31T21:00Z"))
    const sum = { checkouts: 2, refundedMinor: 4000, currency: "usd" }
    expect(yield* cancelDeparture({ ...tour, dryRun: true })).toMatchObject(sum)
    expect(books(world, intent).refunds).toEqual([500])
    expect(yield* cancelDeparture(tour)).toMatchObject(sum)
    yield* TestClock.adjust("90 days")
    expect(yield* cancelDeparture(tour)).toMatchObject(sum)
  })

  scenario("it cannot be canceled three months later, unless staff say so", function* (world) {
    const { tour, intent } = yield* twoSeats()
    yield* TestClock.adjust("120 days")
    for (const dryRun of [true, false])
      expect(yield* reasonOf(cancelDeparture({ ...tour, dryRun }))).toBe("departure_left")
    expect([books(world, intent).refunds, seats(world, tour).booked]).toEqual([[], 2])
    expect((yield* cancelDeparture({ ...tour, override: true })).refundedMinor).toBe(4000)
  })
})

describe("a move", () => {
  scenario("a ticket of 3000 does not move to a date that costs 7000", function* () {
    const { tour, sagaId } = yield* book(yield* publishedTour({ priceMinor: 3000 }), "customer")
    const move = { sagaId, key: "k", date: (yield* offer(tour, "2026-04-04", at(7000))).date }
    expect(yield* reasonOf(changeBooking(move))).toBe("payment_required")
    expect((yield* changeBooking({ ...move, override: true })).booking).toBe("CONFIRMED")
  })

  scenario("is free where the price has risen on both departures alike", function* (world) {
    const { tour, sagaId } = yield* twoSeats()
    yield* updateDeparture({ ...tour, ...at(2500) })
    const later = yield* offer(tour, "2026-04-04", at(2500))
    yield* changeBooking({ sagaId, key: "k", date: later.date })
    expect(seats(world, later).booked).toBe(2)
  })

  for (const [refundMinor, isAllowed] of [
    [0, true],
    [4000, false],
  ]) {
    scenario(
      `back to the dear date is ${isAllowed ? "free" : "refused"} once ${refundMinor} has gone back for leaving it`,
      function* () {
        const { tour, sagaId } = yield* book(yield* publishedTour({ priceMinor: 7000 }), "customer")
        yield* changeBooking({
          sagaId,
          key: "out",
          date: (yield* offer(tour, "2026-04-04", at(3000))).date,
          refundMinor,
        })
        expect(yield* Effect.isSuccess(changeBooking({ sagaId, key: "back", date: tour.date }))).toBe(isAllowed)
      },
    )
  }

  scenario("is not paid for by a ticket that was dropped", function* () {
    const { tour, sagaId } = yield* twoSeats()
    const { date } = yield* offer(tour, "2026-04-04", at(2100))
    expect(yield* reasonOf(changeBooking({ sagaId, key: "k", date, quantity: 1 }))).toBe("payment_required")
  })

  scenario("of a free booking to a date that has a price is refused", function* () {
    const tour = yield* publishedTour({ priceMinor: 0 })
    const { sagaId } = yield* bookFree({ ...tour, key: "k", customerId: "customer", quantity: 1 })
    const { date } = yield* offer(tour, "2026-04-04", at(500))
    expect(yield* reasonOf(changeBooking({ sagaId, key: "k", date }))).toBe("payment_required")
  })

  scenario("inside the cut-off needs override, which lifts neither the capacity nor a closure", function* (world) {
    const { tour, sagaId } = yield* twoSeats({ cutoffMinutes: 3 * 24 * 60 })
    const moveTo = ({ date }, override) => changeBooking({ sagaId, key: date, date, override })
    const soon = yield* offer(tour, "2026-03-02")
    expect(yield* reasonOf(moveTo(soon, false))).toBe("departure_closed")
    expect(yield* reasonOf(moveTo(yield* offer(tour, "2026-04-04", { capacity: 1 }), true))).toBe("sold_out")
    expect(yield* reasonOf(moveTo(yield* offer(tour, "2026-04-05", { closed: true }), true))).toBe("departure_closed")
    yield* moveTo(soon, true)
    expect(seats(world, soon).booked).toBe(2)
  })

  scenario(
    "says where it came from, and the booking keeps the earliest departure that it has been on",
    function* (world) {
      const { tour, sagaId } = yield* twoSeats()
      const earliest = []
      for (const date of ["2026-05-01", "2026-03-10", "2026-06-01"]) {
        yield* changeBooking({ sagaId, key: date, date: (yield* offer(tour, date)).date })
        earliest.push(world.read(`bookings/${sagaId}`).earliestStartsAt.toISOString().slice(0, 10))
      }
      expect(earliest).toEqual([tour.date, "2026-03-10", "2026-03-10"])
      expect(rows(world, "booking.changed")).toContainEqual(
        expect.objectContaining({ date: "2026-05-01", from: { date: tour.date, startTime: "13:00", quantity: 2 } }),
      )
    },
  )
})

describe("dropping tickets", () => {
  scenario("does not take four seats to one under a minimum of four", function* (world) {
    const { tour, sagaId } = yield* book(yield* publishedTour({ minQuantity: 4 }), "customer", { quantity: 4 })
    expect(yield* reasonOf(changeBooking({ sagaId, key: "k", quantity: 1 }))).toBe("party_size")
    yield* changeBooking({ sagaId, key: "k", quantity: 1, override: true })
    expect(seats(world, tour).booked).toBe(1)
  })

  scenario("is the only change that a new minimum stops", function* (world) {
    const { tour, sagaId } = yield* twoSeats()
    patch(world, `listings/${tour.listingId}`, { minQuantity: 4 })
    const later = yield* offer(tour, "2026-04-04")
    yield* changeBooking({ sagaId, key: "k", date: later.date })
    expect(seats(world, later).booked).toBe(2)
  })

  for (const accompanied of [undefined, false]) {
    const ticketTypes = [
      { id: "adult", title: "Adult", priceMinor: 4500 },
      { id: "small", title: "Under six", priceMinor: 0, ...(accompanied === false && { accompanied }) },
    ]
    scenario(
      `keeps a free ticket alone ${accompanied === false ? "where it may be sold alone" : "nowhere else"}`,
      function* (world) {
        const { tour, sagaId } = yield* book(yield* boat({ ticketTypes }), "customer", party({ adult: 1, small: 1 }))
        const drop = changeBooking({ sagaId, key: "k", tickets: { small: 1 }, refundMinor: 4500 })
        if (accompanied !== false) return expect(yield* reasonOf(drop)).toBe("unaccompanied")
        yield* Effect.andThen(drop, world.deliver)
        expect(world.read(`bookings/${sagaId}`)).toMatchObject({
          status: "CONFIRMED",
          quantity: 1,
          refundedMinor: 4500,
        })
        expect(seats(world, tour).booked).toBe(1)
      },
    )
  }
})
