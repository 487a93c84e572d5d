import { describe, expect } from "@effect/vitest"
import { Effect, Redacted, Result } from "effect"
import { TestClock } from "effect/testing"
import { cancelCheckout, listingUpdate, reconcilePayments, setAvailability } from "../../src/index.ts"
import { publishedTour } from "../../src/testing.ts"
import {
  buy,
  confirmed,
  everything,
  hook,
  minute,
  now,
  patch,
  queued,
  rows,
  scenario,
  seats,
  statuses,
  sweepAfter,
  waiting,
} from "../support/scenario.ts"

const payable = (world) => world.stripe.intents().filter(({ status }) => status !== "canceled")

describe("startCheckout", () => {
  scenario(
    "prices on the server, holds the seats for 15 minutes, and creates a manual-capture destination charge",
    function* (world) {
      const tour = yield* publishedTour({ priceMinor: 1999 })
      const checkout = yield* buy(tour, "customer", { quantity: 3 })
      const { sagaId, paymentIntentId } = checkout
      const expiresAt = new Date(now + 15 * minute)
      expect(world.stripe.requests).toEqual([
        {
          operation: "create",
          idempotencyKey: `${sagaId}:CREATE`,
          parameters: {
            amount: 5997,
            currency: "usd",
            capture_method: "manual",
            application_fee_amount: 599,
            transfer_data: { destination: "acct_harbour" },
            allowed_payment_method_types: ["card"],
            metadata: { sagaId },
          },
        },
      ])
      expect(world.read(`paymentSagas/${sagaId}`)).toMatchObject({
        status: "PENDING",
        paymentIntentId,
        amountMinor: 5997,
        feeMinor: 599,
        nextCheckAt: expiresAt,
      })
      expect(world.read(`holds/${sagaId}`)).toMatchObject({ ...tour, quantity: 3, status: "HELD", expiresAt })
      expect(world.read(`bookings/${sagaId}`)).toMatchObject({
        ...tour,
        quantity: 3,
        status: "PENDING",
        customerId: "customer",
        organizationId: "harbour-boats",
        amountMinor: 5997,
        currency: "usd",
      })
      expect(seats(world, tour)).toEqual({ held: 3, booked: 0 })
      expect(rows(world, "listing.refresh").length).toBe(1)
      expect(Redacted.value(checkout.clientSecret)).toBe(`${paymentIntentId}_secret_fake`)
      expect(JSON.stringify([checkout, everything(world), world.logs])).not.toContain("_secret_")
    },
  )

  scenario("the same customer and key give the same checkout, and are refused with other arguments", function* (world) {
    const tour = yield* publishedTour()
    const first = yield* buy(tour)
    yield* listingUpdate({ listingId: tour.listingId, changes: { priceMinor: 9000 } })
    expect(
      yield* buy({ ...tour, date: tour.date.replaceAll("-", "/"), startTime: " 1pm" }, "customer", { quantity: "1" }),
    ).toEqual(first)
    expect(yield* Effect.flip(buy(tour, "customer", { quantity: 2 }))).toMatchObject({ reason: "key_reused" })
    expect(seats(world, tour).held).toBe(1)
    expect(payable(world).length).toBe(1)
  })

  scenario("a double click on the last seat makes one hold and one payable intent", function* (world) {
    const tour = yield* publishedTour({ capacity: 1 })
    const [first, second] = yield* Effect.replicateEffect(buy(tour), 2, { concurrency: 2 })
    expect(second).toEqual(first)
    expect(seats(world, tour).held).toBe(1)
    expect(payable(world).length).toBe(1)
  })

  scenario("a second click that finds the first still at Stripe leaves its seats alone", function* (world) {
    const tour = yield* publishedTour()
    world.stripe.failNext("create", { status: 409, code: "idempotency_key_in_use" }, 4)
    expect(yield* Effect.flip(buy(tour))).toMatchObject({ code: "conflict" })
    expect((yield* buy(tour)).paymentIntentId).toBe("pi_fake1")
    expect(seats(world, tour).held).toBe(1)
  })

  for (const when of ["before", "after"]) {
    const crash = (world, tour) => (
      world.inject("stripe.create", { [when]: Effect.die("crash") }),
      Effect.exit(buy(tour))
    )

    scenario(`after a crash ${when} the intent is created, the same key finishes the same checkout`, function* (world) {
      const tour = yield* publishedTour()
      yield* crash(world, tour)
      const { sagaId, paymentIntentId } = yield* buy(tour)
      expect(world.read(`paymentSagas/${sagaId}`).paymentIntentId).toEqual(paymentIntentId)
      expect(seats(world, tour).held).toBe(1)
      expect(payable(world).length).toBe(1)
    })

    scenario(`after a crash ${when} the intent is created, an abandoned hold loses no seat`, function* (world) {
      const tour = yield* publishedTour()
      yield* crash(world, tour)
      yield* sweepAfter(world, "14 minutes")
      expect(seats(world, tour).held).toBe(1)
      yield* sweepAfter(world, "1 minute")
      expect(seats(world, tour).held).toBe(0)
      expect((yield* Effect.flip(buy(tour))).reason).toBe("checkout_closed")
    })
  }

  scenario("finishes a checkout whose saga has only the fields that a host must write", function* (world) {
    const tour = yield* publishedTour()
    world.inject("stripe.create", { before: Effect.die("crash") })
    yield* Effect.exit(buy(tour))
    const [id] = Object.keys(world.list("holds"))
    world.write(`paymentSagas/${id}`, { status: "PENDING", paymentIntentId: null, amountMinor: 2000, currency: "usd" })
    expect(world.stripe.intent((yield* buy(tour)).paymentIntentId).destination).toBe("acct_harbour")
  })

  scenario("carries on when the reply to the hold, to Stripe or to the record is lost", function* (world) {
    const tour = yield* publishedTour()
    world.inject("firestore.commit", "reply_lost")
    world.inject("firestore.commit", "reply_lost", { skip: 1 })
    world.inject("stripe.create", "reply_lost", { times: 2 })
    expect((yield* buy(tour)).paymentIntentId).toBe("pi_fake1")
    expect(seats(world, tour).held).toBe(1)
    expect(payable(world).length).toBe(1)
  })

  scenario("an intent that comes too late is canceled, and its secret is never returned", function* (world) {
    const tour = yield* publishedTour()
    const expire = Effect.suspend(() => cancelCheckout({ sagaId: Object.keys(world.list("holds"))[0] }))
    world.inject("stripe.create", { after: yield* hook(expire) })
    expect(yield* Effect.flip(buy(tour))).toMatchObject({ reason: "checkout_closed" })
    expect(payable(world)).toEqual([])
    expect(seats(world, tour).held).toBe(0)
  })

  scenario(
    "an amount that Stripe rejects is refused with its cause, asked once, and leaves no seat held",
    function* (world) {
      const tour = yield* publishedTour({ priceMinor: 20 })
      expect(yield* Effect.flip(buy(tour))).toMatchObject({
        _tag: "Refused",
        reason: "request_rejected",
        detail: "amount_too_small",
      })
      expect(seats(world, tour).held).toBe(0)
      expect(world.stripe.requests.length).toBe(1)
      expect(Object.values(world.list("bookings"))[0].status).toBe("CANCELED")
    },
  )

  scenario("when Stripe is down the seats go back", function* (world) {
    const tour = yield* publishedTour()
    world.inject("stripe.create", "request_lost", { times: Infinity })
    expect((yield* Effect.flip(buy(tour)))._tag).toBe("ProviderUnavailable")
    expect(seats(world, tour).held).toBe(0)
  })

  for (const [field, value] of [
    ["quantity", 0],
    ["quantity", 1.5],
    ["quantity", 1e9],
    ["date", "2026-02-30"],
    ["startTime", "25:00"],
    ["listingId", "a/b/c"],
    ["key", ""],
    ["customerId", "customer "],
    ["amountMinor", 1],
  ]) {
    scenario(`${field} ${JSON.stringify(value)} is refused by name, with no seat left held`, function* (world) {
      const tour = yield* publishedTour()
      const before = everything(world)
      expect(yield* Effect.flip(buy(tour, "customer", { [field]: value }))).toMatchObject({
        _tag: "Refused",
        reason: "invalid_input",
        field,
      })
      expect(everything(world)).toEqual(before)
    })
  }

  for (const [reason, arrange, order = {}] of [
    ["listing_not_found", () => {}, { listingId: "nope" }],
    ["listing_not_published", (world) => patch(world, "listings/harbour-tour", { status: "IN_REVIEW" })],
    ["organization_ineligible", (world) => patch(world, "organizations/harbour-boats", { payoutsEnabled: false })],
    ["departure_not_found", () => {}, { startTime: "14:00" }],
    ["departure_closed", (world) => patch(world, "listings/harbour-tour", { cutoffMinutes: 60 * 24 * 31 })],
    ["sold_out", () => {}, { quantity: 6 }],
    [
      "day_inconsistent",
      (world, { date }) =>
        patch(world, `listings/harbour-tour/availability/${date}`, {
          departures: [{ startTime: "13:00", capacity: 5, held: Number.NaN, booked: 0 }],
        }),
    ],
  ]) {
    scenario(`refuses with ${reason}, and writes nothing`, function* (world) {
      const tour = yield* publishedTour()
      arrange(world, tour)
      const before = everything(world)
      expect((yield* Effect.flip(buy(tour, "customer", order))).reason).toEqual(reason)
      expect(everything(world)).toEqual(before)
      expect(world.stripe.requests).toEqual([])
    })
  }

  scenario("does not sell on a listing that changed after it was read", function* (world) {
    const tour = yield* publishedTour()
    world.inject("firestore.commit", {
      before: yield* hook(listingUpdate({ listingId: tour.listingId, changes: { timeZone: "Asia/Tokyo" } })),
    })
    expect((yield* Effect.flip(buy(tour))).reason).toBe("listing_not_published")
    expect(seats(world, tour).held).toBe(0)
  })

  scenario("50 buyers for 5 seats make 5 holds, and 45 are told that it is sold out", function* (world) {
    const tour = yield* publishedTour()
    const results = yield* Effect.forEach(Array(50).keys(), (index) => Effect.result(buy(tour, `c${index}`)), {
      concurrency: 50,
    })
    expect(results.filter(Result.isFailure).map(({ failure }) => failure.reason)).toEqual(Array(45).fill("sold_out"))
    expect(seats(world, tour).held).toBe(5)
    expect(Object.keys(world.list("holds")).length).toBe(5)
  })

  scenario("contention that never ends is StoreUnavailable, and never sold out", function* (world) {
    const tour = yield* publishedTour()
    let touches = 0
    world.inject(
      "firestore.commit",
      {
        before: Effect.sync(() =>
          patch(world, `listings/${tour.listingId}/availability/${tour.date}`, { touched: ++touches }),
        ),
      },
      { times: Infinity },
    )
    expect(yield* Effect.flip(buy(tour))).toMatchObject({ _tag: "StoreUnavailable", code: "contention" })
  })

  scenario("a closed departure is refused", function* () {
    const tour = yield* publishedTour()
    yield* setAvailability({
      listingId: tour.listingId,
      days: [{ date: tour.date, departures: [{ startTime: "13:00", capacity: 5, closed: true }] }],
    })
    expect((yield* Effect.flip(buy(tour))).reason).toBe("departure_closed")
  })
})

