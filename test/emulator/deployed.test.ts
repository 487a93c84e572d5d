/** The deployable folder in a process of its own. The emulator fires no schedules, so they are run directly. */
import { expect, it } from "@effect/vitest"
import { project, servedStripe } from "../support/emulator.ts"
import { exec } from "../support/process.ts"
import { listing, organization, seedCapture } from "../support/seeds.ts"

const stripe = servedStripe()

const script = `
  import { registerHooks } from "node:module"
  const loaded = []
  registerHooks({ load: (url, context, next) => (loaded.push(url), next(url, context)) })
  const functions = await import("./functions/lib/index.js")
  for (const name of process.argv.slice(1)) await functions[name].run({ params: { id: "none" } }).catch(() => console.log('{ "rejected": true }'))
  console.log(JSON.stringify({ exports: Object.keys(functions), loadedStripe: loaded.some((url) => /stripe[^/]*$|\\/stripe\\//.test(url)) }))
  process.exit()`

const runDeployed = async ({ projectId }, env, ...names) => {
  const base = {
    FIRESTORE_EMULATOR_HOST: process.env.FIRESTORE_EMULATOR_HOST,
    METADATA_SERVER_DETECTION: "none",
    GCLOUD_PROJECT: projectId,
  }
  const { stdout, stderr } = await exec(process.execPath, ["--input-type=module", "-e", script, ...names], {
    env: { ...base, ...env },
  })
  return `${stderr}${stdout}`
    .trim()
    .split("\n")
    .map((line) => JSON.parse(line))
}

it("exports the six functions, and the catalogue's run with no secret and never load Stripe", async () => {
  const store = project()
  await Promise.all([store.put("organizations/org", organization), store.put("listings/l1", listing())])
  expect(await runDeployed(store, {}, "catalogSweep", "catalogProjectOnOutbox")).toEqual([
    { severity: "INFO", message: "sweep_finished", sweep: "sweepCatalog", PROJECTED: 1 },
    {
      severity: "INFO",
      message: "traveler_trigger",
      outcome: "SKIPPED_TYPE",
      outboxId: "none",
      latencyMs: expect.any(Number),
    },
    {
      exports: [
        "catalogProjectOnOutbox",
        "catalogSweep",
        "paymentsCaptureOnRequest",
        "paymentsCaptureRedrive",
        "paymentsReconcile",
        "stripeWebhook",
      ],
      loadedStripe: false,
    },
  ])
  expect(await store.read("effectBookingsDeployments/paymentSagas")).toMatchObject({
    namespace: store.projectId,
    policy: { holdMs: 900_000 },
  })
  expect(await store.read("sweepCursors/catalogSweep")).toEqual({ at: expect.any(Date), afterId: null })
})

it("the payment sweeps run, and log a signal as one JSON line at ERROR", async () => {
  const store = project()
  await seedCapture(store.put, stripe, "fine")
  await seedCapture(store.put, stripe, "line\nbreak", { intent: { amount: 1 } })
  const lines = await runDeployed(store, store.env, "paymentsCaptureRedrive", "paymentsReconcile")
  expect(lines.filter(({ severity }) => severity === "ERROR")).toMatchObject([
    { message: "payments.capture_request_frozen", sagaId: "line\nbreak", reason: "amount_mismatch" },
  ])
  expect(lines.filter(({ message }) => message === "sweep_finished")).toMatchObject([
    { CAPTURED: 1, FROZEN: 1 },
    { sweep: "reconcilePayments" },
  ])
  expect(lines.at(-1).loadedStripe).toBe(true)
  expect((await store.list("sweepCursors")).map(({ id }) => id)).toEqual(
    expect.arrayContaining(["paymentsCaptureRedrive", "paymentsReconcile"]),
  )
})

it("the ready-bundled entry follows the host's global options, and captures with only its own copies of the libraries", async () => {
  const store = project()
  await seedCapture(store.put, stripe, "s1")
  const host = `
    import { registerHooks } from "node:module"
    import { initializeApp } from "firebase-admin/app"
    import { setGlobalOptions } from "firebase-functions/v2/options"
    const loaded = []
    registerHooks({ load: (url, context, next) => (loaded.push(url), next(url, context)) })
    initializeApp()
    setGlobalOptions({ maxInstances: 7 })
    const functions = (await import("effect-bookings/functions")).makeFunctions()
    await functions.paymentsCaptureRedrive.run({})
    console.log(JSON.stringify({
      maxInstances: Object.values(functions).map(({ __endpoint }) => __endpoint.maxInstances),
      unbundled: loaded.filter((url) => /node_modules.(effect|stripe|firebase-functions)\\b/.test(url)),
    }))
    process.exit()`
  const { stdout } = await exec(process.execPath, ["--input-type=module", "-e", host], {
    env: {
      ...process.env,
      ...store.env,
      GCLOUD_PROJECT: store.projectId,
      FIREBASE_CONFIG: JSON.stringify({ projectId: store.projectId }),
    },
  })
  expect(JSON.parse(stdout.trim().split("\n").at(-1))).toEqual({ maxInstances: Array(6).fill(7), unbundled: [] })
  expect((await store.read("paymentCaptureRequests/s1")).state).toBe("CAPTURED")
})

it("a blank secret is logged by name, and costs a request no attempt", async () => {
  const store = project()
  await seedCapture(store.put, stripe, "s1")
  const [line, end] = await runDeployed(store, { ...store.env, STRIPE_SECRET_KEY: "" }, "paymentsCaptureRedrive")
  expect(line).toEqual({
    severity: "ERROR",
    message: "configuration_invalid",
    detail: expect.stringContaining("STRIPE_SECRET_KEY"),
  })
  expect(end).toEqual({ rejected: true })
  expect((await store.read("paymentCaptureRequests/s1")).attempts).toBeUndefined()
  expect(await store.list("sweepCursors")).toEqual([])
})
