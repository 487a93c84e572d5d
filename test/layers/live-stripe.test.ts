/** The live layer and the real SDK, on the wire to the fake. */
import { once } from "node:events"
import { createServer } from "node:http"
import { describe, expect, it } from "@effect/vitest"
import { ConfigProvider, Effect, Layer, Logger, Redacted } from "effect"
import { captureKey } from "../../src/domain/payment/lease.ts"
import { stripeLayer, stripeWebhooksLayer } from "../../src/firebase.ts"
import { policyLayer } from "../../src/index.ts"
import { Network, ScriptedNetwork } from "../../src/layers/network.ts"
import { FakeStripe, serveFakeStripe } from "../../src/testing.ts"
import { useStripe } from "../../src/services/Stripe.ts"
import { useWebhooks } from "../../src/services/StripeWebhooks.ts"
import Sdk from "stripe"

const withEnv = (layer, env) =>
  Layer.provide(
    layer,
    ConfigProvider.layer(ConfigProvider.fromEnv({ env: { STRIPE_SECRET_KEY: "sk_test_fake", ...env } })),
  )
const order = { sagaId: "s1", amountMinor: 2000, currency: "usd", feeMinor: 200, stripeAccountId: "acct_1" }

const onTheWire = (name: string, body) =>
  it.live(name, () =>
    Effect.gen(function* () {
      const clock = { offsetMs: 0 }
      const [fake, network] = [new FakeStripe(() => Date.now() + clock.offsetMs), new ScriptedNetwork()]
      const live = withEnv(stripeLayer, {
        STRIPE_API_URL: yield* Effect.provideService(serveFakeStripe(fake), Network, network.send),
      })
      const { id } = fake.addIntent({ amount: 2000, currency: "usd" })
      fake.authorize(id)
      yield* Effect.provide(
        Effect.flatMap(useStripe, (stripe) => Effect.gen(() => body({ stripe, fake, network, id, clock }))),
        [live, Logger.layer([])],
      )
    }),
  )

onTheWire("creates, reads, captures and cancels, with the key in the header", function* ({ stripe, fake }) {
  const { id, clientSecret } = yield* stripe.create(order, "s1:CREATE")
  expect([fake.intent(id), Redacted.value(clientSecret)]).toMatchObject([
    { amount: 2000, fee: 200, destination: "acct_1", metadata: { sagaId: "s1" } },
    `${id}_secret_fake`,
  ])
  fake.authorize(id)
  expect(yield* stripe.retrieve(id)).toMatchObject({
    status: "requires_capture",
    capturableMinor: 2000,
    captureBefore: Math.floor(fake.intent(id).captureBefore / 1000) * 1000,
  })
  expect(yield* stripe.capture(id, "s1:CAPTURE")).toMatchObject({ status: "succeeded", receivedMinor: 2000 })
  expect(fake.captures).toEqual([{ intentId: id, amount: 2000, key: "s1:CAPTURE" }])
  fake.refund(id, 300)
  fake.dispute(id)
  expect(yield* stripe.retrieve(id)).toMatchObject({ refundedMinor: 300, disputed: true, feeMinor: 200 })
  expect((yield* stripe.cancel((yield* stripe.create(order, "s2:CREATE")).id)).status).toBe("canceled")
})

onTheWire(
  "replays a key's first result for a day, a 500 included, and refuses other parameters",
  function* ({ stripe, fake, id, clock }) {
    expect((yield* stripe.create(order, "k")).id).toBe((yield* stripe.create(order, "k")).id)
    expect(yield* Effect.flip(stripe.create({ ...order, amountMinor: 3000 }, "k"))).toMatchObject({
      reason: "request_rejected",
      detail: "idempotency_error",
    })
    fake.failNext("capture", { status: 500, stored: true })
    const failures = yield* Effect.replicateEffect(Effect.flip(stripe.capture(id, "c")), 2)
    expect(failures.map(({ code }) => code)).toEqual(["server_error", "stored_failure"])
    clock.offsetMs = 86_400_000
    expect((yield* stripe.capture(id, "c")).status).toBe("succeeded")
  },
)

