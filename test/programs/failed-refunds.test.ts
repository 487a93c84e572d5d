/** A refund that has failed or was refused must be neither paid twice nor forgotten, whatever happens around it. */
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
  refundBooking,
  releaseBooking,
  retryAllPayments,
  retryPayment,
} from "../../src/index.ts"
import { books, findings, openReasons, signalled, twoSeats } from "../support/money.ts"
import { elsewhere, hook, patch, scenario, sweepAfter, waiting } from "../support/scenario.ts"

const refund = (sagaId, amountMinor, key = "k") => refundBooking({ sagaId, key, amountMinor })
const adviceOn = (sagaId) => Effect.map(inspectCheckout({ sagaId }), ({ advice }) => advice)
const sweeps = (world) => Effect.replicateEffect(sweepAfter(world, "1 hour"), 3)
const atStripe = (world, step) => Effect.andThen(Effect.sync(step), world.deliver)

/** A booking for 4000, of which a refund has failed. */
const withFailedRefund = Effect.fnUntraced(function* (world, amountMinor = 1000) {
  const booking = yield* twoSeats()
  yield* refund(booking.sagaId, amountMinor)
  yield* atStripe(world, () => world.stripe.failRefund(booking.intent))
  return booking
})

describe("is not paid twice", () => {
  scenario("a Dashboard repeat that has failed before it is read is not repeated as well", function* (world) {
    const { sagaId, intent } = yield* withFailedRefund(world)
    world.stripe.refund(intent, 1000, { reverseTransfer: false })
    yield* atStripe(world, () => world.stripe.failRefund(intent))
    yield* retryPayment({ sagaId })
    yield* sweeps(world)
    expect(books(world, intent).refunds).toEqual([1000])
  })

  scenario("two Dashboard repeats that are read late, of which one failed, leave no failure open", function* (world) {
    const { intent } = yield* withFailedRefund(world)
    world.stripe.refund(intent, 1000, { reverseTransfer: false })
    world.stripe.failRefund(intent)
    world.stripe.refund(intent, 1000, { reverseTransfer: false })
    world.drop("webhooks")
    yield* sweeps(world)
    expect(yield* openReasons).not.toContain("refund_failed")
    expect(books(world, intent).refunds).toEqual([1000])
  })

  scenario("a repeat that the host asks for before the failure is read is left to an operator", function* (world) {
    const { sagaId, intent } = yield* twoSeats()
    yield* Effect.andThen(refund(sagaId, 1000), world.deliver)
    world.stripe.failRefund(intent)
    world.drop("webhooks")
    world.stripe.failNext("retrieve", { status: 503 })
    yield* refund(sagaId, 1000, "again")
    yield* sweeps(world)
    expect(yield* adviceOn(sagaId)).toMatchObject({ command: "accept", first: "refund_what_is_missing" })
    expect((yield* Effect.flip(retryPayment({ sagaId }))).reason).toBe("not_applicable")
    expect(books(world, intent)).toMatchObject({ refunds: [1000], reversed: 1000 })
  })

  for (const [command, retry] of Object.entries({
    "retry ID": (sagaId) => retryPayment({ sagaId }),
    "retry --all": () => Effect.map(retryAllPayments(), ({ retried }) => retried[0]),
  })) {
    for (const [inDashboard, refunds] of [
      [1000, [1000]],
      [700, [700, 1000]],
    ]) {
      scenario(
        `${command} of a stalled 1000, after ${inDashboard} in the Dashboard, leaves ${refunds.join(" and ")}`,
        function* (world) {
          const { sagaId, intent } = yield* twoSeats()
          world.stripe.failNext("refund", { status: 503 }, Infinity)
          yield* refund(sagaId, 1000)
          yield* Effect.andThen(sweeps(world), sweeps(world))
          expect(yield* openReasons).toEqual(["refund_stalled"])
          world.heal()
          world.stripe.refund(intent, inDashboard)
          world.drop("webhooks")
          expect(yield* retry(sagaId)).toMatchObject({ incidentOpen: false, owedToCustomerMinor: 0 })
          yield* sweeps(world)
          expect(books(world, intent).refunds).toEqual(refunds)
          expect(yield* findings).toEqual([])
        },
      )
    }
  }

  scenario("retry reads Stripe first, and finds that the Dashboard has made the refund again", function* (world) {
    const { sagaId, intent } = yield* withFailedRefund(world)
    world.stripe.refund(intent, 1000, { reverseTransfer: false })
    world.drop("webhooks")
    expect(yield* retryPayment({ sagaId })).toMatchObject({ incidentOpen: false })
    yield* sweeps(world)
    expect(books(world, intent)).toMatchObject({ refunds: [1000], reversed: 1000 })
  })

  scenario("retry repeats nothing while Stripe cannot be read", function* (world) {
    const { sagaId, intent } = yield* withFailedRefund(world)
    world.stripe.failNext("retrieve", { status: 503 })
    expect(yield* Effect.flip(retryPayment({ sagaId }))).toMatchObject({ _tag: "ProviderUnavailable" })
    yield* sweeps(world)
    expect(books(world, intent).refunds).toEqual([])
    expect(yield* openReasons).toEqual(["refund_failed"])
  })

  scenario("after refunds of other amounts, retry is refused and a person decides", function* (world) {
    const { sagaId, intent } = yield* withFailedRefund(world)
    yield* refund(sagaId, 600, "a")
    yield* refund(sagaId, 400, "b")
    expect(yield* adviceOn(sagaId)).toMatchObject({ first: "refund_what_is_missing", command: "accept" })
    expect(yield* Effect.flip(retryPayment({ sagaId }))).toMatchObject({ reason: "not_applicable" })
    expect(yield* acceptPayment({ sagaId })).toMatchObject({ incidentOpen: false })
    expect(books(world, intent)).toMatchObject({ refunds: [600, 400], reversed: 1000 })
  })

  scenario("two retries and the host's own repeat at once make one refund", function* (world) {
    const { sagaId, intent } = yield* withFailedRefund(world)
    const all = [retryPayment({ sagaId }), retryPayment({ sagaId }), refund(sagaId, 1000)]
    yield* Effect.forEach(all, Effect.result, { concurrency: 3 })
    yield* sweeps(world)
    expect(books(world, intent)).toMatchObject({ refunds: [1000], reversed: 1000 })
  })
})

