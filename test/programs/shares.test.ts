/** The organization bears its share and no more. Its balance has a sign. */
import { describe, expect } from "@effect/vitest"
import { Effect } from "effect"
import { TestClock } from "effect/testing"
import { acceptPayment, inspectCheckout, recoverPayment, retryPayment } from "../../src/index.ts"
import {
  adviceOn,
  atStripe,
  balancesOn,
  books,
  expectSquare,
  findings,
  openReasons,
  problemsOn,
  refund,
  signalled,
  sweeps,
  twoSeats,
} from "../support/money.ts"
import { day, rows, scenario, sweepAfter, waiting } from "../support/scenario.ts"

const loseDispute = (intent, { amount, returned } = {}) =>
  atStripe((stripe) => stripe.dispute(intent, { amount }) && stripe.closeDispute(intent, "lost", { returned }))

scenario("its share is taken back before the refund is sent", function* (world) {
  const { sagaId } = yield* twoSeats()
  yield* refund(sagaId, 1000)
  const moves = world.stripe.requests.filter(({ operation }) => operation === "reverse" || operation === "refund")
  expect(moves.map(({ operation }) => operation)).toEqual(["reverse", "refund"])
})

describe("a waiver", () => {
  const withWaivedRefund = Effect.fnUntraced(function* (world) {
    const booking = yield* twoSeats()
    world.stripe.shortAccounts.add("acct_harbour")
    yield* refund(booking.sagaId, 1000)
    yield* sweepAfter(world, "25 hours")
    yield* acceptPayment({ sagaId: booking.sagaId })
    world.stripe.shortAccounts.clear()
    return booking
  })

  scenario("does not pass to another refund when its own fails and is given up", function* (world) {
    const booking = yield* withWaivedRefund(world)
    const { sagaId, intent } = booking
    yield* refund(sagaId, 1500, { key: "other" })
    yield* atStripe((stripe) => stripe.failRefund(intent, stripe.intent(intent).refunds[0].id))
    yield* acceptPayment({ sagaId, as: "given_up" })
    yield* expectSquare(booking, { refunds: [1500], reversed: 1500 })
  })

  scenario("still holds when its own refund fails and is sent again", function* (world) {
    const booking = yield* withWaivedRefund(world)
    yield* atStripe((stripe) => stripe.failRefund(booking.intent))
    yield* retryPayment({ sagaId: booking.sagaId })
    yield* expectSquare(booking, { refunds: [1000], reversed: 0 })
    expect(yield* balancesOn(booking.sagaId)).toMatchObject({ borneByPlatformMinor: 1000 })
  })
})

