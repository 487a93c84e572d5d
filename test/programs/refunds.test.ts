import { describe, expect } from "@effect/vitest"
import { Effect, Fiber, Result } from "effect"
import { TestClock } from "effect/testing"
import {
  acceptPayment,
  checkRecordsAndStripe,
  inspectCheckout,
  reconcilePayments,
  recoverPayment,
  releaseBooking,
  retryAllPayments,
  retryPayment,
} from "../../src/index.ts"
import { books, findings, openReasons, refund, refundRows, sent, signalled, twoSeats } from "../support/money.ts"
import {
  everything,
  hook,
  logged,
  patch,
  queued,
  rows,
  scenario,
  seats,
  sweepAfter,
  waiting,
} from "../support/scenario.ts"
import { seedCapture } from "../support/seeds.ts"

const reasonOf = (program) => Effect.map(Effect.flip(program), ({ reason }) => reason)
const adviceOn = (sagaId: string) => Effect.map(inspectCheckout({ sagaId }), ({ advice }) => advice.command)
const sweeps = (world, count: number, gap = "5 minutes") => Effect.replicateEffect(sweepAfter(world, gap), count)

describe("refundBooking", () => {
  scenario(
    "1000 of 4000, asked for twice at once, is one refund that the organization bears, and the seats are kept",
    function* (world) {
      const { tour, sagaId, intent } = yield* twoSeats()
      const results = yield* Effect.all([refund(sagaId, 1000), refund(sagaId, 1000)], { concurrency: 2 })
      yield* world.deliver

      expect(results.map(({ repeated }) => repeated).toSorted()).toEqual([false, true])
      expect(books(world, intent)).toEqual({ refunds: [1000], reversed: 1000, feeRefunded: 100 })
      expect(seats(world, tour)).toEqual({ held: 0, booked: 2 })
      expect(world.read(`bookings/${sagaId}`)).toMatchObject({
        status: "CONFIRMED",
        amountMinor: 4000,
        refundedMinor: 1000,
      })
      expect(world.read(`paymentSagas/${sagaId}`)).toMatchObject({
        refundedMinor: 1000,
        lostMinor: 0,
        transfer: { amountMinor: 4000, reversedMinor: 1000, feeRefundedMinor: 100, currency: "usd" },
        nextCheckAt: null,
      })
      expect(refundRows(world)).toMatchObject([
        { sagaId, organizationId: "harbour-boats", amountMinor: 1000, currency: "usd", state: "SUCCEEDED" },
      ])
      expect(rows(world, "booking.refund_sent")).toMatchObject([
        { sagaId, refundId: results[0].refund.refundId, amountMinor: 1000, currency: "usd" },
      ])
      expect(world.read(`fees/${sagaId}`).amountMinor).toBe(400)
      expect(signalled(world)).toEqual([])
      expect(yield* findings).toEqual([])
    },
  )

  scenario("of two refunds of 3000 that race on 4000, one is refund_too_large", function* (world) {
    const { sagaId, intent } = yield* twoSeats()
    const results = yield* Effect.forEach(["a", "b"], (key) => Effect.result(refund(sagaId, 3000, { key })), {
      concurrency: 2,
    })
    expect(results.filter(Result.isFailure).map(({ failure }) => failure.reason)).toEqual(["refund_too_large"])
    expect(books(world, intent).refunds).toEqual([3000])
  })

  scenario(
    "a refund that is only owed, or was just made in the Dashboard, counts against what is left",
    function* (world) {
      const { sagaId, intent } = yield* twoSeats()
      world.stripe.refund(intent, 1000)
      world.stripe.failNext("refund", { status: 503 })
      expect((yield* refund(sagaId, 2500)).refund).toMatchObject({ state: "REQUESTED", sent: false })
      expect(yield* Effect.flip(refund(sagaId, 501, { key: "more" }))).toMatchObject({
        reason: "refund_too_large",
        detail: "At most 500",
        amountMinor: 500,
      })
    },
  )

  scenario("all of it makes the booking REFUNDED, and frees its seats", function* (world) {
    const { tour, sagaId, intent } = yield* twoSeats()
    yield* refund(sagaId, 1000, { key: "first" })
    expect(yield* refund(sagaId, " ALL ")).toMatchObject({
      booking: "REFUNDED",
      refund: { amountMinor: 3000, sent: true },
    })
    expect(books(world, intent)).toEqual({ refunds: [1000, 3000], reversed: 4000, feeRefunded: 400 })
    expect(seats(world, tour).booked).toBe(0)
    expect(yield* reasonOf(refund(sagaId, "all", { key: "again" }))).toBe("refund_too_large")
  })

  scenario(
    "borne by the platform, it leaves the transfer and the fee, and a later refund takes only its own share",
    function* (world) {
      const { sagaId, intent } = yield* twoSeats()
      yield* refund(sagaId, 1000, { borneBy: "platform" })
      expect(books(world, intent)).toEqual({ refunds: [1000], reversed: 0, feeRefunded: 0 })
      yield* refund(sagaId, 500, { key: "second" })
      expect(books(world, intent)).toEqual({ refunds: [1000, 500], reversed: 500, feeRefunded: 50 })
      expect(yield* findings).toEqual([])
    },
  )

  scenario(
    "refuses a used key with other arguments, a bad amount and an unpaid checkout, and changes nothing",
    function* (world) {
      const [{ sagaId }, unpaid] = [yield* twoSeats(), yield* waiting({ slug: "unpaid" })]
      yield* Effect.andThen(refund(sagaId, 1000), world.deliver)
      const before = everything(world)
      expect(yield* reasonOf(refund(sagaId, 999))).toBe("key_reused")
      expect(yield* reasonOf(refund(sagaId, 1000, { borneBy: "platform" }))).toBe("key_reused")
      for (const amount of [0, -1, 10.5, "10.00", undefined, null]) {
        expect(yield* Effect.flip(refund(sagaId, amount, { key: "new" }))).toMatchObject({
          reason: "invalid_input",
          field: "amountMinor",
        })
      }
      expect(yield* reasonOf(refund(unpaid.id, 100))).toBe("not_applicable")
      expect(yield* reasonOf(refund("nobody", 100))).toBe("checkout_not_found")
      expect((yield* refund(sagaId, "all", { key: "dry", dryRun: true })).refund).toMatchObject({
        amountMinor: 3000,
        sent: false,
      })
      expect(everything(world)).toEqual(before)
    },
  )

  scenario(
    "a sale that had no fee is refunded and reversed",
    function* (world) {
      const { sagaId, intent } = yield* twoSeats()
      yield* refund(sagaId, 1000)
      expect(books(world, intent)).toEqual({ refunds: [1000], reversed: 1000, feeRefunded: 0 })
    },
    { feeBps: 0 },
  )

  scenario("a transfer in another currency is reversed in proportion, and wholly in the end", function* (world) {
    world.stripe.accountCurrencies.set("acct_harbour", { currency: "cad", rate: 1.3423 })
    const { sagaId } = yield* twoSeats()
    yield* refund(sagaId, 1000)
    expect(world.read(`paymentSagas/${sagaId}`).transfer).toMatchObject({
      amountMinor: 5369,
      reversedMinor: 1342,
      currency: "cad",
    })
    yield* refund(sagaId, "all", { key: "rest" })
    expect(world.read(`paymentSagas/${sagaId}`).transfer).toEqual({
      amountMinor: 5369,
      reversedMinor: 5369,
      feeRefundedMinor: 400,
      currency: "cad",
      feeCurrency: "usd",
    })
  })

  scenario("refunds a host's own payment, which has no booking and no transfer", function* (world) {
    const intent = yield* Effect.promise(() => seedCapture(world.write, world.stripe, "s1"))
    yield* world.deliver
    expect((yield* refund("s1", 500)).refund.sent).toBe(true)
    expect(books(world, intent).refunds).toEqual([500])
    expect(world.list("outbox")).toEqual({})
  })

  scenario("finds its refund among more than a page of others", function* (world) {
    const { sagaId, intent } = yield* twoSeats()
    world.stripe.failNext("refund", { status: 500, applied: true, stored: true })
    yield* refund(sagaId, 1000)
    for (let count = 0; count < 12; count++) world.stripe.refund(intent, 10)
    world.drop("webhooks")
    yield* sweepAfter(world, "26 hours")
    expect(books(world, intent)).toMatchObject({ refunds: [1000, ...Array(12).fill(10)], reversed: 1120 })
  })
})

