/** Attempts to make a payment wrong in silence. A booking is two seats for 4000. */
import { describe, expect } from "@effect/vitest"
import { Effect } from "effect"
import { TestClock } from "effect/testing"
import {
  acceptPayment,
  cancelBooking,
  cancelDeparture,
  capturePayment,
  changeBooking,
  handleStripeWebhook,
  recoverPayment,
  retryAllPayments,
  retryPayment,
} from "../../src/index.ts"
import {
  atStripe,
  book,
  books,
  expectRightOrTold,
  expectSquare,
  findings,
  openReasons,
  problemsOn,
  refund,
  runByKey,
  sent,
  sweeps,
  twoSeats,
  withFailedRefund,
} from "../support/money.ts"
import { everything, hook, queued, scenario, seats, statuses, sweepAfter, waiting } from "../support/scenario.ts"

const dropOne = (sagaId: string, refundMinor = 2000) => changeBooking({ sagaId, key: "drop", quantity: 1, refundMinor })

describe("a booking whose money has all gone back, and not for a change, is REFUNDED", () => {
  const expectRefunded = Effect.fnUntraced(function* (world, booking, refunds) {
    yield* expectSquare(booking, { refunds, reversed: 4000 })
    expect({ status: statuses(world, booking.sagaId).booking, ...seats(world, booking.tour) }).toEqual({
      status: "REFUNDED",
      held: 0,
      booked: 0,
    })
  })

  scenario("when the change's refund went first", function* (world) {
    const booking = yield* twoSeats()
    yield* dropOne(booking.sagaId)
    yield* TestClock.adjust("10 seconds")
    yield* refund(booking.sagaId, "all")
    yield* expectRefunded(world, booking, [2000, 2000])
  })

  scenario("when one 503 has put the change's refund behind it", function* (world) {
    const booking = yield* twoSeats()
    world.stripe.failNext("refund", { status: 503 }, Infinity)
    yield* dropOne(booking.sagaId, 1500)
    world.heal()
    yield* TestClock.adjust("10 seconds")
    yield* refund(booking.sagaId, "all")
    yield* expectRefunded(world, booking, [2500, 1500])
  })

  scenario("when the change's refund had stalled, and is retried afterwards", function* (world) {
    const booking = yield* twoSeats()
    world.stripe.failNext("refund", { status: 503 }, Infinity)
    yield* dropOne(booking.sagaId, 1500)
    yield* sweeps(world, 6, "5 minutes")
    world.heal()
    yield* refund(booking.sagaId, "all")
    yield* runByKey(retryPayment, booking.sagaId, "refund_stalled")
    yield* expectRefunded(world, booking, [2500, 1500])
  })

  scenario("when the change's refund had failed, and the Dashboard refunds the whole payment", function* (world) {
    const booking = yield* twoSeats()
    yield* dropOne(booking.sagaId, 1500)
    yield* atStripe((stripe) => stripe.failRefund(booking.intent))
    yield* atStripe((stripe) => stripe.refund(booking.intent))
    yield* expectRefunded(world, booking, [4000])
  })
})

describe("a change that returns the rest does not end the booking", () => {
  for (const isDelayed of [false, true])
    scenario(`when an older refund ${isDelayed ? "is sent after it" : "went first"}`, function* (world) {
      const booking = yield* twoSeats()
      if (isDelayed) world.stripe.failNext("refund", { status: 503 }, Infinity)
      yield* refund(booking.sagaId, 1000)
      world.heal()
      yield* TestClock.adjust("10 seconds")
      yield* dropOne(booking.sagaId, 3000)
      yield* expectSquare(booking, { reversed: 4000 })
      expect(statuses(world, booking.sagaId).booking).toBe("CONFIRMED")
    })
})

