import { describe, expect } from "@effect/vitest"
import { Duration, Effect } from "effect"
import { TestClock } from "effect/testing"
import { getAvailability, projectOutboxEvent, rebuildCatalog } from "../../src/index.ts"
import { handleOutboxEvent } from "../../src/programs/catalog/project-outbox-event.ts"
import { everything, logged, now, patch, rows, scenario, timed } from "../support/scenario.ts"
import { dateAfter, departure, listing, organization } from "../support/seeds.ts"

const putDay = (world, date: string, ...departures) =>
  world.write(`listings/l1/availability/${date}`, { date, departures })

const seed = (world, fields = {}) => {
  world.write("organizations/org", organization)
  world.write("listings/l1", listing(fields))
  putDay(world, "2026-03-07", departure())
}

const put = (world, id: string, type: string, payload = {}) =>
  world.write(`outbox/${id}`, {
    type: `listing.${type}`,
    payload: { listingId: "l1", slug: "old-town", ...payload },
    createdAt: new Date(now),
  })

const deliver = (world, id: string) => handleOutboxEvent({ id, ...world.read(`outbox/${id}`) })

const send = (world, id: string, type: string, payload = {}) => (put(world, id, type, payload), deliver(world, id))

const experience = (world) => world.read("experiences/old-town")
const search = (world) => world.read("searchProjection/old-town")

