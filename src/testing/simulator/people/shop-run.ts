/** A run about one small listing, whose sellers and buyers take turns. With no fault, each answer is judged exactly. */
import * as Effect from "effect/Effect"
import * as Fiber from "effect/Fiber"
import { hourMs, minuteMs, secondMs } from "../../../domain/base/time.ts"
import { refreshOrganization } from "../../../programs/catalog/rebuild-catalog.ts"
import { cancelCheckout } from "../../../programs/checkout/cancel-checkout.ts"
import { setAvailability } from "../../../programs/listings/set-availability.ts"
import { updateDeparture } from "../../../programs/listings/update-departure.ts"
import { quoteCheckout } from "../../../programs/storefront/quote-checkout.ts"
import { judgeOrderRefusal, judgeQuote } from "../model/answers.ts"
import { afterSetting, afterUpdating, departuresOn, type Terms, termsOf } from "../model/edits.ts"
import { demand } from "../model/rule.ts"
import { type Asked, isSamePlace, type ModelSale } from "../model/sale.ts"
import type { Platform } from "../platform/platform.ts"
import { sweepAfter } from "../platform/sweeps.ts"
import { calm, type Weather } from "../platform/weather.ts"
import { askUntilAnswered } from "./ask.ts"
import { buy, buyAgain, drawWish } from "./buyers.ts"
import { drawOffer } from "./crowd.ts"
import { resell } from "./desk.ts"
import { hostAsks, hostCallsOff, hostRequest } from "./host.ts"
import { draft, edit, editListing, offAndOn, redefine, retype, rival, staleEdit, wander } from "./listing-steps.ts"
import { coachParty, deleted, inWholeUnits, longSeason, manyListings, rejected, twoListings } from "./rare-steps.ts"
import { callOffLate, openListing, organization } from "./sellers.ts"
import { type Move, sellerAsks, type Shop } from "./shop.ts"
import { browse } from "./visitors.ts"

const update =
  (draw: (shop: Shop) => Omit<Terms, "startTime">): Move =>
  (shop) => {
    const [{ platform, place }, change] = [shop, draw(shop)]
    const { evidence } = platform.model
    const expected = afterUpdating(evidence, place, { ...change, startTime: place.startTime })
    return sellerAsks(platform, updateDeparture({ ...place, ...change }), expected, () =>
      termsOf(departuresOn(evidence, place)),
    )
  }

const drawPrices = ({ dice, offer }: Shop) =>
  dice.chance(0.25) ? null : { [offer.hasTickets ? "adult" : "standard"]: dice.pick([0, 1500, 2000, 4500, 6000]) }

/** It leaves some departures out, lists others again, and may add one. */
const drawDay = (shop: Shop, date: string) => {
  const { dice, offer } = shop
  const times = [...offer.schedule.flatMap((each) => (each.date === date ? each.startTime : [])), "18:00"]
  const departures = times
    .filter((time) => dice.chance(time === "18:00" ? 0.2 : 0.6))
    .map((startTime) => ({
      startTime,
      capacity: dice.between(0, 5),
      ...(dice.chance(0.3) && { closed: dice.chance(0.4) }),
      ...(dice.chance(0.2) && { ticketPrices: drawPrices(shop) }),
    }))
  return { date, departures }
}

/** Sets a day in full, and sometimes another in the same call. */
const setDay: Move = (shop) => {
  const { platform, dice, offer, place } = shop
  const [{ evidence }, { listingId }] = [platform.model, place]
  const dates = new Set([place.date, ...(dice.chance(0.3) ? [dice.pick(offer.schedule).date] : [])])
  const days = [...dates].map((date) => drawDay(shop, date))
  const expected = days.map(({ date, departures }) => afterSetting(evidence, { listingId, date }, departures))
  return sellerAsks(
    platform,
    setAvailability({ listingId, days }),
    expected.find((each) => typeof each === "string") ?? expected,
    () => days.map(({ date }) => termsOf(departuresOn(evidence, { listingId, date }))),
  )
}

