import type { Dice } from "./dice.ts"
import { hour, minute, second } from "./time.ts"

/** How often each thing goes wrong. */
export const calm = {
  deliveryDropped: 0,
  deliveryRepeated: 0,
  deliveryDelayed: 0,
  requestLost: 0,
  replyLost: 0,
  landsLate: 0,
  killed: 0,
  paused: 0,
  stripeError: 0,
  storedFailure: 0,
  captureRefused: 0,
  skewMs: 0,
  slowestCallMs: 20,
  outage: null as null | { of: "stripe" | "stripe.capture" | "firestore"; from: number; until: number },
}
export type Weather = typeof calm

/** Each seed leaves some faults out and makes others common, which finds more than one even mixture does. */
export const drawWeather = (dice: Dice, start: number): Weather => {
  const rate = (most: number) => (dice.chance(0.4) ? 0 : most * dice.fraction() ** 2)
  const from = start + dice.between(0, 20 * minute)
  const outageMs = dice.chance(0.2) ? dice.between(hour, 3 * hour) : dice.between(minute, 30 * minute)
  return {
    deliveryDropped: dice.chance(0.05) ? 1 : rate(0.7),
    deliveryRepeated: rate(0.6),
    deliveryDelayed: rate(0.6),
    requestLost: rate(0.2),
    replyLost: rate(0.25),
    landsLate: rate(0.08),
    killed: rate(0.05),
    paused: rate(0.08),
    stripeError: rate(0.4),
    storedFailure: rate(0.4),
    captureRefused: rate(0.2),
    skewMs: dice.pick([0, 0, second, 20 * second, 2 * minute]),
    slowestCallMs: dice.pick([20, 200, 2 * second]),
    outage: dice.chance(0.25)
      ? { of: dice.pick(["stripe", "stripe.capture", "firestore"]), from, until: from + outageMs }
      : null,
  }
}