describe("between a reversal and its refund", () => {
  for (const isShort of [false, true])
    scenario(`nothing is sent once a refund is unexplained (reversal refused: ${isShort})`, function* (world) {
      const { sagaId, intent } = yield* twoSeats()
      if (isShort) world.stripe.shortAccounts.add("acct_harbour")
      const after = yield* hook(atStripe((stripe) => stripe.refund(intent, 1000, { reverseTransfer: false })))
      world.inject("stripe.reverse", { after })
      yield* refund(sagaId, 1000)
      expect(yield* problemsOn(sagaId)).toEqual([["refund_unexplained", 1000]])
      expect(books(world, intent).refunds).toEqual([1000])
    })

  for (const isHeard of [false, true])
    scenario(`a Dashboard refund of the same promise is right or told (heard: ${isHeard})`, function* (world) {
      const booking = yield* twoSeats()
      const deed = Effect.gen(function* () {
        yield* TestClock.adjust("2 seconds")
        world.stripe.refund(booking.intent, 1000, { reverseTransfer: false })
        if (isHeard) yield* world.deliver
        yield* TestClock.adjust("2 seconds")
      })
      world.inject("stripe.reverse", { after: yield* hook(deed) })
      yield* refund(booking.sagaId, 1000)
      if (isHeard) yield* runByKey(acceptPayment, booking.sagaId, "refund_unexplained", { as: "pays_what_is_owed" })
      yield* expectRightOrTold(booking, { refunded: 1000, reversed: 1000 })
    })

  scenario("a Dashboard refund of the same promise that reverses too is right or told", function* (world) {
    const booking = yield* twoSeats()
    const deed = Effect.gen(function* () {
      yield* TestClock.adjust("2 seconds")
      expect(world.stripe.refund(booking.intent, 1000)).toBe(true)
      yield* TestClock.adjust("2 seconds")
    })
    world.inject("stripe.reverse", { after: yield* hook(deed) })
    yield* refund(booking.sagaId, 1000)
    yield* expectRightOrTold(booking, { refunded: 1000, reversed: 1000 })
  })

  scenario("a part refund in the Dashboard leaves a canceled departure square", function* (world) {
    const booking = yield* twoSeats()
    world.inject("stripe.reverse", { before: yield* hook(atStripe((stripe) => stripe.refund(booking.intent, 1000))) })
    yield* cancelDeparture(booking.tour)
    yield* expectSquare(booking, { refunds: [1000, 3000], reversed: 4000 })
  })

  scenario("a dispute that is then won only delays the refund", function* (world) {
    const booking = yield* twoSeats()
    world.inject("stripe.reverse", { after: yield* hook(atStripe((stripe) => stripe.dispute(booking.intent))) })
    yield* refund(booking.sagaId, 1000)
    yield* atStripe((stripe) => stripe.closeDispute(booking.intent, "won"))
    yield* sweeps(world, 2, "13 hours")
    yield* expectSquare(booking, { refunds: [1000], reversed: 1000 })
  })
})

describe("one fault at any call, the host's retry and no webhooks leave a request paid once", () => {
  const requests = {
    refund: [({ sagaId }) => refund(sagaId, "all", { borneBy: "platform" }), [4000], 0, "REFUNDED"],
    cancel: [({ sagaId }) => cancelBooking({ sagaId, cause: "customer", refundMinor: 1000 }), [1000], 1000, "CANCELED"],
    change: [({ sagaId }) => dropOne(sagaId), [2000], 2000, "CONFIRMED"],
  }
  const calls = { "firestore.commit": 4, "stripe.retrieve": 2, "stripe.reverse": 1, "stripe.refund": 1 }
  for (const [name, [request, refunds, reversed, status]] of Object.entries(requests))
    for (const [call, count] of Object.entries(calls))
      for (let skip = 0; skip < count; skip++)
        for (const fault of ["reply_lost", "request_lost", call === "firestore.commit" ? "outage" : "repeat"])
          scenario(`${name}: ${fault} at ${call} ${skip}`, function* (world) {
            const booking = yield* twoSeats()
            const again = { after: yield* hook(Effect.andThen(world.deliver, request(booking))) }
            if (fault === "repeat") world.inject(call, again, { skip })
            else if (fault === "outage") world.inject(call, "reply_lost", { skip, times: 9 })
            else world.inject(call, fault, { skip })
            yield* Effect.exit(request(booking))
            world.heal()
            yield* Effect.exit(request(booking))
            world.drop("webhooks")
            yield* expectSquare(booking, { refunds, reversed })
            expect(statuses(world, booking.sagaId).booking).toBe(status)
          })
})

