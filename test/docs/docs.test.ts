/** The docs are held to the code: their citations, their code, their links and their lists. */
import { existsSync, readdirSync, readFileSync } from "node:fs"
import { dirname, join } from "node:path"
import { expect, it } from "@effect/vitest"
import { Result } from "effect"
import { providerCodes, refusalReasons, storeCodes } from "../../src/domain/base/errors.ts"
import { makePolicy } from "../../src/domain/base/policy.ts"
import { findingKinds } from "../../src/domain/operator/findings.ts"
import { attentionReasons } from "../../src/domain/payment/incident.ts"
import { moneyBackEventTypes, paymentEventTypes } from "../../src/domain/payment/stripe-events.ts"
import { collectionNames } from "../../src/domain/store/collection.ts"
import { signalTypes } from "../../src/domain/store/signals.ts"
import * as Firebase from "../../src/firebase.ts"
import * as Http from "../../src/http.ts"
import * as Root from "../../src/index.ts"
import * as Testing from "../../src/testing.ts"
import { compile } from "../support/compile.ts"

const read = (path: string) => readFileSync(path, "utf8")
const pages = [
  "README.md",
  "CHANGELOG.md",
  "examples/host/README.md",
  ...readdirSync("docs")
    .filter((name) => name.endsWith(".md"))
    .map((name) => `docs/${name}`),
]
const matches = (text: string, pattern: RegExp) => [...text.matchAll(pattern)].map((match) => match.slice(1))

const links = pages.flatMap((page) =>
  matches(read(page), /\[([^\]]+)\]\((?!https:)([^)#]*)#?([^)]*)\)/g).map(([text, path, anchor]) => ({
    page,
    text,
    path: path === "" ? page : join(dirname(page), path),
    anchor,
  })),
)

/** The names of a file's tests. What a table fills in is an ellipsis. */
const testsIn = (path: string) =>
  matches(read(path), /(?:\b(?:it|it\.effect|it\.live|scenario|onTheWire)|\))\(\s*(?:"(.*?)"|`(.*?)`),/g).map(
    ([plain, template]) => (plain ?? template).replace(/\$\{.*?\}|%[sij]/g, "…").toLowerCase(),
  )

const missingFrom = (page: string, names: ReadonlyArray<string>, shape = (name: string) => `\`${name}`) =>
  names.filter((name) => !read(page).includes(shape(name)))

const source = readdirSync("src", { recursive: true })
  .filter((path) => path.endsWith(".ts"))
  .map((path) => read(`src/${path}`))
  .join("\n")
const logNames = matches(source, /(?<![\w.])log\([^;]*?"([a-z_]+)",\s*\{/g).flat()

it("every cited test exists under that name", () => {
  const citations = links.filter(({ path }) => path.endsWith(".test.ts"))
  expect(citations.length).toBeGreaterThan(30)
  expect(citations.filter(({ path, text }) => !testsIn(path).includes(text.toLowerCase()))).toEqual([])
})

it("every link leads to a file and a heading that exist", () => {
  const anchors = (path: string) =>
    matches(read(path), /^#+ (.*)/gm).map(([heading]) =>
      heading
        .toLowerCase()
        .replace(/[^\w -]/g, "")
        .replaceAll(" ", "-"),
    )
  expect(
    links.filter(({ path, anchor }) => !existsSync(path) || (anchor !== "" && !anchors(path).includes(anchor))),
  ).toEqual([])
})

it("every TypeScript block compiles against the built package", () => {
  const blocks = pages.flatMap((page) =>
    matches(read(page), /```ts\n([^]*?)```/g).map(([code], index) => [`${page}, block ${index + 1}`, code]),
  )
  expect(blocks.length).toBeGreaterThan(5)
  expect(Object.entries(compile("docs", Object.fromEntries(blocks))).filter(([, errors]) => errors !== "")).toEqual([])
  for (const name of ["your-own", "simulate"])
    expect(read("docs/testing.md")).toContain(read(`test/docs/${name}.test.ts`))
  for (const name of ["offer", "shop"]) expect(read("docs/effect.md")).toContain(read(`test/docs/${name}.ts`))
})

it("each public program has an example in its doc comment, and the examples compile", () => {
  const examples = matches(source, /@example\n([^]*?)\n \*\/\nexport const (\w+)/g)
  const programs = matches(read("src/index.ts"), /^export \{([^}]*)\} from "\.\/programs\//gm)
    .flatMap(([names]) => names.split(",").map((name) => name.trim()))
    .filter((name) => /^[a-z]\w+$/.test(name))
  expect(examples.map(([, name]) => name)).toEqual(expect.arrayContaining(programs))

  const around = (code: string) => `
    import { Effect } from "effect"
    import { ${Object.keys(Root).join(", ")} } from "effect-bookings"
    declare const sagaId: string, key: string, customerId: string, listingId: string, organizationId: string, outboxId: string
    declare const request: { rawBody: Uint8Array; get(header: string): string | undefined }
    Effect.gen(function* () {\n${code.replace(/^ \*/gm, "")}\n})`
  const errors = compile("examples", Object.fromEntries(examples.map(([code, name]) => [name, around(code)])))
  expect(Object.entries(errors).filter(([, each]) => each !== "")).toEqual([])
})

it("the runbook has an entry for each signal, code, finding and log line", () => {
  const codes = [
    ...signalTypes,
    ...attentionReasons,
    ...providerCodes,
    ...storeCodes,
    ...refusalReasons,
    ...findingKinds,
  ]
  expect(missingFrom("docs/runbook.md", codes, (code) => `\n| \`${code}\` |`)).toEqual([])
  expect(logNames).toContain("stripe_key_rejected")
  expect(missingFrom("docs/runbook.md", logNames)).toEqual([])
})

it("the alerts match every signal and sweep, and only lines that the source logs", () => {
  const matched = JSON.parse(read("alerts.json")).flatMap(({ filter }) => matches(filter, /"(.*?)"/g).flat())
  const sweeps = matches(source, /sweeping\(\s*"(\w+)"/g).flat()
  expect(matched).toEqual(expect.arrayContaining([...signalTypes, ...sweeps, "stripe_key_rejected", "sweep_failed"]))
  expect(matched.filter((name) => ![...signalTypes, ...sweeps, ...logNames].includes(name))).toEqual([])
})

it("every export, setting, collection and webhook event is documented", () => {
  expect(
    missingFrom(
      "docs/reference.md",
      [Root, Firebase, Http, Result.getOrThrow(makePolicy())].flatMap((each) => Object.keys(each)),
    ),
  ).toEqual([])
  expect(missingFrom("docs/testing.md", Object.keys(Testing))).toEqual([])
  expect(missingFrom("docs/documents.md", collectionNames, (name) => `${name}/{`)).toEqual([])
  const events = [...paymentEventTypes, ...moneyBackEventTypes]
  expect(missingFrom("docs/deployment.md", events)).toEqual([])
})
