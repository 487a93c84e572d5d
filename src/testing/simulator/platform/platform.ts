/**
 * Firebase and Stripe around the programs. It starts workers, delivers triggers and webhooks, and shows the model
 * everything.
 */
import * as Cause from "effect/Cause"
import * as Clock from "effect/Clock"
import * as Context from "effect/Context"
import * as Effect from "effect/Effect"
import * as Exit from "effect/Exit"
import * as Logger from "effect/Logger"
import * as Random from "effect/Random"
import * as References from "effect/References"
import type * as Result from "effect/Result"
import { Scheduler } from "effect/Scheduler"
import type { CheckedPolicy } from "../../../domain/base/policy.ts"
import { minuteMs, secondMs } from "../../../domain/base/time.ts"
import { makeFirestore } from "../../../layers/firestore/make.ts"
import { type Change, MemoryDatabase } from "../../../layers/firestore/memory-database.ts"
import { memoryNames } from "../../../layers/firestore/memory.ts"
import { FakeStripe, intentIdOf, type StripeFailure } from "../../../layers/stripe/fake/fake-stripe.ts"
import { makeMemoryWebhooks } from "../../../layers/stripe/fake/layer.ts"
import { makeStripe } from "../../../layers/stripe/make.ts"
import type { StripeReply, StripeRequest } from "../../../layers/stripe/requests.ts"
import { redriveCaptures } from "../../../programs/capture/redrive-captures.ts"
import { sweepCatalog } from "../../../programs/catalog/sweep-catalog.ts"
import { answerStripeWebhook } from "../../../programs/settlement/handle-stripe-webhook.ts"
import { reconcilePayments } from "../../../programs/settlement/reconcile-payments.ts"
import { Firestore } from "../../../services/Firestore.ts"
import { Policy } from "../../../services/Policy.ts"
import { Stripe } from "../../../services/Stripe.ts"
import { StripeWebhooks } from "../../../services/StripeWebhooks.ts"
import { type TestServices, triggerFor } from "../../world.ts"
import { Evidence } from "../model/evidence.ts"
import type { Meaning } from "../model/ledger.ts"
import { Model } from "../model/model.ts"
import type { Answer } from "../model/payment.ts"
import { BrokenRule } from "../model/rule.ts"
import type { Actor, Asked } from "../model/sale.ts"
import { checkLogLine } from "../model/signals.ts"
import { type Calendar, usualCalendar } from "./calendar.ts"
import { Dice } from "./dice.ts"
import { clockOf, VirtualTime } from "./time.ts"
import { brief, describeChange, Timeline } from "./timeline.ts"
import { calm, type Weather } from "./weather.ts"
import { SimulatedWorker } from "./worker.ts"

/** Kills whichever worker sends the given call, counting the calls of all workers. */
interface Kill {
  readonly atCall: number
  readonly when: "before" | "after"
}

export interface Deed {
  readonly who: string
  readonly what: string
  readonly act: (stripe: FakeStripe, intentId: string) => boolean
  /** What a refund is meant as. It is separate money unless this says otherwise. */
  readonly meant?: Meaning
}

export type ScheduleName = "redrive" | "reconcile" | "catalog"
const schedules: Readonly<Record<ScheduleName, Effect.Effect<unknown, never, TestServices>>> = {
  redrive: Effect.ignore(redriveCaptures),
  reconcile: Effect.ignore(reconcilePayments),
  catalog: Effect.ignore(sweepCatalog),
}

const host: Actor = { name: "host", startedAt: 0, asked: null, answer: null, since: 0 }

