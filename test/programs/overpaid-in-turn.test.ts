/** Each refund of ours is judged in its turn, and what it overpays is undecided, once. A booking is two seats for 4000. */
import { describe, expect } from "@effect/vitest"
import { Effect } from "effect"
import { TestClock } from "effect/testing"
import { acceptPayment, cancelDeparture, inspectCheckout, retryPayment } from "../../src/index.ts"
import { TestWorld } from "../../src/testing.ts"
import {
  atStripe,
  books,
  expectSquare,
  keepRefundable,
  problemsOn,
  refund,
  refundByHand,
  runByKey,
  sent,
  sweeps,
  twoSeats,
  withFailedRefund,
} from "../support/money.ts"
import { hook, scenario, sweepAfter } from "../support/scenario.ts"

/** The platform bears whatever is undecided, and pays back any overcharge. Gives what was shown and paid back. */
const acceptEverything = Effect.fnUntraced(function* (booking) {
  const { sagaId } = booking
  const world = yield* TestWorld
  yield* Effect.andThen(world.deliver, sweeps(world))
  const shown: Array<unknown> = []
  let paidBackMinor = 0
  for (let turn = 0; turn < 5; turn++) {
    const [problem] = (yield* inspectCheckout({ sagaId })).problems
    if (problem === undefined) break
    shown.push([problem.reason, problem.amountMinor])
    yield* acceptPayment({ sagaId, problem: problem.key })
    if (problem.reason === "organization_overcharged") paidBackMinor += problem.amountMinor
  }
  yield* expectSquare(booking, {})
  return { shown, paidBackMinor }
})

/** The organization's promise of 1000 has failed. It is retried as someone refunds 1000 more, which the platform bears. */
const withTwoThousandBack = Effect.fnUntraced(function* (as: string) {
  const world = yield* TestWorld
  const booking = yield* withFailedRefund(1000)
  const { sagaId, intent } = booking
  world.inject("stripe.refund", { before: yield* hook(refundByHand(intent, 1000)) })
  yield* runByKey(retryPayment, sagaId, "refund_failed")
  yield* world.deliver
  yield* runByKey(acceptPayment, sagaId, "refund_unexplained", { as })
  yield* runByKey(acceptPayment, sagaId, "transfer_not_reversed")
  yield* expectSquare(booking, { refunds: [1000, 1000], reversed: 1000 })
  return booking
})

const undecided = ["transfer_not_reversed", 1000]
const overcharged = ["organization_overcharged", 1000]

describe("an older overpayment that fitted in the payment does not hide a later refund that had no room", () => {
  // With `separate` there is no older overpayment, and the same money moves.
  for (const as of ["separate", "pays_what_is_owed"]) {
    for (const amount of [2000, "all"])
      scenario(`when a prevented dispute takes the room of ${amount} (${as})`, function* (world) {
        const booking = yield* withTwoThousandBack(as)
        const { sagaId, intent } = booking
        yield* atStripe((stripe) => stripe.dispute(intent, { amount: 1000, inquiry: true }))
        keepRefundable(world, intent)
        world.stripe.failNext("refund", { status: 500 })
        yield* refund(sagaId, amount, { key: "second" })
        const late = sent(world, "refund").at(-1)
        yield* atStripe((stripe) => stripe.preventDispute(intent))
        yield* runByKey(acceptPayment, sagaId, "dispute_lost")
        expect(yield* problemsOn(sagaId)).toEqual([overcharged])

        // The payment has room for 1000 when Stripe finishes the refund of 2000.
        yield* TestClock.adjust("1 hour")
        world.stripe.handle(late)
        const { shown, paidBackMinor } = yield* acceptEverything(booking)
        const { refunds, reversed } = books(world, intent)
        expect(refunds).toEqual([1000, 1000, 2000])
        expect({ shown, borne: reversed - paidBackMinor }).toEqual({ shown: [undecided, overcharged], borne: 2000 })
      })
  }
})

describe("a dispute that is lost later does not make one overpayment count twice", () => {
  scenario("when two refunds of ours were made in the same second", function* (world) {
    const booking = yield* withFailedRefund(2000)
    const { sagaId, intent } = booking
    yield* runByKey(acceptPayment, sagaId, "refund_failed", { as: "paid_elsewhere" })
    world.stripe.failNext("refund", { status: 503 }, 2)
    yield* refund(sagaId, 1000, { key: "second" })
    yield* refund(sagaId, 1000, { key: "third" })
    const inDashboard = Effect.sync(() => world.stripe.refund(intent, 1000, { reverseTransfer: false }))
    world.inject("stripe.refund", { before: inDashboard })
    yield* Effect.andThen(sweepAfter(world, "10 minutes"), world.deliver)
    yield* runByKey(acceptPayment, sagaId, "refund_unexplained", { as: "separate" })
    expect(yield* acceptEverything(booking)).toEqual({
      shown: [undecided, undecided, overcharged],
      paidBackMinor: 1000,
    })

    yield* atStripe((stripe) => stripe.dispute(intent, { amount: 1000 }))
    yield* atStripe((stripe) => stripe.closeDispute(intent, "lost"))
    const { shown, paidBackMinor } = yield* acceptEverything(booking)
    const borne = books(world, intent).reversed - 1000 - paidBackMinor
    expect({ shown, borne }).toEqual({ shown: [["dispute_lost", 1000]], borne: 3000 })
  })
})

