/** The catalogue handler's rules: from what was read, to what to write. */
import { isDeepStrictEqual } from "node:util"
import type { RefusalReason } from "../errors.ts"
import { prefixedId } from "../ids.ts"
import { emit, type Stamp } from "../journal.ts"
import { readable, type Snapshot } from "../store/collection.ts"
import { remove, replace, update, type Write } from "../store/write.ts"
import type { Instant } from "../time.ts"
import type { CatalogIncident, Experience, Listing, NextDeparture, SearchEntry } from "./documents.ts"
import type { CatalogEventType } from "./events.ts"
import { keywordsOf } from "./keywords.ts"
import { offSale } from "./ledger.ts"

/** Everything that is stored about one listing under one slug, but for its organization and its days. */
export interface CatalogRecords {
  readonly listing: Snapshot<Listing>
  readonly experience: Snapshot<Experience>
  readonly search: Snapshot<SearchEntry>
  readonly incident: Snapshot<CatalogIncident>
}

/** What the public documents should come to. */
export type Projection =
  | {
      readonly outcome: "PROJECTED"
      readonly listing: Listing
      readonly next: NextDeparture
      readonly checkedEveryDay: boolean
    }
  | { readonly outcome: "WITHDRAWN" }
  | { readonly outcome: "REFUSED"; readonly reason: RefusalReason; readonly date?: string }

export type Refusal = Extract<Projection, { outcome: "REFUSED" }>

export const refusal = (reason: RefusalReason): Refusal => ({ outcome: "REFUSED", reason })

/** An event that a later version has overtaken is a refresh: reordering is normal, and should wake nobody. */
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

/** Decides what can be decided from the listing alone, or returns it for its organization and days to be checked. */
export const verifyListing = (
  type: CatalogEventType,
  { listing, experience, search }: CatalogRecords,
): Projection | Listing => {
  if (listing._tag === "Undecodable") return refusal("record_undecodable")
  if (isSlugTaken(listing.ref.id, { experience, search })) return refusal("slug_taken")

  const published = listing._tag === "Found" && listing.value.status === "PUBLISHED" ? listing.value : null
  switch (type) {
    case "listing.review_required":
      return published === null ? { outcome: "WITHDRAWN" } : refusal("listing_published")
    case "listing.refresh_requested":
      return published?.slug === experience.ref.id ? published : { outcome: "WITHDRAWN" }
    case "listing.published":
      if (published === null) return refusal(listing._tag === "Missing" ? "listing_not_found" : "listing_not_published")
      return published.slug === experience.ref.id ? published : refusal("slug_mismatch")
  }
}

/** Its days were all checked when it went live, so a refresh need read only the nearest. */
export const isLiveAt = (experience: Snapshot<Experience>, version: number): boolean =>
  experience._tag === "Found" && experience.value.status === "PUBLISHED" && experience.value.version === version

/** A listing that is not published and has nothing in the catalogue. Sweeps pass over it. */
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
  next: NextDeparture,
  at: Instant,
  always: boolean,
): ReadonlyArray<Write> => {
  const { slug, title, summary, priceMinor, currency, organizationId, version, timeZone } = listing
  const { availability, serviceDate, startsAt } = next
  const card = { slug, title, summary, priceMinor, currency, availability, serviceDate, startsAt }
  const search: SearchEntry = { ...card, keywords: keywordsOf(`${title} ${summary}`) }
  const experience: Experience = {
    ...card,
    ...next,
    listingId: records.listing.ref.id,
    organizationId,
    version,
    timeZone,
    status: "PUBLISHED",
    details: listing.details ?? null,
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

/** The writes to the two public collections. A refresh makes none in which only a timestamp would change. */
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

export interface Cause {
  readonly type: CatalogEventType
  readonly listingId: string | null
  /** Null for a sweep or a rebuild, which answers no outbox row. */
  readonly outboxId: string | null
}

/** Every refused event is signalled. A refused refresh is, once for each listing and reason. */
export const signalWrites = (
  cause: Cause,
  incident: Snapshot<CatalogIncident>,
  { reason, date }: Refusal,
  stamp: Stamp,
): ReadonlyArray<Write> => {
  const { reasons = [] } = readable(incident)
  const isKnown = reasons.includes(reason)
  if (isKnown && cause.type === "listing.refresh_requested") return date === undefined ? [] : update(incident, { date })
  const { listingId, outboxId } = cause
  const payload = { listingId, outboxId, reason, date: date ?? null }
  return [
    emit(prefixedId("catalog-refused", outboxId ?? stamp.id), "catalog.projection_refused", payload, stamp.at),
    replace(incident.ref, { reasons: isKnown ? reasons : [...reasons, reason], date: payload.date }),
  ]
}

/** A success clears an incident, unless it did not look at what was wrong: a later day, or the listing's own slug. */
export const clearingWrites = (
  { listing, experience, incident }: CatalogRecords,
  projection: Projection,
): ReadonlyArray<Write> => {
  if (incident._tag === "Missing" || (readable(listing).slug ?? experience.ref.id) !== experience.ref.id) return []
  const lastDateRead =
    projection.outcome === "PROJECTED" && !projection.checkedEveryDay ? projection.next.serviceDate : null
  return lastDateRead !== null && (readable(incident).date ?? "") > lastDateRead ? [] : [remove(incident.ref)]
}
