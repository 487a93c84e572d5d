/** What can happen to one paid booking. The explorer puts these steps in every order, and the themes draw from them. */
import * as Effect from "effect/Effect"
import * as Result from "effect/Result"
import { hourMs, minuteMs } from "../../../domain/base/time.ts"
import type { FakeDispute } from "../../../layers/stripe/fake/objects.ts"
import { inspectCheckout } from "../../../programs/operator/inspect-checkout.ts"
import { type Books, isOpen, isWaiting, lossOf } from "../model/books.ts"
import type { Meaning } from "../model/ledger.ts"
import type { Asked, ModelSale } from "../model/sale.ts"
import type { Dice } from "../platform/dice.ts"
import type { Deed, Platform } from "../platform/platform.ts"
import { sweepAfter } from "../platform/sweeps.ts"
import { calm, type Weather } from "../platform/weather.ts"
import { buy } from "./buyers.ts"
import { dashboardRefund, failures, openings, reversalByHand, turns, verdicts } from "./deeds.ts"
import { hostAsks, hostCallsOff } from "./host.ts"
import { remediesFor, runCommand } from "./operator.ts"
import { openListing } from "./sellers.ts"

/** The steps are this far apart. */
export const gapMs: number = 10 * minuteMs

export interface Scene {
  readonly platform: Platform
  readonly sale: ModelSale
  readonly intentId: string
  /** It is null in the explorer, where each step has its usual amount and takes the first problem that it can. */
  readonly dice: Dice | null
  /** The weather between the steps' own faults. */
  readonly weather: Weather
}

/** An unpaid checkout of 4000, for two seats on the given departure of the timetable. */
export const openScene = Effect.fnUntraced(function* (
  platform: Platform,
  dice: Dice | null,
  departure: number = 1,
): Effect.fn.Return<Scene> {
  const [listingId, schedule] = ["tour1", platform.calendar.timetable.slice(departure)]
  yield* openListing(platform, { listingId, hasTickets: false, capacity: 5, schedule, isEstablished: true })
  const [{ weather }, when = { date: "", startTime: "" }] = [platform, schedule[0]]
  platform.weather = calm
  const bought = yield* buy(platform, "buyer-1", { listingId, ...when, tickets: { standard: 2 }, payment: "card" })
  platform.weather = weather
  const sale = platform.model.sales.get(bought?.sagaId ?? "")
  if (sale === undefined) throw new RangeError("The scene has no checkout")
  return { platform, sale, intentId: bought?.paymentIntentId ?? "", dice, weather }
})

export const pay = ({ platform, intentId }: Scene, review: boolean = false): boolean =>
  platform.atStripe("customer", "pays", (stripe) => stripe.authorize(intentId, { review }))

/** What the steps' conditions may ask about. They only save time, by leaving out steps that could do nothing. */
interface Situation {
  readonly books: Books
  readonly owed: number
  readonly left: number
  /** How many refunds have not failed. */
  readonly live: number
  readonly dispute: FakeDispute | undefined
  readonly hasFault: boolean
  readonly isLive: boolean
  readonly hasProblem: boolean
  readonly isUnfinished: boolean
}

export const situationOf = ({ platform, sale, intentId, weather }: Scene): Situation => {
  const [{ stripe, model }, { ledger }] = [platform, sale.payment]
  const books = stripe.intent(intentId)
  if (books === undefined) throw new RangeError("The scene has no intent")
  const owed = ledger.owedToCustomer(books)
  return {
    books,
    owed,
    left: ledger.roomIn(books) - owed,
    live: books.refunds.filter((each) => each.status !== "failed").length,
    dispute: books.disputes.at(-1),
    hasFault: platform.weather !== weather || stripe.shortAccounts.size > 0 || stripe.isPlatformShort,
    isLive: sale.status === "CONFIRMED",
    hasProblem: model.evidence.read("paymentIncidents", sale.id)?.open === true,
    isUnfinished:
      model.evidence.read("paymentSagas", sale.id)?.nextCheckAt instanceof Date || books.refunds.some(isWaiting),
  }
}

/** It gives false if it did nothing. */
type Play = (scene: Scene) => Effect.Effect<boolean>
type When = (situation: Situation) => boolean

