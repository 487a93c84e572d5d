import { describe, expect } from "@effect/vitest"
import { Effect, Result } from "effect"
import { TestClock } from "effect/testing"
import { listingCreate, listingPublish, listingUpdate, setAvailability } from "../../src/index.ts"
import { publishedTour } from "../../src/testing.ts"
import { buy, everything, now, paid, patch, rows, scenario } from "../support/scenario.ts"
import { dateAfter, organization } from "../support/seeds.ts"

const draft = {
  listingId: "l1",
  organizationId: "org",
  slug: "old-town",
  title: "Old Town",
  summary: "On foot.",
  priceMinor: 2000,
  currency: "usd",
  timeZone: "Europe/Lisbon",
}
const reasonOf = (program) => Effect.map(Effect.flip(program), ({ reason }) => reason)
const nested = (depth: number) => (depth === 0 ? 1 : { deeper: nested(depth - 1) })

describe("listingCreate", () => {
  scenario("takes input as people type it, and stores the clean form", function* (world) {
    yield* listingCreate(draft)
    yield* listingCreate({
      listingId: " l2 ",
      organizationId: "org ",
      slug: " Old-Town",
      title: "\ufeffOld Town\u00a0",
      summary: "On foot.\r\n",
      priceMinor: " 2000",
      currency: "USD",
      timeZone: " europe/lisbon",
      details: undefined,
    })
    expect(world.read("listings/l2")).toEqual(world.read("listings/l1"))
    expect([world.read("listings/l1").status, world.list("outbox"), world.list("slugs")]).toEqual(["DRAFT", {}, {}])
  })

  for (const [index, [field, value]] of [
    ["summary", "x".repeat(2_000_000)],
    ["title", "  "],
    ["title", "\ud800"],
    ["slug", "old town"],
    ["slug", "a--b"],
    ["slug", "a".repeat(101)],
    ["timeZone", "Mars/Olympus"],
    ["timeZone", "EST"],
    ["timeZone", "+01:00"],
    ["currency", "$"],
    ["priceMinor", 19.99],
    ["priceMinor", "2,000"],
    ["priceMinor", 0],
    ["cutoffMinutes", -1],
    ["listingId", "a/b/c"],
    ["organizationId", "__x__"],
    ["status", "PUBLISHED"],
    ["details", { text: "x".repeat(2_000_000) }],
    ["details", { grid: [[1]] }],
    ["details", { __name__: 1 }],
    ["details", nested(30)],
    ["details", { at: new Map() }],
    ["details", { n: Number.NaN }],
    ["details", [1]],
  ].entries()) {
    scenario(`refuses a bad ${field} by name, and quotes none of it (${index + 1})`, function* (world) {
      const refusal = yield* Effect.flip(listingCreate({ ...draft, [field]: value }))
      expect(refusal).toMatchObject({ _tag: "Refused", reason: "invalid_input", field })
      expect(refusal.message.length).toBeLessThan(250)
      expect(world.calls).toEqual([])
    })
  }

  scenario("is safe to repeat, and never overwrites another listing", function* (world) {
    world.inject("firestore.commit", "reply_lost")
    expect(yield* listingCreate(draft)).toEqual({ listingId: "l1", slug: "old-town", status: "DRAFT", version: 1 })
    expect(yield* reasonOf(listingCreate({ ...draft, title: "Another" }))).toBe("listing_exists")
  })
})

describe("listingPublish", () => {
  scenario(
    "raises the version, claims the slug and commits its event, once even if the reply is lost",
    function* (world) {
      world.write("organizations/org", organization)
      yield* listingCreate(draft)
      world.inject("firestore.commit", "reply_lost")
      expect(yield* listingPublish({ listingId: "l1" })).toMatchObject({ status: "PUBLISHED", version: 2 })
      expect(world.read("slugs/old-town")).toEqual({ listingId: "l1" })
      expect(rows(world, "listing.")).toMatchObject([
        { type: "listing.published", listingId: "l1", slug: "old-town", version: 2 },
      ])
      expect(yield* reasonOf(listingPublish({ listingId: "l1" }))).toBe("listing_published")
    },
  )

  scenario(
    "when two organizations publish one slug at once, one wins and the other gets a typed refusal",
    function* (world) {
      for (const id of ["a", "b"]) {
        world.write(`organizations/${id}`, organization)
        yield* listingCreate({ ...draft, listingId: id, organizationId: id })
      }
      const results = yield* Effect.forEach(["a", "b"], (listingId) => Effect.result(listingPublish({ listingId })), {
        concurrency: 2,
      })
      expect(results.filter(Result.isFailure)).toMatchObject([{ failure: { _tag: "Refused", reason: "slug_taken" } }])
      expect(world.read("slugs/old-town").listingId).toBe(results.find(Result.isSuccess).success.listingId)
      expect(rows(world, "listing.")).toHaveLength(1)
    },
  )

  scenario(
    "refuses a missing listing, an ineligible organization, and a version that the reviewer did not see",
    function* (world) {
      expect(yield* reasonOf(listingPublish({ listingId: "l1" }))).toBe("listing_not_found")
      yield* listingCreate(draft)
      expect(yield* reasonOf(listingPublish({ listingId: "l1" }))).toBe("organization_ineligible")
      world.write("organizations/org", organization)
      yield* listingUpdate({ listingId: "l1", changes: { title: "Slipped in" } })
      expect([yield* reasonOf(listingPublish({ listingId: "l1", version: 1 })), world.list("outbox")]).toEqual([
        "version_changed",
        {},
      ])
    },
  )
})

