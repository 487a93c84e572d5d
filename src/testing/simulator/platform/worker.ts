/** One invocation of a function, with its own clock and its own unreliable way to the servers. */
import type { Clock } from "effect/Clock"
import * as Effect from "effect/Effect"
import { StoreUnavailable } from "../../../domain/base/errors.ts"
import { minuteMs, secondMs } from "../../../domain/base/time.ts"
import { documentPath } from "../../../domain/store/collection.ts"
import type { FirestoreDriver } from "../../../layers/firestore/make.ts"
import type { MemoryDatabase } from "../../../layers/firestore/memory-database.ts"
import { makeMemoryDriver } from "../../../layers/firestore/memory.ts"
import type { Call, Network } from "../../../layers/network.ts"
import type { StripeFailure } from "../../../layers/stripe/fake/fake-stripe.ts"
import { noAnswer } from "../../../layers/stripe/fake/layer.ts"
import type { StripeOperation, StripeReply, StripeRequest, StripeTransport } from "../../../layers/stripe/requests.ts"
import type { Model } from "../model/model.ts"
import type { Answer } from "../model/payment.ts"
import type { Actor, Asked } from "../model/sale.ts"
import type { Dice } from "./dice.ts"
import { clockOf, type VirtualTime } from "./time.ts"
import type { Weather } from "./weather.ts"

/** What a worker needs of the platform that it runs on. */
export interface Surroundings {
  readonly time: VirtualTime
  readonly weather: Weather
  readonly database: MemoryDatabase
  readonly model: Model
  diceOf(actor: string): Dice
  watch(check: () => void): void
  countCall(call: string): "before" | "after" | null
  meets(dice: Dice, fault: string, probability: number, who: string, where: string): boolean
  onBehalfOf<A>(actor: Actor, work: () => A): A
  answerStripeCall(actor: Actor, request: StripeRequest, failure: StripeFailure | null): StripeReply
}

const stripeErrors: ReadonlyArray<StripeFailure> = [
  { status: 429, code: "lock_timeout" },
  { status: 409, code: "idempotency_key_in_use" },
  { status: 401 },
  { status: 503, body: { status: "succeeded" } },
  { status: 502, body: "<html>", applied: true },
]

/** Multiplies the weather's `storedFailure` rate for each operation. */
const storedFailureShare: Partial<Record<StripeOperation, number>> = {
  create: 1 / 8,
  capture: 2 / 3,
  refund: 2,
  reverse: 1,
}

export class SimulatedWorker implements Actor {
  readonly name: string
  readonly startedAt: number
  readonly asked: Asked | null
  readonly answer: Answer | null
  readonly since: number
  readonly clock: Clock
  readonly dice: Dice
  readonly #platform: Surroundings
  #isDead = false
  #pausedMs = 0

  constructor(platform: Surroundings, name: string, asked: Asked | Answer | null) {
    const { weather, time } = platform
    this.dice = platform.diceOf(name)
    const skewMs = this.dice.between(-weather.skewMs, weather.skewMs)
    this.#platform = platform
    this.name = name
    this.asked = asked !== null && "kind" in asked ? asked : null
    this.answer = asked !== null && "problem" in asked ? asked : null
    this.since = time.now
    this.startedAt = time.now + skewMs
    this.clock = clockOf(
      () => time.now + skewMs,
      (delayMs, run) => this.#after(delayMs, run),
    )
  }

  /** A pause holds back a worker's timers, its deadlines included, and a dead worker's never fire. */
  #after(delayMs: number, run: () => void): () => void {
    let pausedMs = this.#pausedMs
    const fire = (): void => {
      if (this.#isDead) return
      if (pausedMs === this.#pausedMs) return run()
      cancel = this.#platform.time.after(this.#pausedMs - pausedMs, fire)
      pausedMs = this.#pausedMs
    }
    let cancel = this.#platform.time.after(delayMs, fire)
    return () => cancel()
  }

  #meets(fault: string, probability: number, call: string): boolean {
    return this.#platform.meets(this.dice, fault, probability, this.name, call)
  }

  /** One of Stripe's own ways to fail, for the request that has just arrived. */
  #stripeFailure(operation: StripeOperation): StripeFailure | null {
    const [{ dice }, { weather }] = [this, this.#platform]
    if (this.#meets("stored 500", weather.storedFailure * (storedFailureShare[operation] ?? 0), operation)) {
      return { status: 500, stored: true, applied: dice.chance(0.5) }
    }
    if ((operation === "capture" || operation === "refund") && this.#meets("refused", weather.refused, operation)) {
      return { status: 402, code: "card_declined", stored: true }
    }
    return this.#meets("Stripe error", weather.stripeError, operation) ? dice.pick(stripeErrors) : null
  }

