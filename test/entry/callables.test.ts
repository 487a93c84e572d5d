import { expect, it } from "@effect/vitest"
import { Effect, Logger } from "effect"
import { initializeApp } from "firebase-admin/app"
import { HttpsError } from "firebase-functions/https"
import { makeCallables } from "../../src/firebase.ts"
import { Refused, StoreUnavailable } from "../../src/index.ts"
import { Policy } from "../../src/services/Policy.ts"
import { exec } from "../support/process.ts"

const app = initializeApp({ projectId: "demo-callables" }, "callables")
const { callable, publicCallable } = makeCallables({ app, policy: { feeBps: 750 }, layer: Logger.layer([]) })
const auth = { uid: "me" }

it("runs a handler under the options, for whoever is signed in", async () => {
  const handler = (input, caller) => Effect.map(Policy, ({ feeBps }) => [input, caller, feeBps])
  expect(await callable(handler).run({ data: { a: 1 }, auth })).toEqual([{ a: 1 }, auth, 750])
  expect(await publicCallable(handler).run({ data: {} })).toEqual([{}, undefined, 750])
  await expect(callable(handler).run({ data: {} })).rejects.toMatchObject({ code: "unauthenticated" })
  await expect(callable(handler).run({ data: null, auth })).rejects.toMatchObject({ code: "invalid-argument" })
})

it.each([
  [
    new Refused({ reason: "price_changed", amountMinor: 5 }),
    { code: "failed-precondition", details: { reason: "price_changed", amountMinor: 5 } },
  ],
  [new StoreUnavailable({ code: "timeout" }), { code: "unavailable" }],
  [new HttpsError("permission-denied", "Not yours"), { code: "permission-denied", message: "Not yours" }],
])("answers %s with an HttpsError", async (failure, answer) => {
  await expect(callable(() => Effect.fail(failure)).run({ data: {}, auth })).rejects.toMatchObject(answer)
})

it("withholds what a handler throws", async () => {
  const throwing = callable(() => {
    throw new Error("customer@example.com")
  })
  await expect(throwing.run({ data: {}, auth })).rejects.toThrow(/^effect-bookings met a defect/)
})

/** Runs a host in a process of its own, since the global options can be set only once. */
const host = async (code: string) => {
  const env = { METADATA_SERVER_DETECTION: "none", GCLOUD_PROJECT: "demo-global" }
  const { stdout, stderr } = await exec(process.execPath, ["--input-type=module", "-e", code], { env })
  expect(stdout, stderr).not.toBe("")
  return JSON.parse(stdout.trim().split("\n").at(-1))
}

it.each([
  ["firebase", "firebase"],
  ["functions", "checkout"],
])("the functions of effect-bookings/%s follow a setGlobalOptions that runs after them", async (six, seventh) => {
  const seen = await host(`
    import { once } from "node:events"
    import express from "express"
    import { makeFunctions } from "effect-bookings/${six}"
    import { makeCheckout } from "effect-bookings/${seventh}"
    import { setGlobalOptions } from "firebase-functions/v2/options"
    const all = (options) => ({ ...makeFunctions(options), checkout: makeCheckout(options) })
    const [plain, own] = [all(), all({ region: "asia-east1", runtime: { ingressSettings: "ALLOW_INTERNAL_AND_GCLB" } })]
    setGlobalOptions({ region: "europe-west1", maxInstances: 3, ingressSettings: "ALLOW_INTERNAL_ONLY", enforceAppCheck: true })

    const server = express().use(express.json(), plain.checkout).listen(0, "127.0.0.1")
    await once(server, "listening")
    const request = { method: "POST", headers: { "content-type": "application/json" }, body: '{"data":{}}' }
    const { error } = await (await fetch("http://127.0.0.1:" + server.address().port, request)).json()
    const shown = (functions) => Object.values(functions).map(({ __endpoint: e }) => [e.region, e.maxInstances, e.ingressSettings].join())
    console.log(JSON.stringify({ plain: shown(plain), own: shown(own), error }))
    process.exit()`)
  expect(seen).toEqual({
    // The webhook is the fourth.
    plain: Array(7).fill("europe-west1,3,ALLOW_INTERNAL_ONLY").with(3, "europe-west1,3,ALLOW_ALL"),
    own: Array(7).fill("asia-east1,3,ALLOW_INTERNAL_AND_GCLB"),
    // App Check has refused it, before our own "Sign in first" could.
    error: { status: "UNAUTHENTICATED", message: "Unauthenticated" },
  })
})
