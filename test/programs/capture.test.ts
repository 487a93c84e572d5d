import { describe, expect } from "@effect/vitest"
import { Duration, Effect, Tracer } from "effect"
import { TestClock } from "effect/testing"
import { capturePayment, redriveCaptures, Stripe } from "../../src/index.ts"
import { handleCaptureRequest } from "../../src/programs/capture/handle-capture-request.ts"
import { altering, hook, logged, minute, now, patch, rows, scenario, timed } from "../support/scenario.ts"
import { seedCapture } from "../support/seeds.ts"

const seed = (world, fields = {}, id = "s1") => Effect.promise(() => seedCapture(world.write, world.stripe, id, fields))
const run = (id = "s1") => Effect.map(handleCaptureRequest(id), ({ outcome }) => outcome)
const row = (world, id = "s1") => world.read(`paymentCaptureRequests/${id}`)
const saga = (world) => world.read("paymentSagas/s1")
const captureCalls = (world) => world.stripe.requests.filter(({ operation }) => operation === "capture")
const lease = (inMs: number) => ({
  status: "RUNNING",
  fencingToken: 3,
  lease: { owner: "other", expiresAt: new Date(now + inMs) },
})

describe("a clean capture", () => {
  scenario("captures once under its key, in three round trips and two Stripe calls", function* (world) {
    const intentId = yield* seed(world, {
      saga: { hostNote: "kept", steps: { HOLD: true } },
      request: { hostNote: "kept" },
    })
    expect(yield* capturePayment("s1")).toBe("CAPTURED")
    expect(world.calls).toEqual([
      "firestore.get",
      "stripe.retrieve",
      "firestore.commit",
      "stripe.capture",
      "firestore.commit",
    ])
    expect(world.stripe.captures).toEqual([{ intentId, amount: 2000, key: "s1:CAPTURE" }])
    expect(row(world)).toMatchObject({
      state: "CAPTURED",
      outcome: "CAPTURED",
      attempts: 1,
      lastErrorCode: null,
      hostNote: "kept",
    })
    expect(saga(world)).toMatchObject({
      status: "CAPTURED",
      fencingToken: 1,
      lease: null,
      hostNote: "kept",
      steps: { HOLD: true, CAPTURE: { completedAt: new Date(now) } },
    })
    expect(yield* capturePayment("s1")).toBe("SKIPPED_NOT_REQUESTED")
    expect(row(world).outcome).toBe("CAPTURED")
  })

  scenario("holds a 90-second lease while Stripe is called", function* (world) {
    yield* seed(world)
    let during
    world.inject("stripe.capture", { before: Effect.sync(() => (during = [saga(world), row(world).attempts])) })
    yield* run()
    expect(during).toMatchObject([
      { status: "RUNNING", fencingToken: 1, lease: { expiresAt: new Date(now + 90_000) } },
      1,
    ])
  })

  scenario("follows a request whose id is not its saga's", function* (world) {
    yield* seed(world)
    world.write("paymentCaptureRequests/é%20other", row(world))
    expect(yield* run("é%20other")).toBe("CAPTURED")
    expect(world.stripe.captures[0].key).toBe("s1:CAPTURE")
  })

  scenario("eight workers at once make one capture", function* (world) {
    yield* seed(world)
    const outcomes = yield* Effect.replicateEffect(run(), 8, { concurrency: 8 })
    expect(outcomes.filter((outcome) => outcome === "CAPTURED")).toHaveLength(1)
    expect(captureCalls(world)).toHaveLength(1)
    expect(row(world)).toMatchObject({ state: "CAPTURED", outcome: "CAPTURED", attempts: 1 })
  })

  scenario("has a span for each step", function* (world) {
    yield* seed(world)
    const names = []
    const tracer = Tracer.make({ span: (options) => (names.push(options.name), new Tracer.NativeSpan(options)) })
    yield* Effect.withTracer(capturePayment("s1"), tracer)
    expect(names).toEqual(["capturePayment", "Stripe.retrieve", "claimLease", "Stripe.capture", "finishLease"])
  })
})

