/** What people need in order to use the programs in their own Effect code. */
import { describe, expect, it } from "@effect/vitest"
import { Effect, Layer, Metric, Schema } from "effect"
import { HttpRouter, HttpServer } from "effect/http"
import { HttpApi, HttpApiBuilder, HttpApiEndpoint, HttpApiGroup, OpenApi } from "effect/http-api"
import * as Bookings from "../../src/index.ts"
import { FakeStripe, fakeStripeLayer, MemoryDatabase, memoryFirestoreLayer, publishedTour } from "../../src/testing.ts"
import { buy, paid, patch, scenario, stalled, sweepAfter, waiting } from "../support/scenario.ts"
import { listing, seedCapture } from "../support/seeds.ts"

const { status: _, version: __, ...draft } = listing({ listingId: "l1" })

describe("services of one's own", () => {
  it.effect("the memory Firestore is a layer by itself", () =>
    Effect.gen(function* () {
      yield* Bookings.listingCreate(draft)
      expect(yield* Bookings.findDocument(Bookings.listings, "l1")).toMatchObject({ status: "DRAFT" })
    }).pipe(Effect.provide(memoryFirestoreLayer())),
  )

  for (const [name, layerOn] of Object.entries({
    "the fake Stripe is a layer by itself": fakeStripeLayer,
    "a transport becomes a Stripe": (fake) =>
      Bookings.stripeLayerFrom((request) => Effect.sync(() => fake.handle(request))),
  })) {
    it.live(name, () =>
      Effect.gen(function* () {
        const [database, fake] = [new MemoryDatabase(), new FakeStripe()]
        yield* Effect.promise(() => seedCapture((path, data) => database.put(path, data), fake, "s1"))
        const layer = Layer.merge(memoryFirestoreLayer(database), layerOn(fake))
        expect(yield* Effect.provide(Bookings.capturePayment("s1"), layer)).toBe("CAPTURED")
        expect(fake.captures).toHaveLength(1)
      }),
    )
  }

  it.live("a driver whose commits always conflict gives a typed error", () =>
    Effect.gen(function* () {
      const [database, fake] = [new MemoryDatabase(Date.now), new FakeStripe(Date.now)]
      yield* Effect.promise(() => seedCapture((path, data) => database.put(path, data), fake, "s1"))
      const driver = {
        get: (addresses) => Effect.sync(() => addresses.map((address) => database.get(Bookings.documentPath(address)))),
        commit: () => Effect.succeed(null),
      }
      const layer = Layer.mergeAll(
        Bookings.firestoreLayerFrom(driver, { namespace: "mine" }),
        fakeStripeLayer(fake),
        Bookings.policyLayer({ retryDelayMs: 0 }),
      )
      const error = yield* Effect.flip(Effect.provide(Bookings.capturePayment("s1"), layer))
      expect(error).toMatchObject({ _tag: "StoreUnavailable", code: "contention" })
    }),
  )
})

it("a refusal is recognised by its class and by any of several reasons, and survives JSON", () => {
  const { Refused } = Bookings
  const refusal = new Refused({ reason: "price_changed", amountMinor: 5 })
  const json = Schema.fromJsonString(Refused)
  const received = Schema.decodeSync(json)(Schema.encodeSync(json)(refusal))
  expect(received).toBeInstanceOf(Refused)
  expect(received).toMatchObject({ name: "Refused", amountMinor: 5, message: refusal.message })
  const errors = [received, new Refused({ reason: "party_size" }), { reason: "sold_out" }, null]
  expect(errors.filter(Refused.is("sold_out", "price_changed"))).toEqual([received])
})

