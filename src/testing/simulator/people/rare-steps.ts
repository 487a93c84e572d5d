/** Steps that bring what a small shop lacks: more rows than fit in a page, another currency, or an account that fails. */
import * as Effect from "effect/Effect"
import { dayMs, hourMs } from "../../../domain/base/time.ts"
import { cancelCheckout } from "../../../programs/checkout/cancel-checkout.ts"
import { listingUpdate } from "../../../programs/listings/listing-update.ts"
import { setAvailability } from "../../../programs/listings/set-availability.ts"
import { updateDeparture } from "../../../programs/listings/update-departure.ts"
import { demand } from "../model/rule.ts"
import { sweepAfter } from "../platform/sweeps.ts"
import { askUntilAnswered } from "./ask.ts"
import { buy, buyTogether, order } from "./buyers.ts"
import { hostCallsOff } from "./host.ts"
import { type Offer, openListing, organization } from "./sellers.ts"
import { type Move, sellerAsks, type Shop } from "./shop.ts"
import { browse } from "./visitors.ts"

/** Opens a plain listing beside the shop's own, and gives an order for one seat on it. */
const openAnother = Effect.fnUntraced(function* ({ platform }: Shop, listingId: string, terms: Partial<Offer> = {}) {
  const schedule = platform.calendar.timetable.slice(-1)
  yield* openListing(platform, { listingId, hasTickets: false, capacity: 5, schedule, isEstablished: true, ...terms })
  return { listingId, date: "", startTime: "", ...schedule[0], tickets: { standard: 1 }, payment: "card" }
})

/** The days between the shop's own have nothing to sell, so that its later ones are past the first page. */
export const longSeason: Move = ({ platform, dice, offer: { listingId } }) => {
  const { timetable } = platform.calendar
  const days = Array.from({ length: 12 }, (_, index) => ({
    date: new Date(Date.parse(timetable[0]?.date ?? "") + (index + 1) * dayMs).toISOString().slice(0, 10),
    departures: dice.pick([
      [],
      [{ startTime: "12:00", capacity: 0 }],
      [{ startTime: "12:00", capacity: 4, closed: true }],
    ]),
  })).filter(({ date }) => timetable.every((each) => each.date !== date))
  return askUntilAnswered(platform, "seller", setAvailability({ listingId, days }))
}

/** More than a page of drafts comes before the shop's own listing. */
export const manyListings: Move = ({ platform: { database }, offer: { listingId } }) =>
  Effect.sync(() => {
    const listing = database.get(`listings/${listingId}`)?.data
    for (let index = 0; listing !== undefined && index < 17; index++)
      database.put(`listings/draft${index}`, { ...listing, slug: `draft-${index}`, status: "DRAFT", version: 1 })
  })

/** A departure with more than a page of bookings is listed and then canceled. It is slow, so it is often left out. */
export const coachParty: Move = Effect.fnUntraced(function* (shop) {
  const { platform, dice } = shop
  if (!platform.isFair || dice.chance(0.4)) return
  const wish = yield* openAnother(shop, "coach", { capacity: 110 })
  const party = Array.from({ length: 102 }, (_, index) => [`rider-${index}`, { ...wish, payment: "external" }] as const)
  yield* buyTogether(platform, new Map(party))
  yield* browse(platform)
  yield* hostCallsOff(platform, { listingId: wish.listingId, date: wish.date, startTime: wish.startTime })
})

/** In these currencies each price and each fee is a multiple of 100. */
export const inWholeUnits: Move = Effect.fnUntraced(function* (shop) {
  const { platform, dice } = shop
  const terms = { currency: dice.pick(["isk", "ugx"]), peakMinor: dice.pick([1900, 4500, 5700]) }
  const wish = yield* openAnother(shop, "north", terms)
  const { listingId, date, startTime } = wish
  for (const program of [
    Effect.asVoid(updateDeparture({ listingId, date, startTime, ticketPrices: { standard: 1950 } })),
    Effect.asVoid(listingUpdate({ listingId, changes: { priceMinor: 1950 } })),
  ])
    yield* sellerAsks(platform, program, "invalid_input", () => "accepted")
  const bought = yield* buy(platform, "northerner", wish)
  // The model's sums for refunds do not know these currencies, so nothing is paid.
  if (bought !== null) yield* askUntilAnswered(platform, "buyer", cancelCheckout({ sagaId: bought.sagaId }))
})

/** A customer who holds seats here also holds some on another listing, and then is given one here with no card. */
export const twoListings: Move = Effect.fnUntraced(function* (shop) {
  const { platform, offer, place, turn } = shop
  const [there, tickets] = [
    yield* openAnother(shop, "other", { onBehalfOf: true }),
    { [offer.hasTickets ? "adult" : "standard"]: 1 },
  ]
  const wishes = [{ ...place, tickets, payment: "card" }, there, { ...place, tickets, payment: "external" }]
  for (const [index, wish] of wishes.entries()) yield* buy(platform, `buyer-again/${turn}-${index}`, wish)
})

/** Nobody can pay for a listing. No seat stays held, a key that held one is spent, and the signal comes once a day. */
export const rejected: Move = Effect.fnUntraced(function* (shop) {
  const { platform, dice } = shop
  if (!platform.isFair) return
  const [{ model, stripe, database }, rule] = [platform, "a rejected checkout holds nothing, and is signalled"]
  const [wish, isUnconnected] = [yield* openAnother(shop, "unpayable"), dice.chance(0.35)]
  if (isUnconnected) database.put("organizations/of-unpayable", { verified: true, payoutsEnabled: true })
  const refusalOf = Effect.fnUntraced(function* (name: string) {
    let refused: string | undefined
    model.wishes.set(name, { ...wish })
    yield* askUntilAnswered(platform, "rejected", order(name, wish), null, ({ reason }) => (refused = reason))
    return refused
  })
  for (const [index, [gapHours, signals]] of (
    [
      [0, 1],
      [23, 1],
      [2, 2],
    ] as const
  ).entries()) {
    yield* Effect.sleep(gapHours * hourMs)
    if (!isUnconnected) stripe.failNext("create", { status: 400, code: "amount_too_small" })
    const reasons = [yield* refusalOf(`unlucky-${index}`), yield* refusalOf(`unlucky-${index}`)].join()
    const expected = isUnconnected
      ? "organization_unconnected,organization_unconnected"
      : "request_rejected,checkout_closed"
    const told = model.evidence.list("outbox").filter(({ data }) => data.type === "payments.checkout_rejected")
    const isRight = reasons === expected && model.evidence.departureAt(wish)?.held === 0 && told.length === signals
    demand(isRight, rule, reasons, told.length)
  }
  database.put("organizations/of-unpayable", organization("unpayable", true))
})

/** The host deletes a listing that is on sale. The next daily round takes it out of the catalogue. */
export const deleted: Move = Effect.fnUntraced(function* (shop) {
  const { platform } = shop
  if (!platform.isFair) return
  const { listingId, date } = yield* openAnother(shop, "gone")
  yield* Effect.sleep(hourMs)
  for (const path of [`listings/${listingId}/availability/${date}`, `listings/${listingId}`])
    platform.database.put(path, undefined)
  yield* sweepAfter(platform, platform.policy.roundMs + hourMs, "reconcile", "catalog")
  platform.model.catalog.judgeDeleted(listingId)
})
