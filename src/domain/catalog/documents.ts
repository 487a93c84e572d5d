/** Organizations and their listings, the public catalogue made from them, and that projection's bookkeeping. */
import * as Schema from "effect/Schema"
import {
  type Codec,
  Currency,
  DocumentId,
  expecting,
  LocalDate,
  maybe,
  OpenMap,
  Positive,
  Slug,
  StoredInstant,
  StripeId,
  TimeZone,
} from "../base/values.ts"
import { added } from "../store/added-field.ts"
import { type Collection, collection, readable, type Snapshot } from "../store/collection.ts"

const OrganizationSchema = Schema.Struct({
  verified: Schema.Boolean,
  payoutsEnabled: Schema.Boolean,
  stripeAccountId: maybe(StripeId),
  /** Set it for an organization in another region than the platform, where Stripe needs `on_behalf_of`. */
  onBehalfOf: added(Schema.Boolean),
})

/** A business that sells tours. The host owns this document, and the package only reads it. */
export type Organization = typeof OrganizationSchema.Type

export const organizations: Collection<Organization> = collection("organizations", OrganizationSchema)

export const isEligible = (organization: Snapshot<Organization>): boolean => {
  const { verified, payoutsEnabled } = readable(organization)
  return verified === true && payoutsEnabled === true
}

export const isTicketId = (id: string): boolean => /^[a-z0-9][a-z0-9_-]{0,99}$/.test(id)
export const ticketIdRule: string = "an id of up to 100 letters, digits, hyphens and underscores, such as adult"

const TicketType = Schema.Struct({
  id: Schema.String.check(expecting(ticketIdRule, isTicketId)),
  title: Schema.String,
  priceMinor: Schema.Natural,
  /** How many seats one ticket takes: 1 unless it is given, 0 for an infant on a lap, or 14 for the whole boat. */
  seats: Schema.optionalKey(Schema.Natural),
  /** It is sold only with a ticket that is not accompanied, and that takes a seat. */
  accompanied: added(Schema.Boolean),
  /** The most that one order may have. */
  maxCount: added(Positive),
})

/** A kind of ticket, as a listing stores it and its experience repeats it. */
export type TicketType = typeof TicketType.Type

/** What a search result shows of a listing. */
const cardFields = {
  slug: Slug,
  title: Schema.String,
  summary: Schema.String,
  priceMinor: Schema.Natural,
  currency: Currency,
}

/** What a listing offers, and its experience repeats. */
const offerFields = {
  ...cardFields,
  organizationId: DocumentId,
  version: Schema.Natural,
  timeZone: TimeZone,
  /** With these, the listing's own `priceMinor` is not used. */
  ticketTypes: added(Schema.NonEmptyArray(TicketType) as Codec<ReadonlyArray<TicketType>>),
  /** The fewest and the most seats that one order may take. */
  minQuantity: added(Positive),
  maxQuantity: added(Positive),
}

export const listingStatuses = ["DRAFT", "PUBLISHED", "IN_REVIEW", "PAUSED"] as const

const ListingSchema = Schema.Struct({
  ...offerFields,
  status: Schema.Literals(listingStatuses),
  /** The host's own public map. */
  details: maybe(OpenMap),
  /** How long before a departure its sale ends. */
  cutoffMinutes: maybe(Schema.Natural),
  /** Release 0.2.0 sized its pages of days by this. Nothing reads or writes it now. */
  mostDeparturesPerDay: added(Schema.Natural),
  /**
   * Says that `ticketTypes` is ours. If it then does not decode, it is damage, and must not be passed over as the
   * host's own.
   */
  hasTicketTypes: added(Schema.Boolean),
}).check(Schema.makeFilter(({ hasTicketTypes, ticketTypes }) => hasTicketTypes !== true || Array.isArray(ticketTypes)))

/** A tour as its organization edits it. It is private: the public sees its experience. */
export type Listing = typeof ListingSchema.Type

export const listings: Collection<Listing> = collection("listings", ListingSchema)

const SlugClaimSchema = Schema.Struct({ listingId: DocumentId })

/** Says which listing owns a slug. */
type SlugClaim = typeof SlugClaimSchema.Type

export const slugs: Collection<SlugClaim> = collection("slugs", SlugClaimSchema)

const nextDepartureFields = {
  availability: Schema.Literals(["AVAILABLE", "LIMITED", "SOLD_OUT"]),
  serviceDate: Schema.NullOr(LocalDate),
  startsAt: Schema.NullOr(StoredInstant),
}

const ExperienceSchema = Schema.Struct({
  ...offerFields,
  ...nextDepartureFields,
  listingId: DocumentId,
  status: Schema.Literals(["PUBLISHED", "IN_REVIEW", "SUSPENDED"]),
  details: Schema.NullOr(OpenMap),
  remainingCapacity: Schema.Natural,
  bookableUntil: Schema.NullOr(StoredInstant),
  projectedAt: StoredInstant,
  withdrawnAt: Schema.NullOr(StoredInstant),
})

/** The public copy of a listing, with its next bookable departure. It has exactly these fields. */
export type Experience = typeof ExperienceSchema.Type

export const experiences: Collection<Experience> = collection("experiences", ExperienceSchema)

const SearchEntrySchema = Schema.Struct({
  ...cardFields,
  ...nextDepartureFields,
  keywords: Schema.Array(Schema.String),
  /**
   * Firestore sorts null first, and a sold-out entry's `startsAt` is null. Order by this first, and such entries come
   * last. An entry from release 0.2.0 lacks it until it is next refreshed.
   */
  soldOut: added(Schema.Boolean),
})

/** The smaller public document that a search reads. It has exactly these fields. */
export type SearchEntry = typeof SearchEntrySchema.Type

export const searchEntries: Collection<SearchEntry> = collection("searchProjection", SearchEntrySchema)

const ReceiptSchema = Schema.Struct({
  outcome: Schema.Literals(["PROJECTED", "WITHDRAWN", "REFUSED"]),
  reason: Schema.NullOr(Schema.String),
  createdAt: StoredInstant,
})

/** Says that the outbox row with the same id has been projected, so that a second delivery of it does nothing. */
type Receipt = typeof ReceiptSchema.Type

export const receipts: Collection<Receipt> = collection("catalogProjections", ReceiptSchema)

const CatalogIncidentSchema = Schema.Struct({
  /** The reasons that have been signalled, oldest first. */
  reasons: Schema.Array(Schema.String),
  /** The day at fault, if there is one. */
  date: Schema.NullOr(Schema.String),
})

/** Exists under a listing's id from the time that its projection is refused until a later one succeeds. */
export type CatalogIncident = typeof CatalogIncidentSchema.Type

export const catalogIncidents: Collection<CatalogIncident> = collection("catalogIncidents", CatalogIncidentSchema)

const RefreshMarkSchema = Schema.Struct({ stampId: Schema.String })

/**
 * A refresh takes no locks, so a slow one could land after a newer one and put back older counts. Each refresh of a
 * slug therefore rewrites this document, on condition that it is unchanged since the refresh began.
 */
export type RefreshMark = typeof RefreshMarkSchema.Type

export const refreshMarks: Collection<RefreshMark> = collection("catalogRefreshes", RefreshMarkSchema)
