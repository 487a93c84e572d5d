import * as Effect from "effect/Effect"
import * as Layer from "effect/Layer"
import * as Result from "effect/Result"
import type { CloudFunction } from "firebase-functions/v2"
import { type FirestoreEvent, onDocumentCreated, type QueryDocumentSnapshot } from "firebase-functions/v2/firestore"
import { type HttpsFunction, onRequest } from "firebase-functions/v2/https"
import { onSchedule, type ScheduleFunction } from "firebase-functions/v2/scheduler"
import { Refused, type StoreUnavailable } from "../../domain/base/errors.ts"
import { makePolicy } from "../../domain/base/policy.ts"
import { secondMs } from "../../domain/base/time.ts"
import { checkedNames, defaultDatabase } from "../../layers/firestore/admin.ts"
import type { Firestore } from "../../services/Firestore.ts"
import type { ScheduledFunction } from "../../support/heartbeat.ts"
import { bookingsLayer, lazyStripeLayer, lazyStripeWebhooksLayer } from "./layer.ts"
import { type FunctionsOptions, handlerOptions, handlerSeconds, underGlobalOptions } from "./options.ts"
import { type Runner, runnerOn } from "./runner.ts"

type CreateTrigger = CloudFunction<FirestoreEvent<QueryDocumentSnapshot | undefined, { id: string }>>

/** Export the ones that you want. The catalogue's two are bound to no secret, and never load Stripe. */
export interface BookingsFunctions {
  readonly paymentsCaptureOnRequest: CreateTrigger
  readonly paymentsCaptureRedrive: ScheduleFunction
  readonly paymentsReconcile: ScheduleFunction
  readonly stripeWebhook: HttpsFunction
  readonly catalogProjectOnOutbox: CreateTrigger
  readonly catalogSweep: ScheduleFunction
  /**
   * `bookingsLayer` with these same options. Run your own calls on it, so that they get the fee and the hold's length.
   */
  readonly layer: ReturnType<typeof bookingsLayer>
}

// An instance serves one function, so each loads its own program on its first run. That keeps the others out of its
// cold start.
const load = {
  capture: Effect.promise(() => import("../../programs/capture/handle-capture-request.ts")),
  redrive: Effect.promise(() => import("../../programs/capture/redrive-captures.ts")),
  reconcile: Effect.promise(() => import("../../programs/settlement/reconcile-payments.ts")),
  webhook: Effect.promise(() => import("../../programs/settlement/handle-stripe-webhook.ts")),
  projection: Effect.promise(() => import("../../programs/catalog/project-outbox-event.ts")),
  catalogSweep: Effect.promise(() => import("../../programs/catalog/sweep-catalog.ts")),
  deployment: Effect.promise(() => import("../../programs/operator/deployment.ts")),
  heartbeat: Effect.promise(() => import("../../support/heartbeat.ts")),
}
const recordDeployment = Effect.flatMap(load.deployment, (loaded) => loaded.recordDeployment)

const sweepSeconds = 240

/** Throws while the module loads, so that a wrong option fails the deploy and not the first payment. */
const checkOptions = (options: FunctionsOptions): { readonly requests: string; readonly outbox: string } => {
  const { paymentCaptureRequests = "paymentCaptureRequests", outbox = "outbox" } = Result.getOrThrow(
    checkedNames(options),
  )
  const { attemptMs, sweepMs, leaseMs } = Result.getOrThrow(makePolicy(options.policy))
  const broken = [
    {
      field: "attemptMs",
      holds: attemptMs < handlerSeconds * secondMs,
      detail: `Expected less than a function's ${handlerSeconds} s`,
    },
    {
      field: "leaseMs",
      holds: leaseMs > handlerSeconds * secondMs,
      detail: `Expected more than a function's ${handlerSeconds} s`,
    },
    {
      field: "sweepMs",
      holds: sweepMs < sweepSeconds * secondMs,
      detail: `Expected less than a sweep's ${sweepSeconds} s`,
    },
  ].find(({ holds }) => !holds)
  if (broken !== undefined) throw new Refused({ reason: "invalid_input", field: broken.field, detail: broken.detail })
  return { requests: paymentCaptureRequests, outbox }
}

