import { describe, expect } from "@effect/vitest"
import { Effect } from "effect"
import {
  bookFree,
  changeBooking,
  inspectCheckout,
  listingPublish,
  listingUpdate,
  quoteCheckout,
  setAvailability,
  startCheckout,
  updateDeparture,
} from "../../src/index.ts"
import { publishedTour } from "../../src/testing.ts"
import { boat, order, ticketTypes } from "../support/boat.ts"
import { books, findings } from "../support/money.ts"
import { buy, everything, now, patch, scenario, seats } from "../support/scenario.ts"

const family = { adult: 2, child: 1, infant: 1 }
const pay = (world, { paymentIntentId }) =>
  Effect.andThen(
    Effect.sync(() => world.stripe.authorize(paymentIntentId)),
    world.deliver,
  )

describe("an order", () => {
  scenario(
    "2 adults, 1 child and 1 infant cost 11000 and take 3 seats, in the quote and in the checkout",
    function* (world) {
      const tour = yield* boat()
      const tickets = [
        { id: "adult", title: "Adult", count: 2, priceMinor: 4500 },
        { id: "child", title: "Child", count: 1, priceMinor: 2000 },
        { id: "infant", title: "Infant", count: 1, priceMinor: 0 },
      ]
      const before = everything(world)
      expect(yield* quoteCheckout({ ...tour, tickets: family })).toEqual({
        tickets,
        quantity: 3,
        amountMinor: 11_000,
        currency: "usd",
      })
      expect(everything(world)).toEqual(before)
      expect(world.stripe.requests).toEqual([])

      const { sagaId, paymentIntentId } = yield* startCheckout({
        ...order(tour, family),
        expectedAmountMinor: 11_000,
        details: { lead: "Traveller One" },
      })
      expect(world.stripe.intent(paymentIntentId)).toMatchObject({ amount: 11_000, fee: 1100 })
      expect(seats(world, tour)).toEqual({ held: 3, booked: 0 })
      expect(world.read(`bookings/${sagaId}`)).toEqual({
        ...tour,
        tickets,
        quantity: 3,
        amountMinor: 11_000,
        currency: "usd",
        status: "PENDING",
        paidMinor: 0,
        refundOwedMinor: 0,
        dispute: null,
        customerId: "customer",
        organizationId: "harbour-boats",
        reference: expect.stringMatching(/^[2-9A-Z]{4}-[2-9A-Z]{4}$/),
        title: "Harbour tour",
        timeZone: "America/New_York",
        startsAt: new Date("2026-03-31T17:00Z"),
        createdAt: new Date(now),
        details: { lead: "Traveller One" },
      })
    },
  )

  scenario("its details reach no log, no event, no audit row, no operator and not Stripe", function* (world) {
    const checkout = yield* startCheckout({ ...order(yield* boat(), family), details: { lead: "Traveller One" } })
    yield* pay(world, checkout)
    const inspection = yield* inspectCheckout({ sagaId: checkout.sagaId })
    expect(
      JSON.stringify([world.logs, world.list("outbox"), world.list("audit"), inspection, world.stripe.requests]),
    ).not.toContain("Traveller")
  })

  for (const [first, second] of [
    ["adult", "boat"],
    ["boat", "adult"],
  ]) {
    scenario(`after one ${first} ticket, one ${second} ticket is sold out`, function* () {
      const tour = yield* boat()
      yield* startCheckout(order(tour, { [first]: 1 }, "first"))
      expect(yield* Effect.flip(startCheckout(order(tour, { [second]: 1 })))).toMatchObject({ reason: "sold_out" })
    })
  }

  for (const [what, party, field] of [
    ["only infants", { tickets: { infant: 2 } }, "tickets"],
    ["no tickets", { tickets: {} }, "tickets"],
    ["a negative count", { tickets: { adult: 2, child: -1 } }, "tickets.child"],
    ["a fractional count", { tickets: { adult: 1.5 } }, "tickets.adult"],
    ["an unknown ticket", { tickets: { adult: 1, senior: 1 } }, "tickets.senior"],
    ["a ticket named like a property of every object", { tickets: { constructor: 1 } }, "tickets.constructor"],
    ["one ticket spelled twice", { tickets: { adult: 1, Adult: 1 } }, "tickets"],
    ["a quantity", { quantity: 2 }, "quantity"],
    ["both a quantity and tickets", { quantity: 1, tickets: { adult: 1 } }, "quantity"],
    ["neither", {}, "quantity"],
  ]) {
    scenario(`${what} is refused by name, with nothing held`, function* (world) {
      const tour = yield* boat()
      const before = everything(world)
      const refusal = { reason: "invalid_input", field }
      expect(yield* Effect.flip(startCheckout({ ...tour, key: "k", customerId: "c", ...party }))).toMatchObject(refusal)
      expect(yield* Effect.flip(quoteCheckout({ ...tour, ...party }))).toMatchObject(refusal)
      expect(everything(world)).toEqual(before)
    })
  }

  scenario("as a form sends it, it is the same order", function* () {
    const tour = yield* boat()
    const clean = yield* startCheckout(order(tour, { adult: 2, child: 1 }))
    const typed = yield* startCheckout(
      order({ ...tour, startTime: "1pm" }, { " Child": "1", ADULT: " 2", infant: "0" }),
    )
    expect(typed.sagaId).toBe(clean.sagaId)
  })

  scenario("a listing with no ticket types sells the standard ticket", function* () {
    const tour = yield* publishedTour()
    const quote = yield* quoteCheckout({ ...tour, quantity: 2 })
    expect(quote.tickets).toEqual([{ id: "standard", title: "Standard", count: 2, priceMinor: 2000 }])
    expect(yield* quoteCheckout({ ...tour, tickets: { standard: 2 } })).toEqual(quote)
  })

  scenario("a party that is too small or too large is refused, counting seats", function* (world) {
    const tour = yield* boat({ minQuantity: 2, maxQuantity: 3 })
    for (const tickets of [{ adult: 1, infant: 3 }, { adult: 4 }]) {
      expect(yield* Effect.flip(startCheckout(order(tour, tickets)))).toMatchObject({ reason: "party_size" })
    }
    yield* startCheckout(order(tour, { adult: 3, infant: 3 }))
    expect(world.read("experiences/harbour-tour")).toMatchObject({ ticketTypes, minQuantity: 2, maxQuantity: 3 })
  })

  scenario(
    "the same key is the same checkout with its tickets in any order, and is refused for anything else",
    function* (world) {
      const tour = yield* boat()
      const first = yield* startCheckout(order(tour, { adult: 2, child: 1 }))
      expect((yield* startCheckout(order(tour, { child: 1, adult: 2 }))).paymentIntentId).toBe(first.paymentIntentId)
      for (const other of [
        startCheckout(order(tour, { adult: 1, child: 2 })),
        bookFree(order(tour, { adult: 2, child: 1 })),
      ]) {
        expect(yield* Effect.flip(other)).toMatchObject({ reason: "key_reused" })
      }
      expect(seats(world, tour)).toEqual({ held: 3, booked: 0 })
    },
  )
})