export interface Step {
  readonly when: When
  readonly play: Play
  readonly isFault?: boolean
  /** It sets nothing going, so there is nothing to wait for. */
  readonly isInstant?: boolean
  /** It matters only for what comes after it. */
  readonly needsSequel?: boolean
}

export const step = (when: When, play: Play): Step => ({ when, play })

/** Equal amounts are the likeliest to be confused, and odd ones show up rounding. */
const amountIn = ({ dice }: Scene, usual: number = 1000): number =>
  dice === null || dice.chance(0.5) ? usual : dice.pick([333, 500, 1999, dice.between(1, 2500)])

export const asks =
  (askedIn: (scene: Scene) => Asked): Play =>
  (scene) =>
    hostAsks(scene.platform, scene.sale.id, askedIn(scene))

const refund = (borneBy: Asked["borneBy"], all?: "all"): Play =>
  asks((scene) => ({ kind: "refund", refundMinor: all ?? amountIn(scene), borneBy }))

const cancel = asks((scene) => ({
  kind: "cancel",
  cause: "customer",
  refundMinor: amountIn(scene, 1500),
  borneBy: scene.dice?.chance(0.3) === true ? "platform" : "organization",
}))

const change = asks((scene) => {
  const [{ place }, { timetable }] = [scene.sale, scene.platform.calendar]
  const moveTo = { ...place, ...timetable[place.date === timetable[1]?.date ? 3 : 1] }
  const refundMinor = scene.dice?.chance(0.6) === true ? amountIn(scene) : "all"
  return { kind: "change", moveTo, refundMinor, borneBy: "organization" }
})

export const deed =
  (what: Deed | ((scene: Scene) => Deed)): Play =>
  (scene) =>
    Effect.sync(() => scene.platform.does(typeof what === "function" ? what(scene) : what, scene.intentId))

const dashboard = (reverses: boolean, meant: Meaning): Play =>
  deed((scene) => dashboardRefund(amountIn(scene), reverses, meant))

/** Enough sweeps for a refund's attempts to run out, and then one after a debt has become overdue. */
const aDayPasses: Play = Effect.fnUntraced(function* ({ platform }) {
  for (let sweeps = platform.weather.outage === null ? 1 : platform.policy.maxAttempts; sweeps > 0; sweeps--)
    yield* sweepAfter(platform, 65 * minuteMs, "reconcile")
  yield* sweepAfter(platform, 25 * hourMs, "reconcile")
  return true
})

/** A refund meets a fault that lasts only as long as the request. */
const refundMeets = (faults: Partial<Weather>): Step => ({
  when: ({ left, dispute }) => left >= 1000 && dispute === undefined,
  play: Effect.fnUntraced(function* (scene) {
    const { weather } = scene.platform
    scene.platform.weather = { ...weather, ...faults }
    const isDone = yield* refund("organization")(scene)
    scene.platform.weather = weather
    return isDone
  }),
  isFault: true,
  needsSequel: true,
})

/** A fault that lasts until `heal`, or until the faults stop. */
export const fault = (begin: (platform: Platform) => unknown): Step => ({
  when: () => true,
  play: ({ platform }) =>
    Effect.as(
      Effect.sync(() => begin(platform)),
      true,
    ),
  isFault: true,
  isInstant: true,
  needsSequel: true,
})

export const badWeather = (faults: Partial<Weather>): Step =>
  fault((platform) => (platform.weather = { ...platform.weather, ...faults }))

export const outageOf = (of: string): Partial<Weather> => ({ outage: { of, from: 0, until: Infinity } })
const heldUp = (of: string): Partial<Weather> => ({ heldUp: { of, forMs: 1.5 * gapMs } })

const heal: Play = Effect.fnUntraced(function* ({ platform, weather }) {
  platform.weather = weather
  platform.stripe.shortAccounts.clear()
  platform.atStripe("operator", "tops up", (stripe) => stripe.completeRefunds())
  yield* sweepAfter(platform, 65 * minuteMs, "reconcile")
  return true
})

/** The operator gives this command for a problem that offers it. */
export const command = (name: string, answers: ReadonlyArray<string | null> = [null]): Step =>
  step(
    ({ hasProblem }) => hasProblem,
    Effect.fnUntraced(function* ({ platform, sale, dice }) {
      const shown = yield* platform.request("operator", inspectCheckout({ sagaId: sale.id }))
      const options = remediesFor(platform, sale.id, shown).filter(
        ([, each]) => each.command === name && answers.includes(each.as),
      )
      const option = options[dice?.between(0, options.length - 1) ?? 0]
      const result = option === undefined ? null : yield* runCommand(platform, sale.id, ...option)
      return result !== null && Result.isSuccess(result)
    }),
  )

