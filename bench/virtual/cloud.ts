/**
 * A deployment in virtual time, on the in-memory store and the fake Stripe with its rate limits. Nothing fails by
 * chance and computing takes no time, so a scenario gives the same figures on every machine.
 */
import * as Cause from "effect/Cause"
import * as Clock from "effect/Clock"
import * as Context from "effect/Context"
import * as Effect from "effect/Effect"
import * as Exit from "effect/Exit"
import * as Random from "effect/Random"
import * as References from "effect/References"
import * as Result from "effect/Result"
import { Scheduler } from "effect/Scheduler"
import { makePolicy, type PolicySettings } from "../../src/domain/base/policy.ts"
import { hourMs, minuteMs, secondMs } from "../../src/domain/base/time.ts"
import { answerStripeWebhook, reconcilePayments, redriveCaptures, sweepCatalog } from "../../src/index.ts"
import { recordDeployment } from "../../src/programs/operator/deployment.ts"
import { Policy } from "../../src/services/Policy.ts"
import { FakeStripe, MemoryDatabase } from "../../src/testing.ts"
import { Dice } from "../../src/testing/simulator/platform/dice.ts"
import { clockOf, VirtualTime } from "../../src/testing/simulator/platform/time.ts"
import { triggerFor } from "../../src/testing/world.ts"
import { Instance } from "./instance.ts"
import { Meter } from "./meter.ts"

const defaults = {
  /** The time of a round trip. */
  storeMs: 50,
  stripeMs: 200,
  /** How long after its event a webhook arrives, and how long after its document a trigger does. */
  webhookMs: secondMs,
  triggerMs: 100,
  /** A function that is named here has that many instances, used in turn. Any other adds one when all are full. */
  instances: {} as Partial<Record<"host" | "capture" | "catalog" | "webhook", number>>,
  hasSweeps: true,
  policy: {} as Partial<PolicySettings>,
}
export type Settings = Partial<typeof defaults>

export const sweepEveryMs = 5 * minuteMs
const sweeps = { redriveCaptures, reconcilePayments, sweepCatalog }
const maxWebhookTries = 10

class Account extends FakeStripe {
  override rateLimits = true
  onEvent = (_event) => {}

  protected override emit(type, object) {
    super.emit(type, object)
    this.onEvent(this.events.pop())
  }

  /** Another product on the same account has made a refund. Only a new one is sent to the webhook. */
  refundOfAnother(agoMs = 0) {
    const [id, created] = [this.eventLog.length, Math.floor((this.now() - agoMs) / secondMs)]
    const object = { id: `re_other${id}`, object: "refund", payment_intent: `pi_other${id}` }
    if (agoMs === 0) return this.emit("refund.created", object)
    const event = { id: `evt_other${id}`, object: "event", type: "refund.created", livemode: false, created }
    this.eventLog.push({ ...event, data: { object } })
  }
}

/** One invocation that has ended. `about` is the type of its event or its outbox row. */
interface Delivery {
  readonly to: string
  readonly about: string
  readonly at: number
  /** This includes any wait for a place on an instance. */
  readonly ms: number
  readonly hasFailed: boolean
}

export class Cloud {
  /** It starts just after the schedules have fired. */
  readonly time = new VirtualTime(Date.parse("2027-03-10T15:00:01Z"))
  readonly database = new MemoryDatabase(() => this.time.now)
  readonly stripe = new Account(() => this.time.now)
  readonly meter = new Meter()
  readonly settings: typeof defaults
  readonly deliveries: Array<Delivery> = []
  /** While one of these is a list, what would be delivered is lost, and is put there. */
  readonly lost: { triggers: Array<object> | null; webhooks: Array<object> | null } = { triggers: null, webhooks: null }
  readonly #pools: Record<string, { instances: Array<Instance>; turn: number }> = {}
  readonly #fork
  #undelivered = 0
  #defect: unknown