describe("a reversal by hand", () => {
  scenario("pays for a Dashboard refund, and not for a promise that is younger than it", function* (world) {
    const booking = yield* twoSeats()
    const { sagaId, intent } = booking
    yield* atStripe((stripe) => stripe.refund(intent, 500, { reverseTransfer: false }))
    world.stripe.reverseTransfer(intent, 500)
    yield* TestClock.adjust("1 second")
    world.stripe.failNext("retrieve", { status: 503 })
    yield* refund(sagaId, 1000)
    yield* expectSquare(booking, { refunds: [500, 1000], reversed: 1500 })
  })

  scenario("pays what the organization owes first", function* (world) {
    const { sagaId, intent } = yield* twoSeats()
    yield* atStripe((stripe) => stripe.refund(intent, 500, { reverseTransfer: false }))
    world.stripe.failNext("reverse", { status: 400, code: "balance_insufficient" }, Infinity)
    yield* refund(sagaId, 1000)
    yield* atStripe((stripe) => stripe.reverseTransfer(intent, 1200))
    expect(yield* balancesOn(sagaId)).toMatchObject({ owedByOrganizationMinor: 0, borneByPlatformMinor: 300 })
    expect(yield* problemsOn(sagaId)).toEqual([["transfer_not_reversed", 300]])
  })

  scenario("does not count when there is nothing for it to pay", function* () {
    const booking = yield* twoSeats()
    yield* atStripe((stripe) => stripe.reverseTransfer(booking.intent, 700))
    yield* refund(booking.sagaId, 1000)
    yield* expectSquare(booking, { refunds: [1000], reversed: 1700 })
  })

  scenario("leaves each of two undecided costs to an operator, if it could be for either", function* () {
    const booking = yield* twoSeats()
    const { sagaId, intent } = booking
    yield* atStripe((stripe) => stripe.refund(intent, 500, { reverseTransfer: false }))
    yield* loseDispute(intent, { amount: 1000 })
    yield* atStripe((stripe) => stripe.reverseTransfer(intent, 1000))
    expect(yield* problemsOn(sagaId)).toEqual([
      ["transfer_not_reversed", 500],
      ["dispute_lost", 1000],
    ])
    yield* acceptPayment({ sagaId, problem: "transfer_not_reversed" })
    yield* recoverPayment({ sagaId })
    yield* expectSquare(booking, { reversed: 1000 })
  })

  scenario("for a dispute that opens and is won unseen leaves the organization overcharged", function* (world) {
    const { sagaId, intent } = yield* twoSeats()
    world.stripe.dispute(intent)
    world.stripe.reverseTransfer(intent, 4000)
    world.stripe.closeDispute(intent, "won")
    world.drop("webhooks")
    yield* sweeps(world)
    expect(yield* problemsOn(sagaId)).toEqual([["organization_overcharged", 4000]])
  })

  scenario("for an inquiry that the charge does not show is counted too", function* (world) {
    const { sagaId, intent } = yield* twoSeats()
    world.stripe.inquiriesMarkCharge = false
    world.stripe.dispute(intent, { inquiry: true })
    world.drop("webhooks")
    yield* atStripe((stripe) => stripe.reverseTransfer(intent, 1000))
    yield* atStripe((stripe) => stripe.closeDispute(intent, "won"))
    expect(yield* problemsOn(sagaId)).toEqual([["organization_overcharged", 1000]])
  })
})

scenario("a failed refund's reversal does not make it bear a Dashboard refund", function* (world) {
  const { sagaId, intent } = yield* twoSeats()
  yield* atStripe((stripe) => stripe.refund(intent, 500, { reverseTransfer: false }))
  yield* refund(sagaId, 1000)
  yield* atStripe((stripe) => stripe.failRefund(intent))
  yield* retryPayment({ sagaId })
  yield* sweeps(world)
  expect(books(world, intent)).toMatchObject({ refunds: [500, 1000], reversed: 1000 })
  expect(yield* problemsOn(sagaId)).toEqual([["transfer_not_reversed", 500]])
})

scenario("rounding in another currency is no overcharge", function* (world) {
  world.stripe.accountCurrencies.set("acct_harbour", { currency: "cad", rate: 1.3423, includesFee: true })
  const booking = yield* twoSeats()
  for (const amount of [333, 101, 777]) yield* atStripe((stripe) => stripe.refund(booking.intent, amount))
  yield* refund(booking.sagaId, 499)
  yield* expectSquare(booking, { refunds: [333, 101, 777, 499] })
  expect(world.read(`paymentSagas/${booking.sagaId}`).transfer).toMatchObject({ currency: "cad", feeCurrency: "cad" })
})