describe("when Stripe's answer is unknown", () => {
  for (const operation of ["refund", "reverse"]) {
    scenario(
      `a ${operation} that applied behind a stored 500 is adopted 26 hours later, and not made again`,
      function* (world) {
        const { sagaId, intent } = yield* twoSeats()
        world.stripe.failNext(operation, { status: 500, applied: true, stored: true })
        // Nothing more is heard from Stripe until the idempotency key has expired.
        world.inject(`stripe.${operation}`, {
          after: Effect.sync(() => world.stripe.failNext("retrieve", { status: 503 }, Infinity)),
        })
        yield* refund(sagaId, 1000)
        world.drop("webhooks")
        world.heal()
        yield* sweepAfter(world, "26 hours")
        expect(books(world, intent)).toEqual({ refunds: [1000], reversed: 1000, feeRefunded: 100 })
        expect(sent(world, operation)).toHaveLength(1)
        expect(signalled(world)).toEqual([])
        expect(yield* findings).toEqual([])
      },
    )
  }

  scenario("through an outage the refund is recorded as owed, and the sweep sends it", function* (world) {
    const { sagaId, intent } = yield* twoSeats()
    world.inject("stripe.retrieve", "request_lost", { times: Infinity })
    expect((yield* refund(sagaId, 1000)).refund).toMatchObject({ state: "REQUESTED", sent: false })
    expect(sent(world, "refund")).toEqual([])
    world.heal()
    yield* sweeps(world, 1)
    expect(books(world, intent)).toEqual({ refunds: [1000], reversed: 1000, feeRefunded: 100 })
  })

  scenario(
    "the fifth attempt stalls it with one signal, accept does not drop it, and retry --all sends it",
    function* (world) {
      const { sagaId, intent } = yield* twoSeats()
      world.stripe.failNext("refund", { status: 503 }, Infinity)
      yield* refund(sagaId, 1000)
      yield* sweeps(world, 8)
      expect(sent(world, "refund")).toHaveLength(5)
      expect(new Set(sent(world, "refund").map(({ idempotencyKey }) => idempotencyKey)).size).toBe(1)
      expect(signalled(world)).toEqual(["refund_stalled"])
      expect(yield* adviceOn(sagaId)).toBe("retry")
      expect(yield* Effect.flip(acceptPayment({ sagaId }))).toMatchObject({ reason: "not_applicable" })
      world.heal()
      expect((yield* retryAllPayments()).retried).toMatchObject([
        { sagaId, incidentOpen: false, owedToCustomerMinor: 0 },
      ])
      expect(books(world, intent).refunds).toEqual([1000])
    },
  )

  scenario("a worker that is killed at Stripe leaves a lease, which lapses", function* (world) {
    const { sagaId, intent } = yield* twoSeats()
    world.inject("stripe.refund", "no_answer")
    const worker = yield* Effect.forkChild(refund(sagaId, 1000))
    while (!world.calls.includes("stripe.refund")) yield* Effect.yieldNow
    yield* Fiber.interrupt(worker)
    yield* sweepAfter(world, "1 minute")
    expect(sent(world, "refund")).toEqual([])
    yield* sweeps(world, 1)
    expect(refundRows(world)).toMatchObject([{ state: "SUCCEEDED", attempts: 2 }])
    expect(books(world, intent).refunds).toEqual([1000])
  })

  scenario("a worker that has been fenced out does not undo what a newer read has recorded", function* (world) {
    const { sagaId, intent } = yield* twoSeats()
    const failsAtOnce = Effect.andThen(
      Effect.sync(() => world.stripe.failRefund(intent)),
      world.deliver,
    )
    world.inject("stripe.refund", { after: yield* hook(failsAtOnce) })
    expect((yield* refund(sagaId, 1000)).refund.state).toBe("FAILED")
    expect(rows(world, "booking.refund_sent")).toEqual([])
    expect(signalled(world)).toEqual(["refund_failed"])
  })

  scenario("a refund of all shrinks if the Dashboard got there first", function* (world) {
    const { sagaId, intent } = yield* twoSeats()
    world.stripe.failNext("refund", { status: 503 })
    yield* refund(sagaId, "all")
    world.stripe.refund(intent, 1500)
    yield* sweeps(world, 1)
    expect(books(world, intent)).toMatchObject({ refunds: [1500, 2500], reversed: 4000 })
    expect(signalled(world)).toEqual([])
  })
})

