/** A payment whose money is wrong must have a problem or a finding that says so. */
import { describe, expect } from "@effect/vitest"
import { Effect } from "effect"
import { TestClock } from "effect/testing"
import {
  acceptPayment,
  cancelDeparture,
  inspectCheckout,
  recoverPayment,
  refundBooking,
  releaseBooking,
  retryPayment,
} from "../../src/index.ts"
import {
  atStripe,
  balancesOn,
  books,
  expectRightOrTold,
  expectSquare,
  findings,
  problemsOn,
  refund,
  sent,
  sweeps,
  twoSeats,
  withFailedRefund,
} from "../support/money.ts"
import { hook, scenario, sweepAfter, waiting } from "../support/scenario.ts"

const problems = (sagaId: string) => Effect.map(inspectCheckout({ sagaId }), (each) => each.problems)

describe("a reversal by hand for a dispute that is then partly won", () => {
  scenario("is an overcharge when the webhooks are lost", function* (world) {
    const booking = yield* twoSeats()
    const { intent } = booking
    yield* atStripe((stripe) => stripe.dispute(intent))
    world.stripe.reverseTransfer(intent, 4000)
    yield* TestClock.adjust("1 minute")
    world.stripe.closeDispute(intent, "lost", { returned: 3000 })
    world.drop("webhooks")
    yield* expectRightOrTold(booking, { reversed: 1000 })
  })

  scenario("is an overcharge when a refund was unexplained meanwhile", function* () {
    const booking = yield* withFailedRefund(500, { borneBy: "platform" })
    const { sagaId, intent } = booking
    yield* atStripe((stripe) => stripe.refund(intent, 500, { reverseTransfer: false }))
    yield* atStripe((stripe) => stripe.dispute(intent, { amount: 3500 }))
    yield* atStripe((stripe) => stripe.reverseTransfer(intent, 3500))
    yield* atStripe((stripe) => stripe.closeDispute(intent, "lost", { returned: 2500 }))
    yield* acceptPayment({ sagaId, problem: "refund_unexplained", as: "pays_what_is_owed" })
    yield* expectRightOrTold(booking, { reversed: 1000 })
  })
})

scenario("a reversal by hand that is made after a dispute was won unseen does not count", function* (world) {
  const { sagaId, intent } = yield* twoSeats()
  yield* atStripe((stripe) => stripe.dispute(intent))
  world.stripe.closeDispute(intent, "won")
  world.drop("webhooks")
  yield* TestClock.adjust("1 minute")
  yield* atStripe((stripe) => stripe.reverseTransfer(intent, 700))
  expect(yield* problemsOn(sagaId)).toEqual([])
})

scenario("two reversals by hand count for no more than the two costs that they could be for", function* () {
  const { sagaId, intent } = yield* twoSeats()
  yield* atStripe((stripe) => stripe.refund(intent, 500, { reverseTransfer: false }))
  yield* atStripe((stripe) => stripe.dispute(intent, { amount: 1000 }) && stripe.closeDispute(intent, "lost"))
  for (const amount of [1000, 1200]) yield* atStripe((stripe) => stripe.reverseTransfer(intent, amount))
  expect(yield* problemsOn(sagaId)).toEqual([])
  expect(yield* balancesOn(sagaId)).toMatchObject({ owedByOrganizationMinor: 0, borneByPlatformMinor: 0 })
})

describe("a waiver beside a Dashboard refund that came with its own reversal", () => {
  const withWaiver = Effect.fnUntraced(function* (world) {
    const booking = yield* twoSeats()
    const { sagaId, intent } = booking
    world.stripe.failNext("reverse", { status: 400, code: "balance_insufficient" }, Infinity)
    yield* refund(sagaId, 1000)
    yield* atStripe((stripe) => stripe.refund(intent, 500))
    yield* sweepAfter(world, "25 hours")
    for (const { key } of yield* problems(sagaId)) yield* acceptPayment({ sagaId, problem: key })
    world.heal()
    yield* expectSquare(booking, { refunds: [1000, 500], reversed: 500 })
    return booking
  })

  scenario("leaves an overcharge when the Dashboard refund fails and is given up", function* (world) {
    const booking = yield* withWaiver(world)
    yield* atStripe((stripe) => stripe.failRefund(booking.intent))
    yield* acceptPayment({ sagaId: booking.sagaId, as: "given_up" })
    yield* expectRightOrTold(booking, { reversed: 0 })
  })

  scenario("leaves no overcharge when the waived refund fails and is given up", function* (world) {
    const { sagaId, intent } = yield* withWaiver(world)
    yield* atStripe((stripe) => stripe.failRefund(intent, stripe.intent(intent).refunds[0].id))
    yield* acceptPayment({ sagaId, as: "given_up" })
    expect(yield* problemsOn(sagaId)).toEqual([])
  })
})

