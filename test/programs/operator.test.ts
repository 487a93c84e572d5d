import { describe, expect } from "@effect/vitest"
import { Effect } from "effect"
import { TestClock } from "effect/testing"
import {
  acceptPayment,
  cancelPayment,
  capturePayment,
  checkRecords,
  checkRecordsAndStripe,
  inspectCheckout,
  listIncidents,
  releaseBooking,
  retryAllPayments,
  retryPayment,
} from "../../src/index.ts"
import {
  buy,
  confirmed,
  everything,
  hook,
  paid,
  patch,
  queued,
  rows,
  scenario,
  seats,
  stalled,
  statuses,
  sweepAfter,
  waiting,
} from "../support/scenario.ts"
import { seedCapture } from "../support/seeds.ts"

const adviceOn = (sagaId: string) =>
  Effect.map(inspectCheckout({ sagaId }), ({ advice }) => [advice.first, advice.command])
const openIncidents = Effect.map(listIncidents, ({ payments }) => payments.map(({ sagaId }) => sagaId))
const dayPath = ({ listingId, date }) => `listings/${listingId}/availability/${date}`

const partCaptured = Effect.fnUntraced(function* (world) {
  const checkout = yield* queued()
  world.stripe.capture(checkout.intent, 500)
  yield* world.deliver
  return checkout
})

scenario("status lists open incidents, nearest deadline first, and asks Stripe nothing", function* (world) {
  const [lapses, departs] = [yield* stalled(), yield* stalled(undefined, { slug: "soon", inDays: 2 })]
  yield* paid({ slug: "fine" })
  const asked = world.stripe.requests.length
  expect((yield* listIncidents).payments).toMatchObject([
    {
      sagaId: departs.id,
      request: "STALLED",
      reason: "attempts_exhausted",
      lastErrorCode: "server_error",
      deadline: Date.parse("2026-03-03T18:00Z"),
    },
    { sagaId: lapses.id, deadline: Date.parse("2026-03-08T12:00Z") },
  ])
  expect(world.stripe.requests).toHaveLength(asked)
})

describe("inspect", () => {
  scenario(
    "shows the records and history beside Stripe's view, with no secret, and changes nothing",
    function* (world) {
      const { id, intent } = yield* stalled()
      const before = everything(world)
      const inspection = yield* inspectCheckout({ sagaId: ` ${id} ` })
      expect(inspection).toMatchObject({
        moneyMoved: false,
        stripe: { id: intent },
        request: { attempts: 5 },
        captureBefore: Date.parse("2026-03-08T12:00Z"),
        advice: { command: "retry" },
      })
      expect(inspection.history.map(({ outcome }) => outcome)).toEqual([
        "AUTHORIZED",
        ...Array(4).fill("PROVIDER_UNAVAILABLE"),
        "STALLED",
      ])
      expect(JSON.stringify(inspection).includes("ecret")).toBe(false)
      expect(everything(world)).toEqual(before)
    },
  )

  scenario("says that it does not know when Stripe cannot be read", function* (world) {
    const { id } = yield* stalled()
    world.stripe.failNext("retrieve", { status: 503 })
    expect(yield* inspectCheckout({ sagaId: id })).toMatchObject({
      moneyMoved: null,
      stripeError: "server_error",
      advice: { first: "wait" },
    })
    world.stripe.failNext("retrieve", { status: 404, code: "resource_missing" })
    expect(yield* adviceOn(id)).toEqual([null, "release"])
  })

  scenario("sends a stored 500 to the Dashboard, even when a later error has hidden it", function* (world) {
    const { id, intent } = yield* queued()
    world.stripe.failNext("capture", { status: 500, stored: true })
    yield* Effect.replicateEffect(Effect.exit(capturePayment(id)), 4)
    world.inject("stripe.retrieve", "request_lost")
    yield* Effect.exit(capturePayment(id))
    expect(world.read(`paymentCaptureRequests/${id}`).lastErrorCode).toBe("no_answer")
    expect(yield* adviceOn(id)).toEqual(["capture_in_dashboard", "retry"])
    world.stripe.capture(intent)
    expect(yield* retryPayment({ sagaId: id })).toMatchObject({
      booking: "CONFIRMED",
      capture: { outcome: "ADOPTED_ALREADY_CAPTURED" },
    })
  })

  scenario("names the document to repair, after which a retry finishes the job", function* (world) {
    const { tour, id, intent } = yield* paid()
    const day = world.read(dayPath(tour))
    world.write(dayPath(tour), undefined)
    world.stripe.refund(intent)
    yield* world.deliver
    expect((yield* inspectCheckout({ sagaId: id })).advice).toMatchObject({
      first: "repair",
      command: "retry",
      why: expect.stringContaining(dayPath(tour)),
    })
    world.write(dayPath(tour), day)
    expect(yield* retryPayment({ sagaId: id })).toMatchObject({ booking: "REFUNDED", incidentOpen: false })
  })
})

