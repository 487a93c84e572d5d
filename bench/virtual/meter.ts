/** Counts what the functions ask of the two servers. */
import { secondMs } from "../../src/domain/base/time.ts"

/**
 * `trips`, `reads` and `writes` are Firestore's, `stripe` is every call to Stripe, and `stripe.retrieve` and its like
 * are those of one operation. A read is a document in a reply, found or missing, and writes include guards.
 */
export type Usage = Record<string, number>

const nothing: Usage = { trips: 0, reads: 0, writes: 0, stripe: 0, rateLimited: 0 }

export const minus = (more: Usage, less: Usage): Usage =>
  Object.fromEntries(Object.entries(more).map(([name, count]) => [name, count - (less[name] ?? 0)]))

/** The most of these instants, which are in order, that fall within any one second. */
const mostInASecond = (instants: ReadonlyArray<number>) => {
  let [first, most] = [0, 0]
  for (const [last, at] of instants.entries()) {
    while (instants[first] <= at - secondMs) first += 1
    most = Math.max(most, last - first + 1)
  }
  return most
}

export class Meter {
  readonly #usage: Record<string, Usage> = {}
  /** Every call that reached Stripe, in order. */
  readonly stripeCalls: Array<{ operation: string; at: number; status: number }> = []

  count(caller: string, name: string, amount = 1) {
    for (const key of [caller, "all"]) {
      const usage = (this.#usage[key] ??= {})
      usage[name] = (usage[name] ?? 0) + amount
    }
  }

  countStripeCall(caller: string, operation: string, at: number, status: number) {
    this.stripeCalls.push({ operation, at, status })
    this.count(caller, "stripe")
    this.count(caller, `stripe.${operation}`)
    if (status === 429) this.count(caller, "rateLimited")
  }

  /** What one function has used so far, or all of them. */
  usage(caller = "all"): Usage {
    return { ...nothing, ...this.#usage[caller] }
  }

  /** The most calls that reached Stripe in one second, on one endpoint and in all, with those that it turned away. */
  busiestSecond(since: number) {
    const calls = this.stripeCalls.filter(({ at }) => at >= since)
    const most = (some: typeof calls) => mostInASecond(some.map(({ at }) => at))
    const [busiest = { operation: "none", onEndpoint: 0 }] = [...new Set(calls.map(({ operation }) => operation))]
      .map((operation) => ({ operation, onEndpoint: most(calls.filter((call) => call.operation === operation)) }))
      .sort((a, b) => b.onEndpoint - a.onEndpoint)
    return { ...busiest, inAll: most(calls) }
  }
}
