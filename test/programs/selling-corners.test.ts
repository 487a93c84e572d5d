/** Holds, changes and dry runs, where a fault or an earlier step could make them go wrong. */
import { describe, expect } from "@effect/vitest"
import { Effect } from "effect"
import { TestClock } from "effect/testing"
import { emptyFormat2 } from "../../src/domain/money/format-2.ts"
import {
  bookFree,
  cancelBooking,
  cancelDeparture,
  changeBooking,
  setAvailability,
  startCheckout,
} from "../../src/index.ts"
import { publishedTour } from "../../src/testing.ts"
import { atStripe, book, problemsOn, twoSeats, withFailedRefund } from "../support/money.ts"
import { buy, minute, patch, queued, rows, scenario, seats, sweepAfter } from "../support/scenario.ts"

const tryFor = (tour, key: string, quantity = 1) => buy(tour, "customer", { key, quantity })
const statusOf = (world, { sagaId }) => world.read(`bookings/${sagaId}`).status
const outcomeOf = (program) =>
  Effect.match(program, { onSuccess: () => "accepted", onFailure: ({ reason, code }) => reason ?? code })

/** Adds a departure at 13:00 on that date, at that price. */
const offer = ({ listingId }, date: string, standard: number) =>
  Effect.as(
    setAvailability({
      listingId,
      days: [{ date, departures: [{ startTime: "13:00", capacity: 14, ticketPrices: { standard } }] }],
    }),
    date,
  )

const without = (world, path: string, ...fields: Array<string>) =>
  world.write(path, Object.fromEntries(Object.entries(world.read(path)).filter(([name]) => !fields.includes(name))))

describe("replacing a checkout", () => {
  scenario("a 429 on the new intent costs neither the hold nor the key", function* (world) {
    const tour = yield* publishedTour()
    yield* tryFor(tour, "old")
    world.stripe.failNext("create", { status: 429 }, Infinity)
    expect(yield* outcomeOf(tryFor(tour, "new", 2))).toBe("rate_limited")
    world.heal()
    expect([seats(world, tour).held, yield* outcomeOf(tryFor(tour, "new", 2))]).toEqual([2, "accepted"])
  })

  scenario("one that was damaged when it was replaced is not charged after its repair", function* (world) {
    const tour = yield* publishedTour()
    const old = yield* tryFor(tour, "old")
    patch(world, `bookings/${old.sagaId}`, { quantity: "1" })
    const next = yield* tryFor(tour, "new")
    for (const { paymentIntentId } of [old, next]) world.stripe.authorize(paymentIntentId)
    yield* world.deliver
    patch(world, `bookings/${old.sagaId}`, { quantity: 1 })
    yield* sweepAfter(world, "20 minutes")
    expect(world.stripe.captures).toHaveLength(1)
  })

  scenario("an organization with no Stripe account is signalled", function* (world) {
    const tour = yield* publishedTour()
    yield* tryFor(tour, "old")
    patch(world, "organizations/harbour-boats", { stripeAccountId: null })
    expect(yield* outcomeOf(tryFor(tour, "new"))).toBe("organization_unconnected")
    expect(rows(world, "payments.")).toHaveLength(1)
  })
})

