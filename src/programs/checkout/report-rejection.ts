import * as Effect from "effect/Effect"
import { type Rejection, rejectionRef, rejectionWrites } from "../../domain/operator/rejection.ts"
import { audited } from "../../domain/store/journal.ts"
import { type Firestore, useStore } from "../../services/Firestore.ts"
import { log } from "../../support/log.ts"
import { retryOnConflict } from "../../support/retries.ts"
import { commit, newStamp } from "../shared/commit.ts"

const record = Effect.fnUntraced(function* (sagaId: string, rejection: Rejection) {
  const store = yield* useStore
  const [stored] = yield* store.get(rejectionRef(rejection))
  const stamp = yield* newStamp
  const row = { action: "checkoutRejected", sagaId, listingId: rejection.listingId, reason: rejection.code }
  yield* commit([...rejectionWrites(stored, rejection, stamp), audited(stamp, row)])
}, retryOnConflict)

/**
 * Logs and signals that a checkout's intent cannot be created. A failure of the store is dropped, because the
 * caller needs to hear the reason, and the listing's next checkout will raise the signal.
 */
export const reportRejection = (sagaId: string, rejection: Rejection): Effect.Effect<void, never, Firestore> =>
  Effect.andThen(log("Warn", "checkout_rejected", { sagaId, ...rejection }), Effect.ignore(record(sagaId, rejection)))