describe("listing.published", () => {
  scenario(
    "S1.a projects the experience with exactly the documented keys, five seats, the service date and startsAt in UTC",
    function* (world) {
      seed(world, { internalNote: "private", details: { meetAt: "the fountain" }, cutoffMinutes: 30 })
      world.write("experiences/old-town", { listingId: "l1", stray: true })
      expect(yield* send(world, "e1", "published", { version: 1 })).toBe("PROJECTED")
      const card = {
        slug: "old-town",
        title: "Old Town Café Walk",
        summary: "Two hours on foot.",
        priceMinor: 2000,
        currency: "usd",
        availability: "AVAILABLE",
        serviceDate: "2026-03-07",
        startsAt: new Date("2026-03-07T18:00Z"),
      }
      expect(experience(world)).toEqual({
        ...card,
        listingId: "l1",
        organizationId: "org",
        version: 1,
        status: "PUBLISHED",
        details: { meetAt: "the fountain" },
        timeZone: "America/New_York",
        remainingCapacity: 5,
        bookableUntil: new Date("2026-03-07T17:30Z"),
        projectedAt: new Date(now),
        withdrawnAt: null,
      })
      expect(search(world)).toEqual({
        ...card,
        keywords: ["old", "town", "cafe", "walk", "two", "hours", "on", "foot"],
        soldOut: false,
      })
      expect(world.read("catalogProjections/e1")).toEqual({
        outcome: "PROJECTED",
        reason: null,
        createdAt: new Date(now),
      })
      expect(Object.values(world.list("audit"))).toEqual([
        {
          action: "catalogProject",
          outboxId: "e1",
          listingId: "l1",
          outcome: "PROJECTED",
          reason: null,
          createdAt: new Date(now),
        },
      ])
      expect(logged(world, "traveler_trigger")).toEqual([
        { level: "Info", outcome: "PROJECTED", outboxId: "e1", latencyMs: 0 },
      ])
    },
  )

  scenario("S1.b replaying an outbox id is SKIPPED_DUPLICATE, and nothing is rewritten", function* (world) {
    seed(world)
    yield* send(world, "e1", "published")
    patch(world, "listings/l1", { title: "Changed" })
    const before = everything(world)
    yield* TestClock.adjust("1 minute")
    expect(yield* deliver(world, "e1")).toBe("SKIPPED_DUPLICATE")
    expect(everything(world)).toEqual(before)
  })

  for (const [reason, path, fields] of [
    ["listing_not_published", "listings/l1", { status: "DRAFT" }],
    ["slug_mismatch", "listings/l1", { slug: "new-town" }],
    ["organization_ineligible", "organizations/org", { verified: false }],
    ["organization_ineligible", "organizations/org", { payoutsEnabled: false }],
    ["organization_ineligible", "organizations/org", { verified: "true" }],
    ["record_undecodable", "listings/l1", { timeZone: "Mars/Olympus" }],
    ["record_undecodable", "listings/l1", { organizationId: "a/b/c" }],
    ["slug_taken", "experiences/old-town", { listingId: "l2" }],
  ]) {
    scenario(`S1.c ${JSON.stringify(fields)} is REFUSED with one signal and no catalogue write`, function* (world) {
      seed(world)
      patch(world, path, fields)
      const before = experience(world)
      put(world, "e1", "published")
      expect(yield* Effect.flip(projectOutboxEvent({ id: "e1", type: "listing.published" }))).toMatchObject({
        _tag: "Refused",
        reason,
      })
      expect(yield* deliver(world, "e1")).toBe("SKIPPED_DUPLICATE")
      expect(experience(world)).toEqual(before)
      expect(search(world)).toBe(undefined)
      expect(world.read("catalogProjections/e1")).toMatchObject({ outcome: "REFUSED", reason })
      expect(rows(world, "catalog.")).toMatchObject([
        { id: "catalog-refused-e1", type: "catalog.projection_refused", reason, listingId: "l1" },
      ])
      expect(logged(world, "catalog.projection_refused")).toMatchObject([{ level: "Error", reason }])
      expect(JSON.stringify([world.logs, world.list("audit"), world.list("outbox")])).not.toMatch(/Café|Two hours/)
    })
  }

  for (const [what, day] of [
    ["held and booked past capacity", { departures: [departure({ held: 3, booked: 3 })] }],
    ["NaN", { departures: [departure({ held: Number.NaN })] }],
    ["a negative count", { departures: [departure({ booked: -1 })] }],
    ["half a seat", { departures: [departure({ capacity: 1.5 })] }],
    ["a count as text", { departures: [departure({ capacity: "5" })] }],
    ["one time twice", { departures: [departure(), departure()] }],
    ["another day's date", { date: "2026-01-01" }],
    ["a date of another type", { date: 20260901 }],
  ]) {
    scenario(`S1.c2 a day with ${what} is refused, never clamped`, function* (world) {
      seed(world)
      world.write("listings/l1/availability/2026-09-01", { date: "2026-09-01", departures: [], ...day })
      expect(yield* send(world, "e1", "published")).toBe("REFUSED")
      expect(experience(world)).toBe(undefined)
      expect(rows(world, "catalog.")).toMatchObject([{ reason: "day_inconsistent", date: "2026-09-01" }])
    })
  }

  scenario("S1.c3 a listing with no future capacity is SOLD_OUT, with no service date", function* (world) {
    seed(world)
    putDay(world, "2026-02-28", departure({ held: 99 }))
    putDay(world, "2026-03-07", departure({ booked: 5 }), departure({ startTime: "15:00", closed: true }))
    expect(yield* send(world, "e1", "published")).toBe("PROJECTED")
    expect(experience(world)).toMatchObject({
      status: "PUBLISHED",
      availability: "SOLD_OUT",
      remainingCapacity: 0,
      serviceDate: null,
      startsAt: null,
      bookableUntil: null,
    })
    expect(search(world)).toMatchObject({ soldOut: true, startsAt: null })
  })

  scenario("at 2026-02-01T01:00Z, a 19:00 Los Angeles departure is still on 2026-01-31", function* (world) {
    yield* TestClock.setTime(Date.parse("2026-02-01T01:00Z"))
    seed(world, { timeZone: "America/Los_Angeles" })
    putDay(world, "2026-01-31", departure({ startTime: "19:00" }))
    yield* send(world, "e1", "published")
    expect(experience(world)).toMatchObject({ serviceDate: "2026-01-31", startsAt: new Date("2026-02-01T03:00Z") })
  })

  scenario("reads 366 days and no more, in four round trips", function* (world) {
    seed(world)
    for (let days = 0; days <= 366; days++)
      putDay(world, dateAfter(now, days), departure({ held: days === 366 ? 99 : 0 }))
    expect(yield* send(world, "e1", "published")).toBe("PROJECTED")
    expect(world.calls.toSorted()).toEqual(["firestore.commit", "firestore.get", "firestore.get", "firestore.query"])
    putDay(world, dateAfter(now, 365), departure({ held: 99 }))
    expect(yield* send(world, "e2", "published")).toBe("REFUSED")
  })
})

