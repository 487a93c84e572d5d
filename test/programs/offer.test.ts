/** What a listing offers is what can be bought, in the order, the calendar and the catalogue alike. */
import { describe, expect, it } from "@effect/vitest"
import { Effect, Result } from "effect"
import { checkParty, priceOf } from "../../src/domain/booking/price.ts"
import { saleRulesOf, ticketTypesOf } from "../../src/domain/catalog/offer.ts"
import {
  bookFree,
  findBookings,
  formatMoney,
  getAvailability,
  inspectCheckout,
  keywordsOf,
  listingPublish,
  listingUpdate,
  quoteCheckout,
  recordExternalBooking,
  setAvailability,
  startCheckout,
  updateDeparture,
  cancelBooking,
} from "../../src/index.ts"
import { publishedTour } from "../../src/testing.ts"
import { Dice } from "../../src/testing/simulator/platform/dice.ts"
import { boat, order } from "../support/boat.ts"
import { book, sent, twoSeats } from "../support/money.ts"
import { buy, patch, scenario } from "../support/scenario.ts"

const adult = { id: "adult", title: "Adult", priceMinor: 3000 }
const small = { id: "small", title: "Under six", priceMinor: 0 }
const shown = (world) => world.read("experiences/harbour-tour")

describe("a ticket type", () => {
  scenario("that is free beside priced ones is sold only with one, except to a walk-up", function* () {
    const tour = yield* boat({
      ticketTypes: [adult, small, { id: "lunch", title: "Lunch", priceMinor: 900, seats: 0 }],
    })
    const refusal = { reason: "unaccompanied", field: "tickets.small" }
    expect(yield* Effect.flip(bookFree(order(tour, { small: 14 })))).toMatchObject(refusal)
    expect(yield* Effect.flip(startCheckout(order(tour, { small: 13, lunch: 1 })))).toMatchObject(refusal)
    expect((yield* quoteCheckout({ ...tour, tickets: { adult: 1, small: 2 } })).amountMinor).toBe(3000)
    yield* recordExternalBooking(order(tour, { small: 2 }))
  })

  scenario("that is free needs nobody if only an extra with no seat has a price", function* (world) {
    const tour = yield* boat({ ticketTypes: [small, { id: "lunch", title: "Lunch", priceMinor: 900, seats: 0 }] })
    const { sagaId } = yield* bookFree(order(tour, { small: 2 }))
    expect(world.read(`bookings/${sagaId}`).status).toBe("CONFIRMED")
  })

  scenario("can need company although it has a price, and can be limited in one order", function* () {
    const tour = yield* boat({
      ticketTypes: [adult, { id: "child", title: "Child", priceMinor: 500, accompanied: true, maxCount: "2" }],
    })
    const refusalOf = (tickets) => Effect.flip(quoteCheckout({ ...tour, tickets }))
    expect(yield* refusalOf({ child: 1 })).toMatchObject({ reason: "unaccompanied" })
    expect(yield* refusalOf({ adult: 1, child: 3 })).toMatchObject({ reason: "party_size", field: "tickets.child" })
    yield* recordExternalBooking(order(tour, { child: 3 }))
  })

  scenario("may have an id of 100 characters", function* () {
    const id = `unit_${"a".repeat(95)}`
    const tour = yield* boat({ ticketTypes: [{ ...adult, id }] })
    expect((yield* quoteCheckout({ ...tour, tickets: { [id]: 1 } })).tickets).toMatchObject([{ id }])
    const longer = { listingId: tour.listingId, changes: { ticketTypes: [{ ...adult, id: `${id}a` }] } }
    expect((yield* Effect.flip(listingUpdate(longer))).field).toBe("changes.ticketTypes.0.id")
  })

  scenario("cannot make a listing that takes no order at all", function* () {
    const { listingId } = yield* publishedTour()
    for (const changes of [
      { ticketTypes: [{ ...adult, accompanied: true }] },
      { ticketTypes: [{ ...adult, maxCount: 2 }], minQuantity: 3 },
      { ticketTypes: [{ ...adult, seats: 4 }], maxQuantity: 3 },
    ])
      expect((yield* Effect.flip(listingUpdate({ listingId, changes }))).reason).toBe("invalid_input")
  })
})

