import { describe, expect } from "@effect/vitest"
import { Duration, Effect, Result } from "effect"
import { TestClock } from "effect/testing"
import { makePolicy } from "../../src/domain/base/policy.ts"
import * as Bookings from "../../src/index.ts"
import { Policy } from "../../src/services/Policy.ts"
import { publishedTour, testLayer } from "../../src/testing.ts"
import {
  buy,
  everything,
  logged,
  minute,
  now,
  patch,
  rows,
  scenario,
  seats,
  sweepAfter,
  timed,
} from "../support/scenario.ts"
import { listing, organization } from "../support/seeds.ts"

const { intentOptionsLayer, listIncidents, policyLayer } = Bookings
const lastCreate = (world) => world.stripe.requests.findLast(({ operation }) => operation === "create").parameters

describe("the fee", () => {
  scenario("must be stated before a checkout holds anything, and nothing else needs it", function* (world) {
    const withNoFee = Effect.provideService(Policy, Result.getOrThrow(makePolicy()))
    const tour = yield* withNoFee(publishedTour())
    const before = everything(world)
    expect((yield* Effect.flip(withNoFee(buy(tour)))).reason).toBe("fee_not_set")
    expect(everything(world)).toEqual(before)
    expect(logged(world, "configuration_invalid")).toMatchObject([{ detail: expect.stringContaining("feeBps") }])
  })

  scenario("is 0 in testLayer, which is fine", function* () {
    const checkOut = Effect.gen(function* () {
      const { sagaId } = yield* buy(yield* publishedTour())
      return yield* Bookings.findDocument(Bookings.sagas, sagaId)
    })
    expect((yield* Effect.provide(checkOut, testLayer())).feeMinor).toBe(0)
  })

  scenario(
    "is all that policyLayer({ feeBps }) changes",
    function* (world) {
      const checkout = yield* Effect.provide(buy(yield* publishedTour()), policyLayer({ feeBps: 250 }))
      expect(checkout.expiresAt).toBe(now + 5 * minute)
      expect(lastCreate(world).application_fee_amount).toBe(50)
    },
    { holdMs: 5 * minute },
  )
})

describe("a listing that Stripe will not charge for", () => {
  scenario("is logged each time, signalled once a day for each code, and shown by status", function* (world) {
    const tour = yield* publishedTour({ priceMinor: 20 })
    const rejected = { listingId: "harbour-tour", organizationId: "harbour-boats", code: "amount_too_small" }
    yield* Effect.forEach(["a", "b", "c"], (customer) => Effect.flip(buy(tour, customer)), { concurrency: 3 })
    expect(logged(world, "checkout_rejected")).toHaveLength(3)
    expect(rows(world, "payments.")).toEqual([
      { id: expect.any(String), type: "payments.checkout_rejected", ...rejected },
    ])
    expect(logged(world, "payments.checkout_rejected")).toMatchObject([{ level: "Error", ...rejected }])
    expect((yield* listIncidents).rejections).toMatchObject([rejected])

    world.stripe.failNext("create", { status: 400, code: "account_invalid" })
    yield* Effect.flip(buy(tour, "d"))
    yield* TestClock.adjust("23 hours")
    yield* Effect.flip(buy(tour, "e"))
    yield* TestClock.adjust("1 hour")
    yield* Effect.flip(buy(tour, "f"))
    expect(rows(world, "payments.").map(({ code }) => code)).toEqual([
      "amount_too_small",
      "account_invalid",
      "amount_too_small",
    ])

    yield* TestClock.adjust("25 hours")
    expect((yield* listIncidents).rejections).toEqual([])
  })

  scenario("is not reported for an outage", function* (world) {
    world.stripe.failNext("create", { status: 503 }, Infinity)
    yield* Effect.flip(buy(yield* publishedTour()))
    expect(rows(world, "payments.")).toEqual([])
  })
})

