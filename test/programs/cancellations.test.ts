import { describe, expect } from "@effect/vitest"
import { Effect, Fiber } from "effect"
import {
  cancelBooking,
  cancelCheckout,
  cancelDeparture,
  capturePayment,
  changeBooking,
  refundBooking,
  releaseBooking,
  setAvailability,
} from "../../src/index.ts"
import { publishedTour } from "../../src/testing.ts"
import { book, books, findings, openReasons, refundRows, signalled, twoSeats } from "../support/money.ts"
import {
  buy,
  everything,
  hook,
  now,
  patch,
  queued,
  rows,
  reasonOf,
  scenario,
  seats,
  sweepAfter,
  waiting,
} from "../support/scenario.ts"

const cancel = (sagaId: string, refundMinor, more = {}) =>
  cancelBooking({ sagaId, cause: "customer", refundMinor, ...more })

describe("cancelBooking", () => {
  for (const [refundMinor, refunds] of [
    [2000, [2000]],
    [0, []],
    ["all", [4000]],
  ]) {
    scenario(
      `with ${refundMinor} back, it is CANCELED with its seats free, no signal, and a clean check`,
      function* (world) {
        const { tour, sagaId, intent } = yield* twoSeats()
        expect(yield* cancel(sagaId, refundMinor)).toMatchObject({ booking: "CANCELED", repeated: false })
        expect(yield* findings).toEqual([])
        expect(yield* cancel(sagaId, refundMinor)).toMatchObject({ booking: "CANCELED", repeated: true })
        yield* sweepAfter(world, "1 day")

        expect(books(world, intent)).toMatchObject({ refunds, reversed: refunds[0] ?? 0 })
        expect(seats(world, tour)).toEqual({ held: 0, booked: 0 })
        expect(world.read("experiences/harbour-tour").remainingCapacity).toBe(5)
        expect(world.read(`bookings/${sagaId}`)).toMatchObject({
          status: "CANCELED",
          cancellation: { cause: "customer", at: new Date(now) },
        })
        expect(rows(world, "booking.canceled")).toMatchObject([{ sagaId, cause: "customer" }])
        expect(signalled(world)).toEqual([])
        expect(yield* findings).toEqual([])
      },
    )
  }

  scenario(
    "frees the seats and records the refund as owed in one commit, even while Stripe is down",
    function* (world) {
      const { tour, sagaId, intent } = yield* twoSeats()
      world.inject("stripe.retrieve", "request_lost", { times: Infinity })
      world.inject("firestore.commit", {
        after: Effect.sync(() => world.inject("firestore.get", "request_lost", { times: Infinity })),
      })
      expect(yield* cancel(sagaId, 2000)).toMatchObject({ booking: "CANCELED", refund: { sent: false } })
      expect(seats(world, tour).booked).toBe(0)
      world.heal()
      yield* sweepAfter(world, "5 minutes")
      expect(books(world, intent).refunds).toEqual([2000])
    },
  )

  scenario(
    "changes nothing if the refund is too large or not stated, or if it was canceled in another way",
    function* (world) {
      const { sagaId } = yield* twoSeats()
      const before = everything(world)
      expect(yield* reasonOf(cancel(sagaId, 4001))).toBe("refund_too_large")
      expect(yield* Effect.flip(cancel(sagaId, undefined))).toMatchObject({ field: "refundMinor" })
      expect(yield* Effect.flip(cancel(sagaId, 0, { cause: "released" }))).toMatchObject({ field: "cause" })
      expect((yield* cancel(sagaId, 100, { dryRun: true })).booking).toBe("CANCELED")
      expect(everything(world)).toEqual(before)
      yield* cancel(sagaId, 1000)
      expect(yield* reasonOf(cancel(sagaId, 2000))).toBe("not_applicable")
    },
  )

  scenario(
    "cancels an unpaid checkout at Stripe first, and keeps its cause if the webhook wins the race",
    function* (world) {
      const { tour, id, intent } = yield* waiting()
      world.inject("stripe.cancel", "request_lost")
      expect((yield* Effect.flip(cancel(id, "all")))._tag).toBe("ProviderUnavailable")
      expect(seats(world, tour).held).toBe(1)
      world.inject("stripe.cancel", { after: yield* hook(world.deliver) })
      expect(yield* cancel(id, "all")).toMatchObject({ booking: "CANCELED", refund: null })
      expect(world.stripe.intent(intent).status).toBe("canceled")
      expect(rows(world, "booking.canceled")).toMatchObject([{ cause: "customer" }])
    },
  )

  scenario("refunds a checkout whose capture got there first", function* (world) {
    const { id, intent } = yield* queued()
    world.inject("stripe.cancel", { before: yield* hook(capturePayment(id)) })
    expect(yield* cancel(id, 500)).toMatchObject({ booking: "CANCELED", refund: { amountMinor: 500, sent: true } })
    expect(books(world, intent).refunds).toEqual([500])
    expect(signalled(world)).toEqual([])
  })

  scenario("a dispute on a canceled booking is signalled", function* (world) {
    const { sagaId, intent } = yield* twoSeats()
    yield* cancel(sagaId, 0)
    world.stripe.dispute(intent)
    yield* world.deliver
    expect(signalled(world)).toEqual(["disputed"])
  })

  scenario("the other ways to end a checkout give their causes", function* (world) {
    yield* cancelCheckout({ sagaId: (yield* waiting()).id })
    yield* releaseBooking({ sagaId: (yield* waiting({ slug: "second" })).id })
    expect(rows(world, "booking.canceled").map(({ cause }) => cause)).toEqual(["abandoned", "released"])
  })
})

