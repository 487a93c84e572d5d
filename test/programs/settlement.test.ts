import { describe, expect } from "@effect/vitest"
import { Effect, Random } from "effect"
import { TestClock } from "effect/testing"
import {
  answerStripeWebhook,
  capturePayment,
  handleStripeWebhook,
  redriveCaptures,
  releaseBooking,
} from "../../src/index.ts"
import {
  confirmed,
  everything,
  hook,
  minute,
  now,
  paid,
  patch,
  queued,
  rows,
  scenario,
  seats,
  stalled,
  statuses,
  waiting,
} from "../support/scenario.ts"
import { seedCapture } from "../support/seeds.ts"

const event = (type: string, id: string, more = {}) => ({
  type: `payment_intent.${type}`,
  livemode: false,
  data: { object: { id } },
  ...more,
})
const webhook = (world, type: string, id: string) =>
  Effect.suspend(() => handleStripeWebhook(world.stripe.sign(event(type, id))))
const remaining = (world) => world.read("experiences/harbour-tour").remainingCapacity

describe("the way to CONFIRMED", () => {
  scenario(
    "S1 amount_capturable_updated authorises the saga and the hold, and queues one capture request",
    function* (world) {
      const { id, intent } = yield* waiting()
      world.stripe.authorize(intent)
      const results = yield* Effect.replicateEffect(webhook(world, "amount_capturable_updated", intent), 3, {
        concurrency: 3,
      })
      expect(results.map(({ change }) => change).toSorted()).toEqual(["AUTHORIZED", "NONE", "NONE"])
      expect(statuses(world, id)).toEqual({
        saga: "AUTHORIZED",
        request: "REQUESTED",
        hold: "AUTHORIZED",
        booking: "PENDING",
      })
      expect(world.read(`paymentSagas/${id}`)).toMatchObject({
        fencingToken: 1,
        nextCheckAt: new Date(now + 5 * minute),
      })
    },
  )

  scenario(
    "S2 an outage leaves the row REQUESTED, and a reachable Stripe captures once, confirming nothing",
    function* (world) {
      const { tour, id } = yield* queued()
      world.inject("stripe.retrieve", "request_lost")
      expect((yield* Effect.flip(capturePayment(id)))._tag).toBe("ProviderUnavailable")
      expect(statuses(world, id).request).toBe("REQUESTED")
      yield* TestClock.adjust("5 minutes")
      expect(yield* redriveCaptures).toEqual({ CAPTURED: 1 })
      expect(yield* redriveCaptures).toEqual({})
      expect(world.stripe.captures.length).toBe(1)
      expect(statuses(world, id).booking).toBe("PENDING")
      expect(seats(world, tour)).toEqual({ held: 1, booked: 0 })
    },
  )

  scenario(
    "S3 after the capture, succeeded is a DUPLICATE for the saga, and still moves the seat from 5 to 4",
    function* (world) {
      const { tour, id, intent } = yield* queued()
      yield* capturePayment(id)
      expect(yield* webhook(world, "succeeded", intent)).toMatchObject({ saga: "DUPLICATE", change: "CONFIRMED" })
      yield* world.deliver
      expect(statuses(world, id)).toEqual(confirmed)
      expect(seats(world, tour)).toEqual({ held: 0, booked: 1 })
      expect(remaining(world)).toBe(4)
    },
  )

  scenario(
    "D3 a good card after a decline, on the same intent, confirms once with one fee row and one seat",
    function* (world) {
      const { tour, id, intent } = yield* waiting()
      const before = everything(world)
      world.stripe.decline(intent)
      yield* world.deliver
      expect(everything(world)).toEqual(before)
      world.stripe.authorize(intent)
      yield* world.deliver
      yield* webhook(world, "succeeded", intent)
      expect(statuses(world, id)).toEqual(confirmed)
      expect(seats(world, tour)).toEqual({ held: 0, booked: 1 })
      expect(world.stripe.captures.length).toBe(1)
      expect(world.list("fees")).toEqual({
        [id]: { organizationId: "harbour-boats", amountMinor: 200, currency: "usd", createdAt: new Date(now) },
      })
      expect(rows(world, "booking.")).toMatchObject([{ type: "booking.confirmed", sagaId: id }])
    },
  )

  scenario("an old payment_failed or amount_capturable_updated after succeeded changes nothing", function* (world) {
    const { intent } = yield* paid()
    const before = everything(world)
    for (const type of ["payment_failed", "amount_capturable_updated", "canceled"])
      expect((yield* webhook(world, type, intent)).booking).toBe("CONFIRMED")
    expect(everything(world)).toEqual(before)
  })

  scenario("succeeded while the worker holds the lease ends as the other order does", function* (world) {
    const endState = ({ id }) => {
      const {
        fencingToken: _,
        paymentIntentId: __,
        feeTakenMinor: ___,
        steps,
        ...saga
      } = world.read(`paymentSagas/${id}`)
      return [
        saga,
        Object.keys(steps),
        { ...world.read(`paymentCaptureRequests/${id}`), sagaId: null },
        statuses(world, id),
        world.read(`fees/${id}`),
      ]
    }
    const usual = yield* paid()
    const raced = yield* waiting({ slug: "raced" })
    world.stripe.authorize(raced.intent)
    world.inject("stripe.capture", { after: yield* hook(webhook(world, "succeeded", raced.intent)) })
    yield* world.deliver
    expect(world.read(`paymentSagas/${raced.id}`).fencingToken).toBe(3)
    expect(endState(raced)).toEqual(endState(usual))
    expect(seats(world, raced.tour)).toEqual({ held: 0, booked: 1 })
  })

  scenario(
    "a Dashboard capture confirms a checkout that never had a request, with the fee that Stripe took",
    function* (world) {
      const { id, intent } = yield* waiting()
      patch(world, `paymentSagas/${id}`, { feeMinor: 1 })
      world.stripe.authorize(intent)
      world.stripe.capture(intent)
      yield* world.deliver
      expect(statuses(world, id)).toEqual({ ...confirmed, request: undefined })
      expect(world.read(`fees/${id}`).amountMinor).toBe(200)
    },
  )

  scenario("a SKIPPED request is reopened for the re-drive, with its attempts kept", function* (world) {
    const { id, intent } = yield* queued()
    patch(world, `paymentCaptureRequests/${id}`, { state: "SKIPPED", attempts: 2 })
    yield* webhook(world, "amount_capturable_updated", intent)
    expect(world.read(`paymentCaptureRequests/${id}`)).toMatchObject({ state: "REQUESTED", attempts: 2 })
  })

  scenario("a settlement whose reply is lost reports its own change", function* (world) {
    const { intent } = yield* queued()
    world.stripe.capture(intent)
    world.inject("firestore.commit", "reply_lost")
    expect((yield* webhook(world, "succeeded", intent)).change).toBe("CONFIRMED")
    expect(rows(world, "booking.").length).toBe(1)
  })
})