describe("preconditions", () => {
  for (const [found, fields, outcome, state] of [
    ["a STALLED row", { request: { state: "STALLED" } }, "SKIPPED_NOT_REQUESTED", "STALLED"],
    [
      "a CAPTURED row that does not decode",
      { request: { state: "CAPTURED", attempts: "two" } },
      "SKIPPED_NOT_REQUESTED",
      "CAPTURED",
    ],
    ["a PENDING saga", { saga: { status: "PENDING" } }, "SKIPPED_NOT_AUTHORIZED", "SKIPPED"],
    ["a CANCELED saga", { saga: { status: "CANCELED" } }, "SKIPPED_NOT_AUTHORIZED", "SKIPPED"],
    ["a FROZEN saga", { saga: { status: "FROZEN" } }, "SKIPPED_NOT_AUTHORIZED", "SKIPPED"],
    ["a missing saga", { request: { sagaId: "gone" } }, "SKIPPED_NOT_AUTHORIZED", "SKIPPED"],
    ["a CAPTURED saga", { saga: { status: "CAPTURED" } }, "ADOPTED_ALREADY_CAPTURED", "CAPTURED"],
    ["a row with a path for its saga", { request: { sagaId: "a/b/c" } }, "FROZEN", "FROZEN"],
    ["a row with an unknown state", { request: { state: "MAYBE" } }, "FROZEN", "FROZEN"],
    ["a saga whose amount is NaN", { saga: { amountMinor: Number.NaN } }, "FROZEN", "FROZEN"],
    ["an AUTHORIZED saga with no intent", { saga: { paymentIntentId: null } }, "FROZEN", "FROZEN"],
    ["a live lease", { saga: lease(1) }, "LEASE_BUSY", "REQUESTED"],
  ]) {
    scenario(`${found} is ${outcome}, and Stripe is not asked`, function* (world) {
      yield* seed(world, fields)
      const before = saga(world)
      expect(yield* run()).toBe(outcome)
      expect(row(world)).toMatchObject({ state, outcome })
      expect(row(world).attempts).toBe(fields.request?.attempts)
      expect(saga(world)).toEqual(before)
      expect(world.stripe.requests).toEqual([])
      expect(rows(world, "payments.").map(({ id }) => id)).toEqual(outcome === "FROZEN" ? ["capture-frozen-s1"] : [])
    })
  }

  scenario("a missing row, or an id that no row can have, is skipped with no write", function* (world) {
    for (const id of ["s1", "a/b/c", "..", ""]) expect(yield* run(id)).toBe("SKIPPED_NOT_REQUESTED")
    expect(world.calls).toEqual(["firestore.get"])
  })

  scenario("a signal's id stays within Firestore's limit for the longest saga id", function* (world) {
    const id = "x".repeat(1500)
    yield* seed(world, { saga: { currency: 7 } }, id)
    expect(yield* run(id)).toBe("FROZEN")
    expect(rows(world, "payments.")).toMatchObject([
      { id: expect.stringMatching(/^capture-frozen-\w{40}$/), sagaId: id },
    ])
  })
})

