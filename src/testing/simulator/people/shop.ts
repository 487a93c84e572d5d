/** What the steps of a run about one listing have in common. */
import { isDeepStrictEqual } from "node:util"
import * as Effect from "effect/Effect"
import type { TestServices } from "../../world.ts"
import type { Place } from "../model/evidence.ts"
import { demand } from "../model/rule.ts"
import type { Dice } from "../platform/dice.ts"
import type { Platform } from "../platform/platform.ts"
import { askUntilAnswered } from "./ask.ts"
import type { Offer } from "./sellers.ts"

export interface Shop {
  readonly platform: Platform
  readonly dice: Dice
  readonly offer: Offer
  /** The departure that this step is about. */
  readonly place: Place
  readonly turn: number
}

export type Move = (shop: Shop) => Effect.Effect<unknown>

/** `expected` is a reason for a refusal, or what `read` must give afterwards. */
export const sellerAsks = Effect.fnUntraced(function* (
  platform: Platform,
  program: Effect.Effect<unknown, unknown, TestServices>,
  expected: unknown,
  read: () => unknown,
): Effect.fn.Return<unknown> {
  let refused: string | undefined
  const answer = yield* askUntilAnswered(platform, "seller", program, null, ({ reason }) => (refused = reason))
  const outcome = refused ?? read()
  demand(
    !platform.isFair || isDeepStrictEqual(outcome, expected),
    "an edit does what it says",
    outcome,
    "and not",
    expected,
  )
  return answer
})
