/** Finds where each control's bug is caught, and rewrites the hints. Given some text, it takes only the bugs that have it. */
import { writeFileSync } from "node:fs"
import { controls } from "./controls.ts"
import { search } from "./hunt.ts"
import { hints, hintsFile, hunt, onEachCore, onlyThrows } from "./plant.ts"

const texts = process.argv.slice(2)

await onEachCore(
  controls.filter(({ bug }) => texts.length === 0 || texts.some((text) => bug.includes(text))),
  async (control) => {
    const { bug } = control
    const found = await hunt(control, { hint: hints[bug]?.at, hasStories: true, seeds: 10_000, depth: 3 })
    if (found === null) throw new Error(`Nothing catches "${bug}"`)
    if (onlyThrows(found)) throw new Error(`The code of "${bug}" throws: ${found.detail}`)
    if (search({ hint: found.at }) !== null)
      throw new Error(`${found.at} has a violation even without the bug "${bug}"`)
    console.log(`${bug}: ${found.at}, "${found.rule}"`)
    hints[bug] = { at: found.at, rule: found.rule }
    const kept = controls.filter((each) => each.bug in hints).map((each) => [each.bug, hints[each.bug]])
    writeFileSync(hintsFile, `${JSON.stringify(Object.fromEntries(kept), null, 2)}\n`)
  },
)
