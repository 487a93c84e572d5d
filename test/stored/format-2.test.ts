/** format-2.json is a store as release 0.2.0 wrote it, with one of each kind of journal row. */
import { expect } from "@effect/vitest"
import { TestClock } from "effect/testing"
import { rebuildCatalog, recoverPayment, retryPayment } from "../../src/index.ts"
import { findings, openReasons } from "../support/money.ts"
import { scenario, sweepAfter } from "../support/scenario.ts"
import { expectToOpenWhole, openSample, storedSample } from "../support/stored.ts"

const { at, documents, intents } = storedSample(2)

scenario("a store written in format 2 opens whole, and the money that it owes is sent", function* (world) {
  yield* TestClock.setTime(at.getTime())
  expect(expectToOpenWhole(documents)).toEqual(["catalogIncidents", "checkoutHolders"])
  const { idOf, booksOf } = openSample(world, { documents, intents })

  expect((yield* openReasons).toSorted()).toEqual(["dispute_lost", "refund_failed"])
  yield* retryPayment({ sagaId: idOf("failed") })
  yield* recoverPayment({ sagaId: idOf("lost") })
  yield* sweepAfter(world, "20 minutes")
  expect(booksOf("failed")).toMatchObject({ refunds: [1000], reversed: 1000 })
  expect(booksOf("lost")).toMatchObject({ refunds: [], reversed: 7000 })
  expect(booksOf("short")).toMatchObject({ refunds: [700], reversed: 700 })
  expect(booksOf("owed")).toMatchObject({ refunds: [7000], reversed: 7000 })
  expect(world.read(`bookings/${idOf("waiting")}`).status).toBe("CANCELED")
  expect(yield* findings).toEqual([])
})

scenario("a listing that has the size of its fullest day opens whole, and is projected", function* (world) {
  yield* TestClock.setTime(at.getTime())
  const listing = { ...documents["listings/harbour-tour"], mostDeparturesPerDay: 288 }
  const stored = { ...documents, "listings/harbour-tour": listing }
  expectToOpenWhole(stored)
  for (const [path, data] of Object.entries(stored)) world.write(path, data)
  world.write("experiences/harbour-tour", undefined)
  expect(yield* rebuildCatalog({ listingId: "harbour-tour" })).toEqual({ PROJECTED: 1 })
})

scenario("a search entry in format 2 gains soldOut from a rebuild, even if its experience is gone", function* (world) {
  yield* TestClock.setTime(at.getTime())
  for (const [path, data] of Object.entries(documents)) world.write(path, data)
  world.write("experiences/harbour-tour", undefined)
  expect(world.read("searchProjection/harbour-tour")).not.toHaveProperty("soldOut")
  yield* rebuildCatalog()
  expect(world.read("searchProjection/harbour-tour").soldOut).toBe(false)
})
