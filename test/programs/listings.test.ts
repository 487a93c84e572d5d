import { describe, expect } from "@effect/vitest"
import { Effect, Result } from "effect"
import { TestClock } from "effect/testing"
import { daysInFirstPage } from "../../src/domain/inventory/paging.ts"
import {
  checkRecords,
  Firestore,
  listingCreate,
  listingPublish,
  listingUpdate,
  rebuildCatalog,
  setAvailability,
} from "../../src/index.ts"
import { publishedTour } from "../../src/testing.ts"
import { useStore } from "../../src/services/Firestore.ts"
import { seal } from "../../src/services/sealed.ts"
import { buy, everything, now, paid, patch, rows, reasonOf, scenario } from "../support/scenario.ts"
import { dateAfter, departure, detailsWithPathOf, organization } from "../support/seeds.ts"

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
const nested = (depth: number) => (depth === 0 ? 1 : { deeper: nested(depth - 1) })
const family = "👨‍👩‍👧‍👦"
const dayOf = (date: string, ...times) => ({ date, departures: times.map((startTime) => ({ startTime, capacity: 5 })) })
const putDay = (world, date: string, ...times) =>
  world.write(`listings/l1/availability/${date}`, {
    date,
    departures: times.map((startTime) => departure({ startTime })),
  })
