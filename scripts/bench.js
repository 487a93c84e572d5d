// Builds, and runs the benchmark against the Firestore emulator. Arguments name the measures; the default is all.
import { execFileSync } from "node:child_process"
import { prepareEmulators, withEmulators } from "./emulators.js"

const env = prepareEmulators()
execFileSync(process.execPath, ["scripts/build.js"], { stdio: "inherit" })
process.exitCode = await withEmulators(
  { ...env, BENCH_MEASURES: process.argv.slice(2).join(" ") },
  { name: "bench", only: "firestore", command: "node scripts/run.js bench/main.ts" },
)
