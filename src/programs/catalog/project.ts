/** Works out what one slug's documents should be. Events, sweeps, `rebuild` and `check` all go through here. */
import * as Effect from "effect/Effect"
import * as Result from "effect/Result"
import {
  availabilityOf,
  catalogIncidents,
  type Day,
  experiences,
  isEligible,
  type Listing,
  listings,
  organizations,
  searchEntries,
} from "../../domain/catalog/documents.ts"
import type { CatalogEventType } from "../../domain/catalog/events.ts"
import { daysPerPage, maxDays, nextDeparture } from "../../domain/catalog/ledger.ts"
import {
  type CatalogRecords,
  isLiveAt,
  type Projection,
  refusal,
  verifyListing,
} from "../../domain/catalog/projection.ts"
import type { StoreUnavailable } from "../../domain/errors.ts"
import { type Existing, readable, type Ref } from "../../domain/store/collection.ts"
import { byId, type Cursor } from "../../domain/store/query.ts"
import { dateAfter, type Instant, localDate } from "../../domain/time.ts"
import type { Reader, Snapshots } from "../../services/Firestore.ts"

export interface Target {
  readonly listingId: string
  readonly slug: string
}

/** Reads a target's records, and `others` in the same round trip. */
export const readCatalog = <const Others extends ReadonlyArray<Ref<unknown>>>(
  reader: Reader,
  { listingId, slug }: Target,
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

/** How many days a refresh reads at first. Each further page is eight times the last, up to `daysPerPage`. */
const nearDays = 4

interface Scan {
  readonly listingId: string
  readonly listing: Listing
  readonly now: Instant
  readonly today: string
  readonly checkedEveryDay: boolean
}

const conclude = (days: ReadonlyArray<Existing<Day>>, { listing, now, checkedEveryDay }: Scan): Projection =>
  Result.match(nextDeparture(days, listing, now, checkedEveryDay), {
    onFailure: (date) => ({ ...refusal("day_inconsistent"), date }),
    onSuccess: (next) => ({ outcome: "PROJECTED", listing, next, checkedEveryDay }),
  })

const isSoldOut = (projection: Projection): boolean =>
  projection.outcome === "PROJECTED" && projection.next.serviceDate === null

const scanDays = Effect.fnUntraced(function* (
  reader: Reader,
  scan: Scan,
): Effect.fn.Return<Projection, StoreUnavailable> {
  // By id, since a query on `date` would never return a day whose `date` is missing.
  const query = { collection: availabilityOf(scan.listingId), where: [[byId, ">=", scan.today]] } as const
  const longestPage = daysPerPage(scan.listing)
  let earliest: Projection | undefined
  let after: Cursor | undefined
  let unread = maxDays
  for (let limit = scan.checkedEveryDay ? longestPage : nearDays; ; limit = Math.min(limit * 8, longestPage, unread)) {
    const days = yield* reader.query({ ...query, limit, after })
    const projection = conclude(days, scan)
    if (projection.outcome === "REFUSED") return projection
    if (earliest === undefined || isSoldOut(earliest)) earliest = projection
    unread -= limit
    after = days[limit - 1]?.ref
    const needsMore = scan.checkedEveryDay || isSoldOut(earliest)
    if (!needsMore || after === undefined || unread === 0) return earliest
  }
})

/** From today to the day on show, if that is near. It nearly always still has seats, and then no query is needed. */
const datesThrough = (today: string, shown: string | null | undefined): ReadonlyArray<string> => {
  const dates = Array.from({ length: nearDays }, (_, days) => dateAfter(today, days))
  return dates.slice(0, dates.indexOf(shown ?? "") + 1)
}

export const project: (
  reader: Reader,
  type: CatalogEventType,
  records: CatalogRecords,
  options: { readonly now: Instant; readonly checkEveryDay: boolean },
) => Effect.Effect<Projection, StoreUnavailable> = Effect.fnUntraced(function* (
  reader,
  type,
  records,
  { now, checkEveryDay },
) {
  const listing = verifyListing(type, records)
  if ("outcome" in listing) return listing

  const isRefresh = type === "listing.refresh_requested"
  const checkedEveryDay = checkEveryDay || !isRefresh || !isLiveAt(records.experience, listing.version)
  const scan = {
    listingId: records.listing.ref.id,
    listing,
    now,
    today: localDate(now, listing.timeZone),
    checkedEveryDay,
  }
  const near = checkedEveryDay ? [] : datesThrough(scan.today, readable(records.experience).serviceDate)

  const [organization, ...days] = yield* reader.get(
    organizations.doc(listing.organizationId),
    ...near.map((date) => availabilityOf(scan.listingId).doc(date)),
  )
  if (!isEligible(readable(organization)))
    return isRefresh ? { outcome: "WITHDRAWN" } : refusal("organization_ineligible")
  const projection = conclude(
    days.filter((day) => day._tag !== "Missing"),
    scan,
  )
  return isSoldOut(projection) ? yield* scanDays(reader, scan) : projection
})