describe("listing.review_required", () => {
  scenario(
    "S1.d withdraws: the search document goes, the experience is SOLD_OUT and IN_REVIEW, and its seats stay",
    function* (world) {
      seed(world)
      yield* send(world, "e1", "published")
      const before = experience(world)
      patch(world, "listings/l1", { status: "IN_REVIEW", version: 2, title: "Not yet reviewed" })
      world.write("organizations/org", undefined)
      putDay(world, "2026-03-07", departure({ held: 99 }))
      yield* TestClock.adjust(1000)
      expect(yield* send(world, "e2", "review_required", { version: 2 })).toBe("WITHDRAWN")
      const at = new Date(now + 1000)
      expect(experience(world)).toEqual({
        ...before,
        status: "IN_REVIEW",
        availability: "SOLD_OUT",
        bookableUntil: null,
        withdrawnAt: at,
        projectedAt: at,
      })
      expect(search(world)).toBe(undefined)
      expect(experience(world).remainingCapacity).toBe(5)
    },
  )

  scenario("S1.e republication restores the same slug at the new version", function* (world) {
    seed(world)
    yield* send(world, "e1", "published")
    patch(world, "listings/l1", { status: "IN_REVIEW", version: 2 })
    yield* send(world, "e2", "review_required")
    patch(world, "listings/l1", { status: "PUBLISHED", version: 3 })
    expect(yield* send(world, "e3", "published", { version: 3 })).toBe("PROJECTED")
    expect(experience(world)).toMatchObject({
      status: "PUBLISHED",
      version: 3,
      withdrawnAt: null,
      availability: "AVAILABLE",
    })
    expect(search(world).slug).toBe("old-town")
  })

  scenario(
    "creates no experience where there is none, and is refused for a listing that is published",
    function* (world) {
      seed(world, { status: "DRAFT" })
      expect(yield* send(world, "e1", "review_required")).toBe("WITHDRAWN")
      expect(experience(world)).toBe(undefined)
      patch(world, "listings/l1", { status: "PUBLISHED" })
      expect(yield* send(world, "e2", "review_required", { version: 1 })).toBe("REFUSED")
    },
  )

  for (const order of ["123", "132", "213", "231", "312", "321"]) {
    scenario(
      `publish, withdraw, publish, delivered as ${order}: the last version is live, with no signal`,
      function* (world) {
        seed(world, { version: 3 })
        for (const version of order.split("").map(Number))
          yield* send(world, `e${version}`, version === 2 ? "review_required" : "published", { version })
        expect(experience(world)).toMatchObject({ status: "PUBLISHED", version: 3, withdrawnAt: null })
        expect(search(world).slug).toBe("old-town")
        expect(rows(world, "catalog.")).toEqual([])
      },
    )
  }
})

describe("listing.refresh_requested", () => {
  scenario("rewrites no public document in which only a timestamp would change", function* (world) {
    seed(world, { details: { nested: { list: [1, 2] } } })
    yield* send(world, "e1", "published")
    const before = [experience(world), search(world)]
    yield* TestClock.adjust("1 minute")
    expect(yield* send(world, "e2", "refresh_requested")).toBe("PROJECTED")
    expect([experience(world), search(world)]).toEqual(before)

    patch(world, "organizations/org", { payoutsEnabled: false })
    expect(yield* send(world, "e3", "refresh_requested")).toBe("WITHDRAWN")
    expect(experience(world).status).toBe("SUSPENDED")
    const withdrawn = experience(world)
    yield* TestClock.adjust("1 minute")
    expect(yield* send(world, "e4", "refresh_requested")).toBe("WITHDRAWN")
    expect(experience(world)).toEqual(withdrawn)
  })

  scenario(
    "reads only as far as the first bookable departure when it is live at this version, and otherwise checks every day",
    function* (world) {
      seed(world)
      for (let days = 0; days < 60; days++)
        putDay(world, dateAfter(now, days), departure({ booked: days < 40 ? 5 : 3 }))
      yield* send(world, "e1", "published")
      putDay(world, dateAfter(now, 41), departure({ held: 99 }))
      expect(yield* send(world, "e2", "refresh_requested")).toBe("PROJECTED")
      expect(experience(world)).toMatchObject({
        serviceDate: dateAfter(now, 40),
        availability: "LIMITED",
        remainingCapacity: 2,
      })
      patch(world, "listings/l1", { version: 2 })
      expect(yield* send(world, "e3", "refresh_requested")).toBe("REFUSED")
    },
  )

  scenario(
    "a refused refresh is signalled once for each listing and reason, until a success clears it",
    function* (world) {
      seed(world)
      yield* send(world, "e1", "published")
      for (const [id, held] of [
        ["e2", 9],
        ["e3", 9],
        ["e4", 0],
        ["e5", 9],
      ]) {
        putDay(world, "2026-03-07", departure({ held }))
        expect(yield* send(world, id, "refresh_requested")).toBe(held === 0 ? "PROJECTED" : "REFUSED")
      }
      patch(world, "listings/l1", { title: 7 })
      yield* send(world, "e6", "refresh_requested")
      expect(rows(world, "catalog.").map(({ id }) => id)).toEqual([
        "catalog-refused-e2",
        "catalog-refused-e5",
        "catalog-refused-e6",
      ])
    },
  )
})