const payouts: Move = Effect.fnUntraced(function* ({ platform, dice, offer: { listingId } }) {
  const organizationId = `of-${listingId}`
  const field = dice.pick(["verified", "payoutsEnabled"])
  platform.database.put(`organizations/${organizationId}`, {
    ...organization(listingId, true),
    [field]: dice.chance(0.5),
  })
  yield* platform.request("seller", refreshOrganization({ organizationId }))
  if (platform.isFair) platform.model.catalog.awaitsRound = false
})

/** A quote must be the price, and is refused only for a reason that is true. */
const quote = Effect.fnUntraced(function* ({ platform }: Shop, { payment: _, ...wish }: ReturnType<typeof drawWish>) {
  const [{ evidence }, since] = [platform.model, platform.time.now]
  const quoted = yield* askUntilAnswered(platform, "quote", quoteCheckout(wish), null, (refusal) =>
    judgeOrderRefusal(evidence, "", { ...wish, payment: "quote" }, refusal),
  )
  if (quoted !== null) judgeQuote(evidence, { ...wish, payment: "quote" }, quoted, since)
  return quoted?.amountMinor
})

const orders = (payment: string, customer: string | null, pays: boolean): Move =>
  Effect.fnUntraced(function* (shop) {
    const { platform, dice, offer, place, turn } = shop
    const drawn = drawWish(dice, offer, place)
    const wish = { ...drawn, payment: drawn.payment === "free" && payment === "external" ? "free" : payment }
    const quotedMinor = platform.isFair && dice.chance(0.25) ? yield* quote(shop, wish) : undefined
    const expectedAmountMinor = quotedMinor && quotedMinor + dice.pick([0, 0, 0, -1, 1])
    const [name, asked] = [
      customer === null ? `buyer-${turn}` : `${customer}/${turn}`,
      { ...wish, expectedAmountMinor },
    ]
    const bought = yield* buy(platform, name, asked)
    if (bought !== null && platform.isFair && dice.chance(0.15)) yield* buyAgain(platform, name, asked, bought)
    const id = bought?.paymentIntentId
    if (pays && id) platform.atStripe("customer", `authorises ${id}`, (stripe) => stripe.authorize(id))
  })

/** Walk-ups take every seat that is left, on this departure or on all of them. */
const sellOut: Move = Effect.fnUntraced(function* ({ platform, dice, offer, place, turn }) {
  for (const [index, when] of (dice.chance(0.6) ? offer.schedule : [place]).entries()) {
    const { capacity = 0, held = 0, booked = 0 } = platform.model.evidence.departureAt({ ...place, ...when }) ?? {}
    const tickets = { [offer.hasTickets ? "adult" : "standard"]: capacity - held - booked }
    if (capacity > held + booked)
      yield* buy(platform, `buyer-${turn}-${index}`, { ...place, ...when, tickets, payment: "external" })
  }
})

const onOneOf =
  (status: RegExp, act: (platform: Platform, sale: ModelSale) => Effect.Effect<unknown>): Move =>
  ({ platform, dice }) => {
    const sales = [...platform.model.sales.values()].filter((sale) => status.test(sale.status))
    return sales.length === 0 ? Effect.void : act(platform, dice.pick(sales))
  }

const requests = (kind: Asked["kind"], status: RegExp): Move =>
  onOneOf(status, (platform, { id }) => hostRequest(platform, id, kind))

/** With no fault, the first sweep after a hold's expiry frees its seats. */
const expire: Move = Effect.fnUntraced(function* ({ platform, dice }) {
  const { model, policy } = platform
  if (dice.chance(0.3)) yield* sweepAfter(platform, policy.holdMs / 2, "reconcile")
  yield* sweepAfter(platform, policy.holdMs, "reconcile")
  for (const { id, status } of model.sales.values())
    demand(!platform.isFair || status !== "PENDING", "a hold lasts its time", id, "is still held")
})

/** Time goes on to a little before or after the first departure leaves. */
const later: Move = Effect.fnUntraced(function* ({ platform, dice }) {
  const until = platform.calendar.start + dice.pick([10 * minuteMs, 25 * minuteMs, 25 * minuteMs])
  yield* sweepAfter(platform, Math.max(0, until - platform.time.now), "catalog")
  const shownUntil = platform.model.evidence.read("experiences", "tour1")?.["bookableUntil"]
  const isStale = shownUntil instanceof Date && shownUntil.getTime() < until
  demand(!platform.isFair || !isStale, "the catalogue is current", "It shows a sale that has ended")
})

