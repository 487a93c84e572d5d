import { isDeepStrictEqual } from "node:util"
import * as Effect from "effect/Effect"
import { deploymentId, deployments } from "../../domain/operator/deployment.ts"
import { readable } from "../../domain/store/collection.ts"
import { replace } from "../../domain/store/write.ts"
import { type Firestore, useStore } from "../../services/Firestore.ts"
import { Policy } from "../../services/Policy.ts"
import { withinAttempt } from "../../support/deadlines.ts"
import { log } from "../../support/log.ts"
import { retryOnConflict } from "../../support/retries.ts"
import { commit } from "../shared/commit.ts"

/** Stores the names and the policy in force, if they are not stored already. Each scheduled function runs it. */
export const recordDeployment: Effect.Effect<void, never, Firestore> = Effect.gen(function* () {
  const store = yield* useStore
  const { namespace, collections } = store
  const deployment = { namespace, collections, policy: Object.fromEntries<number>(Object.entries(yield* Policy)) }
  const [stored] = yield* store.get(deployments.doc(deploymentId(collections)))
  if (!isDeepStrictEqual(readable(stored), deployment)) yield* commit([replace(stored.ref, deployment)])
}).pipe(
  retryOnConflict,
  withinAttempt,
  Effect.catchTag("StoreUnavailable", ({ code }) => log("Warn", "deployment_not_recorded", { code })),
)
