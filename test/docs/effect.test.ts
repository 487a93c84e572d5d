/** The code of docs/effect.md, called as a browser would call it. It uses the built package. */
import { expect, it } from "@effect/vitest"
import { Effect, Layer, Redacted } from "effect"
import { Refused } from "effect-bookings"
import { errorsOf } from "effect-bookings/http"
import { publishedTour, testLayer, TestWorld } from "effect-bookings/testing"
import { FetchHttpClient, HttpClient, HttpClientRequest, HttpRouter, HttpServer } from "effect/http"
import { HttpApiBuilder, HttpApiClient, HttpApiError, OpenApi } from "effect/http-api"
import { offer } from "./offer.ts"
import { Shop, signedInLayer, ticketsLayer } from "./shop.ts"

const verify = (token: string) =>
  token.startsWith("token-of-") ? Effect.succeed(token.slice(9)) : Effect.fail(new HttpApiError.Unauthorized())

/** Serves the shop in memory. `call` gives the status, and the result or the error that the client decoded. */
const openShop = Effect.gen(function* () {
  const context = yield* Effect.context()
  const routes = HttpApiBuilder.layer(Shop).pipe(
    Layer.provide(ticketsLayer),
    Layer.provide([signedInLayer(verify), HttpServer.layerServices]),
  )
  const { handler, dispose } = HttpRouter.toWebHandler(routes, { disableLogger: true })
  yield* Effect.addFinalizer(() => Effect.promise(dispose))

  return (endpoint: string, payload, { token = "token-of-ann", body } = {}) =>
    Effect.gen(function* () {
      let status
      const tamper = (request) => (body ? HttpClientRequest.bodyJsonUnsafe(request, body) : request)
      const client = yield* HttpApiClient.make(Shop, {
        baseUrl: "http://localhost",
        transformClient: HttpClient.mapRequest((request) => HttpClientRequest.bearerToken(tamper(request), token)),
      })
      const answer = yield* client.tickets[endpoint]({ payload }).pipe(
        Effect.catch(Effect.succeed),
        Effect.provideService(FetchHttpClient.Fetch, async (url, init) => {
          const response = await handler(new Request(url, init), context)
          status = response.status
          return response
        }),
      )
      return { status, answer }
    }).pipe(Effect.provide(FetchHttpClient.layer))
})

const inShop = (name: string, body) =>
  it.effect(name, () =>
    Effect.gen(function* () {
      const order = { ...(yield* publishedTour({ capacity: 2, maxQuantity: 3 })), key: "k", quantity: 2 }
      yield* body(yield* openShop, order, yield* TestWorld)
    }).pipe(Effect.provide(testLayer())),
  )

inShop("a ticket is sold to the signed-in customer, whoever the payload names", function* (call, order, world) {
  expect(yield* call("quote", order, { token: "none" })).toMatchObject({ status: 200, answer: { amountMinor: 4000 } })
  const { status, answer } = yield* call("buy", order, { body: { ...order, customerId: "bob", amountMinor: 1 } })
  expect([status, Redacted.value(answer.clientSecret)]).toEqual([200, "pi_fake1_secret_fake"])
  expect(world.read(`bookings/${answer.sagaId}`)).toMatchObject({ customerId: "ann", amountMinor: 4000 })
})

inShop("each refusal has its status, and reaches the client as a Refused", function* (call, order) {
  for (const [change, status, answer] of [
    [{ quantity: undefined, tickets: { unknown: 1 } }, 400, { reason: "invalid_input" }],
    [{ listingId: "other" }, 404, { reason: "listing_not_found" }],
    [{ quantity: 3 }, 409, { reason: "sold_out" }],
    [{ expectedAmountMinor: 3000 }, 409, { reason: "price_changed", amountMinor: 4000 }],
    [{ quantity: 4 }, 422, { reason: "party_size" }],
  ]) {
    const reply = yield* call("buy", { ...order, ...change })
    expect(reply).toMatchObject({ status, answer })
    expect(reply.answer).toBeInstanceOf(Refused)
  }
})

inShop("a stranger gets 401, and a bad payload 400, before any program runs", function* (call, order, world) {
  const before = world.calls.length
  expect(yield* call("buy", order, { token: "forged" })).toMatchObject({
    status: 401,
    answer: { _tag: "Unauthorized" },
  })
  for (const change of [{ quantity: 0 }, { quantity: undefined }, { tickets: { adult: 1 } }, { date: "2027-02-30" }])
    expect(yield* call("buy", order, { body: { ...order, ...change } })).toMatchObject({ status: 400 })
  expect(world.calls).toHaveLength(before)
})

inShop("an outage of Stripe or Firestore is 503", function* (call, order, world) {
  world.inject("stripe.create", "request_lost", { times: 100 })
  expect(yield* call("buy", order)).toMatchObject({ status: 503, answer: { _tag: "ProviderUnavailable" } })
  world.inject("firestore.get", "request_lost", { times: 100 })
  expect(yield* call("quote", order)).toMatchObject({ status: 503, answer: { _tag: "StoreUnavailable" } })
})

it("OpenAPI lists only the quote's own reasons, and asks a buyer for no customerId", () => {
  const { paths, components } = OpenApi.fromApi(Shop)
  const reasonsIn = ({ content }) =>
    Array.from(JSON.stringify(content).matchAll(/schemas\/(\w+)/g), ([, name]) => components.schemas[name].properties)
      .flatMap(({ reason, _tag }) => (reason ?? _tag).enum)
      .toSorted((a, b) => a.localeCompare(b))
  const responses = Object.entries(paths["/quotes"].post.responses)
  expect(Object.fromEntries(responses.map(([status, response]) => [status, reasonsIn(response)]))).toEqual({
    200: [],
    400: ["invalid_input"],
    404: ["departure_not_found", "listing_not_found"],
    409: [
      "day_inconsistent",
      "departure_closed",
      "listing_not_published",
      "organization_ineligible",
      "record_undecodable",
      "sold_out",
    ],
    422: ["party_size", "unaccompanied"],
    503: ["StoreUnavailable"],
  })
  expect(Object.keys(components.schemas).filter((name) => name.includes("sold_out"))).toEqual(["Refused_sold_out"])
  expect(components.schemas["Refused_price_changed"].required).toContain("amountMinor")
  expect(JSON.stringify(paths["/checkouts"].post.requestBody)).not.toContain("customerId")
})

it("the errors of several programs are listed once each", () => {
  expect(errorsOf("startCheckout", "quoteCheckout")).toEqual(errorsOf("startCheckout"))
})

inShop("an offer shows the new total, or says why there is none", function* (_, order) {
  const input = { ...order, customerId: "ann" }
  expect(yield* offer({ ...input, expectedAmountMinor: 1 })).toEqual({ confirmTotal: 4000 })
  expect(yield* offer({ ...input, quantity: 3 })).toEqual({ sorry: expect.stringContaining("too few seats") })
  expect(yield* Effect.flip(offer({ ...input, quantity: 4 }))).toMatchObject({ reason: "party_size" })
  expect(yield* offer(input)).toMatchObject({ pay: { amountMinor: 4000 } })
})