describe("the pre-flight read", () => {
  const succeeded = { status: "succeeded", received: 2000 }
  for (const [found, intent, outcome, code, status] of [
    ["a whole capture", succeeded, "ADOPTED_ALREADY_CAPTURED", null, "CAPTURED"],
    ["another amount authorised", { amount: 1999 }, "FROZEN", "amount_mismatch", "FROZEN"],
    ["another currency", { currency: "eur" }, "FROZEN", "currency_mismatch", "FROZEN"],
    ["a part capture", { ...succeeded, received: 500 }, "FROZEN", "amount_mismatch", "FROZEN"],
    ["a part refund", { ...succeeded, refunded: 1 }, "FROZEN", "part_refunded", "FROZEN"],
    ["a whole refund", { ...succeeded, refunded: 2000 }, "FROZEN", "refunded", "FROZEN"],
    ["a dispute", { ...succeeded, disputed: true }, "FROZEN", "disputed", "FROZEN"],
    ["a canceled intent", { status: "canceled" }, "SKIPPED_NOT_AUTHORIZED", undefined, "AUTHORIZED"],
    [
      "an intent that waits for the customer",
      { status: "requires_action" },
      "SKIPPED_NOT_AUTHORIZED",
      undefined,
      "AUTHORIZED",
    ],
    ["processing", { status: "processing" }, "PROVIDER_UNAVAILABLE", "unsettled", "AUTHORIZED"],
    [
      "a status that we do not know",
      { status: "mostly_succeeded", received: 2000 },
      "PROVIDER_UNAVAILABLE",
      "unsettled",
      "AUTHORIZED",
    ],
  ]) {
    scenario(`finding ${found} is ${outcome}, with no capture call`, function* (world) {
      yield* seed(world, { intent })
      expect(yield* run()).toBe(outcome)
      expect(row(world).outcome).toEqual(outcome)
      expect(row(world).lastErrorCode).toEqual(code)
      expect(row(world).attempts).toEqual(code === undefined ? undefined : 1)
      expect(saga(world).status).toEqual(status)
      expect(saga(world).fencingToken).toEqual(status === "AUTHORIZED" ? undefined : 1)
      expect(captureCalls(world)).toEqual([])
    })
  }

  scenario("a saga's currency in capitals is the same currency", function* (world) {
    yield* seed(world, { saga: { currency: "USD" } })
    expect(yield* run()).toBe("CAPTURED")
  })

  scenario("a result reached without a lease does not commit over a change", function* (world) {
    yield* seed(world, { intent: { amount: 1 } })
    world.inject("stripe.retrieve", {
      after: Effect.sync(() => patch(world, "paymentSagas/s1", { status: "CANCELED" })),
    })
    expect(yield* run()).toBe("SKIPPED_NOT_AUTHORIZED")
    expect(saga(world).status).toBe("CANCELED")
    expect(rows(world, "payments.")).toEqual([])
  })

  scenario("a lease taken during the pre-flight is found at the claim", function* (world) {
    yield* seed(world)
    world.inject("stripe.retrieve", { after: Effect.sync(() => patch(world, "paymentSagas/s1", lease(minute))) })
    expect(yield* Effect.flip(capturePayment("s1"))).toMatchObject({ _tag: "LeaseBusy" })
    expect(row(world).attempts).toBe(undefined)
    expect(captureCalls(world)).toEqual([])
  })
})

describe.each(["retrieve", "capture"])("a failure of %s", (operation) => {
  for (const [failure, code] of [
    [{ status: 401 }, "key_rejected"],
    [{ status: 403 }, "key_rejected"],
    [{ status: 409, code: "idempotency_key_in_use" }, "conflict"],
    [{ status: 424 }, "server_error"],
    [{ status: 429, code: "lock_timeout" }, "rate_limited"],
    [{ status: 400, code: "rate_limit" }, "rate_limited"],
    [{ status: 500 }, "server_error"],
    [{ status: 404, body: "<html>" }, "undecodable_reply"],
    [{ status: 404, code: "url_invalid" }, "undecodable_reply"],
    [{ status: 400, body: { error: { type: "proxy" } } }, "undecodable_reply"],
    [{ status: 200, body: { status: "succeeded" } }, "undecodable_reply"],
  ]) {
    scenario(`${JSON.stringify(failure)} leaves the row REQUESTED, never FROZEN`, function* (world) {
      yield* seed(world)
      world.stripe.failNext(operation, failure, Infinity)
      expect(yield* Effect.flip(capturePayment("s1"))).toMatchObject({ _tag: "ProviderUnavailable", code })
      world.heal()
      expect(row(world)).toMatchObject({
        state: "REQUESTED",
        outcome: "PROVIDER_UNAVAILABLE",
        attempts: 1,
        lastErrorCode: code,
      })
      expect(saga(world).status).toBe("AUTHORIZED")
      expect(saga(world).lease ?? null).toBe(null)
      expect(rows(world, "payments.")).toEqual([])
      expect(logged(world, "stripe_key_rejected")).toHaveLength(code === "key_rejected" ? 1 : 0)
      expect(yield* run()).toBe("CAPTURED")
    })
  }

  for (const [status, code, reason] of [
    [402, "card_declined", "payment_declined"],
    [404, "resource_missing", "intent_missing"],
    [400, "amount_too_large", "request_rejected"],
  ]) {
    scenario(`a definite no (${status}) freezes the row and the saga, with one signal`, function* (world) {
      yield* seed(world)
      world.stripe.failNext(operation, { status, code })
      expect(yield* Effect.flip(capturePayment("s1"))).toMatchObject({ _tag: "Refused", reason })
      expect(yield* run()).toBe("SKIPPED_NOT_REQUESTED")
      expect(row(world)).toMatchObject({ state: "FROZEN", outcome: "FROZEN", lastErrorCode: code })
      expect(saga(world)).toMatchObject({ status: "FROZEN", fencingToken: 1, lease: null })
      expect(rows(world, "payments.")).toEqual([
        { id: "capture-frozen-s1", type: "payments.capture_request_frozen", sagaId: "s1", reason, code },
      ])
      expect(logged(world, "payments.capture_request_frozen")).toMatchObject([{ level: "Error", sagaId: "s1" }])
      expect(JSON.stringify([world.logs, world.list("outbox"), world.list("audit")])).not.toMatch(
        /secret|example\.com|provider's/,
      )
    })
  }

  scenario("when Stripe never answers, the handler ends in time and the re-drive finishes the job", function* (world) {
    yield* seed(world)
    world.inject(`stripe.${operation}`, "no_answer")
    const { elapsed, result } = yield* timed(run(), "1 minute")
    expect(result).toBe("PROVIDER_UNAVAILABLE")
    expect(Duration.toSeconds(elapsed)).toBe(10)
    expect(row(world).lastErrorCode).toBe("timeout")
    expect(yield* redriveCaptures).toEqual({ CAPTURED: 1 })
  })
})

