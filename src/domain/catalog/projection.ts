/** The catalogue handler's rules. They are pure functions, which take what was read and return what to write. */
import { isDeepStrictEqual } from "node:util"
import { withoutUndefined } from "../base/fields.ts"
import { prefixedId } from "../base/ids.ts"
import type { Instant } from "../base/time.ts"
import { type NextDeparture, offSale } from "../inventory/ledger.ts"
import { readable, type Snapshot } from "../store/collection.ts"
import { audited, emit, type Stamp } from "../store/journal.ts"
import type { SignalEvent } from "../store/signals.ts"
import { create, remove, replace, update, type Write } from "../store/write.ts"
import {
  type CatalogIncident,
  type Experience,
  type Listing,
  receipts,
  type RefreshMark,
  type SearchEntry,
} from "./documents.ts"
import type { CatalogEventType } from "./events.ts"
import { keywordsOf } from "./keywords.ts"
import { shownPriceOf } from "./offer.ts"

/** What is stored about one listing under one slug, apart from its organization and its days. */
export interface CatalogRecords {
  readonly listing: Snapshot<Listing>
  readonly experience: Snapshot<Experience>
  readonly search: Snapshot<SearchEntry>
  readonly incident: Snapshot<CatalogIncident>
  readonly mark: Snapshot<RefreshMark>
}

/** Why a listing cannot be projected. */
export type ProjectionRefusal =
  | "record_undecodable"
  | "slug_taken"
  | "slug_mismatch"
  | "listing_not_found"
  | "listing_not_published"
  | "listing_published"
  | "organization_ineligible"
  | "day_inconsistent"

/** What should become of the public documents. */
export type Projection =
  | {
      readonly outcome: "PROJECTED"
      readonly listing: Listing
      readonly next: NextDeparture
      readonly checkedEveryDay: boolean
    }
  | { readonly outcome: "WITHDRAWN" }
  | { readonly outcome: "REFUSED"; readonly reason: ProjectionRefusal; readonly date?: string }

export type Refusal = Extract<Projection, { outcome: "REFUSED" }>

export const refusal = (reason: ProjectionRefusal): Refusal => ({ outcome: "REFUSED", reason })

/**
 * Triggers arrive in any order, so an event may be older than the listing that it is about. Such an event is treated as
 * a refresh. Refusing it would page an operator about something that is normal.
 */
export const effectiveType = (
  type: CatalogEventType,
  version: number | null,
  listing: Snapshot<Listing>,
): CatalogEventType =>
  version !== null && (readable(listing).version ?? version) > version ? "listing.refresh_requested" : type

/**
 * Whether anything under this slug belongs to another listing, or to the host. An experience names its listing. A
 * search entry names only its slug, so without our experience beside it, it must also have exactly our shape.
 */
export const isSlugTaken = (
  listingId: string,
  { experience, search }: Pick<CatalogRecords, "experience" | "search">,
): boolean => {
  if (experience._tag !== "Missing" && readable(experience).listingId !== listingId) return true
  if (search._tag === "Missing") return false
  const hasOurShape = search._tag === "Found" && holdsExactly(search, search.value)
  return readable(search).slug !== search.ref.id || (experience._tag === "Missing" && !hasOurShape)
}

/**
 * Checks an event against the listing as it is stored now. The event itself is never trusted. If that does not settle the
 * matter, it gives the listing, whose organization and days must be read as well.
 */
export const verifyListing = (
  type: CatalogEventType,
  { listing, experience, search }: CatalogRecords,
): Projection | Listing => {
  if (listing._tag === "Undecodable") return refusal("record_undecodable")
  if (isSlugTaken(listing.ref.id, { experience, search })) return refusal("slug_taken")

  const isPublished = listing._tag === "Found" && listing.value.status === "PUBLISHED"
  const isPublishedHere = isPublished && listing.value.slug === experience.ref.id
  switch (type) {
    case "listing.review_required":
      return isPublished ? refusal("listing_published") : { outcome: "WITHDRAWN" }
    case "listing.refresh_requested":
      return isPublishedHere ? listing.value : { outcome: "WITHDRAWN" }
    case "listing.published":
      if (isPublishedHere) return listing.value
      if (isPublished) return refusal("slug_mismatch")
      return refusal(listing._tag === "Missing" ? "listing_not_found" : "listing_not_published")
  }
}

/** Whether the catalogue already shows this version. If so, all of its days were checked when it went live. */
export const isLiveAt = (experience: Snapshot<Experience>, version: number): boolean =>
  experience._tag === "Found" && experience.value.status === "PUBLISHED" && experience.value.version === version

/** Whether the listing is unpublished and has nothing in the catalogue. Sweeps pass over such a listing. */
export const isUnlisted = ({
  listing,
  experience,
}: Pick<CatalogRecords, "listing"> & Partial<CatalogRecords>): boolean => {
  const { status } = readable(listing)
  // A damaged experience counts only for a listing in review, since that listing has certainly been published.
  const isInShape = experience?._tag === "Found" || status === "IN_REVIEW"
  const isPublic = experience !== undefined && isInShape && readable(experience).listingId === listing.ref.id
  return !isPublic && (listing._tag === "Missing" || status === "DRAFT" || status === "IN_REVIEW")
}

