import { availableParallelism } from "node:os"
import { parseArgs } from "node:util"
import { steps } from "../../src/testing/simulator/people/payment-steps.ts"

const usage = `Usage: npm run simulate -- [--seed S] [--runs N] [--timeline] [--steps N] [--threads N] [--violations N]
       npm run simulate -- --sequence STEP,STEP,...`

const wholeNumber = (name: string, text: string | undefined, fallback: number, least = 1) => {
  if (text === undefined) return fallback
  const value = Number(text.trim().replace(/[_,](?=\d{3})/g, "") || Number.NaN)
  if (!Number.isInteger(value) || value < least || value >= 2 ** 30)
    throw new Error(`--${name} takes a whole number from ${least} to ${2 ** 30 - 1}`)
  return value
}

const read = () => {
  const text = { type: "string" } as const
  const { values } = parseArgs({
    options: {
      seed: text,
      runs: text,
      steps: text,
      sequence: text,
      threads: text,
      violations: text,
      timeline: { type: "boolean" },
    },
  })
  const sequence = values.sequence?.split(",").map((name) => name.trim())
  if (sequence?.some((name) => !Object.hasOwn(steps, name)))
    throw new Error(`--sequence takes these steps, with commas between them: ${Object.keys(steps).join(", ")}`)
  // With no flag for either, both the seeds and the explorer run.
  const asksForSeeds = values.seed !== undefined || values.runs !== undefined || values.timeline === true
  return {
    seed: wholeNumber("seed", values.seed, 1, 0),
    runs: wholeNumber("runs", values.runs, asksForSeeds || values.steps === undefined ? 1000 : 0),
    depth: wholeNumber("steps", values.steps, asksForSeeds ? 0 : 4),
    threads: wholeNumber("threads", values.threads, availableParallelism()),
    most: wholeNumber("violations", values.violations, 1),
    timeline: values.timeline,
    sequence,
  }
}

/** What the command line asks for. A mistake in it ends the process. */
export const readFlags = () => {
  try {
    return read()
  } catch (error) {
    console.error(`${error.message}\n${usage}`)
    return process.exit(2)
  }
}
