/** The built `init`, in projects that have a past. The untouched templates are in test/package/template.test.ts. */
import { mkdirSync, mkdtempSync, readdirSync, readFileSync, rmSync, writeFileSync } from "node:fs"
import { tmpdir } from "node:os"
import { dirname, join, relative, resolve } from "node:path"
import { expect, it, onTestFinished } from "@effect/vitest"
import { parse } from "jsonc-parser"
import { exec } from "../support/process.ts"

const ours = JSON.parse(readFileSync("firestore.indexes.json", "utf8"))
const firestore = { rules: "firestore.rules", indexes: "firestore.indexes.json" }
const usual = {
  "firebase.json": { firestore, functions: [{ source: "functions" }] },
  "firestore.indexes.json": { indexes: [], fieldOverrides: [] },
  "firestore.rules": "",
  "functions/package.json": { main: "lib/index.js", scripts: { build: "tsc" } },
  "functions/src/index.ts": "export const mine = 1;",
}

/** The usual project with these files changed. A null leaves one out. */
const project = (changed = {}) => {
  const root = mkdtempSync(join(tmpdir(), "init-"))
  onTestFinished(() => rmSync(root, { recursive: true }))
  const put = (path: string, content) => {
    mkdirSync(dirname(join(root, path)), { recursive: true })
    writeFileSync(join(root, path), typeof content === "string" ? content : JSON.stringify(content, null, 2))
  }
  for (const [path, content] of Object.entries({ ...usual, ...changed })) if (content !== null) put(path, content)
  const files = () =>
    Object.fromEntries(
      readdirSync(root, { recursive: true, withFileTypes: true })
        .filter((entry) => entry.isFile())
        .map(({ parentPath, name }) => join(parentPath, name))
        .map((path) => [relative(root, path), readFileSync(path, "utf8")]),
    )
  const init = (args = ["--fee", "10%"], folder = "functions") =>
    exec(process.execPath, [resolve("dist/bin/main.js"), "init", ...args], { cwd: join(root, folder) })
  return { put, files, init }
}

it("a dry run names the files that the real run writes, and a second run changes nothing", async () => {
  const { files, init } = project()
  const before = files()
  const { stdout } = await init(["--fee", "10%", "--dry-run"], ".")
  expect(files()).toEqual(before)

  expect((await init(["--fee", "10%"], ".")).stdout).toMatch(/ {2}cd functions\n {2}npm install\n {2}npm run dev\n/)
  const after = files()
  const written = Object.keys(after).filter((path) => after[path] !== before[path])
  expect(stdout.match(/(?<=^Would \w+ +)\S+/gm).toSorted()).toEqual(written.toSorted())
  expect(written).toHaveLength(7)

  expect(await init([])).toMatchObject({ code: 0, stdout: expect.stringContaining("No file needs a change") })
  expect((await init(["--fee", "12%"])).stdout).toContain("--fee was not used")
  expect(files()).toEqual(after)
})

it("keeps the host's indexes, overrides, comments and layout, and adds only what an upgrade needs", async () => {
  const [first, ...others] = ours.indexes
  const downloaded = { ...first, fields: [...first.fields, { fieldPath: "__name__", order: "ASCENDING" }] }
  const override = { ...ours.fieldOverrides[0], indexes: [{ order: "ASCENDING", queryScope: "COLLECTION" }] }
  const lines = [
    "\uFEFF{",
    "\t// Ours.",
    '\t"indexes": [',
    `\t\t${JSON.stringify(downloaded)} // From the console.`,
    "\t],",
    '\t"fieldOverrides": [',
    "\t\t/* We sort by this. */",
    `\t\t${JSON.stringify(override)},`,
    "\t]",
    "}",
  ]
  const { files, init } = project({ "firestore.indexes.json": lines.join("\r\n") })
  await init()
  const merged = files()["firestore.indexes.json"]
  expect(merged.split("\r\n").filter((line) => lines.includes(line))).toEqual(lines)
  expect(merged).not.toMatch(/[^\r]\n|\n /)
  expect(parse(merged.slice(1))).toEqual({
    indexes: [...others, downloaded],
    fieldOverrides: [...ours.fieldOverrides.slice(1), override],
  })
})

it("gives a project with no Firestore an index file, and no rules that a deploy would put in place of its own", async () => {
  const { files, init } = project({
    "firebase.json": { functions: {} },
    "firestore.indexes.json": null,
    "firestore.rules": null,
  })
  expect((await init()).stdout).toContain("Run firebase init firestore")
  expect(JSON.parse(files()["firebase.json"])).toEqual({ functions: {}, firestore: { indexes: firestore.indexes } })
  expect(JSON.parse(files()["firestore.indexes.json"])).toEqual(ours)
})

it.each([
  ["10%", 1000],
  [" 7,5 % ", 750],
  ["0.29%", 29],
  ["750 BPS", 750],
  ["0", 0],
])("takes the fee %j", async (typed, feeBps) => {
  const { files, init } = project()
  await init(["--fee", typed])
  expect(files()["functions/src/bookings.ts"]).toContain(`{feeBps: ${feeBps}}`)
})

const twoDatabases = [
  { database: "a", indexes: "a.json" },
  { database: "b", indexes: "b.json" },
]

