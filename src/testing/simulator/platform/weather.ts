import { hourMs, minuteMs, secondMs } from "../../../domain/base/time.ts"
import type { RateLimits } from "../../../layers/stripe/fake/rate-limits.ts"
import type { Dice } from "./dice.ts"

/** How often each thing goes wrong in one run. Each rate is a probability for one call or one delivery. */
export interface Weather {
  readonly deliveryDropped: number
  readonly deliveryRepeated: number
  readonly deliveryDelayed: number
  /** The endpoint gets no event about money going back, as after an upgrade that did not subscribe it to them. */
  readonly isUnsubscribed: boolean
  readonly requestLost: number
  readonly replyLost: number
  readonly landsLate: number
  /** The same for a trigger's commit alone, so that a newer refresh often overtakes an older one. */
  readonly triggerLandsLate: number
  /** A commit is turned away although nothing has changed, as when it meets another's locks. */
  readonly aborted: number
  readonly killed: number
  readonly paused: number
  readonly stripeError: number
  readonly storedFailure: number
  readonly refused: number
  /** How often a schedule does not fire. At 1, work is left for so long that its idempotency key expires. */
  readonly scheduleMissed: number
  /** How far a worker's clock may be off, in either direction. */
  readonly skewMs: number
  readonly slowestCallMs: number
  /** Every call whose name starts with `of` is lost during this time. */
  readonly outage: { readonly of: string; readonly from: number; readonly until: number } | null
  readonly rateLimits: RateLimits | false
  /** Every commit that names a document of this collection fails, while the rest of the store works. */
  readonly jammed?: string
  /** Every call of this name lands that much later. Only the explorer uses it. */
  readonly heldUp?: { readonly of: string; readonly forMs: number }
}

export const calm: Weather = {
  deliveryDropped: 0,
  deliveryRepeated: 0,
  deliveryDelayed: 0,
  isUnsubscribed: false,
  requestLost: 0,
  replyLost: 0,
  landsLate: 0,
  aborted: 0,
  triggerLandsLate: 0,
  killed: 0,
  paused: 0,
  stripeError: 0,
  storedFailure: 0,
  refused: 0,
  scheduleMissed: 0,
  skewMs: 0,
  slowestCallMs: 20,
  outage: null,
  rateLimits: false,
}

/** A run has only a few buyers, so its rate limits are far below Stripe's, or no call would meet them. */
const drawRateLimits = (dice: Dice): RateLimits => {
  const perEndpoint = dice.pick([1, 1, 1, 2])
  return { perEndpoint, total: perEndpoint + dice.pick([0, 0, 1]) }
}

/** Each seed leaves some faults out and makes others common, which finds more than one even mixture does. */
export const drawWeather = (dice: Dice, start: number): Weather => {
  const rate = (most: number): number => (dice.chance(0.5) ? 0 : Math.round(1000 * most * dice.fraction() ** 2) / 1000)
  const from = start + dice.between(0, 12 * minuteMs)
  const until = from + (dice.chance(0.2) ? dice.between(hourMs, 3 * hourMs) : dice.between(minuteMs, 30 * minuteMs))
  // A key expires on a refund with an unknown result only if three things go wrong together, so some runs have all
  // three.
  const isNeglected = dice.chance(0.1)
  return {
    deliveryDropped: dice.chance(0.08) ? 1 : rate(0.7),
    deliveryRepeated: rate(0.5),
    deliveryDelayed: rate(0.6),
    isUnsubscribed: isNeglected || dice.chance(0.15),
    requestLost: rate(0.2),
    replyLost: rate(0.25),
    landsLate: rate(0.08),
    aborted: rate(0.3),
    triggerLandsLate: dice.chance(0.15) ? 0.5 : 0,
    killed: rate(0.05),
    paused: rate(0.08),
    stripeError: rate(0.4),
    storedFailure: isNeglected ? 0.35 : rate(0.6),
    refused: rate(0.25),
    scheduleMissed: isNeglected ? 1 : dice.pick([0, 0.6, 0.8, 1]),
    skewMs: dice.pick([0, 0, secondMs, 20 * secondMs, 2 * minuteMs]),
    slowestCallMs: dice.pick([20, 200, 2 * secondMs]),
    outage: dice.chance(0.2)
      ? { of: dice.pick(["stripe", "stripe.capture", "stripe.refund", "firestore"]), from, until }
      : null,
    rateLimits: dice.chance(0.1) && drawRateLimits(dice),
  }
}