describe("the capture call", () => {
  scenario("a capture that applied behind a stored 500 is adopted at the next pre-flight", function* (world) {
    yield* seed(world)
    world.stripe.failNext("capture", { status: 500, stored: true, applied: true })
    expect(yield* run()).toBe("PROVIDER_UNAVAILABLE")
    expect(yield* run()).toBe("ADOPTED_ALREADY_CAPTURED")
    expect(captureCalls(world).length).toBe(1)
    expect(row(world).attempts).toBe(2)
    expect(saga(world).status).toBe("CAPTURED")
  })

  scenario("a lost reply is adopted, and not charged again", function* (world) {
    yield* seed(world)
    world.inject("stripe.capture", "reply_lost")
    expect(yield* run()).toBe("PROVIDER_UNAVAILABLE")
    expect(yield* run()).toBe("ADOPTED_ALREADY_CAPTURED")
    expect(captureCalls(world)).toHaveLength(1)
  })

  for (const [what, step, outcome, status] of [
    ["captured", (stripe, id) => stripe.capture(id), "ADOPTED_ALREADY_CAPTURED", "CAPTURED"],
    ["part captured", (stripe, id) => stripe.capture(id, 500), "FROZEN", "FROZEN"],
    ["canceled", (stripe, id) => stripe.cancel(id), "SKIPPED_NOT_AUTHORIZED", "AUTHORIZED"],
  ]) {
    scenario(`${what} by someone else between the read and the call is ${outcome}`, function* (world) {
      const intentId = yield* seed(world)
      world.inject("stripe.capture", { before: Effect.sync(() => step(world.stripe, intentId)) })
      expect(yield* run()).toBe(outcome)
      expect(world.stripe.requests.map(({ operation }) => operation)).toEqual(["retrieve", "capture", "retrieve"])
      expect(saga(world)).toMatchObject({ status, lease: null })
    })
  }

  scenario("an unexpected state that a fresh read does not explain makes no second capture call", function* (world) {
    yield* seed(world)
    world.stripe.failNext("capture", { status: 400, code: "payment_intent_unexpected_state" })
    expect(yield* run()).toBe("PROVIDER_UNAVAILABLE")
    expect(captureCalls(world).length).toBe(1)
  })

  for (const [what, status, fields, outcome] of [
    ["a 200 that says processing", 200, { status: "processing" }, "PROVIDER_UNAVAILABLE"],
    ["a 200 about another intent", 200, { id: "pi_other" }, "PROVIDER_UNAVAILABLE"],
    ["a 503 whose body says succeeded", 503, {}, "PROVIDER_UNAVAILABLE"],
    ["a 200 for less money", 200, { amount_received: 1500 }, "FROZEN"],
  ]) {
    scenario(`${what} is never success`, function* (world) {
      const id = yield* seed(world)
      world.stripe.failNext("capture", {
        status,
        body: { id, status: "succeeded", amount: 2000, amount_received: 2000, currency: "usd", ...fields },
      })
      expect(yield* run()).toBe(outcome)
    })
  }
})