describe("retry", () => {
  scenario("reopens a stalled request with no attempts, captures at once, and writes an audit row", function* (world) {
    const { id } = yield* stalled()
    expect(yield* retryPayment({ sagaId: id, reason: "Outage over" })).toMatchObject({
      booking: "CONFIRMED",
      incidentOpen: false,
      capture: { outcome: "CAPTURED" },
    })
    expect(statuses(world, id)).toEqual(confirmed)
    expect(world.read(`paymentCaptureRequests/${id}`).attempts).toBe(1)
    expect(Object.values(world.list("audit"))).toContainEqual(
      expect.objectContaining({ action: "operatorRetry", sagaId: id, reason: "Outage over" }),
    )
    expect((yield* Effect.flip(retryPayment({ sagaId: id }))).reason).toBe("not_applicable")
  })

  scenario("a second incident after a retry gets a new id, even if the first signal was pruned", function* (world) {
    const { id } = yield* queued()
    world.stripe.failNext("capture", { status: 402, code: "card_declined", stored: true })
    yield* Effect.exit(capturePayment(id))
    world.write(`outbox/capture-frozen-${id}`, undefined)
    expect(yield* retryPayment({ sagaId: id })).toMatchObject({ request: "FROZEN", incidentOpen: true })
    expect(rows(world, "payments.")).toMatchObject([
      { id: expect.stringMatching(new RegExp(`^capture-frozen-${id}-`)) },
    ])
    expect(yield* adviceOn(id)).toEqual([null, "cancel"])
  })

  scenario("thaws a frozen payment that has only the documented fields, and no booking", function* (world) {
    yield* Effect.promise(() =>
      seedCapture(world.write, world.stripe, "s1", { saga: { status: "FROZEN" }, request: { state: "FROZEN" } }),
    )
    expect(yield* openIncidents).toEqual(["s1"])
    expect((yield* retryPayment({ sagaId: "s1" })).saga).toBe("CAPTURED")
    expect(yield* openIncidents).toEqual([])
  })

  scenario(
    "that fails after closing the incident leaves the rest to reconciliation, and accept cannot close it instead",
    function* (world) {
      const { tour, id, intent } = yield* paid({ inDays: 0 })
      const day = world.read(dayPath(tour))
      world.write(dayPath(tour), undefined)
      world.stripe.refund(intent)
      yield* world.deliver
      world.drop("webhooks")
      world.write(dayPath(tour), day)
      expect((yield* Effect.flip(acceptPayment({ sagaId: id }))).reason).toBe("not_applicable")
      world.stripe.failNext("retrieve", { status: 503 })
      expect((yield* Effect.flip(retryPayment({ sagaId: id })))._tag).toBe("ProviderUnavailable")
      yield* sweepAfter(world, "5 minutes")
      expect(statuses(world, id).booking).toBe("REFUNDED")
    },
  )

  scenario(
    "follows a host's request to a saga with another id, and is what inspect advises for one that is captured",
    function* (world) {
      yield* Effect.promise(() => seedCapture(world.write, world.stripe, "s1"))
      world.write("paymentCaptureRequests/r1", world.read("paymentCaptureRequests/s1"))
      world.write("paymentCaptureRequests/s1", undefined)
      world.stripe.failNext("capture", { status: 400, code: "parameter_unknown" })
      yield* Effect.exit(capturePayment("r1"))
      expect(yield* retryAllPayments()).toMatchObject({
        retried: [{ sagaId: "r1", saga: "CAPTURED", request: "CAPTURED" }],
      })
      expect(yield* openIncidents).toEqual([])

      world.write("paymentCaptureRequests/r2", { ...world.read("paymentCaptureRequests/r1"), state: "FROZEN" })
      expect(yield* adviceOn("r2")).toEqual([null, "retry"])
      expect((yield* retryPayment({ sagaId: "r2" })).request).toBe("CAPTURED")
    },
  )

  scenario("--all passes over departures that have gone", function* () {
    const [ahead, gone] = [yield* stalled(), yield* stalled(undefined, { slug: "today", inDays: 0 })]
    yield* TestClock.adjust("1 day")
    expect(yield* retryAllPayments()).toMatchObject({
      retried: [{ sagaId: ahead.id, booking: "CONFIRMED" }],
      departed: [gone.id],
      failed: [],
    })
    expect(yield* adviceOn(gone.id)).toEqual([null, "cancel"])
  })
})

