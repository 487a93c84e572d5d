/** What a booking costs, and what keeps a sale going when everyone comes at once. */
import { describe, expect } from "@effect/vitest"
import { Deferred, Effect, Fiber, Result } from "effect"
import { TestClock } from "effect/testing"
import {
  cancelBooking,
  cancelCheckout,
  cancelDeparture,
  changeBooking,
  Firestore,
  intentOptionsLayer,
  projectOutboxEvent,
  rebuildCatalog,
  reconcilePayments,
  recordExternalBooking,
  releaseBooking,
  setAvailability,
  StoreUnavailable,
  updateDeparture,
} from "../../src/index.ts"
import { commitOnDay } from "../../src/programs/seats/day-commit.ts"
import { Conflict, useStore } from "../../src/services/Firestore.ts"
import { publishedTour, testLayer, TestWorld } from "../../src/testing.ts"
import { seal } from "../../src/services/sealed.ts"
import { book, sent } from "../support/money.ts"
import { buy, elsewhere, hook, now, patch, rows, scenario, seats } from "../support/scenario.ts"

const letOthersRun = Effect.replicateEffect(Effect.yieldNow, 100)
const shown = (world) => world.read("experiences/harbour-tour")
const roundTrips = (world) => world.calls.filter((call) => call.startsWith("firestore")).length
const lastRefresh = (world) => {
  const { id, type, ...payload } = rows(world, "listing.refresh").at(-1)
  return projectOutboxEvent({ id, type, payload })
}

const walkUp = (tour, key: string) => recordExternalBooking({ ...tour, key, customerId: "desk", quantity: 1 })
const cancel = ({ sagaId }) => cancelBooking({ sagaId, cause: "customer", refundMinor: 0 })

/** Keeps the tour's day busy, so that changes queue for it. It gives the effect that lets them go. */
const keepDayBusy = Effect.fnUntraced(function* ({ listingId, date }) {
  const [world, isDayFree] = [yield* TestWorld, yield* Deferred.make()]
  world.inject("firestore.get", { before: Deferred.await(isDayFree) })
  const plan = () => Result.succeed({ result: null, writes: [], departures: null })
  yield* Effect.forkChild(
    commitOnDay({ listingId, date, sagaId: "ahead", slug: null, organizationId: null, premises: [], plan }),
  )
  yield* letOthersRun
  return Deferred.succeed(isDayFree, undefined)
})

/** A store whose first commit does not arrive. `onItsWay` gives its writes, and `failWith` ends the wait for it. */
const holdingFirstCommit = Effect.gen(function* () {
  const [store, sending, reply] = [yield* useStore, yield* Deferred.make(), yield* Deferred.make()]
  const commit = (writes) =>
    Effect.flatMap(Deferred.succeed(sending, writes), (isFirst) =>
      isFirst ? Deferred.await(reply) : store.commit(writes),
    )
  return {
    onThatStore: Effect.provideService(Firestore, seal({ ...store, commit })),
    onItsWay: Deferred.await(sending),
    failWith: (error) => Deferred.fail(reply, error),
  }
})

/** Asks once more after an unknown result, as a careful host does. */
const askingAgain = Effect.retry({ times: 1, while: ({ _tag }) => _tag === "StoreUnavailable" })

/** A tour with a second departure, a day after the one that the catalogue shows. */
const twoDays = Effect.fnUntraced(function* (world, options = {}) {
  const tour = yield* publishedTour(options)
  const later = { ...tour, date: "2026-04-01" }
  yield* setAvailability({
    listingId: tour.listingId,
    days: [{ date: later.date, departures: [{ startTime: "13:00", capacity: 5 }] }],
  })
  yield* world.deliver
  return { tour, later }
})

describe("one booking", () => {
  for (const [which, trips, refreshes] of [
    ["tour", 16, 1],
    ["later", 12, 0],
  ]) {
    scenario(`takes ${trips} round trips and ${refreshes} refreshes`, function* (world) {
      const departure = (yield* twoDays(world))[which]
      const before = { trips: roundTrips(world), refreshes: rows(world, "listing.refresh").length }
      const { sagaId, paymentIntentId } = yield* buy(departure)
      yield* world.deliver
      world.stripe.authorize(paymentIntentId)
      yield* world.deliver
      expect(world.read(`bookings/${sagaId}`).status).toBe("CONFIRMED")
      expect(roundTrips(world) - before.trips).toBe(trips)
      expect(rows(world, "listing.refresh").length - before.refreshes).toBe(refreshes)
    })
  }

  scenario(
    "leaves the catalogue right after its confirmation, even if no refresh followed the hold",
    function* (world) {
      const { paymentIntentId } = yield* buy(yield* publishedTour())
      world.drop("triggers")
      world.stripe.authorize(paymentIntentId)
      yield* world.deliver
      expect(shown(world).remainingCapacity).toBe(4)
    },
  )
})

