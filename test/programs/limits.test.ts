/** The benchmark's scenarios under Stripe's limits, each at a size that is just enough to meet the same limit. */
import { expect, it } from "@effect/vitest"
import { fits, largestCalendar, largestManifests } from "../../bench/virtual/memory.ts"
import {
  busyCatalogue,
  cancellations,
  crowdedDay,
  flashSale,
  lostWebhook,
  oneBooking,
  partRefund,
  refundBehindExpiries,
} from "../../bench/virtual/scenarios.ts"
import { minute } from "../support/scenario.ts"

it("every winner of a flash sale gets a hold, and nobody gets an error", () => {
  const { held, soldOut, errors, confirmed } = flashSale({ buyers: 130, seats: 120, withinMs: 200 })
  expect({ held, soldOut, errors, confirmed }).toEqual({ held: 120, soldOut: 10, errors: {}, confirmed: 120 })
})

it("a buyer who runs out of time keeps the hold, and the same key then works", () => {
  // Stripe cannot create 110 intents in these three seconds.
  const policy = { attemptMs: 3000, stripeCallMs: 900, storeCallMs: 500 }
  const { held, lostSeats, repeats } = flashSale({ buyers: 110, seats: 110, instances: 2, withinMs: 200, policy })
  expect(held).toBeLessThan(110)
  expect({ lostSeats, repeats }).toEqual({ lostSeats: 0, repeats: { held: 110 - held } })
})

it("a booking takes four calls to Stripe", () => {
  expect(oneBooking().stripe).toBeLessThanOrEqual(4)
})

it("a part refund takes five calls to Stripe and sixteen round trips, with its webhooks and the later sweeps", () => {
  const { stripe, trips } = partRefund()
  expect.soft(stripe).toBeLessThanOrEqual(5)
  expect(trips).toBeLessThanOrEqual(16)
})

it("a later refund takes no more than twice the first one's calls", () => {
  // A payment shows its last ten refunds and reversals, and the others must be listed.
  expect(partRefund({ nth: 15 }).stripe).toBeLessThanOrEqual(2 * partRefund().stripe)
})

it("ten departures that are canceled at once stay under Stripe's limits", () => {
  const ran = cancellations({ departures: 10, bookings: 4 })
  expect([ran.usage.rateLimited, ran.failedWebhooks, ran.errors]).toEqual([0, 0, {}])
  expect(ran.allRefundedMs).not.toBeNull()
})

it("a canceled departure is refunded at a pace that finishes 2,000 bookings in 16.5 minutes", () => {
  const ran = cancellations({ bookings: 30 })
  expect(ran.allRefundedMs).not.toBeNull()
  // The call and the sweeps of those minutes have about 460 s in which to send refunds.
  expect(ran.refundsPerSecond).toBeGreaterThanOrEqual(2000 / 460)
})

it("a cancellation that has landed reports what is unfinished, although its time runs out", () => {
  const { errors, unfinished, unrefundedAtAnswer } = cancellations({ bookings: 10, slowStoreMs: 4000 })
  expect(errors).toEqual({})
  expect(unrefundedAtAnswer).toBeGreaterThan(0)
  expect(unfinished).toBeGreaterThanOrEqual(unrefundedAtAnswer)
})

it("a sweep that has more expired holds than time still sends a refund, and still releases holds", () => {
  const policy = { holdMs: minute, sweepMs: 55_000 }
  const { isSentByNextSweep, released } = refundBehindExpiries({ perSecond: 0.5, patienceMs: 5 * minute, policy })
  expect(isSentByNextSweep).toBe(true)
  expect(released).toBeGreaterThan(0)
})

it("a new deployment on a busy account finds a lost webhook within 15 minutes", () => {
  expect(lostWebhook({ eventsPerDay: 500, patienceMs: 15 * minute }).foundAfterMs).not.toBeNull()
})

it.each([1, 4])(
  "the triggers keep up with 20 sales a second on the departure on show, on %i instances",
  (instances) => {
    const { failed, slowestMs, isCatalogueRight } = busyCatalogue({ seconds: 6, instances })
    expect({ failed, isCatalogueRight }).toEqual({ failed: 0, isCatalogueRight: true })
    expect(slowestMs).toBeLessThanOrEqual(5000)
  },
)

it("the reads of a manifest and of a cancellation do not grow with the day's other bookings", () => {
  expect(crowdedDay({ bookings: 3, others: 150 })).toEqual({
    ...crowdedDay({ bookings: 3, others: 1 }),
    cancelError: null,
  })
})

it("the largest calendar fits a 256 MiB function, or is refused in favour of a shorter one that does", async () => {
  const calls = await largestCalendar()
  expect(calls.filter((call) => !fits(call))).toEqual([])
  expect(calls.at(-1).jsonMB).toBeGreaterThan(0)
})

it("a large manifest fits a 256 MiB function or is refused, and a small one beside it fits", async () => {
  const { large, small } = await largestManifests({ bookings: 2000 })
  expect([large, small].filter((call) => !fits(call))).toEqual([])
  expect(small.jsonMB).toBeGreaterThan(0)
})
