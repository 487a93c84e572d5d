/** A refund that someone makes in the Dashboard does not say what it was for, and is never matched by its amount. */
import { describe, expect } from "@effect/vitest"
import { Effect } from "effect"
import { TestClock } from "effect/testing"
import {
  acceptPayment,
  cancelBooking,
  cancelDeparture,
  inspectCheckout,
  recoverPayment,
  retryAllPayments,
  retryPayment,
} from "../../src/index.ts"
import {
  adviceOn,
  atStripe,
  balancesOn,
  books,
  expectSquare,
  openReasons,
  problemsOn,
  refund,
  signalled,
  sweeps,
  twoSeats,
  withFailedRefund,
} from "../support/money.ts"
import { queued, scenario } from "../support/scenario.ts"

const inDashboard = (intent, amount, reverseTransfer = false) =>
  atStripe((stripe) => stripe.refund(intent, amount, { reverseTransfer }))

/** A refund of 1000 has been recorded in an outage, and nothing has been sent. */
const withRefundOwed = Effect.fnUntraced(function* (world, amountMinor = 1000) {
  const booking = yield* twoSeats()
  world.stripe.failNext("retrieve", { status: 503 }, Infinity)
  yield* refund(booking.sagaId, amountMinor)
  world.heal()
  return booking
})

describe("while something is owed", () => {
  for (const [as, expected] of Object.entries({
    pays_what_is_owed: { refunds: [1000], reversed: 1000 },
    separate: { refunds: [1000, 1000], reversed: 2000 },
  })) {
    scenario(`an operator is asked, and ${as} gives the right total`, function* (world) {
      const booking = yield* withRefundOwed(world)
      const { sagaId, intent } = booking
      yield* inDashboard(intent, 1000, true)
      yield* sweeps(world)
      expect(books(world, intent).refunds).toEqual([1000])
      expect(signalled(world)).toEqual(["refund_unexplained"])
      expect(yield* adviceOn(sagaId)).toMatchObject({ command: "accept", as: null })

      yield* acceptPayment({ sagaId, as })
      yield* expectSquare(booking, expected)
    })
  }

  scenario("nothing more is sent or decided until they answer", function* (world) {
    const { sagaId, intent } = yield* withFailedRefund()
    yield* inDashboard(intent, 700)
    const commands = [
      refund(sagaId, 100, { key: "more" }),
      cancelBooking({ sagaId, cause: "customer", refundMinor: 100 }),
      retryPayment({ sagaId }),
      recoverPayment({ sagaId }),
      acceptPayment({ sagaId, problem: "refund_failed", as: "given_up" }),
    ]
    for (const command of commands) expect((yield* Effect.flip(command)).reason).toBe("refund_unexplained")
    yield* Effect.andThen(retryAllPayments(), sweeps(world))
    expect(books(world, intent)).toMatchObject({ refunds: [700], reversed: 1000 })
  })

  scenario("a second one is not decided before the first, even if it is all that is left", function* (world) {
    const booking = yield* withRefundOwed(world)
    const { sagaId, intent } = booking
    yield* inDashboard(intent, 1000)
    yield* inDashboard(intent, 3000, true)
    const [first, second] = (yield* inspectCheckout({ sagaId })).problems
    const outOfTurn = acceptPayment({ sagaId, problem: second.key, as: "separate" })
    expect((yield* Effect.flip(outOfTurn)).reason).toBe("refund_unexplained")
    yield* acceptPayment({ sagaId, problem: first.key, as: "pays_what_is_owed" })
    yield* acceptPayment({ sagaId, problem: second.key, as: "separate" })
    yield* expectSquare(booking, { refunds: [1000, 3000], reversed: 4000 })
  })

  scenario("a repeat of one that has failed meanwhile is asked about too, and is not sent again", function* (world) {
    const booking = yield* withRefundOwed(world, 500)
    const { sagaId, intent } = booking
    yield* inDashboard(intent, 1000)
    yield* atStripe((stripe) => stripe.failRefund(intent))
    yield* inDashboard(intent, 1500)
    const [first, second] = (yield* inspectCheckout({ sagaId })).problems
    yield* acceptPayment({ sagaId, problem: first.key, as: "separate" })
    yield* acceptPayment({ sagaId, problem: second.key, as: "pays_what_is_owed" })
    yield* recoverPayment({ sagaId })
    yield* expectSquare(booking, { refunds: [1500], reversed: 1500 })
  })

  scenario("the question stays even if that refund fails", function* () {
    const booking = yield* withFailedRefund()
    const { sagaId, intent } = booking
    yield* inDashboard(intent, 1000)
    yield* atStripe((stripe) => stripe.failRefund(intent))
    yield* acceptPayment({ sagaId, problem: "refund_unexplained", as: "pays_what_is_owed" })
    expect(yield* problemsOn(sagaId)).toEqual([["refund_failed", 1000]])
    yield* retryPayment({ sagaId })
    yield* expectSquare(booking, { refunds: [1000], reversed: 1000 })
  })

  scenario("pays_what_is_owed is refused while our own attempt may still land", function* (world) {
    const booking = yield* twoSeats()
    const { sagaId, intent } = booking
    world.stripe.failNext("refund", { status: 500, stored: true })
    yield* refund(sagaId, 1000)
    yield* inDashboard(intent, 1000)
    const answer = acceptPayment({ sagaId, as: "pays_what_is_owed" })
    expect((yield* Effect.flip(answer)).detail).toContain("Stripe may still make a refund")
    yield* Effect.andThen(TestClock.adjust("1 day"), answer)
    yield* expectSquare(booking, { refunds: [1000], reversed: 1000 })
  })

  scenario("it pays the oldest promise first, and any excess is separate money", function* (world) {
    const { sagaId, intent } = yield* withRefundOwed(world, 600)
    yield* inDashboard(intent, 1000)
    yield* acceptPayment({ sagaId, as: "pays_what_is_owed" })
    expect(books(world, intent)).toMatchObject({ refunds: [1000], reversed: 600 })
    expect(yield* problemsOn(sagaId)).toEqual([["transfer_not_reversed", 400]])
  })

  scenario("what it leaves unpaid is sent", function* (world) {
    const booking = yield* withRefundOwed(world)
    yield* inDashboard(booking.intent, 700)
    yield* acceptPayment({ sagaId: booking.sagaId, as: "pays_what_is_owed" })
    yield* expectSquare(booking, { refunds: [700, 300], reversed: 1000 })
  })

  scenario("a promise that no longer fits is sent as far as the payment has room", function* (world) {
    const booking = yield* withRefundOwed(world, 3000)
    yield* inDashboard(booking.intent, 2000, true)
    yield* acceptPayment({ sagaId: booking.sagaId, as: "separate" })
    yield* expectSquare(booking, { refunds: [2000, 2000], reversed: 4000 })
  })
})