/** Defines the six functions. Nothing is opened or read until one of them runs. */
export const makeFunctions = (options: FunctionsOptions = {}): BookingsFunctions => {
  const { requests, outbox } = checkOptions(options)
  const { database = defaultDatabase, runtime } = options

  const base = bookingsLayer(options)
  const runCatalog = runnerOn(base)
  const runPayments = runnerOn(Layer.provideMerge(lazyStripeLayer, base))
  const runWebhook = runnerOn(Layer.provideMerge(Layer.merge(lazyStripeLayer, lazyStripeWebhooksLayer), base))

  const handler = handlerOptions(options)
  const trigger = { ...handler, database, retry: false }
  const secrets = ["STRIPE_SECRET_KEY"]
  // Stripe calls from the internet. Only a host that says so here has put a load balancer in between.
  const ingressSettings = runtime?.ingressSettings === "ALLOW_INTERNAL_AND_GCLB" ? runtime.ingressSettings : "ALLOW_ALL"
  // A sweep has logged its own failure, and the next one is five minutes away.
  const scheduled = <R>(
    name: ScheduledFunction,
    run: Runner<R | Firestore>,
    sweep: Effect.Effect<unknown, StoreUnavailable, R | Firestore>,
    bound: Array<string>,
  ): ScheduleFunction => {
    const heartbeat = Effect.flatMap(load.heartbeat, ({ recordHeartbeat }) => recordHeartbeat(name))
    const swept = Effect.catchTag(Effect.andThen(sweep, heartbeat), "StoreUnavailable", () => Effect.void)
    return underGlobalOptions(() =>
      onSchedule({ ...handler, schedule: "*/5 * * * *", timeoutSeconds: sweepSeconds, secrets: bound }, () =>
        run(Effect.asVoid(Effect.zip(swept, recordDeployment, { concurrent: true }))),
      ),
    )
  }

  const functions: Omit<BookingsFunctions, "layer"> = {
    // `params.id` garbles "é" and "%20", so it is only for an event that comes with no document.
    paymentsCaptureOnRequest: underGlobalOptions(() =>
      onDocumentCreated({ ...trigger, secrets, document: `${requests}/{id}` as const }, ({ data, params }) =>
        runPayments(
          Effect.flatMap(load.capture, ({ handleCaptureRequest }) =>
            Effect.asVoid(handleCaptureRequest(data?.id ?? params.id)),
          ),
        ),
      ),
    ),
    paymentsCaptureRedrive: scheduled(
      "paymentsCaptureRedrive",
      runPayments,
      Effect.flatMap(load.redrive, ({ redriveCaptures }) => redriveCaptures),
      secrets,
    ),
    paymentsReconcile: scheduled(
      "paymentsReconcile",
      runPayments,
      Effect.flatMap(load.reconcile, ({ reconcilePayments }) => reconcilePayments),
      secrets,
    ),
    stripeWebhook: underGlobalOptions(() =>
      onRequest(
        { ...handler, invoker: "public", ingressSettings, secrets: [...secrets, "STRIPE_WEBHOOK_SECRET"] },
        async (request, response) => {
          const delivery = { rawBody: request.rawBody, signature: request.get("stripe-signature") }
          const answering = Effect.flatMap(load.webhook, ({ answerStripeWebhook }) => answerStripeWebhook(delivery))
          response.sendStatus(await runWebhook(answering).catch(() => 500))
        },
      ),
    ),
    catalogProjectOnOutbox: underGlobalOptions(() =>
      onDocumentCreated({ ...trigger, secrets: [], document: `${outbox}/{id}` as const }, ({ data, params }) => {
        const row: Readonly<Record<string, unknown>> = data?.data() ?? {}
        const event = { id: data?.id ?? params.id, type: row["type"], payload: row["payload"] }
        return runCatalog(
          Effect.flatMap(load.projection, ({ handleOutboxEvent }) => Effect.asVoid(handleOutboxEvent(event))),
        )
      }),
    ),
    catalogSweep: scheduled(
      "catalogSweep",
      runCatalog,
      Effect.flatMap(load.catalogSweep, ({ sweepCatalog }) => sweepCatalog),
      [],
    ),
  }
  // Not enumerable, so that the whole object can be exported as a group of functions.
  return Object.defineProperty(functions, "layer", { value: base }) as BookingsFunctions
}