describe("cancelCheckout", () => {
  scenario("cancels at Stripe first, and gives the seats back once", function* (world) {
    const { tour, id, intent } = yield* queued()
    expect(yield* cancelCheckout({ sagaId: id })).toMatchObject({ change: "CANCELED", booking: "CANCELED" })
    expect(yield* cancelCheckout({ sagaId: id })).toMatchObject({ change: "NONE", booking: "CANCELED" })
    expect(world.stripe.intent(intent).status).toBe("canceled")
    expect(seats(world, tour)).toEqual({ held: 0, booked: 0 })
    expect(rows(world, "booking.").length).toBe(1)
    expect(statuses(world, id)).toEqual({ saga: "CANCELED", request: "SKIPPED", hold: "RELEASED", booking: "CANCELED" })
  })

  scenario("confirms the booking if the money was taken meanwhile", function* (world) {
    const { id, intent } = yield* queued()
    world.inject("stripe.cancel", { before: Effect.sync(() => world.stripe.capture(intent)) })
    expect((yield* cancelCheckout({ sagaId: id })).booking).toBe("CONFIRMED")
    expect(statuses(world, id)).toEqual(confirmed)
  })

  scenario("keeps the seats while Stripe has not said", function* (world) {
    const { tour, id } = yield* waiting()
    world.inject("stripe.cancel", "request_lost", { times: Infinity })
    expect((yield* Effect.flip(cancelCheckout({ sagaId: id })))._tag).toBe("ProviderUnavailable")
    yield* Effect.andThen(TestClock.adjust("20 minutes"), reconcilePayments)
    expect(seats(world, tour).held).toBe(1)
    expect((yield* Effect.flip(cancelCheckout({ sagaId: "nope" }))).reason).toBe("checkout_not_found")
  })
})
