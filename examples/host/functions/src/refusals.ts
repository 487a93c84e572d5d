/** The ways in which the host itself says no. */
import * as Effect from "effect/Effect"
import { HttpsError } from "firebase-functions/https"

export const forbidden: Effect.Effect<never, HttpsError> = Effect.failSync(
  () => new HttpsError("permission-denied", "Not yours"),
)

/** The page has a sentence for each reason, as it has for the package's. */
export const againstTerms = (reason: "too_late_to_move"): Effect.Effect<never, HttpsError> =>
  Effect.fail(new HttpsError("failed-precondition", "The terms do not allow that", { reason }))
