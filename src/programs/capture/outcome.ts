import * as Clock from "effect/Clock"
import * as Effect from "effect/Effect"
import type { CaptureOutcome } from "../../domain/payments/documents.ts"
import type { Firestore } from "../../services/Firestore.ts"
import { log } from "../../services/log.ts"
import type { Stripe } from "../../services/Stripe.ts"
import { capturePayment } from "./capture-payment.ts"

/** FAILED is no outcome of the handler's: the store could not record one, and the re-drive will come back. */
export type CaptureReport = { readonly outcome: CaptureOutcome | "FAILED"; readonly code: string | null }

const report = (outcome: CaptureReport["outcome"], code: string | null = null): Effect.Effect<CaptureReport> =>
  Effect.succeed({ outcome, code })

/** `capturePayment` as the trigger and the re-drive run it: every failure folded into an outcome, and logged. */
export const handleCaptureRequest: (requestId: string) => Effect.Effect<CaptureReport, never, Firestore | Stripe> =
  Effect.fnUntraced(function* (requestId) {
    const startedAt = yield* Clock.currentTimeMillis
    const result = yield* capturePayment(requestId).pipe(
      Effect.flatMap((outcome) => report(outcome)),
      Effect.catchTags({
        LeaseBusy: () => report("LEASE_BUSY"),
        Refused: ({ reason }) => report("FROZEN", reason),
        ProviderUnavailable: ({ code, stalled }) => report(stalled === true ? "STALLED" : "PROVIDER_UNAVAILABLE", code),
        StoreUnavailable: ({ code }) => report("FAILED", code),
      }),
    )
    const latencyMs = (yield* Clock.currentTimeMillis) - startedAt
    const level = result.outcome === "FAILED" ? "Error" : result.code === null ? "Info" : "Warn"
    yield* log(level, "capture_attempt", { ...result, requestId, latencyMs })
    return result
  })
