/**
 * A path that needs five things to happen in turn is rare when anything can happen. So most seeds draw a theme, one of
 * its openings, and a few of its steps, and leave everything else out.
 */
import type * as Effect from "effect/Effect"
import type { Dice } from "../platform/dice.ts"
import type { Platform } from "../platform/platform.ts"
import { playPayment } from "./payment-run.ts"
import { playShop } from "./shop-run.ts"

/** Commas part the openings, and spaces part the steps. */
type Themes = Readonly<Record<string, readonly [openings: string, steps: string]>>

const ofPayments: Themes = {
  "lost disputes": [
    "dispute lose, dispute-part lose, refund dispute lose-part, refund-platform dispute-part lose, dispute-part prevent, inquiry accept escalate lose",
    "accept recover late-win reverse refund all storm dispute-again lose win remedy",
  ],
  "open disputes": [
    "dispute, dispute-part, inquiry, refund inquiry, dispute-part accept appeal",
    "accept appeal escalate win lose prevent-free reverse any-refund any-cancel storm dashboard",
  ],
  "late wins": [
    "dispute lose recover late-win, dispute-part storm lose late-win, dispute-part reverse win, refund dispute-part lose accept late-win",
    "accept remedy refund all fail reverse dispute-again lose",
  ],
  waivers: [
    "organization-short refund refund day accept accept, organization-short refund day accept refund day accept, organization-short dispute-part lose recover day, organization-short dashboard recover day, organization-short refund day recover",
    "accept recover refund cancel day heal fail give-up reverse all",
  ],
  "failed refunds": [
    "refund fail, all fail, refund refund-platform fail-oldest, cancel fail, storm fail, dashboard-reversed fail, refund fail retry fail",
    "retry give-up paid-elsewhere accept refund all all-platform the-rest too-much fail storm",
  ],
  "changes with refunds": [
    "refund fail change, refund fail drop, change fail, drop fail, refund change, drop the-rest",
    "change drop retry fail the-rest all give-up cancel dashboard-pays",
  ],
  "unexplained refunds": [
    "refund fail dashboard, refund fail dashboard-pays, refund fail dashboard-pays-reversed, refund-refused dashboard-pays, refund-unknown dashboard",
    "explain remedy dashboard dashboard-pays fail retry any-refund storm",
  ],
  "by hand": [
    "dashboard, dashboard reverse, reverse refund, dashboard-reversed, refund-platform dashboard, organization-short refund reverse",
    "reverse reverse-rest dashboard dashboard-rest recover accept refund refund-platform all fail",
  ],
  "stuck refunds": [
    "refund-refused, refunds-down refund day heal, refunds-down refund day heal day, refund-refused day",
    "retry give-up paid-elsewhere remedy refund all day",
  ],
  "refunds beside disputes": [
    "refund-unknown dispute-part lose, refund-refused dispute-part, dispute-part storm lose, refund fail dispute-part lose, dispute storm win, refund-late dispute",
    "day lose win late-win retry give-up paid-elsewhere remedy",
  ],
  "slow money": [
    "platform-short refund day, customer-must-act refund day, reversal-late, refund-late, lose-webhooks refund fail, lose-webhooks dashboard, outage refund",
    "day heal refund fail dashboard reverse cancel dispute-part",
  ],
  captures: [
    "capture-down pay sweeps, capture-refused pay, pay-reviewed, capture-down pay capture, pay-reviewed capture, pay-reviewed capture dashboard, capture-down pay outage release capture, outage pay sweeps",
    "capture lapse release void remedy any-cancel heal dashboard",
  ],
}

const ofShops: Themes = {
  "sell-outs": [
    "sell-out, hold sell-out, buy sell-out, walk-up sell-out",
    "cancel change refund abandon expire capacity walk-up buy day resell",
  ],
  "canceled departures": [
    "storm day day, walk-up storm, buy hold storm, storm open",
    "day open capacity walk-up change storm cancel",
  ],
  "cut-offs": [
    "walk-up later, buy later, walk-up walk-up later, hold later, walk-up late-storm",
    "later walk-up buy change cancel expire",
  ],
  moves: [
    "walk-up walk-up, buy prices, walk-up prices, buy walk-up close",
    "change change prices capacity walk-up cancel",
  ],
  "edits of days": ["walk-up, hold, prices", "day capacity prices close open walk-up buy cancel resell"],
  "pauses and reviews": [
    "pause, edit, payouts, walk-up edit",
    "pause resume edit publish payouts walk-up cancel change day",
  ],
  holds: [
    "hold hold, hold expire hold expire hold expire hold expire hold, hold hold-and-pay",
    "hold hold-and-pay abandon expire sell-out cancel",
  ],
}

export interface Theme {
  readonly name: string
  /** The run has no faults but those of its own steps. */
  readonly isFair: boolean
  readonly play: (platform: Platform) => Effect.Effect<void>
}

/** Null is for a crowd, in which anything can happen and everybody acts at once. */
export const drawTheme = (dice: Dice): Theme | null => {
  if (dice.chance(0.3)) return null
  const [themes, play] = dice.chance(0.6) ? [ofPayments, playPayment] : [ofShops, playShop]
  const [name, [openings, steps]] = dice.pick(Object.entries(themes))
  const opening = dice.pick(openings.split(", ")).split(" ")
  const own = steps.split(" ")
  // One step from any other theme lets themes meet.
  const stray = dice.pick(dice.pick(Object.values(themes))[1].split(" "))
  const chosen = [...Array.from({ length: dice.between(2, 5) }, () => dice.pick(own)), stray]
  return { name, isFair: dice.chance(0.75), play: (platform) => play(platform, opening, chosen) }
}
