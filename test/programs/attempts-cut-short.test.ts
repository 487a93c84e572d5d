/** An attempt commits several times. If it stops part of the way, what it has recorded by then still counts. */
import { expect } from "@effect/vitest"
import { Effect } from "effect"
import { TestClock } from "effect/testing"
import { reconcilePayments, retryPayment } from "../../src/index.ts"
import { books, expectSquare, problemsOn, refund, refundRows, twoSeats, withFailedRefund } from "../support/money.ts"
import { hook, now, scenario } from "../support/scenario.ts"

const stopReads = (world) => Effect.sync(() => world.inject("stripe.retrieve", "request_lost", { times: Infinity }))
const refusal = { status: 400, code: "balance_insufficient" }

scenario("a refund that a webhook records first is reported as sent, though the next read fails", function* (world) {
  const { sagaId } = yield* twoSeats()
  world.inject("stripe.refund", { after: yield* hook(Effect.andThen(world.deliver, stopReads(world))) })
  const result = yield* refund(sagaId, "all")
  expect(refundRows(world)).toMatchObject([{ state: "SUCCEEDED" }])
  expect(world.read(`bookings/${sagaId}`).status).toBe("REFUNDED")
  expect(result).toMatchObject({ booking: "REFUNDED", refund: { state: "SUCCEEDED", sent: true } })
})

scenario("a refund that Stripe refuses is reported as frozen, though the next read fails", function* (world) {
  const { sagaId } = yield* twoSeats()
  world.stripe.failNext("refund", refusal)
  world.inject("stripe.refund", { after: stopReads(world) })
  const result = yield* refund(sagaId, 1000)
  expect(refundRows(world)).toMatchObject([{ state: "FROZEN" }])
  expect(result.refund).toMatchObject({ state: "FROZEN", sent: false })
})

scenario("a retry that Stripe refuses reports the open incident, though the next read fails", function* (world) {
  const { sagaId } = yield* withFailedRefund()
  world.stripe.failNext("refund", refusal)
  world.inject("stripe.refund", { after: stopReads(world) })
  const result = yield* retryPayment({ sagaId })
  world.heal()
  expect(yield* problemsOn(sagaId)).toEqual([["refund_refused", 1000]])
  expect(result.incidentOpen).toBe(true)
})

/** A sweep reverses the transfer, and Stripe goes down as it is asked for the refund. */
const sweepIntoOutage = Effect.fnUntraced(function* (world) {
  const booking = yield* twoSeats()
  yield* stopReads(world)
  yield* refund(booking.sagaId, 1000)
  world.heal()
  yield* TestClock.adjust("10 minutes")
  world.stripe.failNext("refund", { status: 503 }, Infinity)
  world.inject("stripe.refund", { after: stopReads(world) })
  yield* reconcilePayments
  expect(books(world, booking.intent)).toMatchObject({ refunds: [], reversed: 1000 })
  return booking
})

scenario("a poll whose attempt is cut short is put off", function* (world) {
  const { sagaId } = yield* sweepIntoOutage(world)
  expect(world.read(`paymentSagas/${sagaId}`).nextCheckAt.getTime()).toBeGreaterThan(now + 600_000)
})

scenario("later sweeps finish an attempt that was cut short, and send nothing twice", function* (world) {
  const booking = yield* sweepIntoOutage(world)
  world.heal()
  yield* expectSquare(booking, { refunds: [1000], reversed: 1000 })
})

scenario("a debt that has grown behind a reversal in doubt is all taken back before the refund", function* (world) {
  const booking = yield* twoSeats()
  world.inject("stripe.reverse", "request_lost", { times: Infinity })
  yield* refund(booking.sagaId, 1000)
  world.heal()
  yield* TestClock.adjust("10 minutes")
  let reversedByThen = 0
  world.inject("stripe.refund", { before: Effect.sync(() => (reversedByThen = books(world, booking.intent).reversed)) })
  yield* refund(booking.sagaId, 2000, { key: "second" })
  yield* expectSquare(booking, { refunds: [1000, 2000], reversed: 3000 })
  expect(reversedByThen).toBe(3000)
})

scenario("the audit trail says that a refund was sent", function* (world) {
  yield* refund((yield* twoSeats()).sagaId, 1000)
  const attempts = Object.values(world.list("audit")).filter(({ action }) => action === "refundAttempt")
  expect(attempts).toMatchObject([{ outcome: "SENT" }])
})

scenario(
  "a refund that needs no reversal takes three commits: its promise, its claim and its result",
  function* (world) {
    const { sagaId } = yield* twoSeats()
    const rowsBefore = Object.keys(world.list("audit")).length
    yield* refund(sagaId, 1000, { borneBy: "platform" })
    expect(Object.keys(world.list("audit"))).toHaveLength(rowsBefore + 3)
  },
)