  constructor(settings: Settings = {}) {
    this.settings = { ...defaults, ...settings }
    const dice = new Dice(1)
    this.#fork = Effect.runForkWith(
      Context.make(Scheduler, this.time.scheduler).pipe(
        Context.add(
          Clock.Clock,
          clockOf(() => this.time.now, this.time.after),
        ),
        Context.add(Random.Random, { nextIntUnsafe: () => dice.word(), nextDoubleUnsafe: () => dice.fraction() }),
        Context.add(Policy, Result.getOrThrow(makePolicy({ feeBps: 1000, ...this.settings.policy }))),
        Context.add(References.TracerEnabled, false),
        Context.add(References.CurrentLoggers, new Set()),
      ),
    )
    this.database.onCommit((changes) => changes.forEach((change) => this.#trigger(change)))
    this.stripe.onEvent = (event) => this.lost.webhooks?.push(event) ?? this.#post(event, this.settings.webhookMs, 1)
    if (this.settings.hasSweeps) this.#schedule()
  }

  get msToNextSweep() {
    return sweepEveryMs - (this.time.now % sweepEveryMs)
  }

  #instanceOf(name: string) {
    const pool = (this.#pools[name] ??= { instances: [], turn: 0 })
    const count = this.settings.instances[name]
    const withRoom = () => pool.instances.findIndex(({ isFull }) => !isFull)
    const index = count === undefined ? withRoom() : pool.turn++ % count
    return (pool.instances[index < 0 ? pool.instances.length : index] ??= new Instance(this, name))
  }

  /** Runs a program in a function, until that function's timeout. */
  #invoke(name: string, program, onResult: (result) => void) {
    const timeoutMs = name in sweeps ? 4 * minuteMs : minuteMs
    const timedOut = () => Effect.fail({ _tag: "FunctionTimeout", code: "function_timeout" })
    const serving = Effect.timeoutOrElse(this.#instanceOf(name).serve(program), {
      duration: timeoutMs,
      orElse: timedOut,
    })
    this.#fork(Effect.result(serving)).addObserver((exit) => {
      if (Exit.isSuccess(exit)) onResult(exit.value)
      else this.#defect ??= Cause.squash(exit.cause)
    })
  }

  #deliver(to: string, about: string, delayMs: number, program, onFailure = () => {}) {
    this.#undelivered += 1
    this.time.after(delayMs, () => {
      const at = this.time.now
      this.#invoke(to, program, (result) => {
        const hasFailed = Result.isFailure(result) || result.success === "FAILED" || result.success >= 500
        this.deliveries.push({ to, about, at, ms: this.time.now - at, hasFailed })
        this.#undelivered -= 1
        if (hasFailed) onFailure()
      })
    })
  }

  #trigger({ path, before, after }) {
    const program = before === undefined && after !== undefined ? triggerFor(path, after) : null
    if (program === null) return
    const [collection, id] = path.split("/")
    if (this.lost.triggers !== null) this.lost.triggers.push({ ...after, id })
    else if (collection === "outbox") this.#deliver("catalog", after.type, this.settings.triggerMs, program)
    else this.#deliver("capture", collection, this.settings.triggerMs, program)
  }

  /** A webhook that fails is sent again after a minute, and then after waits that double. */
  #post(event, delayMs: number, tries: number) {
    const answering = Effect.suspend(() => answerStripeWebhook(this.stripe.sign(event)))
    this.#deliver("webhook", event.type, delayMs, answering, () => {
      if (tries < maxWebhookTries) this.#post(event, minuteMs * 2 ** (tries - 1), tries + 1)
    })
  }

  #schedule() {
    this.time.after(this.msToNextSweep, () => {
      for (const [name, sweep] of Object.entries(sweeps))
        this.#invoke(name, Effect.zip(Effect.ignore(sweep), recordDeployment, { concurrent: true }), () => {})
      this.#schedule()
    })
  }

  /** A request to one of the host's own functions. It gives a `Result`. */
  attempt(program) {
    return Effect.callback((resume) => this.#invoke("host", program, (result) => resume(Effect.succeed(result))))
  }

  /** The same for a request that must succeed, or the scenario is not what it claims to be. */
  call(program) {
    return Effect.flatMap(this.attempt(program), Effect.fromResult)
  }

  /** Waits until `holds` does, and gives how long that took, or null if `patienceMs` was not enough. */
  until = Effect.fnUntraced(function* (this: Cloud, holds: () => boolean, patienceMs: number) {
    const since = this.time.now
    while (!holds()) {
      if (this.time.now - since >= patienceMs) return null
      yield* Effect.sleep(secondMs)
    }
    return this.time.now - since
  })

  /** Waits until every trigger and webhook has been delivered. */
  get quiet() {
    return Effect.filterOrFail(
      this.until(() => this.#undelivered === 0, 12 * hourMs),
      (ms) => ms !== null,
      () => new Error("The triggers and webhooks do not come to rest"),
    )
  }

  /** Plays a scenario to its end, and gives its result. It throws whatever goes wrong. */
  play(script: (cloud: Cloud) => Generator) {
    const fiber = this.#fork(Effect.gen(() => script(this)))
    const isOver = () => this.#defect !== undefined || fiber.pollUnsafe() !== undefined
    // The simulator bounds the steps of one run, and a scenario takes more, so here the bound is on each second.
    while (!isOver()) {
      const end = this.time.now + secondMs
      this.time.runUntil(() => isOver() || this.time.now >= end)
    }
    if (this.#defect !== undefined) throw this.#defect
    const exit = fiber.pollUnsafe()
    if (Exit.isFailure(exit)) throw Cause.squash(exit.cause)
    return exit.value
  }
}
