import * as Context from "effect/Context"
import * as Effect from "effect/Effect"
import type { StripeOperation } from "./stripe/requests.ts"

/** A call that leaves the process. */
export type Call = "firestore.get" | "firestore.query" | "firestore.commit" | `stripe.${StripeOperation}`

/**
 * What lies between a program and the in-memory servers. `act` is the call having its effect there, and `lost` is
 * how the caller learns that no answer came.
 */
export type Network = <A, E>(call: Call, act: () => A, lost: Effect.Effect<never, E>) => Effect.Effect<A, E>

/** The network that the in-memory layers and the served fake are built on. By default it never fails. */
export const Network: Context.Reference<Network> = Context.Reference<Network>("effect-bookings/Network", {
  defaultValue: () => (_, act) => Effect.sync(act),
})

export type Fault =
  /** The call fails, and had no effect. */
  | "request_lost"
  /** The call has its effect, and then fails. */
  | "reply_lost"
  /** The call never arrives and never returns. Only moving the clock past its deadline ends it. */
  | "no_answer"
  /** The call works, and something else happens just before or just after it has its effect. */
  | { readonly before?: Effect.Effect<unknown>; readonly after?: Effect.Effect<unknown> }

export interface FaultOptions {
  /** How many calls of this kind go through first. */
  readonly skip?: number
  /** How many calls in a row meet the fault: one, unless given. `Infinity` is an outage. */
  readonly times?: number
}

const suffer = <A, E>(fault: Fault, act: Effect.Effect<A>, lost: Effect.Effect<never, E>): Effect.Effect<A, E> => {
  if (fault === "request_lost") return lost
  if (fault === "reply_lost") return Effect.andThen(act, lost)
  if (fault === "no_answer") return Effect.never
  return Effect.andThen(fault.before ?? Effect.void, Effect.tap(act, fault.after ?? Effect.void))
}

/** A network that works, until it is told what to do to the next calls. */
export class ScriptedNetwork {
  /** Every call that was sent, in order. */
  readonly calls: Array<Call> = []
  #script: Array<{ readonly call: Call; readonly fault: Fault; skip: number; times: number }> = []

  inject(call: Call, fault: Fault, { skip = 0, times = 1 }: FaultOptions = {}): void {
    this.#script.push({ call, fault, skip, times })
  }

  heal(): void {
    this.#script = []
  }

  // The yield lets other fibers run between any two calls, so that concurrent programs really do conflict.
  readonly send: Network = (call, act, lost) =>
    Effect.flatMap(Effect.yieldNow, () => {
      this.calls.push(call)
      const entry = this.#script.find((each) => each.call === call && each.times > 0)
      if (entry === undefined || entry.skip-- > 0) return Effect.sync(act)
      entry.times -= 1
      return suffer(entry.fault, Effect.sync(act), lost)
    })
}
