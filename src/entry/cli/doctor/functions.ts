/** What the deployed functions have recorded about themselves: when each sweep finished, and the fee. */
import * as Clock from "effect/Clock"
import * as Effect from "effect/Effect"
import type { StoreUnavailable } from "../../../domain/base/errors.ts"
import { minuteMs } from "../../../domain/base/time.ts"
import { readable } from "../../../domain/store/collection.ts"
import { sweepCursors } from "../../../domain/store/sweep-cursor.ts"
import { type Firestore, useStore } from "../../../services/Firestore.ts"
import { Policy } from "../../../services/Policy.ts"
import type { ScheduledFunction } from "../../../support/heartbeat.ts"
import { NamesConfirmed } from "../names.ts"
import { when } from "../text.ts"
import { failed, notChecked, passed, type Site, type Verdict } from "./line.ts"

/** As long as the alerts wait, which is four turns of the schedule. */
const silenceMinutes = 20

export const checkSweep = Effect.fnUntraced(function* (
  { isEmulator }: Site,
  name: ScheduledFunction,
): Effect.fn.Return<Verdict, StoreUnavailable, Firestore> {
  const [heartbeat] = yield* (yield* useStore).get(sweepCursors.doc(name))
  const { at } = readable(heartbeat)
  const now = yield* Clock.currentTimeMillis
  if (at !== undefined && now - at <= silenceMinutes * minuteMs) return passed(`It last finished at ${when(at)}.`)
  if (isEmulator) return notChecked("The emulator fires no schedules.", "Run this on the deployed project.")
  const lookInLog = "look in its log for sweep_failed or configuration_invalid."
  return at === undefined
    ? failed("No finished run is recorded.", `Deploy it and wait five minutes. If this stays, ${lookInLog}`)
    : failed(
        `It last finished at ${when(at)}, over ${silenceMinutes} minutes ago.`,
        `See that its Cloud Scheduler job is not paused, and ${lookInLog}`,
      )
})

/** The command runs under the policy that the functions recorded, so a fee in this shell counts for nothing. */
export const checkFee: Effect.Effect<Verdict> = Effect.gen(function* () {
  if (!(yield* NamesConfirmed))
    return notChecked("The functions have not recorded their settings.", "Run this again once a sweep has run.")
  const { feeBps } = yield* Policy
  if (feeBps === undefined) {
    const remedy = "Set policy.feeBps or PLATFORM_FEE_BPS, and deploy the functions."
    return failed("No fee is stated, so a checkout is refused as fee_not_set.", remedy)
  }
  return passed(`The fee is ${feeBps / 100}%${feeBps === 0 ? ", so Stripe's own fee makes each sale a loss" : ""}.`)
})
