import { Buffer } from "node:buffer"
import * as DateTime from "effect/DateTime"
import * as Option from "effect/Option"
import * as Predicate from "effect/Predicate"
import * as Schema from "effect/Schema"
import * as SchemaTransformation from "effect/SchemaTransformation"
import { isDocumentId } from "./ids.ts"

/** A schema that decodes to `A` and needs no services. */
export type Codec<A> = Schema.Codec<A, unknown>

/** A check whose failure says what was expected, and never repeats the value. */
export const expecting = <A>(expected: string, holds: (value: A) => boolean): ReturnType<typeof Schema.makeFilter<A>> =>
  Schema.makeFilter<A>((value) => holds(value) || `Expected ${expected}`)

/** Text that is trimmed, is brought to its clean form by `tidy`, and must then pass `holds`. */
export const tidied = (
  expected: string,
  tidy: (text: string) => string,
  holds: (text: string) => boolean,
): Schema.Codec<string> =>
  Schema.String.annotate({ description: expected }).pipe(
    Schema.decodeTo(
      Schema.String.check(expecting(expected, holds)),
      SchemaTransformation.transform({ decode: (text) => tidy(text.trim()), encode: (text) => text }),
    ),
  )

/** A field that may be absent or null. */
export const maybe = <A>(schema: Codec<A>): Schema.optionalKey<Codec<A | null>> =>
  Schema.optionalKey(Schema.NullOr(schema))

/** The largest price or refund that is taken as input. Stripe has lower limits of its own. */
export const maxAmountMinor: number = 999_999_999_999

export const Positive: Schema.Codec<number> = Schema.Int.check(Schema.isGreaterThan(0))

/** A map whose contents are the host's business. */
export const OpenMap: Schema.$Record<Schema.String, Schema.Unknown> = Schema.Record(Schema.String, Schema.Unknown)

interface Timestamp {
  toMillis(): number
}

/** Reads a Firestore Timestamp or a Date, and writes a Date, which the Admin SDK stores as a Timestamp. */
export const StoredInstant: Codec<number> = Schema.declare(
  (value): value is Date | Timestamp =>
    value instanceof Date || (Predicate.hasProperty(value, "toMillis") && Predicate.isFunction(value.toMillis)),
).pipe(
  Schema.decodeTo(
    Schema.Finite,
    SchemaTransformation.transform<number, Date | Timestamp>({
      decode: (stored) => (stored instanceof Date ? stored.getTime() : stored.toMillis()),
      encode: (at) => new Date(at),
    }),
  ),
)

export const DocumentId: Schema.Codec<string> = Schema.String.check(
  expecting("an id of 1 to 1,500 bytes with no slash, other than ., .. and __x__", isDocumentId),
)

const maxFieldPathBytes = 1500

/**
 * Whether Firestore takes `key` in the map at `path`, which is the keys that lead there, each with a dot after it. An
 * array on the way adds nothing to the path.
 */
export const isFieldKey = (key: string, path: string): boolean =>
  Buffer.byteLength(path) + Buffer.byteLength(key) <= maxFieldPathBytes &&
  !/^$|^__.*__$/s.test(key) &&
  key.isWellFormed()

/** The id of an object at Stripe. It becomes part of a URL. */
export const StripeId: Schema.Codec<string> = Schema.String.check(
  expecting("a Stripe id", (id: string) => /^[\w-]{1,255}$/.test(id)),
)

const slugRule = "lower-case letters and digits in words joined by single hyphens, at most 100 characters"
const isSlug = (text: string): boolean => text.length <= 100 && /^[a-z0-9]+(?:-[a-z0-9]+)*$/.test(text)

export const Slug: Schema.Codec<string> = Schema.String.check(expecting(slugRule, isSlug))
export const SlugInput: Schema.Codec<string> = tidied(slugRule, (text) => text.toLowerCase(), isSlug)

/** A currency as it is stored, or as Stripe reports it. Any three letters pass, since a code can be withdrawn. */
export const Currency: Schema.Codec<string> = tidied(
  "a three-letter currency code, such as usd",
  (text) => text.toLowerCase(),
  (text) => /^[a-z]{3}$/.test(text),
)

/** A currency as a caller gives it, which must be in the runtime's copy of ISO 4217. */
export const CurrencyInput: Schema.Codec<string> = tidied(
  "an ISO 4217 currency code, such as usd",
  (text) => text.toLowerCase(),
  (text) => /^[a-z]{3}$/.test(text) && Intl.supportedValuesOf("currency").includes(text.toUpperCase()),
)

const twoDigits = (part: string | number): string => String(part).padStart(2, "0")

/** Takes only year-first dates: 03/04/2027 is a different day on each side of the Atlantic. */
export const LocalDate: Schema.Codec<string> = tidied(
  "a date that exists, as YYYY-MM-DD, before the year 3000",
  (text) =>
    text.replace(
      /^(\d{4})[-/.](\d\d?)[-/.](\d\d?)$/,
      (_, year: string, month: string, day: string) => `${year}-${twoDigits(month)}-${twoDigits(day)}`,
    ),
  // A day past the month's end rolls over, and then no longer has its own number.
  (text) => /^[12]\d{3}-\d\d-\d\d$/.test(text) && new Date(text).getUTCDate() === Number(text.slice(8)),
)

export const LocalTime: Schema.Codec<string> = tidied(
  "a time of day, as HH:mm",
  (text) =>
    text
      .replace(/^(\d\d?):(\d\d)(?::00)?$/, (_, hour: string, minute: string) => `${twoDigits(hour)}:${minute}`)
      .replace(
        /^(0?[1-9]|1[0-2])(?::(\d\d)(?::00)?)?\s*([ap])\.?m\.?$/i,
        (_, hour: string, minute: string | undefined, half: string) =>
          `${twoDigits((Number(hour) % 12) + (half.toLowerCase() === "p" ? 12 : 0))}:${minute ?? "00"}`,
      ),
  (text) => /^(?:[01]\d|2[0-3]):[0-5]\d$/.test(text),
)

/** Offsets and abbreviations are refused: "EST" has no summer time, and "IST" names three zones. */
export const TimeZone: Schema.Codec<string> = tidied(
  "an IANA time zone, such as Europe/Lisbon",
  (text) => {
    const known = Option.getOrUndefined(DateTime.zoneMakeNamed(text))?.id
    return known?.toLowerCase() === text.toLowerCase() ? known : text
  },
  (text) => (text === "UTC" || text.includes("/")) && Option.isSome(DateTime.zoneMakeNamed(text)),
)