onTheWire(
  "turns Stripe's definite answers into refusals that keep nothing of the intent",
  function* ({ stripe, fake, id }) {
    fake.capture(id)
    const refusals = yield* Effect.all(
      [stripe.capture(id, "c"), stripe.cancel(id), stripe.retrieve("pi_none")].map(Effect.flip),
    )
    expect(refusals.map(({ reason }) => reason)).toEqual(["unexpected_state", "unexpected_state", "intent_missing"])
    expect(JSON.stringify(refusals.map((each) => [each, each.stack, each.cause]))).not.toMatch(/_secret_|example\.com/)
  },
)

for (const [failure, code] of [
  [
    {
      status: 503,
      body: { id: "pi_fake1", status: "succeeded", amount: 2000, amount_received: 2000, currency: "usd" },
    },
    "server_error",
  ],
  [{ status: 502, body: "<html>Bad gateway</html>" }, "server_error"],
  [{ status: 200, body: "<html>Sign in</html>" }, "undecodable_reply"],
  [{ status: 200, body: "5" }, "undecodable_reply"],
  [{ status: 200, body: "null" }, "undecodable_reply"],
  [{ status: 402, body: { error: "text" } }, "undecodable_reply"],
  [{ status: 409, code: "idempotency_key_in_use" }, "conflict"],
  [{ status: 429, code: "lock_timeout" }, "rate_limited"],
]) {
  onTheWire(
    `takes ${failure.status} ${JSON.stringify(failure.code ?? failure.body).slice(0, 30)} for unknown, and asks once`,
    function* ({ stripe, fake, id }) {
      fake.failNext("capture", failure)
      expect(yield* Effect.flip(stripe.capture(id, "c"))).toMatchObject({ _tag: "ProviderUnavailable", code })
      expect(fake.requests.length).toBe(1)
    },
  )
}

onTheWire("sends on_behalf_of and the host's options, and reads an open review", function* ({ stripe, fake }) {
  const options = { description: "Łódź & back", metadata: { party: "2" }, allowedPaymentMethodTypes: ["card", "link"] }
  const { id } = yield* stripe.create({ ...order, ...options, onBehalfOf: true }, "k")
  expect(fake.requests[0].parameters).toMatchObject({
    on_behalf_of: "acct_1",
    description: "Łódź & back",
    metadata: { party: "2", sagaId: "s1" },
    allowed_payment_method_types: ["card", "link"],
  })
  fake.authorize(id, { review: true })
  expect((yield* stripe.retrieve(id)).underReview).toBe(true)
  fake.approveReview(id)
  expect((yield* stripe.retrieve(id)).underReview).toBe(false)
})

for (const sagaId of ["Łódź-42", "x".repeat(300), "café"]) {
  onTheWire(`captures for the saga id ${sagaId.slice(0, 10)}`, function* ({ stripe, id }) {
    expect((yield* stripe.capture(id, captureKey(sagaId))).status).toBe("succeeded")
  })
}

onTheWire("the fake refuses a key that Stripe would, in memory and on the wire", function* ({ stripe, fake, id }) {
  for (const idempotencyKey of ["Łódź-42:CAPTURE", "x".repeat(256)]) {
    expect(fake.handle({ operation: "capture", intentId: id, idempotencyKey }).status).toBe(400)
    yield* Effect.flip(stripe.capture(id, idempotencyKey))
  }
  expect(fake.captures).toEqual([])
})

onTheWire("takes a rotated key for unknown", function* ({ stripe, fake, id }) {
  fake.secretKey = "sk_test_new"
  expect((yield* Effect.flip(stripe.retrieve(id))).code).toBe("key_rejected")
})