describe("a rush", () => {
  scenario("300 buyers for 100 seats are served by a few commits of the day", function* (world) {
    const tour = yield* publishedTour({ capacity: 100 })
    const results = yield* Effect.forEach(
      Array.from({ length: 300 }),
      (_, index) => Effect.result(buy(tour, `c${index}`)),
      { concurrency: 300 },
    )
    expect(results.filter(Result.isFailure).map(({ failure }) => failure.reason)).toEqual(Array(200).fill("sold_out"))
    expect(seats(world, tour)).toEqual({ held: 100, booked: 0 })
    expect(rows(world, "listing.refresh").length).toBeLessThanOrEqual(3)
  })

  scenario(
    "a booking that the host edits at the wrong moment costs its commit one more try, and fails nobody",
    function* (world) {
      const { tour, sagaId } = yield* book(yield* publishedTour(), "first")
      const hostEdits = Effect.sync(() => patch(world, `bookings/${sagaId}`, { emailSent: true }))
      const others = yield* hook(Effect.forkDetach(buy(tour, "second")))
      world.inject("firestore.commit", { before: Effect.andThen(hostEdits, others) })
      expect((yield* cancelBooking({ sagaId, cause: "customer", refundMinor: 0 })).booking).toBe("CANCELED")
      yield* letOthersRun
      expect(seats(world, tour)).toEqual({ held: 1, booked: 0 })
      expect(world.read(`bookings/${sagaId}`).emailSent).toBe(true)
    },
  )

  scenario("100 moves to another departure of the day are served by a few commits", function* (world) {
    const tour = yield* publishedTour({ capacity: 100 })
    const departures = ["13:00", "15:00"].map((startTime) => ({ startTime, capacity: 100 }))
    yield* setAvailability({ listingId: tour.listingId, days: [{ date: tour.date, departures }] })
    const booked = yield* Effect.forEach(Array.from({ length: 100 }), (_, index) => walkUp(tour, `k${index}`))
    world.calls.length = 0
    yield* Effect.forEach(booked, ({ sagaId }) => changeBooking({ sagaId, key: "move", startTime: "15:00" }), {
      concurrency: 100,
    })
    expect(seats(world, tour)).toEqual({ held: 0, booked: 0 })
    expect(world.calls.filter((call) => call === "firestore.commit").length).toBeLessThanOrEqual(3)
  })

  scenario("a buyer whose own code throws fails alone", function* (world) {
    const tour = yield* publishedTour()
    const throws = intentOptionsLayer(({ customerId }) => (customerId === "c2" ? JSON.parse("{") : {}))
    const exits = yield* Effect.forEach(
      ["c1", "c2", "c3", "c4"],
      (id) => Effect.exit(Effect.provide(buy(tour, id), throws)),
      { concurrency: 4 },
    )
    expect(exits.map(({ _tag }) => _tag)).toEqual(["Success", "Failure", "Success", "Success"])
    expect(seats(world, tour).held).toBe(3)
  })

  scenario("the buyers in a commit are still served when the first of them goes away", function* (world) {
    const tour = yield* publishedTour()
    const mayLand = yield* Deferred.make()
    world.inject("firestore.commit", { before: Deferred.await(mayLand) })
    const [first, ...others] = yield* Effect.forEach(["c1", "c2", "c3"], (id) => Effect.forkChild(buy(tour, id)))
    yield* letOthersRun
    yield* Fiber.interrupt(first)
    yield* Deferred.succeed(mayLand, undefined)
    expect(yield* Fiber.joinAll(others)).toHaveLength(2)
    // The commit had been sent, so the first buyer's seat is held as well, until that hold expires.
    expect(seats(world, tour).held).toBe(3)
  })

  scenario("no seat is taken for a buyer who goes away while the day is being read", function* (world) {
    const tour = yield* publishedTour()
    const freeDay = yield* keepDayBusy(tour)
    const [leaves, stays] = yield* Effect.forEach(["c1", "c2"], (id) => Effect.forkChild(buy(tour, id)))
    yield* letOthersRun
    world.inject("firestore.get", { before: Fiber.interrupt(leaves) })
    yield* freeDay
    yield* Fiber.join(stays)
    expect(seats(world, tour).held).toBe(1)
  })

  scenario("a commit is not sent again once all of its buyers have gone", function* (world) {
    const tour = yield* publishedTour()
    world.inject("firestore.commit", "no_answer")
    const buyer = yield* Effect.forkChild(buy(tour))
    yield* letOthersRun
    yield* Fiber.interrupt(buyer)
    yield* TestClock.adjust("1 minute")
    yield* letOthersRun
    expect(seats(world, tour).held).toBe(0)
  })

  scenario("a day does not wait for the same day of another store", function* (world) {
    const tour = yield* publishedTour()
    yield* keepDayBusy(tour)
    const inAnotherWorld = Effect.gen(function* () {
      yield* buy(yield* publishedTour())
      return seats(yield* TestWorld, tour)
    })
    expect(yield* Effect.provide(inAnotherWorld, testLayer(), { local: true })).toEqual({ held: 1, booked: 0 })
    expect(seats(world, tour).held).toBe(0)
  })

  scenario("a release and a sale that cancel out still sell nothing on a canceled departure", function* (world) {
    const tour = yield* publishedTour()
    const { sagaId } = yield* buy(tour, "leaves")
    const mayLand = yield* Deferred.make()
    const freeDay = yield* keepDayBusy(tour)
    const release = yield* Effect.forkChild(cancelCheckout({ sagaId }))
    const sale = yield* Effect.forkChild(Effect.flip(buy(tour, "arrives")))
    yield* letOthersRun

    // Their shared commit has read the open day, and arrives just after the cancellation has listed the holds.
    world.inject("firestore.commit", { before: Deferred.await(mayLand) })
    yield* freeDay
    yield* letOthersRun
    world.inject("firestore.query", { after: Effect.andThen(Deferred.succeed(mayLand, undefined), letOthersRun) })
    yield* elsewhere(cancelDeparture(tour))

    yield* Fiber.join(release)
    expect((yield* Fiber.join(sale)).reason).toBe("departure_closed")
    expect(seats(world, tour)).toEqual({ held: 0, booked: 0 })
  })

  scenario("a try that lands late does not vouch for a buyer who joined the next try", function* (world) {
    const tour = yield* publishedTour()
    const { sagaId } = yield* walkUp(tour, "leaves")
    const store = yield* useStore
    const sends = []
    let joiner
    // The first try is answered with a conflict while an earlier send of it is on its way. That lands just before the
    // second.
    const commit = Effect.fnUntraced(function* (writes) {
      sends.push(writes)
      if (sends.length === 1) {
        joiner = yield* Effect.forkDetach(walkUp(tour, "joins"))
        yield* letOthersRun
        return yield* new Conflict()
      }
      if (sends.length === 2) yield* store.commit(sends[0])
      return yield* store.commit(writes)
    })
    yield* Effect.provideService(
      cancelBooking({ sagaId, cause: "customer", refundMinor: 0 }),
      Firestore,
      seal({ ...store, commit }),
    )

    const told = yield* Fiber.join(joiner)
    expect(sends[1].map(({ ref }) => ref.id)).toContain(told.sagaId)
    expect(world.read(`bookings/${told.sagaId}`)).toMatchObject({ status: "CONFIRMED" })
    expect(seats(world, tour)).toEqual({ held: 0, booked: 1 })
  })
})

