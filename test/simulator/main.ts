import { parseArgs } from "node:util"
import { campaign, describeViolation, summarize, unreachedOutcomes } from "./campaign.ts"
import { simulate } from "./simulate.ts"

const usage = "Usage: npm run simulate -- [--seed S] [--runs N] [--timeline]"

const parse = () => {
  try {
    const { values } = parseArgs({
      options: {
        seed: { type: "string", default: "1" },
        runs: { type: "string", default: "1000" },
        timeline: { type: "boolean" },
      },
    })
    const [seed, runs] = (["seed", "runs"] as const).map((name) => {
      const value = Number(values[name].trim().replace(/[_,](?=\d{3})/g, "") || Number.NaN)
      const least = name === "runs" ? 1 : 0
      if (!Number.isInteger(value) || value < least || value >= 2 ** 31)
        throw new Error(`--${name} takes a whole number from ${least} to ${2 ** 31 - 1}`)
      return value
    })
    return { seed, runs, timeline: values.timeline }
  } catch (error) {
    console.error(`${error.message}\n${usage}`)
    process.exit(2)
  }
}

const { seed, runs, timeline } = parse()
if (timeline) console.log(simulate(seed).history.lines().join("\n"))

const startedAt = performance.now()
const rate = (done: number) => Math.round(done / ((performance.now() - startedAt) / 1000))
let shownAt = startedAt
const totals = campaign(seed, runs, (done) => {
  if (performance.now() - shownAt < 2000) return
  shownAt = performance.now()
  console.error(`${done} of ${runs} runs, ${rate(done)} a second`)
})

if (totals.failure !== null) console.log(describeViolation(totals.failure))
console.log(summarize(totals))
const unreached = totals.failure === null && runs >= 300 ? unreachedOutcomes(totals) : []
if (unreached.length > 0) console.log(`Never reached: ${unreached.join(", ")}`)
console.log(
  `${totals.runs} runs from seed ${seed}, ${rate(totals.runs)} a second, ${totals.failure === null ? "no violation" : "stopped at a violation"}`,
)
process.exitCode = totals.failure === null && unreached.length === 0 ? 0 : 1
