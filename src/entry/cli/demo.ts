/**
 * The real programs on the in-memory layers. Every value that it prints is read back from what they stored or logged.
 */
import * as Console from "effect/Console"
import * as Effect from "effect/Effect"
import * as Layer from "effect/Layer"
import * as Num from "effect/Number"
import * as TestClock from "effect/testing/TestClock"
import { availabilityOf } from "../../domain/inventory/documents.ts"
import type { Checkout } from "../../domain/results.ts"
import { type DocumentData, documentPath } from "../../domain/store/collection.ts"
import { startCheckout } from "../../programs/checkout/start-checkout.ts"
import { listingCreate } from "../../programs/listings/listing-create.ts"
import { listingPublish } from "../../programs/listings/listing-publish.ts"
import { listingUpdate } from "../../programs/listings/listing-update.ts"
import { setAvailability } from "../../programs/listings/set-availability.ts"
import { inspectCheckout, type Inspection } from "../../programs/operator/inspect-checkout.ts"
import { cancelPayment } from "../../programs/operator/resolve.ts"
import { retryPayment } from "../../programs/operator/retry.ts"
import { cancelBooking } from "../../programs/refunds/cancel-booking.ts"
import { cancelDeparture } from "../../programs/refunds/cancel-departure.ts"
import { type LogLine, testLayer, TestWorld } from "../../testing/world.ts"
import { type Cell, plural, table } from "./text.ts"

const listingId = "harbour"
const slug = "sunset-harbour-tour"
const departure = { listingId, date: "2027-06-12", startTime: "18:30" }

type Row = readonly [label: string, value: Cell]

const fields = (data: DocumentData | undefined, ...names: ReadonlyArray<string>): string =>
  data === undefined
    ? "none"
    : names.map((name) => `${name} ${JSON.stringify(data[name] ?? null).replaceAll('"', "")}`).join(", ")

const catalogRows = (world: TestWorld["Service"]): ReadonlyArray<Row> => [
  [
    "experience",
    fields(world.read(`experiences/${slug}`), "status", "version", "availability", "remainingCapacity", "startsAt"),
  ],
  ["search entry", fields(world.read(`searchProjection/${slug}`), "keywords")],
]

const paymentRows = (world: TestWorld["Service"], { sagaId, paymentIntentId }: Checkout): ReadonlyArray<Row> => {
  const [day] = (world.read(documentPath(availabilityOf(listingId).doc(departure.date)))?.["departures"] ??
    []) as ReadonlyArray<DocumentData>
  const captures = world.stripe.captures.filter(({ intentId }) => intentId === paymentIntentId).length
  return [
    ["request", fields(world.read(`paymentCaptureRequests/${sagaId}`), "state", "attempts", "lastErrorCode")],
    [
      "booking",
      `${fields(world.read(`bookings/${sagaId}`), "status", "amountMinor")}; fee row: ${fields(world.read(`fees/${sagaId}`), "amountMinor")}`,
    ],
    [
      "seats",
      `${fields(day, "capacity", "held", "booked")}; catalogue: ${fields(world.read(`experiences/${slug}`), "remainingCapacity")}`,
    ],
    ["at Stripe", `${world.stripe.intent(paymentIntentId)?.status}, ${plural(captures, "capture")}`],
  ]
}

const logRows = ({ level, message, fields: { outcome, change, code, reason } }: LogLine): ReadonlyArray<Row> => {
  const words = (...parts: ReadonlyArray<unknown>): string => parts.filter((part) => typeof part === "string").join(" ")
  if (message === "capture_attempt") return [["> capture", words(outcome, code)]]
  if (message === "traveler_trigger" && outcome !== "SKIPPED_TYPE") return [["> catalogue", words(outcome)]]
  if (message === "stripe_webhook") return change === "NONE" ? [] : [["> webhook", words(change)]]
  return level === "Error" ? [["> signal", words(message, reason)]] : []
}

/** Runs one step, lets the triggers and webhooks fire, and prints what ran (>) and what is stored. */
const step = Effect.fnUntraced(function* <A, E, R>(
  title: string,
  action: Effect.Effect<A, E, R>,
  stored: (world: TestWorld["Service"], result: A) => ReadonlyArray<Row>,
) {
  const world = yield* TestWorld
  const logged = world.logs.length
  const result = yield* action
  yield* world.deliver
  yield* Console.log(
    `\n${title}\n${table([...world.logs.slice(logged).flatMap(logRows), ...stored(world, result)], "    ")}`,
  )
  return result
})

const checkOut = (customerId: string) => startCheckout({ ...departure, customerId, key: "first-try", quantity: 1 })

const pay = Effect.fnUntraced(function* (customerId: string) {
  const world = yield* TestWorld
  const checkout = yield* checkOut(customerId)
  world.stripe.authorize(checkout.paymentIntentId)
  return checkout
})

const publish = Effect.gen(function* () {
  const world = yield* TestWorld
  world.write("organizations/boats", { verified: true, payoutsEnabled: true, stripeAccountId: "acct_boats" })
  const content = {
    slug,
    title: "Sunset harbour tour",
    summary: "Café on board",
    priceMinor: 2000,
    currency: "usd",
    timeZone: "America/New_York",
  }
  yield* listingCreate({ ...content, listingId, organizationId: "boats" })
  yield* setAvailability({
    listingId,
    days: [{ date: departure.date, departures: [{ startTime: departure.startTime, capacity: 5 }] }],
  })
  yield* listingPublish({ listingId })
})

