/** What every measure stands on: projects on the emulator, the fake Stripe on a socket, and instances to time. */
import { fork } from "node:child_process"
import { randomUUID } from "node:crypto"
import { once } from "node:events"
import * as Effect from "effect/Effect"
import * as Scope from "effect/Scope"
import { initializeApp } from "firebase-admin/app"
import { getFirestore } from "firebase-admin/firestore"
import { Network } from "../src/layers/network.ts"
import { FakeStripe, serveFakeStripe } from "../src/testing.ts"
import { dateAfter, departure, listing, organization } from "../test/support/seeds.ts"

export const stripe = new FakeStripe(Date.now)
/** How long Stripe takes to answer, and when each call arrived. */
export const wire = { latencyMs: 0, arrivals: [] }

const network = (_call, act) =>
  Effect.suspend(() => {
    wire.arrivals.push(performance.now())
    return wire.latencyMs === 0 ? Effect.sync(act) : Effect.delay(Effect.sync(act), wire.latencyMs)
  })
await Effect.runPromise(
  serveFakeStripe(stripe, { port: Number(new URL(process.env.STRIPE_API_URL).port) }).pipe(
    Effect.provideService(Network, network),
    Scope.provide(Scope.makeUnsafe()),
  ),
)

const modules = { product: "functions/lib/index.js", baseline: "bench/baseline.js" }
export const sides = Object.keys(modules)

export const newProject = () => {
  const projectId = `demo-${randomUUID().slice(0, 8)}`
  const database = getFirestore(initializeApp({ projectId }, projectId))
  return {
    database,
    /** Calls `fill` with a `put`, and commits what it was given. */
    seed: async (fill) => {
      const documents = []
      await fill((path, data) => documents.push([path, data]))
      while (documents.length > 0)
        await documents
          .splice(0, 500)
          .reduce((batch, [path, data]) => batch.set(database.doc(path), data), database.batch())
          .commit()
    },
    count: async (collection: string, ...where) =>
      (
        await (where.length > 0 ? database.collection(collection).where(...where) : database.collection(collection))
          .count()
          .get()
      ).data().count,
    clear: () =>
      fetch(
        `http://${process.env.FIRESTORE_EMULATOR_HOST}/emulator/v1/projects/${projectId}/databases/(default)/documents`,
        { method: "DELETE" },
      ),
    /** `module` is a side's name or a path. `host` is where the instance finds Firestore. */
    start: (
      module: string,
      { execArgv = [], host = process.env.FIRESTORE_EMULATOR_HOST, onCreated = () => {} } = {},
    ) => {
      const env = {
        ...process.env,
        FIRESTORE_EMULATOR_HOST: host,
        GCLOUD_PROJECT: projectId,
        FIREBASE_CONFIG: JSON.stringify({ projectId }),
        STRIPE_SECRET_KEY: stripe.secretKey,
        STRIPE_WEBHOOK_SECRET: stripe.webhookSecret,
        PLATFORM_FEE_BPS: "1000",
      }
      const child = fork("bench/instance.js", [modules[module] ?? module], {
        env,
        execArgv,
        stdio: ["ignore", "ignore", "inherit", "ipc"],
      })
      const died = once(child, "exit").then(([code]) => ({ code }))
      const waiting = []
      child.on("message", (reply) => (reply.created ? onCreated(reply.created) : waiting[reply.number](reply)))
      return {
        run: async (jobs, { isMetered = false, mayFail = false } = {}) => {
          child.send({ number: waiting.length, jobs: [jobs].flat(), isMetered })
          const reply = await Promise.race([new Promise((resolve) => waiting.push(resolve)), died])
          if (reply.errors === undefined || (reply.errors.length > 0 && !mayFail))
            throw new Error(`${module} failed: ${JSON.stringify(reply)}`)
          return reply
        },
        stop: () => (child.kill("SIGKILL"), died),
      }
    },
  }
}

export const tomorrow = dateAfter(Date.now(), 1)

export const putTour = (put, id: string, days: number, fields = {}) => {
  put("organizations/org", organization)
  put(`listings/${id}`, listing({ slug: id }))
  for (let day = 1; day <= days; day++) {
    const date = dateAfter(Date.now(), day)
    put(`listings/${id}/availability/${date}`, { date, departures: [departure(fields)] })
  }
}

/** Stores an outbox row, and returns the job that delivers it. */
export const putEvent = (put, type: string, listingId: string) => {
  const [id, fields] = [randomUUID(), { type, payload: { listingId, slug: listingId } }]
  put(`outbox/${id}`, { ...fields, createdAt: new Date(Date.now() - 600_000) })
  return { name: "catalogProjectOnOutbox", id, fields }
}

export const median = (values: Array<number>) => values.toSorted((a, b) => a - b)[values.length >> 1]

/** Takes samples from the two sides by turns, changing which goes first, and returns the medians in milliseconds. */
export const alternate = async (count: number, sample: (side: string) => Promise<number>) => {
  const samples = { product: [], baseline: [] }
  for (let round = 0; round < count; round++) {
    for (const side of round % 2 === 0 ? sides : sides.toReversed()) samples[side].push(await sample(side))
  }
  return { product: median(samples.product), baseline: median(samples.baseline) }
}

export const ratio = ({ product, baseline }) =>
  `${(product / baseline).toFixed(2)}x (${product.toFixed(1)} ms against ${baseline.toFixed(1)} ms)`

export { insist } from "./insist.ts"

export const seconds = (ms: number) => `${(ms / 1000).toFixed(1)} s`