const hasRoom: When = ({ left }) => left >= 1000
const mayPromiseAll: When = ({ left, owed }) => left + owed > 0
const canRefund: When = ({ books }) => books.received - books.refunded >= 1000
const isOwed: When = (now) => canRefund(now) && now.owed > 0 && now.left > 0
const isUndisputed: When = ({ dispute }) => dispute === undefined
export const isDisputed: When = ({ dispute }) => dispute !== undefined && isOpen(dispute)
const isInquiry: When = ({ dispute }) => dispute?.status.startsWith("warning") === true
const isChargeback: When = (now) => isDisputed(now) && !isInquiry(now)

export const steps: Readonly<Record<string, Step>> = {
  refund: step(hasRoom, refund("organization")),
  "refund-platform": step(hasRoom, refund("platform")),
  all: step(mayPromiseAll, refund("organization", "all")),
  "all-platform": step(mayPromiseAll, refund("platform", "all")),
  cancel: step(({ isLive, left }) => isLive && left >= 1500, cancel),
  change: step(({ isLive }) => isLive, change),
  storm: step(
    ({ isLive }) => isLive,
    ({ platform, sale }) => hostCallsOff(platform, sale.place),
  ),

  "refund-late": refundMeets(heldUp("stripe.refund")),
  "reversal-late": refundMeets(heldUp("stripe.reverse")),
  "refund-unknown": refundMeets(outageOf("stripe.refund")),
  "refund-refused": refundMeets({ refused: 1 }),

  dashboard: step(canRefund, dashboard(false, "separate")),
  "dashboard-reversed": step(canRefund, dashboard(true, "separate")),
  "dashboard-pays": step(isOwed, dashboard(false, "pays_what_is_owed")),
  "dashboard-pays-reversed": step(isOwed, dashboard(true, "pays_what_is_owed")),
  "dashboard-rest": step(canRefund, deed(dashboardRefund(undefined, true, "pays_what_is_owed"))),
  reverse: step(
    ({ books }) => (books.transfer?.reversed ?? Infinity) <= 3000,
    deed((scene) => reversalByHand(amountIn(scene))),
  ),

  fail: step(({ live }) => live > 0, deed(failures.fail)),
  "fail-oldest": step(({ live }) => live > 1, deed(failures["fail-oldest"])),
  dispute: step(isUndisputed, deed(openings.dispute)),
  "dispute-part": step(isUndisputed, deed(openings["dispute-part"])),
  inquiry: { ...step(isUndisputed, deed(openings.inquiry)), needsSequel: true },
  win: step(isDisputed, deed(verdicts.win)),
  lose: step(isChargeback, deed(verdicts.lose)),
  "lose-part": step(isChargeback, deed(verdicts["lose-part"])),
  prevent: step(isDisputed, deed(verdicts.prevent)),
  appeal: step(isChargeback, (scene) =>
    Effect.andThen(deed(turns.answer)(scene), Effect.delay(deed(turns.appeal)(scene), gapMs)),
  ),
  escalate: step(isInquiry, deed(turns.escalate)),
  "late-win": step(({ dispute }) => dispute?.status === "lost" && lossOf(dispute) > 0, deed(turns["late-win"])),

  outage: badWeather(outageOf("stripe")),
  "lose-webhooks": badWeather({ isUnsubscribed: true }),
  "organization-short": fault(({ stripe }) => stripe.shortAccounts.add("acct_tour1")),
  "platform-short": fault(({ stripe }) => (stripe.isPlatformShort = true)),
  heal: { ...step(({ hasFault, isUnfinished }) => hasFault && isUnfinished, heal), needsSequel: true },
  day: step(({ isUnfinished }) => isUnfinished, aDayPasses),

  retry: command("retry"),
  recover: command("recover"),
  accept: command("accept"),
  "give-up": command("accept", ["given_up"]),
  "paid-elsewhere": command("accept", ["paid_elsewhere"]),
  explain: command("accept", ["pays_what_is_owed", "separate"]),
}