describe("cancelDeparture", () => {
  const fullBoat = Effect.fnUntraced(function* (world) {
    const tour = yield* publishedTour({ capacity: 20 })
    for (let count = 0; count < 12; count++) yield* book(tour, `paid-${count}`)
    const [paying, unpaid] = [yield* buy(tour, "paying"), yield* buy(tour, "unpaid")]
    yield* world.deliver
    return { tour, paying, unpaid }
  })

  const expectNobodyChargedOrPaged = Effect.fnUntraced(function* (world, tour) {
    for (const intent of world.stripe.intents()) {
      expect(intent.status, intent.id).toMatch(/canceled|succeeded/)
      expect(books(world, intent.id), intent.id).toMatchObject(
        intent.received === 0 ? { refunds: [] } : { refunds: [2000], reversed: 2000 },
      )
    }
    const causes = Object.values(world.list("bookings")).map(
      ({ status, cancellation }) => `${status} ${cancellation?.cause}`,
    )
    expect(causes).toEqual(Array(14).fill("CANCELED departure_canceled"))
    expect(seats(world, tour)).toEqual({ held: 0, booked: 0 })
    expect(signalled(world)).toEqual([])
    expect(yield* findings).toEqual([])
  })

  scenario(
    "with 12 paid, 1 paying and 1 unpaid, and its caller killed after the first commit, leaves nobody charged or paged",
    function* (world) {
      const { tour, paying } = yield* fullBoat(world)
      world.stripe.authorize(paying.paymentIntentId)
      world.inject("firestore.commit", { after: Effect.never })
      const caller = yield* Effect.forkChild(cancelDeparture(tour))
      while (Object.keys(world.list("departureCancellations")).length === 0) yield* Effect.yieldNow
      yield* Fiber.interrupt(caller)
      expect(yield* reasonOf(buy(tour, "late"))).toBe("departure_closed")

      yield* world.deliver
      yield* sweepAfter(world, "5 minutes")
      yield* expectNobodyChargedOrPaged(world, tour)
      expect(Object.values(world.list("departureCancellations"))).toMatchObject([{ open: false }])
    },
  )

  scenario("refunds a capture that was already at Stripe when the departure was canceled", function* (world) {
    const { tour, paying } = yield* fullBoat(world)
    world.stripe.authorize(paying.paymentIntentId)
    world.inject("stripe.capture", { after: yield* hook(cancelDeparture(tour)) })
    yield* world.deliver
    expect(world.stripe.captures).toHaveLength(13)
    yield* expectNobodyChargedOrPaged(world, tour)
  })

  scenario("reports what it did, says the same when it is repeated, and does nothing in a dry run", function* (world) {
    const { tour } = yield* fullBoat(world)
    const before = everything(world)
    expect(yield* cancelDeparture({ ...tour, dryRun: true })).toMatchObject({ checkouts: 14, refundedMinor: 24_000 })
    expect(everything(world)).toEqual(before)
    const done = { checkouts: 14, refundedMinor: 24_000, currency: "usd", unfinished: 0, dryRun: false }
    expect(yield* cancelDeparture({ ...tour, startTime: "1pm" })).toEqual(done)
    expect(yield* cancelDeparture(tour)).toEqual(done)
    expect(yield* reasonOf(cancelDeparture({ ...tour, startTime: "14:00" }))).toBe("departure_not_found")
  })

  scenario("is for good, and leaves the day's other departures alone", function* (world) {
    const tour = yield* publishedTour()
    const offer = (...departures) =>
      setAvailability({ listingId: tour.listingId, days: [{ date: tour.date, departures }] })
    const [one, three] = [
      { startTime: "13:00", capacity: 5, closed: false },
      { startTime: "15:00", capacity: 5 },
    ]
    yield* offer(one, three)
    const other = yield* book({ ...tour, startTime: "15:00" }, "other")
    yield* cancelDeparture(tour)
    yield* Effect.andThen(offer(three), offer(one, three))
    expect(yield* reasonOf(buy(tour))).toBe("departure_closed")
    expect(world.read(`bookings/${other.sagaId}`).status).toBe("CONFIRMED")
  })

  scenario("refunds what is left after a part refund, and waits for a dispute to be won", function* (world) {
    const partly = yield* twoSeats()
    const disputed = yield* book(partly.tour, "disputed")
    yield* refundBooking({ sagaId: partly.sagaId, key: "k", amountMinor: 1000 })
    world.stripe.dispute(disputed.intent)
    yield* Effect.andThen(world.deliver, cancelDeparture(partly.tour))
    expect(books(world, partly.intent).refunds).toEqual([1000, 3000])
    world.stripe.closeDispute(disputed.intent, "won")
    yield* Effect.andThen(world.deliver, sweepAfter(world, "5 minutes"))
    expect(books(world, disputed.intent).refunds).toEqual([2000])
    expect(signalled(world)).toEqual(["disputed"])
  })

  scenario("signals a checkout that is too damaged to cancel, and ends it once it is repaired", function* (world) {
    const { tour, sagaId, intent } = yield* twoSeats()
    patch(world, `paymentSagas/${sagaId}`, { amountMinor: "lots" })
    expect((yield* cancelDeparture(tour)).unfinished).toBe(1)
    expect(yield* openReasons).toEqual(["settlement_blocked"])
    patch(world, `paymentSagas/${sagaId}`, { amountMinor: 4000 })
    yield* sweepAfter(world, "5 minutes")
    expect(books(world, intent).refunds).toEqual([4000])
  })
})

