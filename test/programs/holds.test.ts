/** A customer has one unpaid checkout on a listing, and may keep its seats unpaid for only so long in a day. */
import { describe, expect } from "@effect/vitest"
import { Effect } from "effect"
import { TestClock } from "effect/testing"
import { cancelCheckout, intentOptionsLayer, listIncidents, setAvailability } from "../../src/index.ts"
import { publishedTour } from "../../src/testing.ts"
import { sent } from "../support/money.ts"
import {
  buy,
  elsewhere,
  everything,
  hook,
  minute,
  patch,
  rows,
  scenario,
  seats,
  sweepAfter,
} from "../support/scenario.ts"

const tryFor = (tour, key: string, quantity = 1) => buy(tour, "customer", { key, quantity })
const reasonOf = (program) => Effect.map(Effect.flip(program), ({ reason }) => reason)
const statusOf = (world, { sagaId }) => world.read(`bookings/${sagaId}`).status

describe("a new checkout", () => {
  scenario("replaces the old, whose seats count as free", function* (world) {
    const tour = yield* publishedTour({ capacity: 3 })
    const old = yield* tryFor(tour, "three", 3)
    const next = yield* tryFor(tour, "two", 2)
    expect(world.read(`bookings/${old.sagaId}`)).toMatchObject({
      status: "CANCELED",
      cancellation: { cause: "abandoned" },
    })
    expect(world.stripe.requests.map(({ operation }) => operation)).toEqual(["create", "retrieve", "cancel", "create"])
    expect(statusOf(world, next)).toBe("PENDING")
    expect(seats(world, tour)).toEqual({ held: 2, booked: 0 })
    expect(yield* reasonOf(tryFor(tour, "three", 3))).toBe("checkout_closed")
  })

  scenario("replaces one on another date, and leaves one on another listing", function* (world) {
    const [tour, other] = [yield* publishedTour(), yield* publishedTour({ slug: "other" })]
    const later = { ...tour, date: "2026-04-02" }
    yield* setAvailability({
      listingId: tour.listingId,
      days: [{ date: later.date, departures: [{ startTime: "13:00", capacity: 5 }] }],
    })
    const all = [yield* tryFor(other, "a"), yield* tryFor(tour, "b"), yield* tryFor(later, "c")]
    expect(all.map((each) => statusOf(world, each))).toEqual(["PENDING", "CANCELED", "PENDING"])
  })

  for (const [reason, order] of Object.entries({
    sold_out: { quantity: 4 },
    price_changed: { expectedAmountMinor: 1 },
    departure_not_found: { startTime: "9:00" },
  })) {
    scenario(`that is refused as ${reason} changes nothing`, function* (world) {
      const tour = yield* publishedTour({ capacity: 3 })
      yield* tryFor(tour, "old", 3)
      const [before, holders] = [everything(world), world.list("checkoutHolders")]
      expect(yield* reasonOf(buy(tour, "customer", { key: "new", ...order }))).toBe(reason)
      expect([everything(world), world.list("checkoutHolders")]).toEqual([before, holders])
      expect(world.stripe.requests).toHaveLength(1)
    })
  }

  scenario("holds nothing while the old one cannot be canceled, and its key then works", function* (world) {
    const tour = yield* publishedTour()
    const old = yield* tryFor(tour, "old")
    world.stripe.failNext("cancel", { status: 503 })
    expect(yield* Effect.flip(tryFor(tour, "new", 2))).toMatchObject({ _tag: "ProviderUnavailable" })
    expect([statusOf(world, old), seats(world, tour).held]).toEqual(["PENDING", 1])
    yield* tryFor(tour, "new", 2)
    expect([statusOf(world, old), seats(world, tour).held]).toEqual(["CANCELED", 2])
  })

  scenario("never replaces one that is read as authorised, even if its webhook has not come", function* (world) {
    const tour = yield* publishedTour()
    const old = yield* tryFor(tour, "old")
    world.stripe.authorize(old.paymentIntentId)
    const next = yield* tryFor(tour, "new")
    yield* world.deliver
    expect([statusOf(world, old), statusOf(world, next)]).toEqual(["CONFIRMED", "PENDING"])
  })

  scenario("cancels a card that is authorised in that instant, uncharged", function* (world) {
    const tour = yield* publishedTour()
    const old = yield* tryFor(tour, "old")
    world.inject("stripe.cancel", { before: Effect.sync(() => world.stripe.authorize(old.paymentIntentId)) })
    yield* Effect.andThen(tryFor(tour, "new"), world.deliver)
    expect([statusOf(world, old), world.stripe.captures]).toEqual(["CANCELED", []])
  })

  scenario("that is clicked twice replaces the old once, and both clicks get it", function* (world) {
    const tour = yield* publishedTour({ capacity: 3 })
    yield* tryFor(tour, "old", 3)
    world.inject("firestore.get", { before: yield* hook(tryFor(tour, "new", 2)) }, { skip: 2 })
    expect(statusOf(world, yield* tryFor(tour, "new", 2))).toBe("PENDING")
    expect(seats(world, tour)).toEqual({ held: 2, booked: 0 })
  })
})

