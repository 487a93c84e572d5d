import { describe, expect } from "@effect/vitest"
import { Effect, Result } from "effect"
import { TestClock } from "effect/testing"
import {
  cancelDeparture,
  getAvailability,
  listingPause,
  listingPublish,
  listingResume,
  listingUpdate,
  setAvailability,
  startCheckout,
  updateDeparture,
} from "../../src/index.ts"
import { publishedTour } from "../../src/testing.ts"
import { Dice } from "../../src/testing/simulator/platform/dice.ts"
import { boat, order } from "../support/boat.ts"
import { book } from "../support/money.ts"
import { buy, hour, patch, scenario, rows } from "../support/scenario.ts"
import { dateAfter, listing, organization } from "../support/seeds.ts"

describe("getAvailability", () => {
  scenario("gives each departure in order, with its status, its seats and its prices", function* () {
    const tour = yield* boat({ cutoffMinutes: 30 })
    const { listingId, date } = tour
    const departures = [
      { startTime: "13:00", capacity: 14 },
      { startTime: "9:00", capacity: 3, ticketPrices: { adult: 5500 } },
      { startTime: "18:00", capacity: 4, closed: true },
    ]
    yield* setAvailability({
      listingId,
      days: [
        { date, departures },
        { date: "2026-04-02", departures: departures.slice(0, 1) },
      ],
    })
    yield* startCheckout(order({ ...tour, startTime: "09:00" }, { adult: 2 }))
    yield* startCheckout(order(tour, { boat: 1 }, "party"))
    const calendar = yield* getAvailability({ listingId, from: date, to: "2026-04-02" })
    expect(calendar[0]).toEqual({
      date,
      startTime: "09:00",
      startsAt: Date.parse("2026-03-31T13:00Z"),
      bookableUntil: Date.parse("2026-03-31T12:30Z"),
      status: "LIMITED",
      remainingCapacity: 1,
      ticketPrices: { adult: 5500, child: 2000, infant: 0, boat: 50_000 },
    })
    expect(calendar.map(({ status }) => status)).toEqual(["LIMITED", "SOLD_OUT", "CLOSED", "AVAILABLE"])
  })

  scenario(
    "takes two round trips for a month, and refuses more than 92 days or a listing that is not on sale",
    function* (world) {
      const { listingId } = yield* publishedTour()
      const march = { listingId, from: "2026-03-01", to: "2026-03-31" }
      const before = world.calls.length
      expect(yield* getAvailability(march)).toHaveLength(1)
      expect(world.calls.length - before).toBe(2)
      expect(yield* getAvailability({ ...march, to: "2026-05-31" })).toHaveLength(1)
      for (const to of ["2026-06-01", "2026-02-28"])
        expect(yield* Effect.flip(getAvailability({ ...march, to }))).toMatchObject({ field: "to" })
      patch(world, "organizations/harbour-boats", { verified: false })
      expect(yield* Effect.flip(getAvailability(march))).toMatchObject({ reason: "organization_ineligible" })
    },
  )

  // Each of these zones changes its clocks on that date, by an hour, by half an hour, or across midnight.
  const changes = [
    ["America/New_York", "2026-03-08"],
    ["Europe/Lisbon", "2026-10-25"],
    ["Australia/Lord_Howe", "2026-10-04"],
    ["America/Santiago", "2026-09-06"],
    ["America/Nuuk", "2026-03-28"],
    ["Pacific/Kiritimati", "2026-06-01"],
  ]
  const times = ["00:00", "00:30", "01:30", "02:15", "02:30", "03:00", "12:00", "23:30"]

  scenario("a departure is AVAILABLE or LIMITED exactly when a checkout of one seat would hold it", function* (world) {
    world.write("organizations/org", organization)
    const seen = new Set()
    for (let seed = 1; seed <= 90; seed++) {
      const dice = new Dice(seed)
      const [[timeZone, change], listingId] = [dice.pick(changes), `l${seed}`]
      const dates = [-1, 0, 1].map((days) => dateAfter(Date.parse(change), days))
      world.write(
        `listings/${listingId}`,
        listing({ slug: listingId, timeZone, cutoffMinutes: dice.pick([0, 30, 90, 1440]) }),
      )
      for (const date of dates) {
        const departures = times
          .filter(() => dice.chance(0.4))
          .map((startTime) => ({
            startTime,
            capacity: dice.between(0, 4),
            held: dice.between(0, 1),
            booked: dice.between(0, 2),
            closed: dice.chance(0.1),
          }))
        world.write(`listings/${listingId}/availability/${date}`, { date, departures })
      }
      const calendar = getAvailability({ listingId, from: dates[0], to: dates[2] })
      const ends = (yield* calendar).map(({ bookableUntil }) => bookableUntil)
      yield* TestClock.setTime(ends.length === 0 ? 0 : dice.pick(ends) + dice.pick([-hour, -1, 0, 1]))

      for (const { date, startTime, status } of yield* calendar) {
        const checkout = yield* Effect.result(buy({ listingId, date, startTime }, `${date}T${startTime}`))
        expect(Result.isSuccess(checkout), `seed ${seed}, ${date} ${startTime}`).toBe(
          status === "AVAILABLE" || status === "LIMITED",
        )
        seen.add(status)
      }
    }
    expect(seen.size).toBe(4)
  })
})

