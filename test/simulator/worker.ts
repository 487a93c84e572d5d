import * as Effect from "effect/Effect"
import type { Call, Network } from "../../src/layers/network.ts"
import type { Platform } from "./platform.ts"
import { clockOf, minute, second } from "./time.ts"

/** One invocation of a function, with its own clock and its own way to the servers. */
export class Worker {
  readonly name: string
  readonly clock
  readonly #platform: Platform
  #isDead = false
  #pausedMs = 0

  constructor(platform: Platform, name: string) {
    const { dice, weather, time } = platform
    const skewMs = dice.between(-weather.skewMs, weather.skewMs)
    this.#platform = platform
    this.name = name
    this.clock = clockOf(
      () => time.now + skewMs,
      (delayMs, run) => this.#after(delayMs, run),
    )
  }

  /** A pause holds back a worker's timers, its deadlines included, and a dead worker's never fire. */
  #after(delayMs: number, run: () => void) {
    let pausedMs = this.#pausedMs
    const fire = () => {
      if (this.#isDead) return
      if (pausedMs === this.#pausedMs) return run()
      cancel = this.#platform.time.after(this.#pausedMs - pausedMs, fire)
      pausedMs = this.#pausedMs
    }
    let cancel = this.#platform.time.after(delayMs, fire)
    return () => cancel()
  }

  /** Stripe's own ways to fail, set up for the one request that is about to arrive. */
  #troubleStripe(call: Call) {
    const { dice, weather, stripe } = this.#platform
    const operation = call.slice("stripe.".length) as "capture"
    const isKeyed = call === "stripe.capture" || call === "stripe.create"
    if (isKeyed && dice.chance(weather.storedFailure / (call === "stripe.create" ? 8 : 1))) {
      stripe.failNext(operation, { status: 500, stored: true, applied: dice.chance(0.5) })
      return "stored 500"
    }
    if (call === "stripe.capture" && dice.chance(weather.captureRefused)) {
      stripe.failNext(operation, { status: 402, code: "card_declined", stored: true })
      return "capture refused"
    }
    if (!dice.chance(weather.stripeError)) return null
    stripe.failNext(
      operation,
      dice.pick([
        { status: 429, code: "lock_timeout" },
        { status: 409, code: "idempotency_key_in_use" },
        { status: 401 },
        { status: 503, body: { status: "succeeded" } },
        { status: 502, body: "<html>", applied: true },
      ]),
    )
    return "Stripe error"
  }

  /** Once sent, a request lands whatever becomes of its sender: nothing can be canceled. */
  readonly network: Network = <A, E>(call: Call, act: () => A, lost: Effect.Effect<never, E>) =>
    Effect.callback<A, E>((resume) => {
      const platform = this.#platform
      const { dice, weather, time } = platform
      const latency = () => dice.between(1, weather.slowestCallMs)
      const reply = (answer: Effect.Effect<A, E>) => this.#after(latency(), () => resume(answer))
      const meets = (fault: string, probability: number) =>
        dice.chance(probability) && platform.noteFault(fault, this, call)
      // Some lost requests are refused at once, and the rest are never heard of again.
      const loseRequest = () => {
        if (dice.chance(0.75)) reply(lost)
      }
      const { outage } = weather
      const scripted = platform.nextCall()

      if (outage !== null && call.startsWith(outage.of) && time.now >= outage.from && time.now < outage.until) {
        platform.noteFault("outage", this, call)
        return loseRequest()
      }
      if (meets("request lost", weather.requestLost)) return loseRequest()
      if (meets("worker killed", scripted === null ? weather.killed : 1)) {
        this.#isDead = true
        if ((scripted ?? dice.pick(["before", "after"])) === "before") return
      }

      const isReplyLost = meets("reply lost", weather.replyLost)
      const isPaused = meets("worker paused", weather.paused * (call === "stripe.capture" ? 8 : 1))
      const delayMs = meets("landed late", weather.landsLate) ? dice.between(5 * second, 6 * minute) : latency()
      time.after(delayMs, () => {
        const trouble = call.startsWith("stripe") ? this.#troubleStripe(call) : null
        if (trouble !== null) platform.noteFault(trouble, this, call)
        const answer = platform.onBehalfOf(this, call, act)
        reply(isReplyLost ? lost : Effect.succeed(answer))
        if (isPaused) this.#pausedMs += dice.between(20 * second, 12 * minute)
      })
    })
}