const journey = Effect.gen(function* () {
  const { stripe } = yield* TestWorld
  yield* step("1. A listing with 5 seats is created and published", publish, catalogRows)
  const declined = Effect.tap(checkOut("customer-1"), ({ paymentIntentId }) =>
    Effect.sync(() => stripe.decline(paymentIntentId)),
  )
  const checkout = yield* step("2. A customer checks out, and the card is declined", declined, paymentRows)
  const goodCard = Effect.as(
    Effect.sync(() => stripe.authorize(checkout.paymentIntentId)),
    checkout,
  )
  yield* step("   A good card on the same intent is captured once", goodCard, paymentRows)
  yield* step(
    "3. An edit withdraws the listing for review",
    listingUpdate({ listingId, changes: { summary: "Café and bar on board" } }),
    catalogRows,
  )
  yield* step("   Publishing it again restores it", listingPublish({ listingId }), catalogRows)
})

const failures = Effect.gen(function* () {
  const world = yield* TestWorld
  const later = (checkout: Checkout) =>
    TestClock.adjust("5 minutes").pipe(Effect.andThen(world.sweep), Effect.as(checkout))

  world.stripe.failNext("capture", { status: 503 })
  const outage = yield* step("4. Stripe is down when a payment is captured", pay("customer-2"), paymentRows)
  yield* step("   Five minutes later the re-drive heals it", later(outage), paymentRows)

  world.inject("stripe.capture", { after: Effect.sync(() => world.drop("webhooks")) })
  world.stripe.failNext("capture", { status: 504, applied: true, body: "Gateway timeout" })
  const lost = yield* step("5. A capture works, but its reply and its webhook are lost", pay("customer-3"), paymentRows)
  yield* step("   The re-drive adopts it, and reconciliation confirms it", later(lost), paymentRows)

  world.stripe.failNext("capture", { status: 402, code: "card_declined", stored: true })
  const refused = yield* step(
    "6. Stripe refuses a capture, so it is frozen for an operator",
    pay("customer-4"),
    paymentRows,
  )
  const { advice } = yield* inspectCheckout({ sagaId: refused.sagaId })
  yield* step(
    `   inspect says to ${advice.command}: "${advice.why}"`,
    Effect.as(cancelPayment({ sagaId: refused.sagaId }), refused),
    paymentRows,
  )
})

const moneyRows = (world: TestWorld["Service"], checkout: Checkout): ReadonlyArray<Row> => {
  const intent = world.stripe.intent(checkout.paymentIntentId)
  const atStripe = {
    received: intent?.received,
    refunded: intent?.refunded,
    reversed: intent?.transfer?.reversed,
    feeReturned: intent?.feeRefunded,
  }
  return [
    [
      "booking",
      fields(world.read(`bookings/${checkout.sagaId}`), "status", "paidMinor", "refundedMinor", "refundOwedMinor"),
    ],
    ["at Stripe", fields(atStripe, ...Object.keys(atStripe))],
    ...paymentRows(world, checkout).filter(([label]) => label === "seats"),
  ]
}

const stormRows = (world: TestWorld["Service"]): ReadonlyArray<Row> => [
  ...Object.values(world.list("bookings")).map((booking): Row => {
    const cause = fields(booking["cancellation"] as DocumentData, "cause")
    return [String(booking["customerId"]), `${fields(booking, "status", "refundedMinor")}, ${cause}`]
  }),
  [
    "at Stripe",
    `${Num.sumAll(world.stripe.intents().map(({ received, refunded }) => received - refunded))} kept of all payments`,
  ],
  ...catalogRows(world).slice(0, 1),
]

const moneyBack = Effect.gen(function* () {
  const world = yield* TestWorld
  const paid = yield* pay("customer-5")
  yield* world.deliver
  const halfBack = cancelBooking({ sagaId: paid.sagaId, cause: "customer", refundMinor: 1000 })
  yield* step(
    "7. A customer cancels with half back, which the organization bears",
    Effect.as(halfBack, paid),
    moneyRows,
  )

  const withBalances = <E, R>(action: Effect.Effect<unknown, E, R>) =>
    action.pipe(Effect.andThen(world.deliver), Effect.andThen(inspectCheckout({ sagaId: paid.sagaId })))
  const balanceRows = (_: unknown, { problems, balances }: Inspection): ReadonlyArray<Row> => [
    ...moneyRows(world, paid).slice(0, 2),
    ["balances", fields({ ...balances }, ...Object.keys(balances))],
    ["problems", problems.map(({ reason, amountMinor }) => `${reason} ${amountMinor}`).join(", ") || "none"],
  ]
  const bounce = Effect.sync(() => world.stripe.failRefund(paid.paymentIntentId))
  yield* step("   The bank sends that refund back, so it is owed again", withBalances(bounce), balanceRows)
  yield* step(
    "   retry sends it again, and the organization is not charged twice",
    withBalances(retryPayment({ sagaId: paid.sagaId })),
    balanceRows,
  )

  yield* checkOut("customer-6")
  yield* step(
    "8. A storm cancels the departure, with three paid bookings and an unpaid checkout",
    cancelDeparture(departure),
    stormRows,
  )
})

export const demo: Effect.Effect<void> = Effect.gen(function* () {
  yield* Console.log(
    "The real programs, on an in-memory Firestore and a fake Stripe. A line with > is a handler's run; the rest is what is stored.",
  )
  yield* TestClock.setTime(Date.parse("2027-06-01T12:00:00Z"))
  yield* journey
  yield* failures
  yield* moneyBack
}).pipe(Effect.provide(Layer.provideMerge(testLayer({ feeBps: 1000 }), TestClock.layer())), Effect.orDie)
