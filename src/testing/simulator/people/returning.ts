/** Customers who start more than one checkout on a listing. */
import * as Effect from "effect/Effect"
import { minuteMs } from "../../../domain/base/time.ts"
import type { Wish } from "../model/sale.ts"
import type { Platform } from "../platform/platform.ts"
import { type Bought, buy, buyTogether } from "./buyers.ts"

export type Afterwards = (bought: Bought) => Effect.Effect<void>

/** Orders in two tabs, at one moment or one soon after the other, and goes on with each that is given seats. */
export const inTwoTabs = Effect.fnUntraced(function* (
  platform: Platform,
  drawWish: () => Wish,
  afterwards: Afterwards,
): Effect.fn.Return<void> {
  const [dice, { weather }] = [platform.diceOf("tabs"), platform]
  const wishes = new Map(["tabs/1", "tabs/2"].map((name) => [name, drawWish()]))
  const gapMs = dice.pick([0, 10 * weather.slowestCallMs, 30 * weather.slowestCallMs, 8 * minuteMs, 8 * minuteMs])
  const inTab = ([name, wish]: readonly [string, Wish], index: number) =>
    Effect.flatMap(Effect.delay(buy(platform, name, wish), index * dice.between(gapMs / 2, gapMs)), (bought) =>
      bought === null ? Effect.void : afterwards(bought),
    )
  if (dice.chance(0.15)) yield* Effect.forEach(yield* buyTogether(platform, wishes), afterwards, { concurrency: 2 })
  else yield* Effect.forEach(wishes, inTab, { concurrency: 2 })
})

/** Holds seats again and again, mostly for as long as a hold lasts, and seldom pays. */
export const hoard = Effect.fnUntraced(function* (
  platform: Platform,
  wish: Wish,
  afterwards: Afterwards,
): Effect.fn.Return<void> {
  const [dice, { policy }] = [platform.diceOf("hoarder"), platform]
  const holdMs = Math.min(policy.holdMs, 15 * minuteMs)
  for (let times = 1; times <= 7; times++) {
    const bought = yield* buy(platform, `hoarder/${times}`, { ...wish, payment: "card" })
    if (bought === null) return
    if (dice.chance(0.1)) yield* afterwards(bought)
    yield* Effect.sleep(dice.chance(0.8) ? holdMs : dice.between(0, holdMs))
  }
})