describe("any row", () => {
  scenario("ignores every other type before touching the store", function* (world) {
    for (const type of ["booking.confirmed", "catalog.projection_refused", "listing.published ", undefined, 7]) {
      expect(yield* projectOutboxEvent({ id: "e1", type })).toBe("SKIPPED_TYPE")
    }
    expect(world.calls).toEqual([])
    expect(logged(world, "traveler_trigger").length).toBe(5)
  })

  scenario("never updates the row that it consumed", function* (world) {
    seed(world)
    for (const type of ["published", "review_required", "refresh_requested"]) {
      put(world, type, type)
      const row = world.read(`outbox/${type}`)
      yield* deliver(world, type)
      expect(world.read(`outbox/${type}`)).toBe(row)
    }
  })

  scenario("decides from the stored row, whatever was delivered", function* (world) {
    seed(world)
    put(world, "e1", "published")
    const forged = { id: "e1", type: "listing.review_required", payload: { listingId: "l2", slug: "other" } }
    expect(yield* projectOutboxEvent(forged)).toBe("PROJECTED")
    expect(Object.keys(world.list("experiences"))).toEqual(["old-town"])
  })

  scenario("refuses a row that is missing or does not decode, however long its id", function* (world) {
    seed(world)
    const long = "é".repeat(750)
    expect(yield* send(world, long, "published", { slug: "../a/b" })).toBe("REFUSED")
    expect(yield* handleOutboxEvent({ id: "missing", type: "listing.published" })).toBe("REFUSED")
    expect(rows(world, "catalog.")).toMatchObject([
      { outboxId: long, reason: "record_undecodable" },
      { id: "catalog-refused-missing" },
    ])
    expect(world.list("experiences")).toEqual({})
  })

  scenario("three deliveries at once make one projection", function* (world) {
    seed(world)
    put(world, "e1", "published")
    const outcomes = yield* Effect.replicateEffect(handleOutboxEvent({ id: "e1", type: "listing.published" }), 3, {
      concurrency: 3,
    })
    expect(outcomes.toSorted()).toEqual(["PROJECTED", "SKIPPED_DUPLICATE", "SKIPPED_DUPLICATE"])
    expect(Object.keys(world.list("audit"))).toHaveLength(1)
  })

  scenario("knows its own receipt when the commit's reply is lost", function* (world) {
    seed(world, { status: "DRAFT" })
    world.inject("firestore.commit", "reply_lost")
    expect(yield* send(world, "e1", "published")).toBe("REFUSED")
    expect(rows(world, "catalog.").length).toBe(1)
    expect(logged(world, "catalog.projection_refused").length).toBe(1)
  })

  scenario("a store that never answers is logged, leaves no receipt, and is never a refusal", function* (world) {
    seed(world)
    world.inject("firestore.query", "no_answer", { times: Infinity })
    const { elapsed, result } = yield* timed(send(world, "e1", "published"), "1 minute")
    expect(result).toBe("FAILED")
    expect(Duration.toSeconds(elapsed)).toBe(45)
    expect(world.list("catalogProjections")).toEqual({})
    expect(rows(world, "catalog.")).toEqual([])
    expect(logged(world, "traveler_trigger")).toMatchObject([
      { level: "Error", outcome: "FAILED", code: "timeout", latencyMs: 45_000 },
    ])
  })
})

scenario(
  "the projection takes its availability badge from the capacity ledger and carries no copy of the rule",
  function* (world) {
    seed(world)
    const [date, badges] = ["2026-03-07", new Set()]
    for (const capacity of [1, 4, 5]) {
      for (let booked = 0; booked <= capacity; booked++) {
        putDay(world, date, { ...departure(), capacity, held: 0, booked })
        yield* rebuildCatalog({ listingId: "l1" })
        const [{ status }] = yield* getAvailability({ listingId: "l1", from: date, to: date })
        expect(search(world).availability).toBe(status)
        badges.add(status)
      }
    }
    expect(badges).toEqual(new Set(["AVAILABLE", "LIMITED", "SOLD_OUT"]))
  },
)