describe("accept ends no more than the operator was shown", () => {
  scenario("when a second refund of the promise fails under the same key", function* () {
    const booking = yield* withFailedRefund("all")
    const { sagaId, intent } = booking
    yield* atStripe((stripe) => stripe.refund(intent, 3000, { reverseTransfer: false }))
    yield* retryPayment({ sagaId })
    yield* atStripe((stripe) => stripe.failRefund(intent))
    const [shown] = yield* problems(sagaId)
    expect(shown).toMatchObject({ reason: "refund_failed", amountMinor: 1000 })

    // The operator sends 1000 by bank transfer, and meanwhile the 3000 fails too.
    yield* atStripe((stripe) => stripe.failRefund(intent))
    yield* Effect.ignore(acceptPayment({ sagaId, problem: shown.key, as: "paid_elsewhere" }))
    yield* expectRightOrTold(booking, { refunded: 3000 })
  })

  scenario("when it is repeated with an answer, and another refund has failed unseen", function* (world) {
    const booking = yield* twoSeats()
    const { sagaId, intent } = booking
    yield* refund(sagaId, 3000, { key: "large" })
    yield* refund(sagaId, 500, { key: "small" })
    yield* atStripe((stripe) => stripe.failRefund(intent))
    yield* acceptPayment({ sagaId, as: "paid_elsewhere" })
    world.stripe.failRefund(intent)
    yield* Effect.ignore(acceptPayment({ sagaId, as: "paid_elsewhere" }))
    yield* expectRightOrTold(booking, { refunded: 3000 })
  })

  scenario("when it is repeated with its key, and the first one has uncovered an overcharge", function* () {
    const booking = yield* withFailedRefund("all")
    const { sagaId, intent } = booking
    yield* atStripe((stripe) => stripe.dispute(intent) && stripe.closeDispute(intent, "lost"))
    expect(yield* problemsOn(sagaId)).toEqual([["dispute_lost", 4000]])
    const accept = acceptPayment({ sagaId, problem: (yield* problems(sagaId))[0].key })
    yield* Effect.andThen(accept, Effect.flip(accept))
    expect(yield* problemsOn(sagaId)).toEqual([["organization_overcharged", 4000]])
  })
})

describe("an attempt that lands after someone else's refund has paid its promise", () => {
  scenario("does not make the organization bear more than it promised", function* (world) {
    const booking = yield* twoSeats()
    const { sagaId, intent } = booking
    yield* refund(sagaId, 1000)
    yield* refund(sagaId, 3000, { key: "goodwill", borneBy: "platform" })
    yield* atStripe((stripe) => stripe.failRefund(intent) && stripe.failRefund(intent))
    const byHand = yield* hook(atStripe((stripe) => stripe.refund(intent, 1000, { reverseTransfer: false })))
    world.inject("stripe.refund", { before: byHand })
    yield* retryPayment({ sagaId, problem: (yield* problems(sagaId))[0].key })
    yield* world.deliver
    yield* retryPayment({ sagaId })
    yield* expectRightOrTold(booking, { refunded: 4000, reversed: 1000 })
  })

  scenario("does not pay the customer twice, although it was too large for a while", function* (world) {
    const booking = yield* twoSeats()
    const { sagaId, intent } = booking
    world.stripe.failNext("refund", { status: 500 })
    yield* refund(sagaId, 3000)
    const [late] = sent(world, "refund")
    yield* atStripe((stripe) => stripe.refund(intent, 2000, { reverseTransfer: false }))
    yield* Effect.ignore(acceptPayment({ sagaId, as: "pays_what_is_owed" }))
    yield* atStripe((stripe) => stripe.failRefund(intent, stripe.intent(intent).refunds[0].id))
    world.stripe.handle(late)
    yield* expectRightOrTold(booking, { refunded: 3000, reversed: 3000 })
  })
})

