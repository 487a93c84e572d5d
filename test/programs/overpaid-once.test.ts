/** One overpayment must be one cost. A booking is two seats for 4000, and the organization has promised all of it. */
import { describe, expect } from "@effect/vitest"
import { Effect } from "effect"
import { acceptPayment, cancelDeparture, inspectCheckout, retryPayment } from "../../src/index.ts"
import { TestWorld } from "../../src/testing.ts"
import {
  atStripe,
  books,
  expectSquare,
  problemsOn,
  refund,
  refundByHand,
  runByKey,
  sweeps,
  twoSeats,
  withFailedRefund,
} from "../support/money.ts"
import { hook, scenario, sweepAfter } from "../support/scenario.ts"

/** The platform bears each overpayment that is shown, and pays back any overcharge. Gives what the organization has borne. */
const acceptEverything = Effect.fnUntraced(function* (booking) {
  const { sagaId, intent } = booking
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
  return { shown, borneMinor: books(yield* TestWorld, intent).reversed - paidBackMinor }
})

describe("an overpayment of 1000 takes no more than 1000 off the organization's share", () => {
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

    expect(yield* acceptEverything(booking)).toEqual({ shown: [["transfer_not_reversed", 1000]], borneMinor: 4000 })
  })

  scenario("when two refunds of ours are made in the same second", function* (world) {
    const booking = yield* withFailedRefund(2000)
    const { sagaId, intent } = booking
    yield* runByKey(acceptPayment, sagaId, "refund_failed", { as: "paid_elsewhere" })
    world.stripe.failNext("refund", { status: 503 }, 2)
    yield* refund(sagaId, 1000, { key: "second" })
    yield* refund(sagaId, 1000, { key: "third" })

    // One sweep sends both, just after someone has made a separate refund in the Dashboard.
    const inDashboard = Effect.sync(() => world.stripe.refund(intent, 1000, { reverseTransfer: false }))
    world.inject("stripe.refund", { before: inDashboard })
    yield* sweepAfter(world, "10 minutes")
    yield* world.deliver
    expect(books(world, intent)).toMatchObject({ refunds: [1000, 1000, 1000], reversed: 4000 })

    // The Dashboard's 1000 is the platform's, and so is the 1000 of ours that the payment had no room for.
    const undecided = ["transfer_not_reversed", 1000]
    expect(yield* acceptEverything(booking)).toEqual({
      shown: [undecided, undecided, ["organization_overcharged", 1000]],
      borneMinor: 3000,
    })
  })
})
