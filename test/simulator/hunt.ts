/**
 * Looks for a planted bug: first where its hint says, and then among the sequences and the seeds. It takes the hint,
 * the most steps and the most seeds, and prints the first violation as JSON.
 */
import { runSeed } from "../../src/testing/simulator/run.ts"
import { explore, play, policy } from "./explorer.ts"
import { steps } from "../../src/testing/simulator/people/payment-steps.ts"
import { stories } from "./stories.ts"

const [hint, depth, seeds] = JSON.parse(process.argv[2])
Error.stackTraceLimit = 0

const tryAt = (at: number | string) => {
  if (typeof at === "number") return runSeed(at, { policy }).violation
  return at.split(",").every((name) => Object.hasOwn(steps, name)) ? play(at.split(",")).violation : null
}

/** The cheapest places come first. */
function* violations() {
  if (hint !== null) yield tryAt(hint)
  for (const story of Object.values(stories)) yield tryAt(story)
  for (let seed = 1; seed <= seeds; seed++) {
    yield tryAt(seed)
    if (seed === 100) yield explore([], 2).violations[0]
    if (seed === 1000 && depth > 2) yield explore([], depth).violations[0]
  }
}

let found = null
for (const violation of violations()) {
  if (!violation) continue
  found = { at: violation.sequence?.join() ?? violation.seed, rule: violation.rule, detail: violation.detail }
  break
}
console.log(JSON.stringify(found))
