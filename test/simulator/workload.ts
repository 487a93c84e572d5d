/** What people do: organizations, buyers, whoever has the Dashboard, and an operator who does not wait to be asked. */
import * as Effect from "effect/Effect"
import * as Result from "effect/Result"
import {
  acceptPayment,
  cancelCheckout,
  cancelPayment,
  listingCreate,
  listingPublish,
  listingUpdate,
  releaseBooking,
  retryPayment,
  setAvailability,
  startCheckout,
} from "../../src/index.ts"
import type { Platform } from "./platform.ts"
import { copyMark, demand } from "./safety.ts"
import { minute, second } from "./time.ts"

/** The first leaves twenty minutes into the run. The second is after New York's clocks have changed. */
export const [today, later] = ["2027-03-10", "2027-03-15"]
const startTime = "10:20"
const farDay = "2027-06-01"
export const busyMs = 15 * minute

const organization = (payoutsEnabled: boolean) => ({ verified: true, payoutsEnabled, stripeAccountId: "acct_1" })

export const openListing = Effect.fnUntraced(function* (platform: Platform, listingId: string, capacity: number) {
  platform.database.put(`organizations/of-${listingId}`, organization(true))
  const content = {
    title: `${copyMark} walk`,
    summary: copyMark,
    priceMinor: 2000,
    currency: "usd",
    timeZone: "America/New_York",
  }
  const days = [today, later, farDay].map((date) => ({ date, departures: [{ startTime, capacity }] }))
  // Each step is safe to repeat, as a host would after hearing nothing.
  const steps = [
    listingCreate({ ...content, listingId, slug: listingId, organizationId: `of-${listingId}` }),
    setAvailability({ listingId, days }),
    listingPublish({ listingId }),
  ]
  for (const step of steps) {
    if (Result.isFailure(yield* platform.request("host", step))) yield* platform.request("host", step)
  }
})

/** Asks again with the same key after an unknown result. Returns the checkout, if it got one. */
export const checkOut = Effect.fnUntraced(function* (platform: Platform, order, clicks = 1) {
  for (let tries = 0; tries < 3; tries++) {
    const results = yield* Effect.replicateEffect(platform.request("checkout", startCheckout(order)), clicks, {
      concurrency: clicks,
    })
    const checkouts = results.filter(Result.isSuccess).map(({ success }) => success)
    for (const { sagaId, paymentIntentId } of checkouts) {
      demand(platform.safety.intentOf(sagaId)?.id === paymentIntentId, "only the recorded intent can be paid", sagaId)
    }
    if (checkouts.length > 0 || results.every(({ failure }) => failure._tag === "Refused")) return checkouts[0]
  }
  return undefined
})

export const atStripe = (platform: Platform, who: string, step: string, intentId: string, amount?: number) => {
  if (platform.stripe[step](intentId, amount)) platform.history.note(who, `${step} ${intentId} ${amount ?? ""}`)
  platform.sendWebhooks()
}

export const orderFor = (number: number, listingId: string, date: string, quantity: number) => ({
  key: "key",
  customerId: `buyer-${number}`,
  listingId,
  date,
  startTime,
  quantity,
})

const meddle = Effect.fnUntraced(function* (platform: Platform, { sagaId, paymentIntentId }) {
  const { dice } = platform
  const dashboard = (step: string, amount?: number) =>
    Effect.sync(() => atStripe(platform, "dashboard", step, paymentIntentId, amount))
  yield* Effect.sleep(
    dice.between(0, dice.pick([2 * platform.weather.slowestCallMs, 10 * platform.weather.slowestCallMs, 10 * minute])),
  )
  yield* dice.pick([
    dashboard("capture"),
    dashboard("capture", 500),
    dashboard("capture", 500),
    dashboard("cancel"),
    dashboard("expire"),
    dashboard("refund"),
    dashboard("refund", 300),
    dashboard("dispute"),
    platform.request("cancel", cancelCheckout({ sagaId })),
    platform.request("operator", dice.pick([retryPayment, cancelPayment, acceptPayment, releaseBooking])({ sagaId })),
  ])
})

