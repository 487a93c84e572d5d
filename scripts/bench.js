// Runs the benchmark. Arguments name the measures; the default is all. `limits` and `programs` run in virtual time, and
// the rest are built and run against the Firestore emulator.
import { execFileSync, spawnSync } from "node:child_process"
import { prepareEmulators, withEmulators } from "./emulators.js"

const asked = process.argv.slice(2)
const isVirtual = asked.some((name) => name === "limits" || name === "programs")

if (isVirtual || asked.length === 0) {
  const { status } = spawnSync(process.execPath, ["scripts/run.js", "bench/virtual/main.ts", ...asked], {
    stdio: "inherit",
  })
  if (isVirtual || status !== 0) process.exit(status ?? 1)
}

const env = prepareEmulators()
execFileSync(process.execPath, ["scripts/build.js"], { stdio: "inherit" })
process.exitCode = await withEmulators(
  { ...env, BENCH_MEASURES: asked.join(" ") },
  { name: "bench", only: "firestore", command: "node scripts/run.js bench/main.ts" },
)
