/** What a poll or an attempt has recorded before it fails must not keep it from being put off, or from being reported. */
import { expect } from "@effect/vitest"
import { Effect } from "effect"
import { TestClock } from "effect/testing"
import { reconcilePayments } from "../../src/index.ts"
import { expectSquare, problemsOn, refund, refundRows, twoSeats } from "../support/money.ts"
import { hook, minute, now, patch, queued, scenario, timed } from "../support/scenario.ts"

const nextCheckAt = (world, sagaId: string) => world.read(`paymentSagas/${sagaId}`).nextCheckAt.getTime()

scenario("a payment that owes a refund is put off when its poll cannot read Stripe", function* (world) {
  const { sagaId } = yield* twoSeats()
  world.inject("stripe.retrieve", "request_lost", { times: Infinity })
  yield* refund(sagaId, 1000)
  yield* TestClock.adjust("5 minutes")
  expect(yield* reconcilePayments).toEqual({ FAILED: 1 })
  expect(nextCheckAt(world, sagaId)).toBeGreaterThan(now + 5 * minute)
})

scenario("a poll that finds a booking without its seats is put off", function* (world) {
  const { id } = yield* queued()
  patch(world, `holds/${id}`, { status: "RELEASED" })
  yield* TestClock.adjust("10 minutes")
  expect(yield* reconcilePayments).toEqual({ FAILED: 1 })
  expect(nextCheckAt(world, id)).toBeGreaterThan(now + 10 * minute)
})

scenario(
  "a payment that owes a refund and has lost its intent's id is blocked until it is repaired",
  function* (world) {
    const booking = yield* twoSeats()
    const { sagaId, intent } = booking
    world.inject("stripe.retrieve", "request_lost", { times: Infinity })
    yield* refund(sagaId, 1000)
    world.heal()
    patch(world, `paymentSagas/${sagaId}`, { paymentIntentId: null })
    yield* TestClock.adjust("5 minutes")
    yield* reconcilePayments
    expect(yield* problemsOn(sagaId)).toEqual([["settlement_blocked", null]])

    patch(world, `paymentSagas/${sagaId}`, { paymentIntentId: intent })
    yield* expectSquare(booking, { refunds: [1000], reversed: 1000 })
  },
)

const slowly = Effect.sleep("9 seconds")
const stopAnswering = (world) => Effect.sync(() => world.inject("stripe.retrieve", "no_answer", { times: Infinity }))
const refusal = { status: 400, code: "balance_insufficient" }

/** Three calls take nine seconds each, so a read that then gets no answer uses up the program's 35 seconds for Stripe. */
const slowUntilRefund = (world, after) => {
  world.inject("stripe.retrieve", { before: slowly })
  world.inject("stripe.reverse", { before: slowly })
  world.inject("stripe.refund", { before: slowly, after })
}

scenario("a refund that Stripe refuses is reported as frozen, though time then runs out", function* (world) {
  const { sagaId } = yield* twoSeats()
  world.stripe.failNext("refund", refusal)
  slowUntilRefund(world, stopAnswering(world))
  const { result } = yield* timed(refund(sagaId, 1000), "1 minute")
  expect(refundRows(world)).toMatchObject([{ state: "FROZEN" }])
  expect(result.refund).toMatchObject({ state: "FROZEN", sent: false })
})

scenario("a refund that a webhook records first is reported as sent, though time then runs out", function* (world) {
  const { sagaId } = yield* twoSeats()
  slowUntilRefund(world, yield* hook(Effect.andThen(world.deliver, stopAnswering(world))))
  const { result } = yield* timed(refund(sagaId, "all"), "1 minute")
  expect(refundRows(world)).toMatchObject([{ state: "SUCCEEDED" }])
  expect(result).toMatchObject({ booking: "REFUNDED", refund: { state: "SUCCEEDED", sent: true } })
})