describe("when the money is not as agreed", () => {
  for (const first of ["webhook", "capture"]) {
    scenario(
      `500 of 2000 captured in the Dashboard is not confirmed, with one signal, ${first} first`,
      function* (world) {
        const { tour, id, intent } = yield* queued()
        world.stripe.capture(intent, 500)
        const steps = [world.deliver, Effect.exit(capturePayment(id))]
        yield* Effect.all(first === "webhook" ? steps : steps.toReversed())
        yield* Effect.andThen(TestClock.adjust("3 hours"), world.sweep)
        expect(statuses(world, id)).toEqual({
          saga: "FROZEN",
          request: "FROZEN",
          hold: "AUTHORIZED",
          booking: "PENDING",
        })
        expect(rows(world, "payments.")).toMatchObject([{ sagaId: id, reason: "amount_mismatch" }])
        expect(seats(world, tour).held).toBe(1)
        expect(world.list("fees")).toEqual({})
      },
    )
  }

  scenario("the authorisation lapses on a STALLED request, and the seat is released once", function* (world) {
    const { tour, id, intent } = yield* stalled()
    expect(statuses(world, id).request).toBe("STALLED")
    yield* Effect.andThen(TestClock.adjust("7 days"), world.sweep)
    yield* webhook(world, "canceled", intent)
    expect(statuses(world, id)).toEqual({ saga: "CANCELED", request: "SKIPPED", hold: "RELEASED", booking: "CANCELED" })
    expect(seats(world, tour)).toEqual({ held: 0, booked: 0 })
    expect(remaining(world)).toBe(5)
    expect(world.read(`paymentIncidents/${id}`).open).toBe(false)
  })

  scenario("a part refund is recorded, a whole one frees the seats, and the fee row stays as it is", function* (world) {
    const { tour, id, intent } = yield* paid()
    const fee = world.read(`fees/${id}`)
    world.stripe.refund(intent, 300)
    yield* world.deliver
    expect(statuses(world, id)).toEqual(confirmed)
    expect(world.read(`paymentSagas/${id}`).refundedMinor).toBe(300)
    expect(rows(world, "payments.")).toEqual([])
    world.stripe.refund(intent)
    yield* Effect.andThen(world.deliver, webhook(world, "succeeded", intent))
    expect(statuses(world, id)).toEqual({ ...confirmed, hold: "RELEASED", booking: "REFUNDED" })
    expect(seats(world, tour)).toEqual({ held: 0, booked: 0 })
    expect(world.read(`fees/${id}`)).toEqual(fee)
    expect(rows(world, "booking.refunded").length).toBe(1)
  })

  scenario("a payment refunded before it was confirmed is REFUNDED, with no fee row", function* (world) {
    const { tour, id, intent } = yield* queued()
    world.stripe.capture(intent)
    world.stripe.refund(intent)
    yield* world.deliver
    expect(statuses(world, id)).toEqual({ ...confirmed, hold: "RELEASED", booking: "REFUNDED" })
    expect(seats(world, tour).held).toBe(0)
    expect(world.list("fees")).toEqual({})
  })

  scenario("a dispute is signalled once, and the seats stay", function* (world) {
    const { tour, id, intent } = yield* paid()
    world.stripe.dispute(intent)
    yield* Effect.andThen(world.deliver, webhook(world, "succeeded", intent))
    expect(rows(world, "payments.")).toMatchObject([
      { type: "payments.attention_required", sagaId: id, reason: "disputed" },
    ])
    expect(statuses(world, id)).toEqual(confirmed)
    expect(seats(world, tour).booked).toBe(1)
  })

  scenario("money taken for a CANCELED booking is signalled once, and no seat moves", function* (world) {
    const { tour, id, intent } = yield* queued()
    yield* releaseBooking({ sagaId: id })
    world.stripe.capture(intent)
    yield* Effect.andThen(world.deliver, webhook(world, "succeeded", intent))
    expect(rows(world, "payments.")).toMatchObject([{ reason: "captured_after_release" }])
    expect(statuses(world, id).saga).toBe("CANCELED")
    expect(seats(world, tour)).toMatchObject({ held: 0, booked: 0 })
  })
})

