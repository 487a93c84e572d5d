/** Refunds whose meaning or result is learned late. A booking is two seats for 4000. */
import { describe, expect } from "@effect/vitest"
import { Effect } from "effect"
import { TestClock } from "effect/testing"
import { acceptPayment, changeBooking, recoverPayment } from "../../src/index.ts"
import {
  atStripe,
  books,
  expectRightOrTold,
  expectSquare,
  keepRefundable,
  problemsOn,
  refund,
  refundByHand,
  runByKey,
  twoSeats,
  withFailedRefund,
} from "../support/money.ts"
import { hook, scenario, statuses } from "../support/scenario.ts"

describe("a change that promised the last of the money does not end the booking", () => {
  for (const isAnsweredFirst of [true, false])
    scenario(`when an older refund is explained ${isAnsweredFirst ? "before" : "after"} it is paid`, function* (world) {
      const booking = yield* withFailedRefund(1000)
      const { sagaId, intent } = booking
      world.stripe.failNext("retrieve", { status: 503 }, Infinity)
      yield* refundByHand(intent, 1000)
      yield* changeBooking({ sagaId, key: "drop", quantity: 1, refundMinor: 2000 })
      world.heal()
      yield* world.deliver
      expect(yield* problemsOn(sagaId)).toContainEqual(["refund_unexplained", 1000])

      const explain = (as) => runByKey(acceptPayment, sagaId, "refund_unexplained", { as })
      if (isAnsweredFirst) {
        world.stripe.failNext("refund", { status: 400 })
        yield* explain("separate")
      }
      yield* refundByHand(intent, 3000)
      if (!isAnsweredFirst) yield* Effect.andThen(explain("separate"), explain("pays_what_is_owed"))
      yield* runByKey(recoverPayment, sagaId, "transfer_not_reversed")
      yield* expectSquare(booking, { refunds: [1000, 3000], reversed: 4000 })
      expect(statuses(world, sagaId).booking).toBe("CONFIRMED")
    })
})

describe("the reply to our refund does not undo what happened during the call", () => {
  scenario("when an older refund stops being pending", function* (world) {
    const booking = yield* twoSeats()
    world.stripe.isPlatformShort = true
    yield* refund(booking.sagaId, 1000)
    const before = yield* hook(atStripe((stripe) => (stripe.completeRefunds(), true)))
    world.inject("stripe.refund", { before })
    yield* refund(booking.sagaId, "all", { key: "rest" })
    yield* expectSquare(booking, { refunds: [1000, 3000], reversed: 4000 })
    expect(statuses(world, booking.sagaId).booking).toBe("REFUNDED")
  })

  scenario("when an older refund is heard to have failed", function* (world) {
    const booking = yield* twoSeats()
    const { sagaId, intent } = booking
    yield* refund(sagaId, 1000)
    world.inject("stripe.refund", { before: yield* hook(atStripe((stripe) => stripe.failRefund(intent))) })
    yield* refund(sagaId, "all", { key: "rest" })
    yield* world.deliver
    expect(yield* problemsOn(sagaId)).toEqual([["refund_failed", 1000]])
    expect(statuses(world, sagaId).booking).toBe("CONFIRMED")
  })

  scenario(
    "when an older refund fails and the Dashboard repeats it, which leaves the total as it was",
    function* (world) {
      const booking = yield* twoSeats()
      const { sagaId, intent } = booking
      yield* refund(sagaId, 1000)
      const deed = Effect.sync(
        () => world.stripe.failRefund(intent) && world.stripe.refund(intent, 1000, { reverseTransfer: false }),
      )
      world.inject("stripe.refund", { before: yield* hook(Effect.andThen(TestClock.adjust("2 seconds"), deed)) })
      yield* refund(sagaId, 500, { key: "more" })
      world.drop("webhooks")
      yield* expectRightOrTold(booking, { refunded: 1500, reversed: 1500 })
      expect(yield* problemsOn(sagaId)).toContainEqual(["refund_unexplained", 1000])
    },
  )
})

scenario(
  "an unheard reversal by hand does not pay a younger promise when its request claims at once",
  function* (world) {
    const booking = yield* twoSeats()
    world.stripe.reverseTransfer(booking.intent, 1000)
    world.drop("webhooks")
    yield* TestClock.adjust("2 seconds")
    yield* refund(booking.sagaId, 1000)
    yield* expectSquare(booking, { refunds: [1000], reversed: 2000 })
  },
)

scenario(
  "a Dashboard refund beyond a loss and a paid promise of all is not put to the organization",
  function* (world) {
    const { sagaId, intent } = yield* twoSeats()
    yield* atStripe((stripe) => stripe.dispute(intent, { amount: 1000 }) && stripe.preventDispute(intent))
    yield* acceptPayment({ sagaId, problem: "dispute_lost" })
    const inDashboard = keepRefundable(world, intent)
    yield* refund(sagaId, "all")
    yield* inDashboard(1000)
    expect(books(world, intent)).toMatchObject({ refunds: [3000, 1000], reversed: 3000 })
    expect(yield* problemsOn(sagaId)).toEqual([["transfer_not_reversed", 1000]])
  },
)