describe("echoes", () => {
  scenario("of a whole refund that a sweep sent still end the booking if the next read fails", function* (world) {
    const booking = yield* twoSeats()
    world.stripe.failNext("retrieve", { status: 503 }, Infinity)
    yield* refund(booking.sagaId, "all", { borneBy: "platform" })
    world.heal()
    const after = Effect.sync(() => world.stripe.failNext("retrieve", { status: 429 }, Infinity))
    world.inject("stripe.refund", { after })
    yield* sweepAfter(world, "5 minutes")
    world.heal()
    yield* expectSquare(booking, { refunds: [4000], reversed: 0 })
    expect(statuses(world, booking.sagaId).booking).toBe("REFUNDED")
  })

  scenario("of our capture do not keep the money of a canceled departure", function* (world) {
    const { id, intent, tour } = yield* queued()
    yield* capturePayment(id)
    const echo = world.stripe.sign(world.stripe.events.pop())
    world.inject("firestore.get", { after: yield* hook(cancelDeparture(tour)) })
    yield* handleStripeWebhook(echo)
    yield* expectSquare({ sagaId: id, intent }, { refunds: [2000], reversed: 2000 })
    expect(statuses(world, id).booking).toBe("CANCELED")
  })

  scenario("of our capture do not hide a lost dispute whose webhooks are lost", function* (world) {
    const { id, intent } = yield* queued()
    yield* capturePayment(id)
    const echo = world.stripe.sign(world.stripe.events.pop())
    expect(world.stripe.dispute(intent) && world.stripe.closeDispute(intent, "lost")).toBe(true)
    world.drop("webhooks")
    yield* handleStripeWebhook(echo)
    yield* sweeps(world)
    expect(yield* openReasons).toEqual(["dispute_lost"])
  })
})

describe("reconciliation", () => {
  scenario("finds a failure on each side of a long backlog of events", function* (world) {
    const first = yield* twoSeats()
    const second = yield* book(first.tour, "other")
    for (const { sagaId } of [first, second]) yield* refund(sagaId, 1000)
    yield* sweeps(world, 2, "10 minutes")
    world.stripe.failRefund(first.intent)
    const event = world.stripe.eventLog.at(-1)
    const data = { object: { payment_intent: "pi_of_another_product" } }
    for (let n = 0; n < 6500; n++) world.stripe.eventLog.push({ ...event, id: `evt_other_${n}`, data })
    world.drop("webhooks")
    yield* sweepAfter(world, "10 minutes")
    world.stripe.failRefund(second.intent)
    world.drop("webhooks")
    yield* sweepAfter(world, "10 minutes")
    expect(yield* openReasons).toEqual(["refund_failed"])
    yield* sweeps(world, 2, "10 minutes")
    expect(yield* openReasons).toEqual(["refund_failed", "refund_failed"])
  })

  scenario("finishes a canceled departure while it catches up on the same payment", function* (world) {
    const booking = yield* twoSeats()
    world.stripe.refund(booking.intent, 500)
    world.drop("webhooks")
    yield* TestClock.adjust("10 minutes")
    world.inject("firestore.commit", "request_lost", { skip: 1, times: Infinity })
    expect(yield* cancelDeparture(booking.tour)).toMatchObject({ unfinished: 1 })
    world.heal()
    yield* expectSquare(booking, { refunds: [500, 3500], reversed: 4000 })
  })
})

