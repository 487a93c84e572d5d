/**
 * Expired holds, in memory and under virtual time, since what limits a sweep here is its own pace and not the store.
 */
import * as Effect from "effect/Effect"
import * as Result from "effect/Result"
import { makePolicy } from "../src/domain/base/policy.ts"
import { Platform } from "../src/testing/simulator/platform/platform.ts"
import { departure, listing, organization } from "../test/support/seeds.ts"

const count = 10_000

const putCheckout = ({ database, stripe, time }: Platform, id: string, date: string, isExpired: boolean) => {
  const [seats, price] = [
    { listingId: date, date, startTime: "13:00", quantity: 1 },
    { amountMinor: 2000, currency: "usd" },
  ]
  // The others are due first, so the order of the due payments alone would put an expired hold last.
  const nextCheckAt = new Date(time.now - (isExpired ? 1000 : 2000))
  const { id: paymentIntentId } = stripe.addIntent({ amount: 2000, currency: "usd" })
  database.put(`paymentSagas/${id}`, {
    ...price,
    status: "PENDING",
    paymentIntentId,
    nextCheckAt,
    seatsDepartAt: new Date(date),
  })
  if (!isExpired) return
  database.put(`holds/${id}`, { ...seats, status: "HELD", expiresAt: nextCheckAt })
  database.put(`bookings/${id}`, { ...seats, ...price, status: "PENDING", customerId: id, organizationId: "org" })
}

/** Runs reconciliation every five minutes, and gives the time at which each date's last seat came back. */
const sweepUntilFree = (heldByDate: Record<string, number>, otherPayments: number) => {
  const platform = new Platform(1, Result.getOrThrow(makePolicy({ feeBps: 1000 })))
  const { database, stripe, time, timeline } = platform
  // The simulator's model knows nothing of documents that are put in place, and its timeline would only fill the
  // memory.
  Object.assign(platform, { watch: () => {} })
  Object.assign(timeline, { note: () => {} })
  database.put("organizations/org", organization)
  for (let index = 0; index < otherPayments; index++) putCheckout(platform, `other-${index}`, "2027-06-01", false)
  for (const [date, held] of Object.entries(heldByDate)) {
    database.put(`listings/${date}`, listing({ slug: date }))
    database.put(`listings/${date}/availability/${date}`, { date, departures: [departure({ capacity: held, held })] })
    for (let index = 0; index < held; index++) putCheckout(platform, `${index}-${date}`, date, true)
  }

  const [startedAt, minutes] = [time.now, {}]
  const isHeld = (date: string) => database.get(`listings/${date}/availability/${date}`).data.departures[0].held > 0
  const script = Effect.gen(function* () {
    for (let seconds = 0; seconds < 7200 && Object.keys(heldByDate).some((date) => !(date in minutes)); seconds++) {
      if (seconds % 300 === 0) platform.fire("reconcile")
      yield* Effect.sleep("1 second")
      for (const date in heldByDate) if (!isHeld(date)) minutes[date] ??= (time.now - startedAt) / 60_000
    }
  })
  platform.play(script)
  return { minutes, calls: stripe.requests.filter(({ operation }) => operation !== "listEvents").length }
}

export const expiry = (report) => {
  const behind = sweepUntilFree({ "2027-04-01": 1 }, count)
  report(
    "An expired hold behind 10,000 due payments",
    `back ${(behind.minutes["2027-04-01"] * 60).toFixed(0)} s after the sweep is fired`,
  )
  const { minutes, calls } = sweepUntilFree({ "2027-05-01": count - 1000, "2027-04-01": 1000 }, 0)
  report(
    "10,000 abandoned holds at once",
    `${calls / count} Stripe calls each, and all back in ${minutes["2027-05-01"].toFixed(0)} minutes`,
  )
  report("  the 1,000 on the nearest departure", `back in ${minutes["2027-04-01"].toFixed(1)} minutes`)
}
