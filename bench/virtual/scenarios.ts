/** Loads that meet Stripe's limits or a function's. Each takes its size, and gives its figures. */
import * as Arr from "effect/Array"
import * as Effect from "effect/Effect"
import * as Result from "effect/Result"
import { dayMs, hourMs, minuteMs, secondMs } from "../../src/domain/base/time.ts"
import {
  cancelDeparture,
  getAvailability,
  listBookings,
  listIncidents,
  refundBooking,
  startCheckout,
} from "../../src/index.ts"
import { insist } from "../insist.ts"
import { Cloud, type Settings, sweepEveryMs } from "./cloud.ts"
import { minus } from "./meter.ts"
import { arriving, bookingOf, departureOf, fill, losing, nameOf, openTour, order, sell, times } from "./shop.ts"

const tally = (names: ReadonlyArray<string>) =>
  Object.fromEntries([...new Set(names)].map((name) => [name, names.filter((each) => each === name).length]))

/** Work that begins just after a sweep has the longest wait for the next one. */
const justAfterASweep = (cloud: Cloud) => Effect.sleep(cloud.msToNextSweep + 10 * secondMs)

/** What `work` uses in the host's function, with its result. */
export const usedBy = Effect.fnUntraced(function* (cloud: Cloud, work) {
  const before = cloud.meter.usage("host")
  const result = yield* work
  return { result, usage: minus(cloud.meter.usage("host"), before) }
})

/** What `work`, its triggers, its webhooks and two hours of sweeps use, less what two idle hours do. */
const addedBy = Effect.fnUntraced(function* (cloud: Cloud, work) {
  const twoHoursWith = Effect.fnUntraced(function* (something) {
    const before = cloud.meter.usage()
    yield* Effect.all([something, Effect.sleep(2 * hourMs)], { concurrency: 2 })
    return minus(cloud.meter.usage(), before)
  })
  yield* justAfterASweep(cloud)
  // Whatever came before has its own later sweeps.
  yield* twoHoursWith(Effect.void)
  const idle = yield* twoHoursWith(Effect.void)
  return minus(yield* twoHoursWith(work), idle)
})

const webhooksSince = (cloud: Cloud, since: number) => {
  const sent = cloud.deliveries.filter(({ to, at }) => to === "webhook" && at >= since)
  return { webhooks: sent.length, failedWebhooks: sent.filter(({ hasFailed }) => hasFailed).length }
}

const seatsLeft = (cloud: Cloud, { listingId, date }) =>
  Effect.map(cloud.call(getAvailability({ listingId, from: date, to: date })), ([first]) => first.remainingCapacity)

const isRefunded = (cloud: Cloud, { paymentIntentId }) => cloud.stripe.intent(paymentIntentId).refunded > 0

/**
 * Buyers arrive within `withinMs`, and each who gets a hold pays at once. When all have had an answer, those who got an
 * error send the same key again, five a second.
 */
export const flashSale = ({ buyers = 1000, seats = 200, instances = 13, withinMs = 2 * secondMs, policy = {} } = {}) =>
  new Cloud({ instances: { host: instances }, policy }).play(function* (cloud) {
    const tour = yield* openTour(cloud, "tour", { capacity: seats })
    const buy = Effect.fnUntraced(function* (buyer: number) {
      const answer = yield* cloud.attempt(startCheckout(order(tour, buyer)))
      if (Result.isFailure(answer)) return { buyer, outcome: nameOf(answer.failure) }
      cloud.stripe.authorize(answer.success.paymentIntentId)
      return { buyer, outcome: "held", checkout: answer.success }
    })
    const since = cloud.time.now
    const answers = yield* arriving(buyers, (buyers * secondMs) / withinMs, buy)
    const lastAnswerMs = cloud.time.now - since
    const remainingCapacity = yield* seatsLeft(cloud, tour)
    const failed = answers.filter(({ outcome }) => outcome !== "held" && outcome !== "sold_out")
    const repeats = yield* arriving(failed.length, 5, (index) => buy(failed[index].buyer))

    const checkouts = [...answers, ...repeats].flatMap(({ checkout }) => checkout ?? [])
    const isConfirmed = (checkout) => bookingOf(cloud, checkout).status === "CONFIRMED"
    const hasEnded = (yield* cloud.until(() => checkouts.every(isConfirmed), hourMs)) !== null
    const { held = 0, sold_out: soldOut = 0, ...errors } = tally(answers.map(({ outcome }) => outcome))
    return {
      held,
      soldOut,
      errors,
      lastAnswerMs,
      /** Seats that nobody had once all were answered, although somebody had asked for them. */
      lostSeats: remainingCapacity - Math.max(0, seats - buyers),
      repeats: tally(repeats.map(({ outcome }) => outcome)),
      confirmed: checkouts.filter(isConfirmed).length,
      allConfirmedMs: hasEnded ? cloud.time.now - since : null,
      rateLimited: cloud.meter.usage().rateLimited,
      ...webhooksSince(cloud, since),
    }
  })