it.each([
  [[], {}, /--fee: State/],
  [["--fee", "10"], {}, /--fee: .*with its unit/],
  [["--fee", "101%"], {}, /--fee: .*up to 100%/],
  [["--fee", "1,000%"], {}, /--fee/],
  [["--fee", "1%"], { "firebase.json": null }, /firebase init/],
  [["--fee", "1%"], { "firebase.json": { firestore } }, /firebase init functions/],
  [["--fee", "1%"], { "firebase.json": { functions: [{ source: "a" }, { source: "b" }] } }, /several codebases/],
  [["--fee", "1%"], { "firebase.json": { functions: {}, firestore: twoDatabases } }, /--database: .*a, b/],
  [["--fee", "1%"], { "functions/package.json": null }, /no package.json/],
  [["--fee", "1%"], { "firestore.indexes.json": '{\n"indexes": [}' }, /indexes.json: Line 2/],
  [["--fee", "1%"], { "firestore.indexes.json": { indexes: {} } }, /indexes.json: .*indexes/],
  [["--fee", "1%"], { "functions/.env.local/file": "" }, /\.env\.local: EISDIR/],
])("%j in %j is refused, and nothing is written", async (args, changed, cause) => {
  const { files, init } = project(changed)
  const before = files()
  expect(await init(args)).toEqual({ code: 2, stdout: "", stderr: expect.stringMatching(cause) })
  expect(files()).toEqual(before)
})

it("works on the codebase that it is run in, and on the database that it is given", async () => {
  const functions = [{ source: "func" }, { source: "functions" }]
  const { files, init } = project({ "firebase.json": { functions, firestore: twoDatabases } })
  await init(["--fee", "1%", "--database", "b"], "functions/src")
  expect(files()["functions/src/bookings.ts"]).toContain('database: "b"')
  expect(files()["functions/package.json"]).toContain("dev --database b")
  expect(Object.keys(files()).filter((path) => /^[ab]\.json/.test(path))).toEqual(["b.json"])
})

it("adds to the local settings, but never mixes the fake's with another Stripe's", async () => {
  const some = project({ "functions/.env.local": "MINE=1\r\nSTRIPE_API_URL='http://localhost:9' # Moved." })
  await some.init()
  expect(some.files()["functions/.env.local"]).toMatch(
    /^MINE=1\r\nSTRIPE_API_URL='.*Moved.\r\n\r\n#.*\r\nMETA\w+=none\r\n$/,
  )

  const own = project({ "functions/.secret.local": "STRIPE_SECRET_KEY=sk_test_mine" })
  const { stdout } = await own.init()
  expect(stdout).toContain("their own STRIPE_SECRET_KEY")
  expect(stdout).not.toMatch(/sk_test_mine|npm run dev/)
  expect(own.files()["functions/.secret.local"]).toBe("STRIPE_SECRET_KEY=sk_test_mine")
  expect(own.files()).not.toHaveProperty(["functions/.env.local"])
})

it("leaves the build, the scripts and the modules of a host that has grown", async () => {
  const scripts = { build: "tsc", dev: "mine" }
  const { files, init } = project({
    "functions/package.json": { main: "lib/index.js", scripts },
    "functions/src/bookings.ts": "// Mine.",
  })
  expect((await init()).stdout).toContain("npm run dev:bookings")
  expect(JSON.parse(files()["functions/package.json"]).scripts).toMatchObject(scripts)
  expect(files()).not.toHaveProperty(["functions/rolldown.config.mjs"])
  expect(files()).toMatchObject({
    "functions/src/bookings.ts": "// Mine.",
    "functions/src/effect-bookings.ts": expect.stringContaining('from "effect-bookings/functions"'),
    "functions/src/index.ts": 'export const mine = 1;\n\nexport * from "./effect-bookings.js";\n',
  })
})

it("writes an ES module for JavaScript that is one", async () => {
  const { files, init } = project({ "functions/package.json": { type: "module" }, "functions/index.js": "" })
  await init()
  expect(files()["functions/index.js"]).toBe('export * from "./bookings.js";\n')
  expect(files()["functions/bookings.js"]).toContain("export const checkout")
})

it.each([
  ["has a checkout of its own", { "functions/src/index.ts": "export const checkout = 1;" }, /Once the names differ/],
  ["has the functions already", { "functions/src/a.ts": 'import "effect-bookings/firebase";' }, /--fee was not used/],
  ["is built from elsewhere", { "functions/src/index.ts": null }, /export the functions yourself/],
])("does not touch the entry of a host that %s", async (_, changed, advice) => {
  const { files, init } = project(changed)
  const before = files()
  expect((await init()).stdout).toMatch(advice)
  expect(files()["functions/src/index.ts"]).toBe(before["functions/src/index.ts"])
  expect(JSON.parse(files()["firestore.indexes.json"])).toEqual(ours)
})

it("names a rule that covers every document, and a tarball that a deploy would not upload", async () => {
  const { put, init } = project({
    "firestore.rules": "match /{all=**} { allow write; }",
    "functions/package.json": { dependencies: { "effect-bookings": "file:../a.tgz" } },
  })
  expect((await init()).stdout).toMatch(/tarball[^]*matches every document[^]*Copy the match blocks/)
  put("firestore.rules", readFileSync("firestore.rules", "utf8"))
  put("functions/package.json", { dependencies: { "effect-bookings": "file:a.tgz" } })
  expect((await init()).stdout).not.toMatch(/tarball|firestore\.rules/)
})

it.each([
  ["", "firebase-functions/options"],
  ["// exports.hello = 1\n", "firebase-functions/options"],
  ["exports.hello = 1\n", "firebase-functions"],
])("narrows the JavaScript template's import only while the host exports nothing: %j", async (rest, imported) => {
  const textWith = (name: string) => `const {setGlobalOptions} = require("${name}");\n${rest}`
  const { files, init } = project({
    "functions/package.json": {},
    "functions/index.js": textWith("firebase-functions"),
  })
  await init()
  expect(files()["functions/index.js"]).toContain(textWith(imported))
  expect(files()["functions/index.js"]).toContain('require("./bookings")')
})