describe("updateDeparture", () => {
  scenario("changes what it is given, leaves the rest of the day, and refreshes the catalogue", function* (world) {
    const tour = yield* publishedTour()
    const { listingId, date } = tour
    const path = `listings/${listingId}/availability/${date}`
    yield* setAvailability({
      listingId,
      days: [{ date, departures: ["13:00", "15:00"].map((startTime) => ({ startTime, capacity: 5 })) }],
    })
    yield* buy(tour, "customer", { quantity: 2 })
    const [, later] = world.read(path).departures
    expect(yield* updateDeparture({ ...tour, capacity: "8" })).toEqual({ daysChanged: 1 })
    expect(yield* updateDeparture({ ...tour, capacity: 8 })).toEqual({ daysChanged: 0 })
    expect(world.read(path).departures).toEqual([{ startTime: "13:00", capacity: 8, held: 2, booked: 0 }, later])
    yield* world.deliver
    expect(world.read("experiences/harbour-tour").remainingCapacity).toBe(6)
  })

  scenario("refuses to cut below the seats in use, to invent a departure, or to open a canceled one", function* () {
    const tour = yield* publishedTour()
    yield* buy(tour, "customer", { quantity: 2 })
    expect(yield* Effect.flip(updateDeparture({ ...tour, capacity: 1 }))).toMatchObject({ reason: "seats_in_use" })
    expect(yield* Effect.flip(updateDeparture({ ...tour, startTime: "14:00", capacity: 1 }))).toMatchObject({
      reason: "departure_not_found",
    })
    yield* cancelDeparture(tour)
    expect(yield* Effect.flip(updateDeparture({ ...tour, closed: false }))).toMatchObject({
      reason: "departure_closed",
    })
  })
})

describe("pausing", () => {
  scenario("takes a listing off sale and back with no review, and its bookings stand", function* (world) {
    const tour = yield* publishedTour()
    const { listingId } = tour
    const { sagaId } = yield* book(tour, "earlier")
    const paused = yield* listingPause({ listingId, version: 2 })
    expect(yield* listingPause({ listingId, version: 2 })).toEqual(paused)
    yield* world.deliver
    expect(world.read("experiences/harbour-tour").status).toBe("SUSPENDED")
    expect(world.list("searchProjection")).toEqual({})
    expect(yield* Effect.flip(buy(tour))).toMatchObject({ reason: "listing_not_published" })
    expect(world.read(`bookings/${sagaId}`).status).toBe("CONFIRMED")

    expect((yield* listingResume({ listingId })).status).toBe("PUBLISHED")
    yield* world.deliver
    expect(world.read("experiences/harbour-tour")).toMatchObject({ status: "PUBLISHED", remainingCapacity: 4 })
    expect(rows(world, "catalog.")).toEqual([])
  })

  scenario("a listing that is edited while it is paused is not on sale until it is reviewed", function* (world) {
    const tour = yield* publishedTour()
    const { listingId } = tour
    yield* listingPause({ listingId })
    expect((yield* listingUpdate({ listingId, changes: { title: "Edited" } })).status).toBe("IN_REVIEW")
    expect(yield* Effect.flip(listingResume({ listingId }))).toMatchObject({ reason: "review_required" })
    expect(yield* Effect.flip(listingPause({ listingId }))).toMatchObject({ reason: "listing_not_published" })
    expect(yield* Effect.flip(buy(tour))).toMatchObject({ reason: "listing_not_published" })
    yield* listingPublish({ listingId })
    yield* world.deliver
    expect(world.read("experiences/harbour-tour")).toMatchObject({ status: "PUBLISHED", title: "Edited" })
  })
})
