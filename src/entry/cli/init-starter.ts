/** Adds the functions to the host's code, and the scripts that build and run them to its package.json. */
import { existsSync, readdirSync } from "node:fs"
import { dirname, extname, join, relative } from "node:path"
import * as Effect from "effect/Effect"
import type { InvalidInput } from "../../domain/base/input.ts"
import {
  type Change,
  faultIn,
  type HostFile,
  type JsonEdit,
  onDisk,
  readFile,
  type Step,
  withJson,
  withLines,
} from "./init-files.ts"
import type { Project } from "./init-project.ts"
import { bundlerConfig, exportOf, starter } from "./init-templates.ts"
import ours from "../../../package.json" with { type: "json" }

const sourcesIn = (folder: string): ReadonlyArray<string> =>
  readdirSync(folder, { withFileTypes: true }).flatMap((entry) => {
    if (/^(\.|node_modules$)/.test(entry.name)) return []
    const path = join(folder, entry.name)
    if (entry.isDirectory()) return sourcesIn(path)
    return /\.[cm]?[jt]s$/.test(entry.name) ? [path] : []
  })

/** The source of the module that Firebase loads. If a build makes `main`, only the template's place for it is known. */
const entryOf = ({ folder, manifest }: Project): string | undefined => {
  const { main = "index.js", scripts = {} } = manifest.value
  const path = join(folder, "build" in scripts || existsSync(join(folder, "tsconfig.json")) ? "src/index.ts" : main)
  return /\.[jt]s$/.test(path) && existsSync(path) ? path : undefined
}

interface Code extends Step {
  /** What the code needs in package.json. */
  readonly edits: ReadonlyArray<JsonEdit>
}

const byHand = (reason: string): Code => ({
  changes: [],
  edits: [],
  left: [`${reason}, so export the functions yourself, as the first step of the guide shows.`],
})

/**
 * A bundle runs a file's imports before its own lines, and tsc's CommonJS does not. That could move the functions of a
 * host that has several files, so the build is changed only while there is one.
 */
const planBundling = Effect.fnUntraced(function* ({ folder, manifest }: Project, sources: ReadonlyArray<HostFile>) {
  const { main, type, scripts = {}, dependencies = {}, devDependencies = {} } = manifest.value
  const file = yield* readFile(join(folder, "rolldown.config.mjs"))
  const isTemplates = scripts["build"] === "tsc" && main === "lib/index.js" && sources.length === 1
  if (!isTemplates || file.text !== undefined) return undefined

  const edits: Array<JsonEdit> = [[["scripts", "build"], "tsc --noEmit && rolldown -c"]]
  if (scripts["build:watch"] === "tsc --watch") edits.push([["scripts", "build:watch"], "rolldown -c --watch"])
  if (!("rolldown" in { ...dependencies, ...devDependencies }))
    edits.push([["devDependencies", "rolldown"], `^${ours.devDependencies.rolldown}`])
  const change = {
    file,
    text: bundlerConfig(type === "module" ? "esm" : "cjs"),
    gains: "bundling, for short cold starts",
  }
  return { edits, change }
})

const templateImport = 'const {setGlobalOptions} = require("firebase-functions");'

/**
 * The JavaScript template takes one function from the root of firebase-functions, which loads every provider on each cold
 * start. A bundler would leave those out. Here the line is narrowed instead, while the file has no function of the host's.
 */
const withNarrowImport = (entry: HostFile): HostFile =>
  entry.text === undefined || /^(?!\s*\/\/).*\bexports\b/m.test(entry.text)
    ? entry
    : { ...entry, text: entry.text.replace(templateImport, templateImport.replace('functions"', 'functions/options"')) }

