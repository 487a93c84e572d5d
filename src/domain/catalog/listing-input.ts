import { Buffer } from "node:buffer"
import * as Predicate from "effect/Predicate"
import * as Schema from "effect/Schema"
import { fitsIn, text, TypedId, wholeNumber } from "../input.ts"
import { isSameZone } from "../time.ts"
import {
  type Codec,
  expecting,
  isFieldKey,
  LocalDate,
  LocalTime,
  TimeZone,
  TypedCurrency,
  TypedSlug,
} from "../values.ts"
import { maxDays, type Offered } from "./ledger.ts"

const maxSummaryBytes = 200_000
const maxDetailsBytes = 200_000
const maxDetailsDepth = 16
const maxDetailsKeyCharacters = 200
const maxDeparturesPerDay = 288

/** A small value takes far more room in Firestore, and in its SDK, than in JSON. So the bytes alone bound neither. */
const maxDetailsValues = 5000

/** One call is one commit, and the SDK holds several copies of a commit in memory while it sends it. */
const maxDeparturesPerCall = 10_000

const isScalar = (value: unknown): boolean =>
  value === null ||
  Predicate.isBoolean(value) ||
  Number.isFinite(value) ||
  (Predicate.isString(value) && value.length <= maxDetailsBytes && value.isWellFormed())

/** JSON, less what Firestore cannot hold: an array directly in an array, a key that it refuses, or deep nesting. */
const isStorable = (details: object): boolean => {
  let values = 0
  const holds = (value: unknown, path: string, depth: number): boolean => {
    if (depth > maxDetailsDepth) return false
    if (Array.isArray(value)) {
      values += value.length
      return (
        values <= maxDetailsValues &&
        Array.from(value).every((item) => !Array.isArray(item) && holds(item, path, depth + 1))
      )
    }
    if (!Predicate.isObject(value)) return isScalar(value)
    const keys = Object.keys(value)
    values += keys.length
    return (
      values <= maxDetailsValues &&
      Object.getPrototypeOf(value) === Object.prototype &&
      keys.every(
        (key) =>
          isFieldKey(key, path) &&
          fitsIn(key, maxDetailsKeyCharacters) &&
          holds(value[key], `${path}${key}.`, depth + 1),
      )
    )
  }
  return holds(details, "details.", 1)
}

const Details = Schema.declare(
  (value): value is Readonly<Record<string, unknown>> =>
    Predicate.isObject(value) && isStorable(value) && Buffer.byteLength(JSON.stringify(value)) <= maxDetailsBytes,
  {
    expected: `a JSON object of at most ${maxDetailsBytes} bytes, ${maxDetailsValues} values and ${maxDetailsDepth} levels, with no array directly inside another, and well-formed keys of 1 to ${maxDetailsKeyCharacters} characters (1500 bytes a path) other than __key__`,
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
  summary: text(0, 20_000, maxSummaryBytes),
  priceMinor: wholeNumber(1, 999_999_999_999),
  currency: TypedCurrency,
  timeZone: TimeZone,
  details: Schema.optional(Schema.NullOr(Details)),
  cutoffMinutes: Schema.optional(Schema.NullOr(wholeNumber(0, maxDays * 24 * 60))),
}

/** A keyboard chooses how an accent is encoded, and a browser's form chooses the line ends. A reader sees neither. */
const asRead = (typed: string): string => typed.trim().replace(/\r\n?/g, "\n").normalize("NFC")

type Spelled = Pick<ListingContent, "title" | "summary" | "timeZone">

/** `given`, with the stored spelling of each value that says what is stored in another way, and so is no change. */
export const spelledAsStored = <Given extends Partial<Spelled>>(given: Given, stored: Spelled): Given => {
  const { title, summary, timeZone } = given
  return {
    ...given,
    ...(title !== undefined && asRead(title) === asRead(stored.title) ? { title: stored.title } : {}),
    ...(summary !== undefined && asRead(summary) === asRead(stored.summary) ? { summary: stored.summary } : {}),
    ...(timeZone !== undefined && isSameZone(timeZone, stored.timeZone) ? { timeZone: stored.timeZone } : {}),
  }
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
  ).check(
    expecting(
      `at most ${maxDeparturesPerCall} departures in one call`,
      (days: SetAvailabilityInput["days"]) =>
        days.reduce((count, { departures }) => count + departures.length, 0) <= maxDeparturesPerCall,
    ),
  ),
})