const holdsExactly = <A extends object>(snapshot: Snapshot<A>, value: A): boolean =>
  snapshot._tag === "Found" &&
  Object.keys(snapshot.data).length === Object.keys(value).length &&
  isDeepStrictEqual(snapshot.value, value)

const publish = (
  records: CatalogRecords,
  listing: Listing,
  { departure, ...next }: NextDeparture,
  at: Instant,
  always: boolean,
): ReadonlyArray<Write> => {
  const { slug, title, summary, currency, organizationId, version, timeZone } = listing
  const priceMinor = shownPriceOf(listing, departure)
  const { availability, serviceDate, startsAt } = next
  const card = { slug, title, summary, priceMinor, currency, availability, serviceDate, startsAt }
  const search: SearchEntry = {
    ...card,
    keywords: keywordsOf(`${title} ${summary}`),
    soldOut: availability === "SOLD_OUT",
  }
  const experience: Experience = {
    ...card,
    ...next,
    listingId: records.listing.ref.id,
    organizationId,
    version,
    timeZone,
    status: "PUBLISHED",
    details: listing.details ?? null,
    ...withoutUndefined({
      ticketTypes: listing.ticketTypes ?? undefined,
      minQuantity: listing.minQuantity ?? undefined,
      maxQuantity: listing.maxQuantity ?? undefined,
    }),
    projectedAt: readable(records.experience).projectedAt ?? at,
    withdrawnAt: null,
  }
  return [
    ...(!always && holdsExactly(records.experience, experience)
      ? []
      : [replace(records.experience.ref, { ...experience, projectedAt: at })]),
    ...(!always && holdsExactly(records.search, search) ? [] : [replace(records.search.ref, search)]),
  ]
}

const withdraw = (
  { listing, experience, search }: CatalogRecords,
  at: Instant,
  always: boolean,
): ReadonlyArray<Write> => {
  const patch = { ...offSale, status: readable(listing).status === "IN_REVIEW" ? "IN_REVIEW" : "SUSPENDED" } as const
  const changes = always || update(experience, patch).length > 0
  return [
    ...(changes ? update(experience, { ...patch, withdrawnAt: at, projectedAt: at }) : []),
    ...(search._tag === "Missing" ? [] : [remove(search.ref)]),
  ]
}

/** The writes to the two public collections. A refresh skips a document in which only a timestamp would change. */
export const publicWrites = (
  type: CatalogEventType,
  records: CatalogRecords,
  projection: Exclude<Projection, Refusal>,
  at: Instant,
): ReadonlyArray<Write> => {
  const always = type !== "listing.refresh_requested"
  return projection.outcome === "PROJECTED"
    ? publish(records, projection.listing, projection.next, at, always)
    : withdraw(records, at, always)
}

/** What set off a projection. */
interface ProjectionCause {
  readonly type: CatalogEventType
  readonly listingId: string | null
  /** Null for a sweep or a rebuild, since no outbox row set those off. */
  readonly outboxId: string | null
}

/**
 * Signals a refusal. Refreshes are frequent, so a refused refresh is signalled only once for each listing and reason.
 */
export const refusalWrites = (
  cause: ProjectionCause,
  incident: Snapshot<CatalogIncident>,
  { reason, date }: Refusal,
  stamp: Stamp,
): ReadonlyArray<Write> => {
  const { reasons = [], date: dayAtFault = null } = readable(incident)
  const isKnown = reasons.includes(reason)
  if (isKnown && cause.type === "listing.refresh_requested") return date === undefined ? [] : update(incident, { date })
  const { listingId, outboxId } = cause
  const payload = { listingId, outboxId, reason, date: date ?? null }
  return [
    emit<SignalEvent>(
      prefixedId("catalog-refused", outboxId ?? stamp.id),
      { type: "catalog.projection_refused", payload },
      stamp.at,
    ),
    replace(incident.ref, { reasons: isKnown ? reasons : [...reasons, reason], date: date ?? dayAtFault }),
  ]
}

/**
 * A projection that succeeds clears the listing's incident, but only if it has looked at what was wrong. It has not if
 * it stopped reading before the day at fault, or if it was about a slug that the listing no longer has. A
 * withdrawal clears it without reading any days, since they are all checked when the listing is next published.
 */
export const clearingWrites = (
  { listing, experience, incident }: CatalogRecords,
  projection: Projection,
): ReadonlyArray<Write> => {
  if (incident._tag === "Missing" || (readable(listing).slug ?? experience.ref.id) !== experience.ref.id) return []
  const lastDateRead =
    projection.outcome === "PROJECTED" && !projection.checkedEveryDay ? projection.next.serviceDate : null
  return lastDateRead !== null && (readable(incident).date ?? "") > lastDateRead ? [] : [remove(incident.ref)]
}

/** Records what came of an outbox row. The receipt turns a later delivery of the same row into a duplicate. */
export const receiptWrites = (
  { outboxId, listingId }: Pick<ProjectionCause, "listingId"> & { readonly outboxId: string },
  projection: Projection,
  stamp: Stamp,
): ReadonlyArray<Write> => {
  const receipt = { outcome: projection.outcome, reason: projection.outcome === "REFUSED" ? projection.reason : null }
  return [
    create(receipts.doc(outboxId), { ...receipt, createdAt: stamp.at }),
    audited(stamp, { action: "catalogProject", outboxId, listingId, ...receipt }),
  ]
}
