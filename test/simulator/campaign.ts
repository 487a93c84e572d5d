import { simulate } from "./simulate.ts"

/** Spelled out here, so that an outcome dropped from the product is missed. */
const thirteenOutcomes = [
  ["CAPTURED", "ADOPTED_ALREADY_CAPTURED", "SKIPPED_NOT_REQUESTED", "SKIPPED_NOT_AUTHORIZED"],
  ["FROZEN", "PROVIDER_UNAVAILABLE", "LEASE_BUSY", "STALLED"],
  ["PROJECTED", "WITHDRAWN", "SKIPPED_DUPLICATE", "SKIPPED_TYPE", "REFUSED"],
].flat()

const add = (totals: Record<string, number>, counts: Iterable<[string, number]>) => {
  for (const [name, count] of counts) totals[name] = (totals[name] ?? 0) + count
}

/** Runs seeds `first`, `first + 1` and so on, and stops at the first violation. */
export const campaign = (first: number, runs: number, onProgress = (_done: number) => {}) => {
  const totals = { runs: 0, calls: 0, faults: {}, outcomes: {}, endings: {}, failure: null }
  while (totals.runs < runs && totals.failure === null) {
    const seed = first + totals.runs
    const { violation, history, faults, outcomes, endings, calls } = simulate(seed)
    totals.runs += 1
    totals.calls += calls
    add(totals.faults, Object.entries(faults))
    add(totals.outcomes, Object.entries(outcomes))
    add(
      totals.endings,
      endings.map((ending) => [ending, 1]),
    )
    if (violation !== null) totals.failure = { seed, violation, history }
    onProgress(totals.runs)
  }
  return totals
}

export const unreachedOutcomes = ({ outcomes }) => thirteenOutcomes.filter((outcome) => !(outcome in outcomes))

export const describeViolation = ({ seed, violation, history }) =>
  [
    ...history.lines(),
    "",
    `VIOLATION at seed ${seed}: ${violation.message}`,
    `Replay: npm run simulate -- --seed ${seed} --runs 1`,
    "",
  ].join("\n")

const listed = (heading: string, counts: Record<string, number>) =>
  [
    heading,
    ...Object.keys(counts)
      .toSorted()
      .map((name) => `${String(counts[name]).padStart(10)}  ${name}`),
  ].join("\n")

export const summarize = ({ faults, outcomes, endings, calls }) =>
  [
    listed(`Faults, in ${calls} calls`, faults),
    listed("Outcomes", outcomes),
    listed("Checkouts, before the operator", endings),
    "",
  ]
    .join("\n\n")
    .trimEnd()