describe("a commit that is not answered", () => {
  /**
   * A cancellation frees a seat, and the followers wait for the day behind it. The canceller's commit is held on its
   * way. The test then says when that commit lands, and when the canceller leaves and the wait for an answer ends.
   */
  const behindACancellation = Effect.fnUntraced(function* (tour, ...followers) {
    const leaving = yield* walkUp(tour, "leaves")
    const store = yield* useStore
    const { onThatStore, onItsWay, failWith } = yield* holdingFirstCommit
    const freeDay = yield* onThatStore(keepDayBusy(tour))
    const canceller = yield* Effect.forkChild(onThatStore(cancel(leaving)))
    yield* letOthersRun
    const following = yield* Effect.forkChild(
      onThatStore(Effect.all(followers, { mode: "result", concurrency: "unbounded" })),
    )
    yield* letOthersRun
    yield* freeDay
    const writes = yield* onItsWay
    // The store sends an unanswered commit again, so one that has landed ends in a conflict with itself.
    let ending = new StoreUnavailable({ code: "timeout" })
    return {
      leaves: Effect.gen(function* () {
        yield* Fiber.interrupt(canceller)
        yield* failWith(ending)
        return yield* Fiber.join(following)
      }),
      lands: Effect.map(Effect.ignore(store.commit(writes)), () => (ending = new Conflict())),
    }
  })

  scenario("gives no seat to a buyer who has been told sold out", function* (world) {
    const tour = yield* publishedTour({ capacity: 1 })
    const arrives = askingAgain(walkUp(tour, "arrives"))
    const { leaves, lands } = yield* behindACancellation(tour, arrives, arrives)
    expect(yield* leaves).toMatchObject([{ failure: { reason: "sold_out" } }, { failure: { reason: "sold_out" } }])
    yield* lands
    expect(seats(world, tour)).toEqual({ held: 0, booked: 0 })
  })

  scenario("leaves the seat that it has freed to the buyer who waited behind it", function* (world) {
    const tour = yield* publishedTour({ capacity: 1 })
    const { leaves, lands } = yield* behindACancellation(tour, walkUp(tour, "arrives"))
    yield* lands
    expect(yield* leaves).toMatchObject([{ _tag: "Success" }])
    expect(seats(world, tour)).toEqual({ held: 0, booked: 1 })
  })

  scenario("moves nobody who has been told sold out", function* (world) {
    const tour = yield* publishedTour({ capacity: 1 })
    const departures = [
      { startTime: "13:00", capacity: 1 },
      { startTime: "15:00", capacity: 2 },
    ]
    yield* setAvailability({ listingId: tour.listingId, days: [{ date: tour.date, departures }] })
    const { sagaId } = yield* book({ ...tour, startTime: "15:00" }, "mover", { quantity: 2 })
    const move = changeBooking({ sagaId, key: "move", startTime: "13:00", quantity: 1, refundMinor: 2000 })
    const { leaves, lands } = yield* behindACancellation(tour, askingAgain(move))
    expect(yield* leaves).toMatchObject([{ failure: { reason: "sold_out" } }])
    yield* lands
    expect(world.read(`bookings/${sagaId}`)).toMatchObject({ startTime: "15:00", quantity: 2 })
  })

  scenario("does not let a buyer in it be refused, and a repeat finds the booking", function* (world) {
    const tour = yield* publishedTour()
    const { leaves, lands } = yield* behindACancellation(tour, walkUp(tour, "arrives"))
    patch(world, "organizations/harbour-boats", { verified: false })
    expect(yield* leaves).toMatchObject([{ failure: { _tag: "StoreUnavailable", code: "timeout" } }])
    yield* lands
    expect(world.read(`bookings/${(yield* walkUp(tour, "arrives")).sagaId}`).status).toBe("CONFIRMED")
    expect(seats(world, tour)).toEqual({ held: 0, booked: 1 })
  })

  scenario("is a success for the others in it, if it has landed", function* (world) {
    const tour = yield* publishedTour()
    const { sagaId } = yield* book(tour, "released")
    const { leaves, lands } = yield* behindACancellation(tour, releaseBooking({ sagaId }))
    yield* lands
    expect(yield* leaves).toMatchObject([{ success: { booking: "CANCELED" } }])
    expect(seats(world, tour)).toEqual({ held: 0, booked: 0 })
  })
})

