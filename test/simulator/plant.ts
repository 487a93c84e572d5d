import { execFile } from "node:child_process"
import { readdirSync, readFileSync } from "node:fs"
import { resolve } from "node:path"
import { promisify } from "node:util"
import { build } from "rolldown"

export const hintsFile = "test/simulator/hints.json"

/** For each bug, the seed or the sequence that last found it, and the rule that it broke there. */
export const hints = JSON.parse(readFileSync(hintsFile, "utf8"))

/** The package's own source, without the simulator and the fake Stripe. */
const sources = readdirSync("src", { recursive: true, encoding: "utf8" })
  .filter((path) => path.endsWith(".ts") && !/^testing\b|\bfake\b/.test(path))
  .map((path) => ({ path: resolve("src", path), text: readFileSync(resolve("src", path), "utf8") }))

/** The one file that has a control's code, with the bug in its place. Space is not compared, so layout may change. */
export const plant = ({ bug, original, replacement }) => {
  const pattern = new RegExp(original.replace(/[^\w\s]/g, "\\$&").replace(/\s+/g, "\\s*"))
  const files = sources.filter(({ text }) => pattern.test(text))
  if (files.length !== 1)
    throw new Error(
      `The code of "${bug}" must be in one file, and is in: ${files.map(({ path }) => path).join(", ") || "none"}`,
    )
  return { path: files[0].path, text: files[0].text.replace(pattern, () => replacement) }
}

/**
 * Builds the simulator with the bug planted, and gives where it is first caught, or null. If its hint has gone stale,
 * the search goes on through sequences of up to `depth` steps and the first `seeds` seeds.
 */
export const hunt = async (control, { depth, seeds }) => {
  const { path, text } = plant(control)
  const file = `.cache/controls/${control.bug.replace(/\W+/g, "-")}.js`
  await build({
    input: "test/simulator/hunt.ts",
    platform: "node",
    plugins: [{ name: "plant", load: { filter: { id: path }, handler: () => text } }],
    output: { file },
  })
  const bounds = JSON.stringify([hints[control.bug]?.at ?? null, depth, seeds])
  const { stdout } = await promisify(execFile)(process.execPath, ["--max-semi-space-size=64", file, bounds])
  const found = JSON.parse(stdout)
  // A replacement that only throws, as when it names a variable that has gone, is not the bug that it claims to be.
  if (found?.rule === "no defects") throw new Error(`The code of "${control.bug}" throws: ${found.detail}`)
  return found && { at: found.at, rule: found.rule }
}
