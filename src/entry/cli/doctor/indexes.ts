/** Tries a query that needs each index. That takes no more access than the other commands have. */
import * as Effect from "effect/Effect"
import type { Firestore as Database, Query } from "firebase-admin/firestore"
import { StoreUnavailable } from "../../../domain/base/errors.ts"
import { unavailable } from "../../../layers/firestore/admin-driver.ts"
import { type Firestore, useStore } from "../../../services/Firestore.ts"
import { Policy } from "../../../services/Policy.ts"
import { withDeadline } from "../../../support/deadlines.ts"
import { retryTransient } from "../../../support/retries.ts"
import { failed, notChecked, passed, type Site, type Verdict } from "./line.ts"
import { type Index, neededIndexes } from "./queries.ts"
import { unchecked } from "./unchecked.ts"

/**
 * Firestore can serve filters by merging other indexes, but an ordering needs exactly its own. So each field is ordered
 * by, except an array and the fields before it, which can only be filters.
 */
const queryNeeding = (database: Database, { collectionGroup, queryScope, fields }: Index): Query => {
  const arrayAt = fields.findIndex(({ arrayConfig }) => arrayConfig !== undefined)
  return fields.reduce<Query>(
    (query, { fieldPath, order }, at) =>
      at > arrayAt
        ? query.orderBy(fieldPath, order === "DESCENDING" ? "desc" : "asc")
        : query.where(fieldPath, at === arrayAt ? "array-contains" : "==", ""),
    queryScope === "COLLECTION" ? database.collection(collectionGroup) : database.collectionGroup(collectionGroup),
  )
}

type IndexState = "ready" | "building" | "missing"

/** A missing index and one that is being built are both FAILED_PRECONDITION, and only the message tells them apart. */
const stateOf = Effect.fnUntraced(function* (query: Query) {
  const { storeCallMs } = yield* Policy
  return yield* Effect.tryPromise({ try: () => query.select().limit(1).get(), catch: (error) => error }).pipe(
    Effect.as<IndexState>("ready"),
    Effect.catch((error): Effect.Effect<IndexState, StoreUnavailable> => {
      const failure = unavailable(error)
      if (failure.code !== "index_missing") return Effect.fail(failure)
      return Effect.succeed(/currently building|not ready yet/.test(String(error)) ? "building" : "missing")
    }),
    withDeadline(storeCallMs, StoreUnavailable),
    retryTransient,
  )
})

const describe = ({ collectionGroup, fields }: Index): string =>
  `${collectionGroup} (${fields.map(({ fieldPath, order }) => fieldPath + (order === "DESCENDING" ? " descending" : "")).join(", ")})`

const verdictOn = (index: Index, state: IndexState | StoreUnavailable): ReadonlyArray<Verdict> => {
  if (state === "building") return [failed(`${describe(index)} is still being built.`, "Wait until it is ready.")]
  if (state !== "missing") return []
  const remedy =
    index.fields.length === 1
      ? "Remove the fieldOverrides entry that exempts it"
      : "Add it from the package's firestore.indexes.json"
  return [failed(`${describe(index)} is missing.`, `${remedy}, and run firebase deploy --only firestore:indexes.`)]
}

export const checkIndexes = Effect.fnUntraced(function* (
  { isEmulator }: Site,
  database: Database,
  needed: ReadonlyArray<Index> = neededIndexes,
): Effect.fn.Return<ReadonlyArray<Verdict>, never, Firestore> {
  if (isEmulator) return [notChecked("The emulator needs no indexes.", "Run this on the deployed project.")]
  const names: Readonly<Record<string, string | undefined>> = (yield* useStore).collections
  const tried = yield* Effect.forEach(
    needed.map((index) => ({ ...index, collectionGroup: names[index.collectionGroup] ?? index.collectionGroup })),
    (index) =>
      stateOf(queryNeeding(database, index)).pipe(
        Effect.catch(Effect.succeed),
        Effect.map((state) => ({ index, state })),
      ),
    { concurrency: "unbounded" },
  )
  const error = tried.map(({ state }) => state).find((state) => state instanceof StoreUnavailable)
  const verdicts = [
    ...tried.flatMap(({ index, state }) => verdictOn(index, state)),
    ...(error ? [unchecked(error)] : []),
  ]
  return verdicts.length > 0 ? verdicts : [passed(`A query on each of the ${needed.length} indexes was served.`)]
})