/** The latest confirmed booking moves to another departure, or gives up some of its tickets. */
const rearranges =
  (draw: (shop: Shop, sale: ModelSale) => Pick<Asked, "moveTo" | "keeps">): Move =>
  (shop) => {
    const { platform, dice } = shop
    const sale = [...platform.model.sales.values()].findLast(({ status }) => status === "CONFIRMED")
    if (sale === undefined) return Effect.void
    const refundMinor = sale.isByCard && dice.chance(0.4) ? dice.pick([500, 2000]) : 0
    const terms = { refundMinor, borneBy: "organization", override: dice.chance(0.15) } as const
    return hostAsks(platform, sale.id, { kind: "change", ...terms, ...draw(shop, sale) })
  }

const move = rearranges(({ dice, offer }, { place }) => {
  const others = offer.schedule.filter((when) => !isSamePlace({ ...place, ...when }, place))
  return { moveTo: { ...place, ...dice.pick(others) } }
})

const drop = rearranges(({ dice }, { tickets }) => ({
  keeps: { ["child" in tickets && dice.chance(0.7) ? "child" : dice.pick(Object.keys(tickets))]: 1 },
}))

/** Two people book the first departure. */
const pair: Move = Effect.fnUntraced(function* ({ platform, dice, offer, place, turn }) {
  const tickets = offer.hasTickets ? { adult: 1, child: 1 } : { standard: 2 }
  const wish = { ...place, ...offer.schedule[0], tickets, payment: dice.pick(["card", "external"]) }
  const id = (yield* buy(platform, `buyer-${turn}`, wish))?.paymentIntentId
  if (id) platform.atStripe("customer", `authorises ${id}`, (stripe) => stripe.authorize(id))
})

/** The store stops taking commits just after the departure's cancellation has begun, and comes back within seconds. */
const gale: Move = Effect.fnUntraced(function* ({ platform, dice, place }) {
  const [{ weather }, from] = [platform, platform.time.now + dice.between(3, 6) * platform.weather.slowestCallMs]
  platform.weather = {
    ...weather,
    outage: { of: "firestore.commit", from, until: from + dice.between(1500, 4 * secondMs) },
  }
  yield* hostCallsOff(platform, place)
  platform.weather = weather
})

/** The move is made on each departure but the first. */
const elsewhere =
  (each: Move): Move =>
  (shop) =>
    Effect.forEach(shop.offer.schedule.slice(1), (when) => each({ ...shop, place: { ...shop.place, ...when } }))

/** A booking moves away with a refund or with fewer tickets, and then tries to come back. */
const thereAndBack: Move = Effect.fnUntraced(function* (shop) {
  const { platform, dice, offer } = shop
  const sale = [...platform.model.sales.values()].findLast(({ status }) => status === "CONFIRMED")
  if (sale === undefined) return
  const { place } = sale
  const cheaper = { [offer.hasTickets ? "adult" : "standard"]: dice.pick([500, 1500]) }
  yield* elsewhere(update(() => ({ ticketPrices: cheaper })))(shop)
  yield* (dice.chance(0.75) ? move : drop)(shop)
  yield* rearranges(() => ({ moveTo: place }))(shop)
})

const weatherOf =
  (weather: Weather): Move =>
  ({ platform }) =>
    Effect.sync(() => (platform.weather = weather))

/** No trigger fires, and whatever the sweep does with a row fails. */
const jam: Move = (shop) =>
  weatherOf({
    ...calm,
    deliveryDropped: 1,
    jammed: shop.dice.pick(["catalogProjections", "catalogProjections", "audit"]),
  })(shop)

