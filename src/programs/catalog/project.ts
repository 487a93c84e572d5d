/** Works out what one slug's documents should be. Events, sweeps, `rebuild` and `check` all go through here. */
import * as Effect from "effect/Effect"
import * as Result from "effect/Result"
import {
  availabilityOf,
  catalogIncidents,
  experiences,
  isEligible,
  type Listing,
  listings,
  organizations,
  searchEntries,
} from "../../domain/catalog/documents.ts"
import type { CatalogEventType } from "../../domain/catalog/events.ts"
import { maxDays, nextDeparture } from "../../domain/catalog/ledger.ts"
import {
  type CatalogRecords,
  isLiveAt,
  type Projection,
  refusal,
  verifyListing,
} from "../../domain/catalog/projection.ts"
import type { StoreUnavailable } from "../../domain/errors.ts"
import { readable, type Ref } from "../../domain/store/collection.ts"
import { byId, type Cursor } from "../../domain/store/query.ts"
import { type Instant, localDate } from "../../domain/time.ts"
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

/** Nearly every refresh finds its departure on a first page this small. Each further page is eight times the last. */
const firstPageDays = 4

const projectDays = Effect.fnUntraced(function* (
  reader: Reader,
  listingId: string,
  listing: Listing,
  now: Instant,
  checkedEveryDay: boolean,
): Effect.fn.Return<Projection, StoreUnavailable> {
  // By id, since a query on `date` would never return a day whose `date` is missing.
  const query = {
    collection: availabilityOf(listingId),
    where: [[byId, ">=", localDate(now, listing.timeZone)]],
  } as const
  let after: Cursor | undefined
  let unread = maxDays
  for (let limit = checkedEveryDay ? maxDays : firstPageDays; ; limit = Math.min(limit * 8, unread)) {
    const days = yield* reader.query({ ...query, limit, after })
    const next = nextDeparture(days, listing, now, checkedEveryDay)
    if (Result.isFailure(next)) return { ...refusal("day_inconsistent"), date: next.failure }
    unread -= limit
    after = days[limit - 1]?.ref
    if (next.success.serviceDate !== null || after === undefined || unread === 0) {
      return { outcome: "PROJECTED", listing, next: next.success, checkedEveryDay }
    }
  }
})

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
  const everyDay = checkEveryDay || !isRefresh || !isLiveAt(records.experience, listing.version)
  const [[organization], projection] = yield* Effect.all(
    [
      reader.get(organizations.doc(listing.organizationId)),
      projectDays(reader, records.listing.ref.id, listing, now, everyDay),
    ],
    { concurrency: 2 },
  )
  if (isEligible(readable(organization))) return projection
  return isRefresh ? { outcome: "WITHDRAWN" } : refusal("organization_ineligible")
})