for (const [where, on] of Object.entries({ "on one instance": (program) => program, "on two instances": elsewhere })) {
  scenario(`two tabs that start at the same moment ${where} are charged once`, function* (world) {
    const tour = yield* publishedTour()
    yield* Effect.all([tryFor(tour, "left"), on(tryFor(tour, "right"))], { concurrency: 2, mode: "result" })
    for (const { paymentIntentId } of Object.values(world.list("paymentSagas"))) world.stripe.authorize(paymentIntentId)
    yield* world.deliver
    expect(
      Object.values(world.list("bookings"))
        .map(({ status }) => status)
        .toSorted(),
    ).toEqual(["CANCELED", "CONFIRMED"])
    expect(world.stripe.captures).toHaveLength(1)
    expect(seats(world, tour)).toEqual({ held: 0, booked: 1 })
  })
}

describe("time held unpaid", () => {
  const holdFor = (tour, key, duration) => Effect.tap(tryFor(tour, String(key)), TestClock.adjust(duration))

  scenario("a customer who holds every seat again and again is refused after an hour", function* (world) {
    const tour = yield* publishedTour({ capacity: 200 })
    for (let turn = 0; turn < 4; turn++)
      yield* Effect.andThen(tryFor(tour, String(turn), 200), sweepAfter(world, "15 minutes"))
    expect(yield* reasonOf(tryFor(tour, "again"))).toBe("too_many_holds")
    yield* buy(tour, "someone else", { quantity: 200 })

    yield* sweepAfter(world, "23 hours")
    expect(yield* reasonOf(tryFor(tour, "again"))).toBe("too_many_holds")
    yield* TestClock.adjust("1 hour")
    expect(statusOf(world, yield* tryFor(tour, "again"))).toBe("PENDING")
  })

  scenario("replacing a hold does not start the count again, and the refusal leaves the last hold", function* (world) {
    const tour = yield* publishedTour()
    const all = yield* Effect.forEach([1, 2, 3, 4, 5, 6], (key) => holdFor(tour, key, "10 minutes"))
    expect(yield* reasonOf(tryFor(tour, "again"))).toBe("too_many_holds")
    expect(statusOf(world, all.at(-1))).toBe("PENDING")
  })

  scenario("counts only while seats were really held, in a record that stays small", function* (world) {
    const tour = yield* publishedTour()
    for (let turn = 0; turn < 59; turn++) {
      const { sagaId } = yield* holdFor(tour, turn, "1 minute")
      yield* Effect.andThen(cancelCheckout({ sagaId }), TestClock.adjust("9 minutes"))
    }
    yield* holdFor(tour, "last", "1 minute")
    expect(yield* reasonOf(tryFor(tour, "again"))).toBe("too_many_holds")
    expect(Object.values(world.list("checkoutHolders")).map(({ usage }) => usage.length)).toEqual([10])
  })

  scenario(
    "has the policy's limit, and is cleared by paying",
    function* (world) {
      const tour = yield* publishedTour()
      const { paymentIntentId } = yield* holdFor(tour, "slow", "10 minutes")
      expect(yield* reasonOf(tryFor(tour, "again"))).toBe("too_many_holds")
      world.stripe.authorize(paymentIntentId)
      yield* world.deliver
      expect(statusOf(world, yield* tryFor(tour, "again"))).toBe("PENDING")
    },
    { unpaidHoldMs: 10 * minute },
  )

  scenario("is forgotten by the sweep once it no longer counts", function* (world) {
    yield* tryFor(yield* publishedTour(), "once")
    yield* sweepAfter(world, "24 hours")
    expect(Object.keys(world.list("checkoutHolders"))).toHaveLength(1)
    yield* sweepAfter(world, "2 hours")
    expect(world.list("checkoutHolders")).toEqual({})
  })

  scenario("is kept while its checkout can be paid, so that the next one still replaces it", function* (world) {
    const tour = yield* publishedTour()
    const old = yield* tryFor(tour, "old")
    world.stripe.failNext("cancel", { status: 503 })
    yield* sweepAfter(world, "26 hours")
    expect(statusOf(world, old)).toBe("PENDING")
    yield* tryFor(tour, "new")
    expect(statusOf(world, old)).toBe("CANCELED")
  })
})

scenario("a customer's first checkout on a listing takes four round trips", function* (world) {
  const tour = yield* publishedTour()
  world.calls.length = 0
  yield* tryFor(tour, "first")
  expect(world.calls.filter((call) => call.startsWith("firestore"))).toHaveLength(4)
})

scenario("only cards are offered, unless the host names other methods", function* (world) {
  const tour = yield* publishedTour()
  const options = [{}, { description: "Tour" }, { allowedPaymentMethodTypes: ["card", "link"] }]
  for (const [index, each] of options.entries())
    yield* Effect.provide(
      buy(tour, `buyer ${index}`),
      intentOptionsLayer(() => each),
    )
  expect(sent(world, "create").map(({ parameters }) => parameters.allowed_payment_method_types)).toEqual([
    ["card"],
    ["card"],
    ["card", "link"],
  ])
})

scenario("an organization with no Stripe account is signalled once, and nothing is held", function* (world) {
  const tour = yield* publishedTour()
  patch(world, "organizations/harbour-boats", { stripeAccountId: null })
  for (const key of ["a", "b"]) expect(yield* reasonOf(tryFor(tour, key))).toBe("organization_unconnected")
  const rejection = { listingId: tour.listingId, organizationId: "harbour-boats", code: "organization_unconnected" }
  expect(rows(world, "payments.")).toMatchObject([{ type: "payments.checkout_rejected", ...rejection }])
  expect((yield* listIncidents).rejections).toMatchObject([rejection])
  expect([world.list("holds"), world.stripe.requests]).toEqual([{}, []])
})
