import * as Effect from "effect/Effect"
import type { StoreUnavailable } from "../../domain/errors.ts"
import { captureRequests } from "../../domain/payments/documents.ts"
import { Firestore } from "../../services/Firestore.ts"
import { Policy } from "../../services/Policy.ts"
import type { Stripe } from "../../services/Stripe.ts"
import { eachPage, pageSize } from "../shared/pages.ts"
import { type Counts, sweeping } from "../shared/sweep.ts"
import { handleCaptureRequest } from "./outcome.ts"

/** Runs the capture handler again for each request that its trigger left open: oldest first, and once each. */
export const redriveCaptures: Effect.Effect<Counts, StoreUnavailable, Firestore | Stripe> = sweeping(
  "redriveCaptures",
  { callsStripe: true },
  Effect.fn("redriveCaptures")(function* (sweep) {
    const { triggerGraceMs } = yield* Policy
    yield* eachPage(
      yield* Firestore,
      {
        collection: captureRequests,
        where: [
          ["state", "==", "REQUESTED"],
          ["createdAt", "<", new Date(sweep.startedAt - triggerGraceMs)],
        ],
        orderBy: "createdAt",
        limit: pageSize,
      },
      (page) =>
        sweep
          .run(page, ({ ref }) => Effect.map(handleCaptureRequest(ref.id), ({ outcome }) => outcome))
          .pipe(Effect.andThen(sweep.hasTime)),
    )
  }),
)
