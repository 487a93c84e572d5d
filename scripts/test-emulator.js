// Runs the emulator suites against the built functions, the example app's against its own, and then a new user's path
// from Firebase's templates, which starts the emulators itself. An argument names one of the three.
import { execFileSync, spawnSync } from "node:child_process"
import { chmodSync, cpSync, mkdirSync, rmSync, symlinkSync } from "node:fs"
import { prepareEmulators, prepareStorefront, withEmulators } from "./emulators.js"

const node = (...args) => execFileSync(process.execPath, args, { stdio: "inherit" })

/** Builds a copy of the example against the built package, laid out as an install would leave it. */
const buildExample = () => {
  const [copy, installed] = [".cache/example-source", ".cache/node_modules/effect-bookings"]
  for (const folder of [copy, ".cache/node_modules"]) rmSync(folder, { recursive: true, force: true })
  for (const file of ["dist", "package.json"]) cpSync(file, `${installed}/${file}`, { recursive: true })
  mkdirSync(".cache/node_modules/.bin")
  chmodSync(`${installed}/dist/bin/main.js`, 0o755)
  symlinkSync("../effect-bookings/dist/bin/main.js", ".cache/node_modules/.bin/effect-bookings")
  cpSync("examples/host", copy, { recursive: true, filter: (path) => !path.includes("node_modules") })
  node("node_modules/typescript/bin/tsc", "-p", `${copy}/functions`)
  prepareStorefront(copy)
  return copy
}

const env = prepareEmulators()
node("scripts/build.js")
const suite = (name, from) =>
  withEmulators(env, { name, from, command: `node_modules/.bin/vitest run --project ${name}` })
const template = () =>
  spawnSync("node_modules/.bin/vitest", ["run", "--project", "template"], { env, stdio: "inherit" }).status ?? 1
const asked = process.argv.slice(2)
const suites = { emulator: () => suite("emulator", "."), example: () => suite("example", buildExample()), template }
for (const name of asked.length > 0 ? asked : Object.keys(suites)) process.exitCode ||= await suites[name]()
