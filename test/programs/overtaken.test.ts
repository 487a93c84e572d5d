/** Events that overtake each other, or an operator. Each is judged by how the payment stood when it happened. */
import { expect } from "@effect/vitest"
import { Effect } from "effect"
import { TestClock } from "effect/testing"
import {
  acceptPayment,
  cancelDeparture,
  reconcilePayments,
  recoverPayment,
  releaseBooking,
  retryPayment,
} from "../../src/index.ts"
import {
  atStripe,
  books,
  keyOf,
  expectSquare,
  problemsOn,
  refund,
  sweeps,
  twoSeats,
  withFailedRefund,
} from "../support/money.ts"
import { hook, now, patch, reasonOf, scenario, sweepAfter, waiting } from "../support/scenario.ts"

scenario("a reversal by hand counts if a younger dispute is lost before it is read", function* (world) {
  const { sagaId, intent } = yield* twoSeats()
  world.stripe.shortAccounts.add("acct_harbour")
  yield* refund(sagaId, 1000)
  yield* atStripe((stripe) => stripe.failRefund(intent))
  world.stripe.shortAccounts.clear()
  expect(world.stripe.reverseTransfer(intent, 1000)).toBe(true)
  yield* atStripe((stripe) => stripe.dispute(intent) && stripe.closeDispute(intent, "lost"))
  yield* acceptPayment({ sagaId, problem: yield* keyOf(sagaId, "dispute_lost") })
  yield* sweeps(world)
  expect(books(world, intent)).toMatchObject({ refunds: [], reversed: 1000 })
  expect(yield* problemsOn(sagaId)).toEqual([["organization_overcharged", 1000]])
})

scenario("a reversal by hand counts for a refund that is explained later", function* (world) {
  const booking = yield* withFailedRefund(1000, { borneBy: "platform" })
  const { sagaId, intent } = booking
  yield* atStripe((stripe) => stripe.refund(intent, 500, { reverseTransfer: false }))
  yield* atStripe((stripe) => stripe.reverseTransfer(intent, 500))
  yield* sweeps(world)
  yield* acceptPayment({ sagaId, problem: yield* keyOf(sagaId, "refund_unexplained"), as: "separate" })
  yield* acceptPayment({ sagaId, problem: yield* keyOf(sagaId, "refund_failed"), as: "given_up" })
  yield* expectSquare(booking, { refunds: [500], reversed: 500 })
})

scenario("an accepted dispute is a problem again once it holds up a refund", function* (world) {
  const { sagaId, intent, tour } = yield* twoSeats()
  yield* atStripe((stripe) => stripe.dispute(intent))
  yield* acceptPayment({ sagaId })
  yield* cancelDeparture(tour)
  yield* Effect.andThen(world.deliver, sweeps(world))
  expect(yield* problemsOn(sagaId)).toEqual([["disputed", 4000]])
})

scenario("the key of a debt waives no more than was shown with it", function* (world) {
  const { sagaId, intent, tour } = yield* twoSeats()
  world.stripe.shortAccounts.add("acct_harbour")
  yield* atStripe((stripe) => stripe.dispute(intent, { amount: 3000 }) && stripe.closeDispute(intent, "lost"))
  yield* acceptPayment({ sagaId })
  yield* cancelDeparture(tour)
  yield* sweepAfter(world, "25 hours")
  expect(yield* problemsOn(sagaId)).toContainEqual(["transfer_not_reversed", 1000])
  const problem = yield* keyOf(sagaId, "transfer_not_reversed")
  yield* atStripe((stripe) => stripe.winLostDispute(intent))
  const refusal = yield* reasonOf(acceptPayment({ sagaId, problem }))
  expect(refusal).toBe("not_applicable")
  world.stripe.shortAccounts.clear()
  yield* sweeps(world, 3, "1 day")
  expect(books(world, intent)).toMatchObject({ refunds: [4000], reversed: 4000 })
})

scenario("a refund after a late win has been paid back is reversed in full", function* () {
  const booking = yield* twoSeats()
  const { sagaId, intent } = booking
  yield* atStripe((stripe) => stripe.dispute(intent, { amount: 1000 }) && stripe.closeDispute(intent, "lost"))
  yield* recoverPayment({ sagaId })
  yield* atStripe((stripe) => stripe.winLostDispute(intent))
  yield* acceptPayment({ sagaId })
  yield* TestClock.adjust("1 second")
  yield* refund(sagaId, 1500)
  yield* expectSquare(booking, { refunds: [1500], reversed: 2500 })
})

