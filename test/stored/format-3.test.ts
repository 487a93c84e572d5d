/** format-3.json is a store as release 0.3.0 wrote it, with one of each kind of journal row. */
import { expect } from "@effect/vitest"
import { TestClock } from "effect/testing"
import { acceptPayment, recoverPayment, retryPayment } from "../../src/index.ts"
import { findings, openReasons, signalled, sweeps } from "../support/money.ts"
import { scenario } from "../support/scenario.ts"
import { expectToOpenWhole, openSample, storedSample } from "../support/stored.ts"

const { at, documents, intents } = storedSample(3)

scenario("a store written in format 3 opens whole, and each of its decisions still holds", function* (world) {
  yield* TestClock.setTime(at.getTime())
  expect(expectToOpenWhole(documents)).toEqual(["catalogIncidents", "checkoutRejections"])
  const { idOf, booksOf } = openSample(world, { documents, intents })
  const signalsBefore = signalled(world).length

  expect((yield* openReasons).toSorted()).toEqual(["dispute_lost", "refund_failed", "refund_unexplained"])
  yield* retryPayment({ sagaId: idOf("failed") })
  yield* recoverPayment({ sagaId: idOf("lost") })
  yield* acceptPayment({ sagaId: idOf("unexplained"), problem: "refund_unexplained", as: "pays_what_is_owed" })
  yield* sweeps(world)
  expect(booksOf("failed")).toMatchObject({ refunds: [1000], reversed: 1000 })
  expect(booksOf("lost")).toMatchObject({ refunds: [], reversed: 4000 })
  expect(booksOf("unexplained")).toMatchObject({ refunds: [1000], reversed: 1000 })
  expect(booksOf("given-up")).toMatchObject({ refunds: [], reversed: 1000 })
  expect(booksOf("waived")).toMatchObject({ refunds: [1000], reversed: 0 })
  expect(booksOf("in-doubt")).toMatchObject({ refunds: [700], reversed: 700 })
  expect(booksOf("reversing")).toMatchObject({ refunds: [600], reversed: 600 })
  expect(booksOf("moved")).toMatchObject({ refunds: [2000], reversed: 2000 })
  expect(booksOf("storm")).toMatchObject({ refunds: [4000], reversed: 4000 })
  expect(Object.values(world.list("bookings")).filter(({ status }) => status === "PENDING")).toEqual([])
  expect(signalled(world)).toHaveLength(signalsBefore)
  expect(yield* findings).toEqual([])
})