describe("listingUpdate", () => {
  scenario(
    "sends a published listing to review, emits nothing for another, and keeps the host's fields",
    function* (world) {
      const { listingId } = yield* publishedTour()
      patch(world, `listings/${listingId}`, { hostField: 1 })
      expect(yield* listingUpdate({ listingId, changes: { priceMinor: 2500 } })).toMatchObject({
        status: "IN_REVIEW",
        version: 3,
      })
      expect(yield* listingUpdate({ listingId, changes: { details: { a: 1 } } })).toMatchObject({
        status: "IN_REVIEW",
        version: 4,
      })
      expect(rows(world, "listing.review")).toMatchObject([{ version: 3 }])
      expect(world.read(`listings/${listingId}`)).toMatchObject({ hostField: 1, priceMinor: 2500, details: { a: 1 } })
    },
  )

  scenario("saving what is already there withdraws nothing", function* (world) {
    const { listingId } = yield* publishedTour()
    const before = everything(world)
    yield* listingUpdate({
      listingId,
      changes: { title: " Harbour tour ", currency: "USD", details: null, slug: undefined },
    })
    expect(everything(world)).toEqual(before)
  })

  scenario("a slug is free to change until the first publication, and fixed from then on", function* () {
    yield* listingCreate(draft)
    expect((yield* listingUpdate({ listingId: "l1", changes: { slug: "new-town" } })).slug).toBe("new-town")
    const { listingId } = yield* publishedTour()
    expect(yield* reasonOf(listingUpdate({ listingId, changes: { slug: "moved" } }))).toBe("slug_fixed")
  })

  scenario("the time zone cannot change while future seats are held or booked", function* () {
    const { tour } = yield* paid({ inDays: 1 })
    const move = listingUpdate({ listingId: tour.listingId, changes: { timeZone: "Asia/Tokyo" } })
    expect(yield* reasonOf(move)).toBe("time_zone_fixed")
    yield* TestClock.adjust("31 hours")
    expect((yield* move).status).toBe("IN_REVIEW")
  })
})

describe("setAvailability", () => {
  const set = ({ listingId, date }, ...departures) => setAvailability({ listingId, days: [{ date, departures }] })

  scenario(
    "sets capacity and closed, keeps the counts and the host's fields, and refreshes the catalogue",
    function* (world) {
      const { tour } = yield* paid()
      const path = `listings/${tour.listingId}/availability/${tour.date}`
      patch(world, path, { weather: "fair", departures: [{ ...world.read(path).departures[0], guide: "g1" }] })
      yield* set(tour, { startTime: "1:00 PM", capacity: 3, closed: true }, { startTime: "9:00", capacity: "4" })
      yield* set(tour, { startTime: "13:00", capacity: 2 }, { startTime: "09:00:00", capacity: 4 })
      yield* buy({ ...tour, startTime: "9am" }, "early")
      expect(world.read(path)).toEqual({
        date: tour.date,
        weather: "fair",
        departures: [
          { startTime: "09:00", capacity: 4, held: 1, booked: 0 },
          { startTime: "13:00", capacity: 2, held: 0, booked: 1, closed: true, guide: "g1" },
        ],
      })
      yield* world.deliver
      expect(world.read("experiences/harbour-tour").remainingCapacity).toBe(3)
    },
  )

  scenario(
    "refuses to cut below the seats in use or to drop their departure, and then changes no day at all",
    function* (world) {
      const { tour } = yield* paid()
      const before = everything(world)
      for (const departures of [[{ startTime: "13:00", capacity: 0 }], []]) {
        const days = [
          { date: "2026-03-02", departures: [] },
          { date: tour.date, departures },
        ]
        expect(yield* Effect.flip(setAvailability({ listingId: tour.listingId, days }))).toMatchObject({
          reason: "seats_in_use",
          field: `${tour.date} 13:00`,
        })
      }
      expect(everything(world)).toEqual(before)
    },
  )

  scenario("takes 366 days at once, with one refresh row and only for a published listing", function* (world) {
    const days = Array.from({ length: 367 }, (_, index) => ({
      date: dateAfter(now, index),
      departures: [{ startTime: "10:00", capacity: 1 }],
    }))
    yield* listingCreate(draft)
    const { listingId } = yield* publishedTour()
    for (const id of ["l1", listingId])
      expect(yield* setAvailability({ listingId: id, days: days.slice(1) })).toEqual({ daysChanged: 366 })
    expect(yield* setAvailability({ listingId, days: days.slice(1) })).toEqual({ daysChanged: 0 })
    expect(rows(world, "listing.refresh")).toMatchObject([{ listingId }])
    expect(yield* Effect.flip(setAvailability({ listingId, days }))).toMatchObject({
      field: "days",
      detail: "Expected at most 366 entries",
    })
  })

  scenario("names the day or departure at fault", function* () {
    const tour = yield* publishedTour()
    const fieldOf = (program) => Effect.map(Effect.flip(program), ({ field }) => field)
    for (const date of ["2026-02-30", "03/04/2026", "9999-12-31"])
      expect(yield* fieldOf(set({ ...tour, date }))).toBe("days.0.date")
    expect(yield* fieldOf(set(tour, { startTime: "24:00", capacity: 1 }))).toBe("days.0.departures.0.startTime")
    expect(yield* fieldOf(set(tour, { startTime: "9:00", capacity: 1 }, { startTime: "09:00", capacity: 1 }))).toBe(
      "days.0.departures",
    )
    expect(yield* fieldOf(set(tour, { startTime: "9:00", capacity: 1, held: 0 }))).toBe("days.0.departures.0.held")
  })
})
