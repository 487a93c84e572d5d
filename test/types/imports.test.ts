/** Which modules may import which, counting the imports that are only types. */
import { readdirSync, readFileSync } from "node:fs"
import { dirname, join } from "node:path"
import { expect, it } from "@effect/vitest"

const files = readdirSync("src", { recursive: true })
  .filter((path) => path.endsWith(".ts"))
  .map((path) => join("src", path))

const importsOf = (file: string) =>
  Array.from(readFileSync(file, "utf8").matchAll(/(?:from |import\()"(\.[^"]+\.ts)"/g), ([, path]) =>
    join(dirname(file), path),
  )

const reachedFrom = (...starts: ReadonlyArray<string>) => {
  const reached = new Set(starts)
  for (const file of reached) for (const imported of importsOf(file)) reached.add(imported)
  return [...reached]
}

const within = (parent: string, names: string) => names.split(" ").map((name) => join("src", parent, name))

/** A folder may import only itself and those before it. A few files have a place of their own. */
const order = [
  ...within("domain", "base store inventory catalog payment money booking operator ."),
  ...within(".", "services support"),
  ...within("programs", "shared capture catalog listings storefront seats settlement checkout refunds operator"),
  ...within("layers", ". stripe network.ts firestore stripe/fake"),
  ...within("testing", ". simulator/model simulator/platform simulator/people simulator"),
  "src/index.ts",
  ...within("entry", "firebase cli cli/doctor cli/commands.ts cli/main.ts http"),
  "src",
]

it("folders import each other in one order", () => {
  const rankOf = (file: string) => order.indexOf(order.includes(file) ? file : dirname(file))
  expect(files.filter((file) => rankOf(file) === -1)).toEqual([])
  const backwards = files.flatMap((file) =>
    importsOf(file).flatMap((imported) => (rankOf(imported) > rankOf(file) ? `${file} imports ${imported}` : [])),
  )
  expect(backwards).toEqual([])
})

it("no file imports itself through others", () => {
  expect(files.filter((file) => reachedFrom(...importsOf(file)).includes(file))).toEqual([])
})

it("a layer imports no program", () => {
  const reached = reachedFrom(...files.filter((file) => file.startsWith("src/layers/")))
  expect(reached.filter((file) => file.startsWith("src/programs/"))).toEqual([])
})

it("the entry for browsers loads no other package, and nothing of Node's", () => {
  const loadedBy = (file: string) =>
    Array.from(readFileSync(file, "utf8").matchAll(/^(?:import|export) (?!type )[^"=]*"(.+)"$/gm), ([, path]) => path)
  const loaded = loadedBy("src/browser.ts")
  expect(loaded).toContain("./domain/catalog/keywords.ts")
  expect(loaded.flatMap((path) => loadedBy(join("src", path)))).toEqual([])
})

it("the two handlers reach nothing about bookings, refunds, tickets or the command", () => {
  const capture = reachedFrom("src/programs/capture/handle-capture-request.ts")
  const catalog = reachedFrom("src/programs/catalog/project-outbox-event.ts")
  expect([...capture, ...catalog]).toEqual(
    expect.arrayContaining(["src/domain/payment/lease.ts", "src/domain/inventory/ledger.ts"]),
  )
  expect([...capture, ...catalog].filter((file) => /booking|refund|money|ticket|operator|entry/.test(file))).toEqual([])
  expect(capture.filter((file) => /catalog|inventory/.test(file))).toEqual([])
  expect(catalog.filter((file) => /payment/.test(file))).toEqual([])
})