it("the least order of a listing is the smallest that it really takes", () => {
  const dice = new Dice(1)
  for (let round = 0; round < 500; round++) {
    const ticketTypes = ["a", "b", "c"].map((id) => ({
      id,
      title: id,
      priceMinor: dice.pick([0, 1000]),
      seats: dice.pick([0, 1, 2, 3, 5]),
      accompanied: dice.pick([null, true, false]),
      maxCount: dice.pick([null, 1, 2]),
    }))
    const listing = { ticketTypes, minQuantity: dice.pick([null, 2, 4, 7]), maxQuantity: dice.pick([null, 7, 8]) }
    const counts = [0, 1, 2, 3, 4, 5, 6, 7]
    const sizes = counts
      .flatMap((a) => counts.flatMap((b) => counts.map((c) => priceOf(listing, {}, { tickets: { a, b, c } }))))
      .flatMap((price) =>
        Result.isSuccess(price) && Result.isSuccess(checkParty(listing, ticketTypesOf(listing), price.success.lines))
          ? price.success.quantity
          : [],
      )
    expect(saleRulesOf(listing).leastSeats, JSON.stringify(listing)).toBe(Math.min(...sizes))
  }
})

describe("the catalogue", () => {
  scenario(
    "moves on when one seat is left and the least order is two, and comes back with the seats",
    function* (world) {
      const tour = yield* publishedTour({ minQuantity: 2, capacity: 3 })
      const { listingId } = tour
      yield* setAvailability({
        listingId,
        days: [{ date: "2026-04-02", departures: [{ startTime: "13:00", capacity: 6 }] }],
      })
      const { sagaId } = yield* book(tour, "customer", { quantity: 2 })
      expect(shown(world)).toMatchObject({ serviceDate: "2026-04-02", remainingCapacity: 6 })
      expect(yield* getAvailability({ listingId, from: tour.date, to: tour.date })).toMatchObject([
        { status: "SOLD_OUT", remainingCapacity: 1 },
      ])
      yield* Effect.andThen(cancelBooking({ sagaId, cause: "customer", refundMinor: 0 }), world.deliver)
      expect(shown(world)).toMatchObject({ serviceDate: tour.date, remainingCapacity: 3 })
    },
  )

  scenario(
    "shows the first ticket that can be bought alone, at the price of the departure that it shows",
    function* (world) {
      const tour = yield* boat({ priceMinor: 3000, ticketTypes: [small, adult] })
      const { listingId } = tour
      const pricesAfter = (program) =>
        Effect.map(Effect.andThen(program, world.deliver), () => [
          shown(world).priceMinor,
          world.read("searchProjection/harbour-tour").priceMinor,
        ])
      yield* listingUpdate({ listingId, changes: { ticketTypes: [small, { ...adult, priceMinor: 3900 }] } })
      expect(yield* pricesAfter(listingPublish({ listingId }))).toEqual([3900, 3900])
      expect(yield* pricesAfter(updateDeparture({ ...tour, ticketPrices: { adult: 4800 } }))).toEqual([4800, 4800])
      expect(yield* pricesAfter(updateDeparture({ ...tour, closed: true }))).toEqual([3900, 3900])
    },
  )
})

it.each([
  ["کیش", "كيش"],
  ["۳", "3"],
  ["٣ ساعات", "3 ساعات"],
  ["१०", "10"],
  ["イルカウォッチング", "いるか"],
  ["ｲﾙｶ", "イルカ"],
])("a search finds %s by %s", (text, typed) => {
  expect(keywordsOf(text)).toContain(keywordsOf(typed)[0])
})