describe("a cancellation among sales", () => {
  /** Lets the calls wait for the day in this order, so that one commit takes them all. It gives what each was told. */
  const inOneCommit = Effect.fnUntraced(function* (tour, ...calls) {
    const freeDay = yield* keepDayBusy(tour)
    const waiting = yield* Effect.forEach(calls, (call) =>
      Effect.tap(Effect.forkChild(Effect.result(call)), letOthersRun),
    )
    yield* freeDay
    return (yield* Fiber.joinAll(waiting)).map((result) => (Result.isSuccess(result) ? "done" : result.failure.reason))
  })

  scenario("frees its seat only for a later commit, however many were sold before it", function* (world) {
    const tour = yield* publishedTour({ capacity: 2 })
    const leaves = yield* walkUp(tour, "leaves")
    world.calls.length = 0
    const told = yield* inOneCommit(tour, walkUp(tour, "a"), cancel(leaves), walkUp(tour, "b"))
    expect(told).toEqual(["done", "done", "done"])
    expect(world.calls.filter((call) => call === "firestore.commit")).toHaveLength(2)
  })

  scenario("that cancels a sale out does not leave a buyer told sold out with a seat", function* (world) {
    const tour = yield* publishedTour({ capacity: 2 })
    const leaves = yield* walkUp(tour, "leaves")
    const store = yield* useStore
    const { onThatStore, onItsWay } = yield* holdingFirstCommit
    const sender = yield* Effect.forkChild(onThatStore(walkUp(tour, "b")))
    const delayed = yield* onItsWay
    yield* Fiber.interrupt(sender)

    const told = yield* inOneCommit(tour, walkUp(tour, "a"), walkUp(tour, "b"), cancel(leaves))
    yield* Effect.ignore(store.commit(delayed))
    expect(told).toEqual(["done", "done", "done"])
    expect(seats(world, tour)).toEqual({ held: 0, booked: 2 })
  })
})

