/** What each public program itself asks of Firestore and Stripe, in a small marketplace and in one ten times its size. */
import * as Effect from "effect/Effect"
import { hourMs, minuteMs } from "../../src/domain/base/time.ts"
import * as bookings from "../../src/index.ts"
import { insist } from "../insist.ts"
import { Cloud } from "./cloud.ts"
import type { Usage } from "./meter.ts"
import { usedBy } from "./scenarios.ts"
import { bookingOf, dateOf, departureOf, draft, fill, losing, openTour, order, season, sell, times } from "./shop.ts"

const usual = {
  /** Besides the one that the others describe. They are all one organization's. */
  listings: 2,
  days: 30,
  departuresADay: 2,
  daysInCalendar: 9,
  bookingsOnDeparture: 4,
  otherBookingsThatDay: 10,
  earlierRefunds: 2,
  /** Stalled captures. A sweep that has work finds this many lost triggers, or this many expired holds. */
  incidents: 2,
}
type Size = typeof usual

/** Runs one program and notes what it used. What its triggers and webhooks use is not counted. */
type Measure = (label: string, program) => Effect.Effect<unknown, unknown>

function* listingPrograms(cloud: Cloud, size: Size, measure: Measure) {
  for (const listingId of times(size.listings, (index) => `other-${index}`)) yield* openTour(cloud, listingId)
  const listingId = "tour"
  yield* measure("listingCreate", bookings.listingCreate(draft(listingId)))
  const days = season(size.days, size.departuresADay, 1000)
  yield* measure("setAvailability", bookings.setAvailability({ listingId, days }))
  const move = { listingId, changes: { timeZone: "Europe/Lisbon" } }
  yield* measure("listingUpdate, of the time zone", bookings.listingUpdate(move))
  const [event] = yield* losing(cloud, "triggers", measure("listingPublish", bookings.listingPublish({ listingId })))
  yield* measure("projectOutboxEvent, a publication", bookings.projectOutboxEvent(event))
  const resize = bookings.updateDeparture({ ...departureOf(listingId, 0), capacity: 999 })
  const [refresh] = yield* losing(cloud, "triggers", measure("updateDeparture", resize))
  yield* measure("projectOutboxEvent, a refresh", bookings.projectOutboxEvent(refresh))
  yield* measure("listingPause", bookings.listingPause({ listingId }))
  yield* measure("listingResume", bookings.listingResume({ listingId }))
  yield* measure("listingUpdate, of the title", bookings.listingUpdate({ listingId, changes: { title: "Walk" } }))
  yield* cloud.call(bookings.listingPublish({ listingId }))
  yield* cloud.quiet
  yield* measure("refreshOrganization", bookings.refreshOrganization({ organizationId: "org" }))
  yield* measure("rebuildCatalog", bookings.rebuildCatalog())
}

/** An authorised checkout whose capture request has lost its trigger. */
const queued = Effect.fnUntraced(function* (cloud: Cloud, departure, name: string) {
  const checkout = yield* cloud.call(bookings.startCheckout(order(departure, name)))
  yield* losing(
    cloud,
    "triggers",
    Effect.sync(() => cloud.stripe.authorize(checkout.paymentIntentId)),
  )
  return checkout
})

/** The first webhook that `act` causes, as it would arrive. */
const webhookOf = (cloud: Cloud, act: () => unknown) =>
  Effect.map(losing(cloud, "webhooks", Effect.sync(act)), ([event]) => cloud.stripe.sign(event))

function* sellingPrograms(cloud: Cloud, size: Size, measure: Measure) {
  const [tour, beside] = [departureOf("tour"), departureOf("tour", 1, 1)]
  const [{ sagaId }] = yield* sell(cloud, tour, size.bookingsOnDeparture)
  yield* fill(cloud, beside, size.otherBookingsThatDay)
  const range = { listingId: "tour", from: dateOf(0), to: dateOf(size.daysInCalendar - 1) }
  yield* measure("getAvailability", bookings.getAvailability(range))
  yield* measure("quoteCheckout", bookings.quoteCheckout({ ...tour, quantity: 1 }))
  yield* measure("listBookings", bookings.listBookings(tour))
  yield* measure("findBookings", bookings.findBookings({ reference: bookingOf(cloud, { sagaId }).reference }))
  yield* measure("findDocument", bookings.findDocument(bookings.bookings, sagaId))

  const unpaid = yield* measure("startCheckout", bookings.startCheckout(order(beside, "unpaid")))
  yield* measure("cancelCheckout", bookings.cancelCheckout({ sagaId: unpaid.sagaId }))
  yield* measure("recordExternalBooking", bookings.recordExternalBooking(order(beside, "walk-up")))
  const free = yield* openTour(cloud, "free", { content: { priceMinor: 0 } })
  yield* measure("bookFree", bookings.bookFree(order(free, "guest")))

  const paying = yield* cloud.call(bookings.startCheckout(order(beside, "paying")))
  const authorised = yield* webhookOf(cloud, () => cloud.stripe.authorize(paying.paymentIntentId))
  yield* losing(
    cloud,
    "triggers",
    measure("handleStripeWebhook, an authorisation", bookings.handleStripeWebhook(authorised)),
  )
  yield* measure("capturePayment", bookings.capturePayment(paying.sagaId))
}