/** Only the daily round can notice this change. It must hand over what it cannot write, and not leave it for a day. */
const jammedRound: Move = Effect.fnUntraced(function* ({ platform, dice, offer: { listingId } }) {
  platform.weather = { ...calm, jammed: dice.pick(["experiences", "experiences", "sweepCursors"]) }
  platform.database.put(`organizations/of-${listingId}`, organization(listingId, false))
  yield* sweepAfter(platform, platform.policy.roundMs + hourMs, "catalog")
  platform.weather = calm
  yield* sweepAfter(platform, 5 * minuteMs, "catalog")
  platform.model.catalog.awaitsRound = false
  platform.model.catalog.judgeIfSettled()
})

/** Strangers hold seats on each departure, and walk-ups take the rest. Then a returning customer tries each in turn. */
const roam: Move = Effect.fnUntraced(function* (shop) {
  const { platform, dice, offer, place, turn } = shop
  const tickets = { [offer.hasTickets ? "adult" : "standard"]: Math.max(offer.rules?.minQuantity ?? 1, 1) }
  const holdOn = (when: object, name: string) => buy(platform, name, { ...place, ...when, tickets, payment: "card" })
  yield* holdOn(dice.pick(offer.schedule), `buyer-again/${turn}`)
  for (const [index, when] of offer.schedule.entries()) yield* holdOn(when, `stranger-${turn}-${index}`)
  yield* sellOut(shop)
  for (const [index, when] of offer.schedule.entries()) yield* holdOn(when, `buyer-again/${turn}-${index}`)
})

/** A checkout that has its seats may finish, whatever has become of its listing or its departure's prices since. */
const payHeld: Move = onOneOf(
  /PENDING/,
  Effect.fnUntraced(function* (platform, sale) {
    const id = platform.model.evidence.intentOf(sale.id)?.id
    if (id === undefined) return
    platform.atStripe("customer", `authorises ${id}`, (stripe) => stripe.authorize(id))
    yield* Effect.sleep(10 * secondMs)
    const isDue = platform.isFair && platform.time.now < sale.departsAt
    demand(!isDue || sale.status === "CONFIRMED", "a checkout that has its seats may finish", sale.id, sale.status)
  }),
)

const onLast = (shop: Shop): Shop => ({
  ...shop,
  offer: { ...shop.offer, schedule: shop.offer.schedule.slice(-1) },
  place: { ...shop.place, ...shop.offer.schedule.at(-1) },
})

/** The step is about the departure of the latest booking that still has seats. */
const whereBooked =
  (each: Move): Move =>
  (shop) => {
    const sale = [...shop.platform.model.sales.values()].findLast(({ status }) => /PENDING|CONFIRMED/.test(status))
    return each({ ...shop, place: sale?.place ?? shop.place })
  }

/** The step's worker dies just after its first commit. The next steps meet what it has left, until it is repeated. */
const halfDone = Effect.fnUntraced(function* (play: Move, shop: Shop) {
  shop.platform.weather = { ...shop.platform.weather }
  shop.platform.killsAtNextCommit = true
  const asking = yield* Effect.forkChild(whereBooked(play)(shop))
  yield* Effect.sleep(5 * secondMs)
  shop.platform.killsAtNextCommit = false
  return asking
})

