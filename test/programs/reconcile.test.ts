import { describe, expect } from "@effect/vitest"
import { Effect } from "effect"
import { TestClock } from "effect/testing"
import {
  capturePayment,
  Firestore,
  reconcilePayments,
  redriveCaptures,
  refundBooking,
  releaseBooking,
  StoreUnavailable,
} from "../../src/index.ts"
import { publishedTour } from "../../src/testing.ts"
import { useStore } from "../../src/services/Firestore.ts"
import { seal } from "../../src/services/sealed.ts"
import { book, books } from "../support/money.ts"
import {
  confirmed,
  logged,
  minute,
  now,
  paid,
  patch,
  queued,
  rows,
  scenario,
  seats,
  stalled,
  statuses,
  sweepAfter,
  waiting,
} from "../support/scenario.ts"

const reconcileAfter = (delay) => Effect.andThen(TestClock.adjust(delay), reconcilePayments)
const nextCheckAt = (world, id) => world.read(`paymentSagas/${id}`).nextCheckAt

scenario("with every webhook lost, the booking still confirms, and each rescue is a warning", function* (world) {
  const { tour, id, intent } = yield* waiting()
  world.stripe.authorize(intent)
  expect(yield* reconcileAfter("15 minutes")).toEqual({ AUTHORIZED: 1 })
  expect(world.stripe.captures).toEqual([])
  yield* capturePayment(id)
  expect(yield* reconcileAfter("5 minutes")).toEqual({ CONFIRMED: 1 })
  expect(statuses(world, id)).toEqual(confirmed)
  expect(seats(world, tour)).toEqual({ held: 0, booked: 1 })
  expect(Object.keys(world.list("fees"))).toEqual([id])
  expect(logged(world, "webhook_missed")).toMatchObject([
    { level: "Warn", change: "AUTHORIZED" },
    { change: "CONFIRMED" },
  ])
})

describe("when a hold expires", () => {
  scenario("an intent that still waits is canceled, and then its seats go back", function* (world) {
    const { tour, id, intent } = yield* waiting()
    expect(yield* reconcileAfter("14 minutes")).toEqual({})
    expect(yield* reconcileAfter("1 minute")).toEqual({ CANCELED: 1 })
    expect(world.stripe.intent(intent).status).toBe("canceled")
    expect(seats(world, tour).held).toBe(0)
    expect(nextCheckAt(world, id)).toBe(null)
    expect(logged(world, "webhook_missed")).toEqual([])
  })

  for (const [call, when, booking] of [
    ["retrieve", "before", "CONFIRMED"],
    ["cancel", "before", "CANCELED"],
    ["cancel", "after", "CANCELED"],
  ]) {
    scenario(
      `while the card is being authorised (${when} the ${call}), it is confirmed with its seat, or canceled and never captured`,
      function* (world) {
        const { tour, id, intent } = yield* waiting()
        world.inject(`stripe.${call}`, { [when]: Effect.sync(() => world.stripe.authorize(intent)) })
        yield* sweepAfter(world, "15 minutes")
        const booked = booking === "CONFIRMED" ? 1 : 0
        expect(statuses(world, id).booking).toEqual(booking)
        expect(seats(world, tour)).toEqual({ held: 0, booked })
        expect(world.stripe.captures.length).toEqual(booked)
      },
    )
  }
})

scenario("backs off to an hour, and never cancels an authorisation, captures or resets attempts", function* (world) {
  const { id, intent } = yield* queued()
  patch(world, `paymentCaptureRequests/${id}`, { attempts: 3 })
  const checks = []
  for (let count = 0; count < 9; count++) {
    checks.push((nextCheckAt(world, id) - now) / minute)
    yield* Effect.andThen(TestClock.setTime(nextCheckAt(world, id).getTime()), reconcilePayments)
  }
  expect(checks).toEqual([5, 10, 15, 20, 25, 35, 55, 75, 135])
  expect(world.stripe.intent(intent).status).toBe("requires_capture")
  expect(world.read(`paymentCaptureRequests/${id}`).attempts).toBe(3)
})

