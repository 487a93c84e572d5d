import { readFileSync } from "node:fs"
import { expect, it, vi } from "@effect/vitest"
import { Effect } from "effect"
import { MemoryDatabase } from "../../src/layers/firestore/memory-database.ts"
import { simulate, testLayer, TestWorld } from "../../src/testing.ts"
import { runEveryQuery } from "../support/every-query.ts"

const { indexes, fieldOverrides } = JSON.parse(readFileSync("firestore.indexes.json", "utf8"))

/** No program makes these queries. The storefront's test makes each of them from a browser. */
const forBrowsers = [
  "bookings customerId date startTime",
  "searchProjection soldOut startsAt",
  "searchProjection soldOut priceMinor",
  "searchProjection keywords soldOut startsAt",
  "searchProjection keywords soldOut priceMinor",
]

const shapeOf = ([{ collection, where = [] }]) => [collection.name, ...where.map(([field]) => field)].join(" ")

// The emulator reports the composite indexes that a query needs, but not a single-field one that is exempt.
it.live("every query in the source has its composite index, or uses no field that is exempt", () =>
  Effect.gen(function* () {
    const spy = vi.spyOn(MemoryDatabase.prototype, "query")
    const world = yield* TestWorld
    yield* runEveryQuery(world.write, world.stripe)
    const shapes = new Set(spy.mock.calls.map(shapeOf))
    const composite = new Set(spy.mock.calls.filter(([{ where = [] }]) => where.length > 1).map(shapeOf))
    expect([...composite, ...forBrowsers].toSorted()).toEqual(
      indexes
        .map(({ collectionGroup, fields }) => [collectionGroup, ...fields.map(({ fieldPath }) => fieldPath)].join(" "))
        .toSorted(),
    )
    const alone = [...shapes].filter((shape) => !composite.has(shape)).map((shape) => shape.split(" "))
    expect(
      fieldOverrides.filter(({ collectionGroup, fieldPath }) =>
        alone.some(([name, ...fields]) => name === collectionGroup && fields.includes(fieldPath)),
      ),
    ).toEqual([])

    // So that a new query cannot be left out of the run: the simulator's runs make none that it has not made.
    spy.mockClear()
    yield* simulate({ seed: 1, runs: 40 })
    const simulated = new Set(spy.mock.calls.map(shapeOf))
    spy.mockRestore()
    expect(simulated.size).toBeGreaterThan(8)
    expect([...simulated].filter((shape) => !shapes.has(shape))).toEqual([])
  }).pipe(Effect.provide(testLayer())),
)