const planCode = Effect.fnUntraced(function* (
  project: Project,
  feeBps: number | undefined,
): Effect.fn.Return<Code, InvalidInput> {
  const path = entryOf(project)
  const home = path === undefined ? project.folder : dirname(path)
  const sources = yield* Effect.forEach(yield* onDisk(home, () => sourcesIn(home)), readFile)
  const existing = sources.find(({ text = "" }) => /["']effect-bookings\/(firebase|functions)["']/.test(text))
  if (existing !== undefined) {
    const fee = `--fee was not used, because ${relative(project.folder, existing.path)} is yours now. Change feeBps in your options.`
    const isStated =
      feeBps === undefined || sources.some(({ text = "" }) => new RegExp(`feeBps: ${feeBps}\\b`).test(text))
    return { changes: [], edits: [], left: isStated ? [] : [fee] }
  }
  if (path === undefined) return byHand("The source of your main module was not found")

  const name = ["bookings", "effect-bookings"].find((each) =>
    ["", ".ts", ".js"].every((extension) => !existsSync(join(home, each + extension))),
  )
  if (name === undefined) return byHand("You have modules named bookings and effect-bookings already")
  if (feeBps === undefined)
    return yield* faultIn(
      "--fee",
      "State the platform's share of each sale, as in --fee 10%. Stripe's own fee comes out of it",
    )

  const entry = yield* readFile(path)
  const isCommonJs = extname(path) === ".js" && project.manifest.value.type !== "module"
  const bundling = yield* planBundling(project, sources)
  const created: Change = {
    file: { path: join(home, name + extname(path)), text: undefined },
    text: starter({ feeBps, database: project.database, isCommonJs, isBundled: bundling !== undefined }),
    gains: `the six functions and checkout, at a fee of ${feeBps / 100}%`,
  }
  const line = exportOf(`./${name}`, isCommonJs)
  // Of two functions with one name, one would silently take the other's place.
  const mayClash = sources.some(({ text = "" }) => /\b(checkout|stripeWebhook)\s*[=:,(}]/.test(text))
  const clash = `Your code may have a checkout or a stripeWebhook already. Once the names differ, add this to ${relative(project.folder, path)}: ${line}`
  const narrowed = withNarrowImport(entry)
  const gains = `a line that exports them${narrowed.text === entry.text ? "" : ", and an import that loads less"}`
  const exported: Change = { file: entry, text: withLines(narrowed, [line]), gains }
  return {
    changes: [
      ...(bundling === undefined ? [] : [bundling.change]),
      ...(mayClash || entry.text?.includes(line) ? [] : [exported]),
      created,
    ],
    edits: bundling?.edits ?? [],
    left: mayClash ? [clash] : [],
  }
})

const devScript = ({ manifest, config, database }: Project): string => {
  const build = manifest.value.scripts?.["build"] === undefined ? "" : "npm run build && "
  const only = `${config.value.emulators?.["auth"] === undefined ? "" : "auth,"}firestore,functions`
  const flags = database === undefined ? "" : ` --database ${database}`
  return `${build}firebase emulators:exec --project demo-bookings --only ${only} "effect-bookings dev${flags}"`
}

export interface StarterStep extends Step {
  /** The commands that take the project from here to a confirmed booking on the emulators. */
  readonly toRun: ReadonlyArray<string>
}

export const planStarter = Effect.fnUntraced(function* (
  project: Project,
  feeBps: number | undefined,
): Effect.fn.Return<StarterStep, InvalidInput> {
  const { manifest } = project
  const { scripts = {} } = manifest.value
  const code = yield* planCode(project, feeBps)
  const present = Object.keys(scripts).find((name) => scripts[name]?.includes("effect-bookings dev"))
  const added = present === undefined ? ["dev", "dev:bookings"].find((name) => !(name in scripts)) : undefined
  const edits = [...code.edits, ...(added === undefined ? [] : [[["scripts", added], devScript(project)] as JsonEdit])]
  const script = present ?? added
  return {
    // The starter comes last, because a later run takes it as the sign that the rest was written.
    changes: [
      { file: manifest, text: withJson(manifest, edits), gains: edits.map(([path]) => path.join(".")).join(", ") },
      ...code.changes,
    ],
    left: code.left,
    toRun: [...(code.edits.length > 0 ? ["npm install"] : []), ...(script === undefined ? [] : [`npm run ${script}`])],
  }
})
