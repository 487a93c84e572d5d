/** Each scheduled function stores when its sweep last finished, so that `doctor` can tell that it still runs. */
import * as Clock from "effect/Clock"
import * as Effect from "effect/Effect"
import { StoreUnavailable } from "../domain/base/errors.ts"
import { secondMs } from "../domain/base/time.ts"
import { sweepCursors } from "../domain/store/sweep-cursor.ts"
import { replace } from "../domain/store/write.ts"
import { type Firestore, useStore } from "../services/Firestore.ts"
import { withDeadline } from "./deadlines.ts"
import { log } from "./log.ts"

export const scheduledFunctions = ["paymentsCaptureRedrive", "paymentsReconcile", "catalogSweep"] as const
export type ScheduledFunction = (typeof scheduledFunctions)[number]

/** A sweep may leave only ten of its function's seconds, so this write gets five. */
export const recordHeartbeat = (name: ScheduledFunction): Effect.Effect<void, never, Firestore> =>
  Effect.gen(function* () {
    const at = yield* Clock.currentTimeMillis
    yield* (yield* useStore).commit([replace(sweepCursors.doc(name), { at, afterId: null })])
  }).pipe(
    withDeadline(5 * secondMs, StoreUnavailable),
    Effect.catch(() => log("Warn", "sweep_not_recorded", { function: name })),
  )
