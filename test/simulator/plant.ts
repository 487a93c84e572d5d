import { execFile } from "node:child_process"
import { readdirSync, readFileSync } from "node:fs"
import { createRequire } from "node:module"
import { availableParallelism } from "node:os"
import { resolve } from "node:path"
import { pathToFileURL } from "node:url"
import { promisify } from "node:util"
import { build } from "rolldown"
import { digest } from "../../src/domain/base/ids.ts"

export const hintsFile = "test/simulator/hints.json"

/** For each bug, the seed or the sequence that last found it, and the rule that it broke there. */
export const hints = JSON.parse(readFileSync(hintsFile, "utf8"))

/** The package's own source, without the simulator and the fake Stripe. */
const sources = readdirSync("src", { recursive: true, encoding: "utf8" })
  .filter((path) => path.endsWith(".ts") && !/^testing\b|\bfake\b/.test(path))
  .map((path) => ({ path: resolve("src", path), text: readFileSync(resolve("src", path), "utf8") }))

/** The one file that has a control's code, with the bug in its place. Space is not compared, so layout may change. */
const plant = ({ bug, original, replacement }) => {
  const pattern = new RegExp(original.replace(/[^\w\s]/g, "\\$&").replace(/\s+/g, "\\s*"))
  const files = sources.filter(({ text }) => pattern.test(text))
  if (files.length !== 1)
    throw new Error(
      `The code of "${bug}" must be in one file, and is in: ${files.map(({ path }) => path).join(", ") || "none"}`,
    )
  return { path: files[0].path, text: files[0].text.replace(pattern, () => replacement) }
}

/** Bundles the search with the bug planted, and gives the bundle's path. */
const bundle = async (control, options = {}) => {
  const { path, text } = plant(control)
  const file = resolve(".cache/controls", `${digest(JSON.stringify([control, options]))}.js`)
  await build({
    input: "test/simulator/hunt.ts",
    platform: "node",
    plugins: [{ name: "plant", load: { filter: { id: path }, handler: () => text } }],
    output: { file },
    ...options,
  })
  return file
}

/** Tries only the control's hint. It runs in this process, so that Effect is loaded and compiled once for them all. */
export const tryHint = async (control) => {
  const file = await bundle(control, { external: [/^effect\b/], treeshake: false })
  return createRequire(import.meta.url)(file).search({ hint: hints[control.bug]?.at })
}

/** A bug can make a program spin, so a search has a process of its own, and this long. */
const searchMs = 600_000

/** Searches the first `seeds` seeds and the sequences of up to `depth` steps. It gives where the bug is caught, or null. */
export const hunt = async (control, bounds) => {
  const program = `Error.stackTraceLimit = 0
    const { search } = await import(process.argv[1])
    console.log(JSON.stringify(search(JSON.parse(process.argv[2]))))`
  const file = pathToFileURL(await bundle(control)).href
  const args = ["--max-semi-space-size=64", "--input-type=module", "--eval", program, file, JSON.stringify(bounds)]
  return JSON.parse((await promisify(execFile)(process.execPath, args, { timeout: searchMs })).stdout)
}

/** A replacement that only throws, as when it names a variable that has gone, is not the bug that it claims to be. */
export const onlyThrows = (found) => found?.rule === "no defects"

/** Works through the bugs with one on each core. A failure is printed, and makes the exit code 1. */
export const onEachCore = async (bugs, work) => {
  const waiting = [...bugs]
  const keepBusy = async () => {
    while (waiting.length > 0) {
      await work(waiting.shift()).catch((error) => {
        console.error(error.message)
        process.exitCode = 1
      })
    }
  }
  await Promise.all(Array.from({ length: availableParallelism() }, keepBusy))
}