describe("schemas", () => {
  const checkOut = HttpApiEndpoint.post("checkOut", "/checkouts", {
    payload: Bookings.CheckoutInput,
    success: Bookings.Checkout,
    error: [Bookings.Refused, Bookings.ProviderUnavailable, Bookings.StoreUnavailable],
  })
  const api = HttpApi.make("shop").add(HttpApiGroup.make("shop").add(checkOut))

  scenario("serve startCheckout through HttpApi, with its result and its refusals", function* () {
    const tour = yield* publishedTour({ capacity: 1 })
    const context = yield* Effect.context()
    const handlers = HttpApiBuilder.group(api, "shop", (group) =>
      group.handle("checkOut", ({ payload }) => Effect.provideContext(Bookings.startCheckout(payload), context)),
    )
    const app = HttpApiBuilder.layer(api).pipe(Layer.provide(handlers), Layer.provide(HttpServer.layerServices))
    const { handler, dispose } = HttpRouter.toWebHandler(app, { disableLogger: true })
    const post = (customerId: string) =>
      Effect.promise(async () => {
        const body = JSON.stringify({ ...tour, startTime: "1pm", key: "k", customerId, quantity: "1" })
        const init = { method: "POST", body, headers: { "content-type": "application/json" } }
        return (await handler(new Request("http://localhost/checkouts", init))).json()
      })
    expect(yield* post("first")).toMatchObject({ amountMinor: 2000, clientSecret: "pi_fake1_secret_fake" })
    expect(yield* post("second")).toEqual({ _tag: "Refused", reason: "sold_out" })
    yield* Effect.promise(dispose)
    expect(Object.keys(OpenApi.fromApi(api).paths)).toEqual(["/checkouts"])
  })

  scenario("encode a booking as JSON, whatever the host has stored on it", function* (world) {
    const { id, tour } = yield* paid()
    const [{ tickets }, at] = [world.read(`bookings/${id}`), new Date(0)]
    patch(world, `bookings/${id}`, { details: { at }, tickets: [{ ...tickets[0], scannedAt: at }] })
    const booking = yield* Bookings.findDocument(Bookings.bookings, id)
    const [entry] = yield* Bookings.listBookings(tour)
    for (const [schema, value] of [
      [Bookings.Booking, booking],
      [Bookings.ManifestEntry, entry],
    ]) {
      const json = Schema.fromJsonString(Schema.toCodecJson(schema))
      const received = Schema.decodeSync(json)(Schema.encodeSync(json)(value))
      expect(received).toEqual({ ...value, tickets, details: { at: at.toISOString() } })
    }
  })

  it("keep their fields, and give each of them a type in JSON Schema", () => {
    const inputs = Object.entries(Bookings).filter(([name]) => name.endsWith("Input"))
    expect(inputs.length).toBeGreaterThan(5)
    for (const [name, schema] of inputs) {
      const { properties } = Schema.toJsonSchemaDocument(schema).schema
      expect(Object.keys(properties), name).toEqual(Object.keys(schema.fields))
      const untyped = Object.keys(properties).filter(
        (field) => !("type" in properties[field] || "anyOf" in properties[field]),
      )
      expect(untyped, name).toEqual([])
    }
    expect(
      Schema.toJsonSchemaDocument(Bookings.ListingCreateInput).schema.properties.priceMinor.anyOf[0],
    ).toMatchObject({
      type: "integer",
      maximum: 999_999_999_999,
    })
  })

  scenario("describe every outbox row and every result", function* (world) {
    const [refunded, stuck] = [yield* paid(), yield* stalled(undefined, { slug: "stuck" })]
    const unpaid = yield* waiting({ slug: "unpaid" })
    yield* Effect.exit(buy(yield* publishedTour({ slug: "cheap", priceMinor: 1 })))
    patch(world, "listings/cheap", { title: null })
    world.stripe.refund(refunded.intent)
    yield* world.deliver

    const strict = { onExcessProperty: "error" }
    for (const [schema, program] of [
      [Bookings.Counts, Bookings.rebuildCatalog()],
      [Bookings.Incidents, Bookings.listIncidents],
      [Bookings.CheckReport, Bookings.checkRecords()],
      [Bookings.Settlement, Bookings.cancelCheckout({ sagaId: unpaid.id })],
      [Bookings.CommandResult, Bookings.retryPayment({ sagaId: stuck.id, dryRun: true })],
      [Bookings.RetryAllResult, Bookings.retryAllPayments()],
    ]) {
      const [json, result] = [Schema.toCodecJson(schema), yield* program]
      const sent = JSON.stringify(Schema.encodeSync(json)(result, strict))
      expect(Schema.decodeUnknownSync(json)(JSON.parse(sent))).toEqual(result)
    }
    const rows = Object.values(world.list("outbox")).map(({ type, payload }) => ({ type, payload }))
    expect(new Set(rows.map(({ type }) => type)).size).toBeGreaterThanOrEqual(8)
    expect(Schema.decodeUnknownSync(Schema.Array(Bookings.OutboxEvent))(rows, strict)).toEqual(rows)
  })
})

scenario("outcomes and latencies are metrics", function* (world) {
  const read = (metric, attributes) =>
    Effect.map(Metric.value(Metric.withAttributes(metric, attributes)), ({ count }) => count)
  yield* Effect.gen(function* () {
    const { tour } = yield* stalled(undefined, { capacity: 1 })
    yield* Effect.exit(buy(tour, "late"))
    yield* sweepAfter(world, "5 minutes")
    expect(yield* read(Bookings.programRuns, { program: "capturePayment", outcome: "PROVIDER_UNAVAILABLE" })).toBe(4)
    expect(yield* read(Bookings.programRuns, { program: "capturePayment", outcome: "STALLED" })).toBe(1)
    expect(yield* read(Bookings.programRuns, { program: "startCheckout", outcome: "sold_out" })).toBe(1)
    expect(yield* read(Bookings.programLatency, { program: "capturePayment" })).toBe(5)
    expect(yield* read(Bookings.sweptRows, { program: "redriveCaptures", outcome: "STALLED" })).toBe(1)
    const { rebuildCatalog, checkRecords, checkRecordsAndStripe, retryAllPayments, listIncidents } = Bookings
    for (const [program, run] of Object.entries({
      rebuildCatalog,
      checkRecords,
      checkRecordsAndStripe,
      retryAllPayments,
      listIncidents: () => listIncidents,
    })) {
      yield* run()
      expect(yield* read(Bookings.programRuns, { program, outcome: "OK" }), program).toBe(1)
    }
  }).pipe(Effect.provideService(Metric.MetricRegistry, new Map()))
})