describe("a refresh", () => {
  scenario("that finds nothing to change still stops a slower one with older counts", function* (world) {
    const { sagaId } = yield* buy(yield* publishedTour())
    const slow = lastRefresh(world)
    const meanwhile = Effect.andThen(
      cancelCheckout({ sagaId }),
      Effect.suspend(() => lastRefresh(world)),
    )
    world.inject("firestore.commit", { before: yield* hook(elsewhere(meanwhile)) })
    yield* slow
    expect(shown(world).remainingCapacity).toBe(5)
  })

  scenario("that moves on to a later departure does not miss a sale that was made there meanwhile", function* (world) {
    const { tour, later } = yield* twoDays(world)
    yield* updateDeparture({ ...tour, closed: true })
    world.inject("firestore.commit", { before: yield* hook(buy(later)) })
    yield* world.deliver
    expect(shown(world)).toMatchObject({ serviceDate: later.date, remainingCapacity: 4 })
    expect(yield* rebuildCatalog()).toEqual({ UNCHANGED: 1 })
  })

  scenario("is sent when a release repairs a day that had stopped the last one", function* (world) {
    const { tour, later } = yield* twoDays(world, { capacity: 2 })
    const [{ sagaId }] = yield* Effect.all([buy(tour, "a"), buy(tour, "b")])
    yield* world.deliver
    patch(world, `listings/${tour.listingId}/availability/${tour.date}`, {
      departures: [{ startTime: "13:00", capacity: 1, held: 2, booked: 0 }],
    })
    yield* buy(later, "c", { quantity: 5 })
    yield* world.deliver
    yield* cancelCheckout({ sagaId })
    yield* world.deliver
    expect(shown(world).availability).toBe("SOLD_OUT")
  })

  scenario("is sent when seats come back on a departure before the one that is shown", function* (world) {
    const { tour, later } = yield* twoDays(world, { capacity: 1 })
    const { sagaId } = yield* buy(tour)
    yield* world.deliver
    expect(shown(world).serviceDate).toBe(later.date)
    yield* cancelCheckout({ sagaId })
    yield* world.deliver
    expect(shown(world).serviceDate).toBe(tour.date)
  })
})

describe("expired holds", () => {
  scenario(
    "one behind 10,000 other due payments has its seat back in the next sweep",
    function* (world) {
      const tour = yield* publishedTour()
      const { sagaId } = yield* buy(tour)
      const saga = {
        status: "PENDING",
        paymentIntentId: "pi_other",
        amountMinor: 2000,
        currency: "usd",
        nextCheckAt: new Date(now),
      }
      for (let index = 0; index < 10_000; index++) world.write(`paymentSagas/other-${index}`, saga)
      yield* TestClock.adjust("15 minutes")
      const sweep = yield* Effect.forkChild(reconcilePayments)
      for (let steps = 0; steps < 5 && world.read(`holds/${sagaId}`).status === "HELD"; steps++) {
        for (let turns = 0; turns < 100; turns++) yield* Effect.yieldNow
        yield* TestClock.adjust(100)
      }
      expect(seats(world, tour).held).toBe(0)
      yield* Fiber.interrupt(sweep)
    },
    { sweepSpacingMs: 150 },
  )

  scenario(
    "cost two calls to Stripe each, with their webhooks, and the nearest departure comes first",
    function* (world) {
      const { tour, later } = yield* twoDays(world)
      yield* book(tour, "paid")
      const abandoned = []
      for (const [index, departure] of [later, later, tour].entries()) {
        abandoned.push((yield* buy(departure, `c${index}`)).paymentIntentId)
        yield* TestClock.adjust("1 second")
      }
      yield* TestClock.adjust("15 minutes")
      world.stripe.requests.length = 0
      yield* world.sweep
      expect(world.stripe.requests.filter(({ operation }) => operation !== "listEvents")).toHaveLength(6)
      expect(sent(world, "cancel").map(({ intentId }) => intentId)).toEqual([abandoned[2], abandoned[0], abandoned[1]])
    },
    { sweepConcurrency: 1 },
  )
})
