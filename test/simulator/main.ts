/** `npm run simulate`: shares the seeds and the explorer's sequences among one thread for each core. */
import { once } from "node:events"
import { isMainThread, parentPort, Worker } from "node:worker_threads"
import * as Effect from "effect/Effect"
import { simulate } from "../../src/testing.ts"
import { runSeed } from "../../src/testing/simulator/run.ts"
import { describeViolation, longCampaign, several, summaryOf, unreached } from "./campaign.ts"
import { explore, play, policy } from "./explorer.ts"
import { readFlags } from "./flags.ts"

const seedsAtATime = 25

/** Hands out the jobs until none is left or there are `most` violations, and adds up the reports. */
const share = async (jobs: Array<object>, { threads, most }, totals = { runs: 0, violations: [], reached: {} }) => {
  const [startedAt, jobCount] = [performance.now(), jobs.length]
  const rate = () => Math.round(totals.runs / ((performance.now() - startedAt) / 1000))
  const percent = () => Math.floor(100 * (1 - jobs.length / jobCount))
  const progress = setInterval(() => console.error(`${totals.runs} runs (${percent()}%), ${rate()} a second`), 10_000)
  const keepBusy = async () => {
    // A run makes much short-lived garbage, which a larger young generation collects far less often.
    const thread = new Worker(new URL(import.meta.url), { resourceLimits: { maxYoungGenerationSizeMb: 192 } })
    while (jobs.length > 0 && totals.violations.length < most) {
      thread.postMessage(jobs.shift())
      const [report] = await once(thread, "message")
      totals.runs += report.runs
      totals.violations.push(...report.violations)
      if (most > 1) for (const violation of report.violations) console.error(summaryOf(violation))
      for (const [what, count] of Object.entries(report.reached))
        totals.reached[what] = (totals.reached[what] ?? 0) + count
    }
    await thread.terminate()
  }
  await Promise.all(Array.from({ length: Math.min(threads, jobCount) }, keepBusy))
  clearInterval(progress)
  return { ...totals, rate: rate() }
}

/** Prints a report, and says whether it is clean. */
const show = (title: string, { violations, reached, rate }, missed: ReadonlyArray<string> = []) => {
  const [first] = violations.toSorted((a, b) => a.seed - b.seed || a.sequence.length - b.sequence.length)
  if (first !== undefined) console.log(describeViolation(first))
  else for (const what of Object.keys(reached).toSorted()) console.log(`${String(reached[what]).padStart(10)}  ${what}`)
  if (missed.length > 0) console.log(`Reached fewer than ${several} times: ${missed.join(", ")}`)
  console.log(`${title}, ${rate} a second, ${first === undefined ? "no violation" : "stopped at a violation"}`)
  return first === undefined && missed.length === 0
}

const runSeeds = async (flags) => {
  const { seed, runs } = flags
  if (flags.timeline) {
    const { platform } = runSeed(seed, { policy })
    console.log(platform.timeline.lines().join("\n"))
  }
  const jobs = Array.from({ length: Math.ceil(runs / seedsAtATime) }, (_, index) => ({
    seed: seed + index * seedsAtATime,
    runs: Math.min(seedsAtATime, runs - index * seedsAtATime),
  }))
  const report = await share(jobs, flags)
  const missed = report.violations.length === 0 && runs >= longCampaign ? unreached(report.reached) : []
  return show(`${report.runs} runs from seed ${seed}`, report, missed)
}

/** This thread plays the first step of each sequence, and each second step is a job. */
const runExplorer = async (flags) => {
  const { depth, most } = flags
  const { unplayed, ...first } = explore([], depth, { most, longest: 1 })
  const jobs = first.violations.length < most ? unplayed.map((start) => ({ start, depth, most })) : []
  const report = await share(jobs, flags, first)
  return show(`${report.runs} sequences of up to ${depth} steps`, report)
}

const replay = (sequence: ReadonlyArray<string>) => {
  const { platform, next, violation } = play(sequence)
  const ending = next === null ? "The last step above did nothing, so nothing was judged" : "No violation"
  console.log(violation === null ? [...platform.timeline.lines(), ending].join("\n") : describeViolation(violation))
  return violation === null && next !== null
}

if (isMainThread) {
  const flags = readFlags()
  const isClean =
    flags.sequence === undefined
      ? (flags.runs === 0 || (await runSeeds(flags))) && (flags.depth === 0 || (await runExplorer(flags)))
      : replay(flags.sequence)
  process.exitCode = isClean ? 0 : 1
} else {
  parentPort.on("message", (job) => {
    // Each typed error would otherwise record a stack trace. A replay of one seed keeps them.
    Error.stackTraceLimit = job.runs === 1 ? 10 : 0
    parentPort.postMessage(
      "start" in job ? explore(job.start, job.depth, { most: job.most }) : Effect.runSync(simulate(job)),
    )
  })
}
