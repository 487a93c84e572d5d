/** Finds where each control's bug is caught, and rewrites the hints. Given some text, it takes only the bugs that have it. */
import { writeFileSync } from "node:fs"
import { availableParallelism } from "node:os"
import { runSeed } from "../../src/testing/simulator/run.ts"
import { controls } from "./controls.ts"
import { policy, play } from "./explorer.ts"
import { hints, hintsFile, hunt } from "./plant.ts"

const texts = process.argv.slice(2)
const waiting = controls.filter(({ bug }) => texts.length === 0 || texts.some((text) => bug.includes(text)))

const save = () => {
  const kept = controls.filter(({ bug }) => bug in hints).map(({ bug }) => [bug, hints[bug]])
  writeFileSync(hintsFile, `${JSON.stringify(Object.fromEntries(kept), null, 2)}\n`)
}

const keepBusy = async () => {
  while (waiting.length > 0) {
    const control = waiting.shift()
    try {
      const found = await hunt(control, { depth: 3, seeds: 10_000 })
      if (found === null) throw new Error(`Nothing catches "${control.bug}"`)
      const { violation } = typeof found.at === "number" ? runSeed(found.at, { policy }) : play(found.at.split(","))
      if (violation !== null) throw new Error(`${found.at} has a violation even without the bug "${control.bug}"`)
      console.log(`${control.bug}: ${found.at}, "${found.rule}"`)
      hints[control.bug] = found
      save()
    } catch (error) {
      console.error(error.message)
      process.exitCode = 1
    }
  }
}

await Promise.all(Array.from({ length: availableParallelism() }, keepBusy))
