/** What the tests of money going back have in common. A seat is 2000, and the fee is a tenth. */
import { expect } from "@effect/vitest"
import { Effect } from "effect"
import { TestClock } from "effect/testing"
import { checkRecordsAndStripe, inspectCheckout, listIncidents, refundBooking } from "../../src/index.ts"
import { publishedTour, TestWorld } from "../../src/testing.ts"
import { buy, rows, sweepAfter } from "./scenario.ts"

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

/** Does something at Stripe, a second after whatever came before, and delivers its webhooks. */
export const atStripe = Effect.fnUntraced(function* (step: (stripe) => boolean) {
  const world = yield* TestWorld
  yield* TestClock.adjust("1 second")
  expect(step(world.stripe)).toBe(true)
  yield* world.deliver
  yield* TestClock.adjust("1 second")
})

/** Lets enough time and sweeps go by for any work that is not stuck. */
export const sweeps = (world, count = 3, gap = "1 hour") => Effect.replicateEffect(sweepAfter(world, gap), count)

/** The open problems, each as its reason and its amount. */
export const problemsOn = (sagaId: string) =>
  Effect.map(inspectCheckout({ sagaId }), ({ problems }) =>
    problems.map(({ reason, amountMinor }) => [reason, amountMinor]),
  )

export const balancesOn = (sagaId: string) => Effect.map(inspectCheckout({ sagaId }), ({ balances }) => balances)
export const adviceOn = (sagaId: string) => Effect.map(inspectCheckout({ sagaId }), ({ advice }) => advice)

export const refund = (sagaId: string, amountMinor, more = {}) =>
  refundBooking({ sagaId, key: "k", amountMinor, ...more })

/** A booking for 4000, of which a refund has failed. */
export const withFailedRefund = Effect.fnUntraced(function* (amountMinor: number | "all" = 1000, more = {}) {
  const booking = yield* twoSeats()
  yield* refund(booking.sagaId, amountMinor, more)
  yield* atStripe((stripe) => stripe.failRefund(booking.intent))
  return booking
})

/** What `check --stripe` finds once the waiting triggers have fired. */
export const findings = Effect.gen(function* () {
  yield* (yield* TestWorld).deliver
  return (yield* checkRecordsAndStripe()).findings
})

/** Runs an operator's command on that problem, by its key. */
export const runByKey = (command, sagaId: string, reason: string, more = {}) =>
  Effect.flatMap(keyOf(sagaId, reason), (problem) => command({ sagaId, problem, ...more }))

/** After more sweeps, Stripe's books are as given, nothing waits for an operator, and `check --stripe` is clean. */
export const expectSquare = Effect.fnUntraced(function* ({ sagaId, intent }, expected) {
  const world = yield* TestWorld
  yield* Effect.andThen(world.deliver, sweeps(world))
  expect(books(world, intent)).toMatchObject(expected)
  expect(yield* balancesOn(sagaId)).toMatchObject({ owedToCustomerMinor: 0, owedByOrganizationMinor: 0 })
  expect(yield* problemsOn(sagaId)).toEqual([])
  expect(yield* openReasons).toEqual([])
  expect(yield* findings).toEqual([])
})

/** The key of a payment's first open problem with this reason. */
export const keyOf = (sagaId: string, reason: string) =>
  Effect.map(
    inspectCheckout({ sagaId }),
    ({ problems }) => problems.find((each) => each.reason === reason)?.key ?? "none",
  )

/** After more sweeps, either Stripe's totals are the right ones, or an operator can see that something is wrong. */
export const expectRightOrTold = Effect.fnUntraced(function* ({ sagaId, intent }, right) {
  const world = yield* TestWorld
  yield* Effect.andThen(world.deliver, sweeps(world, 3, "13 hours"))
  const told = [...(yield* problemsOn(sagaId)), ...(yield* openReasons), ...(yield* findings)]
  const { refunds, reversed } = books(world, intent)
  if (told.length === 0) expect({ refunded: refunds.reduce((a, b) => a + b, 0), reversed }).toMatchObject(right)
})

/** Someone refunds in the Dashboard, and leaves the transfer alone. */
export const refundByHand = (intent: string, amount: number) =>
  atStripe((stripe) => stripe.refund(intent, amount, { reverseTransfer: false }))

/** Stripe may leave the charge refundable after a prevented dispute, which the fake never does. It gives `refundByHand`. */
export const keepRefundable = (world, intent: string) => {
  const [dispute] = world.stripe.intent(intent).disputes
  const unblocked = (act) => {
    const movements = dispute.movements.splice(0)
    const result = act()
    dispute.movements.push(...movements)
    return result
  }
  const refundable = (body) =>
    JSON.parse(JSON.stringify(body).replaceAll('"is_charge_refundable":false', '"is_charge_refundable":true'))
  const handle = world.stripe.handle.bind(world.stripe)
  world.stripe.handle = (request) =>
    request.operation === "refund" ? unblocked(() => handle(request)) : refundable(handle(request))
  return (amount: number) =>
    atStripe((stripe) => unblocked(() => stripe.refund(intent, amount, { reverseTransfer: false })))
}
