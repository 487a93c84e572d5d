// Runs the emulator suites against the built functions, and then the example app's against its own.
import { execFileSync } from "node:child_process"
import { cpSync, rmSync } from "node:fs"
import { prepareEmulators, withEmulators } from "./emulators.js"

const node = (...args) => execFileSync(process.execPath, args, { stdio: "inherit" })

/** Builds a copy of the example against the built package, laid out as an install would leave it. */
const buildExample = () => {
  const [copy, installed] = [".cache/example-source", ".cache/node_modules/effect-bookings"]
  for (const folder of [copy, installed]) rmSync(folder, { recursive: true, force: true })
  for (const file of ["dist", "package.json"]) cpSync(file, `${installed}/${file}`, { recursive: true })
  cpSync("examples/host", copy, { recursive: true, filter: (path) => !path.includes("node_modules") })
  node("node_modules/typescript/bin/tsc", "-p", `${copy}/functions`)
  return copy
}

const env = prepareEmulators()
node("scripts/build.js")
const suite = (name, from) =>
  withEmulators(env, { name, from, command: `node_modules/.bin/vitest run --project ${name}` })
process.exitCode = (await suite("emulator", ".")) || (await suite("example", buildExample()))