describe("a read that has gone stale", () => {
  scenario("is not taken for a commit that landed, when two calls run under one Random seed", function* (world) {
    const [first, second] = [yield* waiting(), yield* waiting({ slug: "second" })]
    for (const { id, intent } of [first, second]) {
      world.stripe.authorize(intent)
      world.inject("firestore.commit", { before: Effect.sync(() => patch(world, `paymentSagas/${id}`, { note: 1 })) })
      expect((yield* Random.withSeed(webhook(world, "amount_capturable_updated", intent), 1)).change).toBe("AUTHORIZED")
      expect(statuses(world, id).request).toBe("REQUESTED")
    }
  })

  scenario("does not queue a capture after the checkout was canceled", function* (world) {
    const { id, intent } = yield* waiting()
    world.stripe.authorize(intent)
    world.inject("stripe.retrieve", {
      after: yield* hook(
        Effect.andThen(
          Effect.sync(() => world.stripe.cancel(intent)),
          webhook(world, "canceled", intent),
        ),
      ),
    })
    yield* webhook(world, "amount_capturable_updated", intent)
    expect(statuses(world, id)).toEqual({ saga: "CANCELED", request: undefined, hold: "RELEASED", booking: "CANCELED" })
  })

  scenario("does not confirm past a part refund that has been signalled", function* (world) {
    const { id, intent } = yield* queued()
    world.stripe.capture(intent)
    yield* capturePayment(id)
    world.inject("stripe.retrieve", {
      after: yield* hook(
        Effect.andThen(
          Effect.sync(() => world.stripe.refund(intent, 1500)),
          webhook(world, "succeeded", intent),
        ),
      ),
    })
    yield* webhook(world, "succeeded", intent)
    expect(statuses(world, id).booking).toBe("PENDING")
    expect(rows(world, "payments.")).toMatchObject([{ reason: "part_refunded" }])
  })

  scenario("does not leave open, on a refunded booking, an incident that was raised after its read", function* (world) {
    const { id, intent } = yield* queued()
    world.stripe.capture(intent)
    yield* capturePayment(id)
    const refund = (amount?: number) => Effect.sync(() => world.stripe.refund(intent, amount))
    world.inject("stripe.retrieve", {
      before: yield* hook(Effect.all([refund(500), webhook(world, "succeeded", intent), refund()])),
    })
    yield* webhook(world, "succeeded", intent)
    expect(statuses(world, id).booking).toBe("REFUNDED")
    expect(world.read(`paymentIncidents/${id}`).open).toBe(false)
  })

  scenario("does not take a settlement that another worker has just made for an inconsistent day", function* (world) {
    const { id, intent } = yield* queued()
    world.stripe.capture(intent)
    yield* capturePayment(id)
    world.inject("stripe.retrieve", { after: yield* hook(webhook(world, "succeeded", intent)) })
    expect(yield* webhook(world, "succeeded", intent)).toMatchObject({ change: "NONE", booking: "CONFIRMED" })
  })
})

