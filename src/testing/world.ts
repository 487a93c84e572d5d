/** The in-memory layers, and a handle on everything around the programs: Firebase, Stripe and the network. */
import * as Clock from "effect/Clock"
import * as Context from "effect/Context"
import * as Effect from "effect/Effect"
import * as Layer from "effect/Layer"
import * as Logger from "effect/Logger"
import * as References from "effect/References"
import type { PolicySettings } from "../domain/base/policy.ts"
import type { DocumentData } from "../domain/store/collection.ts"
import { MemoryDatabase } from "../layers/firestore/memory-database.ts"
import { memoryFirestoreLayer } from "../layers/firestore/memory.ts"
import { type Call, type Fault, type FaultOptions, Network, ScriptedNetwork } from "../layers/network.ts"
import { FakeStripe } from "../layers/stripe/fake/fake-stripe.ts"
import { fakeStripeLayer } from "../layers/stripe/fake/layer.ts"
import { handleCaptureRequest } from "../programs/capture/handle-capture-request.ts"
import { redriveCaptures } from "../programs/capture/redrive-captures.ts"
import { handleOutboxEvent } from "../programs/catalog/project-outbox-event.ts"
import { sweepCatalog } from "../programs/catalog/sweep-catalog.ts"
import { answerStripeWebhook } from "../programs/settlement/handle-stripe-webhook.ts"
import { reconcilePayments } from "../programs/settlement/reconcile-payments.ts"
import { Firestore } from "../services/Firestore.ts"
import { policyLayer } from "../services/Policy.ts"
import { Stripe } from "../services/Stripe.ts"
import { StripeWebhooks } from "../services/StripeWebhooks.ts"
import { type StoreView, viewOf } from "./store-view.ts"

export type TestServices = Firestore | Stripe | StripeWebhooks

export interface LogLine {
  readonly level: string
  readonly message: string
  readonly fields: DocumentData
}

export class TestWorld extends Context.Service<
  TestWorld,
  StoreView & {
    /** Play the customer or the Dashboard, script Stripe's failures, or look at its books. */
    readonly stripe: FakeStripe
    /** Stores a document whole, or deletes it, as the host would. A new one queues its trigger. */
    readonly write: (path: string, data: DocumentData | undefined) => void
    /** Makes the next call of this kind meet a fault. */
    readonly inject: (call: Call, fault: Fault, options?: FaultOptions) => void
    /** Ends every fault that is still to come, the network's and Stripe's. */
    readonly heal: () => void
    /** Loses the triggers or webhooks that wait for delivery. */
    readonly drop: (what: "triggers" | "webhooks") => void
    /**
     * Fires the waiting triggers and webhooks, and those that they cause, until none is left. A webhook that is
     * answered 5xx waits for the next call.
     */
    readonly deliver: Effect.Effect<void, never, TestServices>
    /** Runs the three scheduled functions once, and then `deliver`. */
    readonly sweep: Effect.Effect<void, never, TestServices>
    readonly calls: ReadonlyArray<Call>
    readonly logs: ReadonlyArray<LogLine>
  }
>()("effect-bookings/TestWorld") {}

type Trigger = Effect.Effect<unknown, never, TestServices>

/** What Firebase runs when a document is created, if anything. */
export const triggerFor = (path: string, data: DocumentData): Trigger | null => {
  const [collection, id = ""] = path.split("/")
  if (collection === "paymentCaptureRequests") return handleCaptureRequest(id)
  return collection === "outbox" ? handleOutboxEvent({ id, type: data["type"], payload: data["payload"] }) : null
}

const deliverAll = Effect.fnUntraced(function* (triggers: Array<Trigger>, stripe: FakeStripe) {
  const unanswered: FakeStripe["events"] = []
  while (triggers.length > 0 || stripe.events.length > 0) {
    for (const trigger of triggers.splice(0)) yield* trigger
    for (const event of stripe.events.splice(0)) {
      if ((yield* answerStripeWebhook(stripe.sign(event))) >= 500) unanswered.push(event)
    }
  }
  stripe.events.push(...unanswered)
})

const makeWorld = Effect.gen(function* () {
  const clock = yield* Clock.Clock
  const now = (): number => clock.currentTimeMillisUnsafe()
  const database = new MemoryDatabase(now)
  const network = new ScriptedNetwork()
  const stripe = new FakeStripe(now)
  const triggers: Array<Trigger> = []
  const logs: Array<LogLine> = []

  database.onCommit((changes) =>
    triggers.push(
      ...changes.flatMap(({ path, before, after }) =>
        before === undefined && after !== undefined ? (triggerFor(path, after) ?? []) : [],
      ),
    ),
  )
  const logger = Logger.make(({ fiber, logLevel, message }) =>
    logs.push({
      level: logLevel,
      message: [message].flat().join(" "),
      fields: fiber.getRef(References.CurrentLogAnnotations),
    }),
  )
  const deliver = Effect.suspend(() => deliverAll(triggers, stripe))

  const world = TestWorld.of({
    stripe,
    ...viewOf(database),
    write: (path, data) => database.put(path, data),
    inject: (call, fault, options) => network.inject(call, fault, options),
    heal: () => {
      network.heal()
      stripe.heal()
    },
    drop: (what) => void (what === "triggers" ? triggers : stripe.events).splice(0),
    deliver,
    sweep: Effect.andThen(
      Effect.all([Effect.ignore(redriveCaptures), Effect.ignore(reconcilePayments), Effect.ignore(sweepCatalog)]),
      deliver,
    ),
    calls: network.calls,
    logs,
  })
  const servers = Layer.merge(memoryFirestoreLayer(database), fakeStripeLayer(stripe))
  return Layer.mergeAll(
    Layer.succeed(TestWorld, world),
    Layer.provide(servers, Layer.succeed(Network, network.send)),
    Logger.layer([logger]),
  )
})

/**
 * Firestore and Stripe in memory, on the clock in force where it is provided. Retries and sweeps make no pauses
 * here, so nothing waits on a `TestClock` but a call that never answers. Logs go to `TestWorld`. The fee is 0
 * unless `policy` gives one.
 */
export const testLayer = (policy: Partial<PolicySettings> = {}): Layer.Layer<TestServices | TestWorld> =>
  Layer.merge(
    Layer.unwrap(makeWorld),
    Layer.orDie(policyLayer({ feeBps: 0, retryDelayMs: 0, sweepSpacingMs: 0, ...policy })),
  )
