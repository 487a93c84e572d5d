/** A payment that is not square always has a problem or a finding that says why, and its booking shows how it stands. */
import { describe, expect } from "@effect/vitest"
import { Effect } from "effect"
import {
  acceptPayment,
  cancelBooking,
  changeBooking,
  checkRecords,
  inspectCheckout,
  retryPayment,
} from "../../src/index.ts"
import {
  adviceOn,
  atStripe,
  books,
  expectSquare,
  findings,
  openReasons,
  problemsOn,
  refund,
  signalled,
  sweeps,
  twoSeats,
  withFailedRefund,
} from "../support/money.ts"
import { day, now, patch, scenario, seats, waiting } from "../support/scenario.ts"

describe("a refund that Stripe holds", () => {
  scenario("for lack of funds is refund_delayed, cannot be accepted, and closes when it goes", function* (world) {
    const booking = yield* twoSeats()
    const { sagaId } = booking
    world.stripe.isPlatformShort = true
    yield* refund(sagaId, 1000)
    expect(signalled(world)).toEqual(["refund_delayed"])
    expect((yield* inspectCheckout({ sagaId })).problems).toMatchObject([
      { reason: "refund_delayed", amountMinor: 1000, deadline: now + 45 * day, commands: [] },
    ])
    expect(yield* adviceOn(sagaId)).toMatchObject({ first: "top_up", command: null })
    expect(yield* Effect.flip(acceptPayment({ sagaId }))).toMatchObject({ reason: "not_applicable" })

    world.stripe.completeRefunds()
    yield* expectSquare(booking, { refunds: [1000], reversed: 1000 })
  })

  scenario("for the customer's action is refund_delayed, and then refund_failed if it expires", function* (world) {
    const { sagaId, intent } = yield* twoSeats()
    world.stripe.refundsNeedAction = true
    yield* refund(sagaId, 1000)
    expect(yield* adviceOn(sagaId)).toMatchObject({ first: "wait", command: null })
    yield* atStripe((stripe) => stripe.failRefund(intent))
    expect(signalled(world)).toEqual(["refund_delayed", "refund_failed"])
    expect(yield* problemsOn(sagaId)).toEqual([["refund_failed", 1000]])
  })
})

describe("a record of what is owed that is damaged is never read as absent", () => {
  const damages = {
    "a list of another type": (record) => ({ ...record, decisions: "none" }),
    "a promise that is gone": (record) => ({ ...record, decisions: [] }),
    "an amount as text": (record) => ({ ...record, decisions: [{ ...record.decisions[0], amountMinor: "1000" }] }),
    "no format": ({ format: _, ...record }) => record,
    "a format from the future": (record) => ({ ...record, format: 4 }),
    "a refund that does not exist": (record) => ({ ...record, rowIds: ["gone"] }),
    "something else altogether": () => "paid",
  }
  for (const [name, damage] of Object.entries(damages)) {
    scenario(`${name} blocks settlement until it is repaired`, function* (world) {
      const booking = yield* twoSeats()
      const { sagaId, intent } = booking
      world.stripe.failNext("retrieve", { status: 503 }, Infinity)
      yield* refund(sagaId, 1000)
      world.heal()
      const { moneyBack } = world.read(`paymentSagas/${sagaId}`)
      patch(world, `paymentSagas/${sagaId}`, { moneyBack: damage(moneyBack) })

      yield* sweeps(world)
      expect(yield* openReasons).toEqual(["settlement_blocked"])
      expect((yield* checkRecords()).findings).toMatchObject([{ kind: "record_damaged" }])
      expect((yield* Effect.flip(refund(sagaId, 500, { key: "more" }))).reason).toBe("record_undecodable")
      expect(books(world, intent).refunds).toEqual([])

      patch(world, `paymentSagas/${sagaId}`, { moneyBack })
      yield* expectSquare(booking, { refunds: [1000], reversed: 1000 })
    })
  }
})