describe("attempts", () => {
  scenario("the fifth failure stalls the row with one signal, and the re-drive leaves it", function* (world) {
    yield* seed(world)
    world.stripe.failNext("capture", { status: 500, stored: true })
    expect(yield* Effect.replicateEffect(run(), 4)).toEqual(Array(4).fill("PROVIDER_UNAVAILABLE"))
    expect(yield* Effect.flip(capturePayment("s1"))).toMatchObject({ _tag: "ProviderUnavailable", stalled: true })
    expect(row(world)).toMatchObject({
      state: "STALLED",
      outcome: "STALLED",
      attempts: 5,
      lastErrorCode: "stored_failure",
    })
    expect(saga(world)).toMatchObject({ status: "AUTHORIZED", lease: null })
    expect(yield* redriveCaptures).toEqual({})
    expect(rows(world, "payments.")).toMatchObject([
      { id: "capture-stalled-s1", type: "payments.capture_request_stalled" },
    ])
  })

  scenario("a row that already has five is adopted if Stripe took the money, and otherwise stalls", function* (world) {
    yield* seed(world, { request: { attempts: 5 }, saga: lease(0) })
    yield* seed(world, { request: { attempts: 5 }, intent: { status: "succeeded", received: 2000 } }, "s2")
    expect(yield* run()).toBe("STALLED")
    expect(yield* run("s2")).toBe("ADOPTED_ALREADY_CAPTURED")
    expect(captureCalls(world)).toEqual([])
    expect(row(world).attempts).toBe(5)
    expect(row(world, "s2").attempts).toBe(5)
    expect(saga(world)).toMatchObject({ status: "AUTHORIZED", fencingToken: 4, lease: null })
  })

  scenario(
    "S8 a live lease is LEASE_BUSY, a lapsed one is re-driven, a throw is counted, and a canceled intent is skipped",
    function* (world) {
      yield* seed(world, { saga: lease(minute) })
      expect(yield* run()).toBe("LEASE_BUSY")
      expect(row(world).attempts).toBe(undefined)

      yield* TestClock.adjust("1 minute")
      const throwing = altering(Stripe, (stripe) => ({
        ...stripe,
        capture: () => {
          throw new Error("pi_1_secret_2")
        },
      }))
      expect(yield* throwing(run())).toBe("PROVIDER_UNAVAILABLE")
      expect(row(world)).toMatchObject({ state: "REQUESTED", attempts: 1, lastErrorCode: "defect" })
      expect(logged(world, "defect")).toMatchObject([{ kind: "Error", frames: expect.not.stringContaining("secret") }])
      expect(yield* redriveCaptures).toEqual({ CAPTURED: 1 })
      expect(saga(world).fencingToken).toBe(5)

      yield* seed(world, { intent: { status: "canceled" } }, "s2")
      expect(yield* run("s2")).toBe("SKIPPED_NOT_AUTHORIZED")
      expect(row(world, "s2").state).toBe("SKIPPED")
      expect(captureCalls(world).length).toBe(1)
    },
  )
})