scenario("cancel cancels at Stripe and settles, and is refused for a confirmed booking", function* (world) {
  const { tour, id, intent } = yield* stalled()
  expect(yield* cancelPayment({ sagaId: id })).toMatchObject({ booking: "CANCELED", incidentOpen: false })
  expect(world.stripe.intent(intent).status).toBe("canceled")
  expect(seats(world, tour).held).toBe(0)
  expect((yield* Effect.flip(cancelPayment({ sagaId: (yield* paid({ slug: "paid" })).id }))).reason).toBe(
    "not_applicable",
  )
})

describe("accept", () => {
  scenario("confirms a part capture at the amount that Stripe has", function* (world) {
    const { id } = yield* partCaptured(world)
    expect(yield* adviceOn(id)).toEqual([null, "accept"])
    expect((yield* acceptPayment({ sagaId: id })).incidentOpen).toBe(false)
    expect(statuses(world, id)).toEqual(confirmed)
    expect(world.read(`paymentSagas/${id}`).acceptedMinor).toBe(500)
    expect(world.read(`bookings/${id}`).amountMinor).toBe(500)
    expect(world.read(`fees/${id}`).amountMinor).toBe(200)
  })

  scenario("does not confirm if the amount changes before its fresh read, or if no money has moved", function* (world) {
    const { id, intent } = yield* partCaptured(world)
    world.inject("stripe.retrieve", { after: Effect.sync(() => world.stripe.refund(intent, 100)) })
    expect(yield* acceptPayment({ sagaId: id })).toMatchObject({ booking: "PENDING", incidentOpen: true })
    expect((yield* Effect.flip(acceptPayment({ sagaId: (yield* queued({ slug: "unpaid" })).id }))).reason).toBe(
      "not_applicable",
    )
  })

  scenario("closes a dispute's incident and keeps the booking", function* (world) {
    const { id, intent } = yield* paid()
    world.stripe.dispute(intent)
    yield* world.deliver
    expect(yield* acceptPayment({ sagaId: id })).toMatchObject({ booking: "CONFIRMED", incidentOpen: false })
    yield* sweepAfter(world, "30 days")
    expect(yield* openIncidents).toEqual([])
    expect(rows(world, "payments.").length).toBe(1)
  })
})

describe("release", () => {
  scenario(
    "frees the seats of a disputed booking without asking Stripe, and leaves the dispute to answer",
    function* (world) {
      const { tour, id, intent } = yield* paid()
      world.stripe.dispute(intent)
      const [dispute] = world.stripe.events
      yield* world.deliver
      const asked = world.stripe.requests.length
      expect(yield* releaseBooking({ sagaId: id })).toMatchObject({
        booking: "CANCELED",
        saga: "CAPTURED",
        request: "CAPTURED",
        incidentOpen: true,
      })
      expect(seats(world, tour)).toEqual({ held: 0, booked: 0 })
      expect(world.stripe.requests.length).toEqual(asked)
      yield* acceptPayment({ sagaId: id, problem: "disputed" })
      world.stripe.events.push(dispute)
      yield* sweepAfter(world, "1 hour")
      expect(yield* openIncidents).toEqual([])
      expect((yield* checkRecordsAndStripe()).findings).toEqual([])
    },
  )

  scenario(
    "of a charged customer leaves an incident open until the refund, even with its hold gone",
    function* (world) {
      const { tour, id, intent } = yield* queued()
      yield* capturePayment(id)
      world.write(`holds/${id}`, undefined)
      expect((yield* releaseBooking({ sagaId: id })).incidentOpen).toBe(true)
      expect(seats(world, tour).held).toBe(0)
      expect(yield* adviceOn(id)).toEqual([null, "refund"])
      expect((yield* cancelPayment({ sagaId: id })).incidentOpen).toBe(true)
      world.stripe.refund(intent)
      expect((yield* cancelPayment({ sagaId: id })).incidentOpen).toBe(false)
    },
  )

  scenario("run twice does not silence a customer who was charged for a canceled booking", function* () {
    const { id } = yield* paid()
    yield* releaseBooking({ sagaId: id })
    expect((yield* Effect.flip(releaseBooking({ sagaId: id }))).reason).toBe("not_applicable")
    expect(yield* openIncidents).toEqual([id])
    expect((yield* acceptPayment({ sagaId: id })).booking).toBe("CANCELED")
    expect(yield* openIncidents).toEqual([])
  })

  scenario("fences out a worker that is at Stripe, and its capture is signalled", function* (world) {
    const { id } = yield* queued()
    world.inject("stripe.capture", { before: yield* hook(releaseBooking({ sagaId: id })) })
    expect(yield* capturePayment(id)).toBe("SKIPPED_NOT_REQUESTED")
    yield* world.deliver
    expect(statuses(world, id).saga).toBe("CANCELED")
    expect(rows(world, "payments.")).toMatchObject([{ reason: "captured_after_release" }])
  })

  scenario("works when the day is gone, but not when it is damaged and would lose its seats", function* (world) {
    const { tour, id } = yield* waiting()
    patch(world, dayPath(tour), { date: null })
    expect(yield* Effect.flip(releaseBooking({ sagaId: id }))).toMatchObject({
      reason: "day_inconsistent",
      field: dayPath(tour),
    })
    world.write(dayPath(tour), undefined)
    expect((yield* releaseBooking({ sagaId: id })).booking).toBe("CANCELED")
  })
})

