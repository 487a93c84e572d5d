import { describe, expect } from "@effect/vitest"
import { Effect } from "effect"
import { TestClock } from "effect/testing"
import {
  acceptPayment,
  cancelPayment,
  capturePayment,
  checkRecordsAndStripe,
  inspectCheckout,
  listIncidents,
  listingUpdate,
  releaseBooking,
  retryAllPayments,
  retryPayment,
  setAvailability,
} from "../../src/index.ts"
import { publishedTour } from "../../src/testing.ts"
import {
  buy,
  confirmed,
  hook,
  minute,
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
import { seedCapture } from "../support/seeds.ts"

/** 13:00 in New York on the day that every scenario starts. */
const departure = Date.parse("2026-03-01T18:00Z")
const today = { inDays: 0 }
const reasonsSignalled = (world) => rows(world, "payments.").map(({ reason }) => reason)
const captureCalls = (world) => world.stripe.requests.filter(({ operation }) => operation === "capture")

describe("near the departure", () => {
  scenario("a hold made at 12:59 for 13:00 expires at 13:00, and its intent is then canceled", function* (world) {
    const tour = yield* publishedTour(today)
    yield* TestClock.setTime(departure - minute)
    const { expiresAt, sagaId, paymentIntentId } = yield* buy(tour)
    expect(expiresAt).toBe(departure)
    expect(world.read(`holds/${sagaId}`).expiresAt).toEqual(new Date(departure))
    yield* sweepAfter(world, "1 minute")
    expect(world.stripe.intent(paymentIntentId).status).toBe("canceled")
  })

  for (const seenBy of ["deliver", "sweep"]) {
    scenario(
      `an authorisation first seen after it is canceled, uncharged and unsignalled (${seenBy})`,
      function* (world) {
        yield* TestClock.setTime(departure - minute)
        const { tour, id, intent } = yield* waiting(today)
        yield* TestClock.setTime(departure + 10 * minute)
        world.stripe.authorize(intent)
        yield* world[seenBy]
        expect(world.stripe.intent(intent).status).toBe("canceled")
        expect(statuses(world, id)).toEqual({ saga: "CANCELED", hold: "RELEASED", booking: "CANCELED" })
        expect(seats(world, tour)).toEqual({ held: 0, booked: 0 })
        expect(captureCalls(world)).toEqual([])
        expect(reasonsSignalled(world)).toEqual([])
      },
    )
  }

  scenario("a late authorisation is not captured while Stripe refuses to cancel it", function* (world) {
    const { id, intent } = yield* waiting(today)
    yield* TestClock.setTime(departure)
    world.stripe.authorize(intent)
    world.stripe.failNext("cancel", { status: 503 }, 3)
    for (let sweeps = 0; sweeps < 3; sweeps++) yield* sweepAfter(world, "5 minutes")
    expect(captureCalls(world)).toEqual([])
    expect(statuses(world, id).booking).toBe("CANCELED")
  })

  scenario("a capture that was down over it is FROZEN as departed, and only retry ID captures it", function* (world) {
    const { id } = yield* queued(today)
    yield* TestClock.setTime(departure)
    for (let sweeps = 0; sweeps < 4; sweeps++) yield* sweepAfter(world, "1 hour")
    expect(statuses(world, id)).toMatchObject({ saga: "FROZEN", request: "FROZEN", booking: "PENDING" })
    expect(rows(world, "payments.")).toMatchObject([{ type: "payments.capture_request_frozen", reason: "departed" }])
    expect((yield* inspectCheckout({ sagaId: id })).advice.command).toBe("cancel")
    expect((yield* retryAllPayments()).departed).toEqual([id])
    expect(captureCalls(world)).toEqual([])

    expect((yield* retryPayment({ sagaId: id })).booking).toBe("CONFIRMED")
  })

  scenario("a request that stalled before it is FROZEN as departed too", function* (world) {
    const { id } = yield* stalled(undefined, today)
    yield* TestClock.setTime(departure)
    for (let sweeps = 0; sweeps < 3; sweeps++) yield* sweepAfter(world, "1 hour")
    expect(world.read(`paymentCaptureRequests/${id}`)).toMatchObject({ state: "FROZEN", lastErrorCode: "departed" })
    expect(reasonsSignalled(world)).toEqual(["attempts_exhausted", "departed"])
    expect((yield* cancelPayment({ sagaId: id })).incidentOpen).toBe(false)
  })

  scenario("an operator's late retry outlasts an outage, and an early one permits nothing", function* (world) {
    const { id } = yield* stalled(undefined, today)
    world.stripe.failNext("capture", { status: 503 }, 2)
    yield* retryPayment({ sagaId: id })
    yield* TestClock.setTime(departure)
    yield* world.sweep
    expect(statuses(world, id).request).toBe("FROZEN")

    expect((yield* retryPayment({ sagaId: id })).capture.outcome).toBe("PROVIDER_UNAVAILABLE")
    yield* sweepAfter(world, "5 minutes")
    expect(statuses(world, id)).toEqual(confirmed)
  })

  scenario("a departure that leaves while the lease is being claimed is not charged", function* (world) {
    const { id } = yield* queued(today)
    yield* TestClock.setTime(departure - 1000)
    world.inject("firestore.commit", { after: TestClock.adjust("1 second") })
    expect((yield* Effect.flip(capturePayment(id))).reason).toBe("departed")
    expect(captureCalls(world)).toEqual([])
  })

  scenario("retry --all does not charge for a departure that leaves while it runs", function* (world) {
    const { id } = yield* stalled(undefined, today)
    const asked = captureCalls(world).length
    yield* TestClock.setTime(departure - 1000)
    world.inject("firestore.query", { after: TestClock.adjust("1 second") })
    yield* retryAllPayments()
    expect(captureCalls(world)).toHaveLength(asked)
    expect(statuses(world, id).booking).toBe("PENDING")
  })

  scenario("money that was captured in time is confirmed after it", function* (world) {
    const { id, intent } = yield* queued(today)
    world.stripe.capture(intent)
    yield* TestClock.setTime(departure + minute)
    yield* world.sweep
    expect(statuses(world, id)).toEqual(confirmed)
  })

  scenario("a saga that a host wrote has no deadline", function* (world) {
    yield* Effect.promise(() => seedCapture(world.write, world.stripe, "s1"))
    yield* TestClock.adjust("900 days")
    expect(yield* capturePayment("s1")).toBe("CAPTURED")
  })
})

describe("an open Radar review", () => {
  const underReview = Effect.fnUntraced(function* (world, options = {}) {
    const checkout = yield* waiting(options)
    world.stripe.authorize(checkout.intent, { review: true })
    yield* world.deliver
    for (let sweeps = 0; sweeps < 3; sweeps++) yield* sweepAfter(world, "1 hour")
    return checkout
  })

  scenario("freezes the capture with one signal, and a retry does not get past it", function* (world) {
    const { id } = yield* underReview(world)
    expect(rows(world, "payments.")).toMatchObject([
      { type: "payments.capture_request_frozen", reason: "under_review" },
    ])
    expect((yield* inspectCheckout({ sagaId: id })).advice.first).toBe("review_in_dashboard")
    expect((yield* retryPayment({ sagaId: id })).request).toBe("FROZEN")
    expect(captureCalls(world)).toEqual([])
  })

  for (const [heard, hear] of [
    ["review.closed", (world) => world.deliver],
    ["retry", (_, sagaId) => retryPayment({ sagaId })],
    [
      "reconciliation",
      (world) => (world.drop("webhooks"), Effect.andThen(sweepAfter(world, "1 hour"), sweepAfter(world, "5 minutes"))),
    ],
  ]) {
    scenario(`captures once it is approved, heard through ${heard}`, function* (world) {
      const { id, intent } = yield* underReview(world)
      world.stripe.approveReview(intent)
      yield* hear(world, id)
      expect(statuses(world, id)).toEqual(confirmed)
      expect(reasonsSignalled(world)).toEqual(["under_review"])
      expect((yield* listIncidents).payments).toEqual([])
    })
  }

  scenario("that is approved after the departure is not charged", function* (world) {
    const { intent } = yield* underReview(world, today)
    yield* TestClock.setTime(departure)
    world.stripe.approveReview(intent)
    yield* world.deliver
    expect(captureCalls(world)).toEqual([])
    expect(reasonsSignalled(world)).toEqual(["under_review", "departed"])
  })
})

describe("a released booking", () => {
  scenario("whose customer then pays has its intent canceled", function* (world) {
    const { id, intent } = yield* waiting()
    yield* releaseBooking({ sagaId: id })
    world.stripe.authorize(intent)
    yield* world.deliver
    expect(world.stripe.intent(intent).status).toBe("canceled")
    expect(reasonsSignalled(world)).toEqual([])
  })

  scenario("whose card was authorised already has its intent canceled by the next sweep", function* (world) {
    const { id, intent } = yield* queued()
    yield* releaseBooking({ sagaId: id })
    yield* sweepAfter(world, "5 minutes")
    expect(world.stripe.intent(intent).status).toBe("canceled")
    expect(world.read(`paymentSagas/${id}`).nextCheckAt).toBeNull()
  })
})

scenario(
  "a checkout that has its seats finishes after its departure is closed and its listing withdrawn",
  function* (world) {
    const { tour, id, intent } = yield* waiting()
    const { listingId, date, startTime } = tour
    yield* setAvailability({ listingId, days: [{ date, departures: [{ startTime, capacity: 5, closed: true }] }] })
    yield* listingUpdate({ listingId, changes: { title: "New" } })
    patch(world, "organizations/harbour-boats", { payoutsEnabled: false })
    world.stripe.authorize(intent)
    yield* world.deliver
    expect(statuses(world, id)).toEqual(confirmed)
  },
)

describe("a part capture whose rest is shown as refunded", () => {
  for (const [priceMinor, capturedMinor] of [
    [22_299, 4999],
    [2000, 1000],
    [2000, 1500],
  ]) {
    scenario(`${capturedMinor} of ${priceMinor} is an amount_mismatch, and keeps its seat`, function* (world) {
      const { tour, id, intent } = yield* queued({ priceMinor })
      world.stripe.capture(intent, capturedMinor, { showsRestAsRefund: true })
      yield* world.deliver
      expect(reasonsSignalled(world)).toEqual(["amount_mismatch"])
      expect(seats(world, tour).held).toBe(1)

      yield* acceptPayment({ sagaId: id })
      yield* world.deliver
      expect(world.read(`bookings/${id}`)).toMatchObject({ status: "CONFIRMED", amountMinor: capturedMinor })
      expect((yield* checkRecordsAndStripe()).findings).toEqual([])

      world.stripe.refund(intent)
      yield* world.deliver
      expect(statuses(world, id).booking).toBe("REFUNDED")
      expect(world.read(`paymentSagas/${id}`).refundedMinor).toBe(capturedMinor)
    })
  }
})

describe("a hold that was changed by hand while its booking is PENDING", () => {
  for (const change of [{ status: "RELEASED" }, { quantity: 2 }, { startTime: "15:00" }]) {
    scenario(`${JSON.stringify(change)} is signalled when it is paid, and is not charged`, function* (world) {
      const { id, intent } = yield* waiting()
      const hold = world.read(`holds/${id}`)
      patch(world, `holds/${id}`, change)
      world.stripe.authorize(intent)
      yield* world.deliver
      yield* sweepAfter(world, "3 hours")
      expect(rows(world, "payments.")).toMatchObject([{ reason: "settlement_blocked", code: "hold_mismatch" }])
      expect(captureCalls(world)).toEqual([])
      expect((yield* inspectCheckout({ sagaId: id })).advice).toMatchObject({ first: "repair", command: "retry" })

      world.write(`holds/${id}`, hold)
      expect((yield* retryPayment({ sagaId: id })).booking).toBe("CONFIRMED")
    })
  }

  scenario("is never CONFIRMED, even if the card has been charged already", function* (world) {
    const { id } = yield* queued()
    world.inject("stripe.capture", {
      before: yield* hook(Effect.sync(() => patch(world, `holds/${id}`, { status: "RELEASED" }))),
    })
    yield* sweepAfter(world, "5 minutes")
    expect(statuses(world, id).booking).toBe("PENDING")
    expect(reasonsSignalled(world)).toEqual(["settlement_blocked"])
  })

  scenario("wakes nobody if it is never paid", function* (world) {
    const { id } = yield* waiting()
    patch(world, `holds/${id}`, { status: "RELEASED" })
    yield* sweepAfter(world, "15 minutes")
    expect(statuses(world, id).booking).toBe("CANCELED")
    expect(reasonsSignalled(world)).toEqual([])
  })
})

describe("a host's saga id", () => {
  for (const [what, id, isKeptInKey] of [
    ["in Polish", "Łódź-42", false],
    ["of 300 characters", "x".repeat(300), false],
    ["with a line break", "a\nb", false],
    ["in Latin-1", "café 42", true],
    ["of 247 characters", "x".repeat(247), true],
  ]) {
    scenario(`${what} is captured, under ${isKeptInKey ? "the key that it always had" : "a hash"}`, function* (world) {
      yield* Effect.promise(() => seedCapture(world.write, world.stripe, id))
      expect(yield* capturePayment(id)).toBe("CAPTURED")
      expect(world.stripe.captures[0].key).toEqual(
        isKeptInKey ? `${id}:CAPTURE` : expect.stringMatching(/^sha256\/\w{40}:CAPTURE$/),
      )
    })
  }
})

describe("damage and delay do not get a card charged", () => {
  for (const [damage, hold] of [
    ["damaged", { expiresAt: "x" }],
    ["missing", null],
  ]) {
    scenario(`a format 1 checkout whose hold is ${damage} is not charged after its departure`, function* (world) {
      const { id } = yield* queued(today)
      const { seatsDepartAt: _, ...format1 } = world.read(`paymentSagas/${id}`)
      world.write(`paymentSagas/${id}`, format1)
      world.write(`holds/${id}`, hold === null ? undefined : { ...world.read(`holds/${id}`), ...hold })
      yield* TestClock.setTime(departure)
      yield* world.sweep
      expect(world.stripe.captures).toEqual([])
      expect(reasonsSignalled(world)).toEqual(["departed"])
    })
  }

  scenario(
    "a review that is still open at the departure becomes departed, and its approval charges nothing",
    function* (world) {
      const { id, intent } = yield* waiting(today)
      world.stripe.authorize(intent, { review: true })
      yield* world.deliver
      yield* retryAllPayments()
      yield* sweepAfter(world, "7 hours")
      expect(reasonsSignalled(world)).toEqual(["under_review", "departed"])
      expect((yield* inspectCheckout({ sagaId: id })).advice.command).toBe("cancel")
      world.stripe.approveReview(intent)
      yield* sweepAfter(world, "1 hour")
      expect(world.stripe.captures).toEqual([])
    },
  )

  scenario("a hold that is found released stops a capture that was waiting for the re-drive", function* (world) {
    const { id, intent } = yield* queued()
    const hold = world.read(`holds/${id}`)
    patch(world, `holds/${id}`, { status: "RELEASED" })
    world.stripe.events.push({
      type: "payment_intent.amount_capturable_updated",
      livemode: false,
      data: { object: { id: intent } },
    })
    yield* world.deliver
    yield* sweepAfter(world, "5 minutes")
    expect((yield* Effect.flip(retryPayment({ sagaId: id }))).reason).toBe("hold_mismatch")
    expect(world.stripe.captures).toEqual([])

    world.write(`holds/${id}`, hold)
    expect(yield* retryPayment({ sagaId: id })).toMatchObject({ booking: "CONFIRMED", incidentOpen: false })
  })

  for (const edit of [{ quantity: 2 }, { startTime: "15:00" }]) {
    scenario(
      `release frees no seat while the hold says ${JSON.stringify(edit)} and the booking does not`,
      function* (world) {
        const { tour, id } = yield* waiting({ capacity: 2 })
        yield* buy(tour, "another")
        patch(world, `holds/${id}`, edit)
        expect((yield* Effect.flip(releaseBooking({ sagaId: id }))).reason).toBe("hold_mismatch")
        expect(seats(world, tour).held).toBe(2)
      },
    )
  }

  scenario("inspect does not promise a charge for an authorisation that was first seen too late", function* (world) {
    const { id, intent } = yield* waiting(today)
    world.stripe.authorize(intent)
    world.stripe.failNext("retrieve", { status: 401 }, Infinity)
    yield* sweepAfter(world, "7 hours")
    world.heal()
    expect((yield* inspectCheckout({ sagaId: id })).advice.why).toContain("cannot be charged")
  })

  scenario("check finds a released booking whose funds are still blocked", function* (world) {
    const { id } = yield* queued()
    yield* releaseBooking({ sagaId: id })
    yield* world.deliver
    expect((yield* checkRecordsAndStripe()).findings).toMatchObject([
      { kind: "stripe_mismatch", path: `bookings/${id}` },
    ])
  })
})
