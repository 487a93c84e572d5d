import { type Instant, secondMs } from "../../../domain/base/time.ts"

/** How many calls Stripe takes in any one second. */
export interface RateLimits {
  readonly perEndpoint: number
  readonly total: number
}

/** The default limits of a live account. */
export const liveRateLimits: RateLimits = { perEndpoint: 25, total: 100 }

/** Remembers the calls of the last second. One that is turned away does not count towards the limits. */
export class RateLimiter {
  #admitted: Array<{ readonly endpoint: string; readonly at: Instant }> = []

  admits(endpoint: string, now: Instant, { perEndpoint, total }: RateLimits): boolean {
    this.#admitted = this.#admitted.filter(({ at }) => at > now - secondMs)
    const onEndpoint = this.#admitted.filter((call) => call.endpoint === endpoint)
    const hasRoom = this.#admitted.length < total && onEndpoint.length < perEndpoint
    if (hasRoom) this.#admitted.push({ endpoint, at: now })
    return hasRoom
  }
}
