/** The Admin SDK against a gRPC server on loopback that fails as told. The emulator cannot be made to. */
import { once } from "node:events"
import { createServer } from "node:http2"
import { expect, it } from "@effect/vitest"
import { Effect } from "effect"
import { initializeApp } from "firebase-admin/app"
import { create } from "../../src/domain/store/write.ts"
import { firestoreLayer } from "../../src/firebase.ts"
import { firestoreLayerFrom, policyLayer, sagas } from "../../src/index.ts"
import { makeAdminDriver } from "../../src/layers/firestore/admin-driver.ts"
import { useStore } from "../../src/services/Firestore.ts"

const against = async (status: number | null, program) => {
  const sessions = []
  const server = createServer()
    .on("session", (session) => sessions.push(session))
    .listen(0, "127.0.0.1")
  server.on("stream", (stream) => {
    stream.on("error", () => {})
    if (status !== null)
      stream.respond({ ":status": 200, "content-type": "application/grpc", "grpc-status": status }, { endStream: true })
  })
  await once(server, "listening")
  process.env.FIRESTORE_EMULATOR_HOST = `127.0.0.1:${server.address().port}`
  const app = initializeApp({ projectId: "demo-failing" }, process.env.FIRESTORE_EMULATOR_HOST)
  const policy = policyLayer({ storeCallMs: status === null ? 100 : 20_000, retryDelayMs: 0 })
  const { code } = await Effect.runPromise(
    Effect.flip(Effect.flatMap(useStore, program)).pipe(Effect.provide([firestoreLayer({ app }), policy])),
  )
  server.unref()
  for (const session of sessions) session.unref()
  return code
}

const slowToFail = (store) =>
  store.transaction((reader) =>
    reader.get(sagas.doc("s")).pipe(
      Effect.tapError(() => Effect.sleep(50)),
      Effect.as({ result: 1, writes: [] }),
    ),
  )

it("a transaction whose first read fails raises no unhandled rejection, however late its body ends", async () => {
  const unhandled = []
  process.on("unhandledRejection", (reason) => unhandled.push(reason))
  expect(await against(7, slowToFail)).toBe("denied")
  await new Promise((resolve) => setTimeout(resolve, 100))
  expect(unhandled).toEqual([])
})

it("a query that needs an index says so", async () => {
  expect(await against(9, (store) => store.query({ collection: sagas, limit: 1 }))).toBe("index_missing")
})

it("a server that never answers meets our deadline, in a read and in a transaction", async () => {
  expect(await against(null, (store) => store.get(sagas.doc("s")))).toBe("timeout")
  expect(await against(null, slowToFail)).toBe("timeout")
})

/** The SDK resends an aborted commit by itself before it reports one, so this stands in for the SDK. */
const commitAnswered = (codes: Array<number>) => {
  const commit = async () => (codes.length > 0 ? Promise.reject({ code: codes.shift() }) : [{ writeTime: "v1" }])
  const driver = makeAdminDriver({ doc: (path) => path, batch: () => ({ create: () => {}, commit }) }, {})
  return Effect.flatMap(useStore, (store) =>
    store.commit([create(sagas.doc("s"), { status: "PENDING", amountMinor: 1, currency: "usd" })]),
  ).pipe(Effect.provide([firestoreLayerFrom(driver, { namespace: "test" }), policyLayer({ retryDelayMs: 0 })]))
}

it.live("an aborted commit is sent again, and is never taken for a document that has changed", () =>
  Effect.gen(function* () {
    const [alreadyExists, aborted] = [6, 10]
    expect(yield* commitAnswered(Array(10).fill(aborted))).toEqual(["v1"])
    expect(yield* Effect.flip(commitAnswered(Array(1000).fill(aborted)))).toMatchObject({ code: "contention" })
    expect(yield* Effect.flip(commitAnswered([aborted, alreadyExists]))).toMatchObject({ _tag: "Conflict" })
  }),
)