describe("no more is undecided than our late refund has paid", () => {
  for (const amount of [4000, "all"])
    scenario(`when 3000 of a promise of ${amount} was paid before the dispute`, function* (world) {
      const booking = yield* withFailedRefund(amount)
      const { sagaId, intent } = booking
      yield* refundByHand(intent, 3000)
      yield* atStripe((stripe) => stripe.dispute(intent, { amount: 2000, inquiry: true }))
      keepRefundable(world, intent)
      world.stripe.failNext("refund", { status: 500 })
      yield* runByKey(retryPayment, sagaId, "refund_failed")
      const late = sent(world, "refund").at(-1)
      yield* atStripe((stripe) => stripe.preventDispute(intent))
      yield* runByKey(acceptPayment, sagaId, "dispute_lost")
      expect(yield* problemsOn(sagaId)).toEqual([overcharged])

      // The payment has no room left when Stripe finishes the refund of the last 1000.
      yield* TestClock.adjust("1 hour")
      world.stripe.handle(late)
      const { shown, paidBackMinor } = yield* acceptEverything(booking)
      const { refunds, reversed } = books(world, intent)
      expect(refunds).toEqual([3000, 1000])
      expect({ shown, borne: reversed - paidBackMinor }).toEqual({ shown: [undecided, overcharged], borne: 3000 })
    })
})

describe("overpaying an older promise is no excess of a younger one", () => {
  scenario('when a younger "all" was paid elsewhere', function* (world) {
    const booking = yield* twoSeats()
    const { sagaId, intent, tour } = booking
    yield* refund(sagaId, 1000)
    yield* Effect.andThen(cancelDeparture(tour), sweeps(world))
    yield* atStripe((stripe) => stripe.failRefund(intent))
    expect(yield* problemsOn(sagaId)).toEqual([["refund_failed", 3000]])
    yield* runByKey(acceptPayment, sagaId, "refund_failed", { as: "paid_elsewhere" })

    // The first refund fails too, and is retried just as someone repeats it in the Dashboard.
    yield* atStripe((stripe) => stripe.failRefund(intent))
    world.inject("stripe.refund", { before: yield* hook(refundByHand(intent, 1000)) })
    yield* runByKey(retryPayment, sagaId, "refund_failed")
    yield* world.deliver
    expect(books(world, intent)).toMatchObject({ refunds: [1000, 1000], reversed: 4000 })

    expect(yield* acceptEverything(booking)).toEqual({ shown: [undecided], paidBackMinor: 0 })
  })
})

describe("a Dashboard refund that crosses ours is asked about, although it is seen only afterwards", () => {
  const answers = [
    ["separate", [], 0],
    ["pays_what_is_owed", [undecided, overcharged], 1000],
  ] as const
  for (const [as, shown, paidBackMinor] of answers)
    scenario(as, function* (world) {
      const booking = yield* withFailedRefund(1000)
      const { sagaId, intent } = booking
      const inDashboard = Effect.sync(() => world.stripe.refund(intent, 1000, { reverseTransfer: true }))
      world.inject("stripe.refund", { before: inDashboard })
      yield* Effect.andThen(runByKey(retryPayment, sagaId, "refund_failed"), world.deliver)
      expect(books(world, intent)).toMatchObject({ refunds: [1000, 1000], reversed: 2000 })
      expect(yield* problemsOn(sagaId)).toEqual([["refund_unexplained", 1000]])

      yield* runByKey(acceptPayment, sagaId, "refund_unexplained", { as })
      expect(yield* acceptEverything(booking)).toEqual({ shown, paidBackMinor })
    })

  scenario("but not one that Stripe made just after ours", function* () {
    const booking = yield* withFailedRefund(1000)
    yield* runByKey(retryPayment, booking.sagaId, "refund_failed")
    yield* atStripe((stripe) => stripe.refund(booking.intent, 1000, { reverseTransfer: true }))
    yield* expectSquare(booking, { refunds: [1000, 1000], reversed: 2000 })
  })
})
