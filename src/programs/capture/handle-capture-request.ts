import * as Clock from "effect/Clock"
import * as Effect from "effect/Effect"
import type { CaptureReport } from "../../domain/payment/capture.ts"
import type { Firestore } from "../../services/Firestore.ts"
import type { Stripe } from "../../services/Stripe.ts"
import { log } from "../../support/log.ts"
import { capturePayment, reportOfError } from "./capture-payment.ts"

/**
 * `capturePayment` as the trigger and the re-drive run it. Every error becomes an outcome, and the outcome is logged.
 */
export const handleCaptureRequest = Effect.fnUntraced(function* (
  requestId: string,
): Effect.fn.Return<CaptureReport, never, Firestore | Stripe> {
  const startedAt = yield* Clock.currentTimeMillis
  const report = yield* Effect.match(capturePayment(requestId), {
    onSuccess: (outcome): CaptureReport => ({ outcome, code: null }),
    onFailure: reportOfError,
  })
  const latencyMs = (yield* Clock.currentTimeMillis) - startedAt
  const level = report.outcome === "FAILED" ? "Error" : report.code === null ? "Info" : "Warn"
  yield* log(level, "capture_attempt", { ...report, requestId, latencyMs })
  return report
})
