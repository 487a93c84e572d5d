import { it } from "@effect/vitest"
import { Effect, Fiber } from "effect"
import { TestClock } from "effect/testing"
import { Firestore, startCheckout } from "../../src/index.ts"
import { publishedTour, testLayer, TestWorld } from "../../src/testing.ts"
import { seal, unseal } from "../../src/services/sealed.ts"

export const now = Date.parse("2026-03-01T12:00:00Z")
export const [minute, hour, day] = [60_000, 3_600_000, 86_400_000]

/** A test on a fresh in-memory world, at `now`, with a fee of a tenth. */
export const scenario = (name: string, body: (world: TestWorld["Service"]) => Generator, policy = {}) =>
  it.effect(name, () =>
    Effect.gen(function* () {
      yield* TestClock.setTime(now)
      yield* body(yield* TestWorld)
    }).pipe(Effect.provide(testLayer({ feeBps: 1000, ...policy }))),
  )

export const reasonOf = (program) => Effect.map(Effect.flip(program), ({ reason }) => reason)

export const patch = (world, path: string, fields) => world.write(path, { ...world.read(path), ...fields })

/** Outbox rows whose type starts with `prefix`, each with its id and its payload's fields. */
export const rows = (world, prefix: string) =>
  Object.entries(world.list("outbox"))
    .filter(([, row]) => String(row.type).startsWith(prefix))
    .map(([id, { type, payload }]) => ({ id, type, ...payload }))

export const logged = (world, message: string) =>
  world.logs.filter((line) => line.message === message).map(({ level, fields }) => ({ level, ...fields }))

export const seats = (world, { listingId, date }) => {
  const { held, booked } = world.read(`listings/${listingId}/availability/${date}`).departures[0]
  return { held, booked }
}

export const statuses = (world, id: string) => ({
  saga: world.read(`paymentSagas/${id}`)?.status,
  request: world.read(`paymentCaptureRequests/${id}`)?.state,
  hold: world.read(`holds/${id}`)?.status,
  booking: world.read(`bookings/${id}`)?.status,
})

export const confirmed = { saga: "CAPTURED", request: "CAPTURED", hold: "BOOKED", booking: "CONFIRMED" }

const collections =
  "listings slugs outbox catalogProjections experiences searchProjection audit paymentSagas paymentCaptureRequests holds bookings fees paymentRefunds bookingOperations departureCancellations paymentIncidents catalogIncidents"

/** Every stored document but the sweeps' cursors, to compare before and after. */
export const everything = (world) => {
  const days = Object.keys(world.list("listings")).map((id) => `listings/${id}/availability`)
  return Object.fromEntries([...collections.split(" "), ...days].map((name) => [name, world.list(name)]))
}

export const sweepAfter = (world, delay) => Effect.andThen(TestClock.adjust(delay), world.sweep)

/** Runs a program that waits on the clock, and returns how long it took with its result. */
export const timed = Effect.fnUntraced(function* (program, within) {
  const fiber = yield* Effect.forkChild(Effect.timed(program))
  for (let turns = 0; turns < 200; turns++) yield* Effect.yieldNow
  yield* TestClock.adjust(within)
  const [elapsed, result] = yield* Fiber.join(fiber)
  return { elapsed, result }
})

export const buy = (tour, customerId = "customer", more = {}) =>
  startCheckout({ ...tour, key: tour.listingId, customerId, quantity: 1, ...more })

/** A checkout on a new tour that waits for its customer, with nothing left to deliver. */
export const waiting = Effect.fnUntraced(function* (options = {}) {
  const tour = yield* publishedTour(options)
  const { sagaId: id, paymentIntentId: intent } = yield* buy(tour)
  yield* (yield* TestWorld).deliver
  return { tour, id, intent }
})

/** The same, authorised and with its capture request queued, but that request's trigger lost. */
export const queued = Effect.fnUntraced(function* (options = {}) {
  const world = yield* TestWorld
  const checkout = yield* waiting(options)
  world.stripe.authorize(checkout.intent)
  world.inject("firestore.commit", { after: Effect.sync(() => world.drop("triggers")) })
  yield* world.deliver
  return checkout
})

export const paid = Effect.fnUntraced(function* (options = {}) {
  const world = yield* TestWorld
  const checkout = yield* waiting(options)
  world.stripe.authorize(checkout.intent)
  yield* world.deliver
  return checkout
})

/** Takes a queued checkout through five failed attempts. */
export const stalled = Effect.fnUntraced(function* (failure = { status: 503 }, options = {}) {
  const world = yield* TestWorld
  const checkout = yield* queued(options)
  world.stripe.failNext("capture", failure, Infinity)
  for (let attempt = 0; attempt < 5; attempt++) yield* sweepAfter(world, "5 minutes")
  world.heal()
  return checkout
})

/** Lets a fault's hook run a program on this test's services. */
export const hook = (program) =>
  Effect.map(Effect.context(), (context) => Effect.provideContext(Effect.exit(program), context))

/** Runs a program on a service whose methods have been changed. */
export const altering = (Service, change) => Effect.updateService(Service, (sealed) => seal(change(unseal(sealed))))

/** Runs a program as another process would. It has a store of its own, so it does not wait in this one's queues. */
export const elsewhere = altering(Firestore, (store) => ({ ...store }))