describe("damage to a confirmed booking", () => {
  scenario("a refund that a missing day blocks is signalled once", function* (world) {
    const { tour, intent } = yield* paid()
    world.write(`listings/${tour.listingId}/availability/${tour.date}`, undefined)
    world.stripe.refund(intent)
    yield* Effect.andThen(world.deliver, world.deliver)
    expect(rows(world, "payments.")).toMatchObject([{ reason: "settlement_blocked", code: "day_inconsistent" }])
  })

  scenario("is signalled again when it comes after an earlier block that mended without a retry", function* (world) {
    const { id, tour, intent } = yield* paid()
    const day = `listings/${tour.listingId}/availability/${tour.date}`
    const intact = world.read(day)
    world.write(day, undefined)
    world.stripe.refund(intent)
    yield* world.deliver
    world.write(day, intact)
    yield* world.deliver
    expect(world.read(`paymentIncidents/${id}`).open).toBe(false)

    patch(world, `paymentSagas/${id}`, { amountMinor: "2000" })
    world.stripe.failRefund(intent)
    yield* Effect.andThen(world.deliver, world.deliver)
    expect(rows(world, "payments.").map(({ code }) => code)).toEqual(["day_inconsistent", "record_undecodable"])
  })

  scenario("a missing hold does not hide a dispute", function* (world) {
    const { id, intent } = yield* paid()
    world.write(`holds/${id}`, undefined)
    world.stripe.dispute(intent)
    yield* world.deliver
    expect(rows(world, "payments.")).toMatchObject([{ reason: "disputed" }])
  })
})

scenario("a payment with no booking settles its saga alone, and a later part refund is no incident", function* (world) {
  const intent = yield* Effect.promise(() => seedCapture(world.write, world.stripe, "s1"))
  world.drop("triggers")
  world.stripe.capture(intent)
  yield* world.deliver
  world.stripe.refund(intent, 100)
  yield* world.deliver
  expect(statuses(world, "s1")).toEqual({ saga: "CAPTURED", request: "CAPTURED" })
  expect(world.list("outbox")).toEqual({})
  expect(world.list("fees")).toEqual({})
})

describe("the webhook's answer", () => {
  scenario("is 400 for a signature that is missing, wrong, old or over other bytes", function* (world) {
    const good = world.stripe.sign(event("succeeded", "pi_1"))
    for (const bad of [{ signature: undefined }, { signature: "t=1,v1=00" }, { rawBody: `${good.rawBody} ` }])
      expect(yield* answerStripeWebhook({ ...good, ...bad })).toBe(400)
    yield* TestClock.adjust("301 seconds")
    expect(yield* answerStripeWebhook(good)).toBe(400)
    expect(world.calls).toEqual([])
  })

  scenario(
    "is 200, with no write, for another product's intent, another event type and the wrong mode",
    function* (world) {
      const { id, intent } = yield* waiting()
      world.stripe.authorize(intent)
      const other = world.stripe.addIntent({
        amount: 2000,
        currency: "usd",
        status: "succeeded",
        received: 2000,
        metadata: { sagaId: id },
      })
      const before = [everything(world), world.stripe.requests.length]
      for (const each of [
        event("succeeded", other.id),
        event("created", intent),
        event("succeeded", intent, { livemode: true }),
        { type: "charge.refunded", livemode: false, data: { object: { payment_intent: null } } },
      ]) {
        expect(yield* answerStripeWebhook(world.stripe.sign(each))).toBe(200)
      }
      expect([everything(world), world.stripe.requests.length]).toEqual(before)
    },
  )

  scenario("is 5xx when it cannot finish, and trusts nothing that the event claims", function* (world) {
    const { id, intent } = yield* waiting()
    const claim = world.stripe.sign(
      event("succeeded", intent, { data: { object: { id: intent, status: "succeeded", amount_received: 2000 } } }),
    )
    for (const call of ["stripe.retrieve", "firestore.get"]) {
      world.inject(call, "request_lost", { times: Infinity })
      expect(yield* answerStripeWebhook(claim)).toBe(503)
      world.heal()
    }
    expect(yield* answerStripeWebhook(claim)).toBe(200)
    expect(statuses(world, id).booking).toBe("PENDING")
    world.write(`holds/${id}`, { status: "HELD" })
    expect(yield* answerStripeWebhook(claim)).toBe(500)
  })
})
