import * as Cause from "effect/Cause"
import * as Clock from "effect/Clock"
import * as Context from "effect/Context"
import * as Effect from "effect/Effect"
import * as Exit from "effect/Exit"
import * as Logger from "effect/Logger"
import * as Random from "effect/Random"
import * as References from "effect/References"
import * as Result from "effect/Result"
import { Scheduler } from "effect/Scheduler"
import { makePolicy } from "../../src/domain/policy.ts"
import {
  answerStripeWebhook,
  reconcilePayments,
  redriveCaptures,
  Stripe,
  StripeWebhooks,
  sweepCatalog,
} from "../../src/index.ts"
import { MemoryDatabase } from "../../src/layers/firestore/memory-database.ts"
import { memoryFirestoreLayer } from "../../src/layers/firestore/memory.ts"
import { FakeStripe } from "../../src/layers/stripe/fake/fake-stripe.ts"
import { makeMemoryStripe, makeMemoryWebhooks } from "../../src/layers/stripe/fake/layer.ts"
import { Policy } from "../../src/services/Policy.ts"
import { type Services, triggerFor } from "../../src/testing/world.ts"
import { Dice } from "./dice.ts"
import { History } from "./history.ts"
import { Safety, Violation } from "./safety.ts"
import { clockOf, minute, second, Time } from "./time.ts"
import { calm } from "./weather.ts"
import { Worker } from "./worker.ts"

export const start = Date.parse("2027-03-10T15:00:00Z")
const policy = Result.getOrThrow(makePolicy({ feeBps: 1000 }))

export interface Kill {
  atCall: number
  when: "before" | "after"
}

/** Firebase and Stripe around the programs: it starts workers, and delivers triggers and webhooks. */
export class Platform {
  readonly time = new Time(start)
  readonly dice: Dice
  readonly database = new MemoryDatabase(() => this.time.now)
  readonly stripe = new FakeStripe(() => this.time.now)
  readonly history = new History(this.time)
  readonly safety = new Safety(this.database, this.stripe)
  readonly faults: Record<string, number> = {}
  readonly outcomes: Record<string, number> = {}
  weather = calm
  /** Kills the sender of one call, counted over all workers. */
  kill: Kill | null = null
  calls = 0
  hasOrganizationChanged = false
  #workers = 0
  #actor = "host"
  #failure: unknown
  readonly #context

  constructor(seed: number) {
    this.dice = new Dice(seed)
    this.#context = Context.make(Scheduler, this.time.scheduler).pipe(
      Context.add(Random.Random, this.dice.random),
      Context.add(Policy, policy),
      Context.add(References.TracerEnabled, false),
      Context.add(StripeWebhooks, makeMemoryWebhooks(this.stripe)),
    )
    this.database.onCommit((changes) => {
      this.history.commit(this.#actor, changes)
      this.#watch(() => this.safety.afterCommit(this.#actor, changes))
      for (const { path, before, after } of changes) {
        if (before !== undefined && path.startsWith("organizations/")) this.hasOrganizationChanged = true
        const trigger = before === undefined && after !== undefined ? triggerFor(path, after) : null
        if (trigger !== null) this.#deliver("trigger", () => this.spawn("trigger", trigger))
      }
    })
  }

