/** `npm run simulate`: shares the seeds among one thread for each core, and stops at the first violation. */
import { availableParallelism } from "node:os"
import { once } from "node:events"
import { parseArgs } from "node:util"
import { isMainThread, parentPort, Worker } from "node:worker_threads"
import * as Effect from "effect/Effect"
import * as Result from "effect/Result"
import { makePolicy } from "../../src/domain/base/policy.ts"
import { simulate } from "../../src/testing.ts"
import { runSeed } from "../../src/testing/simulator/run.ts"
import { describeViolation, longCampaign, unreached } from "./campaign.ts"

const parse = () => {
  try {
    const number = (fallback: number) => ({ type: "string", default: String(fallback) }) as const
    const { values } = parseArgs({
      options: {
        seed: number(1),
        runs: number(1000),
        threads: number(availableParallelism()),
        timeline: { type: "boolean" },
      },
    })
    const [seed, runs, threads] = (["seed", "runs", "threads"] as const).map((name) => {
      const value = Number(values[name].trim().replace(/[_,](?=\d{3})/g, "") || Number.NaN)
      const least = name === "seed" ? 0 : 1
      if (!Number.isInteger(value) || value < least || value >= 2 ** 30)
        throw new Error(`--${name} takes a whole number from ${least} to ${2 ** 30 - 1}`)
      return value
    })
    return { seed, runs, threads, timeline: values.timeline }
  } catch (error) {
    console.error(`${error.message}\nUsage: npm run simulate -- [--seed S] [--runs N] [--threads N] [--timeline]`)
    return process.exit(2)
  }
}

const seedsAtATime = 25

const campaign = async ({ seed, runs, threads }) => {
  const totals = { runs: 0, violations: [], reached: {} }
  const startedAt = performance.now()
  const rate = () => Math.round(totals.runs / ((performance.now() - startedAt) / 1000))
  const progress = setInterval(() => console.error(`${totals.runs} of ${runs} runs, ${rate()} a second`), 10_000)
  let handedOut = 0
  const keepBusy = async () => {
    // A run makes much short-lived garbage, which a larger young generation collects far less often.
    const thread = new Worker(new URL(import.meta.url), { resourceLimits: { maxYoungGenerationSizeMb: 192 } })
    while (handedOut < runs && totals.violations.length === 0) {
      thread.postMessage({ seed: seed + handedOut, runs: Math.min(seedsAtATime, runs - handedOut) })
      handedOut += seedsAtATime
      const [report] = await once(thread, "message")
      totals.runs += report.runs
      totals.violations.push(...report.violations)
      for (const [what, count] of Object.entries(report.reached))
        totals.reached[what] = (totals.reached[what] ?? 0) + count
    }
    await thread.terminate()
  }
  await Promise.all(Array.from({ length: Math.min(threads, Math.ceil(runs / seedsAtATime)) }, keepBusy))
  clearInterval(progress)
  return { ...totals, rate: rate() }
}

if (isMainThread) {
  const options = parse()
  if (options.timeline)
    console.log(
      runSeed(options.seed, { policy: Result.getOrThrow(makePolicy({ feeBps: 1000 })) })
        .platform.timeline.lines()
        .join("\n"),
    )
  const { runs, violations, reached, rate } = await campaign(options)
  const [first] = violations.toSorted((a, b) => a.seed - b.seed)
  const missed = first === undefined && runs >= longCampaign ? unreached(reached) : []
  if (first !== undefined) console.log(describeViolation(first))
  else for (const what of Object.keys(reached).toSorted()) console.log(`${String(reached[what]).padStart(10)}  ${what}`)
  if (missed.length > 0) console.log(`Never reached: ${missed.join(", ")}`)
  console.log(
    `${runs} runs from seed ${options.seed}, ${rate} a second, ${first === undefined ? "no violation" : "stopped at a violation"}`,
  )
  process.exitCode = first === undefined && missed.length === 0 ? 0 : 1
} else {
  // Each typed error would otherwise record a stack trace. A replay of one seed keeps them.
  parentPort.on("message", (seeds) => {
    Error.stackTraceLimit = seeds.runs === 1 ? 10 : 0
    parentPort.postMessage(Effect.runSync(simulate(seeds)))
  })
}