describe("an amount", () => {
  it.each([
    [990_000, "huf", "HUF 9,900"],
    [990_050, "HUF", "HUF 9,900.50"],
    [1_299_000, "isk", "ISK 12,990"],
    [500_000, "ugx", "UGX 5,000"],
    [11_000, "jpy", "¥11,000"],
    [5120, "kwd", "KWD 5.120"],
    [45, " EUR ", "€0.45"],
    [-4000, "usd", "-$40.00"],
  ])("of %i %s is %s", (amountMinor, currency, text) => {
    // Whether a whole amount of forints has ".00" depends on the runtime's copy of the locale data.
    expect(
      formatMoney(amountMinor, currency)
        .replace("\u00a0", " ")
        .replace(/^(HUF .*)\.00$/, "$1"),
    ).toBe(text)
  })

  it("is written for a locale, and never from a fraction", () => {
    expect(formatMoney(123_456, "eur", "de")).toBe("1.234,56\u00a0€")
    expect(() => formatMoney(0.45, "eur")).toThrow("whole number")
  })

  scenario("that Stripe cannot charge in ISK is refused wherever a price is given", function* () {
    const [tour, inDollars] = [
      yield* publishedTour({ currency: "ISK", priceMinor: 1_299_000 }),
      yield* publishedTour({ slug: "other", priceMinor: 12_990 }),
    ]
    const { listingId, date } = tour
    const ticketPrices = { standard: 12_990 }
    const refusals = yield* Effect.forEach(
      [
        listingUpdate({ listingId, changes: { priceMinor: 12_990 } }),
        listingUpdate({ listingId, changes: { ticketTypes: [adult, { ...small, priceMinor: 50 }] } }),
        listingUpdate({ listingId: inDollars.listingId, changes: { currency: "isk" } }),
        updateDeparture({ ...tour, ticketPrices }),
        setAvailability({
          listingId,
          days: [{ date, departures: [{ startTime: "13:00", capacity: 5, ticketPrices }] }],
        }),
      ],
      Effect.flip,
    )
    expect(refusals.map(({ field }) => field)).toEqual([
      "priceMinor",
      "ticketTypes.1.priceMinor",
      "priceMinor",
      "ticketPrices.standard",
      "days.0.departures.0.ticketPrices.standard",
    ])
    expect((yield* Effect.exit(publishedTour({ slug: "new", currency: "ugx", priceMinor: 12_990 })))._tag).toBe(
      "Failure",
    )
  })

  scenario("has its fee rounded down to a whole króna", function* (world) {
    yield* buy(yield* publishedTour({ currency: "isk", priceMinor: 1_299_500 }))
    expect(sent(world, "create")[0].parameters.application_fee_amount).toBe(129_900)
  })
})

describe("a booking is found", () => {
  scenario("by its reference as a caller would say it, in any status", function* (world) {
    const { sagaId } = yield* twoSeats()
    yield* cancelBooking({ sagaId, cause: "customer", refundMinor: 0 })
    const { reference } = world.read(`bookings/${sagaId}`)
    const bare = reference.replace("-", "")
    for (const typed of [
      reference,
      ` ${bare.toLowerCase()} `,
      Array.from(bare).join(" "),
      reference.replace("-", " – "),
      `#${reference}`,
    ]) {
      expect(yield* findBookings({ reference: typed })).toMatchObject([{ sagaId, status: "CANCELED" }])
      expect((yield* inspectCheckout({ sagaId: typed })).sagaId).toBe(sagaId)
    }
    expect(yield* findBookings({ reference: "2222-2222" })).toEqual([])
    expect(yield* Effect.flip(findBookings({ reference: "K7QM" }))).toMatchObject({
      reason: "invalid_input",
      field: "reference",
    })
  })

  scenario("by its intent's id", function* () {
    const { sagaId, intent } = yield* twoSeats()
    expect((yield* inspectCheckout({ sagaId: intent })).sagaId).toBe(sagaId)
    expect((yield* Effect.flip(inspectCheckout({ sagaId: "pi_unknown" }))).reason).toBe("checkout_not_found")
  })

  scenario("together with another that shares its reference, and inspect then picks neither", function* (world) {
    const first = yield* twoSeats()
    const second = yield* book(first.tour, "other")
    const { reference } = world.read(`bookings/${first.sagaId}`)
    patch(world, `bookings/${second.sagaId}`, { reference })
    expect(yield* findBookings({ reference })).toHaveLength(2)
    const { detail } = yield* Effect.flip(inspectCheckout({ sagaId: reference }))
    for (const { sagaId } of [first, second]) expect(detail).toContain(sagaId)
  })
})

scenario("an unknown name with a newline or an escape in it is escaped and cut short", function* () {
  const tour = yield* boat()
  const name = `x\n\u001b[2J${"😀".repeat(500)}`
  for (const more of [{ [name]: 1 }, { tickets: { [name]: 1 } }, { tickets: { [name]: "many" } }]) {
    const { reason, field, message, stack } = yield* Effect.flip(
      startCheckout({ ...order(tour, { adult: 1 }), ...more }),
    )
    expect(reason).toBe("invalid_input")
    expect(`${field}${message}`).toMatch(/^[^\p{Cc}\p{Cs}]{1,400}$/u)
    expect(stack).not.toContain("\u001b")
  }
})
