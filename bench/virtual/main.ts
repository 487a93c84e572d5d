import { limits } from "./limits.ts"
import { programsTable } from "./programs.ts"

const asked = process.argv.length > 2 ? process.argv.slice(2) : ["limits", "programs"]
const rows = asked.filter((name) => name !== "limits" && name !== "programs")
if (rows.some((name) => !asked.includes("limits") || !Object.hasOwn(limits, name))) {
  console.error(`Usage: npm run bench -- [programs] [limits [ROW...]]\nThe rows are: ${Object.keys(limits).join(", ")}`)
  process.exit(2)
}

console.log("In virtual time, with Firestore 50 ms away, and Stripe 200 ms away with its rate limits.\n")
if (asked.includes("limits")) {
  for (const name of rows.length > 0 ? rows : Object.keys(limits)) {
    const { measure, target, figures } = limits[name]
    console.log(`${measure} (${name})`)
    for (const figure of await figures()) console.log(`  Figure  ${figure}`)
    console.log(`  Target  ${target}\n`)
  }
}
if (asked.includes("programs")) console.log(programsTable())
