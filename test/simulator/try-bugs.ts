/** Takes a JSON file of `{ bug, original, replacement }` rows, and says which 1,000 runs or three steps catch. */
import { readFileSync } from "node:fs"
import { hunt, onEachCore, onlyThrows } from "./plant.ts"

const [file] = process.argv.slice(2)
if (file === undefined) {
  console.error("Usage: node test/simulator/try-bugs.ts BUGS.json")
  process.exit(2)
}
const bugs = JSON.parse(readFileSync(file, "utf8"))
const isRow = (row) => ["bug", "original", "replacement"].every((field) => typeof row?.[field] === "string")
if (!Array.isArray(bugs) || !bugs.every(isRow)) {
  console.error(`${file} must be a list of rows, each with the strings bug, original and replacement`)
  process.exit(2)
}

let caught = 0
await onEachCore(bugs, async (row) => {
  const found = await hunt(row, { seeds: 1000, depth: 3 })
  if (found === null) return console.log(`MISSED  ${row.bug}`)
  if (onlyThrows(found)) return console.log(`THROWS  ${row.bug}: ${found.detail.split("\n")[0]}`)
  caught += 1
  console.log(`CAUGHT  ${row.bug}: ${typeof found.at === "number" ? "seed" : "sequence"} ${found.at}, "${found.rule}"`)
})
console.log(`${caught} of ${bugs.length} caught`)
if (caught < bugs.length) process.exitCode = 1
