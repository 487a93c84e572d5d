import { execFile } from "node:child_process"
import { promisify } from "node:util"

/** Runs `npm run simulate`, which is bundled and uses every core, and gives what it prints. It throws if that fails. */
export const campaign = (...flags: ReadonlyArray<string>) =>
  promisify(execFile)(process.execPath, ["scripts/run.js", "test/simulator/main.ts", ...flags], {
    maxBuffer: 2 ** 26,
  }).then(
    ({ stdout }) => stdout,
    ({ stdout, stderr }) => Promise.reject(new Error(stdout + stderr)),
  )