describe("when Stripe says no", () => {
  scenario("the refund is frozen with a signal, and a retry sends it under a new key", function* (world) {
    const { sagaId, intent } = yield* twoSeats()
    world.stripe.failNext("refund", { status: 400, code: "charge_not_refundable", stored: true })
    expect((yield* refund(sagaId, 1000)).refund.state).toBe("FROZEN")
    yield* sweeps(world, 2)
    expect(rows(world, "payments.")).toMatchObject([{ reason: "refund_refused", code: "charge_not_refundable" }])
    expect((yield* retryPayment({ sagaId })).incidentOpen).toBe(false)
    expect(books(world, intent).refunds).toEqual([1000])
  })

  scenario("accept gives up a refused refund, which is then no longer owed", function* (world) {
    const { sagaId } = yield* twoSeats()
    world.stripe.failNext("refund", { status: 400, stored: true })
    yield* refund(sagaId, 1000, { borneBy: "platform" })
    expect(yield* acceptPayment({ sagaId, as: "given_up" })).toMatchObject({
      incidentOpen: false,
      owedToCustomerMinor: 0,
    })
    expect(yield* findings).toEqual([])
  })

  scenario(
    "a short balance at the organization does not hold up the customer, and it pays when it can",
    function* (world) {
      const { sagaId, intent } = yield* twoSeats()
      world.stripe.shortAccounts.add("acct_harbour")
      expect((yield* refund(sagaId, 1000)).refund.sent).toBe(true)
      yield* sweeps(world, 23, "1 hour")
      expect(books(world, intent)).toEqual({ refunds: [1000], reversed: 0, feeRefunded: 0 })
      expect(signalled(world)).toEqual([])
      expect(yield* findings).toMatchObject([{ kind: "money_owed" }])

      yield* sweeps(world, 3, "1 hour")
      expect(rows(world, "payments.")).toMatchObject([
        { reason: "transfer_not_reversed", code: "balance_insufficient" },
      ])
      world.stripe.shortAccounts.clear()
      yield* sweeps(world, 1, "1 hour")
      expect(books(world, intent)).toEqual({ refunds: [1000], reversed: 1000, feeRefunded: 100 })
      expect(yield* openReasons).toEqual([])
    },
  )

  scenario("accepting an overdue debt lets the platform bear it for good", function* (world) {
    const { sagaId, intent } = yield* twoSeats()
    world.stripe.shortAccounts.add("acct_harbour")
    yield* refund(sagaId, 1000)
    yield* sweeps(world, 1, "25 hours")
    expect(yield* acceptPayment({ sagaId })).toMatchObject({ incidentOpen: false, owedByOrganizationMinor: 0 })
    world.stripe.shortAccounts.clear()
    yield* refund(sagaId, 500, { key: "second" })
    yield* sweeps(world, 2, "1 hour")
    expect(books(world, intent)).toMatchObject({ refunds: [1000, 500], reversed: 500 })
    expect(yield* findings).toEqual([])
  })
})