describe("a dry run", () => {
  scenario("changes nothing and wakes nobody, although Stripe has news", function* (world) {
    const { sagaId, intent, tour } = yield* withFailedRefund(1000)
    yield* TestClock.adjust("2 seconds")
    world.stripe.refund(intent, 4000, { reverseTransfer: false })
    const [before, logs, calls] = [everything(world), world.logs.length, world.stripe.requests.length]
    const dry = { sagaId, dryRun: true }
    for (const run of [
      refund(sagaId, "all", { key: "other", dryRun: true }),
      cancelBooking({ ...dry, cause: "customer", refundMinor: "all" }),
      changeBooking({ ...dry, key: "c", quantity: 1, refundMinor: "all" }),
      cancelDeparture({ ...tour, dryRun: true }),
      acceptPayment({ ...dry, as: "given_up" }),
      recoverPayment(dry),
      retryPayment(dry),
      retryAllPayments({ dryRun: true }),
    ])
      yield* Effect.result(run)
    expect(everything(world)).toEqual(before)
    expect(world.logs.slice(logs).filter(({ level }) => level === "Error")).toEqual([])
    expect(world.stripe.requests.slice(calls).filter((each) => "idempotencyKey" in each)).toEqual([])
  })

  scenario("of canceling an unpaid checkout leaves it payable", function* (world) {
    const { id, intent } = yield* waiting()
    yield* cancelBooking({ sagaId: id, cause: "customer", refundMinor: "all", dryRun: true })
    expect(sent(world, "cancel")).toEqual([])
    world.stripe.authorize(intent)
    expect(yield* findings).toEqual([])
    expect(statuses(world, id).booking).toBe("CONFIRMED")
  })

  const news = {
    "a Dashboard refund is unheard": (world, { intent }) => Effect.sync(() => world.stripe.refund(intent, 500)),
    "a dispute is unheard": (world, { intent }) => Effect.sync(() => world.stripe.dispute(intent)),
    "a refund has failed": (_, { sagaId, intent }) =>
      Effect.andThen(
        refund(sagaId, 1000),
        atStripe((stripe) => stripe.failRefund(intent)),
      ),
    "a refund was refused": (world, { sagaId }) => {
      world.stripe.failNext("refund", { status: 400 })
      return refund(sagaId, 1000)
    },
  }
  for (const [when, deed] of Object.entries(news))
    scenario(`of cancelDeparture gives the real run's sum when ${when}`, function* (world) {
      const booking = yield* twoSeats()
      yield* deed(world, booking)
      yield* TestClock.adjust("2 seconds")
      const dry = yield* cancelDeparture({ ...booking.tour, dryRun: true })
      expect(dry.refundedMinor).toBe((yield* cancelDeparture(booking.tour)).refundedMinor)
    })
})

describe("waivers and reversals by hand", () => {
  scenario("a waiver holds when the departure is then canceled", function* (world) {
    const booking = yield* twoSeats()
    world.stripe.shortAccounts.add("acct_harbour")
    yield* refund(booking.sagaId, 1000)
    yield* sweeps(world, 3, "13 hours")
    yield* runByKey(acceptPayment, booking.sagaId, "transfer_not_reversed")
    yield* atStripe((stripe) => stripe.failRefund(booking.intent))
    world.stripe.shortAccounts.clear()
    yield* cancelDeparture(booking.tour)
    yield* expectSquare(booking, { refunds: [1000, 3000], reversed: 3000 })
  })

  scenario("a reversal by hand that crosses ours is right or told", function* (world) {
    const booking = yield* twoSeats()
    const before = yield* hook(atStripe((stripe) => stripe.reverseTransfer(booking.intent, 1000)))
    world.inject("stripe.reverse", { before })
    yield* refund(booking.sagaId, 1000)
    yield* expectRightOrTold(booking, { refunded: 1000, reversed: 1000 })
  })

  scenario("recover in an outage does not take again what was reversed by hand unseen", function* (world) {
    const booking = yield* twoSeats()
    yield* atStripe((stripe) => stripe.refund(booking.intent, 1000, { reverseTransfer: false }))
    world.stripe.reverseTransfer(booking.intent, 600)
    world.drop("webhooks")
    yield* TestClock.adjust("2 seconds")
    world.stripe.failNext("retrieve", { status: 503 }, Infinity)
    yield* Effect.result(recoverPayment({ sagaId: booking.sagaId }))
    world.heal()
    yield* expectSquare(booking, { refunds: [1000], reversed: 1000 })
  })
})