describe("paying clears the time held", () => {
  const policy = { unpaidHoldMs: 10 * minute }

  scenario(
    "when the next checkout began before the capture",
    function* (world) {
      const tour = yield* publishedTour()
      const first = yield* tryFor(tour, "first")
      yield* TestClock.adjust("9 minutes")
      world.stripe.authorize(first.paymentIntentId)
      yield* Effect.andThen(tryFor(tour, "second"), world.deliver)
      expect(statusOf(world, first)).toBe("CONFIRMED")
      yield* TestClock.adjust("1 minute")
      expect(yield* outcomeOf(tryFor(tour, "third"))).toBe("accepted")
    },
    policy,
  )

  scenario(
    "only once in a day, so that cheap tickets cannot buy one hour after another",
    function* (world) {
      const tour = yield* publishedTour()
      const waitAndPay = Effect.fnUntraced(function* (round: string) {
        yield* tryFor(tour, `big-${round}`, 2)
        yield* TestClock.adjust("6 minutes")
        world.stripe.authorize((yield* tryFor(tour, `cheap-${round}`)).paymentIntentId)
        yield* world.deliver
      })
      yield* Effect.forEach(["cleared", "kept"], waitAndPay)
      expect(yield* outcomeOf(waitAndPay("refused"))).toBe("too_many_holds")
    },
    policy,
  )

  scenario(
    "and not again by a card that is authorised and then let go",
    function* (world) {
      const tour = yield* publishedTour()
      const holdAndLetGo = Effect.fnUntraced(function* (round: string) {
        const { sagaId, paymentIntentId } = yield* tryFor(tour, `big-${round}`, 2)
        yield* TestClock.adjust("6 minutes")
        world.stripe.authorize(paymentIntentId)
        yield* tryFor(tour, `cover-${round}`)
        yield* cancelBooking({ sagaId, cause: "customer", refundMinor: 0 })
      })
      yield* Effect.forEach(["cleared", "kept"], holdAndLetGo)
      expect(yield* outcomeOf(holdAndLetGo("refused"))).toBe("too_many_holds")
    },
    policy,
  )

  scenario(
    "and the wait for our own capture is not the customer's",
    function* () {
      const { tour } = yield* queued()
      yield* TestClock.adjust("10 minutes")
      expect(yield* outcomeOf(tryFor(tour, "second"))).toBe("accepted")
    },
    policy,
  )
})

describe("a move to a dearer date", () => {
  scenario("is not paid for by a ticket that an earlier change dropped", function* () {
    const { tour, sagaId } = yield* twoSeats({ priceMinor: 7000 })
    yield* changeBooking({ sagaId, key: "drop", quantity: 1 })
    yield* changeBooking({ sagaId, key: "out", date: yield* offer(tour, "2026-04-04", 3000), refundMinor: 4000 })
    expect(yield* outcomeOf(changeBooking({ sagaId, key: "back", date: tour.date }))).toBe("payment_required")
  })

  scenario("is refused although the booking's type of ticket is no longer sold", function* (world) {
    const { tour, sagaId } = yield* twoSeats()
    const ticketTypes = [
      { id: "adult", title: "Adult", priceMinor: 2500 },
      { id: "family", title: "Family", priceMinor: 12_000, seats: 4 },
    ]
    patch(world, `listings/${tour.listingId}`, { ticketTypes })
    const departures = [
      { startTime: "10:00", capacity: 14, ticketPrices: { adult: 9000 } },
      { startTime: "13:00", capacity: 14 },
    ]
    const date = "2026-04-04"
    yield* setAvailability({ listingId: tour.listingId, days: [{ date, departures }] })
    expect(yield* outcomeOf(changeBooking({ sagaId, key: "peak", date, startTime: "10:00" }))).toBe("payment_required")
    expect(yield* outcomeOf(changeBooking({ sagaId, key: "alike", date }))).toBe("accepted")
  })

  scenario("is refused although the booking's type of ticket has been made smaller and cheaper", function* (world) {
    const group = { id: "group", title: "Group", priceMinor: 12_000, seats: 4 }
    const tour = yield* publishedTour({ ticketTypes: [group], capacity: 14 })
    const { sagaId } = yield* book(tour, "customer", { quantity: undefined, tickets: { group: 1 } })
    patch(world, `listings/${tour.listingId}`, { ticketTypes: [{ ...group, priceMinor: 6000, seats: 2 }] })
    const departures = [{ startTime: "13:00", capacity: 14, ticketPrices: { group: 12_000 } }]
    yield* setAvailability({ listingId: tour.listingId, days: [{ date: "2026-04-04", departures }] })
    expect(yield* outcomeOf(changeBooking({ sagaId, key: "peak", date: "2026-04-04" }))).toBe("payment_required")
  })

  scenario("is not paid for by a seat that a booking in format 1 dropped", function* (world) {
    const { tour, sagaId } = yield* twoSeats()
    without(world, `holds/${sagaId}`, "ticketLines", "orderFingerprint")
    without(world, `bookings/${sagaId}`, "tickets")
    const date = yield* offer(tour, "2026-04-04", 4000)
    expect(yield* outcomeOf(changeBooking({ sagaId, key: "both", date, quantity: 1 }))).toBe("payment_required")
    yield* changeBooking({ sagaId, key: "drop", quantity: 1 })
    expect(yield* outcomeOf(changeBooking({ sagaId, key: "move", date }))).toBe("payment_required")
  })

  scenario("is not paid for by what a change in format 2 returned", function* (world) {
    const { tour, sagaId } = yield* book(yield* publishedTour({ priceMinor: 7000 }), "customer")
    yield* changeBooking({ sagaId, key: "out", date: yield* offer(tour, "2026-04-04", 3000), refundMinor: 4000 })
    yield* world.deliver
    const refundIds = Object.keys(world.list("paymentRefunds"))
    for (const id of refundIds) without(world, `paymentRefunds/${id}`, "promiseId")
    patch(world, `paymentSagas/${sagaId}`, { moneyBack: { ...emptyFormat2, receivedMinor: 7000, refundIds } })
    expect(yield* outcomeOf(changeBooking({ sagaId, key: "back", date: tour.date }))).toBe("payment_required")
  })
})