export const oneBooking = (settings: Settings = {}) =>
  new Cloud(settings).play(function* (cloud) {
    return yield* addedBy(cloud, sell(cloud, yield* openTour(cloud, "tour"), 1))
  })

/** What a payment's `nth` part refund adds. */
export const partRefund = ({ nth = 1, ...settings }: Settings & { nth?: number } = {}) =>
  new Cloud(settings).play(function* (cloud) {
    const [checkout] = yield* sell(cloud, yield* openTour(cloud, "tour"), 1)
    const refund = (count: number) =>
      cloud.call(refundBooking({ sagaId: checkout.sagaId, key: `part${count}`, amountMinor: 10 }))
    for (let count = 1; count < nth; count++) yield* Effect.andThen(refund(count), cloud.quiet)
    const usage = yield* addedBy(cloud, refund(nth))
    const { refunded, transfer } = cloud.stripe.intent(checkout.paymentIntentId)
    insist(refunded, 10 * nth, "Refunded")
    insist(transfer.reversed, 10 * nth, "Reversed")
    insist(bookingOf(cloud, checkout).refundedMinor, 10 * nth, "Recorded as refunded")
    return usage
  })

/** One instance cancels the departures of several listings at once. With `slowStoreMs`, the store slows down just then. */
export const cancellations = ({ departures = 1, bookings = 2000, slowStoreMs = null, ...settings } = {}) =>
  new Cloud({ ...settings, instances: { host: 1 } }).play(function* (cloud) {
    const tours = yield* Effect.forEach(
      times(departures, (index) => `tour-${index}`),
      (listingId) => openTour(cloud, listingId),
    )
    const checkouts = Arr.flatten(yield* Effect.forEach(tours, (tour) => sell(cloud, tour, bookings)))
    yield* justAfterASweep(cloud)

    cloud.settings.storeMs = slowStoreMs ?? cloud.settings.storeMs
    const [since, before] = [cloud.time.now, cloud.meter.usage()]
    const answers = yield* Effect.forEach(tours, (tour) => cloud.attempt(cancelDeparture(tour)), {
      concurrency: "unbounded",
    })
    const unrefunded = () => checkouts.filter((checkout) => !isRefunded(cloud, checkout)).length
    const [answerMs, unrefundedAtAnswer] = [cloud.time.now - since, unrefunded()]
    const hasEnded = (yield* cloud.until(() => unrefunded() === 0, 2 * hourMs)) !== null
    yield* cloud.quiet

    const sent = cloud.meter.stripeCalls.filter(({ operation, status }) => operation === "refund" && status === 200)
    const gaps = sent.slice(1).map(({ at }, index) => at - sent[index].at)
    const whileSending = gaps.filter((ms) => ms < 30 * secondMs)
    return {
      errors: tally(Arr.getFailures(answers).map(nameOf)),
      unfinished: Arr.getSuccesses(answers).reduce((sum, { unfinished }) => sum + unfinished, 0),
      answerMs,
      unrefundedAtAnswer,
      allRefundedMs: hasEnded ? sent.at(-1).at - since : null,
      /** It leaves out the waits for the next sweep, so it hardly depends on the number of bookings. */
      refundsPerSecond: (whileSending.length * secondMs) / whileSending.reduce((sum, ms) => sum + ms, 0),
      busiest: cloud.meter.busiestSecond(since),
      usage: minus(cloud.meter.usage(), before),
      ...webhooksSince(cloud, since),
    }
  })

/**
 * Checkouts are abandoned without end. Once their holds have begun to expire, Stripe is down for the one call that asks
 * for a refund, which leaves that refund to the sweeps.
 */