const buyer = Effect.fnUntraced(function* (platform: Platform, order) {
  const { dice } = platform
  yield* Effect.sleep(dice.between(0, dice.pick([300, 8 * minute])))
  const checkout = yield* checkOut(platform, order, dice.chance(0.2) ? 2 : 1)
  if (checkout === undefined) return
  if (dice.chance(0.25)) atStripe(platform, "customer", "decline", checkout.paymentIntentId)
  if (dice.chance(0.85)) {
    // Some pay just as the sweep that expires their hold is running.
    const atExpiry =
      Math.ceil(checkout.expiresAt / (5 * minute)) * 5 * minute -
      platform.time.now +
      dice.between(0, 3 * second + 6 * platform.weather.slowestCallMs)
    yield* Effect.sleep(dice.chance(0.2) ? Math.max(0, atExpiry) : dice.between(0, dice.pick([second, 3 * minute])))
    atStripe(platform, "customer", "authorize", checkout.paymentIntentId)
  }
  for (let times = 0; times < 3 && dice.chance(0.45); times++) yield* meddle(platform, checkout)
})

const seller = Effect.fnUntraced(function* (platform: Platform, listingId: string) {
  const { dice, database } = platform
  const host = (program) => platform.request("host", program)
  const pause = () => Effect.sleep(dice.between(0, dice.pick([300, 3 * minute])))
  const edit = (changes) =>
    host(listingUpdate({ listingId, changes })).pipe(
      Effect.andThen(pause()),
      Effect.andThen(host(listingPublish({ listingId }))),
    )
  const put = (path: string, data) => Effect.sync(() => database.put(path, data))
  const farDayWith = (held: number) =>
    put(`listings/${listingId}/availability/${farDay}`, {
      date: farDay,
      departures: [{ startTime, capacity: 3, held, booked: 0 }],
    })

  for (let times = dice.pick([0, 0, 1, 1, 2, 4]); times > 0; times--) {
    yield* pause()
    const departures = dice.chance(0.2) ? [] : [{ startTime, capacity: dice.between(0, 5), closed: dice.chance(0.2) }]
    yield* dice.pick([
      () => edit({ priceMinor: dice.between(10, 30) * 100 }),
      () => edit({ timeZone: dice.pick(["America/Detroit", "America/Toronto"]) }),
      () => host(listingUpdate({ listingId, changes: { title: `${copyMark} ${times}` } })),
      () => host(setAvailability({ listingId, days: [{ date: dice.pick([today, later]), departures }] })),
      () => host(setAvailability({ listingId, days: [{ date: later, departures }] })),
      () => put(`organizations/of-${listingId}`, organization(dice.chance(0.3))),
      () => Effect.all([farDayWith(9), edit({ summary: `${copyMark} ${times}` }), pause(), farDayWith(0)]),
    ])()
  }
})

/** Opens one to three listings, and sets their sellers and two to six buyers going. Returns when all are done. */
export const everyone = Effect.fnUntraced(function* (platform: Platform) {
  const { dice } = platform
  const listings = Array.from({ length: dice.pick([1, 1, 1, 1, 2, 3]) }, (_, index) => `tour-${index + 1}`)
  yield* Effect.forEach(listings, (listingId) => openListing(platform, listingId, dice.between(2, 6)), {
    concurrency: "unbounded",
  })
  const orders = Array.from({ length: dice.pick([2, 2, 2, 3, 3, 6]) }, (_, index) =>
    orderFor(index, dice.pick(listings), dice.pick([today, later, later]), dice.between(1, 2)),
  )
  yield* Effect.all(
    [...orders.map((order) => buyer(platform, order)), ...listings.map((listingId) => seller(platform, listingId))],
    { concurrency: "unbounded" },
  )
})