describe("the records follow Stripe", () => {
  scenario(
    "a refund that fails after 20 days is signalled, the amounts fall, and repeating it charges the organization nothing",
    function* (world) {
      const { tour, sagaId, intent } = yield* twoSeats()
      yield* refund(sagaId, "all")
      yield* sweepAfter(world, "20 days")
      world.stripe.failRefund(intent)
      yield* world.deliver

      expect(rows(world, "payments.")).toMatchObject([{ reason: "refund_failed", code: "expired_or_canceled_card" }])
      expect(world.read(`bookings/${sagaId}`)).toMatchObject({
        status: "CANCELED",
        refundedMinor: 0,
        cancellation: { cause: "refund_failed" },
      })
      expect(world.read(`paymentSagas/${sagaId}`).refundedMinor).toBe(0)
      expect(rows(world, "booking.canceled")).toMatchObject([{ cause: "refund_failed" }])
      expect(seats(world, tour).booked).toBe(0)
      expect((yield* retryAllPayments()).retried).toEqual([])

      expect((yield* retryPayment({ sagaId })).incidentOpen).toBe(false)
      expect(books(world, intent)).toEqual({ refunds: [4000], reversed: 4000, feeRefunded: 400 })
      expect(sent(world, "reverse")).toHaveLength(1)
      expect(yield* findings).toEqual([])
    },
  )

  scenario("a pending refund counts as refunded, and succeeds later", function* (world) {
    const { sagaId } = yield* twoSeats()
    world.stripe.isPlatformShort = true
    expect((yield* refund(sagaId, 1000)).refund).toMatchObject({ state: "PENDING", sent: true })
    expect(world.read(`bookings/${sagaId}`).refundedMinor).toBe(1000)
    world.stripe.completeRefunds()
    yield* world.deliver
    expect(refundRows(world)).toMatchObject([{ state: "SUCCEEDED" }])
    expect(rows(world, "booking.refund_sent")).toHaveLength(1)
  })

  for (const [name, command, reversed] of [
    ["recover", recoverPayment, 1000],
    ["accept", acceptPayment, 0],
  ]) {
    scenario(`a Dashboard refund that leaves the transfer is signalled, and ${name} ends that`, function* (world) {
      const { sagaId, intent } = yield* twoSeats()
      world.stripe.refund(intent, 1000, { reverseTransfer: false })
      yield* sweeps(world, 3, "1 day")
      expect(signalled(world)).toEqual(["transfer_not_reversed"])
      expect(books(world, intent).reversed).toBe(0)
      expect(yield* adviceOn(sagaId)).toBe("recover")
      expect(yield* findings).toMatchObject([{ kind: "stripe_mismatch" }])

      expect((yield* command({ sagaId })).incidentOpen).toBe(false)
      yield* sweeps(world, 2, "1 day")
      expect(books(world, intent).reversed).toBe(reversed)
      expect(signalled(world)).toHaveLength(1)
      expect(yield* findings).toEqual([])
    })
  }

  scenario("reversing that transfer by hand ends it too", function* (world) {
    const { sagaId, intent } = yield* twoSeats()
    world.stripe.refund(intent, 1000, { reverseTransfer: false })
    yield* world.deliver
    world.stripe.reverseTransfer(intent, 1000)
    yield* world.deliver
    expect(yield* openReasons).toEqual([])
    yield* refund(sagaId, 500)
    expect(books(world, intent).reversed).toBe(1500)
  })

  scenario("a refund after release is recorded", function* (world) {
    const { sagaId, intent } = yield* twoSeats()
    yield* releaseBooking({ sagaId })
    world.stripe.refund(intent, 1000)
    yield* world.deliver
    expect(world.read(`bookings/${sagaId}`)).toMatchObject({ status: "CANCELED", refundedMinor: 1000 })
    expect(yield* adviceOn(sagaId)).toBe("refund")
    yield* refund(sagaId, "all")
    expect(yield* openReasons).toEqual([])
    expect(world.read(`paymentSagas/${sagaId}`).refundedMinor).toBe(4000)
  })

  for (const [showsRestAsRefund, amount] of [
    [false, 500],
    [true, 200],
  ]) {
    scenario(
      `${amount} refunded after a part capture is recorded as that, with the rest shown as a refund: ${showsRestAsRefund}`,
      function* (world) {
        const { id, intent } = yield* queued()
        world.stripe.capture(intent, 1500, { showsRestAsRefund })
        yield* Effect.andThen(world.deliver, acceptPayment({ sagaId: id }))
        world.stripe.refund(intent, amount)
        yield* world.deliver
        expect(world.read(`paymentSagas/${id}`).refundedMinor).toBe(amount)
        expect((yield* refund(id, "all")).refund.amountMinor).toBe(1500 - amount)
      },
    )
  }

  scenario("a host's own refundedMinor of another shape is left alone", function* (world) {
    const { sagaId } = yield* twoSeats()
    patch(world, `bookings/${sagaId}`, { refundedMinor: "none" })
    yield* refund(sagaId, 1000)
    expect(world.read(`bookings/${sagaId}`).refundedMinor).toBe("none")
    expect(yield* findings).toEqual([])
  })

  scenario("what check --stripe finds, retry puts right, and --since leaves out earlier departures", function* (world) {
    const { tour, sagaId, intent } = yield* twoSeats()
    world.stripe.refund(intent, 1000)
    world.drop("webhooks")
    expect(yield* findings).toMatchObject([{ kind: "stripe_mismatch", detail: expect.stringContaining("run retry") }])
    expect(yield* checkRecordsAndStripe({ since: tour.date })).toMatchObject({ bookings: 1, total: 1 })
    expect(yield* checkRecordsAndStripe({ since: "2026-4-1" })).toMatchObject({ bookings: 0, total: 0 })
    yield* retryPayment({ sagaId })
    expect(yield* findings).toEqual([])
  })
})

