import { describe, expect } from "@effect/vitest"
import { Effect } from "effect"
import { TestClock } from "effect/testing"
import {
  Firestore,
  listIncidents,
  listingCreate,
  listingUpdate,
  policyLayer,
  rebuildCatalog,
  refreshOrganization,
  setAvailability,
  StoreUnavailable,
  sweepCatalog,
} from "../../src/index.ts"
import { publishedTour } from "../../src/testing.ts"
import { altering, everything, hook, logged, now, patch, rows, scenario, sweepAfter } from "../support/scenario.ts"
import { dateAfter, departure, listing, organization } from "../support/seeds.ts"

const experience = (world, slug = "harbour-tour") => world.read(`experiences/${slug}`)

const seedListings = (world, count: number) => {
  world.write("organizations/org", organization)
  for (let index = 0; index < count; index++)
    world.write(`listings/l${1000 + index}`, listing({ slug: `tour-${index}` }))
}

/** A store that fails every read of one listing together with its experience, as a refresh makes. */
const brokenFor = (listingId: string) =>
  altering(Firestore, (store) => ({
    ...store,
    get: (...refs) =>
      refs.some(({ id }) => id === listingId) && refs.some(({ collection }) => collection.name === "experiences")
        ? Effect.fail(new StoreUnavailable({ code: "rejected" }))
        : store.get(...refs),
  }))

describe("sweepCatalog", () => {
  scenario("projects a withdrawal whose trigger never fired, once it is two minutes old", function* (world) {
    const { listingId } = yield* publishedTour()
    yield* world.sweep
    yield* listingUpdate({ listingId, changes: { title: "New" } })
    world.drop("triggers")
    yield* sweepAfter(world, "2 minutes")
    expect(experience(world).status).toBe("PUBLISHED")
    yield* sweepAfter(world, "1 second")
    expect(experience(world).status).toBe("IN_REVIEW")
    expect(world.read("searchProjection/harbour-tour")).toBe(undefined)
    expect(logged(world, "sweep_finished").at(-1)).toEqual({ level: "Info", sweep: "sweepCatalog", WITHDRAWN: 1 })
  })

  scenario(
    "finds a row whose commit landed after the cursor had passed the moment that it was sent",
    function* (world) {
      const { listingId } = yield* publishedTour()
      const meanwhile = Effect.all([
        TestClock.adjust("1 second"),
        publishedTour({ slug: "other" }),
        sweepAfter(world, "3 minutes"),
      ])
      world.inject("firestore.commit", { before: yield* hook(meanwhile) })
      yield* Effect.provide(
        listingUpdate({ listingId, changes: { title: "New" } }),
        policyLayer({ attemptMs: 9e5, storeCallMs: 8e5, leaseMs: 1e6, sweepMs: 1e6 }),
      )
      world.drop("triggers")
      yield* sweepAfter(world, "3 minutes")
      expect(experience(world).status).toBe("IN_REVIEW")
    },
  )

  scenario("moves an experience on when its departure passes", function* (world) {
    const { listingId } = yield* publishedTour({ inDays: 0, cutoffMinutes: 60 })
    yield* setAvailability({
      listingId,
      days: [{ date: "2026-03-02", departures: [{ startTime: "09:00", capacity: 8 }] }],
    })
    yield* world.sweep
    expect(experience(world).serviceDate).toBe("2026-03-01")
    yield* sweepAfter(world, "5 hours")
    expect(experience(world)).toMatchObject({ serviceDate: "2026-03-02", remainingCapacity: 8 })
  })

  scenario("notices within a day that payouts are lost, and that they are back", function* (world) {
    yield* publishedTour()
    yield* world.sweep
    for (const [payoutsEnabled, status] of [
      [false, "SUSPENDED"],
      [true, "PUBLISHED"],
    ]) {
      patch(world, "organizations/harbour-boats", { payoutsEnabled })
      yield* sweepAfter(world, "24 hours")
      expect(experience(world).status).toBe(status)
    }
    expect(rows(world, "catalog.")).toEqual([])
  })

  scenario("withdraws the experience of a listing that the host deleted", function* (world) {
    const { listingId } = yield* publishedTour()
    world.write(`listings/${listingId}`, undefined)
    yield* world.sweep
    expect(experience(world).status).toBe("SUSPENDED")
    expect(world.list("searchProjection")).toEqual({})
  })

  scenario(
    "costs twelve reads, one call to Stripe and no write when idle, with all three sweeps and however much is stored",
    function* (world) {
      seedListings(world, 250)
      for (let index = 0; index < 250; index++) {
        world.write(`outbox/e${index}`, {
          type: "listing.published",
          payload: { listingId: `l${1000 + index}`, slug: `tour-${index}` },
          createdAt: new Date(now),
        })
      }
      world.drop("triggers")
      yield* sweepAfter(world, "5 minutes")
      expect(Object.keys(world.list("catalogProjections"))).toHaveLength(250)
      const before = world.calls.length
      yield* sweepAfter(world, "5 minutes")
      // Two calls read the three cursors, and the nine queries find nothing.
      expect(world.calls.slice(before).toSorted()).toEqual([
        "firestore.get",
        "firestore.get",
        ...Array(9).fill("firestore.query"),
        "stripe.listEvents",
      ])
    },
  )

  for (const count of [3, 205]) {
    scenario(`lets ${count} rows that always fail starve no other, and comes back to them`, function* (world) {
      seedListings(world, 2)
      yield* world.sweep
      const event = (id: string, index: number) =>
        world.write(`outbox/${id}`, {
          type: "listing.refresh_requested",
          payload: { listingId: `l${1000 + index}`, slug: `tour-${index}` },
          createdAt: new Date(now),
        })
      for (let index = 0; index < count; index++) event(`a${index}`, 0)
      event("z", 1)
      world.drop("triggers")
      yield* TestClock.adjust("5 minutes")
      expect(yield* brokenFor("l1000")(sweepCatalog)).toEqual({ FAILED: count, PROJECTED: 1 })
      expect(yield* sweepCatalog).toEqual({ PROJECTED: count })
      expect(yield* sweepCatalog).toEqual({})
    })
  }

  scenario("hands a listing that fails in the daily round to the outbox", function* (world) {
    seedListings(world, 2)
    expect(yield* brokenFor("l1000")(sweepCatalog)).toEqual({ FAILED: 1, PROJECTED: 1 })
    yield* world.deliver
    expect(experience(world, "tour-0").status).toBe("PUBLISHED")
  })

  scenario("logs its counts and fails when the store does", function* (world) {
    world.inject("firestore.query", "request_lost", { times: Infinity })
    expect(yield* Effect.flip(sweepCatalog)).toMatchObject({ _tag: "StoreUnavailable" })
    expect(logged(world, "sweep_failed")).toEqual([{ level: "Error", sweep: "sweepCatalog", code: "unreachable" }])
  })
})

