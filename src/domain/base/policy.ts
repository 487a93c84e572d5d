import * as Result from "effect/Result"
import { Refused } from "./errors.ts"
import { withoutUndefined } from "./fields.ts"
import { dayMs, hourMs, type Instant, minuteMs, secondMs } from "./time.ts"

/** The settings that a host may change. */
export interface PolicySettings {
  /** The platform's share of each payment, in hundredths of a percent, rounded down. */
  readonly feeBps: number
  /** How long a checkout keeps its seats while the customer pays. */
  readonly holdMs: number
  /** For how long in a day one customer may keep a listing's seats unpaid. It is four times `holdMs` unless it is given. */
  readonly unpaidHoldMs: number
  /** How long a claim shuts out other workers. It must be longer than a handler can run. */
  readonly leaseMs: number
  /**
   * The deadline of one run of a program that works on one checkout or listing. It must be shorter than a function's 60
   * s.
   */
  readonly attemptMs: number
  /** How many attempts a request gets before it stalls and waits for an operator. */
  readonly maxAttempts: number
  /** The deadline of one Stripe call. An attempt can make three calls, and must have time left to record its result. */
  readonly stripeCallMs: number
  /** The deadline of one Firestore call. Keep it above 7 s, which the SDK needs in order to report a denial. */
  readonly storeCallMs: number
  /** The first pause before a transient failure is tried again. It doubles each time. */
  readonly retryDelayMs: number
  /** How long a new row is left to its trigger before a sweep takes it. */
  readonly triggerGraceMs: number
  /** The deadline of one sweep. It must be shorter than a scheduled function's 240 s. */
  readonly sweepMs: number
  /** How many rows a sweep works on at once. */
  readonly sweepConcurrency: number
  /** The gap between the reads of Stripe that a process's sweeps make. The default takes half of Stripe's 25 a second. */
  readonly sweepSpacingMs: number
  /** The shortest wait before reconciliation reads an open payment again. */
  readonly recheckMs: number
  /** The longest such wait. */
  readonly recheckMaxMs: number
  /** How long after its hold's expiry a booking that is still PENDING is signalled. */
  readonly overdueMs: number
  /** How often the catalogue sweep gets round to every listing, since nothing watches organizations. */
  readonly roundMs: number
}

declare class Checked {
  protected readonly checked: never
}

/**
 * The platform pays Stripe's own fee, so a silent fee of 0 would lose money on every sale. `unpaidHoldMs` is worked out
 * from `holdMs` unless it is given.
 */
const withoutDefault = ["feeBps", "unpaidHoldMs"] as const
type Settings = Omit<PolicySettings, (typeof withoutDefault)[number]> & Partial<PolicySettings>

/** Settings that `makePolicy` has checked. The protected member keeps an altered copy from passing for these. */
export type CheckedPolicy = Settings & Checked

const defaults: Settings = {
  holdMs: 15 * minuteMs,
  leaseMs: 90 * secondMs,
  attemptMs: 45 * secondMs,
  maxAttempts: 5,
  stripeCallMs: 10 * secondMs,
  storeCallMs: 10 * secondMs,
  retryDelayMs: 250,
  triggerGraceMs: 2 * minuteMs,
  sweepMs: 230 * secondMs,
  sweepConcurrency: 16,
  sweepSpacingMs: 80,
  recheckMs: 5 * minuteMs,
  recheckMaxMs: hourMs,
  overdueMs: hourMs,
  roundMs: dayMs,
}

export const isSetting = (name: string): boolean =>
  withoutDefault.some((each) => each === name) || Object.hasOwn(defaults, name)

const mayBeZero = new Set(["feeBps", "retryDelayMs", "sweepSpacingMs", "triggerGraceMs"])

type Rule = readonly [field: string, expected: string, holds: boolean]

const rulesFor = (policy: Settings): ReadonlyArray<Rule> => [
  ...Object.entries(policy).flatMap(([field, value]: [string, number]): ReadonlyArray<Rule> => {
    const least = mayBeZero.has(field) ? 0 : 1
    return [
      [field, "a known setting", isSetting(field)],
      [field, `a whole number, at least ${least}`, Number.isSafeInteger(value) && value >= least],
    ]
  }),
  ["feeBps", "at most 10000", (policy.feeBps ?? 0) <= 10_000],
  ["holdMs", "milliseconds, from a minute to a day", policy.holdMs >= minuteMs && policy.holdMs <= dayMs],
  ["unpaidHoldMs", "milliseconds, at least a minute", (policy.unpaidHoldMs ?? minuteMs) >= minuteMs],
  ["leaseMs", "longer than attemptMs", policy.leaseMs > policy.attemptMs],
  ["stripeCallMs", "under a third of attemptMs", policy.stripeCallMs * 3 < policy.attemptMs],
  ["storeCallMs", "shorter than attemptMs", policy.storeCallMs < policy.attemptMs],
  ["sweepMs", "longer than attemptMs", policy.sweepMs > policy.attemptMs],
  ["recheckMaxMs", "at least recheckMs", policy.recheckMaxMs >= policy.recheckMs],
]

/**
 * The only way to a policy: `base` with the settings that are named changed. It refuses settings that contradict each
 * other, such as a lease shorter than the work.
 */
export const makePolicy = (
  settings: Partial<PolicySettings> = {},
  base: Settings = defaults,
): Result.Result<CheckedPolicy, Refused<"invalid_input">> => {
  const policy = { ...base, ...withoutUndefined(settings) }
  const broken = rulesFor(policy).find(([, , holds]) => !holds)
  return broken === undefined
    ? Result.succeed(policy as CheckedPolicy)
    : Result.fail(new Refused({ reason: "invalid_input", field: broken[0], detail: `Expected ${broken[1]}` }))
}

/** What a decision knows besides what it has read. */
export interface Moment {
  readonly now: Instant
  readonly policy: CheckedPolicy
}
