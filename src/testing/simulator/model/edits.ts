/** What a seller's edit must come to, and what nobody else may change about a listing or its days. */
import { isDeepStrictEqual } from "node:util"
import type { CommitView, Evidence, Place, RawDeparture, RawListing } from "./evidence.ts"
import { demand } from "./rule.ts"
import { type Actor, isSamePlace } from "./sale.ts"
import { isTrading, leavesAt, typesOf } from "./shop.ts"

/** What a seller says of a departure. */
export type Terms = Pick<RawDeparture, "startTime"> &
  Partial<Pick<RawDeparture, "capacity" | "closed" | "ticketPrices">>

export const termsOf = (departures: ReadonlyArray<RawDeparture>): ReadonlyArray<Terms> =>
  departures
    .map(({ startTime, capacity, closed = false, ticketPrices = null }) => ({
      startTime,
      capacity,
      closed,
      ticketPrices,
    }))
    .toSorted((a, b) => a.startTime.localeCompare(b.startTime))

export const departuresOn = (
  evidence: Evidence,
  { listingId, date }: Omit<Place, "startTime">,
): ReadonlyArray<RawDeparture> => evidence.daysOf(listingId).find((day) => day.date === date)?.departures ?? []

const isCanceled = (evidence: Evidence, place: Place): boolean =>
  evidence.list("departureCancellations").some(({ data }) => isSamePlace(data, place))

/** The day's terms once it has been set in full, or the reason for which that must be refused. */
export const afterSetting = (
  evidence: Evidence,
  day: Omit<Place, "startTime">,
  listed: ReadonlyArray<Terms>,
): ReadonlyArray<Terms> | string => {
  const before = departuresOn(evidence, day)
  const after: Array<RawDeparture> = []
  for (const startTime of new Set([...before, ...listed].map((each) => each.startTime))) {
    const [old, given] = [before, listed].map((all) => all.find((each) => each.startTime === startTime))
    const merged = { startTime, capacity: 0, held: 0, booked: 0, ...old, ...given }
    const isOff = isCanceled(evidence, { ...day, startTime })
    const isKept = given !== undefined || isOff
    if (merged.held + merged.booked > (isKept ? merged.capacity : 0)) return "seats_in_use"
    if (isKept) after.push(isOff ? { ...merged, closed: true } : merged)
  }
  return termsOf(after)
}

/** The same for a change of one departure. */
export const afterUpdating = (evidence: Evidence, place: Place, change: Terms): ReadonlyArray<Terms> | string => {
  if (evidence.departureAt(place) === undefined) return "departure_not_found"
  if (change.closed === false && isCanceled(evidence, place)) return "departure_closed"
  const listed = departuresOn(evidence, place).map(({ startTime }) =>
    startTime === place.startTime ? change : { startTime },
  )
  return afterSetting(evidence, place, listed)
}

export type ListingEdit =
  | "pause"
  | "resume"
  | "publish"
  | Partial<
      Pick<
        RawListing,
        | "title"
        | "summary"
        | "details"
        | "priceMinor"
        | "cutoffMinutes"
        | "minQuantity"
        | "maxQuantity"
        | "timeZone"
        | "slug"
        | "currency"
        | "ticketTypes"
      >
    >

/** Why a listing that has been published may not have this edit, if there is a reason. */
const faultIn = (evidence: Evidence, listing: RawListing, after: RawListing): string | undefined => {
  const { slug, timeZone, currency } = listing
  const today = new Date(evidence.now()).toLocaleDateString("sv", { timeZone })
  const coming = evidence
    .daysOf(slug)
    .flatMap(({ date, departures }) => (date < today ? [] : departures.map((each) => ({ ...each, date }))))
  const isTaken = coming.some((each) => each.held + each.booked > 0 && leavesAt(each, timeZone) > evidence.now())
  if (after.slug !== slug) return "slug_fixed"
  const isAdded = (id: string): boolean => listing.ticketTypes?.some((type) => type.id === id) !== true
  const isPriced = (id: string): boolean => coming.some(({ ticketPrices }) => ticketPrices?.[id] !== undefined)
  if (after.currency !== currency && typesOf(after).some(({ id }) => isPriced(id))) return "invalid_input"
  if (after.ticketTypes?.some(({ id }) => isAdded(id) && isPriced(id)) === true) return "invalid_input"
  return after.timeZone !== timeZone && isTaken ? "time_zone_fixed" : undefined
}

/** The listing after an edit, or the reason for which that must be refused. */
export const afterEditing = (evidence: Evidence, listing: RawListing, edit: ListingEdit): RawListing | string => {
  const { status } = listing
  const becomes = (next: string): RawListing => ({ ...listing, status: next, version: listing.version + 1 })
  const onSale = isTrading(evidence, listing) ? becomes("PUBLISHED") : "organization_ineligible"
  switch (edit) {
    case "pause":
      return status === "PAUSED" ? listing : status === "PUBLISHED" ? becomes("PAUSED") : "listing_not_published"
    case "resume":
      return status === "PUBLISHED" ? listing : status === "PAUSED" ? onSale : "review_required"
    case "publish":
      return status === "PUBLISHED" ? "listing_published" : status === "PAUSED" ? "listing_paused" : onSale
    default:
      return isDeepStrictEqual({ ...listing, ...edit }, listing)
        ? listing
        : (faultIn(evidence, listing, { ...listing, ...edit }) ?? {
            ...becomes(status === "DRAFT" ? status : "IN_REVIEW"),
            ...edit,
          })
  }
}

/** These hold at each of the package's commits. */
export const judgeShelves = (evidence: Evidence, commit: CommitView, actor: Actor): void => {
  for (const { id, before, after } of commit.to("listings"))
    demand(after.version === (before?.version ?? 0) + 1, "each edit is a new version", id)
  const days = commit.to("availability")
  if (days.length + commit.to("departureCancellations").length === 0) return
  for (const { data: place } of evidence.list("departureCancellations")) {
    const { closed, canceledForGood } = evidence.departureAt(place) ?? {}
    demand(closed === true && canceledForGood === true, "a canceled departure stays off sale", place)
  }
  if (/^(seller|storm|staff|workload)/.test(actor.name)) return
  for (const { path, before, after } of days) {
    const isSame = isDeepStrictEqual(termsOf(before?.departures ?? []), termsOf(after.departures))
    demand(isSame, "only a seller changes what is offered", path)
  }
}
