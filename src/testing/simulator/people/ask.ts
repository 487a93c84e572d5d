import * as Effect from "effect/Effect"
import * as Result from "effect/Result"
import { Refused } from "../../../domain/base/errors.ts"
import type { TestServices } from "../../world.ts"
import { demand } from "../model/rule.ts"
import type { Asked, Refusal } from "../model/sale.ts"
import type { Platform } from "../platform/platform.ts"

/**
 * Makes a request as a careful host would. After an unknown result it asks again, twice at most, with the same input.
 */
export const askUntilAnswered = Effect.fnUntraced(function* <A, E>(
  platform: Platform,
  kind: string,
  program: Effect.Effect<A, E, TestServices>,
  asked: Asked | null = null,
  onRefusal?: (refusal: Refusal) => void,
): Effect.fn.Return<A | null> {
  for (let tries = 0; tries < 3; tries++) {
    const since = platform.time.now
    const result = yield* platform.request(kind, program, asked)
    if (result !== null && Result.isSuccess(result)) return result.success
    if (result?.failure instanceof Refused) {
      const refusal = result.failure as Refused
      const { reason } = refusal
      platform.count(`refusal: ${reason}`)
      if (asked !== null) platform.count(`${asked.kind} refused: ${reason}`)
      if (platform.isFair) platform.model.traces.afterRefusal(kind, since, reason)
      platform.watch(() => onRefusal?.(refusal))
      break
    }
    demand(!platform.isFair, "a request is answered when nothing is wrong", kind, String(result?.failure))
  }
  return null
})