const moves: Readonly<Record<string, Move>> = {
  "walk-up": orders("external", null, false),
  buy: orders("card", null, true),
  hold: orders("card", "buyer-again", false),
  "hold-and-pay": orders("card", "buyer-again", true),
  pair,
  move,
  drop,
  "dearer-elsewhere": elsewhere(
    update(({ offer, dice }) => ({
      ticketPrices: { [offer.hasTickets ? "adult" : "standard"]: dice.pick([4501, 7000]) },
    })),
  ),
  "full-elsewhere": elsewhere(update(({ dice }) => ({ capacity: dice.pick([1, 1, 1, 2]) }))),
  "least-two": (shop) =>
    shop.platform.isFair
      ? Effect.andThen(editListing(shop, { minQuantity: 2 }), editListing(shop, "publish"))
      : Effect.void,
  "sell-out": sellOut,
  abandon: onOneOf(/PENDING/, (platform, { id }) => platform.request("buyer", cancelCheckout({ sagaId: id }))),
  expire,
  cancel: requests("cancel", /PENDING|CONFIRMED/),
  change: requests("change", /CONFIRMED/),
  refund: requests("refund", /CONFIRMED/),
  resell: onOneOf(/CONFIRMED/, (platform, { id, isByCard }) =>
    platform.isFair || isByCard ? Effect.void : resell(platform, id),
  ),
  close: update(() => ({ closed: true })),
  open: update(() => ({ closed: false })),
  capacity: update(({ dice }) => ({ capacity: dice.between(0, 6) })),
  prices: update((shop) => ({ ticketPrices: drawPrices(shop) })),
  day: setDay,
  storm: ({ platform, place }) => hostCallsOff(platform, place),
  gale,
  "late-storm": ({ platform, dice }) =>
    Effect.delay(callOffLate(platform, "tour1"), dice.pick([23, 25, 25, 25, 25]) * hourMs),
  pause: (shop) => offAndOn(shop, "pause", "resume"),
  resume: (shop) => editListing(shop, "resume"),
  publish: (shop) => editListing(shop, "publish"),
  edit,
  payouts,
  later,
  "there-and-back": thereAndBack,
  redefine,
  rival,
  "stale-edit": staleEdit,
  tomorrow: ({ platform, dice }) => sweepAfter(platform, dice.pick([22, 26]) * hourMs, "reconcile", "catalog"),
  jam,
  unjam: weatherOf(calm),
  sweep: ({ platform }) => sweepAfter(platform, 5 * minuteMs, "catalog"),
  round: jammedRound,
  wander,
  retype,
  roam,
  pay: payHeld,
  "close-booked": whereBooked(update(() => ({ closed: true }))),
  "book-last": (shop) => orders("external", null, false)(onLast(shop)),
  "price-last": (shop) => update(() => ({ ticketPrices: drawPrices(shop) }))(onLast(shop)),
  "off-sale": (shop) => editListing(shop, "pause"),
  "long-season": longSeason,
  "many-listings": manyListings,
  "coach-party": coachParty,
  "whole-units": inWholeUnits,
  "two-listings": twoListings,
  draft,
  rejected,
  deleted,
}

export const playShop = Effect.fnUntraced(function* (
  platform: Platform,
  opening: ReadonlyArray<string>,
  chosen: ReadonlyArray<string>,
): Effect.fn.Return<void> {
  const dice = platform.diceOf("steps")
  const drawn = drawOffer(platform, dice, "tour1", true)
  const hasEarly = [...opening, ...chosen].some((name) => name.startsWith("late"))
  const length = opening.some((name) => name === "roam" || name === "long-season") ? 4 : dice.between(2, 4)
  const schedule = (hasEarly ? platform.calendar.timetable : drawn.schedule).slice(0, length)
  const hasTickets = drawn.hasTickets || opening.includes("retype")
  const offer = { ...drawn, schedule, hasTickets, capacity: dice.between(2, 5) }
  const favourite = dice.pick(schedule.slice(0, dice.pick([1, 1, 4])))
  yield* openListing(platform, offer)
  const names = [...opening, ...Array.from({ length: dice.between(2, 5) }, () => dice.pick(chosen))]
  const unanswered: Array<Fiber.Fiber<unknown>> = []
  for (const [turn, name] of names.entries()) {
    yield* Effect.sleep(platform.isFair ? 5 * secondMs : dice.between(0, dice.pick([0, 400, 20 * secondMs])))
    if (platform.isFair) platform.model.catalog.judgeIfSettled()
    if (platform.isFair && dice.chance(0.15)) yield* browse(platform)
    platform.timeline.note("simulator", () => `STEP ${name}`)
    platform.count(`step: shop ${name}`)
    const place = { listingId: offer.listingId, ...(dice.chance(0.7) ? favourite : dice.pick(schedule)) }
    const play = moves[name.replace(/^half-/, "")]
    if (play === undefined) throw new RangeError(`A shop has no step ${name}`)
    const shop = { platform, dice: platform.diceOf(`turn ${turn}`), offer, place, turn }
    if (name.startsWith("half-")) unanswered.push(yield* halfDone(play, shop))
    else yield* play(shop)
  }
  yield* Fiber.joinAll(unanswered)
})