describe("check --stripe", () => {
  scenario("finds a fee row that has been edited", function* (world) {
    const { sagaId } = yield* twoSeats()
    patch(world, `fees/${sagaId}`, { amountMinor: 40 })
    expect(yield* findings).toEqual([
      { kind: "fee_mismatch", path: `fees/${sagaId}`, detail: "says 40 usd, and Stripe took 400 usd" },
    ])
  })

  scenario("finds a fee that was refunded by hand, until retry has recorded it", function* (world) {
    const { sagaId, intent } = yield* twoSeats()
    yield* atStripe((stripe) => stripe.refundFee(intent))
    expect(yield* findings).toMatchObject([{ kind: "stripe_mismatch", path: `bookings/${sagaId}` }])
    yield* retryPayment({ sagaId })
    expect(world.read(`paymentSagas/${sagaId}`).transfer).toMatchObject({ feeRefundedMinor: 400 })
    expect(yield* findings).toEqual([])
  })

  scenario("finds a refund that is owed before any problem is open about it", function* (world) {
    const { sagaId } = yield* twoSeats()
    world.stripe.failNext("refund", { status: 503 })
    yield* refund(sagaId, 1000)
    world.drop("webhooks")
    expect(yield* findings).toMatchObject([{ kind: "money_owed", detail: expect.stringContaining("customer 1000") }])
  })
})

describe("a booking", () => {
  scenario("that was paid and canceled with nothing back differs from an unpaid one by paidMinor", function* (world) {
    const ids = [(yield* twoSeats()).sagaId, (yield* waiting({ listingId: "other", slug: "other" })).id]
    for (const sagaId of ids) yield* cancelBooking({ sagaId, cause: "customer", refundMinor: 0 })
    expect(ids.map((id) => world.read(`bookings/${id}`))).toMatchObject([
      { status: "CANCELED", paidMinor: 4000, refundOwedMinor: 0 },
      { status: "CANCELED", paidMinor: 0, refundOwedMinor: 0 },
    ])
  })

  scenario("from before these fields gains them when it is next written", function* (world) {
    const { sagaId } = yield* twoSeats()
    const { paidMinor: _, refundOwedMinor: __, dispute: ___, ...older } = world.read(`bookings/${sagaId}`)
    world.write(`bookings/${sagaId}`, older)
    yield* changeBooking({ sagaId, key: "fewer", quantity: 1 })
    expect(world.read(`bookings/${sagaId}`)).toMatchObject({ paidMinor: 4000, refundOwedMinor: 0, dispute: null })
  })

  scenario("keeps a host's own dispute field of another shape", function* (world) {
    const { sagaId, intent } = yield* twoSeats()
    patch(world, `bookings/${sagaId}`, { dispute: { ticket: 7 } })
    yield* atStripe((stripe) => stripe.dispute(intent))
    expect(world.read(`bookings/${sagaId}`).dispute).toEqual({ ticket: 7 })
    expect(yield* openReasons).toEqual(["disputed"])
  })

  scenario("is not ended by a change, even one that refunds everything", function* (world) {
    const booking = yield* twoSeats()
    yield* changeBooking({ sagaId: booking.sagaId, key: "fewer", quantity: 1, refundMinor: "all" })
    yield* expectSquare(booking, { refunds: [4000] })
    expect(world.read(`bookings/${booking.sagaId}`).status).toBe("CONFIRMED")
    expect(seats(world, booking.tour)).toEqual({ held: 0, booked: 1 })
  })

  scenario("shows what its customer is owed until it is sent", function* (world) {
    const { sagaId } = yield* withFailedRefund()
    expect(world.read(`bookings/${sagaId}`)).toMatchObject({ paidMinor: 4000, refundedMinor: 0, refundOwedMinor: 1000 })
    yield* retryPayment({ sagaId })
    expect(world.read(`bookings/${sagaId}`)).toMatchObject({ paidMinor: 4000, refundedMinor: 1000, refundOwedMinor: 0 })
  })
})
