/** Google's emulators, which `npm run test:emulator` has started. */
import { randomUUID } from "node:crypto"
import { readFileSync } from "node:fs"
import { afterAll, beforeAll, expect, vi } from "@effect/vitest"
import { ConfigProvider, Effect, Exit, Layer, Logger, Scope } from "effect"
import { deleteApp, initializeApp } from "firebase-admin/app"
import { getFirestore, Timestamp } from "firebase-admin/firestore"
import { bookingsLayer, stripeLayer, stripeWebhooksLayer } from "../../src/firebase.ts"
import { FakeStripe, serveFakeStripe } from "../../src/testing.ts"

export const emulator = `http://${process.env.FIRESTORE_EMULATOR_HOST}`
if (process.env.FIRESTORE_EMULATOR_HOST === undefined) throw new Error("Run these suites with npm run test:emulator")

/** The project whose documents fire the built functions. */
export const deployedProject = "demo-bookings"

const shape = (collection: string, fields) =>
  [
    collection,
    ...fields
      .map(({ fieldPath, order, arrayConfig }) => `${fieldPath} ${order ?? arrayConfig}`)
      .filter((field) => !field.startsWith("__name__")),
  ].join(", ")
const declared = JSON.parse(readFileSync("firestore.indexes.json", "utf8")).indexes.map(({ collectionGroup, fields }) =>
  shape(collectionGroup, fields),
)

/** The composite indexes that the project's queries so far would need in production. */
export const indexesNeeded = async (projectId: string) => {
  const response = await fetch(
    `${emulator}/emulator/v1/projects/${projectId}:indexUsage?database=projects/${projectId}/databases/(default)`,
  )
  expect(response.status).toBe(200)
  const { reports = [] } = await response.json()
  return reports.map(({ index }) => shape(/collectionGroups\/([^/]+)/.exec(index.name)[1], index.fields))
}

export const indexesLacking = async (projectId: string) =>
  (await indexesNeeded(projectId)).filter((index) => !declared.includes(index))

const opened = []
afterAll(async () => {
  const lacking = await Promise.all(
    opened.filter(({ checkIndexes }) => checkIndexes).map(({ projectId }) => indexesLacking(projectId)),
  )
  await Promise.all(opened.map(({ app }) => deleteApp(app)))
  expect(lacking.flat(), "firestore.indexes.json lacks these").toEqual([])
})

const withDates = (data) =>
  data &&
  Object.fromEntries(
    Object.entries(data).map(([field, value]) => [field, value instanceof Timestamp ? value.toDate() : value]),
  )

/**
 * A project on the emulator: by default a new one, where no trigger fires. Its queries' indexes are checked at the end.
 */
export const project = ({ projectId = `demo-${randomUUID().slice(0, 8)}`, checkIndexes = true, ...options } = {}) => {
  const app = initializeApp({ projectId }, randomUUID())
  const database = getFirestore(app, options.database ?? "(default)")
  const env = {
    STRIPE_API_URL: process.env.STRIPE_API_URL,
    STRIPE_SECRET_KEY: "sk_test_fake",
    STRIPE_WEBHOOK_SECRET: "whsec_fake",
    PLATFORM_FEE_BPS: " 1000 ",
  }
  const host = Layer.merge(ConfigProvider.layer(ConfigProvider.fromEnv({ env })), Logger.layer([]))
  const layer = Layer.provideMerge(
    Layer.merge(stripeLayer, stripeWebhooksLayer),
    bookingsLayer({ ...options, app, layer: host }),
  )
  opened.push({ app, projectId, checkIndexes })
  return {
    projectId,
    app,
    database,
    env,
    layer,
    /** Each call builds the layers anew, as another instance of a function would. */
    run: (program) => Effect.runPromise(Effect.provide(program, layer)),
    clear: () =>
      fetch(`${emulator}/emulator/v1/projects/${projectId}/databases/(default)/documents`, { method: "DELETE" }),
    put: (path: string, data) => database.doc(path).set(data),
    read: async (path: string) => withDates((await database.doc(path).get()).data()),
    list: async (collection: string) =>
      (await database.collection(collection).get()).docs.map((each) => ({ id: each.id, ...withDates(each.data()) })),
  }
}

/** The fake, served for this file's tests at the address that the functions were given. */
export const servedStripe = () => {
  const stripe = new FakeStripe(Date.now)
  const scope = Scope.makeUnsafe()
  beforeAll(() =>
    Effect.runPromise(
      Scope.provide(serveFakeStripe(stripe, { port: Number(new URL(process.env.STRIPE_API_URL).port) }), scope),
    ),
  )
  afterAll(() => Effect.runPromise(Scope.close(scope, Exit.void)))
  return stripe
}

const functionUrl = (name: string) => `${process.env.FUNCTIONS_ORIGIN}/${deployedProject}/us-west4/${name}`

export const postWebhook = async ({ rawBody, signature }) =>
  (
    await fetch(functionUrl("stripeWebhook"), {
      method: "POST",
      body: rawBody,
      headers: { "content-type": "application/json", "stripe-signature": signature },
    })
  ).status

/** Delivers the fake's waiting events over HTTP. */
export const postWebhooks = async (stripe) => {
  for (const event of stripe.events.splice(0)) expect(await postWebhook(stripe.sign(event))).toBe(200)
}

/** Polls for at most the 15 s in which a trigger must have done its work. */
export const within15s = (read: () => Promise<unknown>, expected) =>
  vi.waitFor(async () => expect(await read()).toMatchObject(expected), { timeout: 15_000, interval: 50 })

const encoded = (value) => Buffer.from(JSON.stringify(value)).toString("base64url")

/** The header of a signed-in user. The emulators accept a token that is not signed. */
export const bearer = (claims) => ({
  authorization: `Bearer ${encoded({ alg: "none", typ: "JWT" })}.${encoded({ user_id: claims.sub, ...claims })}.`,
})

/** Calls one of the example's callables as a browser would, and gives its result or its error. */
export const call = async (name: string, claims, data) => {
  const headers = { "content-type": "application/json", ...(claims && bearer(claims)) }
  const response = await fetch(functionUrl(name), { method: "POST", headers, body: JSON.stringify({ data }) })
  const { result, error } = await response.json()
  return result ?? error
}
