/** A day's commit runs on a fiber of its own, which must live by its worker's clock and die with that worker. */
import { expect, it } from "@effect/vitest"
import { Effect, Result } from "effect"
import { makePolicy } from "../../src/domain/base/policy.ts"
import { recordExternalBooking } from "../../src/index.ts"
import { openListing } from "../../src/testing/simulator/people/sellers.ts"
import { usualCalendar } from "../../src/testing/simulator/platform/calendar.ts"
import { Platform } from "../../src/testing/simulator/platform/platform.ts"

/**
 * Sells a seat while commits are lost for half a second, so only a fiber that is alive to send its commit again can
 * book it. The sale's first call is its caller's own read, and the second is the fiber's.
 */
const sell = (killedAtCall: number | null) => {
  const platform = new Platform(1, Result.getOrThrow(makePolicy({ feeBps: 0 })))
  const [schedule, listingId] = [usualCalendar.timetable.slice(1), "tour"]
  const order = { listingId, ...schedule[0], key: "k", customerId: "desk", quantity: 1 }
  let callsBefore = 0
  platform.play(
    Effect.gen(function* () {
      yield* openListing(platform, { listingId, hasTickets: false, capacity: 5, schedule, isEstablished: false })
      yield* Effect.sleep("1 minute")
      const { time, weather } = platform
      callsBefore = platform.calls
      platform.model.wishes.set("desk", { ...order, tickets: { standard: 1 }, payment: "external" })
      platform.weather = { ...weather, outage: { of: "firestore.commit", from: time.now, until: time.now + 500 } }
      platform.kill = killedAtCall === null ? null : { atCall: callsBefore + killedAtCall, when: "after" }
      yield* platform.request("desk", recordExternalBooking(order))
    }),
  )
  return { bookings: platform.database.list("bookings").length, calls: platform.calls - callsBefore }
}

it("the day's fiber sends a lost commit again while its worker lives, and nothing once that is killed", () => {
  expect(sell(null).bookings).toBe(1)
  // A fiber that outlived its worker would read again when its first read ran out of time.
  expect(sell(2)).toEqual({ bookings: 0, calls: 2 })
})
