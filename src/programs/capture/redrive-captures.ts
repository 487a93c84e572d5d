import * as Effect from "effect/Effect"
import type { StoreUnavailable } from "../../domain/base/errors.ts"
import { captureRequests } from "../../domain/payment/documents.ts"
import type { Counts } from "../../domain/store/sweep-cursor.ts"
import { type Firestore, useStore } from "../../services/Firestore.ts"
import { Policy } from "../../services/Policy.ts"
import type { Stripe } from "../../services/Stripe.ts"
import { awaitTurn } from "../shared/pace.ts"
import { pageSize, pagesOf } from "../shared/pages.ts"
import { sweeping } from "../shared/sweep.ts"
import { handleCaptureRequest } from "./handle-capture-request.ts"

/**
 * Runs the capture handler again for each request that its trigger left open, oldest first. The trigger is never
 * retried by Firebase, so this is what heals an outage or a worker that was killed.
 *
 * @example
 * const counts = yield* redriveCaptures // { CAPTURED: 3, PROVIDER_UNAVAILABLE: 1 }
 */
export const redriveCaptures: Effect.Effect<Counts, StoreUnavailable, Firestore | Stripe> = sweeping(
  "redriveCaptures",
  Effect.fnUntraced(function* (sweep) {
    const { triggerGraceMs } = yield* Policy
    const open = pagesOf(yield* useStore, {
      collection: captureRequests,
      where: [
        ["state", "==", "REQUESTED"],
        ["createdAt", "<", new Date(sweep.startedAt - triggerGraceMs)],
      ],
      orderBy: "createdAt",
      limit: pageSize,
    })
    yield* sweep.runPages(
      open,
      ({ ref }) => Effect.map(handleCaptureRequest(ref.id), ({ outcome }) => outcome),
      () => awaitTurn(1),
    )
  }),
)