for (const [name, command] of Object.entries({
  retry: retryPayment,
  cancel: cancelPayment,
  accept: acceptPayment,
  release: releaseBooking,
})) {
  scenario(`${name} changes nothing in a dry run, audits a real one, and refuses an unknown id`, function* (world) {
    const { id } = yield* partCaptured(world)
    const before = everything(world)
    expect((yield* command({ sagaId: id, dryRun: true })).dryRun).toBe(true)
    expect(everything(world)).toEqual(before)
    expect(world.stripe.requests.filter(({ operation }) => operation === "cancel" || operation === "capture")).toEqual(
      [],
    )
    world.inject("firestore.commit", "reply_lost")
    yield* command({ sagaId: id, reason: "why" })
    expect(Object.values(world.list("audit")).filter(({ reason }) => reason === "why")).toHaveLength(1)
    expect((yield* Effect.flip(command({ sagaId: "nope" }))).reason).toBe("checkout_not_found")
  })
}

describe("check", () => {
  for (const [kind, corrupt] of [
    [
      "counter_mismatch",
      (world, { tour }) =>
        patch(world, dayPath(tour), { departures: [{ startTime: "13:00", capacity: 5, held: 1, booked: 0 }] }),
    ],
    ["counter_mismatch", (world, { tour }) => world.write(dayPath(tour), undefined)],
    ["fee_mismatch", (world, { id }) => world.write(`fees/${id}`, undefined)],
    ["hold_mismatch", (world, { id }) => patch(world, `bookings/${id}`, { status: "CANCELED" })],
    ["catalog_stale", (world) => patch(world, "searchProjection/harbour-tour", { priceMinor: 1 })],
    ["catalog_refused", (world) => patch(world, "listings/harbour-tour", { title: null })],
    ["record_damaged", (world, { id }) => patch(world, `holds/${id}`, { quantity: "one" })],
  ]) {
    scenario(`names a ${kind}, and writes nothing`, function* (world) {
      const checkout = yield* paid()
      expect(yield* checkRecords()).toEqual({ listings: 1, bookings: 1, total: 0, findings: [] })
      corrupt(world, checkout)
      const before = everything(world)
      expect((yield* checkRecords()).findings.map((finding) => finding.kind)).toContain(kind)
      expect(everything(world)).toEqual(before)
    })
  }

  scenario("does not take a sale made between its reads for a wrong counter", function* (world) {
    const { tour } = yield* paid()
    world.inject(
      "firestore.query",
      { after: yield* hook(Effect.andThen(buy(tour, "late"), world.deliver)) },
      { skip: 1 },
    )
    expect((yield* checkRecords()).findings).toEqual([])
    expect(seats(world, tour).held).toBe(1)
  })

  scenario("with Stripe, finds a booking that disagrees with its intent", function* (world) {
    const { id, intent } = yield* paid()
    world.stripe.refund(intent)
    expect((yield* checkRecords()).total).toBe(0)
    expect((yield* checkRecordsAndStripe()).findings).toMatchObject([
      { kind: "stripe_mismatch", path: `bookings/${id}` },
    ])
  })
})