  /** A violation must end the run, and not be caught as a defect by the program that caused it. */
  #watch(check: () => void) {
    try {
      check()
    } catch (error) {
      this.#failure ??= error
    }
  }

  nextCall() {
    this.calls += 1
    return this.kill?.atCall === this.calls ? this.kill.when : null
  }

  noteFault(fault: string, who: { name: string }, what: string) {
    this.faults[fault] = (this.faults[fault] ?? 0) + 1
    this.history.note(who.name, `FAULT ${fault}: ${what}`)
    return true
  }

  onBehalfOf<A>(worker: Worker, call: string, act: () => A) {
    this.#actor = worker.name
    const answer = act()
    this.#actor = "host"
    if (call.startsWith("stripe")) {
      const request = this.stripe.requests.at(-1)!
      this.history.stripe(worker.name, request, answer)
      this.#watch(() => this.safety.afterStripeCall(worker.name, request))
      this.stripe.heal()
      this.sendWebhooks()
    }
    return answer
  }

  #deliver(what: string, run: () => void) {
    const { dice, weather } = this
    const meets = (fault: string, probability: number) =>
      dice.chance(probability) && this.noteFault(`${what} ${fault}`, { name: "platform" }, what)
    if (meets("dropped", weather.deliveryDropped)) return
    const delayMs = meets("delayed", weather.deliveryDelayed) ? dice.between(second, 20 * minute) : dice.between(1, 400)
    this.time.after(delayMs, run)
    if (meets("repeated", weather.deliveryRepeated))
      this.time.after(delayMs + dice.between(0, dice.pick([50, 5 * minute])), run)
  }

  /** Stripe sends an event again after a 5xx. Here it gives up sooner than Stripe does, which is the harder case. */
  sendWebhooks() {
    for (const event of this.stripe.events.splice(0)) {
      const send = (tries: number) =>
        this.spawn("webhook", answerStripeWebhook(this.stripe.sign(event)), (status) => {
          if (status !== 200 && tries < 2) this.time.after(10 * minute, () => send(tries + 1))
        })
      this.#deliver("webhook", () => send(1))
    }
  }

  /** Starts a worker. Every program here has folded its errors, so one that fails has met a defect. */
  spawn<A>(kind: string, program: Effect.Effect<A, never, Services>, onResult?: (result: A) => void) {
    const worker = new Worker(this, `${kind}#${++this.#workers}`)
    const logger = Logger.make(({ fiber, message }) =>
      this.#log(worker.name, String(message), fiber.getRef(References.CurrentLogAnnotations)),
    )
    const context = this.#context.pipe(
      Context.add(Clock.Clock, worker.clock),
      Context.add(References.CurrentLoggers, new Set([logger])),
      Context.add(Stripe, makeMemoryStripe(this.stripe, worker.network)),
    )
    Effect.runForkWith(context)(
      Effect.provide(program, memoryFirestoreLayer(this.database, worker.network)),
    ).addObserver((exit) => {
      if (Exit.isSuccess(exit)) onResult?.(exit.value)
      else this.#failure ??= new Violation("no defects", `${worker.name}: ${Cause.pretty(exit.cause)}`)
    })
  }

  #log(worker: string, message: string, fields) {
    if (message === "capture_attempt" || message === "traveler_trigger")
      this.outcomes[fields.outcome] = (this.outcomes[fields.outcome] ?? 0) + 1
    this.history.log(worker, message, fields)
    this.#watch(() => this.safety.afterLog(message, fields))
  }

  /** Runs a program as a host's request would. A caller that has heard nothing after two minutes gives up. */
  request<A, E>(kind: string, program: Effect.Effect<A, E, Services>, patienceMs = 2 * minute) {
    return Effect.callback<Result.Result<A, E | "no answer">>((resume) => {
      const cancel = this.time.after(patienceMs, () => resume(Effect.succeed(Result.fail("no answer"))))
      this.spawn(kind, Effect.result(program), (result) => {
        cancel()
        resume(Effect.succeed(result))
      })
    })
  }

  /** Fires the three schedules, each a little off the others. */
  sweep() {
    for (const [kind, sweep] of Object.entries({
      redrive: redriveCaptures,
      reconcile: reconcilePayments,
      sweep: sweepCatalog,
    })) {
      this.time.after(this.dice.between(0, 3 * second), () => this.spawn(kind, Effect.ignore(sweep)))
    }
  }

  /** Plays `script` to its end on the true clock, and throws the first violation. */
  play(script: Effect.Effect<unknown>) {
    const clock = clockOf(
      () => this.time.now,
      (delayMs, run) => this.time.after(delayMs, run),
    )
    const fiber = Effect.runForkWith(Context.add(this.#context, Clock.Clock, clock))(script)
    this.time.runUntil(() => this.#failure !== undefined || fiber.pollUnsafe() !== undefined)
    if (this.#failure !== undefined) throw this.#failure
    const exit = fiber.pollUnsafe()!
    if (Exit.isFailure(exit)) throw Cause.squash(exit.cause)
  }
}
