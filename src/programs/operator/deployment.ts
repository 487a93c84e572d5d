import { isDeepStrictEqual } from "node:util"
import * as Effect from "effect/Effect"
import { listings } from "../../domain/catalog/documents.ts"
import type { Refused, StoreUnavailable } from "../../domain/errors.ts"
import { type Deployment, deploymentId, deployments } from "../../domain/operator/deployment.ts"
import { captureRequests, sagas } from "../../domain/payment/documents.ts"
import { type Collection, readable, undecodable } from "../../domain/store/collection.ts"
import { replace } from "../../domain/store/write.ts"
import { Firestore } from "../../services/Firestore.ts"
import { Policy } from "../../services/Policy.ts"
import { withinAttempt } from "../../support/deadlines.ts"
import { log } from "../../support/log.ts"
import { retryOnConflict } from "../../support/retries.ts"
import { commit } from "../shared/commit.ts"
import { allRows } from "../shared/pages.ts"

/** Stores the names and the policy in force, if they are not stored already. Each scheduled function runs it. */
export const recordDeployment: Effect.Effect<void, never, Firestore> = Effect.gen(function* () {
  const store = yield* Firestore
  const { namespace, collections } = store
  const deployment = { namespace, collections, policy: Object.fromEntries<number>(Object.entries(yield* Policy)) }
  const [stored] = yield* store.get(deployments.doc(deploymentId(collections)))
  if (!isDeepStrictEqual(readable(stored), deployment)) yield* commit([replace(stored.ref, deployment)])
}).pipe(
  retryOnConflict,
  withinAttempt,
  Effect.catchTag("StoreUnavailable", ({ code }) => log("Warn", "deployment_not_recorded", { code })),
)

export const readDeployments: Effect.Effect<
  ReadonlyArray<Deployment>,
  Refused<"record_undecodable"> | StoreUnavailable,
  Firestore
> = Firestore.use((store) => allRows(store, { collection: deployments })).pipe(
  Effect.flatMap(
    Effect.forEach((row) => (row._tag === "Found" ? Effect.succeed(row.value) : Effect.fail(undecodable(row)))),
  ),
)

const hasRows = <A>(collection: Collection<A>): Effect.Effect<boolean, StoreUnavailable, Firestore> =>
  Firestore.use((store) => Effect.map(store.query({ collection, limit: 1 }), (rows) => rows.length > 0))

/** Whether there is any listing or payment under the names in use. A mistyped project has none. */
export const hasAnyDocuments: Effect.Effect<boolean, StoreUnavailable, Firestore> = Effect.map(
  Effect.all([hasRows(listings), hasRows(sagas), hasRows(captureRequests)], { concurrency: 3 }),
  (answers) => answers.includes(true),
)
