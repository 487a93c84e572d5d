/** What sellers and buyers do in a scenario, all through the public programs. */
import * as Effect from "effect/Effect"
import * as Fiber from "effect/Fiber"
import { dateAfter, minuteMs, secondMs } from "../../src/domain/base/time.ts"
import {
  listingCreate,
  listingPublish,
  recordExternalBooking,
  setAvailability,
  startCheckout,
} from "../../src/index.ts"
import { listing, organization } from "../../test/support/seeds.ts"
import { insist } from "../insist.ts"
import type { Cloud } from "./cloud.ts"

export const times = <A>(count: number, make: (index: number) => A) =>
  Array.from({ length: count }, (_, index) => make(index))

/** The dates of a season, which starts three days after a scenario does. */
export const dateOf = (day: number) => dateAfter("2027-03-13", day)

/** The start times of a day, which are five minutes apart. */
export const startTimeOf = (index: number) => new Date(index * 5 * minuteMs).toISOString().slice(11, 16)

/** The catalogue shows a listing's first departure, so a sale on day 0 causes a refresh, and a later one does not. */
export const departureOf = (listingId: string, day = 1, index = 0) => ({
  listingId,
  date: dateOf(day),
  startTime: startTimeOf(index),
})

export const draft = (listingId: string, content = {}) => {
  const { status, version, ...fields } = listing({ slug: listingId, timeZone: "UTC", ...content })
  return { listingId, ...fields }
}

export const season = (days: number, perDay: number, capacity: number) =>
  times(days, (day) => ({
    date: dateOf(day),
    departures: times(perDay, (index) => ({ startTime: startTimeOf(index), capacity })),
  }))

/** Publishes a listing, and gives a departure that the catalogue does not show. */
export const openTour = Effect.fnUntraced(function* (
  cloud: Cloud,
  listingId: string,
  { days = 2, perDay = 2, capacity = 1_000_000, content = {} } = {},
) {
  cloud.database.put("organizations/org", organization)
  yield* cloud.call(listingCreate(draft(listingId, content)))
  const left = season(days, perDay, capacity)
  while (left.length > 0)
    yield* cloud.call(setAvailability({ listingId, days: left.splice(0, Math.floor(10_000 / perDay)) }))
  yield* cloud.call(listingPublish({ listingId }))
  yield* cloud.quiet
  return departureOf(listingId)
})

export const order = (departure, customer: number | string) => ({
  ...departure,
  key: "key",
  customerId: `${Object.values(departure).join()},${customer}`,
  quantity: 1,
})

/** Starts `count` pieces of work, `perSecond` of them in each second, and gives their results once all have ended. */
export const arriving = (count: number, perSecond: number, work: (index: number) => Effect.Effect<unknown, unknown>) =>
  Effect.gen(function* () {
    const fibers = []
    const offsetMs = (index: number) => Math.floor((index * secondMs) / perSecond)
    for (let index = 0; index < count; index++) {
      fibers.push(yield* Effect.forkChild(work(index)))
      if (offsetMs(index + 1) > offsetMs(index)) yield* Effect.sleep(offsetMs(index + 1) - offsetMs(index))
    }
    return yield* Effect.forEach(fibers, Fiber.join)
  })

export const bookingOf = (cloud: Cloud, { sagaId }) => cloud.database.get(`bookings/${sagaId}`).data

/** Confirmed card bookings, sold slowly enough for Stripe. It gives their checkouts. */
export const sell = Effect.fnUntraced(function* (cloud: Cloud, departure, count: number, name = "buyer") {
  const checkouts = yield* arriving(count, 5, (index) =>
    Effect.tap(cloud.call(startCheckout(order(departure, `${name}${index}`))), ({ paymentIntentId }) =>
      Effect.sync(() => cloud.stripe.authorize(paymentIntentId)),
    ),
  )
  yield* cloud.quiet
  const confirmed = checkouts.filter((checkout) => bookingOf(cloud, checkout).status === "CONFIRMED")
  insist(confirmed.length, count, "Confirmed bookings")
  return checkouts
})

/** Bookings with no card, which are the cheapest way to fill a day. */
export const fill = (cloud: Cloud, departure, count: number) =>
  Effect.andThen(
    Effect.forEach(
      times(count, (index) => order(departure, `other${index}`)),
      (input) => cloud.call(recordExternalBooking(input)),
      { concurrency: 80, discard: true },
    ),
    cloud.quiet,
  )

/** Runs `work` while the triggers or the webhooks are being lost, and gives those that were. */
export const losing = Effect.fnUntraced(function* (cloud: Cloud, what: "triggers" | "webhooks", work) {
  const lost = (cloud.lost[what] = [])
  yield* work
  yield* cloud.quiet
  cloud.lost[what] = null
  return lost
})

/** A failure's reason or code. */
export const nameOf = (error) => error.reason ?? error.code ?? error._tag