export const refundBehindExpiries = ({ perSecond = 7, patienceMs = 90 * minuteMs, policy = {} } = {}) =>
  new Cloud({ policy }).play(function* (cloud) {
    const tour = yield* openTour(cloud, "tour")
    const [checkout] = yield* sell(cloud, tour, 1)
    // The first hold expires just after a sweep, so the next one finds five minutes of them.
    const { holdMs = 15 * minuteMs } = policy
    yield* Effect.sleep(cloud.msToNextSweep + sweepEveryMs - (holdMs % sweepEveryMs))
    const count = (perSecond * (holdMs + sweepEveryMs + patienceMs)) / secondMs
    yield* Effect.forkChild(
      arriving(count, perSecond, (buyer) => Effect.asVoid(cloud.attempt(startCheckout(order(tour, buyer))))),
    )
    yield* Effect.sleep(holdMs + minuteMs)

    cloud.stripe.failNext("refund", { status: 503 }, Infinity)
    yield* cloud.call(refundBooking({ sagaId: checkout.sagaId, key: "key", amountMinor: 500 }))
    cloud.stripe.heal()
    insist(isRefunded(cloud, checkout), false, "Refunded while Stripe was down")
    const nextSweepMs = cloud.msToNextSweep
    const sentAfterMs = yield* cloud.until(() => isRefunded(cloud, checkout), patienceMs)
    // The sweep that sent it has its other stages to finish.
    yield* Effect.sleep(cloud.msToNextSweep - secondMs)
    return {
      sentAfterMs,
      patienceMs,
      isSentByNextSweep: sentAfterMs !== null && sentAfterMs < nextSweepMs + sweepEveryMs,
      isSignalled: (yield* cloud.call(listIncidents)).payments.some(({ sagaId }) => sagaId === checkout.sagaId),
      released: cloud.stripe.intents().filter(({ status }) => status === "canceled").length,
    }
  })

/** The account has thirty days of others' events. Just after the first sweep, a Dashboard refund's webhooks are lost. */
export const lostWebhook = ({ eventsPerDay = 10_000, patienceMs = 12 * hourMs } = {}) =>
  new Cloud().play(function* (cloud) {
    const gapMs = dayMs / eventsPerDay
    for (let left = 30 * eventsPerDay; left > 0; left--) cloud.stripe.refundOfAnother(left * gapMs)
    yield* Effect.forkChild(
      arriving(patienceMs / gapMs, secondMs / gapMs, () => Effect.sync(() => cloud.stripe.refundOfAnother())),
    )
    const [checkout] = yield* sell(cloud, yield* openTour(cloud, "tour"), 1)
    yield* justAfterASweep(cloud)
    yield* losing(
      cloud,
      "webhooks",
      Effect.sync(() => cloud.stripe.refund(checkout.paymentIntentId, 500)),
    )
    const foundAfterMs = yield* cloud.until(() => bookingOf(cloud, checkout).refundedMinor === 500, patienceMs)
    return { foundAfterMs, patienceMs, pages: cloud.meter.usage()["stripe.listEvents"] }
  })

/**
 * Each checkout, on one of `sellers` instances, changes what the catalogue shows. Checkouts that share a commit share a
 * trigger. Nobody pays, since Stripe would not take that many payments.
 */
export const busyCatalogue = ({ perSecond = 20, seconds = 60, instances = 1, sellers = 13 } = {}) =>
  new Cloud({ instances: { catalog: instances, host: sellers } }).play(function* (cloud) {
    yield* openTour(cloud, "tour")
    const [since, before] = [cloud.time.now, cloud.meter.usage("catalog")]
    const shown = departureOf("tour", 0)
    yield* arriving(perSecond * seconds, perSecond, (buyer) => cloud.attempt(startCheckout(order(shown, buyer))))
    yield* cloud.quiet
    const runs = cloud.deliveries.filter(({ about, at }) => about === "listing.refresh_requested" && at >= since)
    insist(runs.length > 0, true, "The sales caused refreshes")
    const { remainingCapacity } = cloud.database.get("experiences/tour").data
    return {
      triggers: runs.length,
      failed: runs.filter(({ hasFailed }) => hasFailed).length,
      slowestMs: Math.max(...runs.map(({ ms }) => ms)),
      isCatalogueRight: remainingCapacity === (yield* seatsLeft(cloud, shown)),
      usage: minus(cloud.meter.usage("catalog"), before),
    }
  })

/** A departure with `bookings`, while the day's other departure has `others`. */
export const crowdedDay = ({ bookings = 10, others = 10_000 } = {}) =>
  new Cloud({ hasSweeps: false }).play(function* (cloud) {
    const tour = yield* openTour(cloud, "tour")
    yield* sell(cloud, tour, bookings)
    yield* fill(cloud, departureOf("tour", 1, 1), others)
    const manifest = yield* usedBy(cloud, cloud.call(listBookings(tour)))
    const canceled = yield* usedBy(cloud, cloud.attempt(cancelDeparture(tour)))
    return {
      manifestReads: manifest.usage.reads,
      cancelReads: canceled.usage.reads,
      cancelError: Result.isFailure(canceled.result) ? nameOf(canceled.result.failure) : null,
    }
  })
