/** The package as a consumer gets it, outside this checkout. These tests need the registry. */
import { mkdirSync, mkdtempSync, readdirSync, rmSync, writeFileSync } from "node:fs"
import { tmpdir } from "node:os"
import { join, resolve } from "node:path"
import { pathToFileURL } from "node:url"
import { afterAll, beforeAll, describe, expect, it } from "@effect/vitest"
import { succeed } from "./succeed.ts"

const scratch = mkdtempSync(join(tmpdir(), "effect-bookings-"))
const tarball = () =>
  join(
    scratch,
    readdirSync(scratch).find((name) => name.endsWith(".tgz")),
  )

beforeAll(() => succeed("npm", ["pack", "--pack-destination", scratch]))
afterAll(() => rmSync(scratch, { recursive: true, force: true }))

it("the tarball passes publint, and has the rules, the indexes and the alerts", async () => {
  await succeed(resolve("node_modules/.bin/publint"), ["run", tarball(), "--strict"])
  const files = (await succeed("tar", ["-tzf", tarball()])).split("\n")
  expect(files).toEqual(
    expect.arrayContaining(
      ["firestore.rules", "firestore.indexes.json", "alerts.json", "LICENSE"].map((file) => `package/${file}`),
    ),
  )
  expect(files.filter((file) => /^package\/(src|test|functions|\.cache)\//.test(file))).toEqual([])
})

const consumer = `
import { Effect } from "effect"
import { capturePayment, type Firestore, type LeaseBusy, type ProviderUnavailable, type Refused, startCheckout, type StoreUnavailable, type Stripe } from "effect-bookings"
import { makeCheckout } from "effect-bookings/checkout"
import { makeFunctions } from "effect-bookings/firebase"
import { makeFunctions as readyBundled } from "effect-bookings/functions"
import { HttpApiEndpoint } from "effect/http-api"
import { Booking, OrderInput } from "effect-bookings"
import { errorsOf } from "effect-bookings/http"
import { publishedTour, testLayer } from "effect-bookings/testing"

export const capture: Effect.Effect<string, ProviderUnavailable | LeaseBusy | Refused | StoreUnavailable, Firestore | Stripe> = capturePayment("id")
// @ts-expect-error: the types are real, and not any
export const infallible: Effect.Effect<string> = capturePayment("id")
export const checkout = makeCheckout({ policy: { feeBps: 1 } })
// A host can export its endpoints from a package of its own, which needs a name for each type.
export const endpoint = HttpApiEndpoint.post("buy", "/", { payload: OrderInput, success: Booking, error: errorsOf("startCheckout") })

const buy = Effect.flatMap(publishedTour(), (tour) => startCheckout({ ...tour, key: "k", customerId: "c", quantity: 2 }))
console.log((await Effect.runPromise(Effect.provide(buy, testLayer()))).amountMinor, Object.keys(makeFunctions()).length, Object.keys(readyBundled({ policy: { feeBps: 1 } })).length, errorsOf("listingCreate").length)
`

const loadedBy = (entry: string) => `
  import { register } from "node:module"
  register("data:text/javascript," + encodeURIComponent(\`import { writeSync } from "node:fs"
    export const resolve = (id, context, next) => (/^(firebase-|stripe$)/.test(id) && writeSync(1, id.split(/[-/]/)[0] + "\\\\n"), next(id, context))\`))
  await import("${entry}")`

describe.each([
  ["a tarball", tarball],
  ["a git URL", () => `git+${pathToFileURL(resolve(".")).href}`],
])("installed from %s", (source, specifier) => {
  const folder = join(scratch, source.replaceAll(" ", "-"))

  beforeAll(async () => {
    mkdirSync(folder)
    writeFileSync(join(folder, "package.json"), '{ "type": "module" }')
    await succeed("npm", ["install", "--prefer-offline", specifier(), "@types/node@24"], folder)
  })

  it("compiles and runs a consumer of the six imports", async () => {
    writeFileSync(join(folder, "main.ts"), consumer)
    await succeed(
      resolve("node_modules/.bin/tsc"),
      "--strict --declaration --skipLibCheck --module nodenext --target es2023 --types node main.ts".split(" "),
      folder,
    )
    expect(await succeed(process.execPath, ["main.js"], folder)).toBe("4000 6 6 3\n")
  })

  it("loads Firebase only through its own import, and Stripe through none", async () => {
    const sdks = async (entry: string) => [
      ...new Set(
        (await succeed(process.execPath, ["--input-type=module", "-e", loadedBy(entry)], folder)).match(/\w+/g),
      ),
    ]
    expect(await sdks("effect-bookings")).toEqual([])
    expect(await sdks("effect-bookings/testing")).toEqual([])
    expect(await sdks("effect-bookings/firebase")).toEqual(["firebase"])
  })

  it("installs firebase-admin 14 where the project has none", async () => {
    expect(await succeed(process.execPath, ["-p", 'require("firebase-admin/app").SDK_VERSION'], folder)).toMatch(
      /^14\./,
    )
  })

  it("runs effect-bookings demo", async () => {
    expect(await succeed(join(folder, "node_modules/.bin/effect-bookings"), ["demo"], folder)).toContain(
      "ADOPTED_ALREADY_CAPTURED",
    )
  })
})