describe("is not forgotten", () => {
  scenario("the refund for a dropped seat does not end it, even if the amounts are equal", function* (world) {
    const { sagaId } = yield* withFailedRefund(world, 2000)
    yield* changeBooking({ sagaId, key: "drop", quantity: 1, refundMinor: 2000 })
    yield* sweeps(world)
    expect(yield* openReasons).toEqual(["refund_failed"])
  })

  scenario(
    "accept only puts it off while a dispute is open, and it is signalled again after the win",
    function* (world) {
      const { sagaId, intent } = yield* withFailedRefund(world)
      yield* atStripe(world, () => world.stripe.dispute(intent))
      expect(yield* acceptPayment({ sagaId })).toMatchObject({ incidentOpen: false })
      yield* atStripe(world, () => world.stripe.closeDispute(intent, "won"))
      expect(signalled(world)).toEqual(["refund_failed", "disputed", "refund_failed"])
      yield* retryPayment({ sagaId })
      expect(books(world, intent).refunds).toEqual([1000])
    },
  )

  scenario("a refund that waited for a part dispute is signalled again when that is lost", function* (world) {
    const { sagaId, intent } = yield* twoSeats()
    world.inject("stripe.refund", { before: Effect.sync(() => world.stripe.dispute(intent, { amount: 500 })) })
    yield* refund(sagaId, 2000)
    yield* world.deliver
    yield* acceptPayment({ sagaId })
    yield* atStripe(world, () => world.stripe.closeDispute(intent, "lost"))
    expect(yield* recoverPayment({ sagaId })).toMatchObject({ incidentOpen: true, owedToCustomerMinor: 2000 })
    expect(yield* acceptPayment({ sagaId })).toMatchObject({ incidentOpen: false, owedToCustomerMinor: 0 })
  })

  scenario("the advice for a released booking is to wait once all of its charge is owed back", function* (world) {
    const { sagaId } = yield* twoSeats()
    yield* releaseBooking({ sagaId })
    world.stripe.failNext("refund", { status: 503 })
    yield* refund(sagaId, "all")
    expect(yield* adviceOn(sagaId)).toMatchObject({ first: "wait" })
    yield* sweeps(world)
    expect(yield* openReasons).toEqual([])
  })

  scenario("the advice for a released booking is to accept while a dispute holds up its refund", function* (world) {
    const { sagaId, intent } = yield* twoSeats()
    yield* releaseBooking({ sagaId })
    world.inject("stripe.refund", { before: Effect.sync(() => world.stripe.dispute(intent)) })
    yield* refund(sagaId, "all")
    yield* world.deliver
    expect(yield* adviceOn(sagaId)).toMatchObject({ first: null, command: "accept" })
  })

  scenario("a failure that Stripe has stored for one refund does not hold up another", function* (world) {
    const { sagaId, intent } = yield* twoSeats()
    world.stripe.failNext("refund", { status: 500, stored: true })
    yield* refund(sagaId, 1000, "stuck")
    yield* TestClock.adjust("3 minutes")
    expect((yield* refund(sagaId, 500, "other")).refund.sent).toBe(true)
    expect(books(world, intent)).toMatchObject({ refunds: [500], reversed: 500 })
  })

  scenario("the advice for a refund that no longer fits is to accept", function* (world) {
    const { sagaId, intent } = yield* twoSeats()
    world.stripe.failNext("refund", { status: 503 })
    yield* refund(sagaId, 3000)
    world.stripe.refund(intent, 2000)
    yield* sweeps(world)
    expect(yield* adviceOn(sagaId)).toMatchObject({ command: "accept", why: expect.stringContaining("2000 left") })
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

describe("on a canceled departure", () => {
  scenario("a failure that was repeated long ago is not taken off the refund", function* (world) {
    const { tour, sagaId, intent } = yield* withFailedRefund(world)
    yield* retryPayment({ sagaId })
    yield* atStripe(world, () => world.stripe.dispute(intent))
    expect((yield* cancelDeparture(tour)).unfinished).toBe(1)
    world.stripe.closeDispute(intent, "won")
    yield* sweeps(world)
    expect((yield* cancelDeparture(tour)).unfinished).toBe(0)
    expect(books(world, intent).refunds).toEqual([1000, 3000])
  })

  scenario("a refund that fails and is given up is not sent again", function* (world) {
    const { tour, sagaId, intent } = yield* twoSeats()
    yield* cancelDeparture(tour)
    yield* atStripe(world, () => world.stripe.failRefund(intent))
    yield* acceptPayment({ sagaId })
    yield* Effect.ignore(retryPayment({ sagaId }))
    expect(books(world, intent).refunds).toEqual([])
  })

  scenario("an operator is told of what Stripe will not refund after a lost part dispute", function* (world) {
    const { tour, sagaId, intent } = yield* twoSeats()
    world.stripe.dispute(intent, { amount: 1000 })
    yield* atStripe(world, () => world.stripe.closeDispute(intent, "lost"))
    yield* recoverPayment({ sagaId })
    yield* cancelDeparture(tour)
    expect(yield* openReasons).toEqual(["refund_refused"])
    expect((yield* adviceOn(sagaId)).why).toContain("Pay the customer 3000 in another way")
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

scenario(
  "for a payment that was disputed before its confirmation, inspect and check both lead to the dispute",
  function* (world) {
    const { id, intent } = yield* waiting()
    world.stripe.authorize(intent, { fate: "dispute" })
    yield* world.deliver
    expect(yield* adviceOn(id)).toMatchObject({
      command: "accept",
      why: expect.stringContaining("Answer it in the Dashboard"),
    })
    expect(yield* findings).toMatchObject([{ detail: "has an open incident (disputed); run inspect" }])
  },
)

describe("who bears it", () => {
  scenario("a debt that was waived does not excuse the organization from a later refund", function* (world) {
    const { sagaId, intent } = yield* twoSeats()
    world.stripe.shortAccounts.add("acct_harbour")
    yield* refund(sagaId, 1000)
    yield* sweepAfter(world, "25 hours")
    yield* acceptPayment({ sagaId })
    world.stripe.shortAccounts.clear()
    yield* atStripe(world, () => world.stripe.failRefund(intent))
    yield* acceptPayment({ sagaId })
    yield* refund(sagaId, 800, "other")
    yield* sweeps(world)
    expect(books(world, intent).reversed).toBe(800)
  })

  scenario("a debt that ended with its refund is not overdue when the refund is made again", function* (world) {
    const { sagaId, intent } = yield* twoSeats()
    world.stripe.failNext("reverse", { status: 503 }, Infinity)
    yield* refund(sagaId, 1000)
    yield* sweepAfter(world, "25 hours")
    yield* atStripe(world, () => world.stripe.failRefund(intent))
    world.heal()
    expect(yield* retryPayment({ sagaId })).toMatchObject({ incidentOpen: false, owedByOrganizationMinor: 1000 })
    yield* sweeps(world)
    expect(books(world, intent)).toMatchObject({ refunds: [1000], reversed: 1000 })
  })

  scenario("the repeat of a Dashboard refund that left the transfer asks again who bears it", function* (world) {
    const { sagaId, intent } = yield* twoSeats()
    yield* atStripe(world, () => world.stripe.refund(intent, 1000, { reverseTransfer: false }))
    yield* atStripe(world, () => world.stripe.failRefund(intent))
    yield* retryPayment({ sagaId })
    expect(yield* openReasons).toEqual(["transfer_not_reversed"])
    expect(books(world, intent)).toMatchObject({ refunds: [1000], reversed: 0 })
  })
})

scenario("a failed refund's reversal does not make the organization bear a Dashboard refund", function* (world) {
  const { sagaId, intent } = yield* twoSeats()
  yield* atStripe(world, () => world.stripe.refund(intent, 500, { reverseTransfer: false }))
  yield* refund(sagaId, 1000)
  yield* atStripe(world, () => world.stripe.failRefund(intent))
  yield* retryPayment({ sagaId })
  yield* sweeps(world)
  expect(books(world, intent)).toMatchObject({ refunds: [500, 1000], reversed: 1000 })
  expect(yield* openReasons).toEqual(["transfer_not_reversed"])
})

scenario("a reversal by hand is not credited to a refund that is still to be sent", function* (world) {
  const { sagaId, intent } = yield* twoSeats()
  yield* atStripe(world, () => world.stripe.refund(intent, 500, { reverseTransfer: false }))
  world.stripe.reverseTransfer(intent, 500)
  world.stripe.failNext("retrieve", { status: 503 })
  yield* refund(sagaId, 1000)
  yield* sweeps(world)
  expect(books(world, intent)).toMatchObject({ refunds: [500, 1000], reversed: 1500 })
  expect(yield* openReasons).toEqual([])
})

scenario("an older Dashboard refund that was missed does not stand in for a later promise", function* (world) {
  const { sagaId, intent } = yield* twoSeats()
  world.stripe.refund(intent, 1000)
  world.drop("webhooks")
  yield* TestClock.adjust("1 second")
  world.stripe.failNext("retrieve", { status: 503 }, Infinity)
  yield* cancelBooking({ sagaId, cause: "customer", refundMinor: 1000 })
  yield* Effect.andThen(sweeps(world), sweeps(world))
  expect(yield* openReasons).toEqual(["refund_stalled"])
  world.heal()
  yield* retryPayment({ sagaId })
  expect(books(world, intent).refunds).toEqual([1000, 1000])
})

scenario("a failure of another amount does not let one Dashboard refund make up for another", function* (world) {
  const { intent } = yield* withFailedRefund(world, 500)
  world.stripe.refund(intent, 1000)
  world.stripe.refund(intent, 1000)
  world.stripe.failRefund(intent, world.stripe.intent(intent).refunds.at(-2).id)
  world.drop("webhooks")
  yield* sweeps(world)
  yield* atStripe(world, () => world.stripe.refund(intent, 500))
  expect(books(world, intent).refunds).toEqual([1000, 500])
  expect(yield* openReasons).toContain("refund_failed")
})