describe("money that an operator sends on advice is recorded first, and so", () => {
  scenario("is not paid to the customer again", function* () {
    const booking = yield* twoSeats()
    const { sagaId, intent, tour } = booking
    yield* atStripe((stripe) => stripe.dispute(intent, { amount: 1000 }) && stripe.closeDispute(intent, "lost"))
    yield* recoverPayment({ sagaId })
    yield* cancelDeparture({ listingId: tour.listingId, date: tour.date, startTime: tour.startTime })
    const { advice } = yield* inspectCheckout({ sagaId })
    expect(advice).toMatchObject({ first: null, afterwards: "pay_elsewhere" })
    yield* acceptPayment({ sagaId, problem: advice.problem, as: advice.as })
    yield* atStripe((stripe) => stripe.winLostDispute(intent))
    yield* expectSquare(booking, { refunds: [1000], reversed: 4000 })
  })

  scenario("is not set against the organization's next refund", function* () {
    const booking = yield* withFailedRefund(1000)
    const { sagaId } = booking
    yield* acceptPayment({ sagaId, as: "given_up" })
    const { advice } = yield* inspectCheckout({ sagaId })
    expect(advice).toMatchObject({ first: null, afterwards: "pay_back" })
    yield* acceptPayment({ sagaId, problem: advice.problem })
    yield* refund(sagaId, 1000, { key: "next" })
    yield* expectSquare(booking, { refunds: [1000], reversed: 2000 })
  })
})

scenario("giving up all that is owed sends nothing more", function* (world) {
  const booking = yield* twoSeats()
  const { sagaId, intent } = booking
  world.stripe.failNext("refund", { status: 400 }, 2)
  yield* refund(sagaId, 3000)
  yield* atStripe((stripe) => stripe.refund(intent, 2000, { reverseTransfer: false }))
  yield* acceptPayment({ sagaId, problem: "refund_unexplained", as: "separate" })
  yield* acceptPayment({ sagaId, problem: "transfer_not_reversed" })
  expect(yield* problemsOn(sagaId)).toContainEqual(["refund_refused", 2000])
  yield* acceptPayment({ sagaId, problem: "refund_refused", as: "given_up" })
  yield* sweeps(world)
  expect(books(world, intent).refunds).toEqual([2000])
})

scenario("a refund just after a part capture is not taken for the rest because of its amount", function* (world) {
  const { id: sagaId, intent } = yield* waiting()
  world.stripe.authorize(intent)
  world.stripe.capture(intent, 1500)
  yield* TestClock.adjust("30 seconds")
  world.stripe.refund(intent, 500, { reverseTransfer: false })
  yield* world.deliver
  yield* acceptPayment({ sagaId, problem: "amount_mismatch" })
  yield* sweeps(world)
  expect(world.read(`paymentSagas/${sagaId}`).refundedMinor).toBe(500)
})

scenario("a released booking that keeps money after a small lost dispute is signalled", function* () {
  const booking = yield* twoSeats()
  const { sagaId, intent } = booking
  yield* atStripe((stripe) => stripe.dispute(intent, { amount: 500 }))
  yield* releaseBooking({ sagaId })
  yield* atStripe((stripe) => stripe.closeDispute(intent, "lost"))
  yield* recoverPayment({ sagaId })
  yield* expectRightOrTold(booking, { refunded: 3500 })
})

scenario("our own reversals in another currency do not widen what counts as rounding", function* (world) {
  world.stripe.accountCurrencies.set("acct_harbour", { currency: "cad", rate: 2 })
  const booking = yield* twoSeats()
  for (let count = 0; count < 12; count++) yield* refund(booking.sagaId, 100, { key: `part-${count}` })
  yield* refund(booking.sagaId, 12)
  yield* expectRightOrTold(booking, { refunded: 1212, reversed: 2424 })
})

scenario("a host's own payment that is part captured and wholly refunded passes the check", function* (world) {
  const { id: intent } = world.stripe.addIntent({ amount: 2000, currency: "usd" })
  const sagaId = "own"
  world.stripe.authorize(intent)
  world.stripe.capture(intent, 1500)
  world.write(`paymentSagas/${sagaId}`, {
    status: "AUTHORIZED",
    paymentIntentId: intent,
    amountMinor: 2000,
    currency: "usd",
  })
  yield* world.deliver
  yield* acceptPayment({ sagaId })
  yield* refundBooking({ sagaId, key: "k", amountMinor: "all" })
  yield* sweeps(world)
  yield* Effect.ignore(retryPayment({ sagaId }))
  expect(books(world, intent).refunds).toEqual([1500])
  expect(yield* findings).toEqual([])
})
