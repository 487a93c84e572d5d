/**
 * A new user's path, from Firebase's own templates to a confirmed booking. It needs the registry and the emulators, so
 * `npm run test:emulator` runs it.
 */
import { spawn } from "node:child_process"
import { once } from "node:events"
import { copyFileSync, mkdtempSync, readFileSync, rmSync, writeFileSync } from "node:fs"
import { createServer } from "node:net"
import { tmpdir } from "node:os"
import { delimiter, join, resolve } from "node:path"
import { stripVTControlCharacters } from "node:util"
import { afterAll, beforeAll, describe, expect, it, vi } from "@effect/vitest"
import { fromTemplate } from "../support/template.ts"
import { succeed } from "./succeed.ts"

const scratch = mkdtempSync(join(tmpdir(), "effect-bookings-"))
let tarball

beforeAll(async () => {
  tarball = (await succeed("npm", ["pack", "--silent", "--pack-destination", scratch])).trim()
})
afterAll(() => rmSync(scratch, { recursive: true, force: true }))

const freePort = async () => {
  const server = createServer().listen(0, "127.0.0.1")
  await once(server, "listening")
  const { port } = server.address()
  await once(server.close(), "close")
  return port
}

const replaceIn = (path: string, from: string | RegExp, to: string) =>
  writeFileSync(path, readFileSync(path, "utf8").replace(from, to))