describe("disputes", () => {
  scenario("a second one is signalled too, and the incident closes when both are won", function* (world) {
    const { sagaId, intent } = yield* twoSeats()
    for (const amount of [1000, 500]) {
      world.stripe.dispute(intent, { amount })
      yield* world.deliver
    }
    expect(signalled(world)).toEqual(["disputed", "disputed"])
    expect(yield* reasonOf(refund(sagaId, 100))).toBe("disputed")
    for (const open of [["disputed"], []]) {
      world.stripe.closeDispute(intent, "won")
      yield* world.deliver
      expect(yield* openReasons).toEqual(open)
    }
    expect((yield* refund(sagaId, "all")).refund).toMatchObject({ amountMinor: 4000, sent: true })
  })

  scenario("an inquiry is signalled, does not stop a refund, and closes by itself", function* (world) {
    const { sagaId, intent } = yield* twoSeats()
    world.stripe.dispute(intent, { inquiry: true })
    expect((yield* refund(sagaId, 1000)).refund.sent).toBe(true)
    world.stripe.closeDispute(intent, "lost")
    yield* world.deliver
    expect(signalled(world)).toEqual(["disputed"])
    expect(yield* openReasons).toEqual([])
  })

  scenario(
    "one that is lost is signalled even after accept, the seats stay, and recover takes it from the organization",
    function* (world) {
      const { tour, sagaId, intent } = yield* twoSeats()
      world.stripe.dispute(intent)
      yield* Effect.andThen(world.deliver, acceptPayment({ sagaId }))
      world.stripe.closeDispute(intent, "lost")
      yield* world.deliver
      expect(signalled(world)).toEqual(["disputed", "dispute_lost"])
      expect(world.read(`paymentSagas/${sagaId}`)).toMatchObject({ lostMinor: 4000, refundedMinor: 0 })
      expect(seats(world, tour).booked).toBe(2)
      expect(yield* reasonOf(refund(sagaId, 1))).toBe("refund_too_large")
      expect(books(world, intent).reversed).toBe(0)

      expect((yield* recoverPayment({ sagaId })).incidentOpen).toBe(false)
      expect(books(world, intent).reversed).toBe(4000)
      expect(yield* findings).toEqual([])
    },
  )

  scenario("a refund that a dispute overtakes is sent when the dispute is won", function* (world) {
    const { sagaId, intent } = yield* twoSeats()
    world.inject("stripe.refund", { before: Effect.sync(() => world.stripe.dispute(intent)) })
    expect((yield* refund(sagaId, 1000)).refund).toMatchObject({ state: "REQUESTED", sent: false })
    world.stripe.closeDispute(intent, "won")
    yield* Effect.andThen(world.deliver, sweeps(world, 1))
    expect(books(world, intent).refunds).toEqual([1000])
    expect(yield* openReasons).toEqual([])
  })

  scenario("one that format 1 had signalled is not signalled again, and closes when it is won", function* (world) {
    const { sagaId, intent } = yield* twoSeats()
    world.stripe.dispute(intent)
    world.write(`paymentIncidents/${sagaId}`, { open: true, reasons: ["disputed"], signalIds: ["attention-old"] })
    yield* world.deliver
    expect(yield* openReasons).toEqual(["disputed"])
    world.stripe.closeDispute(intent, "won")
    yield* world.deliver
    expect(signalled(world)).toEqual([])
    expect(yield* openReasons).toEqual([])
  })
})

