/** Reads follow what was asked for, and an answer that would not fit a small function is refused or paged. */
import { describe, expect } from "@effect/vitest"
import { Effect } from "effect"
import { cancelDeparture, getAvailability, listBookings, projectOutboxEvent } from "../../src/index.ts"
import { publishedTour } from "../../src/testing.ts"
import { books, sweeps, twoSeats } from "../support/money.ts"
import { patch, scenario, seats } from "../support/scenario.ts"
import { dateAfter } from "../support/seeds.ts"

describe("a manifest", () => {
  scenario("of over 8 MB is refused, and its pages have every booking once", function* (world) {
    const { tour, sagaId } = yield* twoSeats()
    const large = { ...world.read(`bookings/${sagaId}`), details: { note: "x".repeat(9900) } }
    for (let count = 0; count < 800; count++) world.write(`bookings/large-${count}`, large)
    expect(yield* Effect.flip(listBookings(tour))).toMatchObject({ reason: "invalid_input", field: "limit" })
    const first = yield* listBookings({ ...tour, limit: 500 })
    const second = yield* listBookings({ ...tour, limit: 500, after: first.at(-1).sagaId })
    expect([first.length, second.length]).toEqual([500, 301])
    expect(new Set([...first, ...second].map((each) => each.sagaId)).size).toBe(801)
  })

  scenario("does not silently leave out a booking whose start time is damaged", function* (world) {
    const { tour, sagaId } = yield* twoSeats()
    patch(world, `bookings/${sagaId}`, { startTime: 13 })
    expect(yield* Effect.flip(listBookings(tour))).toMatchObject({ field: `bookings/${sagaId}` })
  })
})

scenario("a calendar of over 9,000 departures is refused, and the fullest month is not", function* (world) {
  const { listingId } = yield* publishedTour()
  const departures = Array.from({ length: 288 }, (_, index) => ({
    startTime: new Date(index * 300_000).toISOString().slice(11, 16),
    capacity: 1,
    held: 0,
    booked: 0,
  }))
  const dates = Array.from({ length: 32 }, (_, days) => dateAfter(Date.parse("2026-07-01"), days))
  for (const date of dates) world.write(`listings/${listingId}/availability/${date}`, { date, departures })
  expect(yield* getAvailability({ listingId, from: dates[0], to: dates[30] })).toHaveLength(31 * 288)
  expect(yield* Effect.flip(getAvailability({ listingId, from: dates[0], to: dates[31] }))).toMatchObject({
    field: "to",
    detail: expect.stringContaining("before 2026-08-01"),
  })
})

describe("a canceled departure", () => {
  scenario("refunds a booking whose hold has a damaged start time", function* (world) {
    const { tour, sagaId, intent } = yield* twoSeats()
    patch(world, `holds/${sagaId}`, { startTime: 13 })
    yield* cancelDeparture(tour)
    yield* sweeps(world, 1)
    expect(books(world, intent).refunds).toEqual([4000])
    expect(seats(world, tour)).toEqual({ held: 0, booked: 0 })
  })

  scenario("is reported as unfinished when Firestore stops answering after its first commit", function* (world) {
    const { tour, intent } = yield* twoSeats()
    const outage = Effect.sync(() => world.inject("firestore.query", "request_lost", { times: Infinity }))
    world.inject("firestore.commit", { after: outage })
    expect(yield* cancelDeparture(tour)).toMatchObject({ unfinished: 1 })
    world.heal()
    yield* sweeps(world, 1)
    expect(books(world, intent).refunds).toEqual([4000])
  })
})

describe("the waiting refreshes of a listing", () => {
  const refreshRow = (world, id: string, payload, type = "listing.refresh_requested") => {
    world.write(`outbox/${id}`, { type, payload, createdAt: new Date(0) })
    return { id, type: "listing.refresh_requested", payload: { listingId: "harbour-tour", slug: "harbour-tour" } }
  }

  scenario("share one commit, and each has its receipt", function* (world) {
    const { listingId } = yield* publishedTour()
    const events = ["a", "b", "c", "c"].map((id) => refreshRow(world, id, { listingId, slug: listingId }))
    const before = world.calls.length
    const outcomes = yield* Effect.forEach(events, projectOutboxEvent, { concurrency: "unbounded" })
    expect(outcomes).toEqual(["PROJECTED", "PROJECTED", "PROJECTED", "SKIPPED_DUPLICATE"])
    expect(world.calls.slice(before).filter((call) => call === "firestore.commit")).toHaveLength(1)
    expect(Object.keys(world.list("catalogProjections"))).toEqual(expect.arrayContaining(["a", "b", "c"]))
  })

  scenario("do not answer for a stored row that is another event than was delivered", function* (world) {
    const { listingId } = yield* publishedTour()
    const events = [
      refreshRow(world, "a", { listingId, slug: listingId }),
      refreshRow(world, "b", { listingId, slug: listingId }, "listing.review_required"),
      refreshRow(world, "c", { listingId, slug: "elsewhere" }),
    ]
    const outcomes = yield* Effect.forEach(
      events,
      (event) => Effect.orElseSucceed(projectOutboxEvent(event), () => "REFUSED"),
      { concurrency: "unbounded" },
    )
    expect(outcomes).toEqual(["PROJECTED", "REFUSED", "WITHDRAWN"])
  })
})