describe("a lost dispute", () => {
  scenario("that is won after recover leaves the organization overcharged", function* (world) {
    const { sagaId, intent } = yield* twoSeats()
    yield* loseDispute(intent)
    yield* recoverPayment({ sagaId })
    expect(world.read(`bookings/${sagaId}`).dispute).toBe("lost")
    yield* atStripe((stripe) => stripe.winLostDispute(intent))
    expect(yield* problemsOn(sagaId)).toEqual([["organization_overcharged", 4000]])
    expect(world.read(`bookings/${sagaId}`).dispute).toBeNull()
  })

  scenario("costs what was withdrawn and not returned", function* () {
    const booking = yield* twoSeats()
    const { sagaId, intent } = booking
    yield* refund(sagaId, 1000, { borneBy: "platform" })
    yield* loseDispute(intent, { amount: 4000, returned: 1000 })
    expect(yield* problemsOn(sagaId)).toEqual([["dispute_lost", 3000]])
    yield* recoverPayment({ sagaId })
    yield* expectSquare(booking, { refunds: [1000], reversed: 3000 })
    expect(yield* balancesOn(sagaId)).toMatchObject({ borneByPlatformMinor: 1000 })
  })

  scenario("leaves the platform with what the transfer cannot cover, which is no problem", function* () {
    const booking = yield* twoSeats()
    const { sagaId, intent } = booking
    yield* refund(sagaId, 1000)
    yield* loseDispute(intent, { amount: 4000 })
    yield* recoverPayment({ sagaId })
    yield* expectSquare(booking, { refunds: [1000], reversed: 4000 })
    expect(yield* balancesOn(sagaId)).toMatchObject({ borneByPlatformMinor: 1000 })
  })

  scenario("is counted in the payment's currency when the platform settles in another", function* (world) {
    world.stripe.platformCurrency = { currency: "eur", rate: 0.9 }
    const { sagaId, intent } = yield* twoSeats()
    yield* loseDispute(intent, { amount: 4000, returned: 1000 })
    expect(yield* problemsOn(sagaId)).toEqual([["dispute_lost", 3000]])
  })

  for (const [paysCustomer, problems] of [
    [true, [["dispute_lost", 4000]]],
    [false, []],
  ]) {
    scenario(
      `is ${paysCustomer ? "" : "not "}what a dispute is that was prevented with${paysCustomer ? "" : "out"} paying`,
      function* () {
        const { sagaId, intent } = yield* twoSeats()
        yield* atStripe((stripe) => stripe.dispute(intent) && stripe.preventDispute(intent, { paysCustomer }))
        expect(yield* problemsOn(sagaId)).toEqual(problems)
      },
    )
  }
})

describe("an open dispute", () => {
  scenario("is signalled again when an accepted inquiry becomes a chargeback", function* (world) {
    const { sagaId, intent } = yield* twoSeats()
    yield* atStripe((stripe) => stripe.dispute(intent, { inquiry: true }))
    yield* Effect.andThen(acceptPayment({ sagaId }), sweeps(world))
    expect(yield* openReasons).toEqual([])
    expect(world.read(`bookings/${sagaId}`).dispute).toBe("open")
    yield* atStripe((stripe) => stripe.escalateInquiry(intent))
    expect(signalled(world)).toEqual(["disputed", "disputed"])
    expect(yield* openReasons).toEqual(["disputed"])
  })

  scenario(
    "is signalled again when an appeal needs an answer, with the day that its evidence is due",
    function* (world) {
      const { sagaId, intent } = yield* twoSeats()
      yield* atStripe((stripe) => stripe.dispute(intent))
      const [first] = (yield* inspectCheckout({ sagaId })).problems
      expect(first.deadline - (yield* Effect.clockWith((clock) => clock.currentTimeMillis))).toBeGreaterThan(9 * day)
      yield* acceptPayment({ sagaId })
      yield* atStripe((stripe) => stripe.answerDispute(intent))
      expect(signalled(world)).toEqual(["disputed"])
      yield* atStripe((stripe) => stripe.appealDispute(intent))
      const [second] = (yield* inspectCheckout({ sagaId })).problems
      expect(second.deadline).toBeGreaterThan(first.deadline)
      expect(rows(world, "payments.").map(({ problem }) => problem)).toEqual([first.key, second.key])
    },
  )

  scenario("on a payment that is not confirmed yet is where inspect and check both lead", function* (world) {
    const { id, intent } = yield* waiting()
    world.stripe.authorize(intent, { fate: "dispute" })
    world.stripe.capture(intent)
    yield* world.deliver
    expect(yield* adviceOn(id)).toMatchObject({ command: "accept", why: expect.stringContaining("in the Dashboard") })
    expect(yield* findings).toMatchObject([{ detail: "has an open incident (disputed); run inspect" }])
  })

  scenario("that is lost before the booking is confirmed leaves two decisions, one for each accept", function* (world) {
    const { id: sagaId, intent } = yield* waiting()
    world.stripe.authorize(intent, { fate: "dispute" })
    world.stripe.capture(intent)
    yield* world.deliver
    yield* atStripe((stripe) => stripe.closeDispute(intent, "lost"))
    yield* acceptPayment({ sagaId, problem: "dispute_lost" })
    yield* sweeps(world)
    expect(yield* problemsOn(sagaId)).toEqual([["disputed", 2000]])
    expect(yield* acceptPayment({ sagaId })).toMatchObject({ booking: "CONFIRMED", incidentOpen: false })
  })
})