describe("the create call", () => {
  scenario("pays an organization in another region once it has onBehalfOf", function* (world) {
    const tour = yield* publishedTour({ currency: "jpy" })
    world.stripe.accountsAbroad.add("acct_harbour")
    expect((yield* Effect.flip(buy(tour, "first"))).reason).toBe("request_rejected")
    patch(world, "organizations/harbour-boats", { onBehalfOf: true })
    yield* buy(tour, "second")
    expect(lastCreate(world).on_behalf_of).toBe("acct_harbour")
  })

  scenario("takes the host's own options, and repeats them exactly after a crash", function* (world) {
    const tour = yield* publishedTour()
    let calls = 0
    const options = intentOptionsLayer(({ title, amountMinor }) => ({
      description: `${title} for ${amountMinor}`,
      metadata: { call: String(++calls) },
      allowedPaymentMethodTypes: ["card"],
    }))
    world.inject("stripe.create", { after: Effect.die("crash") })
    yield* Effect.exit(Effect.provide(buy(tour), options))
    patch(world, "organizations/harbour-boats", { onBehalfOf: true })
    const { sagaId, paymentIntentId } = yield* Effect.provide(buy(tour), options)
    expect(paymentIntentId).toBe("pi_fake1")
    expect(lastCreate(world)).toMatchObject({
      description: "Harbour tour for 2000",
      metadata: { call: "1", sagaId },
      allowed_payment_method_types: ["card"],
    })
  })

  for (const [field, value] of [
    ["metadata", { sagaId: "mine" }],
    ["metadata", { "a[b]": "c" }],
    ["description", "x".repeat(1001)],
    ["allowedPaymentMethodTypes", []],
    ["amount", 1],
  ]) {
    scenario(`refuses the option ${field} ${JSON.stringify(value).slice(0, 20)} with nothing held`, function* (world) {
      const tour = yield* publishedTour()
      const refusal = yield* Effect.flip(
        Effect.provide(
          buy(tour),
          intentOptionsLayer(() => ({ [field]: value })),
        ),
      )
      expect(refusal).toMatchObject({ reason: "invalid_input", field })
      expect(seats(world, tour).held).toBe(0)
    })
  }

  for (const policy of [{ stripeCallMs: 12_000 }, { stripeCallMs: 14_999 }, { retryDelayMs: 9000 }, {}]) {
    scenario(
      `that Stripe never answers is ProviderUnavailable, and the seats go back, with ${JSON.stringify(policy)}`,
      function* (world) {
        const tour = yield* publishedTour()
        world.inject("stripe.create", "no_answer", { times: Infinity })
        const { elapsed, result } = yield* timed(Effect.flip(buy(tour)), "1 minute")
        expect(result).toMatchObject({ _tag: "ProviderUnavailable", code: "timeout" })
        expect(Duration.toSeconds(elapsed)).toBeLessThan(45)
        expect(seats(world, tour).held).toBe(0)
      },
      { retryDelayMs: 250, ...policy },
    )
  }
})

describe("a document that we did not write", () => {
  const hostExperience = { name: "Ours", status: "PUBLISHED", bookableUntil: new Date(0) }

  for (const [what, path, data] of [
    ["an experience that names no listing", "experiences/old-town", hostExperience],
    ["an experience that names another listing", "experiences/old-town", { ...hostExperience, listingId: "theirs" }],
    ["a search entry", "searchProjection/old-town", { slug: "old-town", words: ["ours"] }],
  ]) {
    scenario(`${what} is left alone by a publication, its events, the sweep and a rebuild`, function* (world) {
      world.write(path, data)
      world.write("organizations/org", organization)
      world.write("listings/l1", listing({ status: "DRAFT" }))
      expect((yield* Effect.flip(Bookings.listingPublish({ listingId: "l1" }))).reason).toBe("slug_taken")
      yield* world.sweep
      expect(rows(world, "catalog.")).toEqual([])

      for (const [type, status] of [
        ["listing.review_required", "IN_REVIEW"],
        ["listing.published", "PUBLISHED"],
      ]) {
        patch(world, "listings/l1", { status })
        world.write(`outbox/${type}`, {
          type,
          payload: { listingId: "l1", slug: "old-town" },
          createdAt: new Date(now),
        })
        yield* world.deliver
        expect(world.read(`catalogProjections/${type}`).reason).toBe("slug_taken")
      }
      yield* sweepAfter(world, "1 day")
      yield* Bookings.rebuildCatalog()
      expect({ ...world.list("experiences"), ...world.list("searchProjection") }).toEqual({ "old-town": data })
    })
  }

  for (const status of ["DRAFT", "IN_REVIEW"]) {
    scenario(
      `an experience in another shape is not withdrawn by the sweep, though it names a listing that is ${status}`,
      function* (world) {
        const data = { ...hostExperience, listingId: "l1" }
        world.write("listings/l1", listing({ status }))
        world.write("experiences/old-town", data)
        yield* world.sweep
        expect(world.read("experiences/old-town")).toEqual(data)
      },
    )
  }
})

scenario("a thin event is answered 400, and logged as a wrong setting that names the cause", function* (world) {
  const delivery = world.stripe.sign({ object: "v2.core.event", type: "v1.payment_intent.succeeded" })
  expect(yield* Bookings.answerStripeWebhook(delivery)).toBe(400)
  expect(logged(world, "configuration_invalid")).toMatchObject([
    { level: "Error", detail: expect.stringContaining("thin events") },
  ])
})

describe("every program decodes its input", () => {
  const takingObjects = [
    "listingCreate listingPublish listingUpdate setAvailability startCheckout cancelCheckout rebuildCatalog",
    "refreshOrganization inspectCheckout retryPayment retryAllPayments cancelPayment acceptPayment releaseBooking",
    "checkRecords checkRecordsAndStripe projectOutboxEvent capturePayment",
  ].flatMap((names) => names.split(" "))

  for (const name of takingObjects) {
    scenario(`${name} refuses a misspelt field, null and a number before it touches anything`, function* (world) {
      for (const input of [{ listingID: "l1" }, null, 7])
        expect((yield* Effect.flip(Reflect.get(Bookings, name)(input))).reason).toBe("invalid_input")
      expect(world.calls).toEqual([])
    })
  }

  scenario("the refusal names the field", function* () {
    expect((yield* Effect.flip(Bookings.rebuildCatalog({ listingID: "l1" }))).field).toBe("listingID")
    expect((yield* Effect.flip(Bookings.checkRecords({ onProgress: true }))).field).toBe("onProgress")
    expect((yield* Effect.flip(Bookings.handleStripeWebhook({ rawBody: {}, signature: "" }))).field).toBe("rawBody")
  })
})