scenario(
  "the second of two clicks on cancel reports the cancellation, even if it read the booking before it",
  function* (world) {
    const { sagaId } = yield* twoSeats()
    const cancel = cancelBooking({ sagaId, cause: "customer", refundMinor: 1000 })
    world.inject("firestore.get", { after: yield* hook(cancel) }, { skip: 1 })
    expect(yield* cancel).toMatchObject({ booking: "CANCELED", repeated: true, refund: { amountMinor: 1000 } })
  },
)

describe("changeBooking", () => {
  const twoDays = Effect.fnUntraced(function* (capacity: number) {
    const first = yield* publishedTour({ capacity })
    const second = { ...first, date: "2026-04-02" }
    const departures = ["13:00", "15:00"].map((startTime) => ({ startTime, capacity }))
    yield* setAvailability({
      listingId: first.listingId,
      days: [first, second].map(({ date }) => ({ date, departures })),
    })
    return [first, second]
  })

  scenario("moves a booking, drops a seat and refunds it in one commit, once", function* (world) {
    const [first, second] = yield* twoDays(3)
    const { sagaId, intent } = yield* book(first, "customer", { quantity: 2 })
    const change = changeBooking({ sagaId, key: "k", date: second.date, quantity: 1, refundMinor: 2000 })
    world.inject("firestore.commit", "reply_lost")
    expect(yield* change).toMatchObject({ booking: "CONFIRMED", refund: { amountMinor: 2000, sent: true } })
    expect((yield* change).repeated).toBe(true)

    expect(seats(world, first).booked).toBe(0)
    expect(seats(world, second).booked).toBe(1)
    expect(world.read(`bookings/${sagaId}`)).toMatchObject({ date: second.date, quantity: 1, refundedMinor: 2000 })
    expect(books(world, intent).refunds).toEqual([2000])
    expect(rows(world, "booking.changed")).toMatchObject([
      { sagaId, date: second.date, startTime: "13:00", quantity: 1 },
    ])
    expect(yield* reasonOf(changeBooking({ sagaId, key: "k", date: first.date }))).toBe("key_reused")
    expect(yield* findings).toEqual([])
  })

  scenario(
    "a move to a full, canceled or missing departure changes nothing, and nor does asking for more seats",
    function* (world) {
      const [first, second] = yield* twoDays(2)
      const { sagaId } = yield* book(first, "customer", { quantity: 2 })
      yield* book(second, "other")
      yield* cancelDeparture({ ...first, startTime: "15:00" })
      yield* world.deliver
      const before = everything(world)
      const change = (fields) => reasonOf(changeBooking({ sagaId, key: "k", refundMinor: 100, ...fields }))
      expect(yield* change({ date: second.date })).toBe("sold_out")
      expect(yield* change({ startTime: "15:00" })).toBe("departure_closed")
      expect(yield* change({ date: "2026-05-05" })).toBe("departure_not_found")
      expect(yield* change({ quantity: 3 })).toBe("invalid_input")
      expect(yield* change({})).toBe("invalid_input")
      expect(everything(world)).toEqual(before)
      expect(refundRows(world)).toEqual([])
    },
  )

  scenario("two bookings that swap days at once both finish, and the counters are right", function* (world) {
    const [first, second] = yield* twoDays(3)
    const [a, b] = [yield* book(first, "a", { quantity: 2 }), yield* book(second, "b")]
    const moves = [
      changeBooking({ sagaId: a.sagaId, key: "k", date: second.date }),
      changeBooking({ sagaId: b.sagaId, key: "k", date: first.date }),
    ]
    yield* Effect.all(moves, { concurrency: 2 })
    expect(seats(world, first)).toEqual({ held: 0, booked: 1 })
    expect(seats(world, second)).toEqual({ held: 0, booked: 2 })
    expect(yield* findings).toEqual([])
  })

  scenario("moves within a day, and drops a seat even after the sale has ended", function* (world) {
    const [first] = yield* twoDays(2)
    const { sagaId } = yield* book(first, "customer", { quantity: 2 })
    yield* changeBooking({ sagaId, key: "later", startTime: "3pm" })
    patch(world, `listings/${first.listingId}`, { cutoffMinutes: 60 * 24 * 40 })
    yield* changeBooking({ sagaId, key: "fewer", quantity: 1 })
    const { departures } = world.read(`listings/${first.listingId}/availability/${first.date}`)
    expect(departures).toMatchObject([{ booked: 0 }, { startTime: "15:00", booked: 1 }])
  })

  scenario("is refused for a booking that is not confirmed", function* () {
    const { id } = yield* waiting()
    expect(yield* reasonOf(changeBooking({ sagaId: id, key: "k", quantity: 1 }))).toBe("not_applicable")
  })
})