describe("catching up on lost webhooks", () => {
  scenario(
    "a refund and a dispute a month after the tour are found within ten minutes, with no read of the quiet bookings",
    function* (world) {
      const [refunded, disputed] = [yield* twoSeats({ inDays: 1 }), yield* twoSeats({ inDays: 1, slug: "second" })]
      yield* twoSeats({ inDays: 1, slug: "quiet" })
      yield* sweepAfter(world, "32 days")
      world.stripe.refund(refunded.intent)
      world.stripe.dispute(disputed.intent)
      world.drop("webhooks")
      const earlier = sent(world, "retrieve").length

      yield* sweeps(world, 2)
      expect(world.read(`bookings/${refunded.sagaId}`).status).toBe("REFUNDED")
      expect(rows(world, "payments.")).toMatchObject([{ reason: "disputed", sagaId: disputed.sagaId }])
      const read = sent(world, "retrieve")
        .slice(earlier)
        .map(({ intentId }) => intentId)
      expect(read.toSorted()).toEqual([refunded.intent, disputed.intent])
    },
  )

  scenario("a backlog of several pages is read once, across a failure", function* (world) {
    const { sagaId, intent } = yield* twoSeats()
    world.stripe.refund(intent, 1000)
    for (let count = 0; count < 250; count++) {
      world.stripe.dispute(
        world.stripe.addIntent({ amount: 100, currency: "usd", status: "succeeded", received: 100 }).id,
      )
    }
    world.drop("webhooks")
    world.inject("stripe.listEvents", "request_lost", { skip: 1 })
    yield* sweeps(world, 1, "10 minutes")
    expect(logged(world, "catch_up_failed")).toMatchObject([{ code: "no_answer" }])
    yield* sweeps(world, 1)
    expect(world.read(`paymentSagas/${sagaId}`).refundedMinor).toBe(1000)
    // The backlog has three pages, and the second sweep first asks for what has happened since.
    expect(sent(world, "listEvents").map(({ parameters }) => parameters.created.gte === 0)).toEqual([
      true,
      false,
      true,
      true,
    ])
  })

  scenario("a restricted key is named in an alert, and the rest of the sweep still runs", function* (world) {
    yield* waiting()
    world.stripe.failNext("listEvents", { status: 403 })
    yield* TestClock.adjust("15 minutes")
    expect(yield* reconcilePayments).toEqual({ CANCELED: 1 })
    expect(logged(world, "stripe_key_rejected")).toEqual([
      { level: "Error", status: 403, operation: "listEvents", needs: "Events: read" },
    ])
  })
})