describe("rebuildCatalog", () => {
  scenario("backfills, passes over drafts, and then changes nothing", function* (world) {
    seedListings(world, 3)
    const { status: _, version: __, ...content } = listing({ slug: "tour-0" })
    yield* listingCreate(content)
    expect(yield* rebuildCatalog()).toEqual({ PROJECTED: 3, UNLISTED: 1 })
    const before = everything(world)
    yield* TestClock.adjust("1 minute")
    expect(yield* rebuildCatalog()).toEqual({ UNCHANGED: 3, UNLISTED: 1 })
    expect(everything(world)).toEqual(before)
  })

  scenario(
    "checks every day, and a refresh that stops short of the bad one does not clear its incident",
    function* (world) {
      const { listingId } = yield* publishedTour()
      const date = dateAfter(now, 200)
      const farDay = (held: number) =>
        world.write(`listings/${listingId}/availability/${date}`, { date, departures: [departure({ held })] })
      farDay(9)
      for (let round = 0; round < 2; round++) {
        expect(yield* rebuildCatalog()).toEqual({ REFUSED: 1 })
        expect(yield* refreshOrganization({ organizationId: "harbour-boats" })).toEqual({ UNCHANGED: 1 })
      }
      expect(rows(world, "catalog.").length).toBe(1)
      expect((yield* listIncidents).catalog).toEqual([{ listingId, reasons: ["day_inconsistent"], date }])
      farDay(0)
      expect(yield* rebuildCatalog({ listingId })).toEqual({ UNCHANGED: 1 })
      expect((yield* listIncidents).catalog).toEqual([])
    },
  )

  scenario("takes up where a failed run stopped, unless told to restart or that was long ago", function* (world) {
    seedListings(world, 250)
    const failPartWay = brokenFor("l1150")(rebuildCatalog())
    expect(yield* failPartWay).toEqual({ PROJECTED: 249, FAILED: 1 })
    expect(yield* rebuildCatalog()).toEqual({ UNCHANGED: 105, PROJECTED: 1 })
    expect(logged(world, "rebuild_resumed")).toMatchObject([{ afterId: "l1143" }])
    yield* failPartWay
    expect(yield* rebuildCatalog({ restart: true })).toEqual({ UNCHANGED: 250 })
    yield* Effect.andThen(failPartWay, TestClock.adjust("1 hour"))
    expect(yield* rebuildCatalog()).toEqual({ UNCHANGED: 250 })
  })

  scenario("names the next bad day once the first is repaired, and logs why a listing failed", function* (world) {
    const { listingId } = yield* publishedTour()
    const putDay = (date: string, held: number) =>
      world.write(`listings/${listingId}/availability/${date}`, { date, departures: [departure({ held })] })
    putDay("2026-04-10", 9)
    putDay("2026-04-20", 9)
    yield* rebuildCatalog()
    putDay("2026-04-10", 0)
    yield* rebuildCatalog()
    expect((yield* listIncidents).catalog[0].date).toBe("2026-04-20")
    expect(rows(world, "catalog.").length).toBe(1)
    yield* brokenFor(listingId)(rebuildCatalog())
    expect(logged(world, "refresh_failed")).toEqual([{ level: "Error", listingId, code: "rejected" }])
  })

  scenario(
    "clears the incident of a row that named no listing, and refuses a listing that does not exist",
    function* (world) {
      world.write("outbox/bad", { type: "listing.published", payload: null, createdAt: new Date(now) })
      yield* world.deliver
      expect((yield* listIncidents).catalog).toMatchObject([{ listingId: "outbox-bad" }])
      yield* rebuildCatalog()
      expect((yield* listIncidents).catalog).toEqual([])
      expect(yield* Effect.flip(rebuildCatalog({ listingId: "nope" }))).toMatchObject({ reason: "listing_not_found" })
    },
  )
})

scenario("refreshOrganization refreshes that organization's listings now, and no other's", function* (world) {
  yield* publishedTour()
  yield* publishedTour({ slug: "other", organizationId: "other" })
  for (const id of ["harbour-boats", "other"]) patch(world, `organizations/${id}`, { verified: false })
  expect(yield* refreshOrganization({ organizationId: "other" })).toEqual({ WITHDRAWN: 1 })
  expect(experience(world).status).toBe("PUBLISHED")
  expect(experience(world, "other").status).toBe("SUSPENDED")
})
