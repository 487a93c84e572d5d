/** Looks for a planted bug. This file is bundled with the bug in place. */
import { steps } from "../../src/testing/simulator/people/payment-steps.ts"
import { runSeed } from "../../src/testing/simulator/run.ts"
import { explore, play, policy } from "./explorer.ts"
import { stories } from "./stories.ts"

const tryAt = (at: number | string) => {
  if (typeof at === "number") return runSeed(at, { policy }).violation
  return at.split(",").every((name) => Object.hasOwn(steps, name)) ? play(at.split(",")).violation : null
}

/** The cheapest places come first. */
function* violations({ hint = null, seeds = 0, depth = 0, hasStories = false }) {
  if (hint !== null) yield tryAt(hint)
  if (hasStories) for (const story of Object.values(stories)) yield tryAt(story)
  for (let seed = 1; seed <= seeds; seed++) yield tryAt(seed)
  if (depth > 0) yield explore([], depth).violations[0]
}

/** Gives the first violation within these bounds, or null. */
export const search = (bounds) => {
  for (const violation of violations(bounds))
    if (violation)
      return { at: violation.sequence?.join() ?? violation.seed, rule: violation.rule, detail: violation.detail }
  return null
}