  /** Once it is sent, a request lands whatever becomes of its sender, since nothing can be canceled. */
  readonly network: Network = <A, E>(call: Call, act: () => A, lost: Effect.Effect<never, E>) =>
    Effect.callback<A, E>((resume) => {
      const platform = this.#platform
      const [{ dice }, { weather, time }] = [this, platform]
      const latencyMs = (): number => dice.between(1, weather.slowestCallMs)
      const reply = (answer: Effect.Effect<A, E>): void => void this.#after(latencyMs(), () => resume(answer))

      const { outage } = weather
      const isDown = outage !== null && call.startsWith(outage.of) && time.now >= outage.from && time.now < outage.until
      const scriptedKill = platform.countCall(call)
      if (this.#meets("outage", Number(isDown), call) || this.#meets("request lost", weather.requestLost, call)) {
        // Most lost requests are refused at once, and the rest are never heard of again.
        if (dice.chance(0.75)) reply(lost)
        return
      }
      if (this.#meets("worker killed", scriptedKill === null ? weather.killed : 1, call)) {
        this.#isDead = true
        if ((scriptedKill ?? dice.pick(["before", "after"])) === "before") return
      }
      const movesMoney = call === "stripe.capture" || call === "stripe.refund" || call === "stripe.reverse"
      const isTriggersCommit = call === "firestore.commit" && this.name.startsWith("trigger")
      const isReplyLost = this.#meets("reply lost", weather.replyLost, call)
      const isPaused = this.#meets("worker paused", weather.paused * (movesMoney ? 8 : 1), call)
      const isLate = this.#meets(
        "landed late",
        weather.landsLate * (movesMoney ? 6 : 1) + (isTriggersCommit ? weather.triggerLandsLate : 0),
        call,
      )
      const heldUpMs = weather.heldUp?.of === call ? weather.heldUp.forMs : 0
      time.after(heldUpMs + (isLate ? dice.between(5 * secondMs, 6 * minuteMs) : latencyMs()), () => {
        const answer = platform.onBehalfOf(this, act)
        reply(isReplyLost ? lost : Effect.succeed(answer))
        if (isPaused) this.#pausedMs += dice.between(20 * secondMs, 12 * minuteMs)
      })
    })

  /** The worker's own way to the store. */
  driver(): FirestoreDriver {
    const platform = this.#platform
    const driver = makeMemoryDriver(platform.database, this.network)
    const unlessJammed = (writes: Parameters<FirestoreDriver["commit"]>[0]): Effect.Effect<void, StoreUnavailable> => {
      const { jammed } = platform.weather
      const isJammed = jammed !== undefined && writes.some(({ ref }) => documentPath(ref).includes(`${jammed}/`))
      return this.#meets("collection jammed", Number(isJammed), "firestore.commit")
        ? Effect.fail(new StoreUnavailable({ code: "unreachable" }))
        : Effect.void
    }
    const transact: FirestoreDriver["transact"] = (body) =>
      driver.transact((reader) => Effect.tap(body(reader), ({ writes }) => unlessJammed(writes)))
    const commit: FirestoreDriver["commit"] = (writes) =>
      Effect.flatMap(unlessJammed(writes), () =>
        this.#meets("commit aborted", platform.weather.aborted, "firestore.commit")
          ? Effect.delay(Effect.fail(new StoreUnavailable({ code: "contention" })), platform.weather.slowestCallMs)
          : driver.commit(writes),
      )
    return { ...driver, commit, transact }
  }

  readonly transport: StripeTransport = (request) =>
    Effect.suspend(() => {
      const platform = this.#platform
      platform.watch(() => platform.model.beforeStripeCall(this, request, this.clock.currentTimeMillisUnsafe()))
      const arrive = (): StripeReply => platform.answerStripeCall(this, request, this.#stripeFailure(request.operation))
      return Effect.onExit(this.network(`stripe.${request.operation}`, arrive, noAnswer), (exit) =>
        Effect.sync(() => {
          const isAnswered = exit._tag === "Success" && exit.value.status === 200
          if (/^(retrieve|list)/.test(request.operation) && !isAnswered) platform.model.afterFailedRead(this)
        }),
      )
    })
}
