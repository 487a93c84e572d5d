/**
 * A path that needs five things to happen in turn is rare when anything can happen. So most seeds take a theme, one of
 * its openings, and a few of its steps, and leave everything else out.
 */
import type * as Effect from "effect/Effect"
import type { Dice } from "../platform/dice.ts"
import type { Platform } from "../platform/platform.ts"
import { playPayment } from "./payment-run.ts"
import { playShop } from "./shop-run.ts"

/** Commas part the openings, and spaces part the steps. `a|b` gives one opening with each. */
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
    "refund fail, all fail, refund refund-platform fail-oldest too-much, cancel fail, storm fail, dashboard-reversed fail, refund fail retry fail",
    "retry give-up paid-elsewhere accept refund all all-platform the-rest too-much fail storm",
  ],
  "changes with refunds": [
    "refund fail change, refund fail drop, change fail, drop fail, refund change, drop the-rest, change change, leaving change depart any-change",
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
    "refund-refused retry|give-up|paid-elsewhere, refund fail refund-refused retry-all, refunds-down refund day heal retry, refunds-down refund day heal day give-up|paid-elsewhere, refunds-down refund attempts give-up, refunds-down refund attempts paid-elsewhere heal day paid-elsewhere",
    "retry give-up paid-elsewhere remedy refund all day",
  ],
  "refunds beside disputes": [
    "refund-unknown dispute-part lose, refund-refused dispute-part, dispute-part storm lose, refund fail dispute-part lose, dispute storm win, refund-late dispute",
    "day lose win late-win retry give-up paid-elsewhere remedy",
  ],
  "slow money": [
    "platform-short refund day, customer-must-act refund day, reversal-late, refund-late, lose-webhooks refund fail, lose-webhooks dashboard, outage refund, lose-webhooks sagas-jammed|refunds-jammed dashboard reconcile reconcile",
    "day heal refund fail dashboard reverse cancel dispute-part",
  ],
  "stuck captures": [
    "capture-down pay sweeps heal retry|by-cancel|by-release, capture-refused pay heal retry|by-cancel|by-release, pay-reviewed retry|by-cancel|by-release, leaving capture-down pay sweeps heal retry|by-cancel|by-release, capture-down pay hours heal retry|by-cancel|by-release, echoes pay, echoes pay-reviewed",
    "capture-all lapse release void remedy any-cancel",
  ],
  "captures across the departure": [
    "leaving capture-down pay nudge|walk-away depart heal redrive, leaving pay-reviewed depart approve|walk-away|nudge, leaving capture-refused pay depart heal retry-all, leaving deaf pay depart heal reconcile",
    "nudge retry-all redrive reconcile approve walk-away remedy",
  ],
  "captures by hand": [
    "pay-reviewed capture-part accept|by-refund|by-release, capture-down pay deaf capture-all dashboard heal accept|by-refund|by-release, capture-down pay outage release capture-all heal accept|by-refund, capture-down pay deaf capture-all|lapse redrive",
    "release remedy any-cancel any-refund dashboard fail reconcile",
  ],
}

const ofShops: Themes = {
  "sell-outs": [
    "sell-out, hold sell-out, buy sell-out, walk-up sell-out",
    "cancel change refund abandon expire capacity walk-up buy day resell",
  ],
  "canceled departures": [
    "storm day day, walk-up storm, buy hold storm, walk-up walk-up walk-up gale",
    "day open capacity walk-up change storm cancel",
  ],
  "cut-offs": [
    "pair later move|cancel, pair move later move, buy later, hold later, walk-up late-storm",
    "later walk-up buy change cancel expire",
  ],
  moves: [
    "pair dearer-elsewhere|full-elsewhere move, pair drop, pair move, least-two pair drop, buy walk-up close, pair there-and-back, buy there-and-back",
    "change move drop prices capacity walk-up cancel",
  ],
  "edits of days": [
    "walk-up day capacity, hold day day, prices day",
    "day capacity prices close open walk-up buy cancel resell",
  ],
  "pauses and reviews": [
    "pause wander, edit wander, payouts off-sale resume wander, walk-up edit, walk-up redefine stale-edit, prices later redefine redefine",
    "redefine stale-edit rival wander pause resume edit publish payouts walk-up cancel change day",
  ],
  "failing sweeps": [
    "jam capacity sweep prices sweep, walk-up jam pause sweep sweep unjam, walk-up round",
    "sweep unjam jam capacity walk-up edit",
  ],
  holds: [
    "hold hold, hold expire hold expire hold expire hold expire hold, hold hold-and-pay hold-and-pay, hold expire hold expire hold expire hold expire tomorrow hold, hold expire hold-and-pay hold expire hold-and-pay hold",
    "hold hold-and-pay abandon expire sell-out cancel",
  ],
}

/** Each of these openings goes straight to what it is about, so it is dealt half as often as a shop's others. */
const ofCorners: Themes = {
  "half-finished work": [
    "pair half-storm move|drop|cancel, hold half-storm pay, half-hold hold|storm, buy half-cancel|half-change storm",
    "move drop change cancel refund pay hold open day storm abandon half-storm half-hold half-refund half-abandon",
  ],
  "changes under a customer": [
    "hold close-booked|off-sale|edit pay, pair retype dearer-elsewhere move move, pair retype retype move, roam",
    "pay hold prices retype move drop resume wander",
  ],
  "many pages": [
    "long-season book-last price-last redefine redefine redefine, many-listings round, coach-party",
    "sell-out close redefine capacity prices walk-up",
  ],
  "other listings": ["whole-units, rejected, deleted, draft, two-listings", "walk-up wander"],
}

export interface Theme {
  readonly name: string
  /** The run has no faults but those of its own steps. */
  readonly isFair: boolean
  readonly play: (platform: Platform) => Effect.Effect<void>
}

const expand = (opening: string): ReadonlyArray<string> => {
  const choice = /\S+\|\S+/.exec(opening)?.[0]
  return choice === undefined ? [opening] : choice.split("|").map((step) => opening.replace(choice, step))
}

const cardsOf = (themes: Themes, play: typeof playShop) =>
  Object.entries(themes).flatMap(([name, [openings, steps]]) =>
    openings
      .split(", ")
      .flatMap(expand)
      .map((opening) => ({ name, opening, steps, themes, play })),
  )

/** The seeds take the openings in turn, since chance would leave some out of a short campaign. */
const deck = [
  ...cardsOf(ofPayments, playPayment),
  ...cardsOf(ofShops, playShop),
  ...cardsOf(ofShops, playShop),
  ...cardsOf(ofCorners, playShop),
]

/** It is a prime, so that neighbouring seeds have different themes and every opening still has its turn. */
const stride = 1009

/** Every fourth seed has no theme, but a crowd, in which anything can happen and everybody acts at once. */
export const drawTheme = (seed: number, dice: Dice): Theme | null => {
  const card = deck[((seed - Math.ceil(seed / 4)) * stride) % deck.length]
  if (seed % 4 === 0 || card === undefined) return null
  const { name, opening, steps, themes, play } = card
  // One step from any other theme lets themes meet.
  const stray = dice.pick(dice.pick(Object.values(themes))[1].split(" "))
  const chosen = [...Array.from({ length: dice.between(2, 5) }, () => dice.pick(steps.split(" "))), stray]
  // Crowds put captures under every fault, and here a fault would only spoil the opening.
  return {
    name,
    isFair: dice.chance(0.85) || /captures|sweeps|half|pages|other/.test(name),
    play: (platform) => play(platform, opening.split(" "), chosen),
  }
}