scenario("a booking cannot be moved off a canceled departure while its refund is on its way", function* (world) {
  const { tour, sagaId, intent } = yield* twoSeats()
  const days = [{ date: "2026-04-20", departures: [{ startTime: tour.startTime, capacity: 5 }] }]
  yield* setAvailability({ listingId: tour.listingId, days })
  const refusals = []
  const move = Effect.tapError(changeBooking({ sagaId, key: "move", date: "2026-04-20" }), ({ reason }) =>
    Effect.sync(() => refusals.push(reason)),
  )
  world.inject("firestore.commit", { after: yield* hook(move) })
  expect(yield* cancelDeparture(tour)).toMatchObject({ checkouts: 1, unfinished: 0 })
  expect(refusals).toEqual(["departure_closed"])
  expect(books(world, intent).refunds).toEqual([4000])
})

scenario("a change to the seats that a booking has already is refused on a canceled departure", function* (world) {
  const { tour, sagaId } = yield* twoSeats()
  const refusals = []
  const keep = Effect.tapError(changeBooking({ sagaId, key: "keep", quantity: 2 }), ({ reason }) =>
    Effect.sync(() => refusals.push(reason)),
  )
  world.inject("firestore.commit", { after: yield* hook(keep) })
  yield* cancelDeparture(tour)
  expect(refusals).toEqual(["departure_closed"])
})

scenario("a change to the seats that a booking has already succeeds, and announces nothing", function* (world) {
  const { tour, sagaId } = yield* twoSeats()
  expect((yield* changeBooking({ sagaId, key: "keep", quantity: 2 })).booking).toBe("CONFIRMED")
  expect(rows(world, "booking.changed")).toEqual([])
  expect(seats(world, tour)).toEqual({ held: 0, booked: 2 })
})
