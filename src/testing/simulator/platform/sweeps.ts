import * as Effect from "effect/Effect"
import { minuteMs } from "../../../domain/base/time.ts"
import type { Platform, ScheduleName } from "./platform.ts"

/** Fires the schedules after a gap, and lets them finish. Schedules may always be late, so idle ones are left out. */
export const sweepAfter = Effect.fnUntraced(function* (
  platform: Platform,
  gapMs: number,
  ...names: ReadonlyArray<ScheduleName>
): Effect.fn.Return<void> {
  yield* Effect.sleep(gapMs)
  platform.fire(...names)
  yield* Effect.sleep(minuteMs + 200 * platform.policy.sweepSpacingMs)
})
