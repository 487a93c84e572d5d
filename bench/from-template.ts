/** Projects from Firebase's templates, outside this checkout. Installing them needs the registry. */
import { execFileSync } from "node:child_process"
import { appendFileSync, cpSync, mkdtempSync, readFileSync, rmSync, symlinkSync, writeFileSync } from "node:fs"
import { tmpdir } from "node:os"
import { join } from "node:path"
import { fromTemplate } from "../test/support/template.ts"

const run = (cwd: string, file: string, ...args: Array<string>) =>
  execFileSync(file, args, { cwd, encoding: "utf8", stdio: "pipe" }).trim()

/** The baseline has no types, and its checkout is not yet a callable. */
const byHand = `// @ts-nocheck
${readFileSync("bench/baseline.js", "utf8")}
import { onCall } from "firebase-functions/https"
export const checkout = onCall(({ data, auth }) => startCheckout({ ...data, customerId: auth.uid }))
`

/** For each language, the main module after `init`, and the one with the baseline. All four share one install. */
export const templateProjects = () => {
  const scratch = mkdtempSync(join(tmpdir(), "effect-bookings-"))
  const [ts, tsByHand, js, jsByHand] = ["typescript", "typescript", "javascript", "javascript"].map((language, index) =>
    fromTemplate(join(scratch, String(index)), language),
  )
  const tarball = run(".", "npm", "pack", "--silent", "--pack-destination", scratch)
  run(ts, "npm", "install", "--prefer-offline", join(scratch, tarball))
  for (const folder of [tsByHand, js, jsByHand]) symlinkSync(join(ts, "node_modules"), join(folder, "node_modules"))

  for (const folder of [ts, js]) run(folder, "node_modules/.bin/effect-bookings", "init", "--fee", "10%")
  run(ts, "npm", "install", "--prefer-offline")
  writeFileSync(join(tsByHand, "src/handlers.ts"), byHand)
  appendFileSync(join(tsByHand, "src/index.ts"), 'export * from "./handlers";\n')
  for (const folder of [ts, tsByHand]) run(folder, "npm", "run", "build")
  cpSync(join(tsByHand, "lib/handlers.js"), join(jsByHand, "handlers.js"))
  appendFileSync(join(jsByHand, "index.js"), 'Object.assign(exports, require("./handlers"));\n')

  return {
    pairs: {
      TypeScript: { product: join(ts, "lib/index.js"), baseline: join(tsByHand, "lib/index.js") },
      JavaScript: { product: join(js, "index.js"), baseline: join(jsByHand, "index.js") },
    },
    remove: () => rmSync(scratch, { recursive: true, force: true }),
  }
}