export class Platform {
  readonly calendar: Calendar
  readonly time: VirtualTime = new VirtualTime(usualCalendar.start)
  readonly #now = (): number => this.time.now
  readonly database: MemoryDatabase = new MemoryDatabase(this.#now)
  readonly stripe: FakeStripe = new FakeStripe(this.#now)
  readonly timeline: Timeline = new Timeline(this.#now)
  readonly policy: CheckedPolicy
  readonly model: Model
  /** How often each fault, outcome, signal and ending came up. */
  readonly reached: Record<string, number> = {}
  kill: Kill | null = null
  /** Whichever worker next sends a commit dies, and the commit lands. */
  killsAtNextCommit: boolean = false
  /**
   * The explorer and most runs about one payment set this to save time. The catalogue and the list of incidents are
   * left out, and so are the webhooks that only repeat what the package knows or is being told.
   */
  isOnlyAboutMoney: boolean = false
  calls: number = 0
  #weather = calm
  #hasHadFaults = false
  readonly #seed: number
  readonly #streams = new Map<string, Dice>()
  readonly #workerCounts = new Map<string, number>()
  #actor = host
  #failure: unknown
  readonly #context: Context.Context<StripeWebhooks>

  constructor(seed: number, policy: CheckedPolicy, calendar: Calendar = usualCalendar) {
    this.calendar = calendar
    this.time.now = calendar.start
    this.#seed = seed
    this.policy = policy
    const { feeBps = 0, leaseMs, maxAttempts, holdMs, unpaidHoldMs = 4 * holdMs } = policy
    this.model = new Model(new Evidence(this.database, this.stripe, this.#now), {
      feeBps,
      leaseMs,
      maxAttempts,
      holdMs,
      unpaidHoldMs,
      roundMs: policy.roundMs,
      overdueMs: policy.overdueMs,
    })
    this.#context = Context.make(Scheduler, this.time.scheduler).pipe(
      Context.add(Policy, policy),
      Context.add(References.TracerEnabled, false),
      Context.add(StripeWebhooks, makeMemoryWebhooks(this.stripe)),
    )
    this.database.onCommit((changes) => this.#afterCommit(changes))
  }

  get weather(): Weather {
    return this.#weather
  }

  set weather(weather: Weather) {
    this.#weather = weather
    this.#hasHadFaults ||= weather !== calm
  }

  /** Nothing has been lost or held up so far. People take turns in such a run, so each request has one right answer. */
  get isFair(): boolean {
    return !this.#hasHadFaults && this.kill === null
  }

  /** Each actor has dice of its own, so that one more draw by one of them does not disturb the others. */
  diceOf(actor: string): Dice {
    const dice = this.#streams.get(actor) ?? new Dice(this.#seed, actor)
    this.#streams.set(actor, dice)
    return dice
  }

  #afterCommit(changes: ReadonlyArray<Change>): void {
    this.timeline.note(this.#actor.name, () => ["commit", ...changes.map(describeChange)])
    this.watch(() => this.model.afterCommit(this.#actor, changes))
    for (const { path, before, after } of changes) {
      if (before !== undefined || after === undefined) continue
      if (path.startsWith("outbox/") && this.isOnlyAboutMoney) continue
      // The trigger does nothing with the host's events, so only a few of those are worth the time.
      if (path.startsWith("outbox/booking-") && !this.diceOf("outbox").chance(0.1)) continue
      const trigger = triggerFor(path, after)
      if (trigger !== null) this.#deliver("trigger", () => this.spawn("trigger", trigger))
    }
  }

  /** A violation must end the run, and must not be caught as a defect by the program that caused it. */
  watch(check: () => void): void {
    try {
      check()
    } catch (error) {
      this.#failure ??= error
    }
  }

  count(what: string): void {
    this.reached[what] = (this.reached[what] ?? 0) + 1
  }

  /** Says whether the worker that makes this call is scripted to die, and if so, when. */
  countCall(call: string): Kill["when"] | null {
    this.calls += 1
    if (this.killsAtNextCommit && call === "firestore.commit") {
      this.killsAtNextCommit = false
      return "after"
    }
    return this.kill?.atCall === this.calls ? this.kill.when : null
  }

  /** Rolls for a fault, and notes it if it comes up. */
  meets(dice: Dice, fault: string, probability: number, who: string, where: string): boolean {
    if (!dice.chance(probability)) return false
    this.count(`fault: ${fault}`)
    this.timeline.note(who, () => `FAULT ${fault}: ${where}`)
    return true
  }

  onBehalfOf<A>(actor: Actor, act: () => A): A {
    this.#actor = actor
    const answer = act()
    this.#actor = host
    return answer
  }

  answerStripeCall(actor: Actor, request: StripeRequest, failure: StripeFailure | null): StripeReply {
    // A proxy's error can hide Stripe's own answer, which Stripe has kept under the key all the same.
    const hidesAnswer = failure?.applied === true && failure.stored !== true
    if (failure !== null && !hidesAnswer) this.stripe.failNext(request.operation, failure)
    this.stripe.rateLimits = this.weather.rateLimits
    const answer = this.stripe.handle(request)
    if (answer.status === 429 && failure?.status !== 429) this.count("fault: rate limited")
    const reply = { ...answer, ...(hidesAnswer && { status: failure.status, body: failure.body }) }
    this.stripe.heal()
    if (request.operation !== "listEvents") {
      const moved =
        request.operation === "refund" || request.operation === "reverse" ? ` ${request.parameters.amount}` : ""
      const subject = request.operation === "create" ? request.parameters.amount : intentIdOf(request)
      this.timeline.note(
        actor.name,
        () => `stripe ${request.operation} ${subject}${moved}: ${reply.status}${reply.replayed ? ", replayed" : ""}`,
      )
      if (request.operation !== "create")
        this.watch(() => this.model.afterStripeCall(actor, intentIdOf(request), request, reply.status))
    }
    const isAnsweredInTime = request.operation !== "capture" && this.time.now < actor.since + this.policy.attemptMs
    if (this.isOnlyAboutMoney && isAnsweredInTime) this.stripe.events.length = 0
    this.#sendWebhooks()
    return reply
  }

  /** Someone other than the package acts at Stripe: a customer, a bank, or a person at the Dashboard. */
  atStripe(who: string, what: string, act: (stripe: FakeStripe) => unknown): boolean {
    const isDone = act(this.stripe) !== false
    if (isDone) this.timeline.note(who, () => what)
    this.#sendWebhooks()
    return isDone
  }

  /** The same for a deed that bears on a payment's money, which the model is told of. */
  does({ who, what, act, meant = "separate" }: Deed, intentId: string): boolean {
    const isDone = this.atStripe(who, `${what}: ${intentId}`, (stripe) => act(stripe, intentId))
    if (isDone) this.watch(() => this.model.afterDeed(intentId, meant))
    return isDone
  }

  #deliver(what: string, run: () => void): void {
    const [dice, { weather, time }] = [this.diceOf(what), this]
    if (this.meets(dice, `${what} dropped`, weather.deliveryDropped, "platform", what)) return
    const isDelayed = this.meets(dice, `${what} delayed`, weather.deliveryDelayed, "platform", what)
    const delayMs = isDelayed ? dice.between(secondMs, 20 * minuteMs) : dice.between(1, 400)
    time.after(delayMs, run)
    if (this.meets(dice, `${what} repeated`, weather.deliveryRepeated, "platform", what)) {
      time.after(delayMs + dice.between(0, dice.pick([50, 5 * minuteMs])), run)
    }
  }

  /** Stripe sends an event again after a 5xx. Here it gives up sooner than Stripe does, which is the harder case. */
  #sendWebhooks(): void {
    for (const event of this.stripe.events.splice(0).slice(this.isOnlyAboutMoney ? -1 : 0)) {
      if (this.weather.isUnsubscribed && !/^(payment_intent|review)\./.test(event.type)) continue
      const send = (isLastTry: boolean): void =>
        this.spawn("webhook", answerStripeWebhook(this.stripe.sign(event)), null, (status) => {
          if (status !== 200 && !isLastTry) this.time.after(10 * minuteMs, () => send(true))
        })
      this.#deliver("webhook", () => send(false))
    }
  }

  /** Starts a worker. Its program cannot fail, so if it does, it has met a defect. */
  spawn<A>(
    kind: string,
    program: Effect.Effect<A, never, TestServices>,
    asked: Asked | Answer | null = null,
    onResult?: (result: A) => void,
  ): void {
    const number = (this.#workerCounts.get(kind) ?? 0) + 1
    this.#workerCounts.set(kind, number)
    const worker = new SimulatedWorker(this, `${kind}#${number}`, asked)
    const { dice } = worker
    const logger = Logger.make(({ fiber, message }) =>
      this.#log(worker.name, String(message), fiber.getRef(References.CurrentLogAnnotations)),
    )
    const context = this.#context.pipe(
      Context.add(Clock.Clock, worker.clock),
      Context.add(Random.Random, { nextIntUnsafe: () => dice.word(), nextDoubleUnsafe: () => dice.fraction() }),
      Context.add(References.CurrentLoggers, new Set([logger])),
      Context.add(Stripe, makeStripe(worker.transport)),
    )
    const store = makeFirestore(worker.driver(), memoryNames)
    Effect.runForkWith(context)(Effect.provideService(program, Firestore, store)).addObserver((exit) => {
      if (Exit.isSuccess(exit)) onResult?.(exit.value)
      else this.#failure ??= new BrokenRule("no defects", `${worker.name}: ${Cause.pretty(exit.cause)}`)
    })
  }

  #log(worker: string, message: string, fields: Readonly<Record<string, unknown>>): void {
    if (message === "capture_attempt" || message === "traveler_trigger")
      this.count(`outcome: ${String(fields["outcome"])}`)
    if (message !== "sweep_finished") this.timeline.note(worker, () => `log ${message} ${brief(fields)}`)
    this.watch(() => checkLogLine(message, fields))
  }

  /** Runs a program as a request to one of the host's functions would. It gives null if no answer comes in time. */
  request<A, E>(
    kind: string,
    program: Effect.Effect<A, E, TestServices>,
    asked: Asked | Answer | null = null,
    patienceMs: number = 3 * this.policy.attemptMs,
  ): Effect.Effect<Result.Result<A, E> | null> {
    return Effect.callback((resume) => {
      const cancel = this.time.after(patienceMs, () => resume(Effect.succeed(null)))
      this.spawn(kind, Effect.result(program), asked, (result) => {
        cancel()
        resume(Effect.succeed(result))
      })
    })
  }

  /** Fires these schedules, each a little apart from the others. */
  fire(...names: ReadonlyArray<ScheduleName>): void {
    for (const name of names) {
      const dice = this.diceOf(name)
      if (this.meets(dice, "schedule missed", this.weather.scheduleMissed, "platform", name)) continue
      this.time.after(dice.between(0, 3 * secondMs), () => this.spawn(name, schedules[name]))
    }
  }

  /** Plays the script to its end on the true clock, and throws whatever goes wrong first. */
  play(script: Effect.Effect<unknown>): void {
    const fiber = Effect.runForkWith(Context.add(this.#context, Clock.Clock, clockOf(this.#now, this.time.after)))(
      script,
    )
    this.time.runUntil(() => this.#failure !== undefined || fiber.pollUnsafe() !== undefined)
    const exit = fiber.pollUnsafe()
    if (this.#failure !== undefined) throw this.#failure
    if (exit !== undefined && Exit.isFailure(exit)) throw Cause.squash(exit.cause)
  }
}
