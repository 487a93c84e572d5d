/**
 * Works out from stored state what one slug's public documents should be. Events, sweeps, `rebuild` and `check` all use
 * it.
 */
import * as Effect from "effect/Effect"
import * as Result from "effect/Result"
import {
  catalogIncidents,
  experiences,
  isEligible,
  type Listing,
  listings,
  type Organization,
  organizations,
  searchEntries,
} from "../../domain/catalog/documents.ts"
import type { CatalogEventType } from "../../domain/catalog/event-types.ts"
import {
  type CatalogRecords,
  isLiveAt,
  type Projection,
  refusal,
  verifyListing,
} from "../../domain/catalog/projection.ts"
import type { StoreUnavailable } from "../../domain/errors.ts"
import { availabilityOf, type Day } from "../../domain/inventory/documents.ts"
import { daysPerPage, maxDays, nextDeparture } from "../../domain/inventory/ledger.ts"
import { type Existing, readable, type Ref, type Snapshot } from "../../domain/store/collection.ts"
import { byId, type Cursor } from "../../domain/store/query.ts"
import { dateAfter, type Instant, localDate } from "../../domain/time.ts"
import type { Reader, Snapshots } from "../../services/Firestore.ts"

interface ListingAtSlug {
  readonly listingId: string
  readonly slug: string
}

/** Reads what is stored about a listing under a slug. Any `others` are read in the same round trip. */
export const readCatalog = <const Others extends ReadonlyArray<Ref<unknown>>>(
  reader: Reader,
  { listingId, slug }: ListingAtSlug,
  ...others: Others
): Effect.Effect<readonly [CatalogRecords, ...Snapshots<Others>], StoreUnavailable> =>
  Effect.map(
    reader.get(
      listings.doc(listingId),
      experiences.doc(slug),
      searchEntries.doc(slug),
      catalogIncidents.doc(listingId),
      ...others,
    ),
    ([listing, experience, search, incident, ...rest]) => [
      { listing, experience, search, incident },
      ...(rest as Snapshots<Others>),
    ],
  )

/**
 * How many days a refresh reads at first. Each further page is eight times as long as the last, up to `daysPerPage`.
 */
const nearDays = 4

interface Scan {
  readonly listingId: string
  readonly listing: Listing
  readonly now: Instant
  readonly today: string
  /** Whether every day is checked for consistency. If not, the reading stops at the first bookable departure. */
  readonly checkedEveryDay: boolean
}

const projectionOf = (days: ReadonlyArray<Existing<Day>>, { listing, now, checkedEveryDay }: Scan): Projection =>
  Result.match(nextDeparture(days, listing, now, checkedEveryDay), {
    onFailure: (date) => ({ ...refusal("day_inconsistent"), date }),
    onSuccess: (next) => ({ outcome: "PROJECTED", listing, next, checkedEveryDay }),
  })

const isSoldOut = (projection: Projection): boolean =>
  projection.outcome === "PROJECTED" && projection.next.serviceDate === null

/** Reads the days from today on, in pages that grow, until it knows the next bookable departure or meets a bad day. */
const scanDays = Effect.fnUntraced(function* (
  reader: Reader,
  scan: Scan,
): Effect.fn.Return<Projection, StoreUnavailable> {
  // The query goes by id, because one on `date` would never return a damaged day whose `date` is missing.
  const query = { collection: availabilityOf(scan.listingId), where: [[byId, ">=", scan.today]] } as const
  const longestPage = daysPerPage(scan.listing)
  let earliest: Projection | undefined
  let after: Cursor | undefined
  let unread = maxDays
  for (let limit = scan.checkedEveryDay ? longestPage : nearDays; ; limit = Math.min(limit * 8, longestPage, unread)) {
    const days = yield* reader.query({ ...query, limit, after })
    const projection = projectionOf(days, scan)
    if (projection.outcome === "REFUSED") return projection
    if (earliest === undefined || isSoldOut(earliest)) earliest = projection
    unread -= limit
    after = days[limit - 1]?.ref
    const needsMore = scan.checkedEveryDay || isSoldOut(earliest)
    if (!needsMore || after === undefined || unread === 0) return earliest
  }
})

/** The dates from today to the one that the catalogue shows, if that is near. Otherwise there are none. */
const datesThrough = (today: string, shown: string | null | undefined): ReadonlyArray<string> => {
  const dates = Array.from({ length: nearDays }, (_, days) => dateAfter(today, days))
  return dates.slice(0, dates.indexOf(shown ?? "") + 1)
}

interface Reverification {
  readonly now: Instant
  readonly checkEveryDay: boolean
  /** An organization that was read along with the records. It is used only if it is the listing's own. */
  readonly organization?: Snapshot<Organization> | undefined
}

/** Checks the listing, then its organization, and then its days. */
export const reverify = Effect.fnUntraced(function* (
  reader: Reader,
  type: CatalogEventType,
  records: CatalogRecords,
  { now, checkEveryDay, organization: prefetched }: Reverification,
): Effect.fn.Return<Projection, StoreUnavailable> {
  const check = verifyListing(type, records)
  if (check._tag === "Decided") return check.projection

  const { listing } = check
  const listingId = records.listing.ref.id
  const isRefresh = type === "listing.refresh_requested"
  const checkedEveryDay = checkEveryDay || !isRefresh || !isLiveAt(records.experience, listing.version)
  const scan = { listingId, listing, now, today: localDate(now, listing.timeZone), checkedEveryDay }

  // The day on show nearly always still has seats. Reading up to it along with the organization then saves a query.
  const near = checkedEveryDay ? [] : datesThrough(scan.today, readable(records.experience).serviceDate)
  const dayRefs = near.map((date) => availabilityOf(listingId).doc(date))
  const [organization, ...days] =
    prefetched?.ref.id === listing.organizationId
      ? [prefetched, ...(yield* reader.get(...dayRefs))]
      : yield* reader.get(organizations.doc(listing.organizationId), ...dayRefs)
  if (!isEligible(organization)) return isRefresh ? { outcome: "WITHDRAWN" } : refusal("organization_ineligible")

  const fromNearDays = projectionOf(
    days.filter((day) => day._tag !== "Missing"),
    scan,
  )
  return isSoldOut(fromNearDays) ? yield* scanDays(reader, scan) : fromNearDays
})
