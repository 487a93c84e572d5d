/** The audit trail calls a refund declined only if Stripe's answer shows that it was not made. */
import { expect } from "@effect/vitest"
import { expectSquare, refund, refundRows, twoSeats } from "../support/money.ts"
import { scenario } from "../support/scenario.ts"

const attempts = (world) => Object.values(world.list("audit")).filter(({ action }) => action === "refundAttempt")

scenario("a refund that is answered with a 404 is audited as unknown, and is sent again", function* (world) {
  const booking = yield* twoSeats()
  world.stripe.failNext("refund", { status: 404, code: "resource_missing" })
  yield* refund(booking.sagaId, 1000)
  expect(attempts(world)).toMatchObject([{ outcome: "UNKNOWN", reason: "resource_missing" }])
  expect(refundRows(world)).toMatchObject([{ state: "REQUESTED" }])
  yield* expectSquare(booking, { refunds: [1000], reversed: 1000 })
})

scenario("a refund that Stripe refuses is audited as declined", function* (world) {
  const { sagaId } = yield* twoSeats()
  world.stripe.failNext("refund", { status: 400, code: "balance_insufficient" })
  yield* refund(sagaId, 1000)
  expect(attempts(world)).toMatchObject([{ outcome: "DECLINED", reason: "balance_insufficient" }])
  expect(refundRows(world)).toMatchObject([{ state: "FROZEN" }])
})
