/** What the tests of money going back have in common. A seat is 2000, and the fee is a tenth. */
import { Effect } from "effect"
import { checkRecordsAndStripe, listIncidents } from "../../src/index.ts"
import { publishedTour, TestWorld } from "../../src/testing.ts"
import { buy, rows } from "./scenario.ts"

/** Another confirmed booking on the tour. */
export const book = Effect.fnUntraced(function* (tour, customerId: string, more = {}) {
  const world = yield* TestWorld
  const { sagaId, paymentIntentId: intent } = yield* buy(tour, customerId, more)
  world.stripe.authorize(intent)
  yield* world.deliver
  return { tour, sagaId, intent }
})

/** A confirmed booking of two seats, for 4000. */
export const twoSeats = (options = {}) =>
  Effect.flatMap(publishedTour(options), (tour) => book(tour, "customer", { quantity: 2 }))

/** Stripe's own books for a payment. */
export const books = (world, intent: string) => {
  const { refunds, transfer, feeRefunded } = world.stripe.intent(intent)
  return {
    refunds: refunds.filter(({ status }) => status !== "failed").map(({ amount }) => amount),
    reversed: transfer?.reversed ?? 0,
    feeRefunded,
  }
}

export const refundRows = (world) => Object.values(world.list("paymentRefunds"))
export const signalled = (world) => rows(world, "payments.").map(({ reason }) => reason)
export const sent = (world, operation: string) => world.stripe.requests.filter((each) => each.operation === operation)
export const openReasons = Effect.map(listIncidents, ({ payments }) => payments.map(({ reason }) => reason))

/** What `check --stripe` finds once the waiting triggers have fired. */
export const findings = Effect.gen(function* () {
  yield* (yield* TestWorld).deliver
  return (yield* checkRecordsAndStripe()).findings
})