describe("nobody is asked", () => {
  scenario("when a canceled departure is refunded by hand in an outage", function* (world) {
    const booking = yield* twoSeats()
    world.stripe.failNext("retrieve", { status: 503 }, Infinity)
    yield* cancelDeparture(booking.tour)
    world.heal()
    yield* inDashboard(booking.intent, 4000)
    yield* expectSquare(booking, { refunds: [4000], reversed: 4000 })
    expect(signalled(world)).toEqual([])
  })

  scenario("when only a part of it is, since the customer ends with everything either way", function* (world) {
    const booking = yield* twoSeats()
    world.stripe.failNext("retrieve", { status: 503 }, Infinity)
    yield* cancelDeparture(booking.tour)
    world.heal()
    yield* inDashboard(booking.intent, 1500, true)
    yield* expectSquare(booking, { refunds: [1500, 2500], reversed: 4000 })
    expect(signalled(world)).toEqual([])
  })

  scenario("when the refund is older than the promise, although it is read later", function* (world) {
    const booking = yield* twoSeats()
    const { sagaId, intent } = booking
    world.stripe.refund(intent, 1000)
    world.drop("webhooks")
    yield* TestClock.adjust("1 second")
    world.stripe.failNext("retrieve", { status: 503 }, Infinity)
    yield* cancelBooking({ sagaId, cause: "customer", refundMinor: 1000 })
    yield* sweeps(world, 6)
    expect(yield* openReasons).toEqual(["refund_stalled"])
    world.heal()
    yield* retryPayment({ sagaId })
    yield* expectSquare(booking, { refunds: [1000, 1000], reversed: 2000 })
  })
})

scenario("a refund that was made in the same second as the promise may be for it", function* (world) {
  const { sagaId, intent } = yield* twoSeats()
  world.stripe.refund(intent, 1000)
  world.drop("webhooks")
  yield* TestClock.adjust("900 millis")
  world.stripe.failNext("retrieve", { status: 503 })
  yield* refund(sagaId, 1000)
  expect(yield* problemsOn(sagaId)).toEqual([["refund_unexplained", 1000]])
})

describe("one that pays what is owed takes over its bearer", () => {
  scenario("with a reversal of its own, the organization has paid twice", function* () {
    const { sagaId, intent } = yield* withFailedRefund()
    yield* inDashboard(intent, 1000, true)
    expect(yield* problemsOn(sagaId)).not.toContainEqual(["organization_overcharged", 1000])
    yield* acceptPayment({ sagaId, problem: "refund_unexplained", as: "pays_what_is_owed" })
    expect(yield* problemsOn(sagaId)).toEqual([["organization_overcharged", 1000]])
  })

  scenario("the platform's refund stays the platform's", function* () {
    const booking = yield* withFailedRefund(1000, { borneBy: "platform" })
    yield* inDashboard(booking.intent, 1000)
    yield* acceptPayment({ sagaId: booking.sagaId, problem: "refund_unexplained", as: "pays_what_is_owed" })
    yield* expectSquare(booking, { refunds: [1000], reversed: 0 })
    expect(yield* balancesOn(booking.sagaId)).toMatchObject({ borneByPlatformMinor: 1000 })
  })
})

scenario("after a part capture is accepted, a refund of the size of the rest is a refund", function* (world) {
  const { id: sagaId, intent } = yield* queued({ priceMinor: 4000 })
  yield* atStripe((stripe) => stripe.capture(intent, 3000))
  yield* acceptPayment({ sagaId })
  yield* inDashboard(intent, 1000)
  expect(world.read(`bookings/${sagaId}`)).toMatchObject({ status: "CONFIRMED", paidMinor: 3000, refundedMinor: 1000 })
  expect(yield* problemsOn(sagaId)).toEqual([["transfer_not_reversed", 1000]])
})