// ESLint is what firebase init proposes for TypeScript, and it then runs before each deploy.
describe.each([
  { language: "typescript", lint: true, entry: "src/index.ts", next: ["npm install", "npm run dev"] },
  { language: "javascript", lint: false, entry: "index.js", next: ["npm run dev"] },
])("in the $language template", ({ language, lint, entry, next }) => {
  const root = join(scratch, language)
  const folder = fromTemplate(root, language, { lint })
  // A user has the firebase command installed. The emulators write where they are into the temporary folder.
  const env = {
    PATH: [resolve("tools/emulator/node_modules/.bin"), process.env.PATH].join(delimiter),
    TMPDIR: root,
    npm_config_prefer_offline: "true",
  }
  const type = (command: string) => succeed("sh", ["-c", command], folder, env)
  let [dev, ended, firestore, output] = [undefined, Promise.resolve([]), undefined, ""]

  const stored = async (collection: string) => {
    const url = `http://${firestore}/v1/projects/demo-bookings/databases/(default)/documents/${collection}`
    const { documents = [] } = await (await fetch(url, { headers: { authorization: "Bearer owner" } })).json()
    return documents.map(({ fields }) => fields)
  }
  const pressCtrlC = async () => {
    if (dev?.exitCode === null && dev.signalCode === null) process.kill(-dev.pid, "SIGINT")
    await ended
  }
  afterAll(pressCtrlC)

  it("the install, init and the commands that init lists end in a confirmed booking", async () => {
    copyFileSync(join(scratch, tarball), join(folder, tarball))
    await type(`npm install ./${tarball}`)
    const listed = (await type("npx effect-bookings init --fee 10%")).match(/(?<=^ {2})npm .*/gm)
    expect(listed).toEqual(next)
    // Something else on this machine may have the fake's usual port.
    replaceIn(join(folder, ".env.local"), "12111", String(await freePort()))
    for (const command of listed.slice(0, -1)) await type(command)

    dev = spawn("sh", ["-c", listed.at(-1)], { cwd: folder, env: { ...process.env, ...env }, detached: true })
    ended = once(dev, "close")
    for (const stream of [dev.stdout, dev.stderr])
      stream.on("data", (chunk) => (output = stripVTControlCharacters(output + chunk)))
    const isOver = () => /Ctrl-C stops it all|The input is not valid/.test(output) || dev.exitCode !== null
    await vi.waitFor(() => expect(isOver(), output).toBe(true), { timeout: 300_000, interval: 200 })
    expect(output).toMatch(/Booking \w{4}-\w{4} is CONFIRMED: \$90.00 was captured, and the platform's fee is \$9.00/)
    expect(output).not.toMatch(/did not run|"severity":"ERROR"/)

    const { origins } = JSON.parse(readFileSync(join(root, "hub-demo-bookings.json"), "utf8"))
    const { host, port } = (await (await fetch(`${origins[0]}/emulators`)).json()).firestore
    firestore = `${host}:${port}`
    expect(await stored("bookings")).toMatchObject([
      { status: { stringValue: "CONFIRMED" }, customerId: { stringValue: "sample-customer" } },
    ])
    expect(await stored("paymentCaptureRequests")).toMatchObject([{ state: { stringValue: "CAPTURED" } }])
    expect(await stored("effectBookingsDeployments")).toHaveLength(1)
  })

  it("the two requests that it prints buy again, for whoever is signed in and for nobody else", async () => {
    const [order, pay] = output.match(/(?<=^ {2})curl .*/gm)
    const send = async (command: string) => JSON.parse(await type(command))
    expect(await send(order.replace(/-H '.*?'/, ""))).toMatchObject({ error: { status: "UNAUTHENTICATED" } })
    expect(await send(order.replace('"quantity":2', '"quantity":99'))).toMatchObject({
      error: { status: "FAILED_PRECONDITION", details: { reason: "sold_out" } },
    })
    const { result } = await send(order.replace('"key"', '"customerId":"someone-else","key"'))
    await send(pay.replace("PAYMENT_INTENT_ID", result.paymentIntentId).replace("CLIENT_SECRET", result.clientSecret))
    const confirmed = { status: { stringValue: "CONFIRMED" }, customerId: { stringValue: "sample-customer" } }
    await vi.waitFor(async () => expect(await stored("bookings")).toMatchObject([confirmed, confirmed]), {
      timeout: 60_000,
    })
  })

  if (language === "javascript")
    it("the store's contract holds on the template's firebase-admin 13", async () => {
      const args = ["run", "--project", "emulator", "--reporter", "verbose", "test/emulator/contract.test.ts"]
      const report = await succeed(resolve("node_modules/.bin/vitest"), args, ".", {
        FIREBASE_ADMIN_FROM: folder,
        FIRESTORE_EMULATOR_HOST: firestore,
        STRIPE_API_URL: `http://127.0.0.1:${await freePort()}`,
      })
      expect(report).toMatch(/✓.* on firebase-admin 13\./)
    })

  it("Ctrl-C stops the emulators and the fake", async () => {
    const [stripe] = /(?<=The fake Stripe is at )[^,]+/.exec(output)
    await pressCtrlC()
    for (const url of [stripe, `http://${firestore}`]) await expect(fetch(url)).rejects.toThrow("fetch failed")
  })

  it("it passes the steps before a deploy, and Firebase finds the functions under the global options", async () => {
    const options = '{\n  region: "europe-west1",\n  ingressSettings: "ALLOW_INTERNAL_ONLY",\n}'
    replaceIn(join(folder, entry), /^setGlobalOptions\(.*/m, `setGlobalOptions(${options});`)
    const { predeploy } = JSON.parse(readFileSync(join(root, "firebase.json"), "utf8")).functions[0]
    for (const step of predeploy) await type(`RESOURCE_DIR=.; ${step}`)
    await type("FUNCTIONS_MANIFEST_OUTPUT_PATH=manifest.json GCLOUD_PROJECT=demo-bookings npx firebase-functions .")

    const { endpoints } = JSON.parse(readFileSync(join(folder, "manifest.json"), "utf8"))
    expect(Object.values(endpoints).map(({ region }) => region)).toEqual(Array(7).fill(["europe-west1"]))
    expect(endpoints).toMatchObject({
      stripeWebhook: { ingressSettings: "ALLOW_ALL" },
      catalogSweep: { ingressSettings: "ALLOW_INTERNAL_ONLY" },
      checkout: { callableTrigger: {}, secretEnvironmentVariables: [{ key: "STRIPE_SECRET_KEY" }] },
    })
  })
})
