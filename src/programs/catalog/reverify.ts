/**
 * Works out from stored state what one slug's public documents should be. Events, sweeps, `rebuild` and `check` all use
 * it.
 */
import * as Arr from "effect/Array"
import * as Effect from "effect/Effect"
import * as Result from "effect/Result"
import type { StoreUnavailable } from "../../domain/base/errors.ts"
import { dateAfter, type Instant, localDate } from "../../domain/base/time.ts"
import {
  type CatalogIncident,
  catalogIncidents,
  type Experience,
  experiences,
  isEligible,
  type Listing,
  listings,
  organizations,
  type RefreshMark,
  refreshMarks,
  searchEntries,
  type SearchEntry,
} from "../../domain/catalog/documents.ts"
import type { CatalogEventType } from "../../domain/catalog/events.ts"
import { saleRulesOf } from "../../domain/catalog/offer.ts"
import {
  type CatalogRecords,
  isLiveAt,
  type Projection,
  refusal,
  verifyListing,
} from "../../domain/catalog/projection.ts"
import { availabilityOf, type Day } from "../../domain/inventory/documents.ts"
import { maxDays, nextDeparture, soldOut } from "../../domain/inventory/ledger.ts"
import { daysInFirstPage, daysInPageAfter } from "../../domain/inventory/paging.ts"
import type { Existing, Ref, Snapshot } from "../../domain/store/collection.ts"
import type { Reader } from "../../services/Firestore.ts"

type CatalogRefs = readonly [Ref<Listing>, Ref<Experience>, Ref<SearchEntry>, Ref<CatalogIncident>, Ref<RefreshMark>]

export const catalogRefs = (listingId: string, slug: string): CatalogRefs => [
  listings.doc(listingId),
  experiences.doc(slug),
  searchEntries.doc(slug),
  catalogIncidents.doc(listingId),
  refreshMarks.doc(slug),
]

/** Reads what is stored about a listing under a slug, in one round trip. */
export const readCatalog = Effect.fnUntraced(function* (
  reader: Reader,
  listingId: string,
  slug: string,
): Effect.fn.Return<CatalogRecords, StoreUnavailable> {
  const [listing, experience, search, incident, mark] = yield* reader.get(...catalogRefs(listingId, slug))
  return { listing, experience, search, incident, mark }
})

interface Scan {
  readonly listingId: string
  readonly listing: Listing
  readonly now: Instant
  /** Whether every day is checked for consistency. If not, the reading stops at the first bookable departure. */
  readonly checkEveryDay: boolean
}

/** A search for the next departure usually ends soon, so its pages grow by at most this factor. */
const searchGrowth = 8

/**
 * Goes through up to a year of stored days, until it knows the next bookable departure or meets a bad day. It is given
 * the first page, and reads later ones as it needs them.
 */
const scanDays = Effect.fnUntraced(function* (
  reader: Reader,
  { listingId, listing, now, checkEveryDay }: Scan,
  firstPage: ReadonlyArray<Snapshot<Day>>,
): Effect.fn.Return<Projection, StoreUnavailable> {
  const rules = saleRulesOf(listing)
  let next = soldOut
  let page: ReadonlyArray<Existing<Day>> = firstPage.filter((day) => day._tag !== "Missing")
  let after = firstPage.at(-1)?.ref
  let unread = maxDays - page.length

  while (true) {
    const found = nextDeparture(page, rules, now, checkEveryDay)
    if (Result.isFailure(found)) return { ...refusal("day_inconsistent"), date: found.failure }
    if (next.serviceDate === null) next = found.success
    if (unread === 0 || (next.serviceDate !== null && !checkEveryDay)) break

    const longest = checkEveryDay ? unread : searchGrowth * Math.max(page.length, 1)
    const limit = Math.min(daysInPageAfter(page), longest, unread)
    // The query goes by id, because one on `date` would never return a damaged day whose `date` is missing.
    page = yield* reader.query({ collection: availabilityOf(listingId), after, limit })
    after = page.at(-1)?.ref
    unread = page.length < limit ? 0 : unread - limit
  }
  return { outcome: "PROJECTED", listing, next, checkedEveryDay: checkEveryDay }
})

/** Checks the listing, then its organization, and then its days. */
export const reverify = Effect.fnUntraced(function* (
  reader: Reader,
  type: CatalogEventType,
  records: CatalogRecords,
  { now, checkEveryDay }: Pick<Scan, "now" | "checkEveryDay">,
): Effect.fn.Return<Projection, StoreUnavailable> {
  const listing = verifyListing(type, records)
  if ("outcome" in listing) return listing
  const listingId = records.listing.ref.id

  // A day's id is its date, so the first page of days needs no query, and is read along with the organization.
  const today = localDate(now, listing.timeZone)
  const dayRefs = Arr.makeBy(daysInFirstPage, (days) => availabilityOf(listingId).doc(dateAfter(today, days)))
  const [organization, ...firstPage] = yield* reader.get(organizations.doc(listing.organizationId), ...dayRefs)

  const isRefresh = type === "listing.refresh_requested"
  if (!isEligible(organization)) return isRefresh ? { outcome: "WITHDRAWN" } : refusal("organization_ineligible")

  const goesLive = !isRefresh || !isLiveAt(records.experience, listing.version)
  return yield* scanDays(reader, { listingId, listing, now, checkEveryDay: checkEveryDay || goesLive }, firstPage)
})