scenario("a reversal by hand counts if a younger dispute is prevented by paying the customer", function* (world) {
  const { sagaId, intent } = yield* twoSeats()
  world.stripe.shortAccounts.add("acct_harbour")
  yield* refund(sagaId, 1000)
  yield* atStripe((stripe) => stripe.failRefund(intent))
  world.stripe.shortAccounts.clear()
  yield* atStripe((stripe) => stripe.reverseTransfer(intent, 1000))
  yield* atStripe((stripe) => stripe.dispute(intent) && stripe.preventDispute(intent))
  yield* acceptPayment({ sagaId, problem: yield* keyOf(sagaId, "dispute_lost") })
  yield* sweeps(world)
  expect(yield* problemsOn(sagaId)).toEqual([["organization_overcharged", 1000]])
})

scenario("a reversal by hand counts if a younger separate refund takes its promise's room", function* (world) {
  const { sagaId, intent } = yield* twoSeats()
  world.stripe.shortAccounts.add("acct_harbour")
  yield* refund(sagaId, 3000)
  yield* atStripe((stripe) => stripe.failRefund(intent))
  world.stripe.shortAccounts.clear()
  yield* atStripe((stripe) => stripe.reverseTransfer(intent, 3000))
  yield* atStripe((stripe) => stripe.refund(intent, 2000, { reverseTransfer: false }))
  yield* acceptPayment({ sagaId, problem: yield* keyOf(sagaId, "refund_unexplained"), as: "separate" })
  yield* acceptPayment({ sagaId, problem: yield* keyOf(sagaId, "transfer_not_reversed") })
  yield* retryPayment({ sagaId, problem: yield* keyOf(sagaId, "refund_failed") })
  yield* sweeps(world)
  expect(books(world, intent)).toMatchObject({ refunds: [2000, 2000], reversed: 3000 })
  expect(yield* problemsOn(sagaId)).toEqual([["organization_overcharged", 1000]])
})

scenario("a reversal by hand counts if it is made after a refund that is unexplained", function* () {
  const { sagaId, intent } = yield* withFailedRefund(1000, { borneBy: "platform" })
  yield* atStripe((stripe) => stripe.refund(intent, 500, { reverseTransfer: false }))
  yield* atStripe((stripe) => stripe.reverseTransfer(intent, 500))
  yield* acceptPayment({ sagaId, problem: yield* keyOf(sagaId, "refund_unexplained"), as: "separate" })
  expect(yield* problemsOn(sagaId)).toEqual([["refund_failed", 1000]])
})

scenario("a reversal by hand counts if a dispute is lost while a refund is unexplained", function* (world) {
  const { sagaId, intent } = yield* twoSeats()
  world.stripe.shortAccounts.add("acct_harbour")
  yield* refund(sagaId, 3000)
  yield* atStripe((stripe) => stripe.failRefund(intent))
  yield* atStripe((stripe) => stripe.refund(intent, 500, { reverseTransfer: false }))
  world.stripe.shortAccounts.clear()
  yield* atStripe((stripe) => stripe.reverseTransfer(intent, 3000))
  yield* atStripe((stripe) => stripe.dispute(intent, { amount: 3500 }))
  yield* atStripe((stripe) => stripe.closeDispute(intent, "lost"))
  yield* acceptPayment({ sagaId, problem: yield* keyOf(sagaId, "refund_unexplained"), as: "pays_what_is_owed" })
  yield* acceptPayment({ sagaId, problem: yield* keyOf(sagaId, "dispute_lost") })
  yield* sweeps(world)
  expect(books(world, intent)).toMatchObject({ refunds: [500], reversed: 3000 })
  expect(yield* problemsOn(sagaId)).toEqual([["organization_overcharged", 2500]])
})

scenario("a poll that a release overtakes does not end the polling of a card that was charged", function* (world) {
  const { id: sagaId, intent } = yield* waiting()
  world.stripe.authorize(intent)
  world.stripe.capture(intent, 500)
  yield* world.deliver
  // The poll that the release asks for is due already, as it would be if the sweep's worker had been paused.
  const release = Effect.map(releaseBooking({ sagaId }), () =>
    patch(world, `paymentSagas/${sagaId}`, { nextCheckAt: new Date(now) }),
  )
  yield* TestClock.adjust("1 hour")
  world.inject("stripe.retrieve", { after: yield* hook(release) })
  yield* reconcilePayments
  expect(world.read(`bookings/${sagaId}`).status).toBe("CANCELED")
  yield* sweeps(world)
  expect(yield* problemsOn(sagaId)).toEqual([["captured_after_release", 2000]])
})