describe("the store fails", () => {
  scenario("the claim commits and its reply is lost: the worker carries on, with one attempt", function* (world) {
    yield* seed(world)
    world.inject("firestore.commit", "reply_lost")
    expect(yield* run()).toBe("CAPTURED")
    expect(row(world).attempts).toBe(1)
    expect(saga(world).fencingToken).toBe(1)
  })

  scenario("the finish commits and its reply is lost: the worker knows its own write", function* (world) {
    yield* seed(world)
    world.stripe.failNext("capture", { status: 402 })
    world.inject("firestore.commit", "reply_lost", { skip: 1 })
    expect(yield* run()).toBe("FROZEN")
    expect(rows(world, "payments.").length).toBe(1)
    expect(logged(world, "payments.capture_request_frozen").length).toBe(1)
  })

  scenario("a failed pre-flight whose record's reply is lost is counted once", function* (world) {
    yield* seed(world)
    world.inject("stripe.retrieve", "request_lost", { times: Infinity })
    world.inject("firestore.commit", "reply_lost")
    expect(yield* run()).toBe("PROVIDER_UNAVAILABLE")
    expect(row(world).attempts).toBe(1)
  })

  for (const [call, skip, outcome] of [
    ["get", 0, "CAPTURED"],
    ["commit", 0, "CAPTURED"],
    ["commit", 1, "ADOPTED_ALREADY_CAPTURED"],
  ]) {
    scenario(
      `when Firestore never answers (${call} ${skip + 1}), the handler ends in time and the re-drive finishes the job`,
      function* (world) {
        yield* seed(world)
        world.inject(`firestore.${call}`, "no_answer", { skip, times: Infinity })
        const { elapsed, result } = yield* timed(run(), "2 minutes")
        expect(result).toBe("FAILED")
        expect(Duration.toSeconds(elapsed)).toBeLessThanOrEqual(45)
        world.heal()
        expect(yield* redriveCaptures).toEqual({ [outcome]: 1 })
        expect(world.stripe.captures.length).toBe(1)
      },
    )
  }

  scenario("a worker whose token is no longer the saga's writes nothing", function* (world) {
    yield* seed(world)
    let left
    const takeOver = Effect.gen(function* () {
      patch(world, "paymentSagas/s1", { lease: { owner: "slow", expiresAt: new Date(now) } })
      world.stripe.failNext("capture", { status: 503 })
      yield* run()
      left = [saga(world), row(world), world.list("audit")]
    })
    world.inject("stripe.capture", { before: yield* hook(takeOver) })
    expect(yield* run()).toBe("LEASE_BUSY")
    expect([saga(world), row(world), world.list("audit")]).toEqual(left)
    expect(yield* run()).toBe("ADOPTED_ALREADY_CAPTURED")
    expect(world.stripe.captures.length).toBe(1)
  })
})

describe("the re-drive", () => {
  scenario("takes rows over two minutes old, oldest first, each once a run", function* (world) {
    const ages = { young: 2, middle: 3, old: 9 }
    const intents = {}
    for (const [id, age] of Object.entries(ages))
      intents[id] = yield* seed(world, { request: { createdAt: new Date(now - age * minute) } }, id)
    world.stripe.failNext("retrieve", { status: 503 }, Infinity)
    expect(yield* redriveCaptures).toEqual({ PROVIDER_UNAVAILABLE: 2 })
    expect(world.stripe.requests.map(({ intentId }) => intentId)).toEqual([intents.old, intents.middle])
    expect(logged(world, "sweep_finished")).toEqual([
      { level: "Info", sweep: "redriveCaptures", PROVIDER_UNAVAILABLE: 2 },
    ])
  })

  scenario("pages past rows that it cannot finish", function* (world) {
    for (let index = 0; index < 250; index++)
      yield* seed(world, index < 150 ? { saga: lease(minute) } : {}, `s${1000 + index}`)
    expect(yield* redriveCaptures).toEqual({ LEASE_BUSY: 150, CAPTURED: 100 })
  })

  scenario(
    "takes 1,000 rows in one run, with Stripe answering in 200 ms, at under 25 calls a second",
    function* (world) {
      for (let index = 0; index < 1000; index++) yield* seed(world, {}, `s${index}`)
      const perSecond = new Map()
      const count = Effect.clockWith((clock) => {
        const second = Math.floor(clock.currentTimeMillisUnsafe() / 1000)
        perSecond.set(second, (perSecond.get(second) ?? 0) + 1)
        return Effect.sleep(200)
      })
      for (const call of ["stripe.retrieve", "stripe.capture"])
        world.inject(call, { before: count }, { times: Infinity })
      expect((yield* timed(redriveCaptures, "4 minutes")).result).toEqual({ CAPTURED: 1000 })
      expect(Math.max(...perSecond.values())).toBeLessThanOrEqual(16)
    },
    { sweepSpacingMs: 150 },
  )

  scenario("bounds its concurrency, and stops before its function's deadline", function* (world) {
    for (let index = 0; index < 400; index++) yield* seed(world, {}, `s${index}`)
    world.inject("stripe.retrieve", "no_answer", { times: Infinity })
    const { elapsed, result } = yield* timed(redriveCaptures, "4 minutes")
    expect(Duration.toSeconds(elapsed)).toBeLessThan(230)
    // Sixteen at a time, for ten seconds each, over the 185 s in which it starts rows.
    expect(result.PROVIDER_UNAVAILABLE).toBeLessThanOrEqual(16 * 19)
    expect(result.DEFERRED).toBeGreaterThan(0)
  })
})