const minutesOfDay = (count: number) =>
  Array.from({ length: count }, (_, minutes) => new Date(minutes * 60_000).toISOString().slice(11, 16))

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
    expect(world.read("listings/l1").status).toBe("DRAFT")
    expect(world.list("outbox")).toEqual({})
    expect(world.list("slugs")).toEqual({})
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
    ["priceMinor", -1],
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
    ["currency", "abc"],
    ["title", family.repeat(301)],
    ["title", `e${"\u0301".repeat(6000)}`],
    ["summary", "é".repeat(20_001)],
    ["summary", family.repeat(8001)],
    ["details", { "\ud800": 1 }],
    ["details", { stops: [{ "\udc00": 1 }] }],
    ["details", { ["é".repeat(201)]: 1 }],
    ["details", detailsWithPathOf(1501)],
    ["details", { route: Array(5000).fill(0) }],
  ].entries()) {
    scenario(`refuses a bad ${field} by name, and quotes none of it (${index + 1})`, function* (world) {
      const refusal = yield* Effect.flip(listingCreate({ ...draft, [field]: value }))
      expect(refusal).toMatchObject({ _tag: "Refused", reason: "invalid_input", field })
      expect(refusal.message.length).toBeLessThan(250)
      expect(world.calls).toEqual([])
    })
  }

  for (const [name, content] of Object.entries({
    "a title of 299 letters and an emoji": { title: `${"a".repeat(299)}😀` },
    "a title of 300 family emoji": { title: family.repeat(300) },
    "a summary of 20,000 letters with separate accents": { summary: "e\u0301".repeat(20_000) },
    "a key of 200 emoji": { details: { ["😀".repeat(200)]: 1 } },
    "a field path of 1,500 bytes": { details: detailsWithPathOf(1500) },
    "details of 5,000 values": { details: { route: Array(4999).fill(0) } },
  })) {
    scenario(`takes ${name}`, function* (world) {
      yield* listingCreate({ ...draft, ...content })
      expect(world.read("listings/l1")).toMatchObject(content)
    })
  }

  scenario("takes a repeat in another spelling as the same draft", function* (world) {
    const first = { title: "Café", summary: "One.\nTwo.", timeZone: "Asia/Kolkata" }
    const created = yield* listingCreate({ ...draft, ...first })
    yield* setAvailability({ listingId: "l1", days: [dayOf("2026-04-01", ...minutesOfDay(20))] })
    const repeat = { title: "Cafe\u0301", summary: "One.\r\nTwo.", timeZone: "Asia/Calcutta" }
    expect(yield* listingCreate({ ...draft, ...repeat })).toEqual(created)
    expect(world.read("listings/l1")).toMatchObject(first)
  })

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
      expect(yield* reasonOf(listingPublish({ listingId: "l1", version: 1 }))).toBe("version_changed")
      expect(world.list("outbox")).toEqual({})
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

  scenario("another name for the zone, another normal form or other line ends are no change", function* (world) {
    const stored = { title: "Café", summary: "One.\r\nTwo.", timeZone: "Asia/Kolkata" }
    const { tour } = yield* paid(stored)
    const { listingId } = tour
    const before = everything(world)
    const changes = { title: "Cafe\u0301", summary: "One.\nTwo.", timeZone: "Asia/Calcutta" }
    expect(yield* listingUpdate({ listingId, changes })).toMatchObject({ status: "PUBLISHED", version: 2 })
    expect(everything(world)).toEqual(before)

    yield* listingUpdate({ listingId, changes: { ...changes, priceMinor: 2500 } })
    expect(world.read(`listings/${listingId}`)).toMatchObject({ ...stored, priceMinor: 2500, version: 3 })
  })

  scenario("refuses a currency that ISO 4217 lacks, but still reads a listing that has one", function* (world) {
    yield* listingCreate(draft)
    const refusal = yield* Effect.flip(listingUpdate({ listingId: "l1", changes: { currency: "abc" } }))
    expect(refusal).toMatchObject({ reason: "invalid_input", field: "changes.currency" })
    patch(world, "listings/l1", { currency: "abc" })
    expect(yield* listingUpdate({ listingId: "l1", changes: { currency: "EUR" } })).toMatchObject({ version: 2 })
  })

  scenario("refuses a zone that would make two future departures one instant", function* (world) {
    yield* listingCreate(draft)
    yield* setAvailability({ listingId: "l1", days: [dayOf("2027-03-14", "02:30", "03:30")] })
    const move = listingUpdate({ listingId: "l1", changes: { timeZone: "America/New_York" } })
    expect(yield* Effect.flip(move)).toMatchObject({ reason: "invalid_input", field: "changes.timeZone" })
    yield* TestClock.setTime(Date.parse("2027-03-14T08:00Z"))
    yield* move
    expect(world.read("listings/l1").timeZone).toBe("America/New_York")
  })

  scenario("finds such a pair on both sides of midnight, and of the end of a page", function* (world) {
    yield* listingCreate(draft)
    for (let days = 1; days <= daysInFirstPage; days++)
      putDay(world, dateAfter(Date.parse("2027-03-28"), -days), "23:30")
    putDay(world, "2027-03-28", "00:30")
    const move = listingUpdate({ listingId: "l1", changes: { timeZone: "America/Nuuk" } })
    expect(yield* Effect.flip(move)).toMatchObject({ reason: "invalid_input", field: "changes.timeZone" })
  })

  scenario("two departures that are one instant already do not fix the zone", function* (world) {
    yield* listingCreate({ ...draft, timeZone: "America/New_York" })
    putDay(world, "2027-03-14", "02:30", "03:30")
    const moved = yield* listingUpdate({ listingId: "l1", changes: { timeZone: "America/Toronto" } })
    expect(moved.version).toBe(2)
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

  const offer = (...days) => setAvailability({ listingId: "l1", days })

  for (const [timeZone, date, skipped, real] of [
    ["America/New_York", "2027-03-14", "02:30", "03:30"],
    ["America/Santiago", "2026-09-06", "00:00", "01:00"],
    ["Australia/Lord_Howe", "2026-10-04", "02:15", "02:45"],
  ]) {
    scenario(`refuses ${skipped} and ${real} on ${date} in ${timeZone}, which are one instant`, function* () {
      yield* listingCreate({ ...draft, timeZone })
      const ordinaryDay = dayOf("2026-06-01", skipped, real)
      expect(yield* Effect.flip(offer(ordinaryDay, dayOf(date, "12:00", skipped, real)))).toMatchObject({
        reason: "invalid_input",
        field: "days.1.departures.1.startTime",
      })
      expect(yield* offer(ordinaryDay, dayOf(date, "12:00", skipped))).toEqual({ daysChanged: 2 })
    })
  }

  scenario("refuses one instant on both sides of midnight, whichever day was stored first", function* () {
    yield* listingCreate({ ...draft, timeZone: "America/Nuuk" })
    const [saturday, sunday] = [dayOf("2027-03-27", "23:30"), dayOf("2027-03-28", "00:30")]
    const refusal = { reason: "invalid_input", field: "days.0.departures.0.startTime" }
    expect(yield* Effect.flip(offer(saturday, sunday))).toMatchObject(refusal)
    yield* offer(saturday)
    expect(yield* Effect.flip(offer(sunday))).toMatchObject(refusal)
    yield* offer(dayOf(saturday.date), sunday)
    expect(yield* Effect.flip(offer(saturday))).toMatchObject(refusal)
  })

  scenario("a day that already has such a pair can be edited, but gains no other", function* (world) {
    yield* listingCreate({ ...draft, timeZone: "America/New_York" })
    putDay(world, "2027-03-14", "02:30", "03:30")
    expect(yield* offer(dayOf("2027-03-14", "02:30", "03:30", "03:45"))).toEqual({ daysChanged: 1 })
    expect(yield* Effect.flip(offer(dayOf("2027-03-14", "02:30", "03:30", "03:45", "02:45")))).toMatchObject({
      field: "days.0.departures.3.startTime",
    })
  })

  scenario("takes 10,000 departures in one call, and no more", function* () {
    yield* listingCreate({ ...draft, timeZone: "UTC" })
    const days = Array.from({ length: 40 }, (_, index) => dayOf(dateAfter(now, index), ...minutesOfDay(250)))
    expect(yield* Effect.flip(offer(...days, dayOf("2027-01-01", "09:00")))).toMatchObject({
      field: "days",
      detail: "Expected at most 10000 departures in one call",
    })
    expect(yield* offer(...days)).toEqual({ daysChanged: 40 })
  })

  for (const [calendar, departuresOn, pages] of [
    ["ordinary days", () => 12, [7, 63]],
    ["the fullest days", () => 288, [7, 16, 16, 16, 15]],
    ["the fullest days after a closed season", (day) => (day < 20 ? 0 : 288), [7, 14, 16, 16, 16, 1]],
  ]) {
    scenario(`${calendar} are read in pages of ${pages.join(", ")}`, function* (world) {
      yield* listingCreate(draft)
      for (let day = 0; day < 70; day++) putDay(world, dateAfter(now, day), ...minutesOfDay(departuresOn(day)))
      const [store, read] = [yield* useStore, []]
      const query = (asked) => Effect.tap(store.query(asked), (page) => Effect.sync(() => read.push(page.length)))
      const move = listingUpdate({ listingId: "l1", changes: { timeZone: "Asia/Tokyo" } })
      const transaction = (body) => store.transaction((reader) => body({ ...reader, query }))
      yield* Effect.provideService(move, Firestore, seal({ ...store, transaction }))
      expect(read).toEqual(pages)
    })
  }

  scenario(
    "a listing that is read in short pages shows its first departure, and has every day checked",
    function* (world) {
      const { listingId } = yield* publishedTour({ listingId: "l1", inDays: 20 })
      const days = Array.from({ length: 60 }, (_, index) =>
        dayOf(dateAfter(now, index), ...(index < 20 ? [] : ["13:00"])),
      )
      yield* offer(...days, dayOf(dateAfter(now, 60), ...minutesOfDay(288)))
      yield* world.deliver
      expect(yield* checkRecords()).toMatchObject({ findings: [] })
      expect(world.read("experiences/harbour-tour").serviceDate).toBe(dateAfter(now, 20))

      patch(world, `listings/l1/availability/${dateAfter(now, 59)}`, { departures: [departure({ held: 99 })] })
      expect(yield* rebuildCatalog({ listingId })).toEqual({ REFUSED: 1 })
    },
  )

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
