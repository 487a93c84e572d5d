/** What a failed refund had paid must be neither paid twice nor forgotten, whatever happens around it. */
import { describe, expect } from "@effect/vitest"
import { Effect, Fiber } from "effect"
import { TestClock } from "effect/testing"
import {
  acceptPayment,
  cancelBooking,
  cancelDeparture,
  changeBooking,
  inspectCheckout,
  recoverPayment,
  releaseBooking,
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
import { elsewhere, hook, patch, scenario, sweepAfter } from "../support/scenario.ts"

describe("is not forgotten", () => {
  scenario("an unrelated refund of the same amount leaves it owed, and retry sends it", function* (world) {
    const booking = yield* withFailedRefund()
    const { sagaId, intent } = booking
    yield* refund(sagaId, 1000, { key: "unrelated" })
    yield* sweeps(world)
    expect(books(world, intent).refunds).toEqual([1000])
    expect(yield* problemsOn(sagaId)).toEqual([["refund_failed", 1000]])
    expect(world.read(`bookings/${sagaId}`)).toMatchObject({ refundedMinor: 1000, refundOwedMinor: 1000 })

    yield* retryPayment({ sagaId })
    yield* expectSquare(booking, { refunds: [1000, 1000], reversed: 2000, feeRefunded: 200 })
  })

  scenario("so does a refund that the host asks for before the failure is read", function* (world) {
    const { sagaId, intent } = yield* twoSeats()
    yield* Effect.andThen(refund(sagaId, 1000), world.deliver)
    world.stripe.failRefund(intent)
    world.drop("webhooks")
    world.stripe.failNext("retrieve", { status: 503 })
    yield* refund(sagaId, 1000, { key: "again" })
    yield* sweeps(world)
    expect(books(world, intent)).toMatchObject({ refunds: [1000], reversed: 2000 })
    expect(yield* problemsOn(sagaId)).toEqual([["refund_failed", 1000]])
  })

  scenario("so does the refund for a dropped seat", function* (world) {
    const { sagaId } = yield* withFailedRefund(2000)
    yield* changeBooking({ sagaId, key: "drop", quantity: 1, refundMinor: 2000 })
    yield* sweeps(world)
    expect(yield* problemsOn(sagaId)).toEqual([["refund_failed", 2000]])
  })

  scenario("what is owed counts against what may be promised", function* () {
    const { sagaId } = yield* withFailedRefund(3000)
    expect(yield* Effect.flip(refund(sagaId, 1001, { key: "more" }))).toMatchObject({
      reason: "refund_too_large",
      amountMinor: 1000,
    })
  })

  scenario("a Dashboard refund that fails is owed too, and its repeat asks who bears it", function* (world) {
    const { sagaId, intent } = yield* twoSeats()
    yield* atStripe((stripe) => stripe.refund(intent, 1000, { reverseTransfer: false }))
    yield* atStripe((stripe) => stripe.failRefund(intent))
    expect(yield* problemsOn(sagaId)).toEqual([["refund_failed", 1000]])
    yield* retryPayment({ sagaId })
    expect(yield* problemsOn(sagaId)).toEqual([["transfer_not_reversed", 1000]])
    expect(books(world, intent)).toMatchObject({ refunds: [1000], reversed: 0 })
  })

  scenario("it stays open through a dispute, and retry sends it after the win", function* (world) {
    const booking = yield* withFailedRefund()
    const { sagaId, intent } = booking
    yield* atStripe((stripe) => stripe.dispute(intent))
    yield* atStripe((stripe) => stripe.closeDispute(intent, "won"))
    expect(signalled(world)).toEqual(["refund_failed", "disputed"])
    yield* retryPayment({ sagaId })
    yield* expectSquare(booking, { refunds: [1000], reversed: 1000 })
  })

  scenario("a refund that waited for a part dispute is signalled when that is lost", function* (world) {
    const { sagaId, intent } = yield* twoSeats()
    world.inject("stripe.refund", { before: Effect.sync(() => world.stripe.dispute(intent, { amount: 500 })) })
    yield* Effect.andThen(refund(sagaId, 2000), world.deliver)
    // The dispute is the only problem that says why the customer is waiting.
    expect(yield* Effect.flip(acceptPayment({ sagaId }))).toMatchObject({ reason: "not_applicable" })
    yield* atStripe((stripe) => stripe.closeDispute(intent, "lost"))
    expect(yield* recoverPayment({ sagaId })).toMatchObject({ incidentOpen: true, owedToCustomerMinor: 2000 })
    expect(yield* problemsOn(sagaId)).toEqual([["refund_refused", 2000]])
  })

  scenario("a failure that Stripe has stored for one refund does not hold up another", function* (world) {
    const { sagaId, intent } = yield* twoSeats()
    world.stripe.failNext("refund", { status: 500, stored: true })
    yield* refund(sagaId, 1000, { key: "stuck" })
    yield* TestClock.adjust("3 minutes")
    expect((yield* refund(sagaId, 500, { key: "other" })).refund.sent).toBe(true)
    expect(books(world, intent).refunds).toEqual([500])
  })

  scenario(
    "all of a format 1 payment that was accepted after a part refund is refunded through an outage",
    function* (world) {
      const { sagaId, intent } = yield* twoSeats()
      world.stripe.refund(intent, 500)
      world.drop("webhooks")
      patch(world, `paymentSagas/${sagaId}`, { acceptedMinor: 3500, refundedMinor: 500 })
      world.stripe.failNext("retrieve", { status: 503 }, Infinity)
      expect((yield* refund(sagaId, "all")).refund.amountMinor).toBe(3500)
    },
  )
})

describe("is not paid twice", () => {
  scenario("two retries and the host's own repeat at once make one refund", function* () {
    const booking = yield* withFailedRefund()
    const { sagaId } = booking
    const all = [retryPayment({ sagaId }), retryPayment({ sagaId }), refund(sagaId, 1000)]
    yield* Effect.forEach(all, Effect.result, { concurrency: 3 })
    yield* expectSquare(booking, { refunds: [1000], reversed: 1000 })
  })

  scenario("retry sends nothing until it has read Stripe, where the Dashboard may have paid", function* (world) {
    const { sagaId, intent } = yield* withFailedRefund()
    world.stripe.refund(intent, 1000, { reverseTransfer: false })
    world.drop("webhooks")
    world.stripe.failNext("retrieve", { status: 503 })
    yield* retryPayment({ sagaId })
    yield* sweeps(world)
    expect(books(world, intent).refunds).toEqual([1000])
    expect(yield* openReasons).toEqual(["refund_unexplained"])
  })

  scenario("retry --all leaves it for an operator to name", function* (world) {
    const { intent } = yield* withFailedRefund()
    expect((yield* retryAllPayments()).retried).toEqual([])
    expect(books(world, intent).refunds).toEqual([])
  })

  scenario('"all" sends it again once, and a second failure waits for an operator', function* (world) {
    const { sagaId, intent } = yield* withFailedRefund()
    yield* refund(sagaId, "all", { key: "everything" })
    expect(books(world, intent)).toMatchObject({ refunds: [1000, 3000], reversed: 4000 })
    const [, repeat] = world.stripe.intent(intent).refunds
    yield* atStripe((stripe) => stripe.failRefund(intent, repeat.id))
    yield* sweeps(world)
    expect(books(world, intent).refunds).toEqual([3000])
    expect(yield* problemsOn(sagaId)).toEqual([["refund_failed", 1000]])
  })
})

describe("ends only when an operator says how", () => {
  scenario("accept with no answer is refused, and lists the choices", function* () {
    const { sagaId } = yield* withFailedRefund()
    const [{ key }] = (yield* inspectCheckout({ sagaId })).problems
    const { reason, detail } = yield* Effect.flip(acceptPayment({ sagaId }))
    expect(reason).toBe("not_applicable")
    for (const choice of [`retry --problem ${key}`, "--as paid_elsewhere", "--as given_up"])
      expect(detail).toContain(choice)
    expect(yield* Effect.flip(acceptPayment({ sagaId, as: "separate" }))).toMatchObject({ reason: "not_applicable" })
    expect(yield* problemsOn(sagaId)).toEqual([["refund_failed", 1000]])
  })

  scenario("accept that was meant for a Dashboard refund does not give up one that has just failed", function* (world) {
    const booking = yield* twoSeats()
    const { sagaId, intent } = booking
    yield* refund(sagaId, 1000)
    yield* atStripe((stripe) => stripe.refund(intent, 500, { reverseTransfer: false }))
    world.stripe.failRefund(intent, world.stripe.intent(intent).refunds[0].id)
    world.drop("webhooks")

    const { detail } = yield* Effect.flip(acceptPayment({ sagaId }))
    expect(detail).toMatch(/several problems are open.*refund_failed.*transfer_not_reversed/)
    yield* acceptPayment({ sagaId, problem: "transfer_not_reversed" })
    expect(yield* problemsOn(sagaId)).toEqual([["refund_failed", 1000]])
    yield* retryPayment({ sagaId })
    yield* expectSquare(booking, { refunds: [500, 1000], reversed: 1000 })
  })

  scenario("a whole refund that is given up leaves the organization overcharged until it is paid back", function* () {
    const booking = yield* withFailedRefund("all")
    const { sagaId } = booking
    yield* acceptPayment({ sagaId, as: "given_up" })
    expect(yield* problemsOn(sagaId)).toEqual([["organization_overcharged", 4000]])
    expect(yield* balancesOn(sagaId)).toMatchObject({ owedToCustomerMinor: 0, owedByOrganizationMinor: -4000 })
    expect(yield* adviceOn(sagaId)).toMatchObject({ afterwards: "pay_back", command: "accept" })
    yield* acceptPayment({ sagaId })
    yield* expectSquare(booking, { refunds: [], reversed: 4000 })
  })

  scenario("after a lost dispute of 1000 the customer is owed 3000, and the organization bears it", function* () {
    const booking = yield* withFailedRefund("all")
    const { sagaId, intent } = booking
    yield* atStripe((stripe) => stripe.dispute(intent, { amount: 1000 }) && stripe.closeDispute(intent, "lost"))
    expect(yield* adviceOn(sagaId)).toMatchObject({
      afterwards: "pay_elsewhere",
      as: "paid_elsewhere",
      why: expect.stringContaining("pay the customer $30.00 (3000 minor units)"),
    })
    yield* acceptPayment({ sagaId, problem: "refund_failed", as: "paid_elsewhere" })
    expect(yield* problemsOn(sagaId)).toEqual([["dispute_lost", 1000]])
    yield* recoverPayment({ sagaId })
    yield* expectSquare(booking, { refunds: [], reversed: 4000 })
  })

  scenario("what was paid elsewhere cannot be refunded as well", function* () {
    const { sagaId } = yield* withFailedRefund(3000)
    yield* acceptPayment({ sagaId, as: "paid_elsewhere" })
    expect((yield* refund(sagaId, "all", { key: "rest" })).refund.amountMinor).toBe(1000)
  })

  for (const as of ["paid_elsewhere", "given_up"]) {
    scenario(`${as} is refused while an attempt may still land, which is for a day`, function* (world) {
      const { sagaId } = yield* twoSeats()
      world.stripe.failNext("refund", { status: 503 }, Infinity)
      yield* refund(sagaId, 1000)
      yield* sweeps(world, 6, "5 minutes")
      expect((yield* Effect.flip(acceptPayment({ sagaId, as }))).detail).toContain("Stripe may still make a refund")
      yield* TestClock.adjust("1 day")
      world.stripe.failNext("retrieve", { status: 503 })
      expect(yield* Effect.flip(acceptPayment({ sagaId, as }))).toMatchObject({ _tag: "ProviderUnavailable" })
      expect(yield* acceptPayment({ sagaId, as })).toMatchObject({ owedToCustomerMinor: 0 })
    })
  }
})

describe("on a released booking", () => {
  scenario("the advice is to wait once all of its charge is owed back", function* (world) {
    const { sagaId } = yield* twoSeats()
    yield* releaseBooking({ sagaId })
    world.stripe.failNext("refund", { status: 503 })
    yield* refund(sagaId, "all")
    expect(yield* adviceOn(sagaId)).toMatchObject({ first: "wait" })
    yield* sweeps(world)
    expect(yield* openReasons).toEqual([])
  })

  scenario("the advice is to accept while a dispute holds up its refund", function* (world) {
    const { sagaId, intent } = yield* twoSeats()
    yield* releaseBooking({ sagaId })
    world.inject("stripe.refund", { before: Effect.sync(() => world.stripe.dispute(intent)) })
    yield* Effect.andThen(refund(sagaId, "all"), world.deliver)
    expect(yield* adviceOn(sagaId)).toMatchObject({ first: null, command: "accept" })
  })
})

describe("on a canceled departure", () => {
  scenario("a failure that was repeated long ago is not taken off the refund", function* (world) {
    const { tour, sagaId, intent } = yield* withFailedRefund()
    yield* retryPayment({ sagaId })
    yield* atStripe((stripe) => stripe.dispute(intent))
    expect((yield* cancelDeparture(tour)).unfinished).toBe(1)
    world.stripe.closeDispute(intent, "won")
    yield* sweeps(world)
    expect((yield* cancelDeparture(tour)).unfinished).toBe(0)
    expect(books(world, intent).refunds).toEqual([1000, 3000])
  })

  scenario("a refund that fails and is given up is not sent again", function* (world) {
    const { tour, sagaId, intent } = yield* twoSeats()
    yield* cancelDeparture(tour)
    yield* atStripe((stripe) => stripe.failRefund(intent))
    yield* acceptPayment({ sagaId, as: "given_up" })
    yield* Effect.ignore(retryPayment({ sagaId }))
    yield* Effect.andThen(cancelDeparture(tour), sweepAfter(world, "1 hour"))
    expect(books(world, intent).refunds).toEqual([])
  })

  scenario("an operator is told of what Stripe will not refund after a lost part dispute", function* () {
    const { tour, sagaId, intent } = yield* twoSeats()
    yield* atStripe((stripe) => stripe.dispute(intent, { amount: 1000 }) && stripe.closeDispute(intent, "lost"))
    yield* recoverPayment({ sagaId })
    yield* cancelDeparture(tour)
    expect(yield* openReasons).toEqual(["refund_refused"])
    expect((yield* adviceOn(sagaId)).why).toContain("pay the customer $30.00 (3000 minor units) in another way")
  })

  scenario("a customer who cancels before their turn has come still gets everything back", function* (world) {
    const { tour, sagaId, intent } = yield* twoSeats()
    world.inject("firestore.commit", { after: Effect.never })
    const caller = yield* Effect.forkChild(cancelDeparture(tour))
    while (Object.keys(world.list("departureCancellations")).length === 0) yield* Effect.yieldNow
    yield* Fiber.interrupt(caller)
    expect((yield* cancelBooking({ sagaId, cause: "customer", refundMinor: 0 })).refund.amountMinor).toBe(4000)
    expect(world.read(`bookings/${sagaId}`).cancellation.cause).toBe("departure_canceled")
    expect(books(world, intent).refunds).toEqual([4000])
  })

  scenario("so does one whose cancellation was decided a moment before the departure's", function* (world) {
    const { tour, sagaId, intent } = yield* twoSeats()
    const killedAfterItsFirstCommit = Effect.gen(function* () {
      world.inject("firestore.commit", "request_lost", { skip: 1, times: Infinity })
      yield* Effect.ignore(cancelDeparture(tour))
      world.heal()
    })
    world.inject("firestore.commit", { before: yield* hook(elsewhere(killedAfterItsFirstCommit)) })
    yield* cancelBooking({ sagaId, cause: "customer", refundMinor: 0 })
    expect(books(world, intent).refunds).toEqual([4000])
  })
})
