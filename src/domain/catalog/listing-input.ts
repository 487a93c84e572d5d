import { Buffer } from "node:buffer"
import * as Predicate from "effect/Predicate"
import * as Schema from "effect/Schema"
import { text, TypedId, wholeNumber } from "../input.ts"
import { type Codec, Currency, expecting, LocalDate, LocalTime, TimeZone, TypedSlug } from "../values.ts"
import { maxDays, type Offered } from "./ledger.ts"

const maxDetailsBytes = 200_000
const maxDetailsDepth = 16
const maxDeparturesPerDay = 288

const isStorableKey = (key: string): boolean => key !== "" && key.length <= 200 && !/^__.*__$/s.test(key)

/** JSON, less what Firestore cannot hold: an array directly in an array, a reserved key, or deep nesting. */
const isStorable = (value: unknown, depth: number): boolean => {
  if (depth > maxDetailsDepth) return false
  if (Array.isArray(value))
    return Array.from(value).every((item) => !Array.isArray(item) && isStorable(item, depth + 1))
  if (!Predicate.isObject(value)) {
    return (
      value === null ||
      Predicate.isBoolean(value) ||
      Number.isFinite(value) ||
      (Predicate.isString(value) && value.isWellFormed())
    )
  }
  return (
    Object.getPrototypeOf(value) === Object.prototype &&
    Object.entries(value).every(([key, item]) => isStorableKey(key) && isStorable(item, depth + 1))
  )
}

const Details = Schema.declare(
  (value): value is Readonly<Record<string, unknown>> =>
    Predicate.isObject(value) && isStorable(value, 1) && Buffer.byteLength(JSON.stringify(value)) <= maxDetailsBytes,
  {
    expected: `a JSON object of at most ${maxDetailsBytes} bytes and ${maxDetailsDepth} levels, with no array directly inside another and no __key__`,
  },
)

/** What an organization writes about its tour. */
export interface ListingContent {
  readonly slug: string
  readonly title: string
  readonly summary: string
  readonly priceMinor: number
  readonly currency: string
  readonly timeZone: string
  readonly details?: Readonly<Record<string, unknown>> | null | undefined
  readonly cutoffMinutes?: number | null | undefined
}

const contentFields = {
  slug: TypedSlug,
  title: text(1, 300),
  summary: text(0, 20_000),
  priceMinor: wholeNumber(1, 999_999_999_999),
  currency: Currency,
  timeZone: TimeZone,
  details: Schema.optional(Schema.NullOr(Details)),
  cutoffMinutes: Schema.optional(Schema.NullOr(wholeNumber(0, maxDays * 24 * 60))),
}

export interface ListingCreateInput extends ListingContent {
  readonly organizationId: string
  /** Random unless given. Give one to make the call safe to repeat. */
  readonly listingId?: string | undefined
}

export const ListingCreateInput: Codec<ListingCreateInput> = Schema.Struct({
  ...contentFields,
  organizationId: TypedId,
  listingId: Schema.optional(TypedId),
})

export interface ListingPublishInput {
  readonly listingId: string
  /** The version that the caller saw. If given, the call is refused once the listing has moved on. */
  readonly version?: number | undefined
}

const targetFields = { listingId: TypedId, version: Schema.optional(wholeNumber(0, Number.MAX_SAFE_INTEGER)) }

export const ListingPublishInput: Codec<ListingPublishInput> = Schema.Struct(targetFields)

export interface ListingUpdateInput extends ListingPublishInput {
  readonly changes: { readonly [Field in keyof ListingContent]?: ListingContent[Field] | undefined }
}

export const ListingUpdateInput: Codec<ListingUpdateInput> = Schema.Struct({
  ...targetFields,
  changes: Schema.Struct({
    ...contentFields,
    slug: Schema.optional(contentFields.slug),
    title: Schema.optional(contentFields.title),
    summary: Schema.optional(contentFields.summary),
    priceMinor: Schema.optional(contentFields.priceMinor),
    currency: Schema.optional(contentFields.currency),
    timeZone: Schema.optional(contentFields.timeZone),
  }),
})

export interface SetAvailabilityInput {
  readonly listingId: string
  /** Each day's departures in full. A departure that is left out is dropped; a day that is left out is untouched. */
  readonly days: ReadonlyArray<{ readonly date: string; readonly departures: ReadonlyArray<Offered> }>
}

const distinctBy = <A>(item: Codec<A>, field: keyof A & string, most: number): Codec<ReadonlyArray<A>> =>
  Schema.Array(item).check(
    expecting(`at most ${most} entries`, (items: ReadonlyArray<A>) => items.length <= most),
    expecting(
      `each ${field} once`,
      (items: ReadonlyArray<A>) => new Set(items.map((each) => each[field])).size === items.length,
    ),
  )

const OfferedInput = Schema.Struct({
  startTime: LocalTime,
  capacity: wholeNumber(0, 1_000_000),
  closed: Schema.optional(Schema.Boolean),
})

export const SetAvailabilityInput: Codec<SetAvailabilityInput> = Schema.Struct({
  listingId: TypedId,
  days: distinctBy(
    Schema.Struct({ date: LocalDate, departures: distinctBy(OfferedInput, "startTime", maxDeparturesPerDay) }),
    "date",
    maxDays,
  ),
})