onTheWire("does not let the SDK send a capture again after a reset connection", function* ({ stripe, network, id }) {
  network.inject("stripe.capture", "reply_lost")
  expect((yield* Effect.flip(stripe.capture(id, "c"))).code).toBe("no_answer")
  expect(network.calls).toEqual(["stripe.capture"])
})

it.live("closes the socket when its deadline passes", () =>
  Effect.gen(function* () {
    const server = yield* Effect.acquireRelease(
      Effect.sync(() => createServer().listen(0, "127.0.0.1")),
      (each) => Effect.sync(() => each.close()),
    )
    yield* Effect.promise(() => once(server, "listening"))
    const closed = once(server, "request").then(([request]) => once(request.socket, "close"))
    const layers = [
      withEnv(stripeLayer, { STRIPE_API_URL: `http://127.0.0.1:${server.address().port}` }),
      policyLayer({ stripeCallMs: 1500 }),
    ]
    expect(
      (yield* Effect.flip(
        Effect.provide(
          Effect.flatMap(useStripe, (stripe) => stripe.capture("pi_1", "c")),
          layers,
        ),
      )).code,
    ).toBe("timeout")
    yield* Effect.promise(() => closed)
  }),
)

describe("settings", () => {
  for (const [name, value] of [
    ["STRIPE_SECRET_KEY", ""],
    ["STRIPE_SECRET_KEY", "  "],
    ["STRIPE_SECRET_KEY", "sk_test_hidden\u2026"],
    ["STRIPE_SECRET_KEY", '"sk_test_hidden"'],
    ["STRIPE_WEBHOOK_SECRET", ""],
    ["STRIPE_WEBHOOK_SECRET", " , "],
    ["STRIPE_API_URL", "http://stripe.invalid"],
    ["STRIPE_API_URL", "not a url"],
  ]) {
    it.effect(`${name}=${JSON.stringify(value)} is an error that names it, before anything is sent`, () =>
      Effect.gen(function* () {
        const env = { STRIPE_WEBHOOK_SECRET: "whsec_1", STRIPE_API_URL: "http://127.0.0.1:1", [name]: value }
        const { message } = yield* Effect.flip(Layer.build(withEnv(Layer.merge(stripeLayer, stripeWebhooksLayer), env)))
        expect(message.includes(name)).toBe(true)
        expect(message.includes("hidden")).toBe(false)
      }),
    )
  }
})

it.live("verifies a webhook's raw bytes under any of its secrets, as the SDK signs them and as the fake does", () =>
  Effect.gen(function* () {
    const { verify, livemode } = yield* useWebhooks
    const payload = '{ "type": "é" }'
    const signed = (options) => ({
      rawBody: Buffer.from(payload),
      signature: Sdk.webhooks.generateTestHeaderString({ payload, secret: "whsec_old", ...options }),
    })
    expect(yield* verify(signed({}))).toEqual({ type: "é" })
    expect(yield* verify(new FakeStripe(Date.now).sign({ type: "t" }))).toEqual({ type: "t" })
    expect(livemode).toBe(true)
    const thin = { object: "v2.core.event" }
    expect(yield* verify(new FakeStripe(Date.now).sign(thin))).toEqual(thin)
    for (const bad of [
      signed({ secret: "whsec_other" }),
      signed({ timestamp: 1 }),
      { ...signed({}), rawBody: '{"type":"é"}' },
      { rawBody: undefined, signature: undefined },
    ]) {
      expect(Object.entries(yield* Effect.flip(verify(bad))).toSorted()).toEqual([
        ["_tag", "Refused"],
        ["reason", "bad_signature"],
      ])
    }
  }).pipe(
    Effect.provide(
      withEnv(stripeWebhooksLayer, {
        STRIPE_SECRET_KEY: " rk_live_fake\n",
        STRIPE_WEBHOOK_SECRET: "whsec_old, whsec_fake\n",
      }),
    ),
  ),
)
