/**
 * A season in the example app, on what `npm run dev` starts. Everything goes through its callables and the fake
 * Stripe's API. The only raw writes are to `organizations`, which is the host's own collection.
 */
import { describe, expect, it } from "@effect/vitest"
import { call } from "../support/emulator.ts"
import { terminal } from "../support/process.ts"
import { dateAfter } from "../support/seeds.ts"
import { eventually, runningDev } from "./dev.ts"

const { store } = runningDev()
const { put, read } = store
const [soon, peak, later] = [3, 4, 30].map((days) => dateAfter(Date.now(), days))

const pay = async ({ paymentIntentId, clientSecret }, payment_method: string) => {
  const body = new URLSearchParams({ client_secret: clientSecret, payment_method })
  return (
    await fetch(`${store.env.STRIPE_API_URL}/v1/payment_intents/${paymentIntentId}/confirm`, { method: "POST", body })
  ).status
}

describe.each([
  { listingId: "tagus-sail", currency: "EUR", timeZone: "Europe/Lisbon", total: "€110.00" },
  { listingId: "bay-cruise", currency: "USD", timeZone: "America/Los_Angeles", total: "$110.00" },
  { listingId: "sumida-boat", currency: "JPY", timeZone: "Asia/Tokyo", total: "¥11,000" },
])("an organization that sells in $currency", ({ listingId, currency, timeZone, total }) => {
  const [staff, parent] = [{ sub: `staff-${currency}`, organizationId: currency }, { sub: `parent-${currency}` }]
  const [first, second] = [soon, later].map((date) => ({ listingId, date, startTime: "9:30" }))
  const tickets = { adult: 2, child: 1, infant: 1 }
  const seatsLeft = async () =>
    (await call("calendar", null, { listingId, from: soon, to: later })).map(
      ({ remainingCapacity }) => remainingCapacity,
    )
  let sagaId

  it("puts a listing on sale, and its calendar shows the seats and the peak price", async () => {
    await put(`organizations/${currency}`, {
      verified: true,
      payoutsEnabled: true,
      stripeAccountId: `acct_${currency}`,
    })
    const ticketTypes = [
      { id: "adult", title: "Adult", priceMinor: 4500 },
      { id: "child", title: "Child", priceMinor: 2000 },
      { id: "infant", title: "Infant", priceMinor: 0, seats: 0 },
    ]
    await call("createListing", staff, {
      listingId,
      slug: listingId,
      title: "On the water",
      summary: "",
      priceMinor: 4500,
      currency,
      timeZone,
      ticketTypes,
    })
    const days = [
      { date: soon, departures: [{ startTime: "9:30", capacity: 14 }] },
      { date: peak, departures: [{ startTime: "9:30", capacity: 14, ticketPrices: { adult: 5000 } }] },
      { date: later, departures: [{ startTime: "9:30", capacity: 4 }] },
    ]
    await call("setDepartures", staff, { listingId, days })
    await call("publishListing", { sub: "reviewer", reviewer: true }, { listingId })
    expect(await call("calendar", null, { listingId, from: soon, to: later })).toMatchObject([
      { status: "AVAILABLE", remainingCapacity: 14, ticketPrices: { adult: 4500 } },
      { status: "AVAILABLE", remainingCapacity: 14, ticketPrices: { adult: 5000 } },
      { status: "AVAILABLE", remainingCapacity: 4, ticketPrices: { adult: 4500 } },
    ])
  })

  it("sells to a family, whose confirmation is built from the event and the booking alone", async () => {
    const { amountMinor } = await call("quote", null, { ...first, tickets })
    const checkout = await call("checkOut", parent, {
      ...first,
      key: "k",
      tickets,
      expectedAmountMinor: amountMinor,
      details: { pickUp: "Pier 2" },
    })
    sagaId = checkout.sagaId
    expect(await pay(checkout, "pm_card_chargeDeclined")).toBe(402)
    expect(await pay(checkout, "pm_card_visa")).toBe(200)
    const { reference } = await read(`bookings/${sagaId}`)
    await eventually(() => read(`mailQueue/booking-confirmed-${sagaId}`), {
      text: `Booking ${reference}: On the water, ${soon} at 09:30\n2 x Adult\n1 x Child\n1 x Infant\nTotal ${total}`,
    })
  })

  it("sells a walk-up, and has both on its manifest, which only its own staff can read", async () => {
    await call("sellAtTheDesk", staff, { ...first, key: "w1", tickets: { adult: 1 } })
    expect(await call("manifest", staff, first)).toMatchObject([
      { sagaId, quantity: 3, details: { pickUp: "Pier 2" } },
      { quantity: 1, noCard: "external" },
    ])
    for (const name of ["manifest", "sellAtTheDesk"])
      expect((await call(name, parent, first)).status).toBe("PERMISSION_DENIED")
  })

  it("lets the family move to next month, but not to the peak date or with a refund of their own choosing", async () => {
    const move = { sagaId, key: "m", date: later, refundMinor: "all" }
    expect((await call("moveBooking", { sub: "stranger" }, move)).status).toBe("PERMISSION_DENIED")
    expect((await call("moveBooking", parent, { ...move, date: peak, override: true })).details).toMatchObject({
      reason: "payment_required",
    })
    expect(await call("moveBooking", parent, move)).toMatchObject({ booking: "CONFIRMED", refund: null })
    expect(await seatsLeft()).toEqual([13, 14, 1])
    expect((await call("checkOut", { sub: "late" }, { ...second, key: listingId, tickets })).details).toMatchObject({
      reason: "sold_out",
    })
  })

  it("lets them cancel once, with half back as if they had not moved", async () => {
    expect(await call("cancelMyBooking", parent, { sagaId })).toMatchObject({
      booking: "CANCELED",
      refund: { amountMinor: 5500, sent: true },
    })
    expect(await call("cancelMyBooking", parent, { sagaId })).toEqual({ booking: "CANCELED", refund: null })
    expect((await read(`paymentSagas/${sagaId}`)).transfer).toMatchObject({
      reversedMinor: 5500,
      feeRefundedMinor: 550,
    })
    expect(await seatsLeft()).toEqual([13, 14, 4])
  })
})

it("ends with nothing for an operator, and with books that agree with Stripe's", async () => {
  const { withKey } = terminal(store)
  await eventually(() => withKey("check", "--stripe"), { code: 0 })
  expect((await withKey("status")).code).toBe(0)
})