describe("a price", () => {
  scenario("that rises between the quote and the checkout is refused, with nothing held", function* (world) {
    const tour = yield* boat()
    const { amountMinor } = yield* quoteCheckout({ ...tour, tickets: family })
    yield* updateDeparture({ ...tour, ticketPrices: { adult: 5000 } })
    expect(
      yield* Effect.flip(startCheckout({ ...order(tour, family), expectedAmountMinor: amountMinor })),
    ).toMatchObject({
      reason: "price_changed",
      detail: "The total is 12000",
      amountMinor: 12_000,
    })
    expect(seats(world, tour)).toEqual({ held: 0, booked: 0 })
  })

  scenario("that rises between the hold and the payment leaves the held price to be charged", function* (world) {
    const tour = yield* boat()
    const input = { ...order(tour, family), expectedAmountMinor: 11_000 }
    yield* startCheckout(input)
    yield* updateDeparture({ ...tour, ticketPrices: { adult: 5000 } })
    yield* pay(world, yield* startCheckout(input))
    expect(world.stripe.captures).toMatchObject([{ amount: 11_000 }])
  })

  scenario("of a departure's own stays when setAvailability leaves it out, and ends with null", function* () {
    const tour = yield* boat()
    const { listingId, date, startTime } = tour
    const offer = (more) =>
      setAvailability({ listingId, days: [{ date, departures: [{ startTime, capacity: 14, ...more }] }] })
    const adult = Effect.map(quoteCheckout({ ...tour, tickets: { adult: 1 } }), ({ amountMinor }) => amountMinor)
    yield* offer({ ticketPrices: { adult: 6000 } })
    yield* offer({})
    expect(yield* adult).toBe(6000)
    expect(yield* Effect.flip(offer({ ticketPrices: { adlut: 1 } }))).toMatchObject({
      field: "days.0.departures.0.ticketPrices.adlut",
    })
    expect(yield* Effect.flip(listingUpdate({ listingId, changes: { currency: "jpy" } }))).toMatchObject({
      field: "changes.currency",
    })
    yield* offer({ ticketPrices: null })
    expect(yield* adult).toBe(4500)
  })

  scenario("that is damaged stops the sale, and does not fall back on a cheaper one", function* (world) {
    const tour = yield* boat({ priceMinor: 0 })
    const path = `listings/${tour.listingId}/availability/${tour.date}`
    patch(world, path, {
      departures: [{ ...world.read(path).departures[0], ticketPrices: { adult: 9000, infant: null, child: "2500" } }],
    })
    expect((yield* quoteCheckout({ ...tour, tickets: { adult: 1, infant: 1 } })).amountMinor).toBe(9000)
    expect(yield* Effect.flip(quoteCheckout({ ...tour, tickets: { child: 1 } }))).toMatchObject({
      field: "tickets.child",
    })

    patch(world, `listings/${tour.listingId}`, { ticketTypes: [{ ...ticketTypes[0], priceMinor: "4500" }] })
    expect(yield* Effect.flip(bookFree({ ...tour, key: "k", customerId: "c", quantity: 14 }))).toMatchObject({
      reason: "record_undecodable",
    })
    expect(yield* findings).toMatchObject([{ kind: "catalog_refused" }])
  })

  scenario("is the listing's where ticketTypes is a field of the host's own", function* (world) {
    const tour = yield* publishedTour()
    patch(world, `listings/${tour.listingId}`, { ticketTypes: ["standing", "seated"] })
    expect((yield* buy(tour)).amountMinor).toBe(2000)
  })

  scenario("of a departure's own does not come back with a ticket type that was removed", function* () {
    const tour = yield* boat()
    const { listingId } = tour
    yield* updateDeparture({ ...tour, ticketPrices: { child: 0 } })
    yield* listingUpdate({ listingId, changes: { ticketTypes: ticketTypes.slice(0, 1) } })
    const bringBack = listingUpdate({ listingId, changes: { ticketTypes } })
    expect(yield* Effect.flip(bringBack)).toMatchObject({ field: "changes.ticketTypes" })
    yield* updateDeparture({ ...tour, ticketPrices: null })
    expect((yield* bringBack).status).toBe("IN_REVIEW")
  })

  scenario("of 0 cannot be paid by card", function* (world) {
    const tour = yield* publishedTour({ priceMinor: 0 })
    expect(yield* Effect.flip(buy(tour))).toMatchObject({ reason: "nothing_to_pay" })
    expect(seats(world, tour)).toEqual({ held: 0, booked: 0 })
  })
})