scenario("a type that one departure gives away is sold only with another", function* () {
  const ticketTypes = ["adult", "child"].map((id) => ({ id, title: id, priceMinor: 2000 }))
  const { listingId, date, startTime } = yield* publishedTour({ ticketTypes })
  const departures = [{ startTime, capacity: 14, ticketPrices: { child: 0 } }]
  yield* setAvailability({ listingId, days: [{ date, departures }] })
  const order = { key: "k", customerId: "customer", listingId, date, startTime }
  expect(yield* outcomeOf(bookFree({ ...order, tickets: { child: 14 } }))).toBe("unaccompanied")
  expect((yield* startCheckout({ ...order, tickets: { adult: 1, child: 2 } })).amountMinor).toBe(2000)

  const allFree = [{ startTime, capacity: 14, ticketPrices: { adult: 0, child: 0 } }]
  yield* setAvailability({ listingId, days: [{ date: "2026-04-04", departures: allFree }] })
  const { sagaId } = yield* bookFree({ ...order, key: "free", date: "2026-04-04", tickets: { child: 4 } })
  expect(yield* outcomeOf(changeBooking({ sagaId, key: "move", date }))).toBe("unaccompanied")
})

describe("a dry run gives the real run's amount", () => {
  const bothRuns = (program, input) => Effect.all([program({ ...input, dryRun: true }), program(input)])

  /** Stripe has taken the money, and we have not heard. */
  const capturedUnheard = Effect.fnUntraced(function* (world) {
    const { tour, id: sagaId, intent } = yield* queued()
    expect(world.stripe.capture(intent)).toBe(true)
    world.drop("webhooks")
    return { tour, sagaId }
  })

  scenario("of a cancellation whose capture we have not heard of", function* (world) {
    const { sagaId } = yield* capturedUnheard(world)
    const [dry, real] = yield* bothRuns(cancelBooking, { sagaId, cause: "customer", refundMinor: "all" })
    expect(real.refund.amountMinor).toBe(2000)
    expect(dry.refund?.amountMinor).toBe(2000)
  })

  scenario("of a departure whose capture we have not heard of", function* (world) {
    const [dry, real] = yield* bothRuns(cancelDeparture, (yield* capturedUnheard(world)).tour)
    expect(dry.refundedMinor).toBe(real.refundedMinor)
  })

  scenario("of a departure with an unexplained refund", function* () {
    const { tour, sagaId, intent } = yield* withFailedRefund(1000)
    yield* atStripe((stripe) => stripe.refund(intent, 500))
    expect(yield* problemsOn(sagaId)).toContainEqual(["refund_unexplained", 500])
    const [dry, real] = yield* bothRuns(cancelDeparture, tour)
    expect(dry.refundedMinor).toBe(real.refundedMinor)
  })
})

scenario("a free ticket whose type has been removed still cannot be left alone", function* (world) {
  const adult = { id: "adult", title: "Adult", priceMinor: 2000 }
  const tour = yield* publishedTour({ ticketTypes: [adult, { id: "child", title: "Child", priceMinor: 0 }] })
  const { sagaId } = yield* book(tour, "customer", { quantity: undefined, tickets: { adult: 2, child: 1 } })
  patch(world, `listings/${tour.listingId}`, { ticketTypes: [adult] })
  const keep = (key: string, tickets) => outcomeOf(changeBooking({ sagaId, key, tickets }))
  expect(yield* keep("alone", { child: 1 })).toBe("unaccompanied")
  expect(yield* keep("with one", { adult: 1, child: 1 })).toBe("accepted")
})
