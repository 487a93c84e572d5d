import { describe, expect, it } from "@effect/vitest"
import { Effect, Result } from "effect"
import { slugs } from "../../src/domain/catalog/documents.ts"
import { emit, outbox } from "../../src/domain/store/journal.ts"
import { byId } from "../../src/domain/store/query.ts"
import { sweepCursors } from "../../src/domain/store/sweep-cursor.ts"
import { afterCommit, create, guarded, remove, replace, update } from "../../src/domain/store/write.ts"
import { availabilityOf, captureRequests, Refused } from "../../src/index.ts"
import { allRows } from "../../src/programs/shared/pages.ts"
import { useStore } from "../../src/services/Firestore.ts"

/**
 * What the programs rely on, run unchanged against each store. `fresh` gives an empty one as a layer, with `put` and
 * `read` that go around the service.
 */
export const storeContract = (fresh: () => { layer; put; read }) => {
  const contract = (name: string, body) =>
    it.live(name, () => {
      const { layer, put, read } = fresh()
      const raw = {
        put: (path, data) => Effect.promise(async () => put(path, data)),
        read: (path) => Effect.promise(async () => read(path)),
      }
      return Effect.provide(
        Effect.flatMap(useStore, (store) => Effect.gen(() => body(store, raw))),
        layer,
      )
    })
  const request = (fields = {}) => ({ sagaId: "s", state: "REQUESTED", createdAt: new Date(5000), ...fields })
  const [a, b] = [captureRequests.doc("a"), captureRequests.doc("é%20 b")]
  const conflicts = (commit) => Effect.map(Effect.flip(commit), ({ _tag }) => expect(_tag).toBe("Conflict"))

  describe("reads", () => {
    contract("tell missing, found and undecodable apart, in the order asked for", function* (store, { put }) {
      yield* put("paymentCaptureRequests/a", request())
      yield* put("paymentCaptureRequests/é%20 b", request({ attempts: Number.NaN }))
      expect(yield* store.get(b, captureRequests.doc("c"), a, a)).toMatchObject([
        { _tag: "Undecodable", salvaged: { state: "REQUESTED" } },
        { _tag: "Missing" },
        { _tag: "Found", value: { createdAt: 5000 } },
        { _tag: "Found" },
      ])
      expect(yield* store.get()).toEqual([])
    })

    contract("leave out of a query a document whose field is missing or of another type", function* (store, { put }) {
      const rows = {
        late: request({ createdAt: new Date(9000) }),
        b: request(),
        a: request(),
        early: request({ createdAt: new Date(1) }),
        other: request({ state: "FROZEN" }),
        text: request({ createdAt: "1970" }),
        none: { state: "REQUESTED" },
      }
      for (const [id, row] of Object.entries(rows)) yield* put(`paymentCaptureRequests/${id}`, row)
      const query = {
        collection: captureRequests,
        where: [
          ["state", "==", "REQUESTED"],
          ["createdAt", "<", new Date(9000)],
        ],
        orderBy: "createdAt",
        limit: 2,
      }
      const [first, second] = yield* store.query(query)
      const rest = yield* store.query({ ...query, after: { id: second.ref.id, value: second.data.createdAt } })
      expect([first, second, ...rest].map(({ ref }) => ref.id)).toEqual(["early", "a", "b"])
    })

    contract("page through a subcollection by id", function* (store) {
      const days = availabilityOf("l1")
      const ids = Array.from({ length: 205 }, (_, index) => `d${1000 + index}`)
      yield* store.commit(
        [...ids.map((id) => days.doc(id)), availabilityOf("l2").doc("d9999")].map((ref) =>
          create(ref, { date: "2026-01-01", departures: [] }),
        ),
      )
      const found = yield* allRows(store, { collection: days, where: [[byId, ">=", "d1003"]] })
      expect(found.map(({ ref }) => ref.id)).toEqual(ids.slice(3))
    })
  })

  describe("a commit", () => {
    contract(
      "updates only the fields given, and returns versions that the next commit can depend on",
      function* (store, { put, read }) {
        yield* put("paymentCaptureRequests/a", request({ host: { kept: true } }))
        const [before] = yield* store.get(a)
        const writes = update(before, { attempts: 1 })
        const after = afterCommit(before, { writes, versions: yield* store.commit(writes) })
        yield* store.commit(update(after, { attempts: 2 }))
        expect(yield* read("paymentCaptureRequests/a")).toEqual(request({ host: { kept: true }, attempts: 2 }))
      },
    )

    contract(
      "applies nothing if one document has changed, been deleted or been created",
      function* (store, { put, read }) {
        yield* put("paymentCaptureRequests/a", request())
        const [stale] = yield* store.get(a)
        const bystander = create(slugs.doc("x"), { listingId: "l" })
        yield* put("paymentCaptureRequests/a", request({ attempts: 1 }))
        yield* conflicts(store.commit([bystander, ...update(stale, { attempts: 9 })]))
        yield* conflicts(store.commit([bystander, create(a, { ...request(), createdAt: 0 })]))
        yield* store.commit([remove(a)])
        yield* conflicts(store.commit([bystander, ...update(stale, { attempts: 9 })]))
        expect(yield* read("slugs/x")).toBe(undefined)
        expect(yield* read("paymentCaptureRequests/a")).toBe(undefined)
      },
    )

    contract(
      "can depend on a document that it leaves as it is, or on there being none",
      function* (store, { put, read }) {
        yield* put("paymentCaptureRequests/a", request())
        const [present, absent] = yield* store.get(a, b)
        const guard = (snapshot) => store.commit(guarded([replace(slugs.doc("x"), { listingId: "l" })], snapshot))
        yield* Effect.all([guard(present), guard(present), guard(absent)])
        // Two changes that share a commit may depend on the same documents.
        yield* store.commit(guarded([], present, absent, present, absent))
        expect(yield* read("paymentCaptureRequests/a")).toEqual(request())
        expect((yield* store.get(a))[0].version).toEqual(present.version)

        yield* Effect.all([
          put("paymentCaptureRequests/a", request({ attempts: 1 })),
          put("paymentCaptureRequests/é%20 b", request()),
        ])
        yield* Effect.all([conflicts(guard(present)), conflicts(guard(absent))])
        expect(yield* read("paymentCaptureRequests/é%20 b")).toEqual(request())
      },
    )

    contract(
      "replaces a document whole, and dates an outbox row by the store's clock",
      function* (store, { put, read }) {
        yield* put("slugs/x", { stray: 1 })
        yield* store.commit([replace(slugs.doc("x"), { listingId: "l" }), emit("e", { type: "test", payload: {} }, 0)])
        const [{ value, data }] = yield* store.get(outbox.doc("e"))
        expect(yield* read("slugs/x")).toEqual({ listingId: "l" })
        expect(value.createdAt).toBeGreaterThan(Date.parse("2020-01-01"))

        yield* store.commit([
          replace(sweepCursors.doc("outbox"), { at: 0, afterId: "e", afterCreatedAt: data.createdAt }),
        ])
        const [cursor] = yield* store.get(sweepCursors.doc("outbox"))
        const where = [
          ["type", "in", ["test"]],
          ["createdAt", ">=", new Date(0)],
        ]
        expect(
          yield* store.query({
            collection: outbox,
            where,
            orderBy: "createdAt",
            after: { id: "e", value: cursor.value.afterCreatedAt },
            limit: 1,
          }),
        ).toEqual([])
      },
    )

    contract("has one winner among writers of one version", function* (store, { put }) {
      yield* put("paymentCaptureRequests/a", request())
      const [read] = yield* store.get(a)
      const results = yield* Effect.forEach(
        [1, 2, 3, 4, 5, 6],
        (attempts) => Effect.result(store.commit(update(read, { attempts }))),
        { concurrency: 6 },
      )
      expect(results.filter(Result.isSuccess)).toHaveLength(1)
    })
  })

  describe("a transaction", () => {
    contract("runs its body again after a conflict, and loses no update", function* (store, { put, read }) {
      yield* put("paymentCaptureRequests/a", request({ attempts: 0 }))
      let runs = 0
      const increment = store.transaction((reader) =>
        Effect.gen(function* () {
          const [row] = yield* reader.get(a)
          runs += 1
          yield* Effect.sleep(100)
          return { result: row.value.attempts, writes: update(row, { attempts: row.value.attempts + 1 }) }
        }),
      )
      expect((yield* Effect.replicateEffect(increment, 3, { concurrency: 3 })).toSorted()).toEqual([0, 1, 2])
      expect((yield* read("paymentCaptureRequests/a")).attempts).toBe(3)
      expect(runs > 3).toBe(true)
    })

    contract("depends on what its queries did not find", function* (store) {
      const claimIfNone = (id: string) =>
        store.transaction((reader) =>
          Effect.delay(reader.query({ collection: slugs, limit: 5 }), 1).pipe(
            Effect.tap(Effect.sleep(100)),
            Effect.map((found) => ({
              result: null,
              writes: found.length === 0 ? [create(slugs.doc(id), { listingId: id })] : [],
            })),
          ),
        )
      yield* Effect.forEach(["x", "y"], claimIfNone, { concurrency: 2 })
      expect(yield* store.query({ collection: slugs, limit: 5 })).toHaveLength(1)
    })

    contract(
      "passes on a refusal, a defect or an interruption, runs once, and leaves no lock",
      function* (store, { put }) {
        yield* put("paymentCaptureRequests/a", request())
        let runs = 0
        const ending = (end) => store.transaction((reader) => Effect.andThen(reader.get(a), () => (runs++, end)))
        expect((yield* Effect.flip(ending(Effect.fail(new Refused({ reason: "sold_out" }))))).reason).toBe("sold_out")
        expect(yield* Effect.catchDefect(ending(Effect.die("defect")), Effect.succeed)).toBe("defect")
        expect((yield* Effect.timeoutOption(ending(Effect.never), 1000))._tag).toBe("None")
        const [row] = yield* store.get(a)
        expect(runs).toBe(3)
        expect((yield* store.commit(update(row, { attempts: 1 }))).length).toBe(1)
      },
    )
  })
}
