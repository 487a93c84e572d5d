import { describe, expect, it } from "@effect/vitest"
import { ConfigProvider, Effect } from "effect"
import { initializeApp } from "firebase-admin/app"
import { bookingsLayer, makeFunctions } from "../../src/firebase.ts"
import { Policy } from "../../src/services/Policy.ts"

const endpoints = (options = {}) =>
  Object.fromEntries(Object.entries(makeFunctions(options)).map(([name, each]) => [name, each.__endpoint]))
const secretsOf = ({ secretEnvironmentVariables = [] }) => secretEnvironmentVariables.map(({ key }) => key)

const createTrigger = (document: string, database = "(default)") => ({
  eventType: "google.cloud.firestore.document.v1.created",
  eventFilters: { database },
  eventFilterPathPatterns: { document },
  retry: false,
})

describe("by default", () => {
  it("catalogProjectOnOutbox is a us-west4 v2 create trigger on outbox/{id}, with retry off and no HTTP surface", () => {
    const endpoint = endpoints().catalogProjectOnOutbox
    expect(endpoint).toMatchObject({
      platform: "gcfv2",
      region: ["us-west4"],
      timeoutSeconds: 60,
      eventTrigger: createTrigger("outbox/{id}"),
    })
    expect(endpoint.httpsTrigger).toBe(undefined)
    expect(endpoint.callableTrigger).toBe(undefined)
  })

  it("paymentsCaptureOnRequest is a us-west4 v2 create trigger on paymentCaptureRequests/{id}, with retry off", () => {
    expect(endpoints().paymentsCaptureOnRequest).toMatchObject({
      platform: "gcfv2",
      region: ["us-west4"],
      timeoutSeconds: 60,
      eventTrigger: createTrigger("paymentCaptureRequests/{id}"),
    })
  })

  it("the three sweeps run every five minutes, and only the webhook is public", () => {
    const { paymentsCaptureRedrive, paymentsReconcile, catalogSweep, stripeWebhook } = endpoints()
    for (const sweep of [paymentsCaptureRedrive, paymentsReconcile, catalogSweep]) {
      expect(sweep).toMatchObject({
        region: ["us-west4"],
        timeoutSeconds: 240,
        scheduleTrigger: { schedule: "*/5 * * * *" },
      })
    }
    expect(Object.values(endpoints()).filter(({ httpsTrigger }) => httpsTrigger)).toEqual([stripeWebhook])
    expect(stripeWebhook).toMatchObject({ timeoutSeconds: 60, httpsTrigger: { invoker: ["public"] } })
  })

  it("each function is bound to the secrets that it needs, and the catalogue's to none", () => {
    expect(
      Object.fromEntries(Object.entries(endpoints()).map(([name, endpoint]) => [name, secretsOf(endpoint)])),
    ).toEqual({
      paymentsCaptureOnRequest: ["STRIPE_SECRET_KEY"],
      paymentsCaptureRedrive: ["STRIPE_SECRET_KEY"],
      paymentsReconcile: ["STRIPE_SECRET_KEY"],
      stripeWebhook: ["STRIPE_SECRET_KEY", "STRIPE_WEBHOOK_SECRET"],
      catalogProjectOnOutbox: [],
      catalogSweep: [],
    })
  })
})

it("takes a region, a database, collection names and runtime options", () => {
  const options = {
    region: "europe-west1",
    database: "tours",
    collections: { outbox: "tourOutbox" },
    runtime: { memory: "512MiB", maxInstances: 3 },
  }
  expect(endpoints(options).catalogProjectOnOutbox).toMatchObject({
    region: ["europe-west1"],
    availableMemoryMb: 512,
    maxInstances: 3,
    eventTrigger: createTrigger("tourOutbox/{id}", "tours"),
  })
})

it("lets Stripe reach the webhook when the other functions take only internal traffic", () => {
  expect(endpoints({ runtime: { ingressSettings: "ALLOW_INTERNAL_ONLY" } })).toMatchObject({
    stripeWebhook: { ingressSettings: "ALLOW_ALL" },
    paymentsReconcile: { ingressSettings: "ALLOW_INTERNAL_ONLY" },
  })
})

it.each([
  [{ policy: { leaseMs: 50_000 } }, "leaseMs"],
  [{ policy: { attemptMs: 70_000 } }, "attemptMs"],
  [{ policy: { feeBps: -1 } }, "feeBps"],
  [{ collections: { holds: "a/b/c" } }, "collections.holds"],
  [{ collections: { holds: "bookings" } }, "a different name"],
  [{ collections: { booking: "x" } }, "collections.booking"],
  [{ colections: { bookings: "x" } }, "colections"],
])("fails the deploy on %j", (options, named) => expect(() => makeFunctions(options)).toThrow(named))

it.effect("hands its policy to the host's own calls through its layer, over PLATFORM_FEE_BPS", () =>
  Effect.gen(function* () {
    const layer = ConfigProvider.layer(ConfigProvider.fromEnv({ env: { PLATFORM_FEE_BPS: "250" } }))
    const app = initializeApp({ projectId: "demo-options" }, "options")
    const policyOf = (policy) => Effect.provide(Policy, makeFunctions({ app, layer, policy }).layer)
    expect(yield* policyOf({ holdMs: 600_000 })).toMatchObject({ feeBps: 250, holdMs: 600_000 })
    expect(yield* policyOf({ feeBps: 750 })).toMatchObject({ feeBps: 750 })
  }),
)

it.effect("states no fee unless PLATFORM_FEE_BPS or the same options do, and takes a stated 0", () =>
  Effect.gen(function* () {
    const app = initializeApp({ projectId: "demo-fee" }, "fee")
    const feeWith = (env) =>
      Effect.map(Policy, ({ feeBps }) => feeBps).pipe(
        Effect.provide(bookingsLayer({ app, layer: ConfigProvider.layer(ConfigProvider.fromEnv({ env })) })),
      )
    makeFunctions({ app, policy: { feeBps: 750 } })
    expect(yield* feeWith({})).toBeUndefined()
    expect(yield* feeWith({ PLATFORM_FEE_BPS: "" })).toBeUndefined()
    expect(yield* feeWith({ PLATFORM_FEE_BPS: "0" })).toBe(0)
  }),
)