/** Everything here is done to one payment, which has `earlierRefunds` at the start. */
function* refundPrograms(cloud: Cloud, size: Size, measure: Measure) {
  const [{ sagaId, paymentIntentId }] = yield* sell(cloud, departureOf("tour", 1, 1), 1, "refunded")
  const refund = (key: string) => bookings.refundBooking({ sagaId, key, amountMinor: 10 })
  for (const key of times(size.earlierRefunds, String)) yield* Effect.andThen(cloud.call(refund(key)), cloud.quiet)
  yield* measure("refundBooking", refund("measured"))
  yield* measure("changeBooking, a move", bookings.changeBooking({ sagaId, key: "move", date: dateOf(2) }))

  const byHand = () => cloud.stripe.refund(paymentIntentId, 10, { reverseTransfer: false })
  yield* measure(
    "answerStripeWebhook, a Dashboard refund",
    bookings.answerStripeWebhook(yield* webhookOf(cloud, byHand)),
  )
  yield* measure("inspectCheckout", bookings.inspectCheckout({ sagaId }))
  yield* measure("recoverPayment", bookings.recoverPayment({ sagaId }))
  byHand()
  yield* cloud.quiet
  yield* measure("acceptPayment", bookings.acceptPayment({ sagaId }))
  yield* measure("cancelBooking", bookings.cancelBooking({ sagaId, cause: "customer", refundMinor: "all" }))

  const tour = departureOf("tour")
  yield* measure("cancelDeparture, a dry run", bookings.cancelDeparture({ ...tour, dryRun: true }))
  yield* measure("cancelDeparture", bookings.cancelDeparture(tour))
}

function* sweepPrograms(cloud: Cloud, size: Size, measure: Measure) {
  const { redriveCaptures, reconcilePayments, sweepCatalog } = bookings
  const sweeps = Object.entries({ redriveCaptures, reconcilePayments, sweepCatalog })
  // These rounds deal with all that the other programs have left.
  for (let round = 0; round < 3; round++) {
    yield* Effect.sleep(hourMs)
    for (const [, sweep] of sweeps) yield* Effect.andThen(cloud.call(sweep), cloud.quiet)
  }
  for (const [name, sweep] of sweeps) yield* measure(`${name}, idle`, sweep)

  const shown = departureOf("tour", 0)
  const abandoning = Effect.forEach(times(size.incidents, String), (name) =>
    cloud.call(bookings.startCheckout(order(shown, name))),
  )
  yield* losing(cloud, "triggers", abandoning)
  for (const name of times(size.incidents, String)) yield* queued(cloud, departureOf("tour", 3), `lost${name}`)
  yield* Effect.sleep(20 * minuteMs)
  yield* measure("sweepCatalog, lost triggers", sweepCatalog)
  yield* measure("redriveCaptures, lost triggers", redriveCaptures)
  yield* measure("reconcilePayments, expired holds", reconcilePayments)
  yield* Effect.sleep(25 * hourMs)
  yield* measure("sweepCatalog, the daily round", sweepCatalog)
}

function* operatorPrograms(cloud: Cloud, size: Size, measure: Measure) {
  yield* measure("checkRecords", bookings.checkRecords())
  yield* measure("checkRecordsAndStripe", bookings.checkRecordsAndStripe())

  const stalled = yield* Effect.forEach(times(size.incidents + 3, String), (name) =>
    queued(cloud, departureOf("tour", 3), `stalled${name}`),
  )
  cloud.stripe.failNext("capture", { status: 503 }, Infinity)
  for (let attempt = 0; attempt < 5; attempt++)
    yield* Effect.andThen(Effect.sleep(5 * minuteMs), cloud.call(bookings.redriveCaptures))
  cloud.stripe.heal()
  for (const [index, name] of ["retryPayment", "cancelPayment", "releaseBooking"].entries())
    yield* measure(name, Reflect.get(bookings, name)({ sagaId: stalled[index].sagaId }))
  yield* measure("listIncidents", bookings.listIncidents)
  const { retried } = yield* measure("retryAllPayments", bookings.retryAllPayments())
  insist(retried.length, size.incidents, "Stalled captures")
}

/** Each label starts with its program's name. */
export const usageOfPrograms = (scale: number): Record<string, Usage> =>
  new Cloud({ hasSweeps: false }).play(function* (cloud) {
    const size = Object.fromEntries(Object.entries(usual).map(([name, count]) => [name, count * scale])) as Size
    const usages = {}
    const measure: Measure = Effect.fnUntraced(function* (label, program) {
      const { result, usage } = yield* usedBy(cloud, cloud.call(program))
      usages[label] = usage
      yield* cloud.quiet
      return result
    })
    for (const programs of [listingPrograms, sellingPrograms, refundPrograms, sweepPrograms, operatorPrograms])
      yield* programs(cloud, size, measure)
    return usages
  })

export const programsTable = () => {
  const [small, large] = [usageOfPrograms(1), usageOfPrograms(10)]
  const columns = { trips: "Round trips", reads: "Reads", writes: "Writes", stripe: "Stripe calls" }
  const line = (label: string, cells: Array<string>) =>
    label.padEnd(42) + cells.map((cell) => cell.padStart(15)).join("")
  const inWords = (name: string) => name.replace(/[A-Z]/g, (letter) => ` ${letter.toLowerCase()}`)
  return [
    "Each cell has the usual size, and then ten times that.",
    ...Object.entries(usual).map(([name, count]) => line(`  ${inWords(name)}`, [`${count} / ${10 * count}`])),
    "",
    line("Program", Object.values(columns)),
    ...Object.keys(small).map((label) =>
      line(
        label,
        Object.keys(columns).map((name) => `${small[label][name]} / ${large[label][name]}`),
      ),
    ),
  ].join("\n")
}
