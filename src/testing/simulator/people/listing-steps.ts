/** A seller's requests about the listing itself. */
import { isDeepStrictEqual } from "node:util"
import * as Effect from "effect/Effect"
import { secondMs } from "../../../domain/base/time.ts"
import { listingCreate } from "../../../programs/listings/listing-create.ts"
import { listingPause, listingResume } from "../../../programs/listings/listing-pause.ts"
import { listingPublish } from "../../../programs/listings/listing-publish.ts"
import { listingUpdate } from "../../../programs/listings/listing-update.ts"
import { updateDeparture } from "../../../programs/listings/update-departure.ts"
import type { TestServices } from "../../world.ts"
import { afterEditing, type ListingEdit } from "../model/edits.ts"
import { demand } from "../model/rule.ts"
import { privateMark } from "../model/signals.ts"
import { askUntilAnswered } from "./ask.ts"
import { type Move, sellerAsks, type Shop } from "./shop.ts"

const programFor = (
  edit: ListingEdit,
  target: { readonly listingId: string; readonly version: number | undefined },
): Effect.Effect<unknown, unknown, TestServices> =>
  typeof edit === "string"
    ? { pause: listingPause, resume: listingResume, publish: listingPublish }[edit](target)
    : listingUpdate({ ...target, changes: edit })

export const editListing = Effect.fnUntraced(function* (
  { platform, dice, offer: { listingId } }: Shop,
  edit: ListingEdit,
): Effect.fn.Return<void> {
  const { evidence } = platform.model
  const read = () => evidence.read("listings", listingId)
  const listing = read()
  if (listing === undefined) return
  const program = programFor(edit, { listingId, version: dice.chance(0.5) ? listing.version : undefined })
  const told = yield* sellerAsks(platform, program, afterEditing(evidence, listing, edit), read)
  const { slug, status, version } = read() ?? listing
  const isTrue = told === null || isDeepStrictEqual(told, { listingId, slug, status, version })
  demand(!platform.isFair || isTrue, "the host is told the truth", told)
})

/** Most listings that go off sale come back soon, or little else would happen in the run. */
export const offAndOn = Effect.fnUntraced(function* (
  shop: Shop,
  off: ListingEdit,
  on: "resume" | "publish",
): Effect.fn.Return<void> {
  yield* editListing(shop, off)
  if (shop.dice.chance(0.7)) yield* Effect.delay(editListing(shop, on), shop.dice.pick([0, 5 * secondMs]))
})

const drawEdit = ({ dice, turn, platform }: Shop): ListingEdit => {
  const content = [
    { priceMinor: dice.between(19, 21) * 100 },
    { title: `${privateMark} ${dice.pick(["walk", "cruise"])}` },
    { summary: `${privateMark} ${dice.pick(["sights", "sounds"])}` },
    { details: { turn } },
  ]
  // Under faults, nobody could tell afterwards which rules a request had met.
  const rules = [
    { minQuantity: dice.between(1, 2) },
    { maxQuantity: dice.between(2, 3) },
    { cutoffMinutes: dice.pick([0, 5, 30]) },
  ]
  return dice.pick([...content, ...(platform.isFair ? rules : [])])
}

export const edit: Move = (shop) => offAndOn(shop, drawEdit(shop), "publish")

/** Any request may come in any status, so that each pair of the two is met. Some edits change nothing. */
export const wander: Move = Effect.fnUntraced(function* (shop) {
  const { platform, dice, offer } = shop
  for (let times = 0; times < 5; times++) {
    const { title = "" } = platform.model.evidence.read("listings", offer.listingId) ?? {}
    const edits = ["pause", "pause", "resume", "publish", "publish", { title }, drawEdit(shop), drawEdit(shop)] as const
    yield* editListing(shop, dice.pick(edits))
    if (dice.chance(0.1)) yield* staleEdit(shop)
    yield* Effect.sleep(dice.pick([0, 5 * secondMs]))
  }
})

/** The child's ticket is removed or takes more seats, and the next time it comes back. A departure may have priced it. */
export const retype: Move = Effect.fnUntraced(function* (shop) {
  const { platform, dice, offer, place } = shop
  const types = platform.model.evidence.read("listings", offer.listingId)?.ticketTypes
  if (!platform.isFair || !types) return
  const others = types.filter(({ id }) => id !== "child")
  const child = { id: "child", title: "Child", priceMinor: dice.pick([900, 1999, 3000]), accompanied: true }
  const isListed = others.length < types.length
  if (isListed && dice.chance(0.7))
    yield* askUntilAnswered(platform, "seller", updateDeparture({ ...place, ticketPrices: { child: 1200 } }))
  const kept = isListed ? dice.pick([[], [{ ...child, seats: 2 }]]) : [child]
  yield* editListing(shop, { ticketTypes: [...kept, ...others] })
  yield* editListing(shop, "publish")
})

/** These edits would give a new meaning to what is already sold, priced or published. */
export const redefine: Move = (shop) => {
  const { dice, platform } = shop
  const edits = [
    { timeZone: platform.calendar.twinZone },
    { timeZone: platform.calendar.twinZone },
    { currency: "eur" },
    { slug: "another" },
  ]
  return platform.isFair ? offAndOn(shop, dice.pick(edits), "publish") : Effect.void
}

/** A request that names an earlier version is refused, unless it may be a repeat of the latest pause or resumption. */
export const staleEdit: Move = Effect.fnUntraced(function* ({ platform, dice, offer: { listingId } }) {
  for (const request of ["pause", "resume", "publish", { priceMinor: 1900 }] as const) {
    const { version = 0, status } = platform.model.evidence.read("listings", listingId) ?? {}
    const behind = dice.pick([1, 1, 2])
    if (version < behind) return
    const isDone = request === "pause" ? status === "PAUSED" : request === "resume" && status === "PUBLISHED"
    const program = programFor(request, { listingId, version: version - behind })
    yield* sellerAsks(platform, program, isDone && behind === 1 ? "accepted" : "version_changed", () => "accepted")
  }
})

/** A draft is made twice, and a different one is refused its id. It then meets any request, as a live listing does. */
export const draft: Move = Effect.fnUntraced(function* (shop) {
  const { platform, offer, turn } = shop
  const [listingId, { timeZone }] = [`new${turn}`, platform.calendar]
  const content = { listingId, slug: listingId, title: privateMark, summary: "", currency: "usd", timeZone }
  const create = (priceMinor: number) =>
    listingCreate({ ...content, organizationId: `of-${offer.listingId}`, priceMinor })
  const read = () => platform.model.evidence.read("listings", listingId)?.priceMinor
  for (const [priceMinor, expected] of [
    [100, 100],
    [100, 100],
    [200, "listing_exists"],
  ] as const)
    yield* sellerAsks(platform, create(priceMinor), expected, read)
  yield* wander({ ...shop, offer: { ...offer, listingId } })
})

/** Another listing asks for this one's slug, which stays taken even while its owner is off sale. */
export const rival: Move = Effect.fnUntraced(function* ({ platform, offer: { listingId: slug } }) {
  if (!platform.isFair) return
  const [listingId, organizationId, { timeZone }] = ["rival", `of-${slug}`, platform.calendar]
  const content = { title: privateMark, summary: "", priceMinor: 100, currency: "usd", timeZone }
  yield* askUntilAnswered(platform, "seller", listingCreate({ ...content, listingId, organizationId, slug }))
  yield* askUntilAnswered(platform, "seller", listingPublish({ listingId }))
  demand(platform.model.evidence.read("listings", listingId)?.status !== "PUBLISHED", "a slug has one owner", slug)
})
