/** An event that shows only what is recorded needs no read of Stripe, and no other event may be passed over. */
import { describe, expect } from "@effect/vitest"
import { capturePayment, handleStripeWebhook } from "../../src/index.ts"
import { expectSquare, problemsOn, refund, sent, sweeps, twoSeats } from "../support/money.ts"
import { paid, queued, scenario, statuses } from "../support/scenario.ts"

describe("the echo of our own capture", () => {
  scenario("confirms the booking with the fee that Stripe took, and with no read", function* (world) {
    const { id, intent } = yield* queued()
    world.stripe.intent(intent).fee = 150
    yield* capturePayment(id)
    const calls = world.stripe.requests.length
    const result = yield* handleStripeWebhook(world.stripe.sign(world.stripe.events.at(-1)))
    expect(result).toMatchObject({ change: "CONFIRMED", saga: "DUPLICATE" })
    expect(world.stripe.requests).toHaveLength(calls)
    expect(world.read(`fees/${id}`).amountMinor).toBe(150)
  })

  scenario("proves nothing about a payment that we have not captured", function* (world) {
    const { id, intent } = yield* queued()
    const claim = { type: "payment_intent.succeeded", livemode: false, data: { object: { id: intent } } }
    yield* handleStripeWebhook(world.stripe.sign(claim))
    expect(statuses(world, id).booking).toBe("PENDING")
  })

  for (const isLost of [false, true])
    for (const [what, deed, booking] of [
      ["a part refund", (stripe, intent) => stripe.refund(intent, 500), { status: "CONFIRMED", refundedMinor: 500 }],
      ["a whole refund", (stripe, intent) => stripe.refund(intent), { status: "REFUNDED", refundedMinor: 2000 }],
      ["a dispute", (stripe, intent) => stripe.dispute(intent), { status: "CONFIRMED", dispute: "open" }],
    ])
      scenario(`does not hide ${what} before it, whose webhook ${isLost ? "is lost" : "follows"}`, function* (world) {
        const { id, intent } = yield* queued()
        yield* capturePayment(id)
        deed(world.stripe, intent)
        yield* handleStripeWebhook(world.stripe.sign(world.stripe.events.shift()))
        if (isLost) world.drop("webhooks")
        yield* isLost ? sweeps(world, 2, "5 minutes") : world.deliver
        expect(world.read(`bookings/${id}`)).toMatchObject(booking)
      })
})

describe("the echoes of our own refund", () => {
  scenario("cost no read, as webhooks or in the sweeps", function* (world) {
    const { id } = yield* paid()
    const before = sent(world, "retrieve").length
    yield* refund(id, 500)
    yield* sweeps(world, 3, "5 minutes")
    expect(sent(world, "retrieve").length - before).toBe(2)
  })

  scenario("do not hide a failure and a Dashboard refund that leave the total as it was", function* (world) {
    const { sagaId, intent } = yield* twoSeats()
    yield* refund(sagaId, 1000)
    world.stripe.failRefund(intent)
    world.stripe.refund(intent, 1000, { reverseTransfer: false })
    world.stripe.events.splice(0, Infinity, ...world.stripe.events.filter(({ type }) => type === "charge.refunded"))
    yield* sweeps(world, 2, "5 minutes")
    expect(yield* problemsOn(sagaId)).toContainEqual(["refund_unexplained", 1000])
  })

  scenario("do not hide a later reversal by hand", function* (world) {
    const booking = yield* twoSeats()
    yield* refund(booking.sagaId, 1000)
    world.stripe.reverseTransfer(booking.intent, 1)
    yield* world.deliver
    expect(world.read(`paymentSagas/${booking.sagaId}`).transfer.reversedMinor).toBe(1001)
    yield* expectSquare(booking, { refunds: [1000], reversed: 1001 })
  })
})