describe("a booking", () => {
  scenario("keeps its title and its tickets when the listing is edited", function* (world) {
    const tour = yield* boat()
    const checkout = yield* startCheckout(order(tour, { adult: 1 }))
    yield* listingUpdate({ listingId: tour.listingId, changes: { title: "Unreviewed", ticketTypes: null } })
    yield* pay(world, checkout)
    expect(world.read(`bookings/${checkout.sagaId}`)).toMatchObject({
      status: "CONFIRMED",
      title: "Harbour tour",
      tickets: [{ id: "adult" }],
    })
  })

  scenario("drops tickets by the seats that they were sold with, and can add none", function* (world) {
    const tour = yield* boat()
    const checkout = yield* startCheckout(order(tour, family))
    const { sagaId, paymentIntentId } = checkout
    yield* pay(world, checkout)
    const childTakesTwo = ticketTypes.map((type) => (type.id === "child" ? { ...type, seats: 2 } : type))
    yield* listingUpdate({ listingId: tour.listingId, changes: { ticketTypes: childTakesTwo } })
    yield* listingPublish({ listingId: tour.listingId })
    for (const party of [
      { tickets: { adult: 3 } },
      { tickets: { boat: 1 } },
      { tickets: { infant: 1 } },
      { quantity: 2 },
    ]) {
      expect(yield* Effect.flip(changeBooking({ sagaId, key: "k", ...party }))).toMatchObject({
        reason: "invalid_input",
      })
    }
    patch(world, `bookings/${sagaId}`, {
      tickets: world.read(`bookings/${sagaId}`).tickets.map((ticket) => ({ ...ticket, barcode: ticket.id })),
    })
    yield* changeBooking({ sagaId, key: "k", tickets: { adult: 1, child: 1 }, refundMinor: 4500 })
    expect(world.read(`bookings/${sagaId}`).tickets.map(({ barcode }) => barcode)).toEqual(["adult", "child"])
    yield* changeBooking({ sagaId, key: "same", date: tour.date })
    expect(
      yield* Effect.flip(changeBooking({ sagaId, key: "same", date: tour.date, tickets: { adult: 0 } })),
    ).toMatchObject({ reason: "key_reused" })
    expect(world.read(`bookings/${sagaId}`)).toMatchObject({
      quantity: 2,
      tickets: [
        { id: "adult", count: 1 },
        { id: "child", count: 1 },
      ],
    })
    expect(seats(world, tour)).toEqual({ held: 0, booked: 2 })
    expect(books(world, paymentIntentId).refunds).toEqual([4500])
    expect(yield* findings).toEqual([])
  })
})
