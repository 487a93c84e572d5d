import * as Schema from "effect/Schema"
import { added } from "../store/added-field.ts"
import { type Collection, collection, underListing } from "../store/collection.ts"
import type { Instant } from "../time.ts"
import {
  Currency,
  DocumentId,
  LocalDate,
  LocalTime,
  maybe,
  Slug,
  StoredInstant,
  StripeId,
  TimeZone,
} from "../values.ts"

const OpenMap = Schema.Record(Schema.String, Schema.Unknown)

/** The host's document. It is only read. */
export interface Organization {
  readonly verified: boolean
  readonly payoutsEnabled: boolean
  readonly stripeAccountId?: string | null
  /** Set it for an organization in another region than the platform, where Stripe needs `on_behalf_of`. */
  readonly onBehalfOf?: boolean | null
}

export const organizations: Collection<Organization> = collection<Organization>("organizations", {
  verified: Schema.Boolean,
  payoutsEnabled: Schema.Boolean,
  stripeAccountId: maybe(StripeId),
  onBehalfOf: added(Schema.Boolean),
})

export const isEligible = (organization: Partial<Organization>): boolean =>
  organization.verified === true && organization.payoutsEnabled === true

/** What a listing shows, and its experience repeats. */
interface Offer {
  readonly organizationId: string
  readonly slug: string
  readonly version: number
  readonly title: string
  readonly summary: string
  readonly priceMinor: number
  readonly currency: string
  readonly timeZone: string
}

const cardFields = {
  slug: Slug,
  title: Schema.String,
  summary: Schema.String,
  priceMinor: Schema.Natural,
  currency: Currency,
}
const offerFields = { ...cardFields, organizationId: DocumentId, version: Schema.Natural, timeZone: TimeZone }

export interface Listing extends Offer {
  readonly status: "DRAFT" | "PUBLISHED" | "IN_REVIEW"
  /** The host's own public map. */
  readonly details?: Readonly<Record<string, unknown>> | null
  /** How long before a departure its sale ends. */
  readonly cutoffMinutes?: number | null
  /** The most departures that any of its days has had, if that is more than ordinary. It sizes the pages of days. */
  readonly mostDeparturesPerDay?: number | null
}

export const listings: Collection<Listing> = collection<Listing>("listings", {
  ...offerFields,
  status: Schema.Literals(["DRAFT", "PUBLISHED", "IN_REVIEW"]),
  details: maybe(OpenMap),
  cutoffMinutes: maybe(Schema.Natural),
  mostDeparturesPerDay: added(Schema.Natural),
})

export interface Departure {
  readonly startTime: string
  readonly capacity: number
  readonly held: number
  readonly booked: number
  readonly closed?: boolean | null
}

export interface Day {
  readonly date: string
  readonly departures: ReadonlyArray<Departure>
}

// The array is written whole, so each entry carries the host's fields along. The ledger judges the counts.
const StoredDeparture = Schema.StructWithRest(
  Schema.Struct({
    startTime: LocalTime,
    capacity: Schema.Number,
    held: Schema.Number,
    booked: Schema.Number,
    closed: Schema.optionalKey(Schema.NullOr(Schema.Boolean)),
  }),
  [OpenMap],
)

const days = collection<Day>("availability", { date: LocalDate, departures: Schema.Array(StoredDeparture) })

export const availabilityOf = (listingId: string): Collection<Day> => underListing(listingId, days)

export interface SlugClaim {
  readonly listingId: string
}

export const slugs: Collection<SlugClaim> = collection<SlugClaim>("slugs", { listingId: DocumentId })

export type Availability = "AVAILABLE" | "LIMITED" | "SOLD_OUT"

const nextDepartureFields = {
  availability: Schema.Literals(["AVAILABLE", "LIMITED", "SOLD_OUT"]),
  serviceDate: Schema.NullOr(LocalDate),
  startsAt: Schema.NullOr(StoredInstant),
}

/** The earliest departure that can be booked. */
export interface NextDeparture {
  readonly availability: Availability
  readonly remainingCapacity: number
  readonly serviceDate: string | null
  readonly startsAt: Instant | null
  readonly bookableUntil: Instant | null
}

/** Public. It has exactly these fields. */
export interface Experience extends Offer, NextDeparture {
  readonly listingId: string
  readonly status: "PUBLISHED" | "IN_REVIEW" | "SUSPENDED"
  readonly details: Readonly<Record<string, unknown>> | null
  readonly projectedAt: Instant
  readonly withdrawnAt: Instant | null
}

export const experiences: Collection<Experience> = collection<Experience>("experiences", {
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

/** Public. It has exactly these fields. */
export interface SearchEntry extends Pick<Experience, keyof typeof cardFields | keyof typeof nextDepartureFields> {
  readonly keywords: ReadonlyArray<string>
}

export const searchEntries: Collection<SearchEntry> = collection<SearchEntry>("searchProjection", {
  ...cardFields,
  ...nextDepartureFields,
  keywords: Schema.Array(Schema.String),
})

/** Says that an outbox row has been projected, and with what result. */
export interface Receipt {
  readonly outcome: "PROJECTED" | "WITHDRAWN" | "REFUSED"
  readonly reason: string | null
  readonly createdAt: Instant
}

export const receipts: Collection<Receipt> = collection<Receipt>("catalogProjections", {
  outcome: Schema.Literals(["PROJECTED", "WITHDRAWN", "REFUSED"]),
  reason: Schema.NullOr(Schema.String),
  createdAt: StoredInstant,
})

/** Exists, under the listing's id, from a refusal until a success clears it. */
export interface CatalogIncident {
  /** The reasons that have been signalled, oldest first. */
  readonly reasons: ReadonlyArray<string>
  /** The day at fault, if one is. */
  readonly date: string | null
}

export const catalogIncidents: Collection<CatalogIncident> = collection<CatalogIncident>("catalogIncidents", {
  reasons: Schema.Array(Schema.String),
  date: Schema.NullOr(Schema.String),
})

/** How far a sweep or a rebuild has come. Losing one costs repeated work and nothing else. */
export interface SweepCursor {
  /** For a round, when it began. For the others, their last progress. */
  readonly at: Instant
  /** The last document dealt with. */
  readonly afterId: string | null
  /** For the outbox, that row's `createdAt` just as it is stored, since a Timestamp is finer than an instant. */
  readonly afterCreatedAt?: unknown
  /** The collection that a round or a rebuild is in. Null once it has finished. */
  readonly stage?: "listings" | "experiences" | null
  /** Outbox rows behind the cursor whose projection failed. */
  readonly retryIds?: ReadonlyArray<string> | null
}

export const sweepCursors: Collection<SweepCursor> = collection<SweepCursor>("sweepCursors", {
  at: StoredInstant,
  afterId: Schema.NullOr(DocumentId),
  afterCreatedAt: maybe(Schema.Unknown),
  stage: maybe(Schema.Literals(["listings", "experiences"])),
  retryIds: maybe(Schema.Array(DocumentId)),
})