scenario("never polls a confirmed booking, and reads one that format 1 had scheduled only once", function* (world) {
  const [quiet, scheduled] = [yield* paid(), yield* paid({ slug: "other" })]
  patch(world, `paymentSagas/${scheduled.id}`, { nextCheckAt: new Date(now + 60 * minute) })
  expect(nextCheckAt(world, quiet.id)).toBeNull()
  expect(yield* reconcileAfter("2 hours")).toEqual({ NONE: 1 })
  expect(yield* reconcileAfter("40 days")).toEqual({})
  expect(logged(world, "webhook_missed")).toEqual([])
})

describe("a booking still PENDING an hour after its hold's expiry", () => {
  for (const [cause, arrange] of [
    ["a 404", (world) => world.stripe.failNext("retrieve", { status: 404, code: "resource_missing" }, Infinity)],
    ["an outage", (world) => world.inject("stripe.retrieve", "request_lost", { times: Infinity })],
    [
      "a missing day",
      (world, { tour }) => world.write(`listings/${tour.listingId}/availability/${tour.date}`, undefined),
    ],
    [
      "a saga that does not decode",
      (world, { id }) => patch(world, `paymentSagas/${id}`, { amountMinor: "lots", nextCheckAt: "soon" }),
    ],
    ["a booking that does not decode", (world, { id }) => patch(world, `bookings/${id}`, { quantity: null })],
    ["a missing saga", (world, { id }) => world.write(`paymentSagas/${id}`, undefined)],
  ]) {
    scenario(`raises one signal, whatever the cause: ${cause}`, function* (world) {
      const checkout = yield* waiting()
      arrange(world, checkout)
      for (let sweeps = 0; sweeps < 14; sweeps++) yield* reconcileAfter("5 minutes")
      expect(rows(world, "payments.")).toEqual([])
      yield* reconcileAfter("5 minutes")
      expect(logged(world, "payments.attention_required")).toMatchObject([
        { level: "Error", sagaId: checkout.id, reason: "booking_overdue" },
      ])
      for (let sweeps = 0; sweeps < 4; sweeps++) yield* reconcileAfter("1 hour")
      expect(rows(world, "payments.")).toHaveLength(1)
    })
  }

  scenario("raises none if it already has one", function* (world) {
    yield* stalled()
    yield* Effect.replicateEffect(Effect.andThen(reconcileAfter("1 hour"), redriveCaptures), 3)
    expect(rows(world, "payments.")).toMatchObject([{ type: "payments.capture_request_stalled" }])
  })
})

scenario("goes on watching a released booking through a wrong key's 404s", function* (world) {
  const { id, intent } = yield* queued()
  world.stripe.capture(intent)
  yield* releaseBooking({ sagaId: id })
  world.stripe.failNext("retrieve", { status: 404, code: "resource_missing" }, 2)
  yield* Effect.replicateEffect(reconcileAfter("1 hour"), 3)
  expect(rows(world, "payments.")).toMatchObject([{ reason: "captured_after_release" }])
})

for (const collection of ["departureCancellations", "holds"]) {
  scenario(
    `sends an owed refund although every query of ${collection} fails, and then fails itself`,
    function* (world) {
      const { sagaId, intent } = yield* book(yield* publishedTour())
      world.stripe.failNext("refund", { status: 429 }, Infinity)
      yield* refundBooking({ sagaId, key: "r", amountMinor: 500 })
      world.heal()
      expect(books(world, intent).refunds).toEqual([])

      const store = yield* useStore
      const noIndex = Effect.fail(new StoreUnavailable({ code: "index_missing" }))
      const query = (asked) => (asked.collection.name === collection ? noIndex : store.query(asked))
      const error = yield* Effect.flip(
        Effect.provideService(reconcileAfter("10 minutes"), Firestore, seal({ ...store, query })),
      )
      expect(error.code).toBe("index_missing")
      expect(books(world, intent).refunds).toEqual([500])
    },
  )
}
